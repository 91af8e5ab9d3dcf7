package salesforce

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

const (
	maxCellChars = 131_072
	maxRowChars  = 400_000
)

var (
	delimiters  = map[string]string{"COMMA": ",", "TAB": "\t", "PIPE": "|", "SEMICOLON": ";", "CARET": "^", "BACKQUOTE": "`"}
	lineEndings = map[string]string{"LF": "\n", "CRLF": "\r\n"}
)

// dialect is a job's CSV. Salesforce holds a file to its declared line ending and keeps the bytes
// inside quotes, which encoding/csv does not.
type dialect struct {
	delimiter, newline string
	lineEnding         string // the name of newline
}

func (d dialect) wrongEnding() error {
	return fmt.Errorf("ClientInputError : LineEnding is invalid on user data. Current LineEnding setting is %s", d.lineEnding)
}

func unparsable(reason string) error {
	return errors.New("InvalidBatch : Failed to parse CSV. " + reason)
}

// split checks a file's framing, and returns its rows that are not empty, the header first.
func (d dialect) split(file string) (rows []string, err error) {
	// Whether a CRLF inside quotes is safe in an LF job is unconfirmed.
	if d.newline == "\n" && strings.Contains(file, "\r\n") {
		return nil, d.wrongEnding()
	}
	if !utf8.ValidString(file) {
		return nil, unparsable("The file is not UTF-8.")
	}
	var cells []string
	for width := 0; file != ""; {
		if rest, empty := strings.CutPrefix(file, d.newline); empty {
			file = rest
			continue
		}
		var rest string
		if cells, rest, err = d.cut(cells[:0], file); err != nil {
			return nil, err
		}
		row := file[:len(file)-len(rest)]
		if rows, file = append(rows, row), rest; width == 0 {
			width = len(cells)
		}
		if len(cells) != width {
			return nil, unparsable(fmt.Sprintf("Row %d has %d values, and the header has %d.", len(rows)-1, len(cells), width))
		}
		if len(row) > maxRowChars && utf8.RuneCountInString(row) > maxRowChars {
			return nil, unparsable(fmt.Sprintf("Exceeded max size limit of %d characters for a record.", maxRowChars))
		}
	}
	return rows, nil
}

// cut appends the cells of the first row, and returns what follows it.
func (d dialect) cut(cells []string, text string) (_ []string, rest string, err error) {
	for {
		var cell string
		quoted := strings.HasPrefix(text, `"`)
		if quoted {
			if cell, text, err = unquote(text); err != nil {
				return nil, "", err
			}
		} else if end := strings.IndexAny(text, d.delimiter+"\"\r\n"); end >= 0 {
			cell, text = text[:end], text[end:]
		} else {
			cell, text = text, ""
		}
		if len(cell) > maxCellChars && utf8.RuneCountInString(cell) > maxCellChars {
			return nil, "", unparsable(fmt.Sprintf("Exceeded max size limit of %d characters for a field.", maxCellChars))
		}
		switch cells = append(cells, cell); {
		case strings.HasPrefix(text, d.delimiter):
			text = text[1:]
		case text == "" || strings.HasPrefix(text, d.newline):
			return cells, strings.TrimPrefix(text, d.newline), nil
		case text[0] == '\r' || text[0] == '\n':
			return nil, "", d.wrongEnding()
		default:
			return nil, "", unparsable("Found unescaped quote. A value with quote should be within a quote")
		}
	}
}

func unquote(text string) (cell, rest string, err error) {
	for end := 1; ; end++ {
		next := strings.IndexByte(text[end:], '"')
		if next < 0 {
			return "", "", unparsable("EOF reached before closing an opened quote")
		}
		if end += next + 1; !strings.HasPrefix(text[end:], `"`) {
			return strings.ReplaceAll(text[1:end-1], `""`, `"`), text[end:], nil
		}
	}
}

// cells reads a row that split returned.
func (d dialect) cells(row string) []string {
	cells, _, _ := d.cut(nil, row)
	return cells
}

// quote joins cells, all in quotes.
func (d dialect) quote(cells ...string) string {
	var line strings.Builder
	for i, cell := range cells {
		if i > 0 {
			line.WriteString(d.delimiter)
		}
		line.WriteString(`"` + strings.ReplaceAll(cell, `"`, `""`) + `"`)
	}
	return line.String()
}
