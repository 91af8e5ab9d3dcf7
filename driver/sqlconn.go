package driver

import (
	"context"
	"database/sql"
	sqldriver "database/sql/driver"
	"errors"
	"fmt"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/driver/internal/bind"
)

var _ interface {
	sqldriver.Conn
	sqldriver.ConnBeginTx
	sqldriver.ConnPrepareContext
	sqldriver.ExecerContext
	sqldriver.QueryerContext
	sqldriver.NamedValueChecker
	sqldriver.Pinger
	sqldriver.SessionResetter
	sqldriver.Validator
} = (*conn)(nil)

// conn adapts a Session to database/sql.
type conn struct {
	session    *Session
	ownsClient bool
	args       []any // reused from call to call
}

// final keeps database/sql from running a statement again, as it would if a
// program's own transport or token source had failed with ErrBadConn.
func final(err error) error {
	if err == nil || !errors.Is(err, sqldriver.ErrBadConn) {
		return err
	}
	if failed, ok := errors.AsType[*bulkexec.LoadError](err); ok {
		return &bulkexec.LoadError{Counts: failed.Counts, Rows: failed.Rows, Cause: final(failed.Cause)}
	}
	return errors.New(err.Error())
}

func (c *conn) Ping(ctx context.Context) error { return final(c.session.client.Ping(ctx)) }

func (c *conn) CheckNamedValue(v *sqldriver.NamedValue) (err error) {
	switch v.Value.(type) {
	case nil, string, int64: // most arguments, and there are millions
		return nil
	}
	v.Value, err = bind.Argument(v.Value)
	return final(err)
}

// IsValid has the pool close a connection that comes back inside BEGIN, which
// rolls it back. ResetSession would leave it waiting for the next caller.
func (c *conn) IsValid() bool { return !c.session.InTransaction() }

// ResetSession has nothing to do, but database/sql discards a connection that
// lacks it whenever a transaction's context ends.
func (c *conn) ResetSession(context.Context) error { return nil }

func (c *conn) Close() error {
	err := c.session.Close()
	if c.ownsClient {
		err = errors.Join(err, c.session.client.Close())
	}
	return err
}

func (c *conn) Prepare(text string) (sqldriver.Stmt, error) {
	return c.PrepareContext(context.Background(), text)
}

func (c *conn) PrepareContext(ctx context.Context, text string) (sqldriver.Stmt, error) {
	st, err := c.session.Prepare(ctx, text)
	if err != nil {
		return nil, final(err)
	}
	return &sqlStmt{conn: c, stmt: st}, nil
}

func (c *conn) ExecContext(ctx context.Context, text string, args []sqldriver.NamedValue) (sqldriver.Result, error) {
	st, err := c.session.statement(ctx, text)
	if err != nil {
		return nil, final(err)
	}
	return c.exec(ctx, st, args, false)
}

func (c *conn) QueryContext(ctx context.Context, text string, args []sqldriver.NamedValue) (sqldriver.Rows, error) {
	st, err := c.session.statement(ctx, text)
	if err != nil {
		return nil, final(err)
	}
	return c.query(ctx, st, args)
}

func (c *conn) exec(ctx context.Context, st *Stmt, args []sqldriver.NamedValue, prepared bool) (_ sqldriver.Result, err error) {
	if c.args, err = bind.Order(c.args[:0], st.parsed.Params, args); err != nil {
		return nil, err
	}
	defer clear(c.args)
	result, err := st.exec(ctx, call{args: c.args, mayBuffer: prepared})
	if err != nil {
		return nil, final(err)
	}
	return sqlResult(result.RowsAffected), nil
}

func (c *conn) query(ctx context.Context, st *Stmt, args []sqldriver.NamedValue) (sqldriver.Rows, error) {
	values, err := bind.Order(nil, st.parsed.Params, args)
	if err != nil {
		return nil, err
	}
	rows, err := st.query(ctx, values)
	if err != nil {
		return nil, final(err)
	}
	return sqlRows{rows}, nil
}

func (c *conn) Begin() (sqldriver.Tx, error) {
	return c.BeginTx(context.Background(), sqldriver.TxOptions{})
}

func (c *conn) BeginTx(ctx context.Context, opts sqldriver.TxOptions) (sqldriver.Tx, error) {
	if level := sql.IsolationLevel(opts.Isolation); level > sql.LevelReadCommitted {
		return nil, fmt.Errorf("a CRM cannot isolate a transaction at level %s; use sql.LevelDefault", level)
	}
	if err := c.session.Begin(TxOptions{ReadOnly: opts.ReadOnly}); err != nil {
		return nil, err
	}
	c.session.tx.managed = true
	return sqlTx{ctx, c.session}, nil
}

type sqlTx struct {
	ctx     context.Context // of BeginTx, which bounds Commit
	session *Session
}

func (tx sqlTx) Commit() error {
	_, err := tx.session.Commit(tx.ctx)
	return final(err)
}

func (tx sqlTx) Rollback() error {
	_, err := tx.session.Rollback(context.WithoutCancel(tx.ctx))
	return final(err)
}

var _ interface {
	sqldriver.Stmt
	sqldriver.StmtExecContext
	sqldriver.StmtQueryContext
} = (*sqlStmt)(nil)

type sqlStmt struct {
	conn *conn
	stmt *Stmt
	// autocommitted is true once it has run outside a transaction, and so may
	// have rows in the client's buffer.
	autocommitted bool
}

// NumInput declines to say, since a statement with parameters also takes none.
func (s *sqlStmt) NumInput() int { return -1 }

func (s *sqlStmt) ExecContext(ctx context.Context, args []sqldriver.NamedValue) (sqldriver.Result, error) {
	session := s.conn.session
	if parsed := s.stmt.parsed; len(args) == 0 && len(parsed.Params) > 0 && parsed.Write != nil {
		return sqlResult(0), final(session.Flush(ctx))
	}
	s.autocommitted = s.autocommitted || !session.InTransaction()
	return s.conn.exec(ctx, s.stmt, args, true)
}

func (s *sqlStmt) QueryContext(ctx context.Context, args []sqldriver.NamedValue) (sqldriver.Rows, error) {
	return s.conn.query(ctx, s.stmt, args)
}

// Close runs under the pool's lock, so it only signals.
func (s *sqlStmt) Close() error {
	if s.autocommitted {
		s.conn.session.client.buffer.push()
	}
	return nil
}

func (s *sqlStmt) Exec(args []sqldriver.Value) (sqldriver.Result, error) {
	return s.ExecContext(context.Background(), positional(args))
}

func (s *sqlStmt) Query(args []sqldriver.Value) (sqldriver.Rows, error) {
	return s.QueryContext(context.Background(), positional(args))
}

func positional(args []sqldriver.Value) []sqldriver.NamedValue {
	named := make([]sqldriver.NamedValue, len(args))
	for i, v := range args {
		named[i] = sqldriver.NamedValue{Ordinal: i + 1, Value: v}
	}
	return named
}

type sqlResult int64

func (r sqlResult) RowsAffected() (int64, error) { return int64(r), nil }

func (sqlResult) LastInsertId() (int64, error) {
	return 0, errors.New("LastInsertId is not supported, since a CRM's ids are text; add RETURNING and the id column to the statement, and use Query")
}
