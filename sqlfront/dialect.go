package sqlfront

import (
	"encoding/hex"
	"strconv"
	"strings"
)

// SQLite returns the statement in SQLite's dialect, without comments or a final
// semicolon. Parameters read ?N, where N-1 indexes Params. Quoted names, and
// keywords used as names, are in backticks, because SQLite takes a misspelt
// "name" for a string. Target:lookup becomes one quoted name.
func (s *Statement) SQLite() string {
	c := newCursor(s.Text, s.start)
	return c.render(len(s.Text))
}

// render translates the tokens that start before end. It keeps the spacing
// between them, since SQLite names a result column by its text.
func (c *cursor) render(end int) string {
	var out strings.Builder
	out.Grow(max(0, end-c.tok.Offset))
	var prev Token
	defining := c.tok.isAny("CREATE", "DROP", "ALTER")
	for c.tok.Kind != EOF && c.tok.Offset < end {
		t := c.tok
		if out.Len() > 0 && (t.Offset > c.prevEnd || t.Kind != Symbol && prev.Kind != Symbol) {
			out.WriteByte(' ')
		}
		defining = defining && !t.Is("SELECT")
		out.WriteString(c.translate(prev, defining))
		prev = t
	}
	return out.String()
}

// translate moves past the next token or literal, and returns SQLite's spelling of it.
func (c *cursor) translate(prev Token, defining bool) string {
	t := c.tok
	if !prev.Is(".") {
		if v, ok := c.literal(); ok {
			return v.sqlite()
		}
	}
	quote := t.Kind == QuotedName || t.Kind == Word && c.keywordIsName(prev, defining)
	if t.Is("::") {
		c.fail(castOfExpression)
	}
	switch c.next(); {
	case t.IsName() && c.accept(":"):
		lookup := c.tok
		if !lookup.IsName() {
			c.expected("the name of a lookup")
		}
		c.next()
		return QuoteName(t.Value() + ":" + lookup.Value())
	case quote:
		return QuoteName(t.Value())
	case t.Is("ILIKE"):
		return "LIKE" // which ignores case in SQLite
	}
	return t.Text
}

const castOfExpression = ":: casts only a literal or a parameter; use CAST(... AS ...)"

func (v Value) sqlite() string {
	switch v.Kind {
	case TextValue:
		return QuoteString(v.Text)
	case NumberValue:
		if strings.HasPrefix(v.Text, "-") {
			return "(" + v.Text + ")" // or a minus before it would start a comment
		}
		return v.Text
	case BoolValue:
		return strings.ToUpper(v.Text)
	case BlobValue:
		return "X'" + hex.EncodeToString([]byte(v.Text)) + "'"
	case ParamValue:
		return "?" + strconv.Itoa(v.Param+1)
	default:
		return "NULL"
	}
}

// keywordIsName reports whether the cursor is at a word that SQLite reserves,
// in a place where it can only be a name.
func (c *cursor) keywordIsName(prev Token, defining bool) bool {
	switch t := c.tok; {
	case t.Is("CASE"):
		return prev.isAny(".", "JOIN", "INTO", "UPDATE", "TABLE") || !c.opensCase()
	case t.isAny("ORDER", "GROUP"):
		return !c.peek().Is("BY")
	case t.isAny("ADD", "CHECK", "COMMIT", "CONSTRAINT", "FOREIGN", "INDEX", "PRIMARY", "REFERENCES", "TABLE", "TO", "TRANSACTION", "UNIQUE"):
		return !defining || prev.isAny(".", "TABLE", "EXISTS")
	case t.isAny("ALL", "DEFAULT", "FROM", "IN", "LIMIT", "ON", "SET", "VALUES", "WHEN", "WHERE"):
		return prev.Is(".")
	}
	return false
}

// opensCase reports whether the CASE at the cursor reaches a WHEN of its own.
func (c *cursor) opensCase() bool {
	ahead := *c
	if ahead.next(); ahead.tok.Kind == Symbol && !ahead.tok.isAny("(", "-", "+", "~") {
		return false
	}
	for ; !ahead.tok.isAny("WHEN", "CASE"); ahead.skip() {
		if ahead.tok.Kind == EOF || ahead.tok.isAny(",", ")", "SELECT", "FROM", "JOIN", "ON", "WHERE", "BY", "SET", "THEN", "ELSE", "END") {
			return false
		}
	}
	return true
}
