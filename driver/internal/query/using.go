package query

import (
	"context"
	"slices"
	"strings"
)

// useJoined marks the columns of USING and NATURAL, which SQLite does not report.
func (p *plan) useJoined(ctx context.Context, sc *scope) {
	for _, it := range sc.items {
		if it.stage == nil {
			continue
		}
		names := slices.Clone(sc.using)
		for _, other := range sc.items {
			if sc.natural && other != it {
				columns := p.columnsOf(ctx, other)
				if columns == nil {
					columns = it.stage.table.ColumnNames()
				}
				names = append(names, columns...)
			}
		}
		for _, name := range names {
			it.stage.use(name)
		}
	}
}

// collateJoined has the local tables of a USING or NATURAL join compare as the
// CRM's columns do. SQLite would go by whichever table is on the left.
func (p *plan) collateJoined(ctx context.Context, sc *scope) {
	for n, it := range sc.items {
		if it.stage != nil || it.table == "" || it == p.target || !sc.natural && sc.using == nil {
			continue
		}
		columns, changed := p.columnsOf(ctx, it), false
		for i, name := range columns {
			columns[i] = quote(name)
			for _, right := range sc.items[n+1:] {
				if right.stage == nil || !sc.natural && !hasName(sc.using, name) {
					continue
				}
				if f := right.stage.byName[strings.ToLower(name)]; f != nil && affinity(f.column) == "TEXT" {
					columns[i], changed = quote(name)+collate(f.column)+" AS "+quote(name), true
				}
			}
		}
		if changed {
			it.place.replace("(SELECT " + strings.Join(columns, ", ") + " FROM " + it.table + ")" + it.implicitAlias())
		}
	}
}
