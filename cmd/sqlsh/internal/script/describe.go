package script

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/output"
	"github.com/crmbulk/crmbulk/connectors"
)

// TableNames lists the CRM's tables, and then the session's own.
func (r *Runner) TableNames(ctx context.Context) ([]connectors.TableName, error) {
	tables, err := r.session.Client().Tables(ctx)
	tables = slices.SortedFunc(slices.Values(tables), func(a, b connectors.TableName) int {
		return cmp.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name))
	})
	return append(tables, r.localTables()...), err
}

// ColumnNames lists the columns of any table that a query can name.
func (r *Runner) ColumnNames(ctx context.Context, table string) (names []string, err error) {
	if !r.isLocal(table) {
		described, err := r.session.Client().Describe(ctx, table)
		if err != nil {
			return nil, err
		}
		return described.ColumnNames(), nil
	}
	columns, err := r.localColumns(ctx, table)
	for _, c := range columns {
		names = append(names, c.Name)
	}
	return names, err
}

func (r *Runner) listTables(ctx context.Context, args []string) error {
	tables, err := r.TableNames(ctx)
	if err != nil {
		return err
	}
	// The stars of psql's patterns do no harm.
	wanted := strings.ToLower(strings.Trim(strings.Join(args, ""), "*%"))
	var rows [][]any
	for _, t := range tables {
		if strings.Contains(strings.ToLower(t.Name+"\n"+t.Label), wanted) {
			rows = append(rows, []any{t.Name, t.Label})
		}
	}
	return r.printer.Print(output.List([]string{"table", "label"}, rows))
}

func (r *Runner) describeTable(ctx context.Context, args []string) error {
	if len(args) == 0 {
		return r.listTables(ctx, nil)
	}
	if r.isLocal(args[0]) {
		return r.describeLocal(ctx, args[0])
	}
	table, err := r.session.Client().Describe(ctx, args[0])
	if err != nil {
		return err
	}
	var rows [][]any
	for _, c := range table.Columns {
		rows = append(rows, []any{c.Name, c.Label, typeOf(c), strings.Join(notesOn(table, c), "; ")})
	}
	if table.Unwritable != "" {
		r.app.Say("%s cannot be written: %s", table.Name, table.Unwritable)
	}
	return r.printer.Print(output.List([]string{"column", "label", "type", "notes"}, rows))
}

func (r *Runner) describeLocal(ctx context.Context, table string) error {
	columns, err := r.localColumns(ctx, table)
	if err != nil {
		return err
	}
	var rows [][]any
	for _, c := range columns {
		rows = append(rows, []any{c.Name, strings.ToLower(string(c.Type))})
	}
	return r.printer.Print(output.List([]string{"column", "type"}, rows))
}

func typeOf(c *connectors.Column) string {
	switch {
	case c.Type == connectors.Text && c.MaxLength > 0:
		return fmt.Sprintf("text(%d)", c.MaxLength)
	case c.Type == connectors.Decimal && c.Scale != connectors.AnyScale:
		return fmt.Sprintf("decimal(%s)", output.Count(int64(c.Scale), "place"))
	}
	return c.Type.String()
}

func notesOn(table *connectors.Table, c *connectors.Column) (notes []string) {
	note := func(holds bool, text string) {
		if holds {
			notes = append(notes, text)
		}
	}
	note(c == table.ID, "primary key")
	for _, k := range table.Keys {
		name := "key"
		if k.Unique {
			name = "unique key"
		}
		if len(k.Columns) > 1 {
			name += " (" + k.String() + ")"
		}
		note(slices.Contains(k.Columns, c), name)
	}
	note(c.Required, "required")
	note(!c.Creatable && !c.Updatable, "read-only")
	note(c.Creatable && !c.Updatable, "create only")
	note(!c.Creatable && c.Updatable, "update only")
	note(c.WriteOnly, "write-only")

	var targets, choices []string
	for _, t := range c.Targets {
		targets = append(targets, t.Table)
	}
	note(targets != nil, "points to "+strings.Join(targets, ", "))
	note(c.Aliases != nil, "also named "+strings.Join(c.Aliases, ", "))
	for _, o := range c.Options {
		if o.Label == "" || o.Label == o.Value {
			choices = append(choices, o.Value)
		} else {
			choices = append(choices, o.Value+"="+o.Label)
		}
	}
	note(choices != nil, strings.Join(choices, ", "))
	return notes
}
