// Package bind ties a parsed write to a CRM's metadata, and a caller's
// arguments to its parameters.
package bind

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/sqlfront"
)

var ops = [...]connectors.Op{
	sqlfront.Insert: connectors.Insert, sqlfront.Upsert: connectors.Upsert,
	sqlfront.Update: connectors.Update, sqlfront.Delete: connectors.Delete,
}

// ByKey reports whether a DirectWrite can run without an engine: an insert or
// upsert can, and an update or delete whose WHERE is exactly the primary key or
// a declared key. Any other WHERE may rightly match several records.
func ByKey(ctx context.Context, e *bulkexec.Executor, s *sqlfront.Statement) (bool, error) {
	w := s.Write
	if w.Op == sqlfront.Insert || w.Op == sqlfront.Upsert {
		return true, nil
	}
	table, err := e.Describe(ctx, w.Table.Name)
	if err != nil {
		return false, At(s, w.Table.Name, err)
	}
	for _, k := range w.Key {
		if k.Parent != "" || k.Target != "" {
			return false, nil
		}
		if table, _, err = e.Column(ctx, w.Table.Name, k.Name); err != nil {
			return false, At(s, k.Name, err)
		}
	}
	// Only now, since finding a column may have fetched the table again.
	var columns []*connectors.Column
	for _, k := range w.Key {
		c := table.Column(k.Name)
		if c == nil || slices.Contains(columns, c) {
			return false, nil
		}
		columns = append(columns, c)
	}
	key := table.Key(columns...)
	return key == nil || key.Declared, nil
}

// Write binds a direct or computed write. An upsertKey turns a plain insert
// into an upsert. Errors about the statement carry their place in it.
func Write(ctx context.Context, e *bulkexec.Executor, s *sqlfront.Statement, upsertKey []string) (*Target, error) {
	w := s.Write
	table, err := e.Describe(ctx, w.Table.Name)
	if err != nil {
		return nil, At(s, w.Table.Name, err)
	}
	b := binder{statement: s, table: table, write: bulkexec.Write{Table: table.Name, Op: ops[w.Op]}}
	b.target.format = e.Options().Format
	for _, c := range w.Columns {
		b.add(c, bulkexec.Set)
	}
	if w.Op == sqlfront.Update || w.Op == sqlfront.Delete {
		b.where()
	} else {
		err = b.existing(upsertKey)
	}
	b.target.width = len(b.write.Params) - len(b.target.onUpdate)
	if err = cmp.Or(err, b.returning()); err != nil {
		return nil, err
	}
	if b.target.Plan, err = e.Prepare(ctx, b.write); err != nil {
		return nil, At(s, b.blame(err), err)
	}
	b.target.KeepExisting = b.write.KeepExisting
	return &b.target, nil
}

type binder struct {
	statement *sqlfront.Statement
	table     *connectors.Table
	write     bulkexec.Write
	target    Target
}

func (b *binder) add(c sqlfront.Column, role bulkexec.Role) {
	b.write.Params = append(b.write.Params, bulkexec.Param{Column: c.Name, ParentTable: c.Target, ParentColumn: c.Parent, Role: role})
}

func (b *binder) column(c sqlfront.Column) *connectors.Column {
	if c.Parent != "" {
		return b.table.Lookup(c.Name)
	}
	return b.table.Column(c.Name)
}

// sameColumn reports whether x and y set one column of the table.
func (b *binder) sameColumn(x, y sqlfront.Column) bool {
	if c := b.column(x); c != nil {
		return c == b.column(y)
	}
	return strings.EqualFold(x.Name, y.Name)
}

func (b *binder) same(x, y sqlfront.Column) bool {
	return b.sameColumn(x, y) && strings.EqualFold(x.Parent, y.Parent) && strings.EqualFold(x.Target, y.Target)
}

// where says how an update or delete finds its records.
func (b *binder) where() {
	key := b.statement.Write.Key
	if b.statement.Kind == sqlfront.ComputedWrite {
		key = []sqlfront.Column{{Name: b.table.ID.Name}}
	}
	for _, c := range key {
		b.add(c, bulkexec.Match)
	}
	b.target.keyWidth = len(key)
}

// existing says what an insert or upsert does about a record that exists.
func (b *binder) existing(upsertKey []string) error {
	w := b.statement.Write
	key := slices.Clone(w.Key)
	for _, name := range upsertKey {
		key = append(key, sqlfront.Column{Name: name})
	}
	if len(key) > 0 || w.Conflict != nil {
		b.write.Op = connectors.Upsert
	}
	if w.Conflict != nil {
		b.conflict(w)
	}
	for _, k := range key {
		found := false
		for i, c := range w.Columns {
			// A key may name a lookup that the columns set through its parent.
			if b.same(c, k) || k.Parent == "" && b.sameColumn(c, k) {
				b.write.Params[i].Role, found = bulkexec.Match, true
			}
		}
		if !found {
			return At(b.statement, k.Name, fmt.Errorf("the key column %q is not among the statement's columns; list it, with its value", k))
		}
	}
	return nil
}

// conflict keeps the columns outside the SET list out of the update.
func (b *binder) conflict(w *sqlfront.Write) {
	if b.write.KeepExisting = len(w.Conflict.Set) == 0; b.write.KeepExisting {
		return
	}
	for i := range w.Columns {
		b.write.Params[i].Role = bulkexec.OnCreate
	}
	for _, a := range w.Conflict.Set {
		if a.Excluded && b.same(a.Column, w.Columns[a.Index]) {
			b.write.Params[a.Index].Role = bulkexec.Set
		} else {
			b.add(a.Column, bulkexec.OnUpdate)
			b.target.onUpdate = append(b.target.onUpdate, a)
		}
	}
}

func (b *binder) returning() error {
	add := func(column, as string) {
		b.write.Returning, b.target.Returning = append(b.write.Returning, column), append(b.target.Returning, as)
	}
	for _, r := range b.statement.Write.Returning {
		switch {
		case r.Star:
			for _, c := range b.table.Columns {
				if !c.WriteOnly {
					add(c.Name, c.Name)
				}
			}
		case r.Column.Parent != "" || r.Column.Target != "":
			return At(b.statement, r.Column.Name, fmt.Errorf("RETURNING takes the table's own columns; return %s for the parent's id", r.Column.Name))
		default:
			add(r.Column.Name, cmp.Or(r.Alias, r.Column.Name))
		}
	}
	return nil
}

// blame returns the name in the statement that an error of Prepare is about.
func (b *binder) blame(err error) string {
	if p, ok := errors.AsType[*bulkexec.ParamError](err); ok {
		return b.write.Params[p.Param].Column
	}
	for _, name := range b.write.Returning {
		if b.table.Column(name) == nil {
			return name
		}
	}
	return b.statement.Write.Table.Name
}
