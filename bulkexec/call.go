package bulkexec

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sort"
	"time"

	"github.com/crmbulk/crmbulk/bulkexec/internal/governor"
	"github.com/crmbulk/crmbulk/connectors"
)

// Call makes a call to the connector that is safe to repeat. It waits for a
// slot, passes the governor, and is retried after passing failures.
func (e *Executor) Call(ctx context.Context, call func(context.Context) error) error {
	return e.call(ctx, call, true)
}

// CallOnce is Call for a call that must not be repeated once it may have run.
func (e *Executor) CallOnce(ctx context.Context, call func(context.Context) error) error {
	return e.call(ctx, call, false)
}

func (e *Executor) call(ctx context.Context, call func(context.Context) error, repeatable bool) error {
	ctx = connectors.WithMeter(ctx, e.gov)
	var tries attempts
	for {
		if err := e.takeSlot(ctx); err != nil {
			return err
		}
		round := e.gov.Round()
		err := call(ctx)
		var f *connectors.Fault
		if err != nil {
			f = connectors.AsFault(err)
		}
		e.gov.Answered(round, f)
		e.locking(func() {
			e.inFlight--
			tries.failed(e.progress, f != nil && f.Kind == connectors.Throttled)
		})
		if err == nil || ctx.Err() != nil || !passing(f) || f.InDoubt() && !repeatable || tries.count > e.opts.MaxRetries {
			return err
		}
		if err := governor.Sleep(ctx, e.backOff(tries.count, f)); err != nil {
			return err
		}
	}
}

// takeSlot waits for a slot. Calls come before chunks, which often wait for them.
func (e *Executor) takeSlot(ctx context.Context) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.slotWaiters++
	err := await(ctx, &e.changed, func() bool { return e.closed || e.inFlight < e.limit })
	e.slotWaiters--
	if err == nil && e.closed {
		err = ErrClosed
	}
	if err != nil {
		e.pump()
		return err
	}
	e.inFlight++
	return nil
}

// fetch is Call for a call that returns a value.
func fetch[T any](ctx context.Context, e *Executor, get func(context.Context) (T, error)) (value T, err error) {
	err = e.Call(ctx, func(ctx context.Context) (err error) {
		value, err = get(ctx)
		return err
	})
	return value, err
}

// Org logs in and asks the service who we are.
func (e *Executor) Org(ctx context.Context) (connectors.Org, error) {
	return fetch(ctx, e, e.conn.Org)
}

// Limits asks the service for its quotas.
func (e *Executor) Limits(ctx context.Context) ([]connectors.Limit, error) {
	return fetch(ctx, e, e.conn.Limits)
}

// Read fetches the pages of a query. It sees every write of this executor that
// has settled, and waits for a lagging index to do so. A list of values that is
// too long for one request is split, and a record may then come twice.
func (e *Executor) Read(ctx context.Context, q *connectors.Query) iter.Seq2[[]connectors.Record, error] {
	return func(yield func([]connectors.Record, error) bool) {
		e.mu.Lock()
		visible := e.table(q.Table.Name).lastWrite.Add(e.service.IndexLag)
		e.mu.Unlock()
		e.read(ctx, q, visible, yield)
	}
}

// readNow is Read without the wait for the index.
func (e *Executor) readNow(ctx context.Context, q *connectors.Query) iter.Seq2[[]connectors.Record, error] {
	return func(yield func([]connectors.Record, error) bool) { e.read(ctx, q, time.Time{}, yield) }
}

// read yields the pages of q, and reports whether to go on.
func (e *Executor) read(ctx context.Context, q *connectors.Query, visible time.Time, yield func([]connectors.Record, error) bool) bool {
	plan := e.conn.Plan(q)
	if !plan.Fits {
		for part := range e.split(q) {
			if !e.read(ctx, part, visible, yield) {
				return false
			}
		}
		return true
	}
	if plan.Lags {
		if err := governor.Sleep(ctx, time.Until(visible)); err != nil {
			yield(nil, err)
			return false
		}
	}
	for cursor := ""; ; {
		page, err := fetch(ctx, e, func(ctx context.Context) (connectors.Page, error) { return e.conn.Read(ctx, q, cursor) })
		if err == nil && page.Next != "" && page.Next == cursor {
			err = fmt.Errorf("%s answers with the same page of %s again and again", e.service.Name, q.Table.Name)
		}
		if !yield(page.Records, err) || err != nil {
			return false
		}
		if cursor = page.Next; cursor == "" {
			return true
		}
	}
}

// split divides the longest list of values in q into the longest runs that fit.
// Where there is none to divide, it drops the last condition, which can only
// widen the query.
func (e *Executor) split(q *connectors.Query) iter.Seq[*connectors.Query] {
	longest := 0
	for i, c := range q.Filter {
		if len(c.Values) > len(q.Filter[longest].Values) {
			longest = i
		}
	}
	with := func(values []connectors.Value) *connectors.Query {
		part := *q
		part.Filter = slices.Clone(q.Filter)
		part.Filter[longest].Values = values
		if q.Limit > 0 {
			part.Limit = min(q.Limit, len(values))
		}
		return &part
	}
	return func(yield func(*connectors.Query) bool) {
		values := q.Filter[longest].Values
		if len(values) < 2 {
			wider := *q
			wider.Filter = q.Filter[:len(q.Filter)-1]
			yield(&wider)
			return
		}
		for len(values) > 0 {
			most := min(len(values), maxMemoryRows)
			n := sort.Search(most, func(i int) bool { return !e.conn.Plan(with(values[:i+1])).Fits })
			if n == 0 { // another list is too long as well
				n = (most + 1) / 2
			}
			if !yield(with(values[:n])) {
				return
			}
			values = values[n:]
		}
	}
}
