// Package output prints result sets as tables, CSV or JSON. It holds at most one page
// of rows, and lets no control character in them reach a terminal.
package output

import (
	"bufio"
	"errors"
	"io"
	"iter"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/app"
	"github.com/crmbulk/crmbulk/driver"
)

// Format is a way to print results, and the value of a flag.
type Format string

// The formats.
const (
	Table Format = "table"
	CSV   Format = "csv"
	JSON  Format = "json"
)

// Formats lists the names that Set takes.
var Formats = []string{string(Table), string(CSV), string(JSON)}

// Set takes a format's name, in any letter case.
func (f *Format) Set(name string) error {
	if name = strings.ToLower(name); !slices.Contains(Formats, name) {
		return errors.New("the formats are table, csv and json")
	}
	*f = Format(name)
	return nil
}

func (f *Format) String() string { return string(*f) }

// Type names the flag's value in help.
func (f *Format) Type() string { return strings.Join(Formats, "|") }

// AddFlag adds --format to a command.
func (f *Format) AddFlag(command *cobra.Command) {
	*f = Table
	command.Flags().Var(f, "format", "how results are printed")
	_ = command.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(Formats, cobra.ShellCompDirectiveNoFileComp))
}

// Result is a result set to print.
type Result struct {
	Columns []driver.Column
	// Rows yields the values that driver.Rows does. An error is the last thing it yields.
	Rows iter.Seq2[[]any, error]
	// Listing marks a description, not data. As a table it has no count of rows, and
	// its last column wraps to fit a terminal.
	Listing bool
}

// Of returns the Result that streams a statement's rows.
func Of(rows *driver.Rows) Result {
	return Result{Columns: rows.Columns(), Rows: func(yield func([]any, error) bool) {
		for rows.Next() {
			if !yield(rows.Values(), nil) {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(nil, err)
		}
	}}
}

// List returns a Listing of rows that are at hand.
func List(header []string, rows [][]any) Result {
	r := Result{Listing: true, Rows: func(yield func([]any, error) bool) {
		for _, row := range rows {
			if !yield(row, nil) {
				return
			}
		}
	}}
	for _, name := range header {
		r.Columns = append(r.Columns, driver.Column{Name: name})
	}
	return r
}

func (r Result) names() []string {
	names := make([]string, len(r.Columns))
	for i, c := range r.Columns {
		names[i] = c.Name
	}
	return names
}

// Printer prints results to one place.
type Printer struct {
	Out    io.Writer
	Format Format
	// Expanded prints a table with a line for each column. That also happens to one
	// that is too wide for a terminal.
	Expanded bool
}

// Print prints a result. If its rows end in an error, the output lacks its count of rows
// or closing bracket, and so does not pass for the whole.
func (p *Printer) Print(r Result) error {
	w := bufio.NewWriterSize(p.Out, 64<<10)
	var err error
	switch p.Format {
	case CSV:
		err = printCSV(w, r, app.IsTerminal(p.Out))
	case JSON:
		err = printJSON(w, r)
	default:
		err = (&pager{out: w, result: r, expanded: p.Expanded, room: terminalWidth(p.Out)}).print()
	}
	if flushErr := w.Flush(); err == nil {
		err = flushErr
	}
	return err
}

// terminalWidth is zero for anything but a terminal.
func terminalWidth(w io.Writer) (width int) {
	if f, ok := w.(*os.File); ok {
		width, _, _ = term.GetSize(int(f.Fd()))
	}
	return max(width, 0)
}
