package importer

import (
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/files"
	"github.com/crmbulk/crmbulk/connectors"
)

var (
	totalsLabel = regexp.MustCompile(`(?i)^((grand |sub-?)?totals?|sum|(zwischen|gesamt)?summe|gesamt|totaal|totale|合計|合计)( *\(.*\))?:?$`)
	amount      = regexp.MustCompile(`^[-+(]?\p{Sc}? ?\d[\d.,'\p{Zs}]*\p{Sc}?\)?$`)
)

// strays finds the rows that a report adds to its records: totals, and notes at its foot.
type strays struct {
	// totals holds the lines of the rows that have the shape of one, and once settled, of those that are.
	totals map[int64]bool
	// notesFrom is the line at which the notes start, or 0.
	notesFrom int64
	// sparse is true if a record has only its first cell, as a note does.
	sparse bool
	// These tell of the row before.
	afterTotals, afterNamed bool
	rows                    int64
}

// add takes each of the file's rows in turn.
func (s *strays) add(file *files.File, row *files.Row) {
	s.rows++
	// A table need not start in the first column.
	cells := row.Cells[slices.IndexFunc(file.Header, func(name string) bool { return name != "" }):]
	filled := func(c connectors.Input) bool { return c.Kind != connectors.Keep }
	switch {
	case len(cells) < 2 || slices.ContainsFunc(cells[1:], filled):
		s.sparse, s.notesFrom = s.sparse || s.notesFrom > 0, 0
	case s.notesFrom > 0:
	case s.rows > 1 && !s.sparse && (row.AfterGap || s.afterTotals):
		s.notesFrom = row.Line
	default:
		s.sparse = true
	}
	unnamed := s.rows > 2 && s.afterNamed && !filled(cells[0])
	if s.afterTotals, s.afterNamed = false, filled(cells[0]); s.rows == 1 {
		return
	}
	if labels, ok := totalsShape(row); ok && (labels == 1 || labels == 0 && unnamed) {
		if s.totals == nil {
			s.totals = map[int64]bool{}
		}
		// The last row needs no proof: it may count, or sum only the rows that a filter showed.
		s.totals[row.Line], s.afterTotals = labels == 1 && s.rows == file.Count, true
	}
}

// totalsShape reports whether a row holds amounts and else only words such as Total, which it counts.
func totalsShape(row *files.Row) (labels int, ok bool) {
	for _, cell := range row.Cells {
		switch {
		case cell.Text == "":
		case len(cell.Text) > 60:
			return 0, false
		case amount.MatchString(cell.Text):
			ok = true
		case totalsLabel.MatchString(cell.Text):
			labels++
		default:
			return 0, false
		}
	}
	return labels, ok
}

// settle keeps the totals that add up, so that a company named Total stays a record.
func (s *strays) settle(file *files.File, fields []*field) error {
	if len(s.totals) == 0 {
		return nil
	}
	number := &connectors.Column{Type: connectors.Decimal, Scale: connectors.AnyScale}
	fields = slices.DeleteFunc(slices.Clone(fields), func(f *field) bool {
		return f.column.Type != connectors.Integer && f.column.Type != connectors.Decimal
	})
	// The sums of the records so far, and of those since the last total.
	all, group := make([]float64, len(fields)), make([]float64, len(fields))
	values := make([]float64, len(fields))
	for row, err := range file.Rows() {
		if err != nil {
			return err
		}
		addsUp := false
		for i, f := range fields {
			if values[i] = 0; row.Cells[f.cell].Text != "" {
				value, _ := f.param.Format.Convert(number, row.Cells[f.cell]) // What is no number adds nothing.
				values[i], _ = strconv.ParseFloat(string(value), 64)
			}
			near := func(sum float64) bool { return math.Abs(values[i]-sum) <= 0.05+math.Abs(sum)*1e-6 }
			addsUp = addsUp || values[i] != 0 && (near(all[i]) || near(group[i]))
		}
		if proved, shaped := s.totals[row.Line]; proved || shaped && addsUp {
			s.totals[row.Line] = true
			clear(group)
			continue
		}
		for i, v := range values {
			all[i], group[i] = all[i]+v, group[i]+v
		}
	}
	return nil
}

const strayPrefix = "the row looks like "

// fault tells why the row on a line is taken for no record, if it is.
func (s *strays) fault(line int64) *connectors.Fault {
	switch {
	case s.totals[line]:
		return doubt(strayPrefix + "a row of totals")
	case s.notesFrom > 0 && line >= s.notesFrom:
		return doubt(strayPrefix + "a note below the table")
	}
	return nil
}
