package bulkexec

import (
	"fmt"
	"slices"
	"time"

	"github.com/crmbulk/crmbulk/connectors"
)

// blames reports whether a fault may be the doing of some of the rows.
func blames(f *connectors.Fault) bool {
	switch f.Kind {
	case connectors.Invalid, connectors.NotFound, connectors.Duplicate, connectors.Sunk, connectors.TooBig:
		return true
	}
	return false
}

// answered acts on the results of a chunk, or on an error that stands for them.
func (e *Executor) answered(table *tableState, c *chunk, results []connectors.Result, err error) {
	if len(c.rows) == 0 {
		return
	}
	now := time.Now()
	table.lastWrite = now
	for _, r := range c.rows {
		if r.past != nil {
			r.past.job, r.past.group = "", 0
		}
	}
	if err == nil && len(results) != len(c.rows) {
		err = fmt.Errorf("%s answered for %d of %d rows", e.service.Name, len(results), len(c.rows))
	}
	if err != nil {
		f := connectors.AsFault(err)
		e.log.Info(fmt.Sprintf("CHUNK FAILED: %s of %d rows of %s: %v", c.method.Name, len(c.rows), c.set.table.Name, f))
		if blames(f) && f.Kind != connectors.TooBig && len(c.rows) > 1 {
			e.gov.Answered(c.round, nil)
			e.sunk(c, f)
			return
		}
		whole := connectors.Result{State: connectors.NotRun, Fault: f}
		if f.InDoubt() {
			whole.State = connectors.InDoubt
		}
		results = slices.Repeat([]connectors.Result{whole}, len(c.rows))
	}

	e.order.Expect(c.rows)
	t := e.sortResults(c, results, err != nil, now)
	if t.wrote {
		e.progress, e.givenUp = e.progress+1, 0
	}
	if c.method.Kind != connectors.Job {
		e.learn(c, t)
	}
	e.fail(t.stopped, t.halt)
	repeatable := e.doubt(table, c, t.lost, err == nil && c.method.Kind == connectors.Job)
	e.retry(append(t.again, repeatable...), len(c.rows) > 1)
	table.forget(now)
}

// tally is how a chunk went, with the rows that got no final answer.
type tally struct {
	lost    []*row // may have been written
	again   []*row // were not, and may be next time
	stopped []*row // were not, because of halt
	// pushback is the weightiest passing failure, and halt one that would meet
	// every further request.
	pushback, halt *connectors.Fault
	// fresh counts the rows that no failed batch has singled out, and bad those
	// of them that were refused.
	fresh, bad int
	wrote      bool
}

// sortResults moves on the rows that were applied or refused, and returns the
// others. Whole is true if the results stand for a failure of the request.
func (e *Executor) sortResults(c *chunk, results []connectors.Result, whole bool, now time.Time) (t tally) {
	for i, r := range c.rows {
		result := results[i]
		f := result.Fault
		fresh := r.past == nil || !r.past.careful
		switch {
		case result.State == connectors.Applied:
			t.wrote = true
			e.applied(r, result, now)
		case result.State == connectors.InDoubt:
			f = orElse(f, connectors.Lost, "the reply did not mention the row")
			r.history().fault, t.lost, t.pushback = f, append(t.lost, r), weightier(t.pushback, f)
		case f != nil && (f.Kind == connectors.Quota || f.Kind == connectors.Denied):
			t.stopped, t.halt = append(t.stopped, r), f
		case f != nil && blames(f) && (f.Kind != connectors.TooBig && (result.State == connectors.Refused || whole) || len(c.rows) == 1):
			if r.op == connectors.Insert && r.id == "" && result.ID != "" { // the record was made, without one of its links
				r.id, r.applied, r.created = result.ID, true, true
				r.plan.state.ledger.Add(now, r.id)
			}
			if c.earlierJob != "" && r.past.sentOnce {
				r.past.doubted = false // this is the answer that the earlier run missed
			}
			if e.refused(r, f); fresh {
				t.bad++
			}
		default:
			f = orElse(f, connectors.Unavailable, "the service did not get to the row")
			r.history().fault, t.again, t.pushback = f, append(t.again, r), weightier(t.pushback, f)
		}
		if fresh {
			t.fresh++
		}
	}
	return t
}

func orElse(f *connectors.Fault, kind connectors.FaultKind, message string) *connectors.Fault {
	if f == nil {
		return &connectors.Fault{Kind: kind, Message: message}
	}
	return f
}

// weightier returns the fault that the governor had better hear of.
func weightier(a, b *connectors.Fault) *connectors.Fault {
	slows := b.Kind == connectors.Throttled || b.Kind == connectors.Locked || b.Kind == connectors.TimedOut || b.Kind == connectors.TooBig
	if a == nil || b.RetryAfter > a.RetryAfter || slows && a.RetryAfter == 0 {
		return b
	}
	return a
}

// learn tells the policies how a request went.
func (e *Executor) learn(c *chunk, t tally) {
	e.gov.Answered(c.round, t.pushback)
	switch {
	case t.pushback == nil:
		c.set.sizer.Succeeded()
		c.set.sizer.Observe(t.fresh, t.bad)
	case t.pushback.Kind == connectors.TimedOut || t.pushback.Kind == connectors.TooBig:
		c.set.sizer.TooLarge(len(c.rows))
	}
}

// applied moves on a row whose present step the service has carried out.
func (e *Executor) applied(r *row, result connectors.Result, now time.Time) {
	if r.step == 0 {
		r.created = r.created || r.op == connectors.Insert || result.Created
		if result.ID != "" {
			r.id = result.ID
		}
		// A row in doubt was recognised by its values, so they prove nothing.
		if r.op == connectors.Insert && r.id != "" && r.values != "" && !r.doubted() {
			r.plan.state.inserted = insertion{r.plan, r.form}
		}
	}
	if r.op != connectors.Delete && r.id != "" { // any write may move a stamp
		r.plan.state.ledger.Add(now, r.id)
	}
	r.applied = true
	r.load.writes++
	if r.past != nil {
		r.past.doubted = false
	}
	e.advance(r)
}

// advance takes a row to its next step, or to its outcome.
func (e *Executor) advance(r *row) {
	r.step++
	if r.step > r.steps && (len(r.plan.Returning) == 0 || r.op == connectors.Delete) {
		e.settle(r, Written, nil)
		return
	}
	l := r.load
	if r.applied && r.step == 1 && r.steps > 0 {
		l.note(r, EntryPartial)
	}
	if l.cause != nil {
		e.giveUp(r, l.stopFault())
		return
	}
	var wait time.Duration
	if h := r.past; h != nil {
		h.tries, h.careful = attempts{}, false
		if r.step > 1 && r.step <= r.steps { // a lost step must not land after the next
			wait = time.Until(h.lingerUntil)
		}
	}
	e.pause([]*row{r}, wait, e.proceed)
}

// refused acts on the service's refusal of a row.
func (e *Executor) refused(r *row, f *connectors.Fault) {
	p := r.plan
	switch {
	case r.doubted() && r.op == connectors.Delete && f.Kind == connectors.NotFound:
		e.applied(r, connectors.Result{}, time.Now())
	case e.overtaken(r, f):
		if err := e.bringBack(r); err != nil {
			r.load.stop(err)
		}
		r.form, r.history().refound = p.newForm(r.values), true
		e.pause([]*row{r}, 0, e.proceed)
	case r.step > 0:
		e.refuse(r, f)
	case r.mayHaveCaused(f) || r.mayClashWithItself(f):
		r.past.refused, r.past.fault = true, f
		e.readBack(p.state, r)
	default:
		e.clash(r, f)
	}
}

// overtaken reports whether an upsert that went as an insert or an update may
// have been refused because someone else created or deleted its record after it
// was looked up. It is then looked up once more.
func (e *Executor) overtaken(r *row, f *connectors.Fault) bool {
	if r.plan.Op != connectors.Upsert || r.applied || r.step > 0 || r.past != nil && (r.past.refound || r.past.doubted) {
		return false
	}
	// Skip Unchanged has dropped values that a new record would need.
	return r.op == connectors.Insert && f.Kind == connectors.Duplicate || r.op == connectors.Update && f.Kind == connectors.NotFound && !e.opts.SkipUnchanged
}

// refuse settles a row that will never be written as it is.
func (e *Executor) refuse(r *row, f *connectors.Fault) {
	missing := f.Kind == connectors.NotFound && !r.applied && r.load.opts.MissingIsUnchanged && r.plan.Op >= connectors.Update
	switch {
	case r.step > r.steps:
		e.giveUp(r, f)
	case missing || f.Kind == connectors.Duplicate && r.plan.anyClash && !r.applied:
		if !missing {
			r.id = ""
		}
		e.settle(r, Unchanged, f)
	default:
		e.settle(r, Rejected, f)
	}
}
