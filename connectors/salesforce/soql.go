package salesforce

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/pushdown"
)

const maxLiteralChars = 4000

// statement writes a query in SOQL, and tells which conditions went into it.
func statement(q *connectors.Query) (soql string, pushed []bool) {
	names := []string{"Id"}
	for _, c := range q.Columns {
		// Salesforce refuses a field that is selected twice.
		if !slices.Contains(names, c.Name) {
			names = append(names, c.Name)
		}
	}
	soql = "SELECT " + strings.Join(names, ",") + " FROM " + q.Table.Name
	joint := " WHERE "
	pushed = make([]bool, len(q.Filter))
	for i, cond := range q.Filter {
		if text := condition(cond); text != "" {
			soql, joint, pushed[i] = soql+joint+text, " AND ", true
		}
	}
	return soql, pushed
}

// condition returns SOQL that keeps every record that cond does, or nothing if
// there is none that surely would.
func condition(cond connectors.Cond) string {
	c := cond.Column
	switch {
	case strings.Contains(c.Wire, unfilterable):
		return ""
	case cond.Op == connectors.In:
		return among(c, cond.Values)
	case c.Type == connectors.Bool:
		// To SOQL, a null boolean is a false one.
		return ""
	case cond.Op == connectors.IsNull:
		return c.Name + " = null"
	case cond.Op == connectors.NotNull:
		return c.Name + " != null"
	case cond.Op == connectors.HasPrefix:
		prefix := string(cond.Values[0])
		if c.Type != connectors.Text || c.CaseSensitive || len(prefix) >= maxLiteralChars/2 || strings.Contains(prefix, `\`) {
			return ""
		}
		return c.Name + " LIKE '" + likeEscaper.Replace(escape(prefix)) + "%'"
	}
	if op, v := pushdown.Operator(cond), literal(c, cond.Values[0]); op != "" && v != "" {
		return c.Name + " " + op + " " + v
	}
	return ""
}

func among(c *connectors.Column, values []connectors.Value) string {
	literals := make([]string, 0, len(values))
	for _, v := range values {
		literals = append(literals, literal(c, v))
		// A key is stored trimmed, though a formula's text may not be.
		if stored := connectors.Value(trim(string(v))); stored != v && stored != connectors.Null {
			literals = append(literals, literal(c, stored))
		}
	}
	switch {
	case slices.Contains(literals, ""):
		return ""
	case len(literals) == 1:
		return c.Name + " = " + literals[0]
	case c.Type == connectors.Bool:
		return ""
	}
	return c.Name + " IN (" + strings.Join(literals, ",") + ")"
}

// literal writes a value in SOQL, or nothing if Salesforce might refuse it.
func literal(c *connectors.Column, v connectors.Value) string {
	s := string(v)
	switch c.Type {
	case connectors.Text, connectors.Choice:
		if s = escape(s); len(s) <= maxLiteralChars {
			return "'" + s + "'"
		}
	case connectors.ID, connectors.Lookup:
		if id, err := normalizeID(s); err == nil {
			return "'" + id + "'"
		}
	case connectors.Integer:
		if len(strings.TrimPrefix(s, "-")) < 10 || (strings.HasPrefix(c.Wire, "long") && len(s) < 19) {
			return s
		}
	case connectors.Bool, connectors.Decimal:
		return s
	case connectors.Date, connectors.DateTime:
		if s = string(pushdown.WholeSeconds(v)); c.Min <= s && s <= c.Max {
			return s
		}
	}
	return ""
}

var likeEscaper = strings.NewReplacer("%", `\%`, "_", `\_`)

// escape writes text for the inside of a SOQL string.
func escape(text string) string {
	var b strings.Builder
	for _, r := range text {
		switch i := strings.IndexRune("'\"\\\n\r\t\b\f", r); {
		case i >= 0:
			b.WriteByte('\\')
			b.WriteByte(`'"\nrtbf`[i])
		case r < ' ':
			fmt.Fprintf(&b, `\u%04X`, r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}
