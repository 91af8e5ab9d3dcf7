package query

import (
	"context"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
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
func (p *plan) collateJoined(sc *scope) {
	for _, it := range sc.items {
		if it.stage != nil || it.table == "" || it == p.target || !sc.natural && sc.using == nil {
			continue
		}
		var columns []string
		changed := false
		for _, o := range it.relation().columns {
			column := quote(o.name)
			if c := sc.joinedText(o.name); c != nil {
				switch {
				case isID(c):
					column = "CAST(crm_id(" + spelt(column) + ") AS TEXT)"
				case o.source.numeric:
					column = "CAST(" + spelt(column) + " AS TEXT)"
				}
				column, changed = column+collate(c)+" AS "+quote(o.name), true
			}
			columns = append(columns, column)
		}
		if changed {
			it.materialize(strings.Join(columns, ", "))
		}
	}
}

// joinedText returns the fetched column that USING or NATURAL joins by this name, if it is held as text.
func (sc *scope) joinedText(name string) *connectors.Column {
	for _, it := range sc.items {
		if it.stage == nil || !sc.merges(name) {
			continue
		}
		if f := it.stage.byName[strings.ToLower(name)]; f != nil && affinity(f.column) == "TEXT" {
			return f.column
		}
	}
	return nil
}
