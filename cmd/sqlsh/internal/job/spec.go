package job

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/app"
	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/files"
	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/driver"
	"github.com/crmbulk/crmbulk/internal/tempfile"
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
	file, encoding, query      string
}

func (s *spec) addFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&s.object, "object", "", "the `object` to write, such as Account")
	flags.StringVar(&s.externalID, "external-id-field", "", "the `field` by which an upsert finds records")
	flags.StringVar(&s.file, "file", "", "the CSV `file`, with field names as its header; - for standard input")
	flags.StringVar(&s.encoding, "encoding", "", "the file's `encoding`, such as windows-1252 (default: UTF-8, or as a byte-order mark says)")
	flags.StringVar(&s.query, "query", "", "the `SOQL` of a query")
	choice := func(value *string, flag string, choices []string, more string) {
		flags.StringVar(value, flag, "", strings.Join(choices, ", ")+more)
		_ = command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
	}
	choice(&s.action, "action", actions, "")
	choice(&s.delimiter, "column-delimiter", delimiterNames, " (default: as the file's header, else comma)")
	choice(&s.lineEnding, "line-ending", lineEndings, ", for the upload and the saved rows (default: lf)")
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
	job := connectors.FileJobSpec{
		Object: s.object, Action: connectors.JobAction(s.action), ExternalIDField: s.externalID, Query: s.query, CRLF: s.lineEnding == "crlf",
	}
	if s.delimiter != "" {
		job.ColumnDelimiter = rune(delimiters[slices.Index(delimiterNames, s.delimiter)])
	}
	if s.file == "" {
		return client.CreateJobs(ctx, job)
	}
	opts := files.Options{Encoding: s.encoding, Separators: delimiters}
	// The fields only help to read the file. Whatever hides them, the job will meet and report.
	object, err := client.Describe(ctx, s.object)
	if err != nil {
		object = &connectors.Table{}
	}
	opts.Known = func(header string) bool { return namesField(object, header) }
	file, err := files.Open(ctx, s.file, a.Stdin, opts)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	for _, note := range file.Notes {
		a.Say("%s", note)
	}
	upload, err := tempfile.New("sqlsh-")
	if err != nil {
		return nil, err
	}
	defer upload.Close()
	if err := s.rewrite(upload, file, object, &job); err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name, err)
	}
	job.CSV = io.NewSectionReader(upload, 0, math.MaxInt64)
	return client.CreateJobs(ctx, job)
}
