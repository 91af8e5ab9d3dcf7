package jobrows

import (
	"slices"
	"strconv"

	"github.com/crmbulk/crmbulk/connectors"
)

// CodeUntraced marks a row that no line of a job's results can be tied to.
const CodeUntraced = "UNTRACED"

// Trace answers for each row. Results come in any order, without row numbers,
// and perhaps for rows that are no longer asked about. So a row is matched by its
// id, key or unique values, or failing that by all that is echoed of it.
// Identical rows take one result each. Any other row that could be mistaken
// for another is InDoubt. parse turns an echoed cell into a value.
func Trace(rows *connectors.JobRows, files []File, parse func(*connectors.Column, string) connectors.Value) ([]connectors.Result, error) {
	untraced := connectors.Result{Fault: connectors.Faultf(connectors.Lost, CodeUntraced, "the job's results do not tell what became of this row")}
	t := tracer{rows: rows, parse: parse, results: slices.Repeat([]connectors.Result{untraced}, rows.Count)}
	ambiguous := false
	for _, f := range files {
		err := f.each(func(line Line) {
			if tally := t.tallyOf(line); tally != nil {
				if tally.lines++; tally.plain() {
					t.results[tally.row] = f.Judge(line)
				} else {
					t.results[tally.row], ambiguous = untraced, true
				}
			}
		})
		if err != nil {
			return nil, err
		}
	}
	if ambiguous {
		return t.results, t.compareWhole(files)
	}
	return t.results, nil
}

// IsUniqueText reports whether c holds text that no two records may share.
func IsUniqueText(t *connectors.Table, c *connectors.Column) bool {
	return c.Type == connectors.Text && slices.ContainsFunc(t.Keys, func(k *connectors.Key) bool {
		return k.Unique && len(k.Columns) == 1 && k.Columns[0] == c
	})
}

type tracer struct {
	rows    *connectors.JobRows
	parse   func(*connectors.Column, string) connectors.Value
	results []connectors.Result
	// echoed are the columns that the results have, and telling those of them
	// that name a record. A column that these rows do not set may still tell them
	// from others of the job.
	echoed, telling []*connectors.Column
	// tallies are found by the form of the telling values.
	tallies []tally
	byForm  map[string]int
	form    []byte
}

// tally counts the rows and the lines that have the same telling values.
type tally struct {
	row         int // the first of them
	rows, lines int
	nameless    bool
}

// plain reports whether one line is surely that of one row.
func (t *tally) plain() bool { return t.rows == 1 && t.lines == 1 && !t.nameless }

// tallyOf returns a line's tally, or nil if it looks like no row.
func (t *tracer) tallyOf(line Line) *tally {
	if t.byForm == nil {
		t.index(line)
	}
	if i, ok := t.byForm[string(t.lineForm(line, t.telling))]; ok {
		return &t.tallies[i]
	}
	return nil
}

// index tallies the rows by the columns that the first line has.
func (t *tracer) index(first Line) {
	table := t.rows.Table
	for _, c := range table.Columns {
		if _, ok := first.header[c.Name]; ok {
			t.echoed = append(t.echoed, c)
			if slices.Contains(naming(t.rows), c) || (t.rows.Op == connectors.Insert && IsUniqueText(table, c)) {
				t.telling = append(t.telling, c)
			}
		}
	}
	t.byForm, t.tallies = make(map[string]int, t.rows.Count), make([]tally, 0, t.rows.Count)
	for r := range t.rows.Count {
		form := t.rowForm(t.rows.Row(r), t.telling)
		i, ok := t.byForm[string(form)]
		if !ok {
			i, t.tallies = len(t.tallies), append(t.tallies, tally{row: r, nameless: len(form) == 0})
			t.byForm[string(form)] = i
		}
		t.tallies[i].rows++
	}
}

// compareWhole matches the rows that their telling values did not, by all that
// is echoed of them.
func (t *tracer) compareWhole(files []File) error {
	type alike struct {
		rows    []int
		results []connectors.Result
	}
	groups := map[string]*alike{}
	for r := range t.rows.Count {
		row := t.rows.Row(r)
		if t.tallies[t.byForm[string(t.rowForm(row, t.telling))]].plain() {
			continue
		}
		form := string(t.rowForm(row, t.echoed))
		if groups[form] == nil {
			groups[form] = &alike{}
		}
		groups[form].rows = append(groups[form].rows, r)
	}
	for _, f := range files {
		err := f.each(func(line Line) {
			if g := groups[string(t.lineForm(line, t.echoed))]; g != nil {
				g.results = append(g.results, f.Judge(line))
			}
		})
		if err != nil {
			return err
		}
	}
	for _, g := range groups {
		if len(g.results) <= len(g.rows) && t.identical(g.rows) {
			for i, result := range g.results {
				t.results[g.rows[i]] = result
			}
		}
	}
	return nil
}

// rowForm and lineForm are equal where a line may echo a row. Each call reuses
// the memory of the last.
func (t *tracer) rowForm(row connectors.Row, columns []*connectors.Column) []byte {
	t.form = t.form[:0]
	for i, c := range columns {
		v, _ := Value(t.rows, &row, c)
		t.form = appendForm(t.form, i, c, v)
	}
	return t.form
}

func (t *tracer) lineForm(line Line, columns []*connectors.Column) []byte {
	t.form = t.form[:0]
	for i, c := range columns {
		t.form = appendForm(t.form, i, c, t.parse(c, line.Cell(c.Name)))
	}
	return t.form
}

// appendForm appends what is left of a value after any echo: a number may have
// passed through a float.
func appendForm(form []byte, place int, c *connectors.Column, v connectors.Value) []byte {
	s := c.Comparable(v)
	if s == "" {
		return form
	}
	if (c.Type == connectors.Decimal || c.Type == connectors.Integer) && len(s) > 15 {
		if f, err := strconv.ParseFloat(s, 64); err == nil {
			s = strconv.FormatFloat(f, 'f', -1, 64)
		}
	}
	form = append(strconv.AppendInt(form, int64(place), 10), ':')
	form = append(strconv.AppendInt(form, int64(len(s)), 10), ':')
	return append(form, s...)
}

// identical reports whether the rows would leave the same records behind, so
// that it does not matter which takes which result.
func (t *tracer) identical(rows []int) bool {
	first := t.rows.Row(rows[0])
	first.Key, first.Fields = slices.Clone(first.Key), slices.Clone(first.Fields)
	for _, r := range rows[1:] {
		row := t.rows.Row(r)
		if row.ID != first.ID || !slices.Equal(row.Key, first.Key) || len(row.Fields) != len(first.Fields) {
			return false
		}
		for _, f := range row.Fields {
			if v, set := Value(t.rows, &first, f.Column); !set || f.Column.Comparable(v) != f.Column.Comparable(f.Value) {
				return false
			}
		}
	}
	return true
}
