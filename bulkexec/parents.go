package bulkexec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/bulkexec/internal/match"
	"github.com/crmbulk/crmbulk/bulkexec/internal/order"
	"github.com/crmbulk/crmbulk/bulkexec/internal/packed"
	"github.com/crmbulk/crmbulk/connectors"
)

// parent is a cached answer to a lookup. It serves the loads that began before
// it was fetched, so each load sees what others have changed until then.
type parent struct {
	key, id string
	fetched int64 // the executor's tick
}

func (p *Plan) seeksParents(values packed.Values) bool {
	return slices.ContainsFunc(p.links, func(l *link) bool { return values.At(l.out) == unfound })
}

// forgetParents drops the cached lookups that a row may have outdated.
func (p *Plan) forgetParents(r *row) {
	for _, w := range p.state.ways {
		if len(w.parents) == 0 {
			continue
		}
		if a := p.footprint.access[p.state]; (a.Frees|a.Blind)&w.bit != 0 {
			w.parents = nil
		}
		for _, c := range r.ticket.Claims {
			if c.Mode != order.Read {
				delete(w.parents, c.Name)
			}
		}
	}
}

// findParents puts the ids of the rows' parents in their slots.
func (e *Executor) findParents(p *Plan, tasks []*task) error {
	for _, l := range p.links {
		missing := map[*task]*parentKey{}
		for _, k := range l.keys {
			seekers := open(tasks, func(t *task) bool { return t.values.At(l.out) == unfound && given(t.values.At(k.slots[0])) })
			if len(seekers) == 0 {
				continue
			}
			counts, err := e.findParentsBy(l, k, seekers)
			if err != nil {
				return err
			}
			for i, t := range seekers {
				if counts[i] > 1 {
					t.decide(Rejected, invalid(connectors.CodeManyParents, l.column.Name, "several %s; name the parent by a unique key", k.describe(l, t.values, "records have")))
				} else if counts[i] == 0 && (missing[t] == nil || k.way.table == p.state) {
					missing[t] = k
				}
			}
		}
		for t, k := range missing {
			if t.values.At(l.out) != unfound {
				continue
			}
			t.decide(Rejected, invalid(connectors.CodeNoParent, l.column.Name, "no %s; load the parent first, or correct the value", k.describe(l, t.values, "record has")))
			if use := k.use(l); k.way.table == p.state {
				t.orphan, _ = use.name(t.values)
			}
		}
	}
	return nil
}

func (k *parentKey) describe(l *link, values packed.Values, have string) string {
	if k.table != nil {
		return fmt.Sprintf("%s %s %s", k.table.Name, have, describeKey(k.columns, values.Pick(k.slots)))
	}
	table := k.target.Table
	if len(l.keys) > 1 {
		table = "parent"
	}
	return fmt.Sprintf("%s %s the id %s", table, have, values.At(k.slots[0]))
}

// findParentsBy looks for the tasks' parents under one key, and returns how
// many each has. It fetches only the keys that are not cached.
func (e *Executor) findParentsBy(l *link, k *parentKey, tasks []*task) ([]int, error) {
	counts := make([]int, len(tasks))
	table, columns := k.table, k.columns
	if table == nil {
		var err error
		if table, err = e.Describe(e.ctx, k.target.Table); err != nil {
			if connectors.AsFault(err).Kind == connectors.NotFound {
				err = nil // a table that we may not see holds no parent for us
			}
			return counts, err
		}
		columns = []*connectors.Column{table.ID}
	}
	set := func(i int, id string) {
		values := tasks[i].values.All()
		values[l.out], values[l.out+1] = connectors.Value(id), connectors.Value(k.target.Table)
		counts[i], tasks[i].values = 1, packed.Of(values)
	}

	var uncached []int
	var keys [][]connectors.Value
	texts := make([]string, len(tasks))
	e.mu.Lock()
	for i, t := range tasks {
		key := t.values.Pick(k.slots)
		texts[i] = match.KeyText(columns, key)
		if c := k.way.parents[k.way.name(texts[i])]; c.key == texts[i] && c.fetched > t.row.load.began {
			set(i, c.id)
		} else {
			uncached, keys = append(uncached, i), append(keys, key)
		}
	}
	e.tick++
	tick := e.tick
	e.mu.Unlock()

	found, err := match.Find(e.ctx, e.Read, table, columns, keys, nil)
	for j, records := range found {
		i := uncached[j]
		if e.opts.DryRun {
			records = e.asPretended(tasks[i].row.load, k.way.name(texts[i]), records, 0)
		}
		if counts[i] = len(records); len(records) == 1 {
			set(i, records[0].ID)
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, i := range uncached {
		if counts[i] == 1 && !e.opts.DryRun {
			if k.way.parents == nil || len(k.way.parents) >= maxRemembered {
				k.way.parents = map[order.Name]parent{}
			}
			// Without the copies, the cache would keep the whole row in memory.
			k.way.parents[k.way.name(texts[i])] = parent{strings.Clone(texts[i]), strings.Clone(string(tasks[i].values.At(l.out))), tick}
		}
	}
	return counts, err
}

// park makes a row wait for a parent that may come later in its statement.
// Progress is from when the search for the parent began.
func (l *Load) park(r *row, name order.Name, f *connectors.Fault, progress uint32) {
	e, h := l.e, r.history()
	if h.yielded && progress != e.progress {
		e.lookUp(r) // without its claims, the parent may have been written meanwhile
		return
	}
	e.move(r, parked)
	h.yielded, h.fault = true, f
	own := r.ownClaims()
	for _, c := range r.ticket.Claims[own:] {
		if c.Mode == order.Read {
			r.tableClaims--
		}
	}
	e.freed = e.order.ReleaseReads(r, e.freed)
	if l.orphans == nil {
		l.orphans = map[order.Name][]*row{}
	}
	l.orphans[name], e.needy[l] = append(l.orphans[name], r), true
}

// wakeOrphans lets the rows that were waiting for this one look again.
func (l *Load) wakeOrphans(parent *row) {
	if len(l.orphans) == 0 {
		return
	}
	for _, c := range parent.ticket.Claims {
		if c.Mode != order.Read {
			l.takeOrphans(c.Name, func(r *row) bool { return r.statement == parent.statement }, l.e.lookUp)
		}
	}
}

func (l *Load) takeOrphans(name order.Name, which func(*row) bool, take func(*row)) {
	rest := slices.DeleteFunc(l.orphans[name], func(r *row) bool {
		if !which(r) {
			return false
		}
		take(r)
		return true
	})
	if len(rest) > 0 {
		l.orphans[name] = rest
	} else {
		delete(l.orphans, name)
	}
}

// rejectOrphans gives up on parents that can no longer come, and reports whether
// there were any. It is called when nothing else in the load can move.
func (l *Load) rejectOrphans() bool {
	e := l.e
	unfinished := l.statement // the first statement that has rows still to enter
	for r := l.last; r != nil && r.stage <= queued; r = r.prev {
		unfinished = r.statement
	}
	overfull := e.overfull() && l.in[waiting]+l.in[queued] == 0
	due := func(r *row) bool { return overfull || r.statement < unfinished && !l.resume.replaying() }
	var rows []*row
	// First those whose parent is no row at all. Failing that, the rows wait for
	// one another in a circle, unless something else holds a parent up.
	heldUp := e.lingering+e.in.running()+e.in[deferred] > 0
	for _, evenClaimed := range []bool{false, !heldUp} {
		for name := range l.orphans {
			if evenClaimed || !e.order.Claimed(name) {
				l.takeOrphans(name, due, func(r *row) {
					if rows = append(rows, r); l.failed[name].number > 0 && l.failed[name].status != Rejected {
						r.past.fault = l.failed[name].fault()
					}
				})
			}
		}
		if len(rows) > 0 {
			break
		}
	}
	slices.SortFunc(rows, byNumber)
	for _, r := range rows {
		f := *r.past.fault
		if !blames(&f) || r.mayHaveCaused(&f) {
			e.giveUp(r, &f)
			continue
		}
		if overfull {
			f.Message += fmt.Sprintf(" (at most %d rows can wait for a later parent; put parents before their children)", maxWaitingRows)
		}
		e.settle(r, Rejected, &f)
	}
	return len(rows) > 0
}
