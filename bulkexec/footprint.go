package bulkexec

import (
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/bulkexec/internal/match"
	"github.com/crmbulk/crmbulk/bulkexec/internal/order"
	"github.com/crmbulk/crmbulk/bulkexec/internal/packed"
	"github.com/crmbulk/crmbulk/connectors"
)

// footprint is how a plan's rows claim names.
type footprint struct {
	ways int // of the plan's table, when this was worked out
	uses []keyUse
	// access covers the plan's own table and those of its parents.
	access map[*tableState]order.Access
	// cascades are the tables whose deletes may delete the plan's records, or
	// free the unique values that it takes.
	cascades []*tableState
}

// keyUse is one name that a row claims, if it gives all its values.
type keyUse struct {
	way *way
	// table is nil for an id.
	table   *connectors.Table
	columns []*connectors.Column
	slots   []int
	mode    order.Mode
}

// name returns the name that a row with these values claims.
func (u *keyUse) name(values packed.Values) (order.Name, bool) {
	for _, slot := range u.slots {
		if !given(values.At(slot)) {
			return 0, false
		}
	}
	if len(u.slots) == 1 {
		return u.way.name(u.columns[0].KeyForm(values.At(u.slots[0]))), true
	}
	return u.way.name(match.KeyText(u.columns, values.Pick(u.slots))), true
}

// matchUse is the plan's use of its own key, with columns in the way's order.
func (p *Plan) matchUse() keyUse {
	u := keyUse{way: p.matchWay, table: p.Table, mode: order.Exclusive}
	byName := func(a, b field) int { return strings.Compare(a.column.Name, b.column.Name) }
	for _, f := range slices.SortedFunc(slices.Values(p.match), byName) {
		if f.link == nil {
			u.columns, u.slots = append(u.columns, f.column), append(u.slots, f.slot)
		} else {
			u.columns, u.slots = append(u.columns, f.link.keys[0].columns...), append(u.slots, f.link.keys[0].slots...)
		}
	}
	return u
}

// trace works out the plan's footprint for the ways that its table has now.
func (e *Executor) trace(p *Plan) {
	fp := footprint{ways: len(p.state.ways), access: map[*tableState]order.Access{}}
	var own order.Access
	id := p.state.ways[0]
	if p.matchWay != nil {
		fp.uses, own.Matches = append(fp.uses, p.matchUse()), p.matchWay.bit
		if p.matchWay.opaque {
			own.Blind = p.matchWay.bit
		}
	}
	if p.newID >= 0 {
		fp.uses = append(fp.uses, keyUse{way: id, columns: []*connectors.Column{p.Table.ID}, slots: []int{p.newID}, mode: order.Exclusive})
		own.Takes = id.bit
	}
	if p.Op == connectors.Delete {
		own.Frees = ^own.Matches
	}
	for _, w := range p.state.ways[1:] {
		if p.Op <= connectors.Upsert && w != p.matchWay {
			p.traceValues(w, connectors.Insert, &fp, &own)
		}
		if p.Op == connectors.Upsert || p.Op == connectors.Update {
			p.traceValues(w, connectors.Update, &fp, &own)
		}
	}
	fp.access[p.state] = own

	reads := func(u keyUse) {
		fp.uses = append(fp.uses, u)
		a := fp.access[u.way.table]
		a.Reads |= u.way.bit
		fp.access[u.way.table] = a
	}
	for _, l := range p.links {
		for _, k := range l.keys {
			reads(k.use(l))
		}
	}
	for _, f := range p.fields {
		if f.link == nil {
			for _, target := range f.column.Targets {
				reads(keyUse{way: e.table(target.Table).ways[0], columns: []*connectors.Column{f.column}, slots: []int{f.slot}})
			}
		}
	}
	for _, c := range p.Table.Columns {
		for _, target := range c.Targets {
			if t := e.table(target.Table); c.Cascades && (p.Op != connectors.Insert || own.Takes != 0) && t != p.state && !slices.Contains(fp.cascades, t) {
				fp.cascades = append(fp.cascades, t)
			}
		}
	}
	p.footprint = fp
}

// mayMeet reports whether the plan's rows may concern the record of an earlier
// plan's row without sharing a name with it. That row claimed its names when
// its table had so many ways.
func (p *Plan) mayMeet(earlier *Plan, ways int) bool {
	for t, a := range p.footprint.access {
		b, shared := earlier.footprint.access[t]
		if !shared {
			continue
		}
		if a != b && order.Crosses(a, b) || a.Frees&a.Reads != 0 || t == earlier.state && (a.Matches|a.Reads)>>ways != 0 {
			return true
		}
	}
	return earlier.Op == connectors.Delete && slices.Contains(p.footprint.cascades, earlier.state) ||
		p.Op == connectors.Delete && slices.Contains(earlier.footprint.cascades, p.state)
}

func (k *parentKey) use(l *link) keyUse {
	if k.table == nil {
		return keyUse{way: k.way, columns: []*connectors.Column{l.column}, slots: k.slots}
	}
	return keyUse{way: k.way, table: k.table, columns: k.columns, slots: k.slots}
}

// traceValues adds what the plan does to a way's values when it is sent as op.
func (p *Plan) traceValues(w *way, op connectors.Op, fp *footprint, own *order.Access) {
	u := keyUse{way: w, table: p.Table, mode: order.Shared}
	if w.unique {
		u.mode = order.Exclusive
	}
	sets, named := false, !w.opaque
	for _, name := range w.columns {
		fields := p.fields
		i := slices.IndexFunc(fields, func(f field) bool { return f.column.Name == name && f.writes(op) })
		if sets = sets || i >= 0; i < 0 {
			fields = p.match
			i = slices.IndexFunc(fields, func(f field) bool { return f.column.Name == name })
		}
		switch {
		case i < 0 && op == connectors.Insert:
			return // the new record has no value for this key
		case i < 0 || fields[i].link != nil && !fields[i].link.probe:
			named = false
		case fields[i].link != nil:
			u.columns, u.slots = append(u.columns, fields[i].column), append(u.slots, fields[i].link.keys[0].slots[0])
		default:
			u.columns, u.slots = append(u.columns, fields[i].column), append(u.slots, fields[i].slot)
		}
	}
	if !sets {
		return
	}
	if op == connectors.Update && w != p.matchWay {
		own.Frees |= w.bit
	}
	if w.unique {
		own.Takes |= w.bit
	}
	same := func(o keyUse) bool { return o.way == w && slices.Equal(o.slots, u.slots) }
	if !named {
		own.Blind |= w.bit
	} else if !slices.ContainsFunc(fp.uses, same) {
		fp.uses = append(fp.uses, u)
	}
}
