package job

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/app"
	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/files"
	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/driver"
)

// saver writes the rows of ended jobs to the files that flags name.
type saver struct {
	targets []*target
	// byDefault prints the rows of most interest if no file is named.
	byDefault bool
	stdout    io.Writer
}

type target struct {
	set        connectors.RowSet
	flag, path string
	file       *os.File // nil for standard output
	header     string   // once it is written
	complete   bool
}

func (s *saver) addFlags(flags *pflag.FlagSet) {
	add := func(set connectors.RowSet, flag, what string) {
		t := &target{set: set, flag: flag}
		flags.StringVar(&t.path, flag, "", "wait, and save "+what+" in this new `file`; - for standard output")
		s.targets = append(s.targets, t)
	}
	add(connectors.SucceededRows, "succeeded", "the rows that were written")
	add(connectors.FailedRows, "failed", "the rows that failed")
	add(connectors.UnprocessedRows, "unprocessed", "the rows that were not tried")
	add(connectors.QueryRows, "rows", "a query's rows")
}

func (s *saver) named() []*target {
	return slices.DeleteFunc(slices.Clone(s.targets), func(t *target) bool { return t.path == "" })
}

func (s *saver) wanted() bool { return s.byDefault || len(s.named()) > 0 }

func (s *saver) toStdout() bool {
	return slices.ContainsFunc(s.targets, func(t *target) bool { return t.path == "-" })
}

func (s *saver) check(action connectors.JobAction) error {
	for _, t := range s.named() {
		if (t.set == connectors.QueryRows) != (action == connectors.JobQuery) {
			return app.Usagef("--%s does not fit a job to %s: a query has --rows, and a write --succeeded, --failed and --unprocessed", t.flag, action)
		}
	}
	return nil
}

// open creates the files, so that a wrong path shows before any job exists.
func (s *saver) open(stdout io.Writer) (err error) {
	s.stdout = stdout
	for _, t := range s.named() {
		if t.path == "-" {
			continue
		}
		if t.file, err = os.OpenFile(t.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("--%s: %s exists already; remove it, or name another file", t.flag, t.path)
		} else if err != nil {
			return fmt.Errorf("--%s: %w", t.flag, err)
		}
	}
	return nil
}

// close removes a file that lacks rows, which could be taken for the whole.
func (s *saver) close() (err error) {
	for _, t := range s.targets {
		if t.file == nil {
			continue
		}
		if err = errors.Join(err, t.file.Close()); !t.complete {
			err = errors.Join(err, os.Remove(t.path))
		}
	}
	return err
}

func (s *saver) save(ctx context.Context, client *driver.Client, jobs []connectors.FileJob) error {
	if s.byDefault && len(s.named()) == 0 {
		s.targets = []*target{{set: connectors.FailedRows, flag: "failed", path: "-"}}
		if jobs[0].Action == connectors.JobQuery {
			s.targets = []*target{{set: connectors.QueryRows, flag: "rows", path: "-"}}
		}
	}
	for _, t := range s.named() {
		for _, job := range jobs {
			if err := s.check(job.Action); err != nil {
				return err
			}
			if err := s.copy(ctx, client, job.ID, t); err != nil {
				return fmt.Errorf("the %s rows of job %s: %w", t.set, job.ID, err)
			}
		}
		t.complete = true
	}
	return nil
}

// copy adds one job's rows to a target, which has one header for all its jobs.
func (s *saver) copy(ctx context.Context, client *driver.Client, id string, t *target) error {
	out, edit := s.stdout, files.Guard
	if t.file != nil {
		out = t.file
	} else if app.IsTerminal(out) {
		edit = func(cell string) string { return app.SafeLines(files.Guard(cell)) }
	}
	rows, download := io.Pipe()
	defer rows.Close()
	go func() { download.CloseWithError(client.JobRows(ctx, id, t.set, download)) }()

	text := bufio.NewReader(rows)
	header, err := text.ReadString('\n')
	var delimiter byte
	if i := strings.IndexAny(header, delimiters); i >= 0 {
		delimiter = header[i]
	}
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case header == "":
		return nil
	case t.header == "":
		t.header = header
		return copyCells(out, io.MultiReader(strings.NewReader(header), text), delimiter, edit)
	case header != t.header:
		return errors.New("its columns differ from those of the first job; save each job's rows in a file of their own")
	}
	return copyCells(out, text, delimiter, edit)
}
