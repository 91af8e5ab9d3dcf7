package sqlfront

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

const byteOrderMark = '\uFEFF'

// Scanner reads the tokens of any text, comments included. It never fails: what
// it cannot read is an Unclosed or Illegal token. Copy it to look ahead.
type Scanner struct {
	text    string
	at      int
	nameEnd int // the offset just past the latest name
}

// NewScanner returns a scanner at the start of text.
func NewScanner(text string) *Scanner { return &Scanner{text: text, nameEnd: -1} }

// Tokens yields the tokens of text, without comments and without EOF.
func Tokens(text string) iter.Seq[Token] {
	return func(yield func(Token) bool) {
		s := NewScanner(text)
		for t := s.nextCode(); t.Kind != EOF && yield(t); {
			t = s.nextCode()
		}
	}
}

// Next returns the next token, and EOF from the end of the text on.
func (s *Scanner) Next() Token {
	start := skipSpace(s.text, s.at)
	if start == len(s.text) {
		s.at = start
		return Token{Offset: start}
	}
	kind, n := Symbol, 1
	// The colon of Target:lookup touches a name, and begins no parameter.
	if rest := s.text[start:]; rest[0] != ':' || start != s.nameEnd || strings.HasPrefix(rest, "::") {
		kind, n = measure(rest)
	}
	s.at = start + n
	if kind == Word || kind == QuotedName {
		s.nameEnd = s.at
	}
	return Token{Kind: kind, Text: s.text[start:s.at], Offset: start}
}

func (s *Scanner) nextCode() Token {
	for {
		if t := s.Next(); t.Kind != Comment {
			return t
		}
	}
}

func skipSpace(s string, i int) int {
	for i < len(s) {
		switch c := s[i]; {
		case c == ' ' || '\t' <= c && c <= '\r':
			i++
		case c < utf8.RuneSelf:
			return i
		default:
			r, n := utf8.DecodeRuneInString(s[i:])
			if !unicode.IsSpace(r) && r != byteOrderMark {
				return i
			}
			i += n
		}
	}
	return i
}

// measure returns the kind and length of the token that s starts with.
func measure(s string) (TokenKind, int) {
	c, next := s[0], byteAt(s, 1)
	switch c {
	case ',', '(', ')', ';', '+', '*', '%', '&', '~':
		return Symbol, 1
	case '\'':
		return quoted(s, 1, '\'', String)
	case '"', '`':
		return quoted(s, 1, c, QuotedName)
	case '[':
		return quoted(s, 1, ']', QuotedName)
	case '0', '1', '2', '3', '4', '5', '6', '7', '8', '9':
		return number(s)
	case '.':
		if isDigit(next) {
			return number(s)
		}
		return Symbol, 1
	case '?':
		return Param, digitsEnd(s, 1)
	case '$':
		return dollar(s)
	case ':', '@':
		if n := wordEnd(s, 1); n > 1 {
			return Param, n
		}
		return operator(s)
	case '-', '/', '<', '>', '=', '!', '|':
		return operator(s)
	}
	if next == '\'' {
		switch c {
		case 'N', 'n':
			return quoted(s, 2, '\'', String)
		case 'X', 'x':
			return quoted(s, 2, '\'', Blob)
		case 'E', 'e':
			return escaped(s)
		}
	}
	if n := wordEnd(s, 0); n > 0 {
		return Word, n
	}
	_, n := utf8.DecodeRuneInString(s)
	return Illegal, n
}

func operator(s string) (TokenKind, int) {
	switch s[:min(2, len(s))] {
	case "--":
		if n := strings.IndexAny(s, "\r\n"); n >= 0 {
			return Comment, n
		}
		return Comment, len(s)
	case "/*":
		if n := strings.Index(s[2:], "*/"); n >= 0 {
			return Comment, n + 4
		}
		return Unclosed, len(s)
	case "->":
		if byteAt(s, 2) == '>' {
			return Symbol, 3
		}
		return Symbol, 2
	case "::", "<=", ">=", "<>", "!=", "==", "||", "<<", ">>":
		return Symbol, 2
	}
	if s[0] == '@' || s[0] == '!' {
		return Illegal, 1
	}
	return Symbol, 1
}

// quoted measures a token that ends at the first quote that is not doubled.
func quoted(s string, i int, quote byte, kind TokenKind) (TokenKind, int) {
	for {
		n := strings.IndexByte(s[i:], quote)
		if n < 0 {
			return Unclosed, len(s)
		}
		if i += n + 1; byteAt(s, i) != quote {
			return kind, i
		}
		i++
	}
}

func escaped(s string) (TokenKind, int) {
	for i := 2; i < len(s); i++ {
		if s[i] == '\\' || s[i] == '\'' && byteAt(s, i+1) == '\'' {
			i++
		} else if s[i] == '\'' {
			return String, i + 1
		}
	}
	return Unclosed, len(s)
}

func dollar(s string) (TokenKind, int) {
	if n := digitsEnd(s, 1); n > 1 {
		return Param, n
	}
	end := 1
	for n := nameRune(s, end); n > 0; n = nameRune(s, end) {
		end += n
	}
	if byteAt(s, end) != '$' {
		return Illegal, end
	}
	tag := s[:end+1]
	if n := strings.Index(s[len(tag):], tag); n >= 0 {
		return String, n + 2*len(tag)
	}
	return Unclosed, len(s)
}

func number(s string) (TokenKind, int) {
	i := digitsEnd(s, 0)
	if byteAt(s, i) == '.' {
		i = digitsEnd(s, i+1)
	}
	if c := byteAt(s, i); c == 'e' || c == 'E' {
		exponent := i + 1
		if c := byteAt(s, exponent); c == '+' || c == '-' {
			exponent++
		}
		if isDigit(byteAt(s, exponent)) {
			i = digitsEnd(s, exponent)
		}
	}
	if end := wordEnd(s, i); end > i {
		return Illegal, end
	}
	return Number, i
}

func wordEnd(s string, i int) int {
	for i < len(s) {
		if c := s[i]; isASCIIName(c) || c == '$' {
			i++
		} else if n := nameRune(s, i); n > 0 {
			i += n
		} else {
			break
		}
	}
	return i
}

// nameRune returns the length of the letter, digit or underscore at i, or 0.
func nameRune(s string, i int) int {
	if c := byteAt(s, i); isASCIIName(c) {
		return 1
	} else if c < utf8.RuneSelf {
		return 0
	}
	if r, n := utf8.DecodeRuneInString(s[i:]); unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) {
		return n
	}
	return 0
}

func digitsEnd(s string, i int) int {
	for isDigit(byteAt(s, i)) {
		i++
	}
	return i
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isASCIIName(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || isDigit(c) }

func byteAt(s string, i int) byte {
	if i < len(s) {
		return s[i]
	}
	return 0
}
