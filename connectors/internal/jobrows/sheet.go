// Package jobrows lays rows out as the CSV file of a job, and
// traces the lines of the job's result files back to those rows.
package jobrows

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
)

// naming returns the columns by which the rows name their records.
func naming(rows *connectors.JobRows) []*connectors.Column {
	switch {
	case rows.Key != nil:
		return rows.Key.Columns
	case rows.Op == connectors.Insert:
		return nil
	}
	return []*connectors.Column{rows.Table.ID}
}

// Columns lists the id or key that names the records, and then every column
// that a row sets.
func Columns(rows *connectors.JobRows) []*connectors.Column {
	columns := slices.Clone(naming(rows))
	seen := map[*connectors.Column]bool{}
	var usual []*connectors.Column
	for r := range rows.Count {
		for i, f := range rows.Row(r).Fields {
			// Most rows set the same columns as the one before.
			if i < len(usual) && usual[i] == f.Column {
				continue
			}
			if usual = append(usual[:i], f.Column); !seen[f.Column] {
				seen[f.Column] = true
				columns = append(columns, f.Column)
			}
		}
	}
	return columns
}

// Value returns what the row gives a column, and whether it gives anything.
func Value(rows *connectors.JobRows, row *connectors.Row, c *connectors.Column) (v connectors.Value, set bool) {
	if c == rows.Table.ID {
		return connectors.Value(row.ID), row.ID != ""
	}
	if rows.Key != nil {
		if i := slices.Index(rows.Key.Columns, c); i >= 0 {
			return row.Key[i], true
		}
	}
	for i := range row.Fields {
		if row.Fields[i].Column == c {
			return row.Fields[i].Value, true
		}
	}
	return connectors.Null, false
}

// TellingFirst moves to the front up to n columns whose values together best
// tell the rows apart. The same rows always give the same order.
func TellingFirst(rows *connectors.JobRows, columns []*connectors.Column, n int) {
	type mark struct {
		class int
		value connectors.Value
	}
	// Rows of one class are alike in the columns chosen so far.
	classes := make([]int, rows.Count)
	seen := make(map[mark]int, rows.Count)
	refine := func(c *connectors.Column) (refined []int, count int) {
		clear(seen)
		refined = make([]int, len(classes))
		for r, class := range classes {
			row := rows.Row(r)
			v, _ := Value(rows, &row, c)
			number, ok := seen[mark{class, v}]
			if !ok {
				number = len(seen)
				seen[mark{class, v}] = number
			}
			refined[r] = number
		}
		return refined, len(seen)
	}
	for place, most := 0, 1; place < min(n, len(columns)) && most < len(classes); place++ {
		best, bestClasses := place, classes
		for i := place; i < len(columns) && most < len(classes); i++ {
			if refined, count := refine(columns[i]); count > most {
				best, bestClasses, most = i, refined, count
			}
		}
		columns[place], columns[best], classes = columns[best], columns[place], bestClasses
	}
}

// Spelling gives the cell for a value that a row sets, NULL included.
type Spelling func(*connectors.Column, connectors.Value) string

// CSV writes the rows under a header of column names, with commas and LF. The
// cell of a column that a row does not set is empty. Every cell is quoted, so
// that no service takes its text for a delimiter or its line for a blank one.
// The columns are those that Columns gives, in any order.
func CSV(rows *connectors.JobRows, columns []*connectors.Column, spell Spelling, scratch connectors.Scratch) (*connectors.JobFile, error) {
	data, err := scratch(func(w io.Writer) error {
		line := append([]byte(strings.Join(connectors.Names(columns), ",")), '\n')
		_, err := w.Write(line)
		for r := 0; r < rows.Count && err == nil; r++ {
			if line, err = appendLine(line[:0], rows, rows.Row(r), columns, spell); err == nil {
				_, err = w.Write(line)
			}
		}
		return err
	})
	return &connectors.JobFile{Table: rows.Table, Op: rows.Op, Key: rows.Key, Columns: columns, Data: data}, err
}

// CSVAsGiven is CSV with the columns in their own order. As a rule the first row
// has them all, which spares a pass over the others.
func CSVAsGiven(rows *connectors.JobRows, spell Spelling, scratch connectors.Scratch) (*connectors.JobFile, error) {
	first := *rows
	first.Count = 1
	if file, err := CSV(rows, Columns(&first), spell, scratch); !errors.Is(err, errOtherColumn) {
		return file, err
	}
	return CSV(rows, Columns(rows), spell, scratch)
}

var errOtherColumn = errors.New("a row sets a column that the job's file lacks")

func appendLine(b []byte, rows *connectors.JobRows, row connectors.Row, columns []*connectors.Column, spell Spelling) ([]byte, error) {
	named := len(naming(rows))
	unplaced := named + len(row.Fields)
	for i, c := range columns {
		var v connectors.Value
		set := true
		// Most rows set the columns in the file's order.
		if i -= named; i >= 0 && i < len(row.Fields) && row.Fields[i].Column == c {
			v = row.Fields[i].Value
		} else {
			v, set = Value(rows, &row, c)
		}
		if b = append(b, '"'); set {
			b, unplaced = appendCell(b, spell(c, v)), unplaced-1
		}
		b = append(b, '"', ',')
	}
	if unplaced > 0 {
		return b, errOtherColumn
	}
	return append(bytes.TrimSuffix(b, []byte(",")), '\n'), nil
}

func appendCell(b []byte, text string) []byte {
	if strings.IndexByte(text, '"') >= 0 {
		text = strings.ReplaceAll(text, `"`, `""`)
	}
	return append(b, text...)
}

// Alike is the report of a job that tells the same of every row.
func Alike(result connectors.Result) connectors.JobReport {
	return func(rows *connectors.JobRows) ([]connectors.Result, error) {
		return slices.Repeat([]connectors.Result{result}, rows.Count), nil
	}
}
