package query

import (
	"strings"
	"time"

	"github.com/crmbulk/crmbulk/connectors"
)

// markUTC adds a Z to the times in UTC that SQLite computes for a write, which
// would otherwise be read in the user's time zone.
func (p *plan) markUTC(sc *scope) {
	if zone := p.engine.CRM.Options().Format.Zone; !p.Written || zone == nil || zone == time.UTC {
		return
	}
	for _, r := range sc.results {
		expression, _ := r.cutAlias()
		for _, v := range expression.alternatives() {
			if p.isUTC(v) {
				v.wrap("(", " || 'Z')")
			}
		}
	}
}

// alternatives lists the parts of an expression whose value it may pass on.
func (s span) alternatives() (all []span) {
	x := s.text
	var parts []span
	switch {
	case x.is(s.lo, "(") && !x.opensQuery(s.lo) && x.after(s.lo) == s.hi:
		parts = []span{x.inside(s.lo)}
	case x.is(s.lo, "COALESCE", "IFNULL", "IIF", "MIN", "MAX") && x.is(s.lo+1, "(") && x.afterCall(s.lo) == s.hi:
		parts = x.inside(s.lo + 1).list()
	case x.is(s.lo, "CASE"):
		for i := s.lo; i < s.hi; i = x.after(i) {
			if x.is(i, "THEN", "ELSE") {
				end := i + 1
				for end < s.hi && !x.is(end, "CASE", "WHEN", "ELSE", "END") {
					end = x.after(end)
				}
				parts = append(parts, s.sub(i+1, end))
			}
		}
	default:
		return []span{s}
	}
	for _, part := range parts {
		if part.lo < part.hi {
			all = append(all, part.alternatives()...)
		}
	}
	return all
}

// isUTC reports whether an expression spells the time now, or a date-time column's, without its zone.
func (p *plan) isUTC(s span) bool {
	x := s.text
	if x.is(s.lo, "CURRENT_TIMESTAMP") {
		return s.hi == s.lo+1
	}
	if !x.is(s.lo, "DATETIME") || !x.is(s.lo+1, "(") || x.after(s.lo+1) != s.hi || strings.Contains(strings.ToLower(s.written()), "localtime") {
		return false
	}
	first := p.operand(x, s.lo+2)
	if c := first.column(); c != nil {
		return c.Type == connectors.DateTime
	}
	return x.is(s.lo+2, ")") || first.constant != nil && strings.EqualFold(first.constant.Text, "now")
}
