package sqlfront

import (
	"strconv"
	"strings"
)

// TokenKind classifies a [Token].
type TokenKind uint8

// The kinds of token.
const (
	EOF        TokenKind = iota
	Word                 // a keyword or a bare name
	QuotedName           // "x", `x` or [x]
	String               // 'x', N'x', E'x' or $tag$x$tag$
	Number               // without its sign
	Blob                 // X'00'
	Param                // ?, ?1, $1, :name or @name
	Symbol               // punctuation or an operator
	Comment
	Unclosed // a quote or comment that is still open at the end of the text
	Illegal
)

// Token is one lexical unit.
type Token struct {
	Kind   TokenKind
	Text   string // as written, quotes included
	Offset int    // in bytes; [PosAt] gives the line and column
}

// End returns the offset that follows the token.
func (t Token) End() int { return t.Offset + len(t.Text) }

// Is reports whether the token is this keyword, in any letter case, or this symbol.
func (t Token) Is(s string) bool {
	return len(t.Text) == len(s) && (t.Kind == Word || t.Kind == Symbol) && strings.EqualFold(t.Text, s)
}

func (t Token) isAny(words ...string) bool {
	for _, w := range words {
		if t.Is(w) {
			return true
		}
	}
	return false
}

// IsName reports whether the token is a word or a quoted name.
func (t Token) IsName() bool { return t.Kind == Word || t.Kind == QuotedName }

// Value returns a name or a string without its quotes and escapes, and any other
// token as written. An E'...' string with a bad escape, which [Parse] refuses, gives "".
func (t Token) Value() string {
	switch t.Kind {
	case QuotedName:
		return unquote(t.Text)
	case String:
		s, _ := decodeString(t.Text)
		return s
	default:
		return t.Text
	}
}

// describe spells the token for an error message. Strings may be private and
// long, so they are not repeated.
func (t Token) describe() string {
	switch t.Kind {
	case EOF:
		return "the end of the statement"
	case String, Blob:
		return "a string"
	default:
		const most = 60
		return strconv.Quote(t.Text[:min(len(t.Text), most)])
	}
}

// QuoteName quotes a name so that both this package and SQLite read it as a name.
func QuoteName(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// QuoteString returns s as a string literal.
func QuoteString(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

// unquote strips the quotes from text and undoubles the closing quote inside it.
func unquote(text string) string {
	body, quote := text[1:len(text)-1], text[len(text)-1:]
	if strings.IndexByte(body, quote[0]) < 0 {
		return body
	}
	return strings.ReplaceAll(body, quote+quote, quote)
}
