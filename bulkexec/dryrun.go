package bulkexec

import (
	"fmt"
	"slices"

	"github.com/crmbulk/crmbulk/bulkexec/internal/match"
	"github.com/crmbulk/crmbulk/bulkexec/internal/order"
	"github.com/crmbulk/crmbulk/connectors"
)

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
				keys, names = append(keys, t.values.Pick(u.slots)), append(names, name)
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
		_, wire := r.plan.wire(&r.form, connectors.Row{})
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
