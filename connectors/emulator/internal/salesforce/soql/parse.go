package soql

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxQueryChars = 100_000
	maxOffset     = 2000
	maxAllFields  = 200
	maxNesting    = 100
)

// reserved words cannot be names. Order and Group are absent, being objects too.
var reserved = strings.Fields("AND ASC DESC EXCLUDES FROM HAVING IN INCLUDES LIKE LIMIT NOT NULL NULLS OR SELECT WHERE WITH")

// Parse reads one query.
func Parse(query string) (*Query, *Error) {
	if utf8.RuneCountInString(query) > maxQueryChars {
		return nil, Errorf(malformed, 0, "SOQL statements can not be longer than %d characters.", maxQueryChars)
	}
	tokens, err := scan(query)
	if err != nil {
		return nil, err
	}
	p := parser{tokens: tokens}
	q := p.query()
	if p.err != nil {
		return nil, p.err
	}
	return q, nil
}

// parser keeps its first error, and accepts nothing after it, so every loop ends.
type parser struct {
	tokens []token
	err    *Error
}

func (p *parser) fail(err *Error) {
	if p.err == nil {
		p.err = err
	}
}

func (p *parser) next() token {
	t := p.tokens[0]
	if len(p.tokens) > 1 {
		p.tokens = p.tokens[1:]
	}
	return t
}

// accept consumes the words of a phrase if they all come next.
func (p *parser) accept(phrase string) bool {
	words := strings.Fields(phrase)
	if p.err != nil || len(words) >= len(p.tokens) {
		return false
	}
	for i, word := range words {
		if !strings.EqualFold(p.tokens[i].text, word) {
			return false
		}
	}
	p.tokens = p.tokens[len(words):]
	return true
}

func (p *parser) expect(phrase string) {
	if !p.accept(phrase) {
		p.fail(p.tokens[0].unexpected())
	}
}

func (p *parser) name() Name {
	t := p.next()
	if t.text == "" || !unicode.IsLetter(rune(t.text[0])) || slices.Contains(reserved, strings.ToUpper(t.text)) {
		p.fail(t.unexpected())
	}
	return Name{t.text, t.at}
}

func (p *parser) count(keyword string) int {
	if !p.accept(keyword) {
		return -1
	}
	t := p.next()
	n, err := strconv.ParseUint(t.text, 10, 31)
	if err != nil {
		p.fail(t.unexpected())
	}
	return int(n)
}

func (p *parser) query() *Query {
	q := &Query{}
	p.expect("SELECT")
	q.Count = p.accept("COUNT ( )")
	q.All = !q.Count && p.accept("FIELDS ( ALL )")
	for more := !q.Count && !q.All; more; more = p.accept(",") {
		q.Fields = append(q.Fields, p.name())
	}
	p.expect("FROM")
	q.Object = p.name()
	if p.accept("WHERE") {
		q.Where = p.condition(0)
	}
	for more := !q.Count && p.accept("ORDER BY"); more; more = p.accept(",") {
		o := Ordering{Field: p.name()}
		o.Descending = !p.accept("ASC") && p.accept("DESC")
		o.NullsLast = !p.accept("NULLS FIRST") && p.accept("NULLS LAST")
		q.OrderBy = append(q.OrderBy, o)
	}
	q.Limit, q.Offset = p.count("LIMIT"), p.count("OFFSET")
	switch t := p.next(); {
	case t.text != "":
		p.fail(t.unexpected())
	case q.Offset > maxOffset:
		p.fail(Errorf("NUMBER_OUTSIDE_VALID_RANGE", t.at, "Maximum SOQL offset allowed is %d", maxOffset))
	case q.All && (q.Limit < 0 || q.Limit > maxAllFields):
		p.fail(Errorf(malformed, t.at, "The SOQL FIELDS function must have a LIMIT of at most %d", maxAllFields))
	}
	return q
}

// condition reads one level of a filter. A level has one operator: AND, OR and NOT mix only through parentheses.
func (p *parser) condition(depth int) Condition {
	if p.accept("NOT") {
		return Not{p.term(depth)}
	}
	first := p.term(depth)
	for _, operator := range []string{"AND", "OR"} {
		terms := []Condition{first}
		for p.accept(operator) {
			terms = append(terms, p.term(depth))
		}
		if len(terms) > 1 {
			return Junction{operator, terms}
		}
	}
	return first
}

func (p *parser) term(depth int) Condition {
	if depth > maxNesting {
		p.fail(Errorf("QUERY_TOO_COMPLICATED", p.tokens[0].at, "Query is either selecting too many fields or the filter conditions are too complicated."))
	}
	if p.accept("(") {
		c := p.condition(depth + 1)
		p.expect(")")
		return c
	}
	c := Comparison{Field: p.name()}
	for _, operator := range []string{"=", "!=", "<>", "<", "<=", ">", ">=", "LIKE"} {
		if p.accept(operator) {
			c.Operator = strings.Replace(operator, "<>", "!=", 1)
			c.Values = []Literal{p.literal(operator == "LIKE")}
			return c
		}
	}
	for _, operator := range []string{"IN", "NOT IN", "INCLUDES", "EXCLUDES"} {
		if p.accept(operator + " (") {
			c.Operator = operator
			for more := true; more; more = p.accept(",") {
				c.Values = append(c.Values, p.literal(false))
			}
			p.expect(")")
			return c
		}
	}
	p.fail(p.tokens[0].unexpected())
	return c
}

func (p *parser) literal(pattern bool) Literal {
	l, err := p.next().literal(pattern)
	p.fail(err)
	return l
}
