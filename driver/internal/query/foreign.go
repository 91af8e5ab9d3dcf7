package query

import (
	"cmp"
	"context"

	"github.com/crmbulk/crmbulk/connectors"
)

// A user's own tables spell keys in their own way: a GUID in capitals, a
// Salesforce id of 15 characters, a code as an integer. This file has them match
// the CRM's, since NOT IN would otherwise select every record.

// describeLocal notes the columns of a local table. If there is no such table, SQLite says so later.
func (p *plan) describeLocal(ctx context.Context, it *item) error {
	d, err := p.engine.Locals.acquire(ctx)
	if err != nil {
		return err
	}
	defer p.engine.Locals.release()
	names, declared, err := d.header(ctx, "SELECT * FROM "+it.table, nil)
	it.known = &relation{partial: err != nil}
	for i, name := range names {
		t := localType(declared[i])
		numeric := t == typeInteger || t == typeDecimal || t == typeReal
		it.known.columns = append(it.known.columns, output{name, &ref{item: it, origin: origin{numeric: numeric}}})
	}
	return nil
}

func isID(c *connectors.Column) bool { return c.Type == connectors.ID || c.Type == connectors.Lookup }

// collateForeign has a fetched column decide how it compares with values from
// elsewhere. SQLite would take the collation of whichever is on the left.
func (o operand) collateForeign() {
	if o.ref.order = collate(o.column()); isID(o.column()) {
		o.ref.order = " COLLATE crm_id"
	}
	o.append(o.ref.order)
}

// compareIDs orders ids by the spelling in which the service keeps them.
func (d *db) compareIDs(a, b string) int {
	if a == b {
		return 0
	}
	return cmp.Compare(d.spellID(a), d.spellID(b))
}

// spellID returns the service's spelling of an id, and anything else as it is.
func (p *plan) spellID(s string) string {
	for _, st := range p.stages {
		if st.listing == nil {
			id, _ := st.table.ID.Canonical(s)
			return cmp.Or(string(id), s)
		}
	}
	return s
}

// textBeside reports whether o is a fetched column of text, and other a column of numbers.
func (o operand) textBeside(other operand) bool {
	text, number := o.column(), other.column()
	return text != nil && (text.Type == connectors.Text || isID(text)) && other.ref != nil &&
		(other.ref.numeric || number != nil && (number.Type == connectors.Integer || number.Type == connectors.Decimal))
}

func spelt(sql string) string { return "crm_spelt(" + sql + ")" }

// compareAsText has = and <> take a number for its digits, where SQLite would
// take the text for a number, and 044 for 44. SQLite's own test stays beside the
// new one, so that it can index either side.
func (c *comparer) compareAsText(text, number operand, op connectors.CondOp) {
	if !text.textBeside(number) {
		return
	}
	switch op {
	case connectors.In:
		c.wrap("(", " AND "+text.String()+" = "+spelt(number.String())+")")
	case connectors.NotEqual:
		c.wrap("(", " OR "+text.String()+" <> "+spelt(number.String())+")")
	default:
	}
}

// matchSubquery deals with the two sides of IN (subquery).
func (c *comparer) matchSubquery(left operand, sub *scope) {
	var inner operand
	if len(sub.results) == 1 {
		expression, _ := sub.results[0].cutAlias()
		if o := c.plan.operand(left.text, expression.lo); o.hi == expression.hi && !sub.compound {
			inner = o
		}
	}
	switch {
	case left.textBeside(inner):
		inner.wrap("crm_spelt(", ")")
	case inner.textBeside(left):
		left.wrap("crm_spelt(", ")")
	case left.column() != nil && inner.column() == nil && isID(left.column()):
		left.collateForeign()
	case left.column() == nil && inner.column() != nil:
		inner.collateForeign()
	}
}
