package bulkexec

import (
	"hash/maphash"
	"slices"

	"github.com/crmbulk/crmbulk/connectors"
)

// spoolFrom is the length of a lane beyond which rows that may go in a job
// wait on disk.
const spoolFrom = 4000

// laneKey is what rows must have in common to share a request.
type laneKey struct {
	set *methodSet
	key *connectors.Key
	choice
	// group, if not zero, holds rows that are retried together.
	group int
	// earlierJob is the job of an earlier run that already has the rows.
	earlierJob string
}

// lane holds one load's ready rows of one kind. They are in buckets by the
// parent that they lock, so that a request can take all the children of a few
// parents, and leave other parents to other requests.
type lane struct {
	laneKey
	load    *Load
	buckets []*bucket
	byLock  map[parentLock]*bucket
	rows    int
	// mayGoShort is true if there is no point in waiting for a full chunk.
	mayGoShort bool
}

type bucket struct {
	lock parentLock
	rows []*row
}

// parentLock is the hash of a parent that a write locks. Zero is none.
type parentLock uint32

// route puts a row in the lane for its present step.
func (e *Executor) route(r *row) {
	p := r.plan
	if f := e.check(p, &r.form); f != nil {
		e.refuse(r, f)
		return
	}
	if r.op == connectors.Insert && r.id == "" && p.Table.NewID != nil && !e.opts.DryRun {
		r.id = p.Table.NewID()
	}
	kind, key, wire, steps, err := e.request(r, p.steering, &r.form, e.scratch)
	if err != nil {
		f := *connectors.AsFault(err)
		f.Kind = connectors.Invalid
		e.refuse(r, &f)
		return
	}
	if r.step == 0 {
		r.steps, e.scratch = uint8(steps), wire
	}
	if e.opts.DryRun {
		e.pretend(r)
		return
	}
	if h := r.past; h != nil && h.recalled {
		h.recalled = false
		e.readBack(p.state, r)
		return
	}
	if h := r.past; h != nil && h.partial && r.op == connectors.Insert && steps == 0 {
		h.partial, r.op = false, connectors.Update // what its record lacks was part of the first request
		e.route(r)
		return
	}
	if r.step == 0 && (r.past != nil && r.past.partial || r.op == connectors.Update && len(wire.Fields) == 0 && steps > 0) {
		e.advance(r)
		return
	}

	k := laneKey{set: e.methodSet(kind), key: key}
	k.choice = e.choose(k.set, func(m *connectors.Method) connectors.Fit { return m.Fit(p.Table, kind.op, key, wire) })
	if r.past != nil {
		k.retry(r.past)
	}
	if k.direct == nil && k.job == nil {
		e.refuse(r, invalid(connectors.CodeBadValue, "", "%s has no way to %s this row of %s", e.service.Name, kind.op, p.Table.Name))
		return
	}
	r.locks = [2]parentLock{}
	locks := r.locks[:0]
	for _, f := range wire.Fields {
		if f.Column.LocksParent && f.Value != connectors.Null && len(locks) < cap(locks) {
			locks = append(locks, parentLock(maphash.String(e.idSeed, string(f.Value)))|1)
		}
	}
	ln := e.lane(r.load, k)
	if k.job != nil && !r.spooled.Valid() && (ln.rows >= spoolFrom || e.memoryRows > maxMemoryRows/2 || e.memoryBytes > maxMemoryBytes/2) {
		e.putAway(r)
	}
	e.move(r, ready)
	ln.push(r)
}

// retry narrows the choice for a row that has been sent before.
func (k *laneKey) retry(h *history) {
	k.group = h.group
	if h.careful && k.careful != nil {
		k.direct, k.careful = k.careful, nil
	}
	if h.group != 0 && k.direct != nil {
		k.job = nil
	}
	if i := slices.IndexFunc(k.set.all, func(m connectors.Method) bool { return m.Kind == connectors.Job }); h.job != "" && i >= 0 {
		k.choice, k.earlierJob = choice{job: &k.set.all[i]}, h.job
	}
}

// request returns some fields of a row as its present step sends them, and its
// number of later steps.
func (e *Executor) request(r *row, some []field, f *form, spare connectors.Row) (methodKey, *connectors.Key, connectors.Row, int, error) {
	t := r.plan.Table
	key, wire := r.plan.wireOf(some, f, spare)
	first, later, err := e.conn.Steps(t, f.op, wire.Fields)
	if r.step == 0 || err != nil {
		wire.Fields = first
		return methodKey{t, f.op, ""}, key, wire, len(later), err
	}
	step := later[r.step-1]
	if len(step.Keeps) > 0 && f.kept != nil {
		step.Fields = slices.Concat(step.Fields, *f.kept)
	}
	return methodKey{t, connectors.Update, step.Name}, nil, connectors.Row{ID: f.id, Fields: step.Fields}, len(later), nil
}

func (e *Executor) lane(l *Load, k laneKey) *lane {
	ln := l.lanes[k]
	if ln == nil {
		ln = &lane{laneKey: k, load: l, byLock: map[parentLock]*bucket{}}
		l.lanes[k] = ln
		at := len(e.lanes)
		if k.group != 0 { // retries go first: other rows may be waiting for them
			at = 0
		}
		e.lanes = slices.Insert(e.lanes, at, ln)
	}
	return ln
}

func (e *Executor) closeLane(ln *lane) {
	ln.rows, ln.buckets = 0, nil
	delete(ln.load.lanes, ln.laneKey)
	e.lanes = slices.DeleteFunc(e.lanes, func(o *lane) bool { return o == ln })
}

func (ln *lane) push(r *row) {
	b := ln.byLock[r.locks[0]]
	if b == nil {
		b = &bucket{lock: r.locks[0]}
		ln.byLock[b.lock], ln.buckets = b, append(ln.buckets, b)
	}
	b.rows = append(b.rows, r)
	ln.rows++
}

// unlocked counts the rows, up to most, whose first parent is in no request.
func (ln *lane) unlocked(locked map[parentLock]bool, most int) (n int) {
	for _, b := range ln.buckets {
		if !locked[b.lock] {
			if n += len(b.rows); n >= most {
				return most
			}
		}
	}
	return n
}

// fill moves rows to a chunk until it is full, passing over those whose parent
// another request holds.
func (ln *lane) fill(c *chunk, size int, locked map[parentLock]bool) {
	var passed []*bucket
	i := 0
	for ; i < len(ln.buckets) && len(c.rows) < size && !c.heavy; i++ {
		b := ln.buckets[i]
		for !locked[b.lock] && len(b.rows) > 0 && len(c.rows) < size && !locked[b.rows[0].locks[1]] && c.add(b.rows[0]) {
			b.rows[0], b.rows = nil, b.rows[1:]
			ln.rows--
		}
		if len(b.rows) > 0 {
			passed = append(passed, b)
		} else {
			delete(ln.byLock, b.lock)
		}
	}
	clear(ln.buckets[:i])
	ln.buckets = ln.buckets[i-len(passed):]
	copy(ln.buckets, passed)
}
