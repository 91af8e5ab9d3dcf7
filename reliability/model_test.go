package reliability_test

import (
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
)

// record is a record of the model, or of a snapshot of the emulator.
type record struct {
	values [columns]string // the id is empty while it is not known
	parent *record
	gone   bool
	// loose is true if a row's later steps may or may not have run.
	loose bool
}

// world is a CRM that takes one row at a time.
type world struct {
	cascades bool
	tables   [2][]*record
}

func (w *world) clone() *world {
	c, twins := &world{cascades: w.cascades}, map[*record]*record{}
	for t, records := range w.tables {
		for _, r := range records {
			twin := *r
			twins[r], c.tables[t] = &twin, append(c.tables[t], &twin)
		}
	}
	for r, twin := range twins {
		twin.parent = twins[r.parent]
	}
	return c
}

func (w *world) find(table int, c column, value string) (found []*record) {
	for _, r := range w.tables[table] {
		if value != "" && r.values[c] == value {
			found = append(found, r)
		}
	}
	return found
}

// count tells how often a tag has been written to the records that remain.
func (w *world) count(table int, tag string) (n int) {
	for _, r := range w.tables[table] {
		n += strings.Count(r.values[history]+"/", "/"+tag+"/")
	}
	return n
}

// effect is what a row would do now.
type effect struct {
	target, parent *record
	// refusal is why it would not be written, if so.
	refusal string
}

const (
	missing   = "no record"
	duplicate = "duplicate"
	exists    = "exists"
	noParent  = " not one parent"
)

func (w *world) predict(r *row) (e effect) {
	if r.op != connectors.Insert {
		switch found := w.find(r.table, r.by, r.match); {
		case len(found) > 1:
			e.refusal = "several records"
		case len(found) == 1:
			e.target = found[0]
		case r.op != connectors.Upsert:
			e.refusal = missing
		}
	}
	if r.values[parent] != "" {
		if found := w.find(accounts, r.parentBy, r.values[parent]); len(found) == 1 {
			e.parent = found[0]
		} else {
			e.refusal += noParent
		}
	}
	if r.keepExisting && e.target != nil {
		e.refusal += exists
	} else if len(r.values[note]) > 1 {
		e.refusal += " bad note"
	}
	for _, c := range []column{id, key, code} {
		if found := w.find(r.table, c, r.values[c]); len(found) > 0 && found[0] != e.target && (e.refusal == "" || e.refusal == noParent) {
			e.refusal += duplicate
		}
	}
	return e
}

// apply writes a row, and returns its record and whether that changed.
func (w *world) apply(r *row, e effect) (target *record, changed bool) {
	target = e.target
	if r.op == connectors.Delete {
		w.remove(r.table, target)
		return target, true
	}
	if target == nil {
		target = &record{}
		if w.tables[r.table] = append(w.tables[r.table], target); r.op == connectors.Upsert {
			target.values[r.by] = r.match
		}
	}
	before := *target
	for _, c := range r.sets {
		switch {
		case c == parent:
			target.parent = e.parent
		case c == state && r.values[c] == "0":
			target.values[c] = ""
		default:
			target.values[c] = r.values[c]
		}
	}
	target.values[history] = extend(target.values[history], r.values[tag])
	return target, before != *target && !target.loose
}

func (w *world) remove(table int, target *record) {
	target.gone = true
	w.tables[table] = slices.DeleteFunc(w.tables[table], func(r *record) bool { return r.gone })
	for t := range w.tables {
		for _, child := range slices.Clone(w.tables[t]) {
			if child.parent != target {
				continue
			}
			if child.parent = nil; t == contacts && w.cascades {
				w.remove(t, child)
			}
		}
	}
}

// snapshot reads the emulator's records, without going through the driver.
func (o *org) snapshot() *world {
	w, byID := &world{cascades: o.cascades}, map[string]*record{}
	for t, table := range o.tables {
		for _, stored := range o.Records(table.name) {
			r := &record{}
			for c, name := range table.columns {
				r.values[c] = stored[name]
			}
			if r.values[state] == "0" {
				r.values[state] = ""
			}
			if w.tables[t] = append(w.tables[t], r); t == accounts {
				byID[r.values[id]] = r
			}
		}
	}
	parents := map[string]string{}
	if o.name == "hubspot" { // it keeps associations apart from the records
		for _, link := range o.Records("hubspot-links") {
			if labels := strings.Split(link["labels"], ";"); slices.Contains(labels, "1") || slices.Contains(labels, "14") {
				parents[link["from"]] = link["to"]
			}
		}
	}
	for t, records := range w.tables {
		for _, r := range records {
			r.parent = byID[r.values[parent]+parents[[...]string{"0-2/", "0-1/"}[t]+r.values[id]]]
			r.values[parent] = ""
		}
	}
	return w
}
