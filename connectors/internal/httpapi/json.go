package httpapi

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/crmbulk/crmbulk/connectors"
)

// Lenient holds the decoding options for what services send: a stored text
// may hold half a surrogate pair, and must not make its whole page unreadable.
var Lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// Unmarshal parses JSON. Names are matched with their case.
func Unmarshal(data []byte, v any) error { return json.Unmarshal(data, v, Lenient) }

// isPlain reports whether s is printable ASCII that JSON need not escape.
func isPlain[S ~string | ~[]byte](s S) bool {
	var odd byte
	for i := range len(s) {
		odd |= oddBytes[s[i]]
	}
	return odd == 0
}

var oddBytes = func() (odd [256]byte) {
	for c := range odd {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			odd[c] = 1
		}
	}
	return odd
}()

// AppendString appends s as a JSON string.
func AppendString[S ~string](b []byte, s S) []byte {
	if isPlain(string(s)) {
		return append(append(append(b, '"'), s...), '"')
	}
	b, _ = jsontext.AppendQuote(b, string(s)) // The only error is invalid UTF-8, which is written as U+FFFD.
	return b
}

// AppendComma appends a comma, unless b ends where an array or object opens.
func AppendComma(b []byte) []byte {
	if n := len(b); n > 0 && b[n-1] != '{' && b[n-1] != '[' {
		return append(b, ',')
	}
	return b
}

// AppendName begins an object's next member: a comma if due, the name and a colon.
func AppendName(b []byte, name string) []byte {
	return append(AppendString(AppendComma(b), name), ':')
}

// Names is AppendName for the fields of a request's rows. It spells a name once
// while row after row has the same column in the same place.
type Names struct {
	// Spell, if set, gives the name where it is not the column's own.
	Spell   func(*connectors.Column) string
	places  []spelling
	spelled []byte
}

type spelling struct {
	column   *connectors.Column
	from, to int
}

// Append begins the member for the column at a place in a row's fields.
func (n *Names) Append(b []byte, place int, c *connectors.Column) []byte {
	if place >= len(n.places) {
		n.places = append(n.places, make([]spelling, place+32-len(n.places))...)
	}
	s := &n.places[place]
	if s.column != c {
		name := c.Name
		if n.Spell != nil {
			name = n.Spell(c)
		}
		s.column, s.from = c, len(n.spelled)
		n.spelled = append(AppendString(n.spelled, name), ':')
		s.to = len(n.spelled)
	}
	return append(AppendComma(b), n.spelled[s.from:s.to]...)
}

// Text returns the content of a JSON string, nothing for null, and any other
// value as it is written, so that a number never passes through a float.
func Text(v jsontext.Value) string {
	switch v.Kind() {
	case '"':
		return string(unquote(v))
	case 'n':
		return ""
	default:
		return string(v)
	}
}
