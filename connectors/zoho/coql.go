package zoho

import (
	"slices"
	"strconv"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/pushdown"
)

// COQL's limits. One of its 25 conditions is kept for paging.
const (
	maxConditions = 24
	maxInValues   = 100
)

// filter is the part of a query's filter that COQL can take.
type filter struct {
	conditions []string
	pushed     []bool
	fits       bool
}

func filterOf(q *connectors.Query) filter {
	f := filter{pushed: make([]bool, len(q.Filter)), fits: true}
	for i, cond := range q.Filter {
		text, values := condition(cond)
		if text != "" && len(f.conditions) < maxConditions {
			f.conditions, f.pushed[i] = append(f.conditions, text), true
			f.fits = f.fits && values <= maxInValues
		}
	}
	return f
}

// statement writes the query for the page after the record with the id after.
func statement(q *connectors.Query, f filter, after string, limit int) string {
	var names []string
	for _, c := range q.Columns {
		// The id always comes back, and Zoho refuses a column that is named twice.
		if name := quoteName(c.Name); c != q.Table.ID && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if names == nil {
		names = []string{"id"}
	}
	conditions := f.conditions
	switch {
	case after != "":
		conditions = append(slices.Clip(conditions), "id > "+after)
	case conditions == nil:
		conditions = []string{"id is not null"}
	}
	// COQL wants its conditions in pairs.
	where := conditions[0]
	for _, next := range conditions[1:] {
		where = "(" + where + " and " + next + ")"
	}
	return "select " + strings.Join(names, ", ") + " from " + quoteName(q.Table.Name) + " where " + where +
		" order by id asc limit " + strconv.Itoa(limit)
}

var reserved = strings.Fields(`all and as asc avg between by case count desc distinct else end exists external false from
	group having in is join like limit max min not null offset on or order select sum then true union when where`)

func quoteName(name string) string {
	if slices.Contains(reserved, strings.ToLower(name)) {
		return "'" + name + "'"
	}
	return name
}

// condition returns COQL that keeps every record that cond does, or nothing if
// there is none that surely would. It also counts the values in its list.
func condition(cond connectors.Cond) (text string, values int) {
	c, name := cond.Column, quoteName(cond.Column.Name)
	switch {
	case strings.Contains(c.Wire, unfilterable):
	case cond.Op == connectors.In:
		switch literals := literals(c, cond.Values); {
		case slices.Contains(literals, ""):
		case len(literals) == 1:
			return name + " = " + literals[0], 1
		case c.Type != connectors.Bool:
			return name + " in (" + strings.Join(literals, ", ") + ")", len(literals)
		}
	case c.Type == connectors.Bool:
	case cond.Op == connectors.IsNull:
		return name + " is null", 0
	case cond.Op == connectors.NotNull:
		return name + " is not null", 0
	case cond.Op == connectors.HasPrefix:
		// A % or _ in the prefix only widens the match.
		if pattern := literal(c, cond.Values[0]+"%"); c.Type == connectors.Text && !c.CaseSensitive && pattern != "" {
			return name + " like " + pattern, 0
		}
	default:
		if op, v := pushdown.Operator(cond), literal(c, cond.Values[0]); op != "" && v != "" {
			return name + " " + op + " " + v, 0
		}
	}
	return "", 0
}

// literals also lists the other name of each option that has two.
func literals(c *connectors.Column, values []connectors.Value) (all []string) {
	for _, v := range values {
		all = append(all, literal(c, v))
		for _, o := range c.Options {
			if o.Label != o.Value && strings.EqualFold(o.Value, string(v)) {
				all = append(all, literal(c, connectors.Value(o.Label)))
			}
		}
	}
	return all
}

// literal writes a value in COQL, or nothing if Zoho might misread or refuse it.
func literal(c *connectors.Column, v connectors.Value) string {
	s := string(v)
	switch c.Type {
	case connectors.ID, connectors.Lookup:
		id, _ := normalizeID(s)
		return id
	case connectors.Integer, connectors.Decimal:
		if whole, _, _ := strings.Cut(s, "."); len(whole) > 18 {
			return ""
		}
		return s
	case connectors.DateTime:
		s = wireTime(v)
	}
	// What a backslash means to COQL is not documented.
	if strings.ContainsFunc(s, func(r rune) bool { return r == '\\' || r < ' ' }) {
		return ""
	}
	return "'" + strings.ReplaceAll(s, "'", "''") + "'"
}
