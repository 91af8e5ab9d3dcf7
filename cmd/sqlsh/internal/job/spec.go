package job

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/app"
	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/files"
	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/driver"
)

var (
	actions = []string{"insert", "update", "upsert", "delete", "query"}
	// delimiterNames are Salesforce's, in the order of delimiters.
	delimiterNames = []string{"comma", "semicolon", "tab", "pipe", "caret", "backquote"}
	lineEndings    = []string{"lf", "crlf"}
)

// spec holds the flags that describe a new job.
type spec struct {
	object, action, externalID string
	delimiter, lineEnding      string
	file, query                string
}

func (s *spec) addFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&s.object, "object", "", "the `object` to write, such as Account")
	flags.StringVar(&s.externalID, "external-id-field", "", "the `field` by which an upsert finds records")
	flags.StringVar(&s.file, "file", "", "the CSV `file`, with field names as its header; - for standard input")
	flags.StringVar(&s.query, "query", "", "the `SOQL` of a query")
	choice := func(value *string, flag string, choices []string, more string) {
		flags.StringVar(value, flag, "", strings.Join(choices, ", ")+more)
		_ = command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
	}
	choice(&s.action, "action", actions, "")
	choice(&s.delimiter, "column-delimiter", delimiterNames, " (default: as the file's header, else comma)")
	choice(&s.lineEnding, "line-ending", lineEndings, " (default: as the file's header, else lf)")
}

// check refuses flags that make no job, and puts the others in one spelling.
func (s *spec) check() error {
	s.action, s.delimiter, s.lineEnding = strings.ToLower(s.action), strings.ToLower(s.delimiter), strings.ToLower(s.lineEnding)
	if i := strings.Index(delimiters, s.delimiter); len(s.delimiter) == 1 && i >= 0 {
		s.delimiter = delimiterNames[i]
	}
	isQuery := s.action == string(connectors.JobQuery)
	switch {
	case !slices.Contains(actions, s.action):
		return app.Usagef("give --action, as one of %s", strings.Join(actions, ", "))
	case s.delimiter != "" && !slices.Contains(delimiterNames, s.delimiter):
		return app.Usagef("--column-delimiter is one of %s", strings.Join(delimiterNames, ", "))
	case s.lineEnding != "" && !slices.Contains(lineEndings, s.lineEnding):
		return app.Usagef("--line-ending is lf or crlf")
	case isQuery && (s.query == "" || s.file != ""):
		return app.Usagef("--action query needs --query, and takes no --file")
	case !isQuery && (s.object == "" || s.file == "" || s.query != ""):
		return app.Usagef("--action %s needs --object and --file, and takes no --query", s.action)
	case (s.action == string(connectors.JobUpsert)) != (s.externalID != ""):
		return app.Usagef("--action upsert needs --external-id-field, and no other action takes it")
	}
	return nil
}

func (s *spec) create(ctx context.Context, a *app.App, client *driver.Client) ([]connectors.FileJob, error) {
	var own layout
	var file io.Reader
	if s.file != "" {
		spool, err := files.NewTemp()
		if err != nil {
			return nil, err
		}
		defer spool.Close()
		if own, err = s.read(spool, a.Stdin); err != nil {
			return nil, fmt.Errorf("%s: %w", s.file, err)
		}
		if _, err := spool.Seek(0, io.SeekStart); err != nil {
			return nil, err
		}
		file = spool
	}
	job := connectors.FileJobSpec{
		Object: s.object, Action: connectors.JobAction(s.action), ExternalIDField: s.externalID, Query: s.query, CSV: file,
		ColumnDelimiter: rune(own.delimiter), CRLF: cmp.Or(s.lineEnding, own.lineEnding) == "crlf",
	}
	if s.delimiter != "" {
		job.ColumnDelimiter = rune(delimiters[slices.Index(delimiterNames, s.delimiter)])
	}
	return client.CreateJobs(ctx, job)
}

// read copies the file without the apostrophes that keep saved rows from being formulas.
// It refuses flags that the header contradicts, since every row would be misread.
func (s *spec) read(to io.Writer, stdin io.Reader) (layout, error) {
	in := stdin
	if s.file != "-" {
		f, err := os.Open(s.file)
		if err != nil {
			return layout{}, err
		}
		defer f.Close()
		in = f
	}
	text := bufio.NewReader(transform.NewReader(in, unicode.BOMOverride(encoding.Nop.NewDecoder())))
	header, own, err := readHeader(text)
	if err != nil {
		return own, err
	}
	if strings.TrimSpace(header) == "" {
		return own, errors.New("the first line is empty; it must hold the fields' names")
	}
	if i := strings.IndexByte(delimiters, own.delimiter); i >= 0 && s.delimiter != "" && s.delimiter != delimiterNames[i] {
		return own, fmt.Errorf("the header's delimiter is a %s; leave out --column-delimiter %s", delimiterNames[i], s.delimiter)
	}
	if own.lineEnding != "" && s.lineEnding != "" && s.lineEnding != own.lineEnding {
		return own, fmt.Errorf("the header ends in %s; leave out --line-ending %s", own.lineEnding, s.lineEnding)
	}
	if _, err := io.WriteString(to, header); err != nil {
		return own, err
	}
	return own, copyCells(to, text, own, unguard)
}

func unguard(cell string) string {
	if bare, ok := strings.CutPrefix(cell, "'"); ok && files.Guard(bare) == cell {
		return bare
	}
	return cell
}
