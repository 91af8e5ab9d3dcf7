package bulkexec

import (
	"fmt"
	"slices"

	"github.com/crmbulk/crmbulk/bulkexec/internal/match"
	"github.com/crmbulk/crmbulk/bulkexec/internal/order"
	"github.com/crmbulk/crmbulk/connectors"
)

// mustFind reports whether a row's record has to be read before the row is
// sent: because its values matter, or the service cannot be left to find it.
func (e *Executor) mustFind(r *row, f *form, scratch *[]connectors.Field) bool {
	p := r.plan
	if f.op == connectors.Insert || f.op != p.Op || p.key != nil && !f.byKey {
		return false // it has no record, or that has been found
	}
	compares := f.op != connectors.Delete && (e.opts.SkipUnchanged || r.load.opts.BeforeChange != nil)
	if compares || r.findFirst || e.opts.DryRun || p.keepExisting || len(p.Returning) > 0 && f.op != connectors.Update {
		return true
	}
	if f.op == connectors.Upsert && p.key != nil && p.suppliedID(f.values) != "" {
		return true
	}
	for i := range p.fields {
		field := &p.fields[i]
		v := f.values[field.slot]
		if v == keep || field.role == Match {
			continue
		}
		// A row that changes its own key could not be sent twice by that key.
		dependsOnRecord := field.role != Set || !field.column.Creatable || v == connectors.Null && field.column.NotNull
		if field.rekeys >= 0 || f.op == connectors.Upsert && dependsOnRecord {
			return true
		}
	}
	key, wire := p.wire(f, (*scratch)[:0])
	*scratch = wire.Fields
	if f.op == connectors.Update && (len(wire.Fields) == 0 || key == nil) {
		return len(wire.Fields) == 0
	}
	return !e.conn.Addresses(p.Table, f.op, key, wire)
}

// findRecords turns rows that need it into inserts, or writes by id.
func (e *Executor) findRecords(p *Plan, tasks []*task) error {
	var scratch []connectors.Field
	tasks = open(tasks, func(t *task) bool { return t.step == 0 && !t.resumed && e.mustFind(t.row, &t.form, &scratch) })
	reads := union(nil, p.Returning...)
	if e.opts.SkipUnchanged || slices.ContainsFunc(tasks, func(t *task) bool { return t.row.load.opts.BeforeChange != nil }) {
		for _, f := range p.fields {
			if f.writes(connectors.Update) {
				reads = union(reads, f.column)
			}
		}
	}
	found, err := e.findByKey(p, tasks, reads)
	if err != nil {
		return err
	}
	snapshots := map[*Load][]Snapshot{}
	for i, t := range tasks {
		records := found[i]
		if e.opts.DryRun {
			use := p.matchUse()
			name, _ := use.name(t.values)
			records = e.asPretended(t.row.load, name, records, len(reads))
		}
		switch {
		case len(records) == 1:
			e.found(p, t, records[0], reads)
		case len(records) == 0 && t.op == connectors.Upsert && (p.key != nil || p.Table.NewID != nil):
			t.op, t.byKey, t.id = connectors.Insert, false, p.suppliedID(t.values)
		case len(records) == 0 && t.op == connectors.Delete && t.doubted:
			t.decide(Written, nil)
		default:
			t.decide(Rejected, p.mismatch(t.values, len(records)))
		}
		if l := t.row.load; !t.decided && t.op == connectors.Update && l.opts.BeforeChange != nil {
			s := Snapshot{Row: t.row.number, Table: p.Table, ID: t.id}
			_, wire := p.wire(&t.form, nil)
			for _, f := range wire.Fields {
				s.Columns = union(s.Columns, f.Column)
			}
			s.Values = valuesOf(s.Columns, reads, records[0])
			snapshots[l] = append(snapshots[l], s)
		}
	}
	for l, s := range snapshots {
		l.beforeChange(s)
	}
	return nil
}

// found makes a row a write to the record that its key matched.
func (e *Executor) found(p *Plan, t *task, record connectors.Record, reads []*connectors.Column) {
	t.id, t.byKey = record.ID, false
	if len(p.Returning) > 0 {
		t.returned = valuesOf(p.Returning, reads, record)
	}
	if t.op == connectors.Delete {
		return
	}
	t.op = connectors.Update
	changes := false
	for _, f := range p.fields {
		v := t.values[f.slot]
		if v == keep || !f.writes(connectors.Update) {
			continue
		}
		if at := slices.Index(reads, f.column); e.opts.SkipUnchanged && at >= 0 && f.column.Comparable(v) == f.column.Comparable(record.Values[at]) {
			t.values[f.slot] = keep
		} else {
			changes = true
		}
	}
	if !changes {
		t.decide(Unchanged, nil)
	}
}

func (l *Load) beforeChange(snapshots []Snapshot) {
	e := l.e
	e.locking(func() {
		// The outcomes of earlier rows for the same records come first.
		reported := l.counts.Total()
		if err := await(e.ctx, &l.changed, func() bool { return l.delivered >= reported }); err != nil || l.cause != nil {
			return
		}
		l.callbacks++
		var err error
		e.unlocked(func() {
			l.callbackMu <- struct{}{}
			defer func() { <-l.callbackMu }()
			err = l.opts.BeforeChange(snapshots)
		})
		l.callbacks--
		if l.changed.Broadcast(); err != nil {
			l.stop(err)
		}
	})
}

// check finds what the service would refuse of a row whose op is settled.
func (e *Executor) check(p *Plan, f *form) *connectors.Fault {
	for i := range p.fields {
		field := &p.fields[i]
		c, v := field.column, f.values[field.slot]
		switch {
		case v == keep || !field.writes(f.op):
		case f.op == connectors.Update && v == connectors.Null && c.NotNull:
			return invalid(connectors.CodeRequired, c.Name, "the column cannot be cleared; give it a value, or leave it out")
		case f.op == connectors.Insert && v != connectors.Null && !c.Creatable:
			return invalid(connectors.CodeBadValue, c.Name, "the record does not exist yet, and %v", readOnly(p.Table, c))
		}
	}
	if !e.opts.DryRun || f.op != connectors.Insert {
		return nil // a real run lets the service decide: automation may supply the value
	}
	for _, c := range p.Table.Columns {
		sets := func(field field) bool { return field.column == c && field.writes(f.op) && given(f.values[field.slot]) }
		if c.Required && !slices.ContainsFunc(p.fields, sets) {
			return invalid(connectors.CodeRequired, c.Name, "a new record needs a value in this column")
		}
	}
	return nil
}

// findClashes rejects, in a dry run, the rows whose unique values are taken.
func (e *Executor) findClashes(p *Plan, tasks []*task) error {
	if !e.opts.DryRun {
		return nil
	}
	e.mu.Lock()
	uses := p.footprint.uses
	e.mu.Unlock()
	for _, u := range uses {
		if u.mode != order.Exclusive || !u.way.unique || u.way.opaque {
			continue
		}
		var keys [][]connectors.Value
		var names []order.Name
		some := open(tasks, func(t *task) bool {
			name, ok := u.name(t.values)
			isMatch := u.way == p.matchWay && slices.Equal(u.slots, uses[0].slots)
			if ok = ok && !isMatch && t.op != connectors.Delete; ok {
				keys, names = append(keys, pick(t.values, u.slots)), append(names, name)
			}
			return ok
		})
		found, err := match.Find(e.ctx, e.Read, p.Table, u.columns, keys, nil)
		if err != nil {
			return err
		}
		for i, t := range some {
			records := e.asPretended(t.row.load, names[i], found[i], 0)
			if len(records) > 0 && (t.op == connectors.Insert || records[0].ID != t.id && records[0].ID != pretendedID) {
				message := fmt.Sprintf("another %s record has %s", p.Table.Name, describeKey(u.columns, keys[i]))
				t.decide(Rejected, &connectors.Fault{Kind: connectors.Duplicate, Code: "DUPLICATE", Column: u.columns[0].Name, Message: message})
			}
		}
	}
	return nil
}

// pretendedID stands for a record that a dry run would have created.
const pretendedID = "(new)"

// asPretended returns the records that a name would have had if the earlier
// rows of a dry run had been written.
func (e *Executor) asPretended(l *Load, name order.Name, records []connectors.Record, width int) []connectors.Record {
	e.mu.Lock()
	exists, known := l.pretended[name]
	e.mu.Unlock()
	switch {
	case known && !exists:
		return nil
	case known && len(records) == 0:
		return []connectors.Record{{ID: pretendedID, Values: make([]connectors.Value, width)}}
	}
	return records
}

// pretend stands in for sending a row, in a dry run.
func (e *Executor) pretend(r *row) {
	l := r.load
	if l.pretended == nil {
		l.pretended = map[order.Name]bool{}
	}
	for _, c := range r.ticket.Claims[:r.ownClaims()] {
		if c.Mode != order.Read {
			l.pretended[c.Name] = r.op != connectors.Delete
		}
	}
	if r.created = r.op == connectors.Insert; r.id == pretendedID {
		r.id = ""
	}
	if returning := r.plan.Returning; len(returning) > 0 {
		h := r.history()
		if h.returned == nil {
			h.returned = make([]connectors.Value, len(returning))
		}
		_, wire := r.plan.wire(&r.form, nil)
		for _, f := range wire.Fields {
			if i := slices.Index(returning, f.Column); i >= 0 {
				h.returned[i] = f.Value
			}
		}
	}
	e.progress++
	if e.settle(r, Written, nil); len(l.pretended) > maxPretended {
		l.stop(fmt.Errorf("a dry run keeps track of at most %d keys; check the rows in parts", maxPretended))
	}
}
