// Package coql parses Zoho CRM's query language and enforces the restrictions that need no metadata.
package coql

import (
	"slices"
	"strconv"
	"strings"
)

// The service's limits on one query.
const (
	defaultLimit  = 200
	maxLimit      = 2000
	maxReach      = 100_000
	maxColumns    = 500
	maxInValues   = 100
	maxConditions = 25
	maxSortKeys   = 10
	maxJoinHops   = 2
	maxBrackets   = 100
)

var reserved = strings.Fields("and asc between by desc external from group in is like limit not null offset or order select where")

// Query is a parsed SELECT.
type Query struct {
	Columns       []string
	Module        string
	Where         *Condition
	Order         []SortKey
	Limit, Offset int
}

// SortKey is one term of ORDER BY.
type SortKey struct {
	Column     string
	Descending bool
}

// Condition is a pair joined by "and" or "or", or a test of one column.
type Condition struct {
	// Operator is and, or, =, <, <=, >, >=, in, between, like or null.
	Operator    string
	Left, Right *Condition
	Column      string
	// Negated marks !=, not in, not between, not like and is not null.
	Negated bool
	Values  []Literal
}

// Literal is a value in a condition.
type Literal struct {
	Text   string
	Quoted bool
}

// Error is a refusal in the service's terms.
type Error struct {
	Code, Message string
	Details       map[string]any
}

// A parser keeps its first error and sees only the end of the query from then on,
// so that the grammar's rules need not check after each step.
type parser struct {
	query      string
	tokens     []token
	conditions int
	err        *Error
}

// Parse reads one query.
func Parse(query string) (*Query, *Error) {
	tokens, err := scan(query)
	if err != nil {
		return nil, err
	}
	p := &parser{query: query, tokens: tokens}
	q := p.selection()
	if p.peek().kind != end {
		p.unexpected()
	}
	if p.err != nil {
		return nil, p.err
	}
	return q, nil
}

func (p *parser) selection() *Query {
	q := &Query{Limit: defaultLimit}
	p.expect("select")
	for more := true; more; more = p.accept(",") {
		column := p.name()
		if slices.Contains(q.Columns, column) {
			p.fail(&Error{"DUPLICATE_DATA", "duplicate data", map[string]any{"column_name": column}})
		}
		q.Columns = append(q.Columns, column)
		p.atMost("select columns", len(q.Columns), maxColumns)
	}
	p.expect("from")
	q.Module = p.name()
	if !p.accept("where") {
		p.fail(&Error{"SYNTAX_ERROR", "missing clause", map[string]any{"clause": "where"}})
	}
	q.Where = p.pair(0)
	if p.accept("order") {
		p.expect("by")
		for more := true; more; more = p.accept(",") {
			q.Order = append(q.Order, SortKey{p.name(), !p.accept("asc") && p.accept("desc")})
		}
		p.atMost("order by columns", len(q.Order), maxSortKeys)
	}
	if p.accept("limit") {
		q.Limit = p.count()
		if p.accept(",") {
			q.Offset, q.Limit = q.Limit, p.count()
		} else if p.accept("offset") {
			q.Offset = p.count()
		}
		p.atMost("limit", q.Limit, maxLimit)
		p.atMost("offset", q.Limit+q.Offset, maxReach)
	}
	return q
}

// pair reads one or two operands. A third needs brackets around two of them.
func (p *parser) pair(depth int) *Condition {
	left := p.operand(depth)
	for _, operator := range []string{"and", "or"} {
		if p.accept(operator) {
			return &Condition{Operator: operator, Left: left, Right: p.operand(depth)}
		}
	}
	return left
}

func (p *parser) operand(depth int) *Condition {
	p.atMost("brackets", depth, maxBrackets)
	if !p.accept("(") {
		return p.test()
	}
	inner := p.pair(depth + 1)
	p.expect(")")
	return inner
}

func (p *parser) test() *Condition {
	p.conditions++
	p.atMost("criteria", p.conditions, maxConditions)
	c := &Condition{Column: p.name()}
	if p.accept("is") {
		c.Operator, c.Negated = "null", p.accept("not")
		p.expect("null")
		return c
	}
	for _, operator := range []string{"=", "!=", "<", "<=", ">", ">="} {
		if p.accept(operator) {
			c.Operator, c.Negated = strings.TrimPrefix(operator, "!"), operator == "!="
			c.Values = []Literal{p.literal()}
			return c
		}
	}
	c.Negated = p.accept("not")
	switch {
	case p.accept("like"):
		c.Operator, c.Values = "like", []Literal{p.literal()}
	case p.accept("between"):
		low := p.literal()
		p.expect("and")
		c.Operator, c.Values = "between", []Literal{low, p.literal()}
	default:
		c.Operator = "in"
		p.expect("in")
		p.expect("(")
		for more := true; more; more = p.accept(",") {
			c.Values = append(c.Values, p.literal())
		}
		p.expect(")")
		p.atMost("in values", len(c.Values), maxInValues)
	}
	return c
}

func (p *parser) name() string {
	if next := p.peek(); next.kind == word && slices.Contains(reserved, strings.ToLower(next.text)) {
		p.unexpected()
	}
	name := p.take(word, quoted).text
	p.atMost("joins", strings.Count(name, "."), maxJoinHops)
	return name
}

func (p *parser) literal() Literal {
	t := p.take(number, quoted)
	return Literal{t.text, t.kind == quoted}
}

func (p *parser) count() int {
	t := p.take(number)
	n, err := strconv.ParseUint(t.text, 10, 30)
	if err != nil {
		p.fail(syntaxError(p.query, t))
	}
	return int(n)
}

func (p *parser) peek() token {
	if p.err != nil {
		return token{}
	}
	return p.tokens[0]
}

func (p *parser) take(kinds ...tokenKind) token {
	next := p.peek()
	if !slices.Contains(kinds, next.kind) {
		p.unexpected()
		return token{}
	}
	p.tokens = p.tokens[1:]
	return next
}

func (p *parser) accept(text string) bool {
	next := p.peek()
	if next.kind == quoted || !strings.EqualFold(next.text, text) {
		return false
	}
	p.tokens = p.tokens[1:]
	return true
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.unexpected()
	}
}

func (p *parser) atMost(what string, n, limit int) {
	if n > limit {
		p.fail(&Error{"LIMIT_EXCEEDED", "limit exceeded", map[string]any{"by": what, "limit": limit}})
	}
}

func (p *parser) unexpected() { p.fail(syntaxError(p.query, p.peek())) }

func (p *parser) fail(err *Error) {
	if p.err == nil {
		p.err = err
	}
}
