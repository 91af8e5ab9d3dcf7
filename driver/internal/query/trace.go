package query

import (
	"cmp"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/sqlfront"
)

// relation is the columns of a table or a query.
type relation struct {
	columns []output
	// partial means that columns may be missing, and loose that they may be out of place.
	partial, loose bool
}

// output is a column of a relation. It has no source if it is computed.
type output struct {
	name   string
	source *ref
}

func (rel relation) find(name string) (source *ref, ok bool) {
	i := slices.IndexFunc(rel.columns, func(o output) bool { return strings.EqualFold(o.name, name) })
	if i < 0 {
		return nil, false
	}
	return rel.columns[i].source, true
}

// trace finds the table's column behind a mention, through any subqueries that
// pass it on as it is. It looks where SQLite does, and gives up if it is not sure.
func (sc *scope) trace(r *ref) {
	if r.field != nil || r.traced {
		return
	}
	if r.traced = true; r.item != nil {
		r.enter(r.item)
		return
	}
	for at := sc; at != nil; at = at.parent {
		if slices.ContainsFunc(at.items, r.enter) || slices.ContainsFunc(at.items, func(it *item) bool { return it.relation().partial }) {
			return
		}
		if at.results == nil || r.lo < at.results[len(at.results)-1].hi {
			continue
		}
		// The clauses after the results may use their aliases.
		if source, ok := at.relation().find(r.name); ok {
			if source != nil {
				r.item, r.origin, r.fenced = source.item, source.origin, true
			}
			return
		}
	}
}

// enter reports whether the item has the mentioned column, and ties the mention to it.
func (r *ref) enter(it *item) bool {
	source, ok := it.relation().find(r.name)
	if ok {
		r.item = it
		r.merged = r.merged || r.hi == r.lo+1 && it.scope.merges(r.name)
	}
	if source != nil {
		r.origin = source.origin
	}
	return ok
}

func (sc *scope) merges(name string) bool { return sc.natural || hasName(sc.using, name) }

func (it *item) relation() relation {
	if it.known == nil {
		it.known = &relation{partial: true} // for a CTE that names itself
		*it.known = it.describe()
	}
	return *it.known
}

func (it *item) describe() (rel relation) {
	switch {
	case it.stage != nil:
		for _, f := range it.stage.fields {
			if f.path == nil {
				rel.columns = append(rel.columns, output{f.name, &ref{item: it, origin: origin{stage: it.stage, field: f}}})
			}
		}
		return rel
	case it.inner != nil:
		return it.inner.passed(false)
	case it.cte == nil:
		return relation{partial: true}
	}
	query, renamed := it.cte.query, it.cte.columns
	if rel = query.passed(mentions(query.whole.text, it.cte.name) > 2); renamed == nil {
		return rel
	}
	columns := make([]output, len(renamed))
	for i, name := range renamed {
		if columns[i].name = name; rel.inPlace(len(renamed)) {
			columns[i].source = rel.columns[i].source
		}
	}
	return relation{columns: columns}
}

func (rel relation) inPlace(width int) bool {
	return !rel.partial && !rel.loose && len(rel.columns) == width
}

// passed returns the columns of a query as they are seen from outside it.
func (sc *scope) passed(shared bool) relation {
	rel := sc.relation()
	rel.columns = slices.Clone(rel.columns)
	fenced := shared || sc.compound || sc.arranged || sc.limit.text != nil || sc.aggregates()
	for i, o := range rel.columns {
		if o.source == nil {
			continue
		}
		source := *o.source
		source.fenced = source.fenced || fenced || source.merged || source.item == nil || source.item.scope != sc
		rel.columns[i].source = &source
	}
	for _, arm := range sc.later {
		other := arm.relation()
		for i, o := range rel.columns {
			if width := len(rel.columns); !rel.inPlace(width) || !other.inPlace(width) || !alike(o.source, other.columns[i].source) {
				rel.columns[i].source = nil
			}
		}
	}
	return rel
}

// alike reports whether a constant means the same beside either column.
func alike(a, b *ref) bool {
	if a == nil || b == nil || a.field == nil || b.field == nil {
		return false
	}
	x, y := a.field.column, b.field.column
	return x.Type == y.Type && affinity(x) == affinity(y) && collate(x) == collate(y) &&
		slices.EqualFunc(x.Options, y.Options, func(o, p connectors.Option) bool { return o.Value == p.Value && o.Label == p.Label })
}

// relation returns the results of one SELECT.
func (sc *scope) relation() relation {
	if sc.known != nil {
		return *sc.known
	}
	sc.known = &relation{partial: true}
	rel := relation{partial: sc.results == nil}
	for _, r := range sc.results {
		if items, ok := sc.star(r); ok {
			joined := len(items) > 1 && (sc.natural || sc.using != nil)
			for _, it := range items {
				part := it.relation()
				for _, o := range part.columns {
					if o.source != nil {
						o.source = &ref{item: it, origin: o.source.origin, merged: joined && sc.merges(o.name)}
					}
					rel.columns = append(rel.columns, o)
				}
				rel.partial, rel.loose = rel.partial || part.partial, rel.loose || part.loose || joined
			}
			continue
		}
		expression, alias := r.cutAlias()
		o := output{name: alias}
		if from := r.text.at(r.lo).ref; from != nil && from.hi == expression.hi {
			sc.trace(from)
			o = output{cmp.Or(alias, from.name), from}
		} else if alias == "" {
			rel.partial = true // SQLite names it, perhaps after a column in it.
		}
		rel.columns = append(rel.columns, o)
	}
	*sc.known = rel
	return rel
}

// mentions counts the uses of a name, other than as a qualifier.
func mentions(x *text, name string) (n int) {
	for i, t := range x.tokens {
		if t.Kind != sqlfront.Symbol && strings.EqualFold(t.Value(), name) && !x.is(i+1, ".") {
			n++
		}
	}
	return n
}
