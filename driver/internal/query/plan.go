package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/crmbulk/crmbulk/driver/internal/bind"
)

// plan is one run of a statement.
type plan struct {
	Statement
	outline
	engine *Engine
	db     *db

	texts   []span // the statement, then the views that it uses
	top     *scope
	stages  []*stage
	schemas []string // of the local tables
	params  []Column
	bound   []any // Args as SQLite takes them
	digits  *digits

	explaining bool
	reads      []Read
}

// errStale means that a column is newer than the metadata that was planned with.
var errStale = errors.New("the table's columns changed while the statement was prepared; run it again")

// planned calls use with a checked statement whose stages are empty, and then
// removes them. The statement also has the use of the given local schemas.
func (e *Engine) planned(ctx context.Context, s Statement, use func(*plan) error, schemas ...string) (err error) {
	for range 3 {
		p := &plan{Statement: s, engine: e, schemas: slices.Clone(schemas), params: make([]Column, len(s.Args)), digits: &digits{}}
		if err = p.rewrite(ctx); err == nil {
			err = p.connect(ctx, use)
		}
		if !errors.Is(err, errStale) {
			break
		}
	}
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return nil
}

func (p *plan) rewrite(ctx context.Context) error {
	p.texts = []span{scan(p.SQL)}
	p.top = p.statement(p.texts[0], nil, nil)
	if err := p.tables(ctx); err != nil {
		return err
	}
	for _, sc := range p.scopes {
		sc.widen()
	}
	for _, s := range p.texts {
		if err := p.columns(ctx, s); err != nil {
			return err
		}
	}
	for _, s := range p.texts {
		for _, t := range s.tokens() {
			if t.ref != nil {
				t.scope.trace(t.ref)
			}
		}
		if err := p.comparisons(s); err != nil {
			return err
		}
		substitute(s)
		p.roundSums(s)
	}
	for _, sc := range p.scopes {
		p.markUTC(sc)
		if err := sc.keepResults(); err != nil {
			return err
		}
		for i := sc.limit.lo; i < sc.limit.hi; i++ {
			if index, ok := param(sc.limit.text.at(i)); ok && index < len(p.params) {
				p.params[index].Type = typeInteger
			}
		}
	}
	return nil
}

func (p *plan) connect(ctx context.Context, use func(*plan) error) (err error) {
	e := p.engine
	if p.schemas != nil {
		if p.db, err = e.Locals.acquire(ctx); err != nil {
			return err
		}
		defer e.Locals.release()
	} else {
		if e.scratch == nil {
			if e.scratch, err = open(); err != nil {
				return err
			}
		}
		p.db = e.scratch
	}
	p.db.digits, p.db.spellID = p.digits, p.spellID
	defer func() { p.db.digits, p.db.spellID = nil, nil }()
	if p.stages != nil {
		if err := p.db.attachStages(); err != nil {
			return err
		}
		defer func() { err = cmp.Or(err, p.db.detachStages()) }()
	}
	for _, schema := range p.schemas {
		if err := p.digits.load(ctx, p.db, schema); err != nil {
			return err
		}
	}
	if err := p.check(ctx); err != nil {
		return err
	}
	return use(p)
}

// check has SQLite prepare the statement, and marks the fields that it reads.
func (p *plan) check(ctx context.Context) error {
	stages := map[string]*stage{}
	for _, st := range p.stages {
		stages[st.name] = st
		if err := p.db.exec(ctx, p.definition(st)); err != nil {
			return &Error{st.item.name, fmt.Errorf("cannot hold %d columns of %s; list fewer: %w", len(st.fields), st.table.Name, err)}
		}
	}
	p.materializeLocals()
	for _, sc := range p.scopes {
		p.collateJoined(sc)
	}
	err := p.db.prepare(p.sql(), func(table, column string) {
		if st := stages[table]; st != nil {
			st.use(column)
		}
	})
	if err != nil {
		return p.refusal(ctx, err)
	}
	for _, sc := range p.scopes {
		p.useJoined(ctx, sc)
	}
	if p.PerRecord && p.top.aggregates() {
		return &Error{Err: errors.New("SET takes no aggregate or window function; put it in a subquery")}
	}
	for _, s := range longNumbers(p.sql()) {
		if _, err := p.digits.number(s); err != nil {
			return &Error{Err: err}
		}
	}
	return p.bind()
}

func (p *plan) bind() (err error) {
	p.bound = make([]any, len(p.Args))
	for i, arg := range p.Args {
		switch v := arg.(type) {
		case time.Time:
			p.bound[i] = v.Format(time.RFC3339Nano)
		case bind.Number:
			if p.bound[i], err = p.digits.number(string(v)); err != nil {
				return fmt.Errorf("argument %d: %w", i+1, err)
			}
		default:
			p.bound[i] = v
		}
	}
	return nil
}

func (p *plan) sql() string { return p.texts[0].String() }
