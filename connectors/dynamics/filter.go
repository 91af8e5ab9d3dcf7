package dynamics

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

// term is a condition in OData. It holds of every record that matches its
// Cond, and perhaps of others.
type term struct {
	text string
	// conditions is what the term counts against the service's limit.
	conditions int
}

var operators = map[connectors.CondOp]string{
	connectors.NotEqual: " ne ", connectors.Less: " lt ", connectors.LessOrEqual: " le ",
	connectors.Greater: " gt ", connectors.GreaterOrEqual: " ge ",
}

// term returns the zero term for a Cond that the service cannot be trusted with.
func (e *endpoint) term(t *connectors.Table, cond connectors.Cond) term {
	c := cond.Column
	property := e.property(t, c)
	switch {
	case c.Wire == "EntityName":
		// The service filters these by number, and shows them as text.
		return term{}
	case cond.Op == connectors.NotNull:
		return term{property + " ne null", 1}
	case cond.Op == connectors.IsNull && c.Type == connectors.Text:
		return term{"(" + property + " eq null or " + property + " eq '')", 2}
	case cond.Op == connectors.IsNull:
		return term{property + " eq null", 1}
	case len(cond.Values) == 0 || slices.ContainsFunc(cond.Values, func(v connectors.Value) bool { return !comparesExactly(c, v) }):
		return term{}
	case cond.Op == connectors.In:
		return e.inTerm(t, c, cond.Values)
	case cond.Op == connectors.HasPrefix:
		// What precedes the first wildcard is a prefix of the prefix.
		prefix := cond.Values[0]
		if i := strings.IndexAny(string(prefix), "%_[]"); i >= 0 {
			prefix = prefix[:i]
		}
		if c.Type != connectors.Text || prefix == "" {
			return term{}
		}
		return term{"startswith(" + property + "," + literal(c, prefix) + ")", 1}
	case c.Type == connectors.Text:
		// The org's collation orders text in its own way, and may take é for e.
		return term{}
	case cond.Op != connectors.NotEqual && !slices.Contains(orderedTypes, c.Type):
		return term{}
	}
	return term{property + operators[cond.Op] + literal(c, cond.Values[0]), 1}
}

var orderedTypes = []connectors.Type{connectors.Integer, connectors.Decimal, connectors.Date, connectors.DateTime, connectors.WallClock}

func (e *endpoint) inTerm(t *connectors.Table, c *connectors.Column, values []connectors.Value) term {
	packs := c.Type == connectors.Text || c.Type == connectors.ID || c.Type == connectors.Lookup || c.Type == connectors.Integer || c.Type == connectors.Choice
	if len(values) > 1 && packs {
		b := []byte(namespace + "In(PropertyName='" + c.Name + "',PropertyValues=[")
		for _, v := range values {
			b = httpapi.AppendString(httpapi.AppendComma(b), v)
		}
		return term{string(append(b, "])"...)), 1}
	}
	tests := make([]string, len(values))
	for i, v := range values {
		tests[i] = e.property(t, c) + " eq " + literal(c, v)
	}
	if len(tests) == 1 {
		return term{tests[0], 1}
	}
	return term{"(" + strings.Join(tests, " or ") + ")", len(tests)}
}

var (
	decimalPattern = regexp.MustCompile(`^-?\d{1,15}(?:\.(\d{1,10}))?$`)
	momentPattern  = regexp.MustCompile(`^\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\dZ?)?$`)
)

// comparesExactly reports whether the service compares the column with v as it
// stands, where it might otherwise round v or refuse the query. It also keeps
// all but digits out of the literals that have no quotes.
func comparesExactly(c *connectors.Column, v connectors.Value) bool {
	s := string(v)
	switch c.Type {
	case connectors.Text:
		unsendable := func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }
		return len(s) <= 2000 && utf8.ValidString(s) && !strings.ContainsFunc(s, unsendable)
	case connectors.Bool:
		return s == "true" || s == "false"
	case connectors.Integer, connectors.Choice:
		bits := 32
		if c.Wire == "BigInt" {
			bits = 64
		}
		_, err := strconv.ParseInt(s, 10, bits)
		return err == nil
	case connectors.Decimal:
		m := decimalPattern.FindStringSubmatch(s)
		return m != nil && c.Wire != "Double" && (c.Scale == connectors.AnyScale || len(m[1]) <= c.Scale)
	case connectors.Date, connectors.DateTime, connectors.WallClock:
		return momentPattern.MatchString(s) && s >= c.Min
	case connectors.ID, connectors.Lookup:
		return isGUID(s)
	}
	return false
}
