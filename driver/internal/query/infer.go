package query

import (
	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/sqlfront"
)

// infer types the results that SQLite does not: the commonest functions of a column.
func (p *plan) infer(columns []Column) {
	results := p.top.results
	if p.top.compound || len(results) != len(columns) {
		return
	}
	for i, r := range results {
		if columns[i].Type == "" {
			p.inferOne(&columns[i], r)
		}
	}
}

// isPredicate reports whether an expression's last operator gives 1, 0 or NULL.
func (s span) isPredicate() bool {
	x, found := s.text, false
	for i := s.lo; i < s.hi; i = x.after(i) {
		if x.is(i, "CASE") {
			return false
		}
		_, compares := comparators[x.at(i).Text]
		found = found || compares || x.is(i, "AND", "OR", "NOT", "IS", "IN", "LIKE", "GLOB", "BETWEEN") || x.is(i, "EXISTS") && i == s.lo && x.after(i+1) == s.hi
	}
	return found
}

func literalType(t *token) string {
	switch {
	case t.Kind == sqlfront.String:
		return typeText
	case t.Kind == sqlfront.Number && isInteger(t.Text), t.Is("TRUE"), t.Is("FALSE"):
		return typeInteger
	}
	return ""
}

func (p *plan) inferOne(c *Column, r span) {
	x := r.text
	r, _ = r.cutAlias()
	if r.hi == r.lo+1 {
		c.Type = literalType(x.at(r.lo))
	}
	if r.isPredicate() {
		c.Type = typeInteger
		return
	}
	if !x.is(r.lo+1, "(") || x.afterCall(r.lo) != r.hi {
		return
	}
	first := p.operand(x, r.lo+2)
	source := first.column()
	if !x.is(first.hi, ",", ")") {
		source = nil
	}
	switch {
	case x.is(r.lo, "COUNT", "LENGTH"):
		c.Type = typeInteger
	case x.is(r.lo, "AVG", "TOTAL", "ROUND"):
		c.Type = typeReal
	case x.is(r.lo, "CAST") && x.is(r.hi-3, "AS"):
		if t := localType(x.at(r.hi - 2).Text); t == typeText || t == typeInteger || t == typeReal {
			c.Type = t
		}
	case source == nil:
	case x.is(r.lo, "MIN", "MAX") && x.is(first.hi, ")"):
		*c = columnOf(c.Name, source)
	case x.is(r.lo, "SUM") && source.Type == connectors.Integer:
		c.Type = typeInteger
	case source.Type != connectors.Decimal:
	case x.is(r.lo, "SUM", "COALESCE", "IFNULL"):
		c.Type = typeDecimal
	}
}
