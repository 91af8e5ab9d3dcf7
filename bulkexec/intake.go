package bulkexec

import (
	"maps"
	"slices"

	"github.com/crmbulk/crmbulk/bulkexec/internal/match"
	"github.com/crmbulk/crmbulk/bulkexec/internal/order"
	"github.com/crmbulk/crmbulk/connectors"
)

// takeIn puts queued rows in order behind the rows before them. Only one runs
// at a time, so rows enter in the order in which they were flushed.
func (e *Executor) takeIn() {
	e.mu.Lock()
	defer e.mu.Unlock()
	for len(e.queued) > 0 {
		batch := e.queued
		e.queued = nil
		e.recall(batch)
		for len(batch) > 0 {
			batch = e.takeInSome(batch)
		}
	}
	e.takingIn = false
}

// takeInSome enters a batch's first rows, as a rule all, and returns the others.
func (e *Executor) takeInSome(batch []*row) (rest []*row) {
	batch = slices.DeleteFunc(batch, func(r *row) bool { return r.stage != queued })
	tangles, waited, err := e.untangle(batch)
	if waited {
		batch, rest = cutAfterParked(batch)
	}
	childrenFirst(batch)
	for _, r := range batch {
		e.touched += r.values.Touch()
	}
	for _, r := range batch {
		if err != nil {
			r.load.stop(err)
		}
		if r.stage == queued {
			r.claim(tangles)
		}
	}
	e.order.Expect(batch)
	for _, r := range batch {
		if r.stage == queued {
			e.line(r)
		}
	}
	e.pump()
	return rest
}

// cutAfterParked divides a batch where a statement with parked rows ends. Those
// and the rows behind them let the rest of their own statement pass a barrier,
// since it may bring their parents. A later statement must not overtake them.
func cutAfterParked(batch []*row) (first, rest []*row) {
	statements := map[*Load]uint32{}
	for i, r := range batch {
		if statement, seen := statements[r.load]; !seen {
			statements[r.load] = r.statement
		} else if r.statement != statement && r.load.in[parked] > 0 {
			return batch[:i], batch[i:]
		}
	}
	return batch, nil
}

// tangle joins the names in a table that a batch reaches by several keys. It is
// nil where they cannot be known, and the rows must take turns.
type tangle = order.Classes

// untangle makes sure that the rows of a batch share a name whenever they may
// share a record, with each other and with the rows before them. It reports
// whether it has waited at a barrier for those.
func (e *Executor) untangle(batch []*row) (map[*tableState]tangle, bool, error) {
	plans := map[*Plan]bool{}
	for i, r := range batch {
		if i == 0 || r.plan != batch[i-1].plan {
			plans[r.plan] = true
		}
	}
	var tables map[*tableState]bool
	passed := map[*tableState]bool{}
	for waited := true; waited; {
		// A statement prepared during a wait can add a key, so look again after each.
		waited, tables = false, map[*tableState]bool{}
		for p := range plans {
			if p.footprint.ways == 0 || p.footprint.ways != len(p.state.ways) && p.entered == 0 {
				e.trace(p)
			}
			for t := range p.footprint.access {
				tables[t] = true
			}
		}
		for t := range tables {
			mixed, _ := order.Mixed(accesses(t, plans, t.users))
			mixed, t.abandoned = mixed || t.abandoned, false
			if (mixed || t.outgrown()) && len(t.users) > 0 && !passed[t] {
				if err := e.awaitDrained(t); err != nil {
					return nil, false, err
				}
				waited, passed[t] = true, true
			}
		}
	}
	tangles := map[*tableState]tangle{}
	for p := range plans {
		if p.footprint.ways != len(p.state.ways) {
			e.trace(p)
		}
	}
	for t := range tables {
		if mixed, serial := order.Mixed(accesses(t, plans)); serial {
			tangles[t] = nil
		} else if mixed {
			var err error
			if tangles[t], err = e.joinNames(t, batch); err != nil {
				return nil, false, err
			}
		}
	}
	return tangles, len(passed) > 0, nil
}

// accesses lists the different ways in which the plans use a table.
func accesses(t *tableState, planSets ...map[*Plan]bool) []order.Access {
	distinct := map[order.Access]bool{}
	for _, plans := range planSets {
		for p := range plans {
			if a, ok := p.footprint.access[t]; ok {
				distinct[a] = true
			}
		}
	}
	return slices.Collect(maps.Keys(distinct))
}

// outgrown reports whether rows have entered before one of the table's keys
// came to matter, and so have not claimed their names under it.
func (t *tableState) outgrown() bool {
	for p := range t.users {
		if p.state == t && p.footprint.ways != len(t.ways) {
			return true
		}
	}
	return false
}

// drained reports whether every earlier row is out of a table's way. Rows that
// wait for a later parent are as far out of it as they can get.
func (e *Executor) drained(t *tableState) bool {
	return len(t.users) == 0 || e.in[parked] > 0 && e.in.running()+e.in[deferred]+e.lingering == 0
}

func (e *Executor) awaitDrained(t *tableState) error {
	e.atBarrier = true
	defer func() { e.atBarrier = false }()
	e.pump()
	return await(e.ctx, &e.changed, func() bool { return e.drained(t) })
}

// joinNames reads which records the batch's keys mean now, while nothing is in
// flight, and joins the names that are or will be those of one record.
func (e *Executor) joinNames(t *tableState, batch []*row) (classes tangle, err error) {
	type keyList struct {
		use   keyUse
		keys  [][]connectors.Value
		names []order.Name
	}
	classes = tangle{}
	lists := map[*way]*keyList{}
	for _, r := range batch {
		var own []order.Name
		for _, u := range r.plan.footprint.uses {
			name, ok := u.name(r.values)
			if !ok || u.way.table != t {
				continue
			}
			if u.mode != order.Read {
				own = append(own, name)
				classes.Join(name, own[0])
			}
			if u.way != t.ways[0] {
				if lists[u.way] == nil {
					lists[u.way] = &keyList{use: u}
				}
				l := lists[u.way]
				l.keys, l.names = append(l.keys, r.values.Pick(u.slots)), append(l.names, name)
			}
		}
	}
	id := t.ways[0]
	e.unlocked(func() {
		for _, l := range lists {
			var found [][]connectors.Record
			if found, err = match.Find(e.ctx, e.Read, l.use.table, l.use.columns, l.keys, nil); err != nil {
				return
			}
			for i, records := range found {
				for _, record := range records {
					classes.Join(l.names[i], id.name(record.ID))
				}
			}
		}
	})
	return classes, err
}

// childrenFirst regroups deletes that alternate between tables, where deleting
// from one cascades to another. In their given order they would have to take
// turns. With the children first they remove the same records, in full chunks.
func childrenFirst(batch []*row) {
	for start := 0; start < len(batch); {
		end, switches := start+1, 0
		for ; end < len(batch) && batch[start].op == connectors.Delete && batch[end].op == connectors.Delete && batch[end].load == batch[start].load; end++ {
			if batch[end].plan.state != batch[end-1].plan.state {
				switches++
			}
		}
		if run := batch[start:end]; switches > 8 {
			owned := map[*tableState][]*tableState{}
			for _, r := range run {
				owned[r.plan.state] = r.plan.footprint.cascades
			}
			owners := func(r *row) (n int) {
				for _, t := range r.plan.footprint.cascades {
					if _, deleted := owned[t]; deleted {
						n++
					}
				}
				return n
			}
			slices.SortStableFunc(run, func(a, b *row) int { return owners(b) - owners(a) })
		}
		start = end
	}
}

// claim fills a row's ticket.
func (r *row) claim(tangles map[*tableState]tangle) {
	fp, t := &r.plan.footprint, &r.ticket
	for i := range fp.uses {
		u := &fp.uses[i]
		if name, ok := u.name(r.values); ok {
			t.Add(name, u.mode)
			if classes := tangles[u.way.table]; classes != nil && u.mode == order.Read {
				t.Add(classes.Of(name), order.Read)
			} else if classes != nil {
				t.Add(classes.Of(name), order.Exclusive)
			}
		}
	}
	// The claims from here on stand for whole tables, not for this row's records.
	own := len(t.Claims)
	for table, classes := range tangles {
		if _, uses := fp.access[table]; uses && classes == nil {
			t.Add(^table.deletions, order.Exclusive)
		}
	}
	for _, parent := range fp.cascades {
		t.Add(parent.deletions, order.Read)
	}
	if r.op == connectors.Delete {
		t.Add(r.plan.state.deletions, order.Shared)
		t.Add(r.plan.state.reinsertions, order.Shared)
	} else if r.past != nil && r.past.doneID != "" {
		t.Add(r.plan.state.reinsertions, order.Read)
	}
	r.tableClaims = uint8(len(t.Claims) - own)
}

// line enters a row in the order.
func (e *Executor) line(r *row) {
	e.move(r, blocked)
	e.enter(r, true)
	if e.order.Enter(r) {
		e.freed = append(e.freed, r)
	} else {
		r.load.warnOfLingering()
	}
}

// ownClaims is the number of a row's first claims that name records.
func (r *row) ownClaims() int { return max(0, len(r.ticket.Claims)-int(r.tableClaims)) }

// enter counts a row in or out of the users of its plan's tables.
func (e *Executor) enter(r *row, in bool) {
	p := r.plan
	r.entered = in
	if in {
		p.entered++
	} else {
		p.entered--
	}
	if p.entered == 0 || in && p.entered == 1 {
		for t := range p.footprint.access {
			if t.users[p] = true; !in {
				delete(t.users, p)
			}
		}
	}
}

// grant moves on a row that no earlier row holds up any more.
func (e *Executor) grant(r *row) {
	if r.stage == settled {
		e.leave(r)
		return
	}
	e.move(r, resolving)
	l := r.load
	r.findFirst = e.insertsPay(r.plan, l.burst)
	for _, c := range r.ticket.Claims[:r.ownClaims()] {
		earlier, ok := l.failed[c.Name]
		switch {
		case !ok || c.Mode == order.Shared:
		case earlier.status != Rejected:
			e.giveUp(r, earlier.fault())
			return
		case c.Mode == order.Exclusive:
			l.supersede(earlier.entry)
			delete(l.failed, c.Name)
		}
	}
	for p, earlier := range l.unsettled {
		if earlier.number < r.number && r.plan.mayMeet(p, earlier.ways) {
			e.giveUp(r, earlier.fault())
			return
		}
	}
	if wait := l.resume.wait(r); wait > 0 {
		e.pause([]*row{r}, wait, e.proceed)
		return
	}
	e.proceed(r)
}

// proceed sends a row to be looked up, or if it needs no reads, to its lane.
func (e *Executor) proceed(r *row) {
	if err := e.bringBack(r); err != nil {
		r.load.stop(err)
		return
	}
	if r.step > 0 || r.plan.seeksParents(r.values) || e.opts.DryRun || r.past != nil && r.past.doneID != "" || e.mustFind(r, &r.form, &e.scratch) {
		e.lookUp(r)
		return
	}
	e.route(r)
}
