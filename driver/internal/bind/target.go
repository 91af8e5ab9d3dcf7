package bind

import (
	"iter"
	"strings"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/sqlfront"
)

// Target is a write statement, bound to a table. Statements of one shape share
// it, so it never changes.
//
// A row has a value for each of the statement's columns. In an update or delete
// the key's values follow: those of a direct write's WHERE, or else the id.
type Target struct {
	Plan *bulkexec.Plan
	// Returning holds the result's name for each of Plan.Returning.
	Returning []string
	// KeepExisting is true if a row leaves a record that exists alone.
	KeepExisting bool

	width    int                   // of a row
	keyWidth int                   // how many of its values belong to WHERE
	onUpdate []sqlfront.Assignment // where the plan's Params past width come from
	format   connectors.Format
}

// Complete appends to a row the values that only ON CONFLICT gives.
func (t *Target) Complete(row []connectors.Input, constants []sqlfront.Value, args []any) []connectors.Input {
	for _, a := range t.onUpdate {
		if a.Excluded {
			row = append(row, row[a.Index])
		} else {
			row = append(row, inputOf(constants[a.Index], args))
		}
	}
	return row
}

// Params yields each use of a parameter in s, with the column that it is for.
func (t *Target) Params(s *sqlfront.Statement) iter.Seq2[int, *connectors.Column] {
	return func(yield func(int, *connectors.Column) bool) {
		use := func(v sqlfront.Value, i int) bool {
			return v.Kind != sqlfront.ParamValue || yield(v.Param, t.Plan.Column(i))
		}
		for _, row := range s.Rows {
			for i, v := range row {
				if !use(v, i) {
					return
				}
			}
		}
		for i, a := range t.onUpdate {
			if !a.Excluded && !use(s.Constants[a.Index], t.width+i) {
				return
			}
		}
	}
}

// Distinct drops the rows of an IN list that repeat a key, since IN (1, 1)
// matches a record once.
func (t *Target) Distinct(rows [][]sqlfront.Value, args []any) [][]sqlfront.Value {
	if t.keyWidth == 0 || len(rows) == 1 {
		return rows
	}
	kept := make([][]sqlfront.Value, 0, len(rows))
	seen := make(map[string]bool, len(rows))
	for _, row := range rows {
		if key, valid := t.keyOf(row, args); !valid {
			kept = append(kept, row)
		} else if !seen[key] {
			kept, seen[key] = append(kept, row), true
		}
	}
	return kept
}

func (t *Target) keyOf(row []sqlfront.Value, args []any) (_ string, valid bool) {
	parts := make([]string, 0, t.keyWidth)
	for i := t.width - t.keyWidth; i < t.width; i++ {
		column := t.Plan.Column(i)
		v, fault := t.format.Convert(column, inputOf(row[i], args))
		if fault != nil {
			return "", false
		}
		parts = append(parts, column.KeyForm(v))
	}
	// Convert takes only UTF-8, which never holds this byte.
	return strings.Join(parts, "\xff"), true
}
