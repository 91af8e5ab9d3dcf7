package bulkexec

import (
	"fmt"
	"time"

	"github.com/crmbulk/crmbulk/bulkexec/internal/governor"
	"github.com/crmbulk/crmbulk/connectors"
)

// maxGivenUp is how many requests in a row may run out of retries before the
// service is taken to be down, and their loads stop.
const maxGivenUp = 3

// attempts counts the failures of one request.
type attempts struct {
	count int
	// progress is the executor's, at the latest failure.
	progress uint32
}

// failed counts a failure. One that is forgivable starts the count again if
// other requests have succeeded since the last, so that a busy service slows a
// load and loses none of it. It reports whether they have.
func (a *attempts) failed(progress uint32, forgivable bool) (othersSucceed bool) {
	othersSucceed = a.count > 0 && progress != a.progress
	if othersSucceed && forgivable {
		a.count = 0
	}
	a.count, a.progress = a.count+1, progress
	return othersSucceed
}

// passing reports whether a request that failed so may succeed unchanged.
func passing(f *connectors.Fault) bool {
	return f.InDoubt() || f.Kind == connectors.Throttled || f.Kind == connectors.Locked || f.Kind == connectors.Unavailable
}

// backOff logs a retry, and returns the pause before it.
func (e *Executor) backOff(retry int, f *connectors.Fault) time.Duration {
	e.log.Info(fmt.Sprintf("retry %d/%d: %v", retry, e.opts.MaxRetries, f))
	if f.RetryAfter > 0 {
		return 0 // the governor holds every request
	}
	return governor.Backoff(retry)
}

// retry sends rows again that were surely not written, or are safe to repeat.
// Each has its fault in its history.
func (e *Executor) retry(rows []*row, inCompany bool) {
	var again, spent []*row
	most, halve := 0, false
	for _, r := range rows {
		h := r.past
		if r.load.cause != nil {
			e.giveUp(r, h.fault)
			continue
		}
		kind := h.fault.Kind
		shrinks := inCompany && (kind == connectors.TooBig || kind == connectors.TimedOut || kind == connectors.Lost)
		othersSucceed := h.tries.failed(e.progress, shrinks || kind == connectors.Throttled || kind == connectors.Locked)
		if kind == connectors.TooBig || kind == connectors.Unfit {
			h.tries.count = 0 // these end by themselves, at one row or another method
		}
		// A request that keeps failing while others succeed may hold a row
		// that the service cannot digest.
		halve = halve || othersSucceed && kind == connectors.Lost
		switch {
		case h.tries.count <= e.opts.MaxRetries:
			again, most = append(again, r), max(most, h.tries.count)
		case kind == connectors.Locked && !h.doubted:
			e.settle(r, Rejected, h.fault)
		default:
			spent = append(spent, r)
		}
	}
	if len(spent) > 0 {
		f := *spent[0].past.fault
		f.Message = fmt.Sprintf("%s (after %d retries; see Max Batch Retries)", f.Message, e.opts.MaxRetries)
		e.fail(spent, &f)
	}
	if len(again) == 0 {
		return
	}
	e.groups += 2
	for i, r := range again {
		if r.past.group = e.groups; halve && i < len(again)/2 {
			r.past.group--
		}
	}
	var wait time.Duration
	if most > 0 {
		wait = e.backOff(most, again[0].past.fault)
	}
	e.pause(again, wait, e.reroute)
}

// fail gives up on rows through no fault of theirs. Their loads stop if every
// further request would fail too.
func (e *Executor) fail(rows []*row, f *connectors.Fault) {
	if len(rows) == 0 {
		return
	}
	e.givenUp++
	final := f.Kind == connectors.Quota || f.Kind == connectors.Denied || e.givenUp >= maxGivenUp
	for _, r := range rows {
		if final {
			r.load.stop(f)
		}
		e.giveUp(r, f)
	}
}

// pause takes rows on to next after a while, unless they settle meanwhile.
func (e *Executor) pause(rows []*row, wait time.Duration, next func(*row)) {
	for _, r := range rows {
		if r.stage != settled {
			e.move(r, paused)
		}
		if r.load.cause != nil {
			e.giveUp(r, r.load.stopFault())
		}
	}
	resume := func() {
		for _, r := range rows {
			if r.stage == paused {
				next(r)
			}
		}
	}
	if wait <= 0 {
		resume()
	} else {
		e.after(wait, resume)
	}
}

// reroute queues a row's present step again.
func (e *Executor) reroute(r *row) {
	if err := e.bringBack(r); err != nil {
		r.load.stop(err)
	}
	switch {
	case r.load.cause != nil:
		e.giveUp(r, r.load.stopFault())
	case r.step > 0 && r.doubted():
		e.lookUp(r) // the step may no longer be needed
	default:
		e.route(r)
	}
}
