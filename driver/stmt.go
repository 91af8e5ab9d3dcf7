package driver

import (
	"context"
	"errors"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/driver/internal/bind"
	"github.com/crmbulk/crmbulk/sqlfront"
)

// Stmt is a prepared statement of a Session. It holds nothing that needs closing.
type Stmt struct {
	session *Session
	parsed  *sqlfront.Statement
	line    int64
	program program
}

// program is the way that one kind of statement runs.
type program interface {
	// describe may leave params short, or any of them at TypeAny.
	describe(ctx context.Context) (params, columns []Column, err error)
	run(ctx context.Context, c call) (Rows, error)
}

// call is one run of a statement.
type call struct {
	parsed *sqlfront.Statement
	line   int64
	// args holds a value for each parameter, in a form that bind.Argument returns.
	args []any
	// wantRows is false if the caller will discard the result set.
	wantRows bool
	// mayBuffer lets a write outside a transaction go to the client's buffer.
	mayBuffer bool
}

// Result is what a statement did.
type Result struct {
	// RowsAffected counts the records that a write created or matched, or, if
	// it is Buffered, the rows accepted.
	RowsAffected int64
	// Buffered means that a later flush or commit reports on the rows.
	Buffered bool
	// Counts belong to the load that the statement ended, if any: that of an
	// unbuffered write, COMMIT or ROLLBACK. They come with an error too.
	Counts bulkexec.Counts
}

// Parsed returns the statement's parse. Do not change it.
func (st *Stmt) Parsed() *sqlfront.Statement { return st.parsed }

// Describe returns the type of each parameter and result column, as far as they
// are known before the statement runs.
func (st *Stmt) Describe(ctx context.Context) (params, columns []Column, err error) {
	known, columns, err := st.program.describe(ctx)
	if err != nil {
		return nil, nil, err
	}
	params = make([]Column, len(st.parsed.Params))
	copy(params, known)
	for i, name := range st.parsed.Params {
		params[i].Name = name
	}
	return params, columns, nil
}

// Exec runs the statement, and discards any rows. It takes the arguments that
// database/sql does, sql.Named too, and keeps neither them nor the context.
func (st *Stmt) Exec(ctx context.Context, args ...any) (Result, error) {
	values, err := bind.Arguments(st.parsed.Params, args)
	if err != nil {
		return Result{}, err
	}
	return st.exec(ctx, call{args: values})
}

// Query runs the statement, and returns its rows, which must be closed. A write
// with RETURNING waits for its rows, in a transaction too, and fails if any of
// them is not written.
func (st *Stmt) Query(ctx context.Context, args ...any) (*Rows, error) {
	values, err := bind.Arguments(st.parsed.Params, args)
	if err != nil {
		return nil, err
	}
	return st.query(ctx, values)
}

func (st *Stmt) exec(ctx context.Context, c call) (Result, error) {
	rows, err := st.run(ctx, c)
	for err == nil && rows.Next() {
	}
	if closeErr := rows.Close(); err == nil {
		err = errors.Join(rows.Err(), closeErr)
	}
	return rows.result, err
}

func (st *Stmt) query(ctx context.Context, args []any) (*Rows, error) {
	rows, err := st.run(ctx, call{args: args, wantRows: true})
	if err != nil {
		return nil, err
	}
	return &rows, nil
}

// run gives Rows that carry the Result with an error too.
func (st *Stmt) run(ctx context.Context, c call) (Rows, error) {
	if err := st.session.usable(); err != nil {
		return Rows{}, err
	}
	c.parsed, c.line = st.parsed, st.line
	return st.program.run(ctx, c)
}
