package driver

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/crmbulk/crmbulk/bulkexec"
)

// maxUnwritten is how many of a load's unwritten rows LastLoad can list.
const maxUnwritten = 10_000

// Load is a running load: a transaction, an unbuffered statement or an import.
// It must be ended by Finish.
type Load struct {
	*bulkexec.Load
	client    *Client
	onOutcome func(bulkexec.Outcome)
	// accepted counts the rows that statements have added. One goroutine at a
	// time adds them, so it tells which numbers the next rows will get.
	accepted int64

	mu        sync.Mutex
	unwritten []bulkexec.Outcome
	partial   int64 // rejected rows whose record was written all the same
	unadded   int64 // rows that a stopped load did not accept
	returning *returning
}

// Begin starts a load, to which the caller adds rows. Unless opts has a journal
// of its own, the load opens the one in the settings, and first waits for any
// other load of this client that has it open.
func (c *Client) Begin(ctx context.Context, opts bulkexec.LoadOptions) (*Load, error) {
	if err := c.writable(); err != nil {
		return nil, err
	}
	if err := c.buffer.settle(ctx); err != nil {
		return nil, err
	}
	return c.begin(ctx, opts)
}

func (c *Client) begin(ctx context.Context, opts bulkexec.LoadOptions) (_ *Load, err error) {
	if opts.Journal == nil && c.journals != nil {
		if opts.Journal, err = c.journals.open(ctx); err != nil {
			return nil, err
		}
	}
	l := &Load{client: c, onOutcome: both(&c.callbacks, c.cfg.OnOutcome, opts.OnOutcome)}
	opts.OnOutcome, opts.Terse = l.record, c.cfg.OnOutcome == nil && (opts.OnOutcome == nil || opts.Terse)
	opts.OnProgress = both(&c.callbacks, c.cfg.OnProgress, opts.OnProgress)
	l.Load = c.exec.Begin(opts)
	c.last.Store(l)
	return l, nil
}

// both joins a callback that all loads share with one load's own. Either may be nil.
func both[T any](mu *sync.Mutex, shared, own func(T)) func(T) {
	if shared == nil {
		return own
	}
	return func(v T) {
		if own != nil {
			own(v)
		}
		mu.Lock()
		defer mu.Unlock()
		shared(v)
	}
}

func (l *Load) record(o bulkexec.Outcome) {
	l.mu.Lock()
	if !o.Status.Done() && len(l.unwritten) < maxUnwritten {
		l.unwritten = append(l.unwritten, o)
	}
	if o.Status == bulkexec.Rejected && o.ID != "" {
		l.partial++
	}
	if l.returning != nil {
		l.returning.take(&o)
	}
	l.mu.Unlock()
	if l.onOutcome != nil {
		l.onOutcome(o)
	}
}

// collect has r take the outcomes from now on. Nil ends that.
func (l *Load) collect(r *returning) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.returning = r
}

// LastLoad returns the counts of the load that began last, and the first 10,000
// rows that it did not write, in order.
func (c *Client) LastLoad() (bulkexec.Counts, []bulkexec.Outcome) {
	l := c.last.Load()
	if l == nil {
		return bulkexec.Counts{}, nil
	}
	counts := l.Progress().Counts
	l.mu.Lock()
	defer l.mu.Unlock()
	counts.Unsent += l.unadded
	return counts, slices.SortedFunc(slices.Values(l.unwritten), func(a, b bulkexec.Outcome) int { return cmp.Compare(a.Row, b.Row) })
}
