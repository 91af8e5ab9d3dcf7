package query

import (
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/driver/internal/bind"
	"github.com/crmbulk/crmbulk/sqlfront"
)

// test is a comparison of a column, with what it implies about records.
type test struct {
	span
	implies []implied
}

// implied holds of every record of a stage for which a test is true.
type implied struct {
	ref *ref
	connectors.Cond
	// The values of an In may instead be those of another column, or a subquery's.
	other *ref
	sub   *scope
}

// operand is a column, a constant, or a function that returns one of a column's values.
type operand struct {
	span
	ref      *ref
	wrapped  bool
	constant *connectors.Input
}

func (o operand) column() *connectors.Column {
	if o.ref == nil || o.ref.field == nil {
		return nil
	}
	return o.ref.field.column
}

// operand reads the operand at i. Its span is empty if there is none.
func (p *plan) operand(x *text, i int) operand {
	t, o := x.at(i), operand{span: span{x, i, i + 1}}
	index, isParam := param(t)
	switch {
	case isParam && index < len(p.Args):
		o.constant = new(bind.Input(p.Args[index]))
	case t.Kind == sqlfront.String:
		o.constant = new(connectors.TextInput(t.Value()))
	case t.Kind == sqlfront.Number && !strings.ContainsAny(t.Text, "xX_"):
		o.constant = &connectors.Input{Kind: connectors.Number, Text: t.Text}
	case t.Is("-") && x.at(i+1).Kind == sqlfront.Number && !strings.ContainsAny(x.at(i+1).Text, "xX_"):
		o.constant, o.hi = &connectors.Input{Kind: connectors.Number, Text: "-" + x.at(i+1).Text}, i+2
	case x.is(i, "TRUE", "FALSE"):
		o.constant = new(connectors.BoolInput(t.Is("TRUE")))
	case t.Is("NULL"):
		o.constant = &connectors.Input{Kind: connectors.Clear}
	case t.ref != nil:
		o.ref, o.span = t.ref, t.ref.span
	case t.Is("(") && t.sub == nil:
		inner := p.operand(x, i+1)
		if inner.hi == t.pair {
			inner.span = span{x, i, t.pair + 1}
			return inner
		}
		o.hi = i
	case x.is(i, "MIN", "MAX", "COALESCE", "IFNULL") && x.is(i+1, "(") && x.at(i+2).ref != nil && x.is(x.at(i+2).ref.hi, ",", ")"):
		o.ref, o.wrapped, o.hi = x.at(i+2).ref, true, x.after(i+1)
	default:
		o.hi = i
	}
	return o
}

// rightOperand is operand for one that no tighter operator follows.
func (p *plan) rightOperand(x *text, i int) (o operand, ok bool) {
	o = p.operand(x, i)
	return o, o.hi > i && !x.is(o.hi, "COLLATE") && (x.at(o.hi).Kind != sqlfront.Symbol || x.is(o.hi, ")", ","))
}

// comparisons finds the tests of a text, and rewrites their constants in the
// form that the stages hold. It does so whether or not they go to the service.
func (p *plan) comparisons(s span) error {
	x := s.text
	for i := s.lo; i < s.hi; i++ {
		if x.at(i).scope == nil || !x.is(i-1, "CASE", "(", ",", "AND", "OR", "NOT", "WHEN", "THEN", "ELSE", "WHERE", "ON", "HAVING", "SELECT", "DISTINCT", "BY") {
			continue
		}
		left := p.operand(x, i)
		c := comparer{plan: p, test: test{span: left.span}}
		switch {
		case left.hi > i && x.is(i-1, "CASE") && x.is(left.hi, "WHEN"):
			c.cases(left)
		case left.hi > i:
			c.compare(left)
		case x.is(i, "(") && !x.opensQuery(i):
			c.rows(x.inside(i))
		}
		if c.err != nil {
			return c.err
		}
		if c.implies != nil {
			x.at(i).test = &c.test
		}
	}
	return nil
}

// comparer reads one comparison.
type comparer struct {
	plan *plan
	test
	err error
}

// comparators maps each operator to its meaning, and to that with its sides swapped.
var comparators = map[string][2]connectors.CondOp{
	"=": {connectors.In, connectors.In}, "==": {connectors.In, connectors.In},
	"<>": {connectors.NotEqual, connectors.NotEqual}, "!=": {connectors.NotEqual, connectors.NotEqual},
	"<": {connectors.Less, connectors.Greater}, "<=": {connectors.LessOrEqual, connectors.GreaterOrEqual},
	">": {connectors.Greater, connectors.Less}, ">=": {connectors.GreaterOrEqual, connectors.LessOrEqual},
}

func (c *comparer) compare(left operand) {
	x, i := left.text, left.hi
	if ops, ok := comparators[x.at(i).Text]; ok {
		if right, ok := c.right(left, i+1); ok {
			c.hi = right.hi
			c.relate(left, ops[0], right)
			c.relate(right, ops[1], left)
			c.compareAsText(left, right, ops[0])
			c.compareAsText(right, left, ops[1])
		}
		return
	}
	if x.is(i, "IS") {
		c.is(left)
		return
	}
	negated := x.is(i, "NOT")
	if negated {
		i++
	}
	switch {
	case x.is(i, "IN") && x.is(i+1, "("):
		c.in(left, i+1)
	case x.is(i, "BETWEEN"):
		if low, ok := c.right(left, i+1); ok && x.is(low.hi, "AND") {
			c.relate(left, connectors.GreaterOrEqual, low)
			if high, ok := c.right(left, low.hi+1); ok {
				c.hi = high.hi
				c.relate(left, connectors.LessOrEqual, high)
				if left.constant != nil && alike(low.ref, high.ref) {
					c.read(low, left)
				}
			}
		}
	case x.is(i, "LIKE"):
		if pattern, ok := c.plan.rightOperand(x, i+1); ok {
			c.hi = pattern.hi
			c.like(left, pattern)
		}
	}
	if negated {
		c.implies = nil
	}
}

func (c *comparer) imply(o operand, i implied) {
	if i.ref, i.Column = o.ref, o.column(); i.Column != nil && !o.wrapped && !o.ref.merged && !o.ref.fenced && o.ref.field.path == nil {
		c.implies = append(c.implies, i)
	}
}

// relate deals with one side of a comparison, if that side is a fetched column.
func (c *comparer) relate(o operand, op connectors.CondOp, other operand) {
	column := o.column()
	switch {
	case column == nil:
	case other.constant != nil:
		values, exact := c.read(o, other)
		if exact && (op == connectors.In || values != nil && (op == connectors.NotEqual || isOrdered(column, values[0]))) {
			c.imply(o, implied{Cond: connectors.Cond{Op: op, Values: values}})
		}
	case other.column() == nil:
		o.collateForeign()
		fallthrough
	default:
		if op == connectors.In && !other.wrapped && (other.column() == nil || collate(other.column()) == collate(column)) {
			c.imply(o, implied{other: other.ref})
		}
	}
}

func (c *comparer) is(left operand) {
	x, i, op := left.text, left.hi+1, connectors.IsNull
	if x.is(i, "NOT") {
		i, op = i+1, connectors.NotNull
	}
	if x.is(i, "DISTINCT") {
		i += 2
	}
	right, ok := c.plan.rightOperand(x, i)
	switch {
	case !ok || x.is(i, "TRUE", "FALSE"):
	case x.is(i, "NULL") && !x.is(i-1, "FROM"):
		c.hi = right.hi
		c.imply(left, implied{Cond: connectors.Cond{Op: op}})
	default:
		c.relate(left, connectors.In, right)
		c.relate(right, connectors.In, left)
		c.implies = nil
	}
}

func (c *comparer) in(left operand, open int) {
	x := left.text
	c.hi = x.after(open)
	if sub := x.at(open).sub; sub != nil {
		c.imply(left, implied{sub: sub})
		c.matchSubquery(left, sub)
		return
	}
	if left.column() == nil {
		return
	}
	var all []connectors.Value
	whole := true
	for _, entry := range x.inside(open).list() {
		o, _ := c.right(left, entry.lo)
		if o.constant == nil || o.hi != entry.hi {
			whole = false
			continue
		}
		values, exact := c.read(left, o)
		all, whole = append(all, values...), whole && exact
	}
	if whole {
		c.imply(left, implied{Cond: connectors.Cond{Values: all}})
	}
}

func (c *comparer) like(left, pattern operand) {
	if column := left.column(); column != nil && column.Type == connectors.Text && pattern.constant != nil && pattern.constant.Kind == connectors.Written {
		prefix := pattern.constant.Text
		if i := strings.IndexAny(prefix, "%_\x00"); i >= 0 {
			prefix = prefix[:i]
		}
		if prefix != "" {
			c.imply(left, implied{Cond: connectors.Cond{Op: connectors.HasPrefix, Values: []connectors.Value{connectors.Value(prefix)}}})
		}
	}
}
