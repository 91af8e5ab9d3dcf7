package query

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/sqlfront"
)

// substitute gives SQLite the forms of numbers and functions that lose nothing.
func substitute(s span) {
	x := s.text
	for i := s.lo; i < s.hi; i++ {
		switch t := x.at(i); {
		case t.scope == nil || t.out != t.Text:
		case x.is(i, "UPPER", "LOWER") && x.is(i+1, "("):
			t.out = "crm_" + t.Text
		case t.Kind == sqlfront.Number && !isInteger(t.Text) && isPlainNumber(t.Text) && isLong(t.Text):
			if x.is(i-1, "-") && x.is(i-2, "(") {
				s.sub(i-1, i+1).replace(longNumber("-" + t.Text))
			} else {
				t.out = longNumber(t.Text)
			}
		}
	}
}

// roundSums takes the errors of floating point out of each sum of a decimal
// column, so that it equals the exact sum wherever it is used.
func (p *plan) roundSums(s span) {
	x := s.text
	for i := s.lo; i < s.hi; i++ {
		if x.at(i).scope == nil || !x.is(i, "SUM", "TOTAL") || !x.is(i+1, "(") {
			continue
		}
		o := p.operand(x, i+2)
		if c := o.column(); c != nil && c.Type == connectors.Decimal && o.hi == x.at(i+1).pair {
			s.sub(i, x.afterCall(i)).wrap("crm_rounded(", fmt.Sprintf(", %d)", c.Scale))
		}
	}
}

// star returns the items that a result such as * or a.* stands for.
func (sc *scope) star(r span) (items []*item, ok bool) {
	x := r.text
	switch {
	case !x.is(r.hi-1, "*"):
		return nil, false
	case r.hi-r.lo == 1:
		return sc.items, true
	}
	if it := sc.find(x.at(r.hi - 3).Value()); it != nil {
		return []*item{it}, true
	}
	return nil, false
}

// widen gives stages the columns that no name in the statement asks for.
func (sc *scope) widen() {
	for _, it := range sc.items {
		if st := it.stage; st != nil && sc.natural {
			st.addAll()
		} else if st != nil {
			for _, name := range sc.using {
				st.offer(name)
			}
		}
	}
	for _, r := range sc.results {
		items, ok := sc.star(r)
		if ok && !sc.compound && !sc.arranged && r.text.is(sc.whole.lo-2, "EXISTS") {
			r.replace("1")
			continue
		}
		for _, it := range items {
			if it.stage != nil {
				it.stage.addAll()
			}
		}
	}
}

// keepResults keeps the fields of lookup.column out of *, and the changes to an
// expression out of its column's name.
func (sc *scope) keepResults() error {
	for _, r := range sc.results {
		x := r.text
		if items, ok := sc.star(r); ok {
			if err := sc.expand(r, items); err != nil {
				return err
			}
		} else if ref := x.at(r.lo).ref; ref != nil && ref.hi == r.hi {
			if r.edited() {
				r.append(" AS " + quote(ref.name))
			}
		} else if r.edited() && !r.hasAlias() {
			r.append(" AS " + quote(r.written()))
		}
	}
	return nil
}

func (sc *scope) expand(r span, items []*item) error {
	hasPath := func(it *item) bool {
		return it.stage != nil && slices.ContainsFunc(it.stage.fields, func(f *field) bool { return f.path != nil })
	}
	if r.edited() || !slices.ContainsFunc(items, hasPath) {
		return nil
	}
	var columns []string
	for _, it := range items {
		if it.alias == "" || len(items) > 1 && (sc.natural || sc.using != nil) {
			return &Error{Err: errors.New("* cannot stand beside lookup.column in this join; list the columns, or write table.* for each table")}
		}
		if it.stage == nil {
			columns = append(columns, quote(it.alias)+".*")
			continue
		}
		for _, f := range it.stage.fields {
			if f.path == nil {
				columns = append(columns, quote(it.alias)+"."+quote(f.name))
			}
		}
	}
	r.replace(strings.Join(columns, ", "))
	return nil
}

// cutAlias divides a result into its expression and any alias.
func (s span) cutAlias() (expression span, alias string) {
	if s.hasAlias() {
		alias = s.text.at(s.hi - 1).Value()
		if s.hi--; s.text.is(s.hi-1, "AS") {
			s.hi--
		}
	}
	return s, alias
}

// hasAlias reports whether a result ends in a name that follows its expression.
func (s span) hasAlias() bool {
	x, last := s.text, s.hi-1
	if t := x.at(last); last == s.lo || !t.IsName() && t.Kind != sqlfront.String || x.is(last, "END", "NULL", "ISNULL", "NOTNULL") {
		return false
	}
	if x.at(last-1).Kind == sqlfront.Symbol {
		return x.is(last-1, ")")
	}
	return !x.is(last-1, "AND", "OR", "NOT", "IS", "IN", "LIKE", "GLOB", "ESCAPE", "COLLATE", "FROM", "OVER")
}
