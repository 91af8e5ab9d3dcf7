package bulkexec

import (
	"maps"
	"slices"
	"time"

	"github.com/crmbulk/crmbulk/bulkexec/internal/match"
	"github.com/crmbulk/crmbulk/connectors"
)

// resumeGrace is how long rows from an earlier run wait for the rest of that
// run's lost rows to be read from the input, before an unexplained record that
// resembles them makes them unknown.
const resumeGrace = 30 * time.Second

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

// pool gives identical rows in doubt one span of time. Any of them may take the
// record that another's request made, so each must wait for all the requests.
func (k *look) pool() {
	twins := map[Mark][]*history{}
	for _, r := range k.table.doubted {
		if r.op == connectors.Insert && r.id == "" {
			mark := r.plan.mark(r.values)
			twins[mark] = append(twins[mark], r.past)
		}
	}
	for _, pasts := range twins {
		all := *pasts[0]
		for _, h := range pasts {
			all.firstSent, all.lingerUntil = earliest(all.firstSent, h.firstSent), latest(all.lingerUntil, h.lingerUntil)
		}
		for _, h := range pasts {
			h.firstSent, h.lingerUntil = all.firstSent, all.lingerUntil
		}
	}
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
		return p.key.Columns, p.matchValues(r.values)
	}
	for _, key := range p.Table.Keys {
		var values []connectors.Value
		for _, f := range key.Columns {
			if i := slices.IndexFunc(p.fields, func(o field) bool { return o.column == f && o.writes(r.op) && given(r.values[o.slot]) }); i >= 0 {
				values = append(values, r.values[p.fields[i].slot])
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
	_, _, wire, _, _ := k.e.request(r, &r.form, nil) // route has seen it succeed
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
	unexplained := map[string]bool{}
	for _, record := range k.table.ledger.Unexplained(slices.Concat(found...)) {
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
		} else if r.op == connectors.Insert && evidence.Resembling(sent[i]) != "" {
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

// byValues looks for keyless rows among the records that are new since they were
// sent. At first it asks only for records with the rows' own values. Before it
// calls a row absent it asks for all, in case the service has altered them.
func (k *look) byValues(t *connectors.Table, rows []*row) error {
	sent, columns := k.describe(rows)
	judged := make(map[*row]bool, len(rows))
	for _, r := range rows {
		judged[r] = true
	}
	for _, wide := range []bool{false, true} {
		var records []connectors.Record
		for _, q := range k.queries(t, rows, sent, columns, wide) {
			some, err := k.readUnexplained(q)
			if err != nil {
				return err
			}
			records = append(records, some...)
		}
		if len(records) > 0 {
			k.e.awaitChunks(k.table)
			k.pool()
		}
		evidence := match.NewEvidence(columns, k.table.ledger.Unexplained(records))
		// Rows that came into doubt meanwhile get their own verdict later, but
		// keep their records from these rows now.
		others, _ := k.describe(slices.DeleteFunc(slices.Clone(k.table.doubted), func(r *row) bool {
			return judged[r]
		}))
		ids := evidence.Assign(slices.Concat(sent, others))
		absent := false
		for i, r := range rows {
			switch {
			case sent[i].Stamp == nil:
				k.unknown(r, "the table has no stamp that would tell its record from an older one")
			case ids[i] != "":
				k.verdicts[r] = verdict{final: true, written: true, id: ids[i]}
			case !k.final[r]:
				delete(k.verdicts, r)
			case !wide:
				absent = true
			case evidence.Resembling(sent[i]) == "":
				k.verdicts[r] = verdict{final: true}
			case k.settledInput(r):
				k.unknown(r, "record "+evidence.Resembling(sent[i])+" is new and resembles it, but does not have all its values")
			default:
				delete(k.verdicts, r)
			}
		}
		if !absent {
			break
		}
	}
	return nil
}

// settledInput reports whether every row that could explain a record has had
// the chance to.
func (k *look) settledInput(r *row) bool {
	l := r.load
	entered := l.urgent() && l.in[waiting]+l.in[queued]+l.in[resolving] == 0
	return !l.resume.lostRows || entered || time.Since(l.resume.lostAt) > resumeGrace
}

// queries returns a query for each stamp that the rows depend on.
func (k *look) queries(t *connectors.Table, rows []*row, sent []match.Sent, columns []*connectors.Column, wide bool) (queries []*connectors.Query) {
	stamp := func(at time.Time) []connectors.Value {
		return []connectors.Value{connectors.Value(at.UTC().Format(time.RFC3339))}
	}
	for _, column := range t.Stamps {
		var some []match.Sent
		var since, until time.Time
		for i, s := range sent {
			if s.Stamp == column {
				if some = append(some, s); since.IsZero() || s.Since.Before(since) {
					since = s.Since
				}
				until = latest(until, latest(rows[i].past.lingerUntil, rows[i].past.patience))
			}
		}
		if len(some) == 0 {
			continue
		}
		q := &connectors.Query{Table: t, Columns: columns, Filter: []connectors.Cond{{Column: column, Op: connectors.GreaterOrEqual, Values: stamp(since)}}}
		if probe, ok := k.probe(q, some); ok && !wide {
			q.Filter = append(q.Filter, probe)
		} else if column == t.Stamps[0] { // the others may move when a record is edited
			until = until.Add(k.e.gov.Status().Skew + clockSlack)
			q.Filter = append(q.Filter, connectors.Cond{Column: column, Op: connectors.LessOrEqual, Values: stamp(until)})
		}
		queries = append(queries, q)
	}
	return queries
}

// probe returns the most selective condition that every row's record meets and
// the service can apply.
func (k *look) probe(q *connectors.Query, sent []match.Sent) (best connectors.Cond, ok bool) {
	for _, c := range q.Columns {
		values, count := map[connectors.Value]bool{}, 0
		for _, s := range sent {
			for _, f := range s.Fields {
				if f.Column == c && c.Type == connectors.Text && f.Value != connectors.Null {
					values[connectors.Value(c.Comparable(f.Value))] = true
					count++
				}
			}
		}
		if count < len(sent) || len(values) <= len(best.Values) {
			continue
		}
		cond := connectors.Cond{Column: c, Op: connectors.In, Values: slices.Sorted(maps.Keys(values))}
		if plan := k.e.conn.Plan(&connectors.Query{Table: q.Table, Columns: q.Columns, Filter: []connectors.Cond{q.Filter[0], cond}}); plan.Pushed[1] {
			best, ok = cond, true
		}
	}
	return best, ok
}

// readUnexplained fetches a query's records, but for those known to be other rows'.
func (k *look) readUnexplained(q *connectors.Query) (records []connectors.Record, err error) {
	k.e.unlocked(func() {
		for page, failure := range k.e.readNow(k.e.ctx, q) {
			if err = failure; err != nil {
				return
			}
			k.e.mu.Lock()
			records = append(records, k.table.ledger.Unexplained(page)...)
			k.e.mu.Unlock()
		}
	})
	return records, err
}
