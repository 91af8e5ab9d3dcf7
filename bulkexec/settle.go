package bulkexec

import (
	"errors"
	"fmt"
	"time"

	"github.com/crmbulk/crmbulk/bulkexec/internal/order"
	"github.com/crmbulk/crmbulk/bulkexec/internal/spool"
	"github.com/crmbulk/crmbulk/connectors"
)

// ErrTooManyErrors stops a load that has reached Options.MaxErrors.
var ErrTooManyErrors = errors.New("too many rows failed")

// failure is the latest row that claimed a name and is not done.
type failure struct {
	number int64
	status Status
	entry  *Entry // of a rejected row, in a load with a journal
	ways   int    // of its table, when it claimed its names
}

// fault is the reason why a row that depends on this one is not sent.
func (f failure) fault() *connectors.Fault {
	return connectors.Faultf(connectors.Unavailable, "", "it may depend on row %d, which is %s", f.number, f.status)
}

// settle gives a row its outcome, and frees its memory and its keys.
func (e *Executor) settle(r *row, status Status, f *connectors.Fault) {
	if r.stage == settled {
		return
	}
	was := r.stage
	e.move(r, settled)
	if was != buffered {
		e.reserve(r, -1)
	}
	r.load.report(r, status, f)
	if r.spooled.Valid() {
		e.spool.Drop(r.spooled)
		r.spooled = spool.Ref{}
	}
	if r.entered && was != blocked { // a blocked row leaves when its turn comes
		if status != Unsent && status != Skipped && !e.opts.DryRun {
			r.plan.forgetParents(r)
		}
		e.leave(r)
	}
}

// giveUp settles a row that cannot go on, by how far it has got.
func (e *Executor) giveUp(r *row, f *connectors.Fault) {
	switch {
	case r.step > r.steps:
		e.settle(r, Written, nil)
		r.load.stop(fmt.Errorf("cannot read the values for RETURNING: %w", f))
	case r.doubted():
		e.settle(r, Unknown, f)
	case r.applied:
		e.settle(r, Rejected, f)
	default:
		e.settle(r, Unsent, f)
	}
}

// leave gives up a settled row's claims. While a lost request may still write
// its record, later rows for that record must wait, or they could be undone.
func (e *Executor) leave(r *row) {
	if r.past == nil || e.closed || !time.Now().Before(r.past.lingerUntil) {
		e.release(r)
		return
	}
	// The caller now has the id of a new record, and may delete it.
	newRecord := &row{stage: settled, plan: r.plan}
	if r.op == connectors.Insert && r.id != "" && r.plan.Table.NewID != nil {
		name := r.plan.state.ways[0].name(r.id)
		if !e.order.Claimed(name) {
			newRecord.ticket.Add(name, order.Exclusive)
			e.order.Enter(newRecord)
		}
	}
	e.lingering++
	e.after(time.Until(r.past.lingerUntil), func() {
		e.lingering--
		r.plan.state.lastWrite = time.Now()
		e.freed = e.order.Release(newRecord, e.freed)
		e.release(r)
	})
}

func (e *Executor) release(r *row) {
	e.freed = e.order.Release(r, e.freed)
	e.enter(r, false)
}

// report is the one place where a row gets its outcome.
func (l *Load) report(r *row, status Status, f *connectors.Fault) {
	if r.reported {
		return
	}
	r.reported = true
	l.unlink(r)
	o := Outcome{Row: r.number, Line: r.line, Table: r.plan.Table.Name, Op: r.plan.Op, Status: status, Created: r.created}
	if f != nil {
		o.Column, o.Code, o.Message = f.Column, f.Code, f.Message
		o.Duplicate = f.Kind == connectors.Duplicate && status == Rejected
		o.Missing = f.Kind == connectors.NotFound && !r.applied && status != Unknown && status != Unsent
	}
	if status.Done() && !o.Missing || r.applied || status == Unknown {
		o.ID = r.id
	}
	if status == Rejected && r.applied && o.ID == "" {
		o.Message = "the record was written, but for a later step: " + o.Message
	}
	if !status.Done() && len(r.plan.match) > 0 {
		if values, _ := l.e.loadValues(r); values != "" { // without them, the outcome only lacks its Key
			key := r.plan.matchUse()
			o.Key = describeKey(key.columns, values.Pick(key.slots))
		}
	}
	if r.past != nil && status.Done() {
		o.Returned = r.past.returned
	}
	l.counts.add(&o)
	entry := l.noteOutcome(r, &o)
	l.post(r, &o)
	if l.flushers > 0 && (r.prev == nil || l.first == nil) {
		l.changed.Broadcast()
	}
	r.prev, r.next = nil, nil

	if status.Done() || r.applied { // its record is there, even if a later step failed
		l.wakeOrphans(r)
	}
	if status.Done() {
		return
	}
	l.failures.add(o)
	if l.cause == nil {
		l.remember(r, failure{r.number, status, entry, r.plan.footprint.ways})
		if l.strikes++; l.e.opts.MaxErrors >= 0 && l.strikes >= l.e.opts.MaxErrors {
			l.stop(fmt.Errorf("%w: Max Errors is %d; correct them, or set it to -1 to go on regardless", ErrTooManyErrors, l.e.opts.MaxErrors))
		}
	}
}

// link puts a row in the list after another, which is nil if the list is empty.
func (l *Load) link(before, r *row) {
	if r.prev = before; before == nil {
		l.first = r
	} else {
		r.next, before.next = before.next, r
	}
	if r.next == nil {
		l.last = r
	} else {
		r.next.prev = r
	}
}

func (l *Load) unlink(r *row) {
	switch {
	case r.prev != nil:
		r.prev.next = r.next
	case l.first == r:
		l.first = r.next
	}
	switch {
	case r.next != nil:
		r.next.prev = r.prev
	case l.last == r:
		l.last = r.prev
	}
}

// remember notes the records that a failed row concerned, for the later rows
// that concern them too.
func (l *Load) remember(r *row, f failure) {
	if f.status == Rejected && f.entry == nil {
		return // later rows go as if it had not been there
	}
	if earlier, ok := l.unsettled[r.plan]; f.status != Rejected && (!ok || f.number < earlier.number) {
		if l.unsettled == nil {
			l.unsettled = map[*Plan]failure{}
		}
		l.unsettled[r.plan] = f
	}
	if len(l.failed) >= maxRemembered {
		if f.status == Rejected {
			l.supersede(f.entry)
		} else {
			l.stop(fmt.Errorf("%w: more than %d are unknown or unsent", ErrTooManyErrors, maxRemembered))
		}
		return
	}
	for _, c := range r.ticket.Claims[:r.ownClaims()] {
		if l.failed == nil {
			l.failed = map[order.Name]failure{}
		}
		if earlier, ok := l.failed[c.Name]; c.Mode != order.Read && (!ok || earlier.status == Rejected) {
			l.failed[c.Name] = f
		}
	}
}

// stop ends the load for every row that is not in a request.
func (l *Load) stop(cause error) {
	if l.cause != nil {
		return
	}
	l.cause = cause
	l.e.roomy.Broadcast()
	l.buffer, l.bufferBytes, l.flushes, l.orphans, l.deferred = nil, 0, nil, nil, nil
	for _, lane := range l.lanes {
		l.e.closeLane(lane)
	}
	f := l.stopFault()
	for r := l.first; r != nil; {
		next := r.next
		if r.stage == checking {
			r.plan.state.poked = true // for one last look
		} else if r.stage != sending {
			l.e.giveUp(r, f)
		}
		r = next
	}
	l.withdraw()
	l.decide(false)
}

func (l *Load) stopFault() *connectors.Fault {
	return &connectors.Fault{Kind: connectors.Unavailable, Message: "the load stopped: " + l.cause.Error(), Err: l.cause}
}

// abandon stops the load, and reports the rows in flight without waiting for
// them. Their requests go on, since other loads may share them.
func (l *Load) abandon(cause error) {
	l.stop(cause)
	for _, r := range l.withdraw() {
		if !r.doubted() && !r.applied {
			l.report(r, Unsent, l.stopFault())
		}
	}
	for c := range l.e.frozen {
		if c.rows[0].load == l {
			l.e.thaw(c)
		}
	}
	for l.first != nil {
		if p := l.first.plan; p.freesValues() {
			p.state.abandoned = true
		}
		l.report(l.first, Unknown, &connectors.Fault{Message: "the row was sent, and the load ended before the answer came: " + cause.Error()})
	}
}
