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

// resolveRows is the most rows whose keys are fetched together.
const resolveRows = 500

// task is a row while reads are made for it. The goroutine that makes them owns
// the task, and leaves the row alone.
type task struct {
	form
	row      *row
	step     uint8
	steps    uint8
	resumed  bool // an earlier run has settled how the row is sent
	doubted  bool
	doneID   string
	returned []connectors.Value

	// A decided task ends with status and fault, or parks if it has an orphan.
	decided bool
	status  Status
	fault   *connectors.Fault
	orphan  order.Name
	// skipStep is true if the present step has nothing left to do.
	skipStep bool
}

func (t *task) decide(status Status, f *connectors.Fault) {
	t.decided, t.status, t.fault = true, status, f
}

// lookUp queues a row for the reads that it needs.
func (e *Executor) lookUp(r *row) {
	e.move(r, resolving)
	if len(r.plan.unresolved) == 0 {
		e.unresolved = append(e.unresolved, r.plan)
	}
	r.plan.unresolved = append(r.plan.unresolved, r)
}

func (e *Executor) startResolvers() {
	for len(e.unresolved) > 0 && e.resolvers < e.limit {
		p := e.unresolved[0]
		n := min(len(p.unresolved), resolveRows)
		var tasks []*task
		for _, r := range p.unresolved[:n] {
			if r.stage == resolving {
				t := &task{form: r.form, row: r, step: r.step, steps: r.steps}
				if h := r.past; h != nil {
					t.resumed, t.doubted, t.doneID, t.returned = h.job != "" || h.partial || h.recalled, h.doubted, h.doneID, h.returned
				}
				tasks = append(tasks, t)
			}
		}
		clear(p.unresolved[:n])
		e.unresolved = slices.Delete(e.unresolved, 0, 1)
		if p.unresolved = p.unresolved[n:]; len(p.unresolved) > 0 {
			e.unresolved = append(e.unresolved, p)
		}
		if len(tasks) > 0 {
			e.resolvers++
			progress := e.progress
			e.spawn(func() {
				e.resolve(p, tasks, progress)
				e.locking(func() { e.resolvers-- })
			})
		}
	}
}

// resolve makes the reads for some rows of a plan, and moves the rows on.
func (e *Executor) resolve(p *Plan, tasks []*task, progress uint32) {
	pristine := make([]task, len(tasks))
	for i, t := range tasks {
		pristine[i] = *t
	}
	var err error
	for _, read := range []func(*Plan, []*task) error{e.findInserted, e.findParents, e.findRecords, e.findClashes, e.findIDs, e.checkSteps, e.readReturning} {
		if err = read(p, tasks); err != nil {
			break
		}
	}
	var f *connectors.Fault
	if err != nil {
		f = connectors.AsFault(err)
	}
	if f != nil && blames(f) && len(tasks) > 1 { // one row's key may be what the service refuses
		for i := range tasks {
			*tasks[i] = pristine[i]
		}
		e.resolve(p, tasks[:len(tasks)/2], progress)
		e.resolve(p, tasks[len(tasks)/2:], progress)
		return
	}
	e.locking(func() {
		if f != nil && !blames(f) {
			rows := make([]*row, len(tasks))
			for i, t := range tasks {
				rows[i] = t.row
			}
			e.fail(slices.DeleteFunc(rows, func(r *row) bool { return r.stage != resolving }), f)
			return
		}
		for _, t := range tasks {
			if f != nil {
				t.decide(Rejected, invalid(f.Code, f.Column, "cannot look up the row's keys: %s", f.Message))
			}
			if t.row.stage == resolving {
				e.resolved(t, progress)
			}
		}
	})
}

// resolved applies what the reads found. Progress is from when they began.
func (e *Executor) resolved(t *task, progress uint32) {
	r := t.row
	r.form = t.form
	if t.returned != nil || r.past != nil {
		r.history().returned, r.past.doneID = t.returned, ""
	}
	switch {
	case t.orphan != 0:
		r.load.park(r, t.orphan, t.fault, progress)
	case t.decided && t.status == Rejected && r.mayHaveCaused(t.fault):
		e.giveUp(r, t.fault)
	case t.decided && t.status == Rejected:
		e.refuse(r, t.fault)
	case t.decided:
		e.settle(r, t.status, t.fault)
	case t.skipStep:
		e.advance(r)
	default:
		e.route(r)
	}
}

// open returns the undecided tasks for which keep holds.
func open(tasks []*task, keep func(*task) bool) (some []*task) {
	for _, t := range tasks {
		if !t.decided && keep(t) {
			some = append(some, t)
		}
	}
	return some
}

// findByID fetches the records of tasks that have ids. A missing one is nil.
func (e *Executor) findByID(p *Plan, tasks []*task, id func(*task) string, wanted []*connectors.Column) ([][]connectors.Record, error) {
	keys := make([][]connectors.Value, len(tasks))
	for i, t := range tasks {
		keys[i] = []connectors.Value{connectors.Value(id(t))}
	}
	return match.Find(e.ctx, e.Read, p.Table, []*connectors.Column{p.Table.ID}, keys, wanted)
}

func taskID(t *task) string { return t.id }

// findByKey fetches the records that the tasks' keys match.
func (e *Executor) findByKey(p *Plan, tasks []*task, wanted []*connectors.Column) ([][]connectors.Record, error) {
	keys := make([][]connectors.Value, len(tasks))
	for i, t := range tasks {
		keys[i] = p.appendKey(nil, t.values)
	}
	return match.Find(e.ctx, e.Read, p.Table, p.KeyColumns(), keys, wanted)
}

// findInserted skips the rows that an earlier run inserted, unless this run has
// deleted their records.
func (e *Executor) findInserted(p *Plan, tasks []*task) error {
	tasks = open(tasks, func(t *task) bool { return t.doneID != "" })
	found, err := e.findByID(p, tasks, func(t *task) string { return t.doneID }, nil)
	for i, records := range found {
		if t := tasks[i]; len(records) > 0 {
			t.id = t.doneID
			t.decide(Skipped, skipped(p))
		}
	}
	return err
}

// findIDs fetches the ids that a first request did not return, for later steps.
func (e *Executor) findIDs(p *Plan, tasks []*task) error {
	tasks = open(tasks, func(t *task) bool { return t.step > 0 && t.id == "" && t.byKey })
	found, err := e.findByKey(p, tasks, nil)
	for i, records := range found {
		if t := tasks[i]; len(records) == 1 {
			t.id = records[0].ID
		} else {
			t.decide(Rejected, p.mismatch(t.values, len(records)))
		}
	}
	return err
}

// checkSteps skips the later steps that a record no longer needs, and notes the
// values that the others must keep.
func (e *Executor) checkSteps(p *Plan, tasks []*task) error {
	steps := map[*task]connectors.Step{}
	var reads []*connectors.Column
	tasks = open(tasks, func(t *task) bool {
		if t.step == 0 || t.step > t.steps {
			return false
		}
		_, wire := p.wire(&t.form, connectors.Row{})
		_, later, _ := e.conn.Steps(p.Table, t.op, wire.Fields) // it has accepted these fields before
		steps[t] = later[t.step-1]
		reads = union(union(reads, steps[t].Reads...), steps[t].Keeps...)
		return steps[t].Unless != nil
	})
	found, err := e.findByID(p, tasks, taskID, reads)
	for i, records := range found {
		t := tasks[i]
		if len(records) == 0 {
			t.decide(Rejected, p.mismatch(t.values, 0))
			continue
		}
		t.skipStep = steps[t].Unless(valuesOf(steps[t].Reads, reads, records[0]))
		if keeps := steps[t].Keeps; len(keeps) > 0 && t.kept == nil {
			t.kept = new([]connectors.Field)
			for i, v := range valuesOf(keeps, reads, records[0]) {
				if v != connectors.Null {
					*t.kept = append(*t.kept, connectors.Field{Column: keeps[i], Value: v})
				}
			}
		}
	}
	return err
}

// readReturning fetches what the written rows' records now hold.
func (e *Executor) readReturning(p *Plan, tasks []*task) error {
	tasks = open(tasks, func(t *task) bool { return t.step > t.steps })
	if !slices.ContainsFunc(p.Returning, func(c *connectors.Column) bool { return c != p.Table.ID }) {
		for _, t := range tasks {
			t.returned = slices.Repeat([]connectors.Value{connectors.Value(t.id)}, len(p.Returning))
			t.decide(Written, nil)
		}
		return nil
	}
	reads := union(nil, p.Returning...)
	found, err := e.findByID(p, tasks, taskID, reads)
	for i, records := range found {
		if len(records) > 0 {
			tasks[i].returned = valuesOf(p.Returning, reads, records[0])
		}
		tasks[i].decide(Written, nil)
	}
	return err
}

// union appends the columns that are not yet in set and can be read.
func union(set []*connectors.Column, columns ...*connectors.Column) []*connectors.Column {
	for _, c := range columns {
		if !c.WriteOnly && !slices.Contains(set, c) {
			set = append(set, c)
		}
	}
	return set
}

// valuesOf picks the values of some columns from a record that was read with others.
func valuesOf(columns, read []*connectors.Column, record connectors.Record) []connectors.Value {
	values := make([]connectors.Value, len(columns))
	for i, c := range columns {
		if at := slices.Index(read, c); at >= 0 {
			values[i] = record.Values[at]
		}
	}
	return values
}

// shownRunes is how much of a value a message shows.
const shownRunes = 100

// describeKey spells a key for a message.
func describeKey(columns []*connectors.Column, values []connectors.Value) string {
	parts := make([]string, len(columns))
	for i, c := range columns {
		parts[i] = fmt.Sprintf("%s = %.*q", c.Name, shownRunes, values[i])
	}
	return strings.Join(parts, " and ")
}

// mismatch is the fault of a row whose key matches no record, or several.
func (p *Plan) mismatch(values packed.Values, matches int) *connectors.Fault {
	if len(p.match) == 0 {
		return connectors.Faultf(connectors.NotFound, connectors.CodeNoRecord, "the new %s record has been deleted", p.Table.Name)
	}
	key, column := describeKey(p.KeyColumns(), p.appendKey(nil, values)), p.match[0].column.Name
	if matches > 1 {
		return invalid(connectors.CodeManyRecords, column, "several %s records have %s; merge them, or match by a unique key", p.Table.Name, key)
	}
	return connectors.Faultf(connectors.NotFound, connectors.CodeNoRecord, "no %s record has %s", p.Table.Name, key).On(column)
}
