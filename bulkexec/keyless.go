package bulkexec

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/crmbulk/crmbulk/bulkexec/internal/match"
	"github.com/crmbulk/crmbulk/connectors"
)

// resumeGrace is how long rows from an earlier run wait for the rest of that
// run's lost rows to be read from the input, before an unexplained record makes
// them unknown.
const resumeGrace = 30 * time.Second

// byValues looks for keyless rows among the records that are new since they were
// sent. At first it asks only for records with the rows' own values. Before it
// calls a row absent it asks for all, in case the service has altered them.
func (k *look) byValues(t *connectors.Table, rows []*row) error {
	sent, columns := k.describe(rows)
	if t.Creator != nil {
		columns = union(columns, t.Creator)
	}
	for _, wide := range []bool{false, true} {
		records, err := k.readUnexplained(k.queries(t, rows, sent, columns, wide))
		var witness match.Witness
		if err == nil && wide && len(records) > 0 {
			witness, err = k.readWitness()
		}
		if err != nil {
			return err
		}
		evidence, ids, err := k.assign(rows, sent, columns, records)
		if err != nil {
			return err
		}
		absent, claimants := false, wide && len(records) > 0 && k.hasClaimants()
		for i, r := range rows {
			delete(k.verdicts, r)
			switch {
			case sent[i].Stamp == nil:
				k.unknown(r, "the table has no stamp that would tell its record from an older one")
			case ids[i] != "":
				k.verdicts[r] = verdict{final: true, written: true, id: ids[i]}
			case k.final[r] && wide:
				k.notFound(r, evidence.Suspect(sent[i], witness), claimants)
			case k.final[r]:
				absent = true
			}
		}
		if !absent {
			break
		}
	}
	return nil
}

// assign gives rows the ids of the records that have their values and are no
// other row's.
func (k *look) assign(rows []*row, sent []match.Sent, columns []*connectors.Column, records []connectors.Record) (*match.Evidence, []string, error) {
	if len(records) > 0 {
		k.e.awaitChunks(k.table)
		k.pool()
	}
	judged := make(map[*row]bool, len(rows))
	for _, r := range rows {
		judged[r] = true
	}
	// Rows that came into doubt meanwhile get their own verdict later, but keep
	// their records from these rows now.
	others, _ := k.describe(slices.DeleteFunc(slices.Clone(k.table.doubted), func(r *row) bool { return judged[r] }))
	records, err := k.table.ledger.Unexplained(records)
	evidence := match.NewEvidence(columns, records)
	return evidence, evidence.Assign(slices.Concat(sent, others)), err
}

// notFound judges a row whose values no record has. Suspect is the id of a
// record that may be the row's all the same, if there is one. Claimants get some
// time to prove it theirs, but not for ever: they may be waiting for this row.
func (k *look) notFound(r *row, suspect string, claimants bool) {
	switch {
	case suspect == "":
		k.verdicts[r] = verdict{final: true}
	case claimants && r.load.cause == nil && k.began.Before(k.e.absentFrom(r).Add(resumeGrace+k.e.service.SettleTime)):
	case k.settledInput(r):
		k.unknown(r, "record "+suspect+" is new, and may be this row's with values that automation has altered")
	}
}

// hasClaimants reports whether the table has rows in doubt that are not being
// read back, because they wait their turn or are sent again. A new record may
// be one of theirs.
func (k *look) hasClaimants() bool {
	for l := range k.e.loads {
		for r := l.first; r != nil; r = r.next {
			if r.plan.state == k.table && r.doubted() && r.stage != checking && r.op != connectors.Delete {
				return true
			}
		}
	}
	return false
}

// readWitness fetches the record of the table's latest insert, to see what the
// service makes of our rows.
func (k *look) readWitness() (witness match.Witness, err error) {
	p, f := k.table.inserted.plan, k.table.inserted.form
	if p == nil {
		return witness, nil
	}
	_, sent := p.wire(&f, connectors.Row{})
	var columns []*connectors.Column
	for _, field := range sent.Fields {
		columns = union(columns, field.Column)
	}
	if p.Table.Creator != nil {
		columns = union(columns, p.Table.Creator)
	}
	var found [][]connectors.Record
	k.e.unlocked(func() {
		found, err = match.Find(k.e.ctx, k.e.readNow, p.Table, []*connectors.Column{p.Table.ID}, [][]connectors.Value{{connectors.Value(f.id)}}, columns)
	})
	if err != nil || len(found[0]) == 0 {
		return witness, err
	}
	return match.NewWitness(sent.Fields, p.Table.Creator, columns, found[0][0]), nil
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

// readUnexplained fetches the queries' records, but for those known to be other rows'.
func (k *look) readUnexplained(queries []*connectors.Query) (records []connectors.Record, err error) {
	k.e.unlocked(func() {
		for _, q := range queries {
			for page, failure := range k.e.readNow(k.e.ctx, q) {
				k.e.mu.Lock()
				page, err = k.table.ledger.Unexplained(page)
				k.e.mu.Unlock()
				if err = cmp.Or(failure, err); err != nil {
					return
				}
				records = append(records, page...)
			}
		}
	})
	return records, err
}
