package httpapi

import (
	"encoding/binary"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/crmbulk/crmbulk/connectors"
)

// Lenient holds the decoding options for what services send: a stored text
// may hold half a surrogate pair, and must not make its whole page unreadable.
var Lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// Unmarshal parses JSON. Names are matched with their case.
func Unmarshal(data []byte, v any) error { return json.Unmarshal(data, v, Lenient) }

// isPlain reports whether s is ASCII that JSON need not escape. It looks at eight
// bytes at a time, since every value of a load passes through it.
func isPlain[S ~string | ~[]byte](s S) bool {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	// Until a byte is odd, none borrows from the next, so the first odd byte shows.
	odd := func(w uint64) uint64 {
		return (w | (w - ' '*ones) | ((w ^ '"'*ones) - ones) | ((w ^ '\\'*ones) - ones)) & highs
	}
	if len(s) < 8 {
		w := uint64('a' * ones)
		for i := range len(s) {
			w = w<<8 | uint64(s[i])
		}
		return odd(w) == 0
	}
	found := odd(binary.LittleEndian.Uint64([]byte(s[len(s)-8:])))
	for ; len(s) > 8; s = s[8:] {
		found |= odd(binary.LittleEndian.Uint64([]byte(s[:8])))
	}
	return found == 0
}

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
	Spell  func(*connectors.Column) string
	places []spelling
}

type spelling struct {
	column *connectors.Column
	text   []byte // with a comma before it
}

// Append begins the member for the column at a place in a row's fields. The
// object must be open.
func (n *Names) Append(b []byte, place int, c *connectors.Column) []byte {
	if place >= len(n.places) || n.places[place].column != c {
		n.learn(place, c)
	}
	text := n.places[place].text
	if b[len(b)-1] == '{' {
		text = text[1:]
	}
	return append(b, text...)
}

func (n *Names) learn(place int, c *connectors.Column) {
	if place >= len(n.places) {
		n.places = append(n.places, make([]spelling, place+32-len(n.places))...)
	}
	name, s := c.Name, &n.places[place]
	if n.Spell != nil {
		name = n.Spell(c)
	}
	s.column, s.text = c, append(AppendString(append(slices.Grow(s.text[:0], len(name)+4), ','), name), ':')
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
