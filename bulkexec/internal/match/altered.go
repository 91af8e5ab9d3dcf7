package match

import (
	"slices"
	"strings"
	"unicode"

	"github.com/crmbulk/crmbulk/connectors"
)

// Witness is what the record of a row that is known to be written tells of the
// table's automation, and of who we are. The zero Witness tells nothing.
type Witness struct {
	// kept names the columns that held what the row had sent.
	kept map[string]bool
	// creator has the value that the service gives our records, if that is known.
	creator connectors.Field
}

// NewWitness compares what a row sent with its record, which was read with the
// given columns. Creator is the table's, and may be nil.
func NewWitness(sent []connectors.Field, creator *connectors.Column, columns []*connectors.Column, record connectors.Record) Witness {
	w := Witness{kept: map[string]bool{}}
	for _, f := range sent {
		if at := slices.Index(columns, f.Column); at >= 0 && f.Value != connectors.Null {
			w.kept[f.Column.Name] = f.Column.Comparable(record.Values[at]) == f.Column.Comparable(f.Value)
		}
	}
	if at := slices.Index(columns, creator); at >= 0 && !sets(sent, creator) {
		w.creator = connectors.Field{Column: creator, Value: record.Values[at]}
	}
	return w
}

func sets(fields []connectors.Field, c *connectors.Column) bool {
	return slices.ContainsFunc(fields, func(f connectors.Field) bool { return f.Column.Name == c.Name })
}

// Suspect returns the id of a new record that Assign gave to no row, and that
// may be this row's own, altered by a trigger. The row must then not be sent
// again. Any such record may be, unless it has fewer than half of the row's
// values and the witness rules it out: someone else made it, or it differs in
// most of the columns that automation leaves alone. One value is too few for
// that, since a trigger may alter it in some rows only.
func (e *Evidence) Suspect(row Sent, w Witness) string {
	cells, columns := e.cells(row)
	for i := range cells {
		cells[i].form = gist(cells[i].form)
	}
	for i, r := range e.records {
		if !e.free(i, row) {
			continue
		}
		alike, kept, keptAlike := 0, 0, 0
		for j, c := range cells {
			same := gist(columns[j].Comparable(r.Values[c.place])) == c.form
			alike += count(same)
			kept += count(w.kept[columns[j].Name])
			keptAlike += count(same && w.kept[columns[j].Name])
		}
		resembles := alike >= max(1, len(cells)/2)
		differs := len(cells) > 1 && 2*keptAlike < kept
		if resembles || !differs && !e.foreign(r, row, w) {
			return r.ID
		}
	}
	return ""
}

// foreign reports whether another user made a record.
func (e *Evidence) foreign(r connectors.Record, row Sent, w Witness) bool {
	us := w.creator
	if us.Column == nil || us.Value == connectors.Null || sets(row.Fields, us.Column) {
		return false
	}
	at, read := e.place[us.Column.Name]
	return read && r.Values[at] != connectors.Null && r.Values[at] != us.Value
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

// gist keeps the letters and digits of a value, in lower case.
func gist(s string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsLetter(c) || unicode.IsDigit(c) {
			return unicode.ToLower(c)
		}
		return -1
	}, s)
}
