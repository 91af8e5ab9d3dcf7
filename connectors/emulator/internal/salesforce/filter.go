package salesforce

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
	"github.com/crmbulk/crmbulk/connectors/emulator/internal/salesforce/soql"
)

// filter is a compiled WHERE clause, with what it tells of where its matches are.
type filter struct {
	matches func(*reader, core.Record) bool
	// If there are probes, every match has the value of one of them.
	probes []assignment
	// The lower the rank, the fewer records the probes are likely to find.
	rank int
	// Every match has an id above this.
	after string
}

func (s *service) compile(t *core.Table, condition soql.Condition) (filter, *soql.Error) {
	switch condition := condition.(type) {
	case soql.Comparison:
		return s.compileComparison(t, condition)
	case soql.Not:
		term, err := s.compile(t, condition.Term)
		return filter{matches: func(v *reader, r core.Record) bool { return !term.matches(v, r) }}, err
	case soql.Junction:
		terms := make([]filter, len(condition.Terms))
		for i, term := range condition.Terms {
			var err *soql.Error
			if terms[i], err = s.compile(t, term); err != nil {
				return filter{}, err
			}
		}
		if condition.Operator == "AND" {
			return all(terms), nil
		}
		return either(terms), nil
	}
	return all(nil), nil
}

func all(terms []filter) (f filter) {
	for _, term := range terms {
		if f.after = max(f.after, term.after); term.probes != nil && (f.probes == nil || term.rank < f.rank) {
			f.probes, f.rank = term.probes, term.rank
		}
	}
	f.matches = func(v *reader, r core.Record) bool {
		return !slices.ContainsFunc(terms, func(term filter) bool { return !term.matches(v, r) })
	}
	return f
}

func either(terms []filter) (f filter) {
	if !slices.ContainsFunc(terms, func(term filter) bool { return term.probes == nil }) {
		for _, term := range terms {
			f.probes, f.rank = append(f.probes, term.probes...), max(f.rank, term.rank)
		}
	}
	f.matches = func(v *reader, r core.Record) bool {
		return slices.ContainsFunc(terms, func(term filter) bool { return term.matches(v, r) })
	}
	return f
}

func (s *service) compileComparison(t *core.Table, comparison soql.Comparison) (f filter, err *soql.Error) {
	p, err := s.path(t, comparison.Field)
	if err != nil {
		return f, err
	}
	c, operator, at := p.column, comparison.Operator, comparison.Field.At
	if !filterable(c) || isWhole(c) {
		return f, soql.Errorf("INVALID_FIELD", at, "field '%s' can not be filtered in a query call", c.Name)
	}
	values := make([]string, len(comparison.Values))
	for i, literal := range comparison.Values {
		if values[i], err = constant(c, literal, at); err != nil {
			return f, err
		}
	}
	test := tester(c, operator, values)
	if test == nil {
		return f, soql.Errorf("INVALID_QUERY_FILTER_OPERATOR", at, "invalid operator on %s field", typeOf(c))
	}
	f.matches = func(v *reader, r core.Record) bool { return test(v.value(r, p)) }
	if p.via != nil {
		return f, nil
	}
	if c.Type == core.ID && (operator == ">" || operator == ">=") && values[0] != "" {
		f.after = values[0][:15]
	}
	if f.rank = selectivity(c); f.rank > 0 && (operator == "=" || operator == "IN") && !slices.Contains(values, "") {
		for _, value := range values {
			f.probes = append(f.probes, assignment{c, value})
		}
	}
	return f, nil
}

// selectivity ranks the columns that are worth an index, from 1. It is 0 for the others.
func selectivity(c *core.Column) int {
	switch {
	case isKey(c):
		return 1
	case isText(c) && len(c.Choices) == 0:
		return 2
	case c.Type == core.Lookup && !slices.Contains(c.Targets, "User"):
		return 3
	}
	return 0
}

// tester returns the test of a stored value, or nil if the operator does not suit the column.
// Unlike SQL's, its negative tests match null.
func tester(c *core.Column, operator string, values []string) func(string) bool {
	switch operator {
	case "=", "IN", "!=", "NOT IN":
		set, wanted := map[string]bool{}, operator == "=" || operator == "IN"
		for _, value := range values {
			set[fold(c, value)] = true
		}
		if c.Type == core.Boolean && (set[""] || set["false"]) {
			set[""], set["false"] = true, true
		}
		return func(value string) bool { return set[fold(c, value)] == wanted }
	case "LIKE":
		if !isText(c) || c.Type == core.MultiPicklist {
			return nil
		}
		pattern := likePattern(fold(c, values[0]))
		return func(value string) bool { return value != "" && pattern.MatchString(fold(c, value)) }
	case "INCLUDES", "EXCLUDES":
		if c.Type != core.MultiPicklist {
			return nil
		}
		return func(value string) bool {
			have := picks(c, fold(c, value))
			return (operator == "INCLUDES") == slices.ContainsFunc(values, func(wanted string) bool {
				return !slices.ContainsFunc(picks(c, fold(c, wanted)), func(pick string) bool { return !slices.Contains(have, pick) })
			})
		}
	}
	if c.Type == core.Boolean || c.Type == core.MultiPicklist || values[0] == "" {
		return nil
	}
	accepted := [3]bool{operator[0] == '<', strings.HasSuffix(operator, "="), operator[0] == '>'}
	return func(value string) bool { return value != "" && accepted[1+compare(c, value, values[0])] }
}

var likeToken = regexp.MustCompile(`(?s)\\?.`)

func likePattern(pattern string) *regexp.Regexp {
	return regexp.MustCompile(`(?s)^` + likeToken.ReplaceAllStringFunc(pattern, func(token string) string {
		switch token {
		case "%":
			return ".*"
		case "_":
			return "."
		}
		return regexp.QuoteMeta(strings.TrimPrefix(token, `\`))
	}) + `$`)
}

// constant returns a literal in the store's spelling, if it is of the column's kind.
func constant(c *core.Column, literal soql.Literal, at int) (string, *soql.Error) {
	text, kind := literal.Text, literal.Kind
	switch {
	case kind == soql.Null, kind == soql.String && text == "" && isID(c):
		return "", nil
	case kind == soql.String && isText(c):
		return text, nil
	case kind == soql.String && isID(c):
		id, valid := fullID(text)
		if !valid {
			return "", soql.Errorf("INVALID_QUERY_FILTER_OPERATOR", at, "invalid ID field: %s", text)
		}
		return id, nil
	case kind == soql.Number && isNumber(c):
		if n, err := decimal.NewFromString(text); err == nil {
			return n.String(), nil
		}
	case kind == soql.DateTime && c.Type == core.DateTime:
		if t, ok := parseDateTime(text); ok {
			return t.Format(time.RFC3339Nano), nil
		}
	case kind == soql.Boolean && c.Type == core.Boolean, kind == soql.Date && c.Type == core.Date, kind == soql.Time && c.Type == core.Time:
		if value, ok := parse(c, text); ok {
			return value, nil
		}
	}
	quotes := "should not be"
	if isText(c) || isID(c) {
		quotes = "should be"
	}
	return "", soql.Errorf("INVALID_FIELD", at, "value of filter criterion for field '%s' must be of type %s and %s enclosed in quotes", c.Name, typeOf(c), quotes)
}
