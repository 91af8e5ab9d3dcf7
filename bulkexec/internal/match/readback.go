package match

import (
	"cmp"
	"slices"
	"time"

	"github.com/crmbulk/crmbulk/connectors"
)

// Sent is a row whose request got no reply.
type Sent struct {
	Fields []connectors.Field
	// Stamp is a column that the row did not set. A record whose Stamp is
	// before Since, by the service's clock, is not this row's.
	Stamp *connectors.Column
	Since time.Time
}

// Evidence is a set of records that lost requests may have made.
type Evidence struct {
	place   map[string]int // of a column in Record.Values
	records []connectors.Record
	taken   []bool
	byValue map[cell][]int
}

type cell struct {
	place int
	form  string
}

// NewEvidence indexes records that hold the values of the given columns. The
// caller leaves out records that are known to belong to other rows.
func NewEvidence(columns []*connectors.Column, records []connectors.Record) *Evidence {
	e := &Evidence{place: map[string]int{}, byValue: map[cell][]int{}}
	for i, c := range columns {
		e.place[c.Name] = i
	}
	seen := map[string]bool{}
	for _, r := range records {
		if seen[r.ID] {
			continue
		}
		seen[r.ID] = true
		for i, c := range columns {
			if r.Values[i] != connectors.Null {
				at := cell{i, c.Comparable(r.Values[i])}
				e.byValue[at] = append(e.byValue[at], len(e.records))
			}
		}
		e.records = append(e.records, r)
	}
	e.taken = make([]bool, len(e.records))
	return e
}

// cells returns the values of a row that a record must have. NULLs prove
// nothing, since the service may have put a default in their place.
func (e *Evidence) cells(row Sent) (cells []cell, columns []*connectors.Column) {
	for _, f := range row.Fields {
		if place, read := e.place[f.Column.Name]; read && f.Value != connectors.Null {
			cells, columns = append(cells, cell{place, f.Column.Comparable(f.Value)}), append(columns, f.Column)
		}
	}
	return cells, columns
}

// free reports whether record i is new enough for the row, and not yet given away.
func (e *Evidence) free(i int, row Sent) bool {
	if e.taken[i] || row.Stamp == nil {
		return !e.taken[i]
	}
	place, read := e.place[row.Stamp.Name]
	if !read {
		return true
	}
	stamp, err := time.Parse(time.RFC3339, string(e.records[i].Values[place]))
	return err != nil || !stamp.Before(row.Since)
}

func (e *Evidence) agreeing(i int, cells []cell, columns []*connectors.Column) (n int) {
	for j, c := range cells {
		if columns[j].Comparable(e.records[i].Values[c.place]) == c.form {
			n++
		}
	}
	return n
}

// Assign gives each row the id of a record of its own that has all its values,
// or none. Identical rows take one record each. Rows with more values choose
// first, so that {Smith} cannot take the record of {Smith, Bob}.
func (e *Evidence) Assign(rows []Sent) []string {
	type chooser struct {
		row     int
		cells   []cell
		columns []*connectors.Column
	}
	choosers := make([]chooser, len(rows))
	for i, row := range rows {
		cells, columns := e.cells(row)
		choosers[i] = chooser{i, cells, columns}
	}
	slices.SortStableFunc(choosers, func(a, b chooser) int { return cmp.Compare(len(b.cells), len(a.cells)) })

	all := make([]int, len(e.records))
	for i := range all {
		all[i] = i
	}
	ids := make([]string, len(rows))
	for _, c := range choosers {
		candidates := all
		for _, at := range c.cells {
			if holders := e.byValue[at]; len(holders) < len(candidates) {
				candidates = holders
			}
		}
		for _, i := range candidates {
			if e.free(i, rows[c.row]) && e.agreeing(i, c.cells, c.columns) == len(c.cells) {
				e.taken[i], ids[c.row] = true, e.records[i].ID
				break
			}
		}
	}
	return ids
}
