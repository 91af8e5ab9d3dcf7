package bulkexec

import (
	"slices"

	"github.com/crmbulk/crmbulk/bulkexec/internal/packed"
	"github.com/crmbulk/crmbulk/connectors"
)

// mustFind reports whether a row's record has to be read before the row is
// sent: because its values matter, or the service cannot be left to find it.
func (e *Executor) mustFind(r *row, f *form, scratch *connectors.Row) bool {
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
		v := f.values.At(field.slot)
		if v == keep || field.role == Match {
			continue
		}
		// A row that changes its own key could not be sent twice by that key.
		dependsOnRecord := field.role != Set || !field.column.Creatable || v == connectors.Null && field.column.NotNull
		if field.rekeys >= 0 || f.op == connectors.Upsert && dependsOnRecord {
			return true
		}
	}
	key, wire := p.wire(f, *scratch)
	*scratch = wire
	if f.op == connectors.Update && (len(wire.Fields) == 0 || key == nil) {
		return len(wire.Fields) == 0
	}
	return !e.conn.Addresses(p.Table, f.op, key, wire)
}

// findRecords turns rows that need it into inserts, or writes by id.
func (e *Executor) findRecords(p *Plan, tasks []*task) error {
	var scratch connectors.Row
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
			_, wire := p.wire(&t.form, connectors.Row{})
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
	var same []int // the slots whose values the record has already
	changes := false
	for _, f := range p.fields {
		v := t.values.At(f.slot)
		if v == keep || !f.writes(connectors.Update) {
			continue
		}
		if at := slices.Index(reads, f.column); e.opts.SkipUnchanged && at >= 0 && f.column.Comparable(v) == f.column.Comparable(record.Values[at]) {
			same = append(same, f.slot)
		} else {
			changes = true
		}
	}
	if !changes {
		t.decide(Unchanged, nil)
	} else if len(same) > 0 {
		values := t.values.All()
		for _, slot := range same {
			values[slot] = keep
		}
		t.values = packed.Of(values)
	}
}

func (l *Load) beforeChange(snapshots []Snapshot) {
	e := l.e
	e.locking(func() {
		// The outcomes of earlier rows for the same records come first.
		if err := l.awaitDelivery(e.ctx); err != nil || l.cause != nil {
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
	for i := range p.guarded {
		field := &p.guarded[i]
		c := field.column
		switch v := f.values.At(field.slot); {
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
		sets := func(field field) bool {
			return field.column == c && field.writes(f.op) && given(f.values.At(field.slot))
		}
		if c.Required && !slices.ContainsFunc(p.fields, sets) {
			return invalid(connectors.CodeRequired, c.Name, "a new record needs a value in this column")
		}
	}
	return nil
}
