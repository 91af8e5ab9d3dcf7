package httpapi

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Lenient holds the decoding options for what services send: a stored text
// may hold half a surrogate pair, and must not make its whole page unreadable.
var Lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// Unmarshal parses JSON. Names are matched with their case.
func Unmarshal(data []byte, v any) error { return json.Unmarshal(data, v, Lenient) }

// AppendString appends s as a JSON string.
func AppendString[S ~string](b []byte, s S) []byte {
	for i := range len(s) {
		if c := s[i]; c-' ' > '~'-' ' || c == '"' || c == '\\' {
			// The only error is invalid UTF-8, which is written as U+FFFD.
			b, _ = jsontext.AppendQuote(b, string(s))
			return b
		}
	}
	return append(append(append(b, '"'), s...), '"')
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

// Text returns the content of a JSON string, nothing for null, and any other
// value as it is written, so that a number never passes through a float.
func Text(v jsontext.Value) string {
	switch v.Kind() {
	case '"':
		var buf [128]byte
		text, _ := jsontext.AppendUnquote(buf[:0], v)
		return string(text)
	case 'n':
		return ""
	default:
		return string(v)
	}
}
