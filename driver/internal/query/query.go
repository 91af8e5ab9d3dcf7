// Package query runs SQL in SQLite, over rows fetched from a CRM.
//
// Each mention of a CRM table in a statement gets a stage of its own: a table
// in a private temporary database. A condition that goes to the service only
// narrows what a stage holds. SQLite still evaluates all of the statement.
//
//	outline.go  find the SELECTs, their tables and their conditions
//	names.go    tie tables, columns and lookup.column to metadata
//	trace.go    follow a column through subqueries, views and CTEs
//	compare.go  find comparisons, and read their constants (constants.go)
//	            and local keys (foreign.go) by the column's type
//	results.go  keep the names and types of result columns
//	plan.go     have SQLite check the statement, and say which columns it reads
//	narrow.go   choose the conditions that cannot change the answer
//	            (also keys.go and limit.go)
//	fetch.go    fill the stages
//	result.go   spool the answer, so that no SQLite statement stays open
package query

import (
	"context"
	"iter"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/connectors"
)

// Engine runs one session's statements, one at a time.
type Engine struct {
	CRM *bulkexec.Executor
	// Settle waits for the session's earlier writes, so that a read sees them.
	Settle func(context.Context) error
	// Catalogue returns the catalogue's table of this name, or nil.
	Catalogue func(name string) *Listing
	Locals    *Locals
	// NoPushdown fetches every record, whatever a statement's conditions.
	NoPushdown bool

	// scratch runs the statements that use no local table, so that they do not
	// wait for other sessions.
	scratch *db
}

// Listing is a table whose records the driver makes up.
type Listing struct {
	Table *connectors.Table
	// Rows yields a value for each of Table.Columns. It may ignore the filter.
	Rows func(ctx context.Context, filter []connectors.Cond) iter.Seq2[[]connectors.Value, error]
}

// Statement is SQL in the dialect of sqlfront.Statement.SQLite.
type Statement struct {
	SQL string
	// Args holds values of the kinds that bind.Argument returns.
	Args []any
	// Written marks a query whose results go to the CRM.
	Written bool
	// PerRecord marks the query behind an UPDATE or DELETE, whose last column
	// is a record's id. It yields each record once.
	PerRecord bool
}

// Error is a fault of a statement.
type Error struct {
	// Name is the name in the statement that it is about, if any.
	Name string
	Err  error
}

func (e *Error) Error() string { return e.Err.Error() }

// Unwrap returns the fault.
func (e *Error) Unwrap() error { return e.Err }

// Close frees the engine, and leaves its Locals.
func (e *Engine) Close() error {
	scratch := e.scratch
	e.scratch = nil
	return scratch.close()
}

// Describe checks a query without reading a record. Its Args count only by
// their number. A parameter or column whose type is not known has none.
func (e *Engine) Describe(ctx context.Context, s Statement) (params, columns []Column, err error) {
	err = e.planned(ctx, s, func(p *plan) error {
		params = p.params
		columns, err = p.describe(ctx)
		return err
	})
	return params, columns, err
}

// Run runs a query, or a write to a local table. The Result must be closed.
func (e *Engine) Run(ctx context.Context, s Statement) (result *Result, err error) {
	err = e.planned(ctx, s, func(p *plan) error {
		if err := p.fetch(ctx); err != nil {
			return err
		}
		result, err = p.run(ctx)
		return err
	})
	if err != nil && result != nil {
		result.Close()
		result = nil
	}
	return result, err
}

// Explain tells what a statement would fetch, and fetches nothing.
func (e *Engine) Explain(ctx context.Context, s Statement) (reads []Read, err error) {
	err = e.planned(ctx, s, func(p *plan) error {
		p.explaining = true
		err := p.fetch(ctx)
		reads = p.reads
		return err
	})
	return reads, err
}
