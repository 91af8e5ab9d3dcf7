package bulkexec

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/crmbulk/crmbulk/bulkexec/internal/governor"
	"github.com/crmbulk/crmbulk/connectors"
)

// clockSlack allows for stamps and clocks that have whole seconds only.
const clockSlack = 3 * time.Second

// strayFactor is how many Settle Times a job may run whose id was never learnt.
// Settle Time bounds only the request that started it.
const strayFactor = 15

// stray reports whether nobody could follow the chunk if its reply were lost.
func (c *chunk) stray() bool { return c.method.Kind == connectors.Job && c.jobID == "" }

// doubt notes that a chunk may have applied some of its rows, and returns those
// that are safe to send again. The others are read back first. Ended is true if
// the service is known to have stopped working on the chunk.
func (e *Executor) doubt(table *tableState, c *chunk, rows []*row, ended bool) (repeatable []*row) {
	now := time.Now()
	for _, r := range rows {
		h := r.past
		if h.single = !h.doubted; h.single {
			h.doubted, h.firstSent = true, c.sent
		}
		if h.stray = c.stray(); h.stray {
			h.lingerUntil = now.Add(strayFactor * e.service.SettleTime)
		} else if !ended && c.earlierJob == "" {
			h.lingerUntil = latest(h.lingerUntil, now.Add(e.service.SettleTime))
		}
		if h.patience = now; h.fault.Kind == connectors.TimedOut {
			// It is probably still running, and a second request would slow both.
			h.patience = now.Add(min(now.Sub(c.sent), e.service.SettleTime))
		}
		if r.repeatable() && !h.stray {
			repeatable = append(repeatable, r)
		} else {
			e.readBack(table, r)
		}
	}
	return repeatable
}

// repeatable reports whether sending the row's present step twice, even at the
// same time, has the result of sending it once.
func (r *row) repeatable() bool {
	return r.step > 0 || r.op >= connectors.Update || r.op == connectors.Upsert && (!r.byKey || r.plan.key.Unique)
}

// mayHaveCaused reports whether a fault that the row meets now may be the doing
// of its own lost request, and so is no proof that the row was not written.
func (r *row) mayHaveCaused(f *connectors.Fault) bool {
	return r.doubted() && r.step == 0 && f.Kind != connectors.NotFound
}

// mayClashWithItself reports whether an insert that is refused as a duplicate
// has been sent before under an id that only it has. The service may have
// written it then, even if it answered with an error.
func (r *row) mayClashWithItself(f *connectors.Fault) bool {
	resent := r.past != nil && r.past.fault != nil
	return resent && f.Kind == connectors.Duplicate && r.op == connectors.Insert && r.id != "" && r.plan.suppliedID(r.values) == ""
}

// readBack has a row looked for in its table.
func (e *Executor) readBack(table *tableState, r *row) {
	if err := e.bringBack(r); err != nil {
		r.load.stop(err)
		e.giveUp(r, r.load.stopFault())
		return
	}
	e.move(r, checking)
	table.unsure[r] = true
	table.doubted, table.poked = append(table.doubted, r), true
	if !table.reconciling {
		table.reconciling = true
		e.spawn(func() { e.reconcile(table) })
	}
}

// forget drops from the ledger what no request that may yet be lost, and no row
// in doubt, could be confused with.
func (t *tableState) forget(now time.Time) {
	if now.Before(t.resumed) {
		return
	}
	oldest := now
	for c := range t.chunks {
		oldest = earliest(oldest, c.sent)
	}
	for r := range t.unsure {
		if r.stage == settled || !r.doubted() {
			delete(t.unsure, r)
		} else {
			oldest = earliest(oldest, r.past.firstSent)
		}
	}
	t.ledger.Forget(oldest.Add(-2 * clockSlack))
}

// reconcile establishes what became of a table's rows in doubt. It looks for all
// of them together, so that each record is given to one row only.
func (e *Executor) reconcile(table *tableState) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for since := time.Now(); len(table.doubted) > 0; {
		if table.poked {
			table.poked, since = false, time.Now()
		}
		e.conclude(e.lookFor(table, slices.Clone(table.doubted)))
		e.pump()
		e.awaitNextLook(table, since)
	}
	table.reconciling = false
}

// conclude moves on the rows of a look that have their final verdicts.
func (e *Executor) conclude(look *look) {
	table := look.table
	var absent []*row
	table.doubted = slices.DeleteFunc(table.doubted, func(r *row) bool { return look.verdicts[r].final })
	for _, r := range look.rows {
		switch v := look.verdicts[r]; {
		case !v.final:
		case v.written:
			if r.op == connectors.Insert && r.past.single {
				r.past.lingerUntil = time.Time{} // the only request has landed
			}
			r.past.refused = false
			e.progress, e.givenUp, table.lastWrite = e.progress+1, 0, time.Now()
			e.applied(r, connectors.Result{ID: v.id}, time.Now())
		case v.unknown != nil:
			e.settle(r, Unknown, v.unknown)
		case r.past.stray:
			e.settle(r, Unknown, r.lostFault("the job that has the row may still be waiting its turn"))
		case r.past.refused:
			r.past.refused, r.past.doubted = false, look.began.Before(r.past.lingerUntil)
			e.clash(r, r.past.fault)
		default:
			r.past.doubted = look.began.Before(r.past.lingerUntil)
			absent = append(absent, r)
		}
	}
	e.retry(absent, len(absent) > 1)
	if f := look.fault; f != nil && (f.Kind == connectors.Quota || f.Kind == connectors.Denied) {
		for _, r := range look.rows {
			r.load.stop(f)
		}
	}
}

func (e *Executor) awaitNextLook(table *tableState, since time.Time) {
	if len(table.doubted) == 0 {
		return
	}
	now := time.Now()
	wait := governor.PollDelay(now.Sub(since))
	for _, r := range table.doubted {
		if due := e.absentFrom(r).Sub(now); due > 0 {
			if wait = min(wait, due); now.Sub(since) >= governor.LongWait {
				r.load.warnOfWait(due)
			}
		}
	}
	ctx, cancel := context.WithTimeout(e.ctx, wait)
	defer cancel()
	_ = await(ctx, &e.changed, func() bool { return table.poked }) // the time-out is the usual end
}

// absentFrom returns when a row that cannot be found counts as not written.
func (e *Executor) absentFrom(r *row) time.Time {
	h := r.past
	// A clash also stops the lost request, unless another row frees the value first.
	refusedForGood := h.refused && h.fault.Kind == connectors.Duplicate && !r.plan.freesValues()
	if key, _ := e.guard(r); key != nil && r.op == connectors.Insert && !h.stray && (!h.refused || refusedForGood) {
		return h.patience // the service would refuse a second record
	}
	return latest(h.lingerUntil, h.patience).Add(e.service.IndexLag)
}

func earliest(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// awaitChunks waits for the answers to the table's chunks that are under way,
// since the records that they make could be taken for those of rows in doubt.
func (e *Executor) awaitChunks(table *tableState) {
	chunks := slices.Collect(maps.Keys(table.chunks))
	_ = await(e.ctx, &e.changed, func() bool { // after Close they end at once
		return !slices.ContainsFunc(chunks, func(c *chunk) bool { return table.chunks[c] && c.set.op <= connectors.Upsert })
	})
}

func (l *Load) warnOfWait(wait time.Duration) {
	if !l.warned && wait >= governor.LongWait {
		l.warned = true
		l.e.log.Warn(fmt.Sprintf("WARNING: a request got no reply and may still be running; rows that it concerns wait up to %.0fs (Settle Time)", wait.Seconds()))
	}
}

// warnOfLingering explains a wait that is probably for a lost request.
func (l *Load) warnOfLingering() {
	if l.e.lingering > 0 {
		l.warnOfWait(l.e.service.SettleTime)
	}
}
