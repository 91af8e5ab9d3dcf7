package query

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/sqlfront"
)

// read reads a constant as a write to the column would, but for its limits. If
// exact, the constant equals the one value returned, or none that can be stored.
func (c *comparer) read(side, o operand) (values []connectors.Value, exact bool) {
	column, in := side.column(), *o.constant
	for _, t := range o.tokens() {
		if index, ok := param(&t); ok {
			c.plan.params[index] = columnOf("", column)
		}
	}
	if in.Kind == connectors.Clear || in.Text == "" {
		return nil, true
	}
	loose := *column
	loose.Min, loose.Max, loose.MaxLength, loose.Scale = "", "", 0, connectors.AnyScale
	switch column.Type {
	case connectors.Text:
		if _, err := strconv.ParseInt(in.Text, 10, 64); in.Kind != connectors.Written && err != nil {
			return nil, false
		}
		loose.Normalize = nil
	case connectors.Integer:
		loose.Type = connectors.Decimal
	}
	v, fault := c.plan.engine.CRM.Options().Format.Convert(&loose, in)
	switch {
	case fault != nil && !side.wrapped && isSlip(column, in):
		c.err = &Error{side.ref.name, fault}
		return nil, false
	case fault != nil:
		return nil, isID(column)
	case v == connectors.Null || strings.Contains(string(v), "\x00"):
		return nil, false
	}
	literal := literalOf(column, v)
	if side.wrapped {
		literal += collate(column)
	}
	o.replace(literal)
	return []connectors.Value{v}, column.Type != connectors.Integer || isInteger(string(v))
}

// isSlip reports whether a constant that the column cannot take is surely a
// mistake. SQLite would let it pass, and <> or < would match every record. Text
// choices are spared, since records may hold options that were retired.
func isSlip(c *connectors.Column, in connectors.Input) bool {
	return isMoment(c.Type) || affinity(c) != "TEXT" && in.Kind == connectors.Written && !isInteger(in.Text)
}

// isOrdered reports whether a service and SQLite agree on what is less than v.
func isOrdered(c *connectors.Column, v connectors.Value) bool {
	return c.Type == connectors.Integer || isMoment(c.Type) || c.Type == connectors.Decimal && !isLong(string(v))
}

// right reads what left is compared with. It refuses a date without quotes, as
// SOQL has them: SQLite would subtract, and < would then match every record.
func (c *comparer) right(left operand, i int) (operand, bool) {
	x := left.text
	if column := left.column(); column != nil && isMoment(column.Type) && x.at(i).Kind == sqlfront.Number && x.is(i+1, "-", "/") {
		c.err = &Error{left.ref.name, fmt.Errorf("%s is compared with a number; write a date in quotes, like '2026-03-04'", left.ref.name)}
	}
	return c.plan.rightOperand(x, i)
}

// cases reads the constants of CASE column WHEN constant.
func (c *comparer) cases(left operand) {
	x := left.text
	for i, depth := left.hi, 1; depth > 0 && i < len(x.tokens); i = x.after(i) {
		switch {
		case x.is(i, "CASE"):
			depth++
		case x.is(i, "END"):
			depth--
		case x.is(i, "WHEN") && depth == 1:
			if o, ok := c.right(left, i+1); ok && x.is(o.hi, "THEN") {
				c.readIfConstant(left, o)
			}
		}
	}
}

// rows reads the constants that a row such as (a, b) is compared with.
func (c *comparer) rows(row span) {
	x, i := row.text, row.hi+1
	if x.is(i, "NOT") {
		i++
	}
	others := []span{row.sub(i+1, x.after(i+1))}
	if x.is(i, "IN") {
		list := x.inside(i + 1)
		if x.is(list.lo, "VALUES") {
			list.lo++
		}
		others = list.list()
	} else if _, compares := comparators[x.at(i).Text]; !compares {
		return
	}
	columns := row.list()
	for _, other := range others {
		values := x.inside(other.lo).list()
		if !x.is(other.lo, "(") || x.opensQuery(other.lo) || len(values) != len(columns) || len(columns) < 2 {
			continue
		}
		for n, column := range columns {
			if left, right := c.plan.operand(x, column.lo), c.plan.operand(x, values[n].lo); left.hi == column.hi && right.hi == values[n].hi {
				c.readIfConstant(left, right)
			}
		}
	}
}

func (c *comparer) readIfConstant(side, o operand) {
	if side.column() != nil && o.constant != nil {
		c.read(side, o)
	}
}
