package zoho

import (
	"cmp"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/shopspring/decimal"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
	"github.com/crmbulk/crmbulk/connectors/emulator/internal/zoho/coql"
)

// planQuery charges by the LIMIT asked for, not by the rows found.
func (c *call) planQuery() task {
	var body struct {
		Query string `json:"select_query"`
	}
	if json.Unmarshal(c.x.Body, &body) != nil {
		return refusal(invalidBody())
	}
	q, err := coql.Parse(body.Query)
	if err != nil {
		return refusal(badRequest(err.Code, err.Message, err.Details))
	}
	if c.t = c.module(q.Module); c.t == nil {
		return refusal(invalidModule(nil))
	}
	credits := 1
	if q.Limit > 1000 {
		credits = 3
	} else if q.Limit > 200 {
		credits = 2
	}
	return task{credits: credits, heavy: true, run: func() core.Response { return c.runQuery(q) }}
}

func invalidQuery(message, column string) *outcome {
	return problem("INVALID_QUERY", message, object{"column_name": column})
}

func unknownColumn(name string) *outcome {
	return invalidQuery("column given seems to be invalid", name)
}

// runQuery spells picklist values by their actual value, where Get Records gives the displayed one.
func (c *call) runQuery(q *coql.Query) core.Response {
	columns := map[string]column{}
	for _, name := range q.Columns {
		col, ok := c.resolve(name)
		if !ok {
			return unknownColumn(name).response()
		}
		columns[name] = col
	}
	s, bad := c.compile(q.Where)
	if bad != nil {
		return bad.response()
	}
	for _, key := range q.Order {
		col, ok := c.resolve(key.Column)
		if !ok || col.field.Type == core.LongText {
			return unknownColumn(key.Column).response()
		}
		s.order = append(s.order, sortKey{col, key.Descending})
	}
	s.offset, s.limit = q.Offset, q.Limit
	records, more := c.page(s)
	if len(records) == 0 {
		return noContent()
	}
	return core.JSON(http.StatusOK, object{"data": c.render(records, columns, actualValue), "info": object{"count": len(records), "more_records": more}})
}

// compile checks a condition and returns its test, with what the store's indexes can narrow.
func (c *call) compile(cond *coql.Condition) (selection, *outcome) {
	if cond.Left == nil {
		return c.compileTest(cond)
	}
	left, badLeft := c.compile(cond.Left)
	right, badRight := c.compile(cond.Right)
	var s selection
	if cond.Operator == "or" {
		s.accepts = func(r core.Record) bool { return left.accepts(r) || right.accepts(r) }
		if left.among != nil && right.among != nil {
			s.among = left.among
			maps.Copy(s.among, right.among)
		}
		return s, cmp.Or(badLeft, badRight)
	}
	s.accepts = func(r core.Record) bool { return left.accepts(r) && right.accepts(r) }
	s.after, s.before = max(left.after, right.after), cmp.Or(left.before, right.before)
	if s.among = left.among; s.among == nil {
		s.among = right.among
	}
	return s, cmp.Or(badLeft, badRight)
}

func (c *call) compileTest(cond *coql.Condition) (s selection, bad *outcome) {
	col, ok := c.resolve(cond.Column)
	if !ok {
		return s, unknownColumn(cond.Column)
	}
	f := col.field
	if !allows(f, cond) {
		return s, invalidQuery("invalid operator found", cond.Column).with("operator", cond.Operator)
	}
	values := make([]string, len(cond.Values))
	for i, literal := range cond.Values {
		if values[i], ok = fromLiteral(f, literal); !ok {
			return s, invalidQuery("value given seems to be invalid for the column", cond.Column).with("expected_data_type", dataType(f))
		}
	}
	test := operatorTest(f, cond.Operator, values)
	s.accepts = func(r core.Record) bool {
		switch value := c.value(col, r); {
		case f.Type == core.Boolean:
			return test(cmp.Or(value, "false"))
		case cond.Operator == "null":
			return (value == "") != cond.Negated
		case f.Type == core.MultiPicklist:
			return value != "" && slices.ContainsFunc(splitList(value), test) != cond.Negated
		default:
			// As in SQL, NULL passes no comparison, negated or not.
			return value != "" && test(value) != cond.Negated
		}
	}
	if col.via == nil && !cond.Negated {
		c.narrow(&s, f, cond.Operator, values)
	}
	return s, nil
}

func isOrdered(f *core.Column) bool {
	return isNumber(f) || f.Type == core.ID || f.Type == core.Date || f.Type == core.DateTime
}

func allows(f *core.Column, cond *coql.Condition) bool {
	switch {
	case f.Type == core.LongText:
		return false
	case f.Type == core.Boolean:
		return cond.Operator == "=" && !cond.Negated
	case cond.Operator == "=" || cond.Operator == "in" || cond.Operator == "null":
		return true
	case cond.Operator == "like":
		return !isOrdered(f) && f.Type != core.Lookup
	}
	return isOrdered(f)
}

// fromLiteral returns a literal in stored spelling. Only numbers and ids may go without quotes.
func fromLiteral(f *core.Column, literal coql.Literal) (string, bool) {
	switch {
	case f.Type == core.ID || f.Type == core.Lookup:
		return literal.Text, isDigits(literal.Text) && len(literal.Text) <= idDigits
	case isNumber(f):
		if !numberPattern.MatchString(literal.Text) {
			return "", false
		}
		return decimal.RequireFromString(literal.Text).String(), true
	case isOrdered(f) || f.Type == core.Boolean:
		value, bad := fromText(f, literal.Text)
		return value, bad == nil
	}
	return actualValue(f, literal.Text), literal.Quoted
}

func operatorTest(f *core.Column, operator string, values []string) func(string) bool {
	switch operator {
	case "<":
		return func(v string) bool { return compare(f, v, values[0]) < 0 }
	case "<=":
		return func(v string) bool { return compare(f, v, values[0]) <= 0 }
	case ">":
		return func(v string) bool { return compare(f, v, values[0]) > 0 }
	case ">=":
		return func(v string) bool { return compare(f, v, values[0]) >= 0 }
	case "between":
		return func(v string) bool { return compare(f, v, values[0]) >= 0 && compare(f, v, values[1]) <= 0 }
	case "like":
		wildcards := strings.NewReplacer("%", ".*", "_", ".")
		return regexp.MustCompile("(?is)^" + wildcards.Replace(regexp.QuoteMeta(values[0])) + "$").MatchString
	}
	wanted := map[string]bool{}
	for _, value := range values {
		wanted[strings.ToLower(value)] = true
	}
	return func(v string) bool { return wanted[strings.ToLower(v)] }
}

// narrow answers a test from the store's indexes where it can.
func (c *call) narrow(s *selection, f *core.Column, operator string, values []string) {
	switch {
	case (operator == "=" || operator == "in") && f.Type != core.Boolean && f.Choices == nil && !isUser(f) && !f.CaseSensitive:
		s.among = map[string]core.Record{}
		for _, value := range values {
			if f.Name == fieldID {
				s.among[value] = c.tx.Get(c.t, value)
				continue
			}
			for _, r := range c.tx.Find(c.t, f.Name, value) {
				s.among[r[fieldID]] = r
			}
		}
	case f.Name != fieldID || len(values) != 1 || len(values[0]) != idDigits:
	case operator == ">":
		s.after = values[0]
	case operator == ">=":
		n, _ := strconv.ParseUint(values[0], 10, 64) // nineteen digits always fit
		s.after = padID(max(n, 1) - 1)
	case operator == "<":
		s.before = values[0]
	}
}
