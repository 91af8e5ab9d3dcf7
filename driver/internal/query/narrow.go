package query

import (
	"context"

	"github.com/crmbulk/crmbulk/connectors"
)

// narrow gives each stage the conditions that hold of every record that
// matters to the answer.
func (p *plan) narrow(ctx context.Context) {
	for _, sc := range p.scopes {
		if limit, offset, ok := p.limit(sc); ok && limit+offset == 0 && !sc.compound {
			sc.needsNothing()
		}
		for _, c := range sc.conditions {
			terms, whole := conjuncts(c.span)
			for _, term := range terms {
				t := term.text.at(term.lo).test
				if t == nil || t.hi != term.hi {
					if whole = false; c.joins == nil && p.neverHolds(ctx, term) {
						sc.needsNothing()
					}
					continue
				}
				for _, i := range t.implies {
					// A subquery's own outer join may be what made the NULL.
					if it, st := i.ref.item, i.ref.stage; it.scope == sc && c.narrows(it, i.Op) && (it.stage == st || i.Op != connectors.IsNull) {
						st.implied = append(st.implied, i)
					}
				}
			}
			for _, it := range sc.items {
				if it.stage != nil && !whole {
					it.stage.sifted = true
				}
			}
		}
	}
}

// neverHolds reports whether a term is one such as 1 = 0, by which tools ask for
// a table's columns.
func (p *plan) neverHolds(ctx context.Context, term span) (never bool) {
	for _, t := range term.tokens() {
		if t.IsName() && !t.Is("FALSE") && !t.Is("NULL") {
			return false
		}
	}
	_, _, err := p.db.query(ctx, "SELECT count(*) WHERE "+term.String(), p.bound, func(row []any) error {
		never = row[0] == int64(0)
		return nil
	})
	return never && err == nil
}

// needsNothing leaves the stages of a FROM clause empty.
func (sc *scope) needsNothing() {
	for _, it := range sc.items {
		if it.stage != nil {
			it.stage.needless = true
		} else if it.inner != nil {
			it.inner.needsNothing()
		}
	}
}

// narrows reports whether the records of an item that fail a term of the
// condition can be left out. An outer join puts a row of NULLs in place of
// missing records: WHERE drops that row too, unless it asks for NULL. ON drops
// no row of the side that an outer join keeps.
func (c condition) narrows(it *item, op connectors.CondOp) bool {
	tangled := it.scope.tangled
	if c.joins == nil || c.joins != it && !c.joins.optional && !tangled {
		return op != connectors.IsNull || !it.optional && !tangled
	}
	return c.joins == it && !tangled
}

// conjuncts splits a condition at AND. It gives no term for a part joined by OR.
func conjuncts(s span) (terms []span, whole bool) {
	x := s.text
	var parts []span
	start, cases, betweens := s.lo, 0, 0
	for i := s.lo; i < s.hi; i = x.after(i) {
		switch {
		case x.is(i, "CASE"):
			cases++
		case cases > 0:
			if x.is(i, "END") {
				cases--
			}
		case x.is(i, "OR"):
			return nil, false
		case x.is(i, "BETWEEN"):
			betweens++
		case x.is(i, "AND") && betweens > 0:
			betweens--
		case x.is(i, "AND"):
			parts, start = append(parts, s.sub(start, i)), i+1
		}
	}
	whole = true
	for _, part := range append(parts, s.sub(start, s.hi)) {
		if x.is(part.lo, "(") && !x.opensQuery(part.lo) && x.after(part.lo) == part.hi {
			inner, all := conjuncts(x.inside(part.lo))
			terms, whole = append(terms, inner...), whole && all
		} else {
			terms = append(terms, part)
		}
	}
	return terms, whole
}
