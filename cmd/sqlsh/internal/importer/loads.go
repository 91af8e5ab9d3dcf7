package importer

import (
	"errors"
	"fmt"
	"strconv"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/crmbulk/crmbulk/bulkexec/journal"
	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/app"
	"github.com/crmbulk/crmbulk/driver"
)

const timeLayout = "2006-01-02 15:04"

// LoadsCommand returns sqlsh loads.
func LoadsCommand(a *app.App) *cobra.Command {
	l := &loads{App: a}
	list := func(*cobra.Command, []string) error { return l.list() }
	command := &cobra.Command{
		Use:   "loads",
		Short: "List past imports, show their unwritten rows, or forget one",
		Args:  exactly(), RunE: list,
	}
	command.PersistentFlags().StringVar(&l.given, "journal", "", "the journal `file` (default: the connection string's, or else the user's own)")
	command.AddCommand(
		&cobra.Command{Use: "list", Short: "List the loads, with the counts of their latest run", Args: exactly(), RunE: list},
		&cobra.Command{Use: "show ID", Short: "List the rows that a load has not written", Args: exactly("ID"), RunE: l.withID(l.show)},
		&cobra.Command{Use: "forget ID", Short: "Forget a load, so that its next run sends every row", Args: exactly("ID"), RunE: l.withID(l.forget)},
	)
	return command
}

type loads struct {
	*app.App
	given string
}

func (l *loads) path() (string, error) {
	if dsn := l.ConnectionString(); l.given == "" && dsn != "" {
		config, err := driver.ParseDSN(dsn)
		if err != nil {
			return "", err
		}
		return journalPath(config.Journal)
	}
	return journalPath(l.given)
}

func (l *loads) withID(act func(path string, id int64) error) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, args []string) error {
		id, err := strconv.ParseInt(args[0], 10, 64)
		if err != nil {
			return app.Usagef("%q is no load's id; sqlsh loads lists them", args[0])
		}
		path, err := l.path()
		if err == nil {
			err = act(path, id)
		}
		if errors.Is(err, journal.ErrNoLoad) {
			return fmt.Errorf("there is no load %d; sqlsh loads lists them", id)
		}
		return err
	}
}

func (l *loads) table(header string) *tabwriter.Writer {
	w := tabwriter.NewWriter(l.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, header)
	return w
}

func (l *loads) list() error {
	path, err := l.path()
	if err != nil {
		return err
	}
	all, err := journal.List(path)
	if err != nil {
		return err
	} else if len(all) == 0 {
		l.Say("There are no loads yet.")
		return nil
	}
	w := l.table("ID\tLAST RUN\tSTATE\tLOAD\tROWS\tORG")
	for _, s := range all {
		state := "running or killed"
		if s.Finished {
			state = "finished"
		} else if s.Ended {
			state = "unfinished"
		}
		fmt.Fprintf(w, "%d\t%s\t%s\t%s\t%s\t%s\n", s.ID, s.Updated.Local().Format(timeLayout), state, app.Safe(s.Name), s.Counts, app.Safe(s.Org))
	}
	return w.Flush()
}

func (l *loads) show(path string, id int64) error {
	rows, err := journal.Unwritten(path, id)
	if err != nil {
		return err
	} else if len(rows) == 0 {
		l.Say("Load %d has no unwritten rows, of those that it got to.", id)
		return nil
	}
	w := l.table("LINE\tSTATUS\tCOLUMN\tCODE\tRECORD")
	for _, row := range rows {
		fmt.Fprintf(w, "%d\t%s\t%s\t%s\t%s\n", row.Line, row.Status, app.Safe(row.Column), app.Safe(row.Code), app.Safe(row.ID))
	}
	return w.Flush()
}

func (l *loads) forget(path string, id int64) error {
	if err := journal.Forget(path, id); err != nil {
		return err
	}
	l.Say("Load %d is forgotten. Its next run sends every row.", id)
	return nil
}
