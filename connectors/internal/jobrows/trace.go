package jobrows

import (
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/crmbulk/crmbulk/connectors"
)

// CodeUntraced marks a row that no line of a job's results can be tied to.
const CodeUntraced = "UNTRACED"

// Line is a line of a result file.
type Line struct {
	// header maps the file's column names to their places. Case matters: a
	// field Status may stand beside the job's own STATUS.
	header map[string]int
	cells  []string
}

// Cell returns the line's cell under a name, if there is one.
func (l Line) Cell(name string) string {
	if i, ok := l.header[name]; ok {
		return l.cells[i]
	}
	return ""
}

// CellInAnyCase is Cell for a column of the job's own whose letter case is not
// known. The name as given comes first, and then the last column that is like it.
func (l Line) CellInAnyCase(name string) string {
	place, exact := l.header[name]
	if exact {
		return l.cells[place]
	}
	cell := ""
	for other, i := range l.header {
		if i >= place && strings.EqualFold(other, name) {
			place, cell = i, l.cells[i]
		}
	}
	return cell
}

// Echo is what a job tells of one row: its outcome, and some of its values,
// perhaps spelt another way.
type Echo struct {
	Line
	Result connectors.Result
}

// Read appends the lines of a result file, which may be empty.
func Read(echoes []Echo, r io.Reader, judge func(Line) connectors.Result) ([]Echo, error) {
	file := csv.NewReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	var header map[string]int
	for {
		cells, err := file.Read()
		switch {
		case errors.Is(err, io.EOF):
			return echoes, nil
		case err != nil:
			return nil, err
		case header == nil:
			header = make(map[string]int, len(cells))
			for i, name := range cells {
				header[name] = i
			}
		default:
			line := Line{header, cells}
			echoes = append(echoes, Echo{line, judge(line)})
		}
	}
}

// Trace answers for each row of req. Results come in any order, without row
// numbers, and perhaps for rows that req no longer holds. So a row is matched
// by its id, key or unique values, or failing that by all that is echoed of it.
// Identical rows take one result each. Any other row that could be mistaken
// for another is InDoubt. parse turns an echoed cell into a value.
func Trace(req *connectors.Request, echoes []Echo, parse func(*connectors.Column, string) connectors.Value) []connectors.Result {
	t := tracer{req: req, echoes: echoes, parse: parse, results: make([]connectors.Result, len(req.Rows))}
	untraced := connectors.Faultf(connectors.Lost, CodeUntraced, "the job's results do not tell what became of this row")
	var all group
	for i := range t.results {
		t.results[i].Fault = untraced
		all.rows = append(all.rows, i)
	}
	if len(echoes) == 0 {
		return t.results
	}
	for i := range echoes {
		all.echoes = append(all.echoes, i)
	}

	var echoed, telling []*connectors.Column
	for _, c := range req.Table.Columns {
		// A column that these rows do not set may still tell them from others of the job.
		if _, ok := echoes[0].header[c.Name]; ok {
			echoed = append(echoed, c)
			if slices.Contains(naming(req), c) || (req.Op == connectors.Insert && IsUniqueText(req.Table, c)) {
				telling = append(telling, c)
			}
		}
	}
	for form, g := range t.split(all, telling) {
		if form != "" && len(g.rows) == 1 && len(g.echoes) == 1 {
			t.assign(g)
			continue
		}
		for _, g := range t.split(*g, echoed) {
			if len(g.echoes) <= len(g.rows) && t.identical(g.rows) {
				t.assign(g)
			}
		}
	}
	return t.results
}

// IsUniqueText reports whether c holds text that no two records may share.
func IsUniqueText(t *connectors.Table, c *connectors.Column) bool {
	return c.Type == connectors.Text && slices.ContainsFunc(t.Keys, func(k *connectors.Key) bool {
		return k.Unique && len(k.Columns) == 1 && k.Columns[0] == c
	})
}

type tracer struct {
	req     *connectors.Request
	echoes  []Echo
	parse   func(*connectors.Column, string) connectors.Value
	results []connectors.Result
}

// group holds the indexes of rows and of echoes that look alike.
type group struct{ rows, echoes []int }

// split divides a group by the values of some columns. It drops the echoes
// that look like no row.
func (t *tracer) split(g group, columns []*connectors.Column) map[string]*group {
	groups := make(map[string]*group, len(g.rows))
	var form []byte
	for _, r := range g.rows {
		form = form[:0]
		for i, c := range columns {
			v, _ := Value(t.req, &t.req.Rows[r], c)
			form = appendForm(form, i, c, v)
		}
		alike := groups[string(form)]
		if alike == nil {
			alike = &group{}
			groups[string(form)] = alike
		}
		alike.rows = append(alike.rows, r)
	}
	for _, e := range g.echoes {
		form = form[:0]
		for i, c := range columns {
			form = appendForm(form, i, c, t.parse(c, t.echoes[e].Cell(c.Name)))
		}
		if alike := groups[string(form)]; alike != nil {
			alike.echoes = append(alike.echoes, e)
		}
	}
	return groups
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
	first := &t.req.Rows[rows[0]]
	for _, r := range rows[1:] {
		row := &t.req.Rows[r]
		if row.ID != first.ID || !slices.Equal(row.Key, first.Key) || len(row.Fields) != len(first.Fields) {
			return false
		}
		for _, f := range row.Fields {
			if v, set := Value(t.req, first, f.Column); !set || f.Column.Comparable(v) != f.Column.Comparable(f.Value) {
				return false
			}
		}
	}
	return true
}

func (t *tracer) assign(g *group) {
	for i, e := range g.echoes {
		t.results[g.rows[i]] = t.echoes[e].Result
	}
}
