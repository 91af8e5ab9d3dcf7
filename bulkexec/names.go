package bulkexec

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/internal/suggest"
)

// maxGuessedTargets is the most tables that are described just to find which
// one a parent's column belongs to.
const maxGuessedTargets = 4

// Tables lists the service's tables.
func (e *Executor) Tables(ctx context.Context) ([]connectors.TableName, error) {
	return e.catalog.Tables(ctx)
}

// Describe returns a table's metadata, from the cache if it is there.
func (e *Executor) Describe(ctx context.Context, table string) (*connectors.Table, error) {
	return e.catalog.Table(ctx, table, func(*connectors.Table) bool { return true })
}

// Column finds a column. Before it calls a name unknown, it fetches the
// metadata again, at most once a minute.
func (e *Executor) Column(ctx context.Context, table, name string) (*connectors.Table, *connectors.Column, error) {
	t, err := e.describeWith(ctx, table, name)
	if err != nil {
		return nil, nil, err
	}
	c, err := column(t, name)
	return t, c, err
}

// describeWith is Describe for a table that should have the given columns.
func (e *Executor) describeWith(ctx context.Context, table string, columns ...string) (*connectors.Table, error) {
	return e.catalog.Table(ctx, table, func(t *connectors.Table) bool {
		for _, name := range columns {
			if t.Column(name) == nil {
				return false
			}
		}
		return true
	})
}

// ErrNoColumn is in the error for a column that its table does not have.
var ErrNoColumn = errors.New("no column")

func column(t *connectors.Table, name string) (*connectors.Column, error) {
	if c := t.Column(name); c != nil {
		return c, nil
	}
	hint := suggest.Hint(name, t.ColumnNames())
	for _, c := range t.Columns {
		if strings.EqualFold(c.Label, name) {
			hint = fmt.Sprintf("; did you mean %q, which has that label?", c.Name)
		}
	}
	return nil, fmt.Errorf("table %s has %w %q%s", t.Name, ErrNoColumn, name, hint)
}

// Parent finds the table and the column that parentTable:lookup.parentColumn
// means. The table may be left empty where only one target has such a column.
func (e *Executor) Parent(ctx context.Context, lookup *connectors.Column, parentTable, parentColumn string) (*connectors.Table, *connectors.Column, error) {
	target, err := e.target(ctx, lookup, parentTable, parentColumn)
	if err != nil {
		return nil, nil, err
	}
	return e.Column(ctx, target.Table, parentColumn)
}

func (e *Executor) target(ctx context.Context, lookup *connectors.Column, parentTable, parentColumn string) (*connectors.Target, error) {
	if lookup.Type != connectors.Lookup || len(lookup.Targets) == 0 {
		return nil, fmt.Errorf("%s is not a lookup, so it has no parent with a column %q", lookup.Name, parentColumn)
	}
	var names []string
	for i, target := range lookup.Targets {
		if strings.EqualFold(target.Table, parentTable) || parentTable == "" && len(lookup.Targets) == 1 {
			return &lookup.Targets[i], nil
		}
		names = append(names, target.Table)
	}
	if parentTable != "" {
		return nil, fmt.Errorf("%s cannot point to %q, only to %s", lookup.Name, parentTable, strings.Join(names, ", "))
	}
	if len(names) <= maxGuessedTargets {
		var having []int
		for i, name := range names {
			t, err := e.Describe(ctx, name)
			if err != nil && connectors.AsFault(err).Kind != connectors.NotFound {
				return nil, err
			}
			if err == nil && t.Column(parentColumn) != nil {
				having = append(having, i)
			}
		}
		if len(having) == 1 {
			return &lookup.Targets[having[0]], nil
		}
		if len(having) == 0 {
			return nil, fmt.Errorf("%s points to %s, and none of them has a column %q", lookup.Name, strings.Join(names, " or "), parentColumn)
		}
	}
	return nil, fmt.Errorf("%s can point to %s; name the table, as in %s:%s.%s", lookup.Name, strings.Join(names, " or "), names[0], lookup.Name, parentColumn)
}
