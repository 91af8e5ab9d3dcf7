package query

import (
	"cmp"
	"context"
)

// SQLite indexes a table for a join by itself, but scans it anew each time that
// a correlated subquery runs. This file spares it that.

// probes lists the columns of subqueries' own tables that stand beside an = sign.
func (p *plan) probes() (refs []*ref) {
	for _, s := range p.texts {
		for _, t := range s.tokens() {
			r, sc := t.ref, t.scope
			if r == nil || sc.parent == nil || !s.text.is(r.lo-1, "=", "==") && !s.text.is(r.hi, "=", "==") {
				continue
			}
			if r.item != nil && r.item.scope == sc {
				refs = append(refs, r)
			}
		}
	}
	return refs
}

// indexStages indexes the probed fields.
func (p *plan) indexStages(ctx context.Context) error {
	for _, r := range p.probes() {
		if r.field == nil || !r.field.used {
			continue
		}
		column := quote(r.field.name) + cmp.Or(r.order, collate(r.field.column))
		index := stageSchema + "." + quote(r.stage.name+column)
		if err := p.db.exec(ctx, "CREATE INDEX IF NOT EXISTS "+index+" ON "+r.stage.name+" ("+column+")"); err != nil {
			return err
		}
	}
	return nil
}

// materializeLocals turns each probed local table into a materialized subquery,
// which SQLite does index. The table's own indexes rarely have the CRM's collation.
func (p *plan) materializeLocals() {
	if p.stages == nil || p.texts[0].has("rowid", "_rowid_", "oid", "INDEXED") {
		return
	}
	for _, r := range p.probes() {
		if it := r.item; it.stage == nil && it.table != "" {
			it.materialize("*")
		}
	}
}

func (it *item) materialize(columns string) {
	it.place.replace("(WITH crmbulk_copy AS MATERIALIZED (SELECT " + columns + " FROM " + it.table + ") SELECT * FROM crmbulk_copy)" + it.implicitAlias())
}
