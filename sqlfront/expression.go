package sqlfront

import "strconv"

// span is a stretch of a statement that SQLite will parse.
type span struct {
	from cursor
	end  int
}

// since returns the span from a bookmark up to the cursor.
func (c *cursor) since(mark cursor) span { return span{mark, c.prevEnd} }

// sqlite translates a span, and makes an error in it the cursor's own.
func (c *cursor) sqlite(s span) string {
	text := s.from.render(s.end)
	if c.err == nil && s.from.err != nil {
		c.err, c.tok = s.from.err, s.from.tok
	}
	return text
}

// stored translates an expression whose result is written to a column. A number
// on its own goes as text, unless SQLite can hold it without a float.
func (c *cursor) stored(s span) string {
	ahead := s.from
	if v, ok := ahead.value(); ok && ahead.prevEnd == s.end && v.Kind == NumberValue {
		if n, err := strconv.ParseInt(v.Text, 10, 64); err != nil || strconv.FormatInt(n, 10) != v.Text {
			return QuoteString(v.Text)
		}
	}
	return c.sqlite(s)
}

// expression moves past one expression. It ends at the first word that follows
// an operand and is no operator, so it never swallows a clause.
func (c *cursor) expression() span {
	mark, afterOperand := *c, false
	for c.tok.Kind != EOF && !c.tok.Is(",") && !c.tok.Is(")") {
		switch t := c.tok; {
		case t.Is("::"):
			c.fail(castOfExpression)
		case t.Is("("):
			c.skip()
			afterOperand = true
		case t.Kind == Symbol:
			c.next()
			afterOperand = false
		case !afterOperand:
			afterOperand = c.operand()
		case c.accept("NOT", "NULL") || c.acceptAny("NOT", "END", "ISNULL", "NOTNULL"):
		case c.acceptAny("AND", "OR", "IS", "IN", "LIKE", "ILIKE", "GLOB", "REGEXP", "MATCH", "BETWEEN", "ESCAPE", "COLLATE", "WHEN", "THEN", "ELSE"):
			afterOperand = false
		default:
			return c.since(mark)
		}
	}
	if !afterOperand {
		c.expected("a value")
	}
	return c.since(mark)
}

// operand moves past a name or a literal and reports true, or past a word that precedes one.
func (c *cursor) operand() bool {
	switch {
	case c.acceptAny("NOT", "WHEN") || c.accept("DISTINCT", "FROM"):
		return false
	case c.tok.Is("CASE") && c.opensCase():
		c.next()
		return false
	case c.tok.Is("DEFAULT"):
		c.fail("DEFAULT works only in VALUES rows that hold no expression; leave the column out")
	case c.tok.isAny("SELECT", "FROM", "WHERE", "RETURNING"):
		c.expected("a value")
	}
	if _, ok := c.literal(); !ok {
		c.path("a value")
	}
	return true
}

// until moves past whole parentheses and qualified names until stop reports true.
func (c *cursor) until(what string, stop func() bool) span {
	mark := *c
	for c.tok.Kind != EOF && !stop() {
		c.accept(".")
		c.skip()
	}
	if c.tok.Offset == mark.tok.Offset {
		c.expected(what)
	}
	return c.since(mark)
}
