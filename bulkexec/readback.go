package bulkexec

import (
	"slices"
	"time"

	"github.com/crmbulk/crmbulk/bulkexec/internal/match"
	"github.com/crmbulk/crmbulk/connectors"
)

// look is one round of reading back rows in doubt.
type look struct {
	e     *Executor
	table *tableState
	rows  []*row
	began time.Time
	// final is true of the rows whose absence would now be proof.
	final    map[*row]bool
	verdicts map[*row]verdict
	fault    *connectors.Fault
}

// verdict is what a look found for a row. A final one that is not written and
// has no reason to be unknown says that the row was not written.
type verdict struct {
	final   bool
	written bool
	id      string
	unknown *connectors.Fault
}

// lookFor reads rows back. The caller holds the mutex, which it releases meanwhile.
func (e *Executor) lookFor(table *tableState, rows []*row) *look {
	k := &look{e: e, table: table, rows: rows, began: time.Now(), final: map[*row]bool{}, verdicts: map[*row]verdict{}}
	type guarded struct {
		plan *Plan
		key  string
	}
	byGuard, byTable := map[guarded][]*row{}, map[*connectors.Table][]*row{}
	var lastLook []*row
	k.pool()
	for _, r := range rows {
		k.final[r] = !k.began.Before(e.absentFrom(r))
		if r.load.cause != nil {
			lastLook = append(lastLook, r)
		}
		if key, _ := e.guard(r); key != nil {
			g := guarded{r.plan, describeKey(key, make([]connectors.Value, len(key)))}
			byGuard[g] = append(byGuard[g], r)
		} else {
			byTable[r.plan.Table] = append(byTable[r.plan.Table], r)
		}
	}
	for _, rows := range byGuard {
		k.failed(rows, k.byKey(rows))
	}
	for t, rows := range byTable {
		k.failed(rows, k.byValues(t, rows))
	}
	for _, r := range lastLook {
		if !k.verdicts[r].final {
			k.unknown(r, "the load stopped before it was clear whether the row was written")
		}
	}
	return k
}

func (k *look) unknown(r *row, why string) {
	k.verdicts[r] = verdict{final: true, unknown: r.lostFault(why)}
}

func (r *row) lostFault(why string) *connectors.Fault {
	return connectors.Faultf(connectors.Lost, r.past.fault.Code, "%s; %s", r.past.fault.Message, why)
}

// failed deals with a read that failed. A passing failure is tried again for as
// long as the rows would have been waited for anyway.
func (k *look) failed(rows []*row, err error) {
	if err == nil {
		return
	}
	k.fault = connectors.AsFault(err)
	for _, r := range rows {
		if !passing(k.fault) || k.e.closed || k.final[r] && !k.began.Before(r.past.lingerUntil) {
			k.unknown(r, "it cannot be read back: "+k.fault.Error())
		}
	}
}

// guard returns a key by which the row's record can be found, and its values.
// For an insert it is one that the service keeps unique.
func (e *Executor) guard(r *row) ([]*connectors.Column, []connectors.Value) {
	p := r.plan
	if r.id != "" {
		return []*connectors.Column{p.Table.ID}, []connectors.Value{connectors.Value(r.id)}
	}
	if r.byKey {
		return p.key.Columns, p.appendKey(nil, r.values)
	}
	for _, key := range p.Table.Keys {
		var values []connectors.Value
		for _, f := range key.Columns {
			if i := slices.IndexFunc(p.fields, func(o field) bool { return o.column == f && o.writes(r.op) && given(r.values.At(o.slot)) }); i >= 0 {
				values = append(values, r.values.At(p.fields[i].slot))
			}
		}
		if key.Unique && len(values) == len(key.Columns) {
			return key.Columns, values
		}
	}
	return nil, nil
}

// sent describes what a row's first request wrote, and when.
func (k *look) sent(r *row) match.Sent {
	_, _, wire, _, _ := k.e.request(r, r.plan.fields, &r.form, connectors.Row{}) // route has seen it succeed
	s := match.Sent{Fields: wire.Fields}
	for _, stamp := range r.plan.Table.Stamps {
		sets := func(f connectors.Field) bool { return f.Column == stamp }
		if s.Stamp == nil && !slices.ContainsFunc(s.Fields, sets) {
			s.Stamp = stamp
		}
	}
	if r.op == connectors.Insert { // an upsert is as well off with an old record
		s.Since = r.past.firstSent.Add(k.e.gov.Status().Skew - clockSlack).Truncate(time.Second)
	}
	return s
}

// describe returns what rows sent, and the columns to read to recognise that.
func (k *look) describe(rows []*row) (sent []match.Sent, columns []*connectors.Column) {
	for _, r := range rows {
		s := k.sent(r)
		for _, f := range s.Fields {
			columns = union(columns, f.Column)
		}
		if sent = append(sent, s); s.Stamp != nil {
			columns = union(columns, s.Stamp)
		}
	}
	return sent, columns
}

// byKey looks for rows that share a guard.
func (k *look) byKey(rows []*row) (err error) {
	sent, columns := k.describe(rows)
	var key []*connectors.Column
	keys := make([][]connectors.Value, len(rows))
	for i, r := range rows {
		key, keys[i] = k.e.guard(r)
	}
	var found [][]connectors.Record
	k.e.unlocked(func() { found, err = match.Find(k.e.ctx, k.e.readNow, rows[0].plan.Table, key, keys, columns) })
	strangers, unread := k.table.ledger.Unexplained(slices.Concat(found...))
	if unread != nil {
		return unread
	}
	unexplained := map[string]bool{}
	for _, record := range strangers {
		unexplained[record.ID] = true
	}
	for i, records := range found {
		r := rows[i]
		if r.op == connectors.Delete {
			if k.verdicts[r] = (verdict{final: k.final[r]}); len(records) == 0 {
				k.verdicts[r] = verdict{final: true, written: true}
			}
			continue
		}
		if r.op == connectors.Insert {
			if ours := r.id != "" && r.plan.suppliedID(r.values) == ""; ours && len(records) > 0 {
				k.verdicts[r] = verdict{final: true, written: true, id: r.id}
				continue
			}
			records = slices.DeleteFunc(slices.Clone(records), func(record connectors.Record) bool { return !unexplained[record.ID] })
		}
		evidence := match.NewEvidence(columns, records)
		if id := evidence.Assign(sent[i : i+1])[0]; id != "" && (r.op == connectors.Insert || k.clears(sent[i], columns, records)) {
			k.verdicts[r] = verdict{final: true, written: true, id: id}
		} else if r.op == connectors.Insert && evidence.Suspect(sent[i], match.Witness{}) != "" {
			k.unknown(r, "a new record has its key, but not all its values")
		} else {
			k.verdicts[r] = verdict{final: k.final[r]}
		}
	}
	return err
}

// clears reports whether there is one record, and it lacks what the row clears.
func (k *look) clears(s match.Sent, columns []*connectors.Column, records []connectors.Record) bool {
	return len(records) == 1 && !slices.ContainsFunc(s.Fields, func(f connectors.Field) bool {
		at := slices.Index(columns, f.Column)
		return at < 0 || f.Value == connectors.Null && records[0].Values[at] != connectors.Null
	})
}
