package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/driver/internal/bind"
	"github.com/crmbulk/crmbulk/sqlfront"
)

// maxListed is how many rows a bulkexec.LoadError lists.
const maxListed = 1000

// batch is the rows of one run of a write statement.
type batch struct {
	call
	target *bind.Target
	// The rows are laid out as bind.Target describes. They are values, which are
	// put in inputs one by one, or else they come from source, which may reuse each.
	values [][]sqlfront.Value
	inputs *bind.Inputs
	source iter.Seq2[[]connectors.Input, error]
	count  int // of rows; 0 for a stream, which needs a transaction
	added  int // of those, how many a load has accepted
}

// write is the one path by which statements reach the CRM.
func (s *Session) write(ctx context.Context, w *batch) (Rows, error) {
	if err := cmp.Or(s.writable(), ctx.Err()); err != nil {
		return Rows{}, err
	}
	if err := s.engine.confirmed(ctx, w.target, w.count); err != nil {
		return Rows{}, err
	}
	var returned *returning
	if w.wantRows && len(w.target.Returning) > 0 {
		var err error
		if returned, err = newReturning(w.target, w.count); err != nil {
			return Rows{}, err
		}
	}
	var result Result
	var err error
	switch {
	case s.tx != nil:
		result, err = s.writeInTransaction(ctx, w, returned)
	case w.mayBuffer && s.client.cfg.LoadOption == BulkLoad:
		err = s.client.buffer.add(ctx, w)
		result = Result{RowsAffected: int64(w.added), Buffered: true}
	default:
		result, err = s.writeNow(ctx, w, returned)
	}
	if err != nil || returned == nil {
		return Rows{result: result}, err
	}
	set := newRows(returningColumns(w.target), returned)
	set.result = result
	return set, nil
}

func (s *Session) writable() error {
	if s.tx != nil && s.tx.ReadOnly {
		return fmt.Errorf("%w, because the transaction is read-only", ErrReadOnly)
	}
	return s.client.writable()
}

func (s *Session) start(ctx context.Context, unbuffered bool) (*Load, error) {
	load, err := s.client.Begin(ctx, bulkexec.LoadOptions{OnOutcome: s.opts.OnOutcome, OnProgress: s.opts.OnProgress, MissingIsUnchanged: unbuffered})
	s.running.Store(load)
	return load, err
}

func (s *Session) finish(ctx context.Context, load *Load) (bulkexec.Counts, error) {
	defer s.running.Store(nil)
	counts, err := load.Finish(ctx)
	if s.client.cfg.DryRun {
		s.client.log.Info("dry run: nothing was written", "create", counts.Created, "change", counts.Written-counts.Created, "reject", counts.Rejected)
	}
	return counts, err
}

func (s *Session) writeInTransaction(ctx context.Context, w *batch, returned *returning) (_ Result, err error) {
	if s.tx.load == nil {
		if s.tx.load, err = s.start(ctx, false); err != nil {
			return Result{}, err
		}
		s.client.noteUnbuffered(0)
	}
	if err := s.client.buffer.goFirst(ctx); err != nil {
		return Result{}, err
	}
	load := s.tx.load
	if returned != nil {
		returned.first = load.accepted + 1
		load.collect(returned)
		defer load.collect(nil)
	}
	if err := w.explain(w.addTo(ctx, load)); err != nil {
		if w.added > 0 {
			// Commit must not report success for half a statement.
			load.Stop(err)
		}
		return Result{RowsAffected: int64(w.added), Buffered: true}, err
	}
	if returned == nil {
		return Result{RowsAffected: int64(w.added), Buffered: true}, nil
	}
	err = load.Flush(ctx)
	load.collect(nil) // so that nothing changes it while it is read
	failed, ofRows := errors.AsType[*bulkexec.LoadError](err)
	if err == nil || ofRows && failed.Cause == nil && returned.done == w.count {
		// Any fault is of an earlier statement's row, and is Commit's to report.
		return Result{RowsAffected: returned.affected}, nil
	}
	return Result{}, err
}

func (s *Session) writeNow(ctx context.Context, w *batch, returned *returning) (Result, error) {
	load, err := s.start(ctx, true)
	if err != nil {
		return Result{}, err
	}
	s.client.noteUnbuffered(w.count)
	load.collect(returned)
	defer load.collect(nil)
	addErr := w.addTo(ctx, load)
	if addErr != nil {
		load.Stop(addErr)
	}
	counts, err := s.finish(ctx, load)
	if addErr != nil {
		failed, ok := errors.AsType[*bulkexec.LoadError](err)
		if !ok {
			failed = &bulkexec.LoadError{Counts: counts, Cause: addErr}
		}
		failed = w.withUnadded(*failed, load)
		counts, err = failed.Counts, failed
	}
	result := Result{RowsAffected: counts.Written, Counts: counts}
	if !w.target.KeepExisting {
		result.RowsAffected += counts.Unchanged - counts.Missing
	}
	return result, err
}

func (w *batch) addTo(ctx context.Context, load *Load) error {
	defer load.EndStatement()
	if w.source != nil {
		return w.addSource(ctx, load)
	}
	for _, row := range w.values {
		if err := w.add(ctx, load, w.inputs.Of(row, w.args)); err != nil {
			return err
		}
	}
	return nil
}

func (w *batch) addSource(ctx context.Context, load *Load) error {
	own := *w // The loop's body escapes, and would take every batch to the heap.
	defer func() { w.added = own.added }()
	for row, err := range w.source {
		if err == nil {
			err = own.add(ctx, load, row)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *batch) add(ctx context.Context, load *Load, row []connectors.Input) error {
	err := load.Add(ctx, w.target.Plan, w.target.Complete(row, w.parsed.Constants, w.args), w.line)
	if err == nil {
		w.added++
		load.accepted++
	}
	return err
}

// explain tells how far a buffered statement got before it failed.
func (w *batch) explain(err error) error {
	if err == nil || w.added == 0 || w.count == 0 {
		return err
	}
	return fmt.Errorf("only the first %d of the statement's %d rows were accepted: %w", w.added, w.count, err)
}

// withUnadded gives the rows that a stopped load never took their outcome.
func (w *batch) withUnadded(failed bulkexec.LoadError, load *Load) *bulkexec.LoadError {
	plan := w.target.Plan
	failed.Rows = slices.Clip(failed.Rows)
	for row := w.added + 1; row <= w.count; row++ {
		o := bulkexec.Outcome{Row: int64(row), Line: w.line, Table: plan.Table.Name, Op: plan.Op, Status: bulkexec.Unsent, Message: "the load had stopped"}
		load.record(o)
		if failed.Unsent++; len(failed.Rows) < maxListed {
			failed.Rows = append(failed.Rows, o)
		}
	}
	load.mu.Lock()
	defer load.mu.Unlock()
	load.unadded = int64(w.count - w.added)
	return &failed
}
