package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/driver/internal/bind"
	"github.com/crmbulk/crmbulk/driver/internal/query"
	"github.com/crmbulk/crmbulk/sqlfront"
)

// engine is a session's SQLite side: queries, computed writes and local tables.
// Its zero value is ready for use.
type engine struct {
	query.Engine
	// sharesLocals is true if the local tables are those of a sql.DB.
	sharesLocals bool
	confirm      func(context.Context, Change) error
}

// sqlite returns the session's engine, which opens SQLite only when it needs it.
func (s *Session) sqlite() *query.Engine {
	e := &s.engine.Engine
	if e.CRM == nil {
		e.CRM, e.Settle, e.Catalogue = s.client.exec, s.settle, s.client.listing
		if e.Locals == nil {
			e.Locals = query.NewLocals()
		}
	}
	return e
}

// holds reports whether a written table is the engine's, and not the CRM's.
func (e *engine) holds(t sqlfront.Table) bool {
	return inCatalogue(t.Name) || e.Locals.Holds(t.Schema, t.Name)
}

func (e *engine) close() error {
	if e.Locals == nil || e.sharesLocals {
		return e.Close()
	}
	return errors.Join(e.Close(), e.Locals.Close())
}

// compile prepares every statement that needs SQLite.
func (s *Session) compile(ctx context.Context, parsed *sqlfront.Statement) (program, error) {
	var p program
	switch {
	case parsed.Kind == sqlfront.Explain:
		inner, err := s.program(ctx, parsed.Inner)
		if err != nil {
			return nil, err
		}
		return &explanation{s, inner}, nil
	case parsed.Kind == sqlfront.Query:
		p = &selection{s, parsed, parsed.SQLite()}
	case parsed.Write == nil:
		return &definition{s, parsed}, nil
	case inCatalogue(parsed.Write.Table.Name) && parsed.Write.Table.Schema == "":
		return nil, bind.At(parsed, parsed.Write.Table.Name, fmt.Errorf("%s belongs to the catalogue, which can only be read", parsed.Write.Table.Name))
	case s.engine.holds(parsed.Write.Table):
		return &selection{s, parsed, parsed.SQLite()}, nil
	default:
		var err error
		if p, err = s.computed(ctx, parsed); err != nil {
			return nil, err
		}
	}
	if _, _, err := p.describe(ctx); err != nil {
		return nil, err
	}
	return p, nil
}

// placed points an engine's error at its place in the statement.
func placed(parsed *sqlfront.Statement, err error) error {
	if e, ok := errors.AsType[*query.Error](err); ok {
		return bind.At(parsed, e.Name, e.Err)
	}
	return err
}

func columnsOf(described []query.Column) (columns []Column) {
	for _, c := range described {
		columns = append(columns, Column{Name: c.Name, Type: Type(c.Type), Source: c.Source})
	}
	return columns
}

// selection runs a query, or a write to a local table.
type selection struct {
	session *Session
	parsed  *sqlfront.Statement
	sql     string
}

func (p *selection) describe(ctx context.Context) (params, columns []Column, err error) {
	in, out, err := p.session.sqlite().Describe(ctx, query.Statement{SQL: p.sql, Args: make([]any, len(p.parsed.Params))})
	return columnsOf(in), columnsOf(out), placed(p.parsed, err)
}

func (p *selection) run(ctx context.Context, c call) (Rows, error) {
	result, err := p.session.sqlite().Run(ctx, query.Statement{SQL: p.sql, Args: c.args})
	if err != nil {
		return Rows{}, placed(p.parsed, err)
	}
	rows := newRows(columnsOf(result.Columns), resultSource{result})
	rows.result.RowsAffected = result.Changed
	return rows, nil
}

type resultSource struct{ result *query.Result }

func (r resultSource) next(values []any) error { return r.result.Next(values) }

func (r resultSource) close() error {
	r.result.Close()
	return nil
}

// Change is an UPDATE or DELETE of a CRM's records that is about to be written.
type Change struct {
	Op    connectors.Op
	Table string
	Rows  int
}

// ConfirmChanges has confirm called before the first write of each UPDATE and
// DELETE, once its rows are known. An error from it ends the statement with
// nothing written. A nil confirm asks no more.
func (s *Session) ConfirmChanges(confirm func(context.Context, Change) error) {
	s.engine.confirm = confirm
}

func (e *engine) confirmed(ctx context.Context, target *bind.Target, rows int) error {
	plan := target.Plan
	if e.confirm == nil || !slices.Contains([]connectors.Op{connectors.Update, connectors.Delete}, plan.Op) {
		return nil
	}
	return e.confirm(ctx, Change{Op: plan.Op, Table: plan.Table.Name, Rows: rows})
}
