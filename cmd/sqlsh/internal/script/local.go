package script

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/files"
	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/output"
	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/driver"
	"github.com/crmbulk/crmbulk/sqlfront"
)

// localTables lists the tables that are not the CRM's.
func (r *Runner) localTables() (tables []connectors.TableName) {
	for _, name := range r.session.LocalTables() {
		tables = append(tables, connectors.TableName{Name: name, Label: "(local)"})
	}
	for _, name := range []string{"sys_columns", "sys_last_load", "sys_limits", "sys_tables"} {
		tables = append(tables, connectors.TableName{Name: name, Label: "(catalogue)"})
	}
	return tables
}

func (r *Runner) isLocal(table string) bool {
	return slices.ContainsFunc(r.localTables(), func(t connectors.TableName) bool { return strings.EqualFold(t.Name, table) })
}

func (r *Runner) localColumns(ctx context.Context, table string) ([]driver.Column, error) {
	path := strings.SplitN(table, ".", 2)
	for i, name := range path {
		path[i] = sqlfront.QuoteName(name)
	}
	stmt, err := r.session.Prepare(ctx, "SELECT * FROM "+strings.Join(path, "."))
	if err != nil {
		return nil, err
	}
	_, columns, err := stmt.Describe(ctx)
	return columns, err
}

// stage takes a file whole or not at all, since a query would not miss the rows left out.
func (r *Runner) stage(ctx context.Context, args []string) error {
	path, name := expandHome(args[0]), args[1]
	if path == "-" {
		return errors.New(`\stage needs a file, not standard input`)
	}
	file, err := files.Open(ctx, path, nil, files.Options{Sheet: strings.Join(args[2:], "")})
	if err != nil {
		return err
	}
	defer file.Close()
	for _, note := range file.Notes {
		r.app.Say("%s", note)
	}
	n, err := r.session.Stage(ctx, name, file.Header, func(yield func([]connectors.Input, error) bool) {
		for row, err := range file.Rows() {
			switch {
			case err != nil:
			case row.Problem != "":
				err = fmt.Errorf("%s, line %d: %s", path, row.Line, row.Problem)
			case len(row.Failed) > 0:
				err = fmt.Errorf("%s, row %d: the cell under %q holds an error; correct its formula", path, row.Line, file.Header[row.Failed[0]])
			case yield(row.Cells, nil):
				continue
			default:
				return
			}
			yield(nil, err)
			return
		}
	})
	if err != nil {
		return err
	}
	r.app.Say("%s staged as %s", output.Count(n, "row"), name)
	return nil
}
