package files

import (
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/crmbulk/crmbulk/connectors"
)

// Guard puts an apostrophe before text that a spreadsheet would run as a formula.
// Open takes it off again. Text that would lose an apostrophe of its own that way
// gets one more, so every text comes back as it was.
func Guard(s string) string {
	if risky(s) {
		return "'" + s
	}
	return s
}

// unguard also opens ="007", by which exports keep a spreadsheet from changing a text.
func unguard(s string) string {
	switch n := len(s); {
	case n > 0 && s[0] == '\'' && risky(s[1:]):
		return s[1:]
	case n > 2 && s[:2] == `="` && strings.IndexByte(s[2:], '"') == n-3:
		return s[2 : n-1]
	}
	return s
}

func risky(s string) bool {
	if digits, ok := strings.CutPrefix(s, "-"); ok && digits != "" && strings.Trim(digits, "0123456789.,") == "" {
		return false
	}
	first, _ := utf8.DecodeRuneInString(strings.TrimLeft(s, "' \n"))
	return strings.ContainsRune("=+-@\t\r＝＋－＠", first)
}

// AppendCSV appends a line of guarded cells, which Open reads back as they are given.
func AppendCSV(b []byte, separator byte, cells []string) []byte {
	for i, s := range cells {
		if i > 0 {
			b = append(b, separator)
		}
		s = Guard(s)
		// Any separator is quoted, as a spreadsheet may split at another than ours.
		if strings.ContainsAny(s, "\",;\t|\r\n") || strings.IndexByte(s, separator) >= 0 || strings.TrimFunc(s, unicode.IsSpace) != s || s == "" && len(cells) == 1 {
			b = append(append(append(b, '"'), strings.ReplaceAll(s, `"`, `""`)...), '"')
		} else {
			b = append(b, s...)
		}
	}
	return append(b, '\n')
}

// AppendJSON appends a line with an object of the cells that are not blank.
func AppendJSON(b []byte, header []string, cells []connectors.Input) []byte {
	b = append(b, '{')
	for i, cell := range cells[:len(header)] {
		if cell.Kind == connectors.Keep {
			continue
		}
		if b[len(b)-1] != '{' {
			b = append(b, ',')
		}
		b, _ = jsontext.AppendQuote(b, header[i]) // Invalid UTF-8 becomes U+FFFD.
		b = append(b, ':')
		switch cell.Kind {
		case connectors.Clear:
			b = append(b, "null"...)
		case connectors.Number, connectors.Computed, connectors.Truth:
			b = append(b, cell.Text...)
		default:
			b, _ = jsontext.AppendQuote(b, cell.Text)
		}
	}
	return append(b, "}\n"...)
}

// OutputFormat tells how rows of f are best written to a file of this name: as JSON
// Lines or TSV if its extension says so, and otherwise with f's own separator.
func (f *File) OutputFormat(path string) (format Format, separator byte) {
	switch extension := strings.ToLower(filepath.Ext(path)); {
	case isJSONName(path):
		return JSONLines, 0
	case extension == ".tsv":
		return Delimited, '\t'
	case f.Separator == ';':
		return Delimited, ';'
	}
	return Delimited, ','
}
