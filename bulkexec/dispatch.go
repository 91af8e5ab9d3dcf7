package bulkexec

import (
	"slices"
	"time"

	"github.com/crmbulk/crmbulk/bulkexec/internal/governor"
	"github.com/crmbulk/crmbulk/connectors"
)

// chunk is the rows of one request or job.
type chunk struct {
	laneKey
	method *connectors.Method
	rows   []*row
	bytes  int  // the weight of the rows
	heavy  bool // the next row would have made it too large
	round  governor.Round
	sent   time.Time
	jobID  string
	gate   *gate // of a request, once it is about to leave
}

// add takes a row unless that would make the chunk too large.
func (c *chunk) add(r *row) bool {
	const nameBytes = 36
	size := int(r.size) + nameBytes*len(r.plan.fields)
	if c.heavy = len(c.rows) > 0 && c.method.MaxBytes > 0 && c.bytes+size > c.method.MaxBytes; c.heavy {
		return false
	}
	c.rows, c.bytes = append(c.rows, r), c.bytes+size
	return true
}

// dispatch starts reads, jobs and requests while there are slots for them.
func (e *Executor) dispatch() {
	if len(e.lanes) == 0 && len(e.unresolved) == 0 && e.slotWaiters == 0 {
		return
	}
	e.limit = e.gov.Limit(e.workLeft())
	if e.startResolvers(); len(e.lanes) == 0 {
		return
	}
	// Rows stay in their lanes during a Retry-After, where a rollback can drop them.
	if wait := time.Until(e.gov.Status().HoldUntil); wait > 0 {
		if e.holdTimer == nil {
			e.holdTimer = e.after(wait, func() { e.holdTimer = nil })
		}
		return
	}
	if e.jobs == 0 && e.freeSlots() <= 0 && !slices.ContainsFunc(e.lanes, func(ln *lane) bool { return ln.job != nil }) {
		return
	}
	for _, ln := range e.lanes {
		ln.mayGoShort = e.mayGoShort(ln)
	}
	// Lanes take turns, so that a small load does not wait behind a large one.
	for i := 0; i < len(e.lanes); {
		ln := e.lanes[i]
		if !e.sendFrom(ln) {
			i++
		} else if ln.rows > 0 {
			e.lanes = append(slices.DeleteFunc(e.lanes, func(o *lane) bool { return o == ln }), ln)
		}
	}
}

// freeSlots returns how many more requests may leave. While jobs are under way,
// some slots are kept for their short calls.
func (e *Executor) freeSlots() int {
	free := e.limit - e.inFlight - e.slotWaiters
	if e.jobs > 0 {
		free = min(free, e.limit-min(e.transfers+1, e.limit*4/5)-len(e.requests))
	}
	return free
}

// mayGoShort reports whether a lane should send less than a full chunk. It
// should not while more rows are on their way to it and its load has other
// requests in flight, since it loses no time by waiting for those.
func (e *Executor) mayGoShort(ln *lane) bool {
	l := ln.load
	arriving := l.in[resolving]
	if !e.atBarrier {
		arriving += l.in[queued]
	}
	if ln.direct == nil { // a job waits to be full until nothing else can happen
		return arriving == 0 && (l.urgent() && l.in[blocked] == 0 || l.in[sending] == 0 && (l.urgent() || e.stuckOn(l)))
	}
	if ln.group != 0 || arriving+l.in[sending] == 0 {
		return true
	}
	return arriving+l.in[blocked] == 0 && (l.urgent() || e.opts.Sequential)
}

// stuckOn reports whether a load's rows must not wait for more to fill a job,
// because no more can come or another load's caller may be waiting for them.
func (e *Executor) stuckOn(l *Load) bool {
	if e.atBarrier || !e.hasRoom() || len(l.flushes) > 0 && e.opts.flushesTakeTurns() {
		return true
	}
	if e.in[blocked] > l.in[blocked] {
		for other := range e.loads {
			if other != l && other.in[blocked] > 0 && (other.urgent() || len(other.flushes) > 0) {
				return true
			}
		}
	}
	return false
}

// sendFrom starts a request or a job from a lane, if it is time for one.
func (e *Executor) sendFrom(ln *lane) bool {
	method, size := e.nextChunk(ln)
	if size == 0 {
		return false
	}
	c := &chunk{laneKey: ln.laneKey, method: method, rows: make([]*row, 0, min(size, ln.rows))}
	ln.fill(c, size, e.locked)
	if len(c.rows) == 0 {
		return false
	}
	drained := []*lane{ln}
	for _, other := range e.lanes {
		if len(c.rows) == size || method.Kind == connectors.Job {
			break
		}
		if other != ln && other.laneKey == ln.laneKey {
			other.fill(c, size, e.locked)
			drained = append(drained, other)
		}
	}
	for _, ln := range drained {
		if ln.rows == 0 {
			e.closeLane(ln)
		}
	}
	e.launch(c)
	return true
}

// nextChunk returns the method and size of a lane's next chunk, or no size if it
// is not time for one.
func (e *Executor) nextChunk(ln *lane) (*connectors.Method, int) {
	if ln.earlierJob != "" {
		if !ln.mayGoShort {
			return nil, 0
		}
		return ln.job, ln.rows
	}
	if ln.direct == nil {
		size := ln.job.Rows
		if e.jobs >= e.jobLimit(ln.job) || ln.rows < size && !ln.mayGoShort {
			return nil, 0
		}
		return ln.job, size
	}
	if ln.job != nil && e.jobs < e.jobLimit(ln.job) {
		if size, toSaveQuota := e.jobRows(ln.set, ln.choice, ln.rows, ln.load.expected()); size > 0 && ln.unlocked(e.locked, size) == size {
			// A backlog that is still growing fills a larger job, which saves calls.
			if !toSaveQuota || size >= ln.job.MaxRows || ln.load.urgent() && ln.mayGoShort || e.stuckOn(ln.load) {
				return ln.job, size
			}
			return nil, 0
		}
	}
	if e.freeSlots() <= 0 {
		return nil, 0
	}
	method, size := ln.direct, e.usualRows(ln.set, ln.direct)
	if ln.careful != nil && e.opts.Method == "" {
		resize := e.opts.adaptive() && ln.group == 0
		if resize && (!e.pace.known || e.pace.slow(method, size)) {
			size = ln.set.sizer.Trial(*method, *ln.careful, size)
		}
		if best := ln.set.sizer.Atomic(*method, *ln.careful, size); best == 0 {
			method, size = ln.careful, e.usualRows(ln.set, ln.careful)
		} else if resize {
			size = best
		}
	}
	if e.gathering > 0 && ln.rows < size {
		return nil, 0
	}
	if ln.group == 0 && e.opts.adaptive() && ln.load.urgent() {
		size = e.share(ln, method, size)
	}
	if ln.rows < size && !ln.mayGoShort {
		return nil, 0
	}
	return method, size
}

// jobLimit returns how many jobs may be under way: over twice what the service
// runs at once, so that the next have sat out their wait when the last end.
func (e *Executor) jobLimit(m *connectors.Method) int {
	if e.opts.Sequential {
		return 1
	}
	return m.Parallel * 5 / 2
}

// launch puts a chunk in flight.
func (e *Executor) launch(c *chunk) {
	c.round, c.sent = e.gov.Round(), time.Now()
	c.rows[0].plan.state.chunks[c] = true
	for _, r := range c.rows {
		e.move(r, sending)
		e.lock(r, true)
	}
	if c.method.Kind == connectors.Job {
		e.jobs++
		e.spawn(func() { e.runJob(c) })
		return
	}
	e.inFlight++
	e.requests[c] = true
	c.rows[0].load.hintAtJobs(c)
	if e.relaying && e.relay == nil {
		e.relay = c
		return
	}
	e.spawn(func() { e.sendOn(c) })
}

// land undoes what launch has noted of a chunk's table and parents.
func (e *Executor) land(table *tableState, c *chunk) {
	delete(table.chunks, c)
	for _, r := range c.rows {
		e.lock(r, false)
	}
}

func (e *Executor) lock(r *row, held bool) {
	for _, lock := range r.locks {
		switch {
		case lock == 0:
		case held:
			e.locked[lock] = true
		default:
			delete(e.locked, lock)
		}
	}
}
