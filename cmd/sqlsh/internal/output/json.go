package output

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/app"
	"github.com/crmbulk/crmbulk/driver"
)

// printJSON prints an array with an object on each line.
func printJSON(w io.Writer, r Result) error {
	keys := jsonKeys(r.names())
	line, before, end := []byte{}, "[\n{", "[]\n"
	for row, err := range r.Rows {
		if err != nil {
			return err
		}
		line = append(line[:0], before...)
		for i, value := range row {
			if i > 0 {
				line = append(line, ',')
			}
			line = appendValue(append(line, keys[i]...), value, r.Columns[i].Type)
		}
		line = append(line, '}')
		if _, err := w.Write(line); err != nil {
			return err
		}
		before, end = ",\n{", "\n]\n"
	}
	_, err := io.WriteString(w, end)
	return err
}

// jsonKeys numbers a repeated name, since readers keep one value for each key.
func jsonKeys(names []string) [][]byte {
	keys, used := make([][]byte, len(names)), map[string]bool{}
	for i, name := range names {
		key := name
		for n := 2; used[key] || key != name && slices.Contains(names, key); n++ {
			key = name + "_" + strconv.Itoa(n)
		}
		used[key] = true
		keys[i] = append(appendString(nil, key), ':')
	}
	return keys
}

func appendValue(b []byte, value any, t driver.Type) []byte {
	if value == nil {
		return append(b, "null"...)
	}
	text := spell(value, t)
	if _, isBool := value.(bool); isBool {
		return append(b, text...)
	}
	if isNumber(value, t) {
		// An infinity, for one, is no JSON number.
		if raw := jsontext.Value(text); raw.Kind() == '0' && raw.IsValid() {
			return append(b, text...)
		}
	}
	return appendString(b, text)
}

// appendString also escapes the characters that JSON allows and a terminal obeys.
func appendString(b []byte, s string) []byte {
	start := len(b)
	b, _ = jsontext.AppendQuote(b, s) // Invalid UTF-8 becomes U+FFFD.
	if app.Safe(s) == s {
		return b
	}
	quoted := string(b[start:])
	b = b[:start]
	for _, r := range quoted {
		if c := string(r); app.Safe(c) == c {
			b = utf8.AppendRune(b, r)
		} else {
			b = fmt.Appendf(b, `\u%04x`, r)
		}
	}
	return b
}
