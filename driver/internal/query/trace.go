package query

import (
	"cmp"
	"strings"

	"github.com/crmbulk/crmbulk/sqlfront"
)

// trace finds the field behind a mention of a subquery's column, where the
// subquery passes that field on as it is.
func (sc *scope) trace(r *ref, depth int) {
	if r.field != nil || depth > sqlfront.MaxDepth { // a CTE may name itself
		return
	}
	it := r.item
	if it == nil && len(sc.items) == 1 {
		it = sc.items[0]
	}
	if it == nil {
		return
	}
	inner, shared := it.inner, false
	if it.cte != nil {
		inner = it.cte.query
		shared = inner != nil && mentions(inner.whole.text, it.cte.name) > 2
	}
	if inner == nil || inner.compound {
		return
	}
	if from := inner.result(r.name, depth); from != nil && from.field != nil {
		r.item, r.stage, r.field = it, from.stage, from.field
		r.fenced = shared || from.fenced || from.merged || from.item.scope != inner || inner.arranged || inner.limit.text != nil || inner.aggregates()
	}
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

// result returns the column that is the scope's first result of this name.
func (sc *scope) result(name string, depth int) *ref {
	for _, r := range sc.results {
		if items, ok := sc.star(r); ok {
			if len(items) != 1 {
				return nil
			}
			from := &ref{name: name, item: items[0], stage: items[0].stage}
			if from.stage == nil {
				sc.trace(from, depth+1)
				return from
			}
			if from.field = from.stage.byName[strings.ToLower(name)]; from.field != nil && from.field.path == nil {
				return from
			}
			continue
		}
		expression, alias := r.cutAlias()
		from := r.text.at(r.lo).ref
		if from != nil && from.hi != expression.hi {
			from = nil
		}
		if from != nil {
			alias = cmp.Or(alias, from.name)
		}
		if strings.EqualFold(alias, name) {
			if from != nil {
				sc.trace(from, depth+1)
			}
			return from
		}
	}
	return nil
}
