package driver

import (
	"context"
	"errors"
	"fmt"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/sqlfront"
)

// TxOptions shape a transaction.
type TxOptions struct {
	ReadOnly bool
}

type transaction struct {
	TxOptions
	load *Load // nil until the first write
	// managed is true if a sql.Tx stands for it, which SQL must not end.
	managed bool
}

// InTransaction reports whether a transaction is open.
func (s *Session) InTransaction() bool { return s.tx != nil }

// Begin opens a transaction: the writes that follow are buffered, as one load.
func (s *Session) Begin(opts TxOptions) error {
	if err := s.usable(); err != nil {
		return err
	}
	if s.tx != nil {
		return ErrInTransaction
	}
	s.tx = &transaction{TxOptions: opts}
	return nil
}

// Flush sends the buffered rows and waits. The error is a *bulkexec.LoadError
// for all the transaction's rows so far. If ctx ends first, the load goes on.
func (s *Session) Flush(ctx context.Context) error {
	switch {
	case s.tx == nil:
		return s.client.buffer.flush(ctx)
	case s.tx.load == nil:
		return nil
	}
	return s.tx.load.Flush(ctx)
}

// settle waits for earlier writes, so that a read sees them. It leaves the
// faults of their rows to Flush and Commit.
func (s *Session) settle(ctx context.Context) error {
	if err := s.client.buffer.settle(ctx); err != nil || s.tx == nil || s.tx.load == nil {
		return err
	}
	return await(ctx, s.tx.load)
}

// Commit waits for the transaction's rows and ends it. A nil error means that
// every row is in the CRM. If ctx ends first, the rest are unsent or unknown.
func (s *Session) Commit(ctx context.Context) (bulkexec.Counts, error) {
	load, err := s.endTransaction()
	if load == nil {
		return bulkexec.Counts{}, err
	}
	return s.finish(ctx, load)
}

// Rollback drops the rows not yet sent, waits for the requests in flight, and
// ends the transaction. A CRM cannot undo a write, so if any row was written, or
// may have been, Rollback logs and returns a *bulkexec.LoadError.
func (s *Session) Rollback(ctx context.Context) (bulkexec.Counts, error) {
	load, err := s.endTransaction()
	if load == nil {
		return bulkexec.Counts{}, err
	}
	load.Stop(ErrRolledBack)
	counts, err := s.finish(ctx, load)
	load.mu.Lock()
	remain := counts.Written + counts.Unknown + load.partial
	load.mu.Unlock()
	if remain == 0 || s.client.cfg.DryRun {
		return counts, nil
	}
	report := &bulkexec.LoadError{Counts: counts, Cause: fmt.Errorf("%w, but a CRM cannot undo the rows already written", ErrRolledBack)}
	if failed, ok := errors.AsType[*bulkexec.LoadError](err); ok {
		report.Rows = failed.Rows
	}
	s.client.log.Error("rollback cannot undo the rows already written", "rows", counts.String())
	return counts, report
}

// endTransaction returns the transaction's load, if it has one.
func (s *Session) endTransaction() (*Load, error) {
	if s.tx == nil {
		return nil, ErrNoTransaction
	}
	load := s.tx.load
	s.tx = nil
	return load, nil
}

// control runs the statements that steer a session.
type control struct{ session *Session }

func (control) describe(context.Context) (_, _ []Column, _ error) { return nil, nil, nil }

func (p control) run(ctx context.Context, c call) (_ Rows, err error) {
	s, kind, rows := p.session, c.parsed.Kind, Rows{}
	switch {
	case (kind == sqlfront.Commit || kind == sqlfront.Rollback) && s.tx != nil && s.tx.managed:
		err = errors.New("this transaction is a sql.Tx; end it with its Commit or Rollback method")
	case kind == sqlfront.Begin:
		err = s.Begin(TxOptions{ReadOnly: c.parsed.ReadOnly})
	case kind == sqlfront.Commit:
		rows.result.Counts, err = s.Commit(ctx)
	case kind == sqlfront.Rollback:
		rows.result.Counts, err = s.Rollback(ctx)
	case kind == sqlfront.Flush:
		err = s.Flush(ctx)
	}
	return rows, err
}
