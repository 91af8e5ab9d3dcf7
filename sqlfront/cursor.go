package sqlfront

import (
	"strconv"
	"strings"
)

// cursor walks the tokens of one statement, and enforces what holds in all of
// them: the limits, balanced parentheses and one style of parameter. After an
// error it stays at EOF, so loops end by themselves. A copy is a bookmark.
type cursor struct {
	scan    Scanner
	tok     Token
	prevEnd int // where the token before tok ends
	depth   int // parentheses that are open, tok included
	param   int // tok's argument, if it is a Param
	marks   int // the ? seen so far
	params  *parameters
	err     *Error
}

// parameters is shared by bookmarks: reading a token twice changes nothing here.
type parameters struct {
	style string
	count int
	names map[string]int
}

func (p *parameters) list() []string {
	if p.count == 0 {
		return nil
	}
	list := make([]string, p.count)
	for name, i := range p.names {
		list[i] = name
	}
	return list
}

func newCursor(text string, start int) cursor {
	c := cursor{scan: Scanner{text: text, at: start, nameEnd: -1}, params: new(parameters)}
	c.next()
	return c
}

func (c *cursor) next() {
	if c.err != nil {
		return
	}
	c.prevEnd = c.tok.End()
	for c.tok = c.scan.Next(); c.tok.Kind == Comment; c.tok = c.scan.Next() {
		if isMySQLComment(c.tok.Text) {
			c.fail("MySQL runs what is inside a /*! comment, and crmbulk does not; remove it")
			return
		}
	}
	switch c.tok.Kind {
	case Symbol:
		c.symbol()
	case Param:
		c.numberParam()
	case EOF:
		c.end()
	case Unclosed:
		c.fail(`this quote or comment is never closed; inside a string, write a quote as '' and not as \'`)
	case Illegal:
		c.fail("cannot read %s; put text in 'single quotes' and an unusual name in \"double quotes\"", c.tok.describe())
	default:
		if len(c.tok.Text) > MaxValueBytes {
			c.fail(valueTooLong, MaxValueBytes>>20)
		} else if c.tok.Kind == QuotedName && len(c.tok.Text) == 2 {
			c.fail("a name cannot be empty; write empty text as ''")
		}
	}
}

const (
	valueTooLong     = "this value is longer than the limit of %d MiB, or its quote is never closed"
	statementTooLong = "the statement is longer than the limit of %d MiB; split it into several"
)

func isMySQLComment(text string) bool {
	return strings.HasPrefix(text, "/*!") || strings.HasPrefix(text, "/*M!")
}

func (c *cursor) symbol() {
	switch c.tok.Text[0] {
	case '(':
		if c.depth++; c.depth > MaxDepth {
			c.fail("parentheses are nested deeper than the limit of %d", MaxDepth)
		}
	case ')':
		if c.depth--; c.depth < 0 {
			c.fail("this ) closes nothing")
		}
	case ';':
		end := c.tok.Offset
		for c.tok.Is(";") {
			c.tok = c.scan.nextCode()
		}
		if c.tok.Kind != EOF {
			c.fail("a second statement starts here; send one at a time")
			return
		}
		c.tok = Token{Offset: end}
		c.end()
	}
}

func (c *cursor) end() {
	if c.depth > 0 {
		c.fail("a ) is missing")
	}
}

func (c *cursor) numberParam() {
	text, p, style := c.tok.Text, c.params, "?"
	switch {
	case text == "?":
		c.param = c.marks
		c.marks++
	case text[0] == '?' || text[0] == '$':
		n, err := strconv.Atoi(text[1:])
		if style, c.param = "$1", n-1; err != nil {
			c.param = -1
		}
	default:
		i, seen := p.names[text[1:]]
		if !seen {
			if p.names == nil {
				p.names = map[string]int{}
			}
			i = len(p.names)
			p.names[text[1:]] = i
		}
		style, c.param = ":name", i
	}
	switch {
	case p.style != "" && p.style != style:
		c.fail("parameters are written both as %s and as %s; use one style", p.style, style)
	case c.param < 0 || c.param >= MaxParams:
		c.fail("parameters are numbered from 1 to the limit of %d", MaxParams)
	default:
		p.style, p.count = style, max(p.count, c.param+1)
	}
}

func (c *cursor) fail(format string, args ...any) { c.failAt(c.tok.Offset, format, args...) }

// failAt keeps the first error. Its line is counted only when it is reported,
// because errors met while looking ahead are thrown away.
func (c *cursor) failAt(offset int, format string, args ...any) {
	if c.err == nil {
		c.err = errorAt("", 0, format, args...)
		c.err.Offset = offset
		c.tok = Token{Offset: offset}
	}
}

func (c *cursor) failure() *Error {
	if c.err != nil {
		c.err.Pos = PosAt(c.scan.text, c.err.Offset)
	}
	return c.err
}

func (c *cursor) expected(what string) { c.fail("expected %s, found %s", what, c.tok.describe()) }

// accept moves past these keywords or symbols if they all come next.
func (c *cursor) accept(words ...string) bool {
	if !c.tok.Is(words[0]) || len(words) > 1 && !c.at(words...) {
		return false
	}
	for range words {
		c.next()
	}
	return true
}

func (c *cursor) acceptAny(words ...string) bool {
	ok := c.tok.isAny(words...)
	if ok {
		c.next()
	}
	return ok
}

func (c *cursor) expect(words ...string) {
	if !c.accept(words...) {
		c.expected(strings.Join(words, " "))
	}
}

// at reports whether these keywords or symbols come next.
func (c *cursor) at(words ...string) bool {
	t, scan := c.tok, c.scan
	for _, w := range words {
		if !t.Is(w) {
			return false
		}
		t = scan.nextCode()
	}
	return true
}

func (c *cursor) peek() Token {
	scan := c.scan
	return scan.nextCode()
}

// skip moves past one token, or past a whole parenthesis.
func (c *cursor) skip() {
	if c.tok.Is("(") {
		for outside := c.depth - 1; c.depth > outside && c.tok.Kind != EOF; {
			c.next()
		}
	}
	c.next()
}

// finish refuses whatever is left, so that no clause is ignored.
func (c *cursor) finish() {
	if c.tok.Kind != EOF {
		c.fail("%s is not supported here", c.tok.describe())
	}
}

// path moves past a name and its qualifiers, and returns them as one token.
func (c *cursor) path(what string) Token {
	first := c.tok
	if !first.IsName() {
		c.expected(what)
		return Token{}
	}
	for c.next(); (c.tok.Is(".") || c.tok.Is(":")) && c.peek().IsName(); c.next() {
		c.next()
	}
	if c.err == nil {
		first.Text = c.scan.text[first.Offset:c.prevEnd]
	}
	return first
}
