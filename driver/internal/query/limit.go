package query

import (
	"context"
	"regexp"
	"strconv"

	"github.com/crmbulk/crmbulk/sqlfront"
)

// wanted returns the LIMIT and OFFSET of a SELECT whose answer is the first
// rows that its one table yields.
func (p *plan) wanted(st *stage) (limit, offset int, ok bool) {
	sc := st.item.scope
	x := sc.whole.text
	if sc.limit.text == nil || len(sc.items) > 1 || sc.compound || sc.arranged || sc.aggregates() || !repeatable(sc.whole) ||
		!x.is(sc.whole.lo, "SELECT") || sc.whole.sub(sc.whole.lo+1, sc.whole.hi).has("SELECT") {
		return 0, 0, false
	}
	return p.limit(sc)
}

// limit reads a LIMIT and an OFFSET that are constants.
func (p *plan) limit(sc *scope) (limit, offset int, ok bool) {
	s, x := sc.limit, sc.limit.text
	if x == nil {
		return 0, 0, false
	}
	number := func(i int) int {
		if o := p.operand(x, i); o.constant != nil && o.hi == i+1 {
			if n, err := strconv.ParseInt(o.constant.Text, 10, 31); err == nil {
				return int(n)
			}
		}
		return -1
	}
	switch limit = number(s.lo); {
	case s.hi-s.lo == 1:
	case s.hi-s.lo == 3 && x.is(s.lo+1, "OFFSET"):
		offset = number(s.lo + 2)
	case s.hi-s.lo == 3 && x.is(s.lo+1, ","):
		limit, offset = number(s.lo+2), limit
	default:
		return 0, 0, false
	}
	return limit, offset, limit >= 0 && offset >= 0
}

// satisfied reports whether the stage's SELECT already yields its LIMIT of rows.
func (p *plan) satisfied(ctx context.Context, st *stage, limit int) (enough bool) {
	_, _, err := p.db.query(ctx, "SELECT count(*) FROM ("+st.item.scope.whole.String()+")", p.bound, func(row []any) error {
		enough = row[0] == int64(limit)
		return nil
	})
	// Long decimals are not in their order until the stage is complete.
	return enough && err == nil && len(p.digits.moved) == 0
}

// aggregateNames are SQLite's own aggregate functions, but for MIN and MAX.
var aggregateNames = regexp.MustCompile(`(?i)^(avg|count|sum|total|group_concat|string_agg|median|percentile\w*|jsonb?_group_\w+)$`)

// aggregates reports whether a result of the scope is computed from several rows.
func (sc *scope) aggregates() bool {
	for _, r := range sc.results {
		x := r.text
		for i := r.lo; i < r.hi; i++ {
			t := x.at(i)
			if t.scope != sc || t.Kind == sqlfront.Symbol {
				continue
			}
			name := t.Value()
			extreme := hasName([]string{"min", "max"}, name) && len(x.inside(i+1).list()) == 1
			if x.is(i, "OVER") && x.is(i-1, ")") || x.is(i+1, "(") && (extreme || aggregateNames.MatchString(name)) {
				return true
			}
		}
	}
	return false
}
