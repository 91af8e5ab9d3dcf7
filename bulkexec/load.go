package bulkexec

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/crmbulk/crmbulk/bulkexec/internal/order"
	"github.com/crmbulk/crmbulk/bulkexec/internal/packed"
	"github.com/crmbulk/crmbulk/connectors"
)

// ErrFinished is returned by Add after Finish.
var ErrFinished = errors.New("the load is finished")

// Load is a series of rows whose result equals running them one by one, in the
// order in which they were added. It is safe for concurrent use, and must be
// ended by Finish.
type Load struct {
	e          *Executor
	opts       LoadOptions
	began      int64 // the executor's tick
	callsAt    int64
	callbackMu chan struct{} // a lock that is held during callbacks

	// The executor's mutex guards the rest.
	changed     sync.Cond // rows have been delivered, or the load has stopped
	accepted    int64
	statement   uint32
	buffer      []*row
	bufferBytes int
	flushes     [][]*row // of waiting rows
	first, last *row     // the rows that have no outcome
	in          census
	// burst counts the rows added since the load was last idle.
	burst    int
	pushed   bool
	flushers int

	lanes    map[laneKey]*lane
	orphans  map[order.Name][]*row
	deferred []*row
	writes   int // the steps of rows that have been applied
	// failed holds the names that rows which are not done have claimed.
	failed map[order.Name]failure
	// unsettled holds the first row of each plan that is unknown or unsent.
	unsettled map[*Plan]failure
	// pretended holds, in a dry run, whether a name would by now have a record.
	pretended map[order.Name]bool
	spent     spending
	warned    bool // of a wait for a lost request

	resume resumption

	counts              Counts
	failures            failures
	strikes             int // the failed rows that count against MaxErrors
	outbox, spareOutbox []Outcome
	delivering          bool
	posted, delivered   int64 // outcomes for the journal or a callback
	callbacks           int   // of BeforeChange, under way

	cause    error // why the load stopped
	refused  bool  // Add has turned a row away since
	finished bool
	result   error
}

// Begin starts a load.
func (e *Executor) Begin(opts LoadOptions) *Load {
	l := &Load{e: e, opts: opts, callsAt: e.gov.Status().Calls, callbackMu: make(chan struct{}, 1), lanes: map[laneKey]*lane{}}
	l.changed.L = &e.mu
	if opts.Journal != nil {
		l.resume.open(opts.Journal)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.tick++
	l.began, e.loads[l] = e.tick, true
	switch {
	case e.halted != nil:
		l.stop(e.halted)
	case opts.Journal != nil && e.opts.DryRun:
		l.stop(errors.New("a dry run cannot have a journal"))
	}
	return l
}

// Add accepts a row, with a value for each Param of the plan's Write. Line is
// the caller's own number for it. Add keeps neither ctx nor inputs.
//
// It blocks only while the executor's buffers are full. A bad value is no
// error: it is the row's outcome. After an error the row has not been accepted.
// That error is a *LoadError if the load has stopped.
func (l *Load) Add(ctx context.Context, p *Plan, inputs []connectors.Input, line int64) error {
	e := l.e
	values, fault, err := e.convert(ctx, p, inputs)
	if err != nil {
		return err
	}
	r := &row{form: p.newForm(values), load: l, plan: p, line: line, size: weigh(values)}
	if l.opts.Journal != nil && fault == nil {
		r.journal = &journalRef{mark: p.mark(values)}
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	if err := await(ctx, &e.roomy, func() bool { return l.cause != nil || l.finished || l.hasRoom(r) }); err != nil {
		return err
	}
	if l.cause != nil {
		l.refused = true
		return l.err()
	}
	if l.finished {
		return ErrFinished
	}
	if l.first == nil {
		l.burst = 0
	}
	l.accepted++
	r.number, r.statement, l.pushed = l.accepted, l.statement, false
	switch {
	case fault != nil:
		r.values = asGiven(inputs)
		if l.report(r, Rejected, fault); l.cause != nil {
			e.pump()
		}
	case l.intercepts(r):
	default:
		if l.gather(r); l.full(0) {
			l.cut()
			e.pump()
		}
	}
	return nil
}

func (p *Plan) newForm(values packed.Values) form {
	f := form{values: values, op: p.Op, byKey: p.key != nil}
	switch {
	case values == "":
	case p.key == nil && len(p.match) > 0:
		f.id = string(values.At(p.match[0].slot))
	case p.Op == connectors.Insert:
		f.id = p.suppliedID(values)
	}
	f.id = strings.Clone(f.id) // or it would keep the values in memory, in a job and in the outcome
	return f
}

// suppliedID returns the id that the user gives a new record, if any.
func (p *Plan) suppliedID(values packed.Values) string {
	switch {
	case p.key == nil && len(p.match) > 0:
		return string(values.At(p.match[0].slot))
	case p.newID >= 0 && given(values.At(p.newID)):
		return string(values.At(p.newID))
	}
	return ""
}

// full reports whether the buffer, with a row of this size more, is a flush.
func (l *Load) full(size int32) bool {
	rows := len(l.buffer)
	if size > 0 {
		rows++
	}
	return rows >= l.e.opts.FlushRows || l.bufferBytes+int(size) >= maxFlushBytes
}

func (l *Load) hasRoom(r *row) bool {
	if l.behind() || l.resume.replaying() {
		return false
	}
	return !l.full(r.size) || len(l.flushes) == 0 && l.e.hasRoom()
}

// gather puts a row in the buffer.
func (l *Load) gather(r *row) {
	l.link(l.last, r)
	l.e.in[buffered]++
	l.in[buffered]++
	l.burst++
	l.buffer = append(l.buffer, r)
	l.bufferBytes += int(r.size)
}

// cut makes a flush of the buffer.
func (l *Load) cut() {
	if len(l.buffer) == 0 {
		return
	}
	for _, r := range l.buffer {
		l.e.move(r, waiting)
		l.e.reserve(r, 1)
	}
	l.flushes = append(l.flushes, l.buffer)
	l.buffer, l.bufferBytes = make([]*row, 0, len(l.buffer)), 0
	l.e.needy[l] = true
}

// urgent reports whether someone wants the rows sent now, in full chunks or not.
func (l *Load) urgent() bool { return (l.pushed || l.flushers > 0) && !l.resume.replaying() }

// expected guesses how many more rows the load will be given: as many again.
func (l *Load) expected() int {
	if l.urgent() {
		return 0
	}
	return l.burst
}

// tend moves on the rows that wait for the load as a whole, and reports whether
// it did.
func (l *Load) tend() bool {
	e := l.e
	if l.resume.replaying() && l.replay() {
		return true
	}
	quiet := l.in.running() == 0 && (l.in[queued] == 0 || e.atBarrier)
	switch {
	case quiet && (l.in[parked] > 0 && l.rejectOrphans() || l.in[deferred] > 0 && l.retryDeferred()):
		return true
	case len(l.flushes) > 0:
		drained := quiet && l.in[queued] == 0 && (l.in[blocked]+l.in[deferred] == 0 || l.in[parked] > 0)
		if e.opts.flushesTakeTurns() && !drained {
			return false
		}
		for _, r := range l.flushes[0] {
			e.move(r, queued)
		}
		e.queued, l.flushes = append(e.queued, l.flushes[0]...), slices.Delete(l.flushes, 0, 1)
		return true
	case l.in[deferred]+l.in[parked] == 0 && !l.resume.replaying():
		delete(e.needy, l)
	}
	return false
}

// EndStatement marks the end of a statement's rows. A row may name a parent in
// its own table that comes later in the same statement, but no later than that.
func (l *Load) EndStatement() {
	l.e.mu.Lock()
	defer l.e.mu.Unlock()
	if l.statement++; l.in[parked] > 0 {
		l.e.pump()
	}
}

// Push starts sending the rows that are buffered, and does not wait for them.
func (l *Load) Push() { l.e.locking(l.push) }

func (l *Load) push() {
	l.pushed = true
	l.decide(false)
	l.cut()
}

// Flush sends the rows added so far, and waits for their outcomes. It returns a
// *LoadError if the load has stopped or any row since its beginning is not done.
// If ctx ends first, it returns that error and the load goes on.
func (l *Load) Flush(ctx context.Context) error {
	l.e.mu.Lock()
	defer l.e.mu.Unlock()
	if err := l.flush(ctx); err != nil {
		return err
	}
	return l.err()
}

func (l *Load) flush(ctx context.Context) error {
	upTo := l.accepted
	l.flushers++
	defer func() { l.flushers-- }()
	l.statement++
	l.push()
	l.e.pump()
	err := await(ctx, &l.changed, func() bool { return !l.resume.replaying() && (l.first == nil || l.first.number > upTo) })
	if err != nil {
		return err
	}
	if err := l.awaitDelivery(ctx); err != nil {
		return err
	}
	return await(ctx, &l.changed, func() bool { return l.callbacks == 0 })
}

// Finish is Flush for the end of the load. If ctx ends first, it stops the load
// and returns at once: rows in flight become Unknown, and the others Unsent.
// No callback runs after it has returned. Later calls give the same result.
func (l *Load) Finish(ctx context.Context) (Counts, error) {
	e := l.e
	e.mu.Lock()
	defer e.mu.Unlock()
	if l.finished {
		_ = await(context.Background(), &l.changed, func() bool { return !e.loads[l] }) // cannot fail
		return l.counts, l.result
	}
	l.finished = true
	e.roomy.Broadcast()
	if err := ctx.Err(); err != nil && l.accepted > l.counts.Total() {
		l.stop(err)
	}
	if err := l.flush(ctx); err != nil {
		l.abandon(err)
		_ = l.flush(context.WithoutCancel(ctx)) // cannot fail, and waits only for callbacks
	}
	if l.opts.Journal != nil {
		l.closeJournal()
	}
	l.result = l.err()
	delete(e.loads, l)
	delete(e.needy, l)
	l.changed.Broadcast()
	return l.counts, l.result
}

// Stop drops the rows that have not been sent, and does not wait for the others.
// The first cause is the one that is reported.
func (l *Load) Stop(cause error) {
	if cause == nil {
		cause = context.Canceled
	}
	l.e.locking(func() { l.stop(cause) })
}

// Progress returns the state of the load.
func (l *Load) Progress() Progress {
	l.e.mu.Lock()
	defer l.e.mu.Unlock()
	return l.progress()
}

func (l *Load) progress() Progress {
	status := l.e.gov.Status()
	p := Progress{Counts: l.counts, Accepted: l.accepted, Requests: status.Calls - l.callsAt, InFlight: l.e.inFlight + l.e.jobs}
	if time.Now().Before(status.HoldUntil) {
		p.WaitUntil = status.HoldUntil
	}
	return p
}

// stoppedBy returns what cut the load short, if anything did.
func (l *Load) stoppedBy() error {
	if errors.Is(l.cause, ErrTooManyErrors) && l.counts.Unsent == 0 && !l.refused {
		return nil // the last rows reached the limit
	}
	return l.cause
}

func (l *Load) err() error {
	cause := l.stoppedBy()
	if cause == nil && l.counts.Failed() == 0 {
		return nil
	}
	return &LoadError{Counts: l.counts, Rows: slices.Clone(l.failures.first()), Cause: cause}
}
