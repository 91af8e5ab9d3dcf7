package hubspot

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

// The limits of a search.
const (
	maxSearchBody   = 3000
	maxSearchPage   = 200
	maxSearchValues = 100
	// maxFilters leaves one of a group's six for the cursor.
	maxFilters = 5
	longestID  = "9223372036854775807"
)

// planSearch pushes the conditions that a search can take, the most telling first.
func (p *readPlan) planSearch(q *connectors.Query) {
	size := func(filters, properties []string) int {
		return len(searchBody(filters, properties, maxSearchPage, longestID))
	}
	// Room is kept for the properties unless they would crowd out the filters.
	asked := p.properties
	if size(nil, asked) > maxSearchBody/2 {
		asked = []string{idProperty}
	}
	order := make([]int, len(q.Filter))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(rank(q.Filter[a]), rank(q.Filter[b])) })
	for _, i := range order {
		cond := q.Filter[i]
		filter, count := searchFilter(cond)
		if filter == "" || len(p.filters) == maxFilters {
			continue
		}
		if count > maxSearchValues || size(append(slices.Clip(p.filters), filter), asked) > maxSearchBody {
			if len(cond.Values) < 2 {
				continue
			}
			p.Fits = false
		}
		p.filters, p.Pushed[i] = append(p.filters, filter), true
	}
	if p.filters != nil {
		p.Lags, p.PageSize, p.idsFirst = true, maxSearchPage, size(p.filters, p.properties) > maxSearchBody
	}
}

// rank puts ranges of time first: finding the records of a lost reply rests on them.
func rank(cond connectors.Cond) int {
	switch {
	case cond.Column.Type == connectors.DateTime && rangeOperators[cond.Op] != "":
		return 0
	case cond.Op == connectors.In:
		return 1
	}
	return 2
}

// searchBody pages by id, since an offset ends at 10,000 and shifts when
// records change.
func searchBody(filters, properties []string, limit int, afterID string) []byte {
	b := append([]byte(`{"filterGroups":[{"filters":[`), strings.Join(filters, ",")...)
	if afterID != "" {
		b = append(httpapi.AppendComma(b), filter(idProperty, "GT", afterID)...)
	}
	b = append(b, `]}],"sorts":[{"propertyName":"`+idProperty+`","direction":"ASCENDING"}],"limit":`...)
	b = appendStrings(httpapi.AppendName(strconv.AppendInt(b, int64(limit), 10), "properties"), properties)
	return append(b, '}')
}

func filter(property, operator string, values ...string) string {
	b := httpapi.AppendString([]byte(`{"propertyName":`), property)
	b = httpapi.AppendString(httpapi.AppendName(b, "operator"), operator)
	if operator == "IN" {
		b = appendStrings(httpapi.AppendName(b, "values"), values)
	} else if len(values) > 0 {
		b = httpapi.AppendString(httpapi.AppendName(b, "value"), values[0])
	}
	return string(append(b, '}'))
}

var rangeOperators = map[connectors.CondOp]string{
	connectors.Less: "LT", connectors.LessOrEqual: "LTE", connectors.Greater: "GT", connectors.GreaterOrEqual: "GTE",
}

// searchFilter returns a condition's filter and how many values that holds, or
// nothing where a search might miss a record that matches. So IS NULL is never
// pushed: a cleared property may still count as present.
func searchFilter(cond connectors.Cond) (string, int) {
	column := cond.Column
	if isLink(column) || column.Wire == "calculation_read_time" {
		return "", 0
	}
	if cond.Op == connectors.NotNull {
		return filter(column.Name, "HAS_PROPERTY"), 0
	}
	operator := rangeOperators[cond.Op]
	ordered := column.Type == connectors.Decimal || column.Type == connectors.Date || column.Type == connectors.DateTime
	if cond.Op != connectors.In && (operator == "" || !ordered) {
		return "", 0
	}
	var values []string
	for _, v := range cond.Values {
		spellings := searchValues(column, string(v))
		if spellings == nil {
			return "", 0
		}
		values = append(values, spellings...)
	}
	slices.Sort(values)
	switch values = slices.Compact(values); {
	case len(values) == 0:
		return "", 0
	case operator != "":
	case len(values) == 1:
		operator = "EQ"
	default:
		operator = "IN"
	}
	return filter(column.Name, operator, values...), len(values)
}

// searchValues returns the spellings that between them find every stored value
// equal to s, or nil if none surely do.
func searchValues(column *connectors.Column, s string) []string {
	switch column.Type {
	case connectors.Text:
		if s != strings.TrimSpace(s) || strings.ContainsFunc(s, foldsOddly) {
			return nil
		}
		return []string{strings.ToLower(s)}
	case connectors.Choice:
		// A search compares options with their case, and SQL without.
		var spellings []string
		for _, o := range column.Options {
			if strings.EqualFold(o.Value, s) {
				spellings = append(spellings, o.Value)
			}
		}
		if spellings == nil && strings.ContainsFunc(s, unicode.IsLetter) {
			return nil
		}
		return append(spellings, strings.ToLower(s))
	case connectors.Date, connectors.DateTime:
		if column.Type == connectors.Date {
			s += "T00:00:00Z"
		}
		t, err := time.Parse(time.RFC3339, s)
		if err != nil {
			return nil
		}
		return []string{strconv.FormatInt(t.UnixMilli(), 10)}
	case connectors.Decimal:
		// The index may hold numbers as floats, which keep 15 digits.
		if len(s) > 15 {
			return nil
		}
		return []string{s}
	case connectors.Bool, connectors.Lookup:
		return []string{s}
	}
	return nil
}

// foldsOddly reports whether programs disagree on a letter's lower case.
func foldsOddly(r rune) bool { return strings.ContainsRune("İıſΣσςẞ", r) }
