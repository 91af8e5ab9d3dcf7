// Package pgsql reads the statements that PostgreSQL clients send and the
// driver does not know: COPY, SET, SHOW, and queries of the catalogue.
package pgsql

import (
	"fmt"
	"strings"

	"github.com/crmbulk/crmbulk/sqlfront"
)

// cursor walks a statement's tokens. After its first fault it stays at the end.
type cursor struct {
	text    string
	scanner *sqlfront.Scanner
	tok     sqlfront.Token
	last    sqlfront.Token
	err     error
}

func newCursor(text string) *cursor {
	c := &cursor{text: text, scanner: sqlfront.NewScanner(text)}
	c.next()
	return c
}

// next returns the current token, and moves on.
func (c *cursor) next() sqlfront.Token {
	if c.last = c.tok; c.err == nil {
		for c.tok = c.scanner.Next(); c.tok.Kind == sqlfront.Comment; {
			c.tok = c.scanner.Next()
		}
	}
	return c.last
}

// accept moves past the words, if they all come next.
func (c *cursor) accept(words ...string) bool {
	before, scanner := *c, *c.scanner
	for _, word := range words {
		if !c.next().Is(word) {
			*c, *c.scanner = before, scanner
			return false
		}
	}
	return true
}

func (c *cursor) expect(words ...string) {
	if !c.accept(words...) {
		c.fail(c.tok, "expected %s", strings.Join(words, " "))
	}
}

func (c *cursor) done() bool { return c.tok.Kind == sqlfront.EOF || c.tok.Is(";") }

// finish returns the first fault, and makes one of any text that is left.
func (c *cursor) finish() error {
	if c.accept(";"); c.tok.Kind != sqlfront.EOF {
		c.fail(c.tok, "this clause is not supported")
	}
	return c.err
}

func (c *cursor) fail(at sqlfront.Token, format string, args ...any) {
	c.stop(&sqlfront.Error{Pos: sqlfront.PosAt(c.text, at.Offset), Message: fmt.Sprintf(format, args...)})
}

func (c *cursor) stop(err error) {
	if c.err == nil {
		c.err, c.tok = err, sqlfront.Token{Kind: sqlfront.EOF, Offset: len(c.text)}
	}
}

// name reads a name of one or more parts, and returns it without quotes.
func (c *cursor) name() (name string) {
	for {
		if !c.tok.IsName() {
			c.fail(c.tok, "expected a name")
		}
		name += c.next().Value()
		if !c.tok.Is(".") && !c.tok.Is(":") {
			return name
		}
		name += c.next().Text
	}
}

// since returns the text from a token up to the current one.
func (c *cursor) since(start sqlfront.Token) string {
	if c.err != nil {
		return ""
	}
	return c.text[start.Offset:c.last.End()]
}
