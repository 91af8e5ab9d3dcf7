package driver

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/crmbulk/crmbulk/bulkexec"
)

// bufferDelay is the longest that a buffered row waits for its flush to fill.
const bufferDelay = 500 * time.Millisecond

// buffer is the load that prepared statements share under Load Option=Bulk Load.
type buffer struct {
	client *Client
	load   atomic.Pointer[Load] // nil until a row comes; changed only under gate

	gate     chan struct{} // a lock that a context can give up on, and guards:
	timer    *time.Timer   // nil unless it is running
	gathered int           // rows since the timer was set
	kept     error         // of loads that had to end before a FLUSH
}

func newBuffer(c *Client) *buffer { return &buffer{client: c, gate: make(chan struct{}, 1)} }

func (b *buffer) lock(ctx context.Context) error {
	select {
	case b.gate <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (b *buffer) unlock() { <-b.gate }

func (b *buffer) add(ctx context.Context, w *batch) error {
	if err := b.lock(ctx); err != nil {
		return err
	}
	defer b.unlock()
	// Close may have flushed for the last time while this call waited.
	if err := b.client.writable(); err != nil {
		return err
	}
	load := b.load.Load()
	if load == nil {
		var err error
		if load, err = b.client.begin(ctx, bulkexec.LoadOptions{OnOutcome: b.failureLogger(), Terse: true}); err != nil {
			return err
		}
		b.load.Store(load)
	}
	b.client.last.Store(load)
	err := w.addTo(ctx, load)
	// Rows that fill flushes leave by themselves, and put the timer back.
	if b.gathered += w.added; b.timer == nil {
		b.timer, b.gathered = time.AfterFunc(bufferDelay, b.tick), w.added
	} else if b.gathered >= b.client.exec.Options().FlushRows {
		b.gathered = 0
		b.timer.Reset(bufferDelay)
	}
	return w.explain(err)
}

func (b *buffer) tick() {
	b.gate <- struct{}{}
	defer b.unlock()
	b.stopTimer()
	b.push()
}

func (b *buffer) stopTimer() {
	if b.timer != nil {
		b.timer.Stop()
		b.timer = nil
	}
}

// push starts sending the buffered rows. It never blocks.
func (b *buffer) push() {
	if load := b.load.Load(); load != nil {
		load.Push()
	}
}

// goFirst puts the buffered rows ahead of any that a running load adds next.
// Flushes that overlap are ordered as they are cut, so only Sequential waits.
func (b *buffer) goFirst(ctx context.Context) error {
	if b.client.cfg.Sequential {
		return b.settle(ctx)
	}
	b.push()
	return nil
}

func (b *buffer) failureLogger() func(bulkexec.Outcome) {
	const mostLogged = 100
	failed := 0
	return func(o bulkexec.Outcome) {
		if o.Status.Done() {
			return
		}
		if failed++; failed <= mostLogged {
			b.client.log.Warn("a buffered row failed; FLUSH or DB.Close returns the error", "table", o.Table, "outcome", o.String())
		} else if failed == mostLogged+1 {
			b.client.log.Warn("more buffered rows failed, and are not logged; FLUSH or DB.Close counts them")
		}
	}
}

// settle waits for the buffered rows, so that what follows comes after them.
// Their failures are kept for flush.
func (b *buffer) settle(ctx context.Context) error {
	if b.load.Load() == nil {
		return nil
	}
	if err := b.lock(ctx); err != nil {
		return err
	}
	defer b.unlock()
	// The next load needs the journal, and gets it only when this one ends.
	return b.drain(ctx, b.client.journals != nil)
}

// flush waits for the buffered rows, and returns the failures since the last flush.
func (b *buffer) flush(ctx context.Context) error {
	if err := b.lock(ctx); err != nil {
		return err
	}
	defer b.unlock()
	if err := b.drain(ctx, true); err != nil {
		return err
	}
	kept := b.kept
	b.kept = nil
	return kept
}

// drain waits for the load. A context that ends takes no row with it, since the
// rows may be other callers'.
func (b *buffer) drain(ctx context.Context, end bool) error {
	load := b.load.Load()
	if load == nil {
		return nil
	}
	if err := await(ctx, load); err != nil || !end {
		return err
	}
	b.stopTimer()
	b.load.Store(nil)
	_, err := load.Finish(context.WithoutCancel(ctx))
	b.kept = merge(b.kept, err)
	return nil
}

// await flushes a load, and leaves the faults of its rows for a later call.
func await(ctx context.Context, load *Load) error {
	err := load.Flush(ctx)
	if _, ofRows := errors.AsType[*bulkexec.LoadError](err); ofRows {
		return nil
	}
	return err
}

// merge adds the failures of a later load to those of an earlier one.
func merge(earlier, later error) error {
	a, aOK := errors.AsType[*bulkexec.LoadError](earlier)
	b, bOK := errors.AsType[*bulkexec.LoadError](later)
	if !aOK || !bOK {
		return cmp.Or(earlier, later)
	}
	return &bulkexec.LoadError{
		Counts: bulkexec.Counts{
			Written: a.Written + b.Written, Unchanged: a.Unchanged + b.Unchanged, Skipped: a.Skipped + b.Skipped,
			Rejected: a.Rejected + b.Rejected, Unknown: a.Unknown + b.Unknown, Unsent: a.Unsent + b.Unsent,
			Created: a.Created + b.Created, Missing: a.Missing + b.Missing,
		},
		Rows:  slices.Concat(a.Rows, b.Rows[:min(len(b.Rows), maxListed-len(a.Rows))]),
		Cause: cmp.Or(a.Cause, b.Cause),
	}
}
