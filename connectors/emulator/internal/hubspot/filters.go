package hubspot

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/shopspring/decimal"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

const maxInValues = 100

type filterGroup struct {
	Filters []filter `json:"filters"`
}

type filter struct {
	Property  string   `json:"propertyName"`
	Operator  string   `json:"operator"`
	Value     scalar   `json:"value"`
	HighValue scalar   `json:"highValue"`
	Values    []scalar `json:"values"`
}

// term is a value as search compares it: a number, which times become too, or text.
type term struct {
	number decimal.Decimal
	text   string
}

func (a term) compare(b term) int {
	if a.text != "" || b.text != "" {
		return strings.Compare(a.text, b.text)
	}
	return a.number.Cmp(b.number)
}

// termOf folds the case of text, but not of an enumeration's value.
func termOf(p *core.Column, value string) (t term, ok bool) {
	switch {
	case isNumber(p):
		if ok = numberPattern.MatchString(value); ok {
			t.number = decimal.RequireFromString(value)
		}
		return t, ok
	case isTime(p):
		at, ok := parseTime(value)
		return term{number: decimal.NewFromInt(at.UnixMilli())}, ok
	case isText(p):
		value = strings.ToLower(value)
	}
	return term{text: value}, value != ""
}

var opposites = map[string]string{"NEQ": "EQ", "NOT_IN": "IN", "NOT_HAS_PROPERTY": "HAS_PROPERTY", "NOT_CONTAINS_TOKEN": "CONTAINS_TOKEN"}

// compile checks a filter and returns its test.
func (f filter) compile(t *core.Table) (func(core.Record) bool, *failure) {
	p := property(t, f.Property)
	if p == nil {
		return nil, fail(http.StatusBadRequest, "", "There was a problem with the request.")
	}
	operator, negated := opposites[f.Operator]
	if !negated {
		operator = f.Operator
	}
	test, refusal := f.test(p, operator)
	return func(r core.Record) bool {
		values := []string{r[p.Name]}
		if p.Type == core.MultiPicklist || p.Name == propMoreEmails {
			values = splitList(r[p.Name])
		}
		return negated != slices.ContainsFunc(values, func(value string) bool {
			held, ok := termOf(p, value)
			return ok && test(held)
		})
	}, refusal
}

func (f filter) test(p *core.Column, operator string) (func(term) bool, *failure) {
	given := []scalar{f.Value}
	switch operator {
	case "HAS_PROPERTY":
		return func(term) bool { return true }, nil
	case "BETWEEN":
		given = append(given, f.HighValue)
	case "IN":
		if given = f.Values; len(given) == 0 || len(given) > maxInValues {
			return nil, invalid("operator %s requires from 1 to %d values", f.Operator, maxInValues)
		}
	}
	terms := make([]term, len(given))
	for i, value := range given {
		var ok bool
		if terms[i], ok = termOf(p, string(value)); !ok || isTime(p) && !numberPattern.MatchString(string(value)) {
			return nil, invalid("operator %s requires a valid value for %s", f.Operator, p.Name)
		}
		if operator == "IN" && isText(p) {
			// The list is not folded, so a value with a capital letter matches nothing.
			terms[i].text = string(value)
		}
	}
	switch operator {
	case "EQ", "IN":
		return func(v term) bool { return slices.ContainsFunc(terms, func(t term) bool { return v.compare(t) == 0 }) }, nil
	case "LT":
		return func(v term) bool { return v.compare(terms[0]) < 0 }, nil
	case "LTE":
		return func(v term) bool { return v.compare(terms[0]) <= 0 }, nil
	case "GT":
		return func(v term) bool { return v.compare(terms[0]) > 0 }, nil
	case "GTE":
		return func(v term) bool { return v.compare(terms[0]) >= 0 }, nil
	case "BETWEEN":
		return func(v term) bool { return v.compare(terms[0]) >= 0 && v.compare(terms[1]) <= 0 }, nil
	case "CONTAINS_TOKEN":
		return containsToken(terms[0].text), nil
	}
	return nil, invalidJSON("unknown operator " + f.Operator)
}

// containsToken matches the whole value or one of its words, with * for any text.
func containsToken(token string) func(term) bool {
	pattern := regexp.MustCompile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(token), `\*`, ".*") + "$")
	return func(v term) bool {
		words := strings.FieldsFunc(v.text, func(r rune) bool { return r == '@' || r == ',' || unicode.IsSpace(r) })
		return slices.ContainsFunc(append(words, v.text), pattern.MatchString)
	}
}
