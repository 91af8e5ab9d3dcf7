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
	total := 0
	for i, cond := range q.Filter {
		alternatives, values := condition(cond)
		if alternatives != nil && len(f.conditions) < maxConditions {
			f.conditions, f.pushed[i] = append(f.conditions, paired(alternatives, " or ")), true
			total += len(alternatives)
			f.fits = f.fits && values <= maxInValues && total <= maxConditions
		}
	}
	return f
}

// paired joins conditions two at a time, as COQL demands.
func paired(conditions []string, joint string) string {
	var b strings.Builder
	b.WriteString(strings.Repeat("(", len(conditions)-1) + conditions[0])
	for _, next := range conditions[1:] {
		b.WriteString(joint + next + ")")
	}
	return b.String()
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
	return "select " + strings.Join(names, ", ") + " from " + quoteName(q.Table.Name) + " where " + paired(conditions, " and ") +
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

// condition returns alternatives in COQL that together keep every record that
// cond does, or none if none surely would. It also counts the values in its list.
func condition(cond connectors.Cond) (alternatives []string, values int) {
	c, name := cond.Column, quoteName(cond.Column.Name)
	switch {
	case strings.Contains(c.Wire, unfilterable):
	case cond.Op == connectors.In:
		return among(c, cond.Values)
	case c.Type == connectors.Bool:
	case cond.Op == connectors.IsNull:
		return []string{name + " is null"}, 0
	case cond.Op == connectors.NotNull:
		return []string{name + " is not null"}, 0
	case cond.Op == connectors.HasPrefix:
		// A % or _ in the prefix only widens the match.
		if pattern := literal(c, cond.Values[0]+"%"); c.Type == connectors.Text && !c.CaseSensitive && pattern != "" {
			return []string{name + " like " + pattern}, 0
		}
	default:
		if op, v := pushdown.Operator(cond), literal(c, cond.Values[0]); op != "" && v != "" {
			return []string{name + " " + op + " " + v}, 0
		}
	}
	return nil, 0
}

// among finds text that cannot be quoted by its last part that can, so that a
// key such as DOMAIN\ada does not cost a read of the whole module.
func among(c *connectors.Column, values []connectors.Value) (alternatives []string, listed int) {
	name := quoteName(c.Name)
	var list []string
	for _, v := range spellings(c, values) {
		if text := literal(c, v); text != "" {
			list = append(list, text)
			continue
		}
		parts := strings.FieldsFunc(string(v), unquotable)
		if c.Type != connectors.Text || len(parts) == 0 {
			return nil, 0
		}
		alternatives = append(alternatives, name+" like "+literal(c, connectors.Value("%"+parts[len(parts)-1]+"%")))
	}
	switch {
	case len(list) == 1:
		alternatives = append(alternatives, name+" = "+list[0])
	case len(list) > 1 && c.Type != connectors.Bool:
		alternatives = append(alternatives, name+" in ("+strings.Join(list, ", ")+")")
	}
	return alternatives, len(list)
}

// unquotable is true of the characters whose meaning in a COQL string is not documented.
func unquotable(r rune) bool { return r == '\\' || r < ' ' }

// spellings adds the other name of each option that has two.
func spellings(c *connectors.Column, values []connectors.Value) (all []connectors.Value) {
	for _, v := range values {
		all = append(all, v)
		for _, o := range c.Options {
			if o.Label != o.Value && strings.EqualFold(o.Value, string(v)) {
				all = append(all, connectors.Value(o.Label))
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
	if strings.ContainsFunc(s, unquotable) {
		return ""
	}
	return "'" + strings.ReplaceAll(s, "'", "''") + "'"
}
