package files

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"regexp"
	"strings"
)

var separatorLine = regexp.MustCompile(`^"?(?i:sep)=([^\r\n"\x80-\x{10ffff}])"?[,;\t]*(\r\n|\r|\n)`)

func (f *File) readDelimited(t *text, opts Options, add func(*Row) error) error {
	line := int64(1)
	if m := separatorLine.FindSubmatch(t.head()); m != nil {
		f.Separator, line = m[1][0], 2
		_, _ = t.Discard(len(m[0]))
	} else {
		f.Separator = findSeparator(t, cmp.Or(opts.Separators, ",;\t|"), opts.Known)
	}
	return f.readTable(f.ragged.watch(newRecords(t, t, f.Separator, line).next), opts.Known, add)
}

// findSeparator returns the separator under which the text's start is most like a table.
func findSeparator(t *text, candidates string, known func(string) bool) (separator byte) {
	var best layout
	for _, candidate := range []byte(candidates) {
		// A fault only ends the sample, as it may be that of a wrong separator.
		rows, _ := takeSample(newRecords(t, bytes.NewReader(t.head()), candidate, 1).next)
		if l := findLayout(rows, known); separator == 0 || l.betterThan(best) {
			separator, best = candidate, l
		}
	}
	return separator
}

// records splits delimited text. Unlike encoding/csv it takes a lone CR for a line
// end, leaves the line ends inside a value as they are, allows spaces around quotes,
// and tells quoted cells, whose spaces are meant, from bare ones.
type records struct {
	text      *text
	scanner   *bufio.Scanner
	separator byte
	ends      [256]bool // the bytes that end a bare cell
	line      int64
	spans     []span
	row       Row
}

type span struct {
	start, end int
	quoted     bool
}

func newRecords(t *text, r io.Reader, separator byte, line int64) *records {
	c := &records{text: t, separator: separator, line: line}
	c.ends[separator], c.ends['\r'], c.ends['\n'] = true, true, true
	c.scanner = newScanner(r, c.split)
	return c
}

func (c *records) next() (*Row, error) {
	if !c.scanner.Scan() {
		return nil, scanError(c.scanner, c.line)
	}
	if err := c.text.check(c.scanner.Bytes(), c.line); err != nil {
		return nil, err
	}
	record := c.scanner.Text()
	c.row = Row{Line: c.line, Cells: c.row.Cells[:0]}
	for _, at := range c.spans {
		s := record[at.start:at.end]
		if at.quoted {
			s = strings.ReplaceAll(s, `""`, `"`)
		}
		if trimmed := strings.TrimSpace(s); !at.quoted || trimmed == "" {
			s = trimmed
		}
		c.row.Cells = append(c.row.Cells, textCell(unguard(s)))
	}
	c.line += countLines(c.scanner.Bytes())
	return &c.row, nil
}

// split is a bufio.SplitFunc. It leaves the places of the record's cells in c.spans.
func (c *records) split(data []byte, atEOF bool) (int, []byte, error) {
	c.spans = c.spans[:0]
	for i := 0; len(data) > 0; i++ {
		cell, end, err := c.cell(data, i, atEOF)
		if i = end; err != nil || !atEOF && i+1 >= len(data) {
			return 0, nil, err
		}
		if c.spans = append(c.spans, cell); len(c.spans) > MaxColumns {
			return 0, nil, fmt.Errorf("line %d has more than %d cells", c.line, MaxColumns)
		}
		if i == len(data) || data[i] != c.separator {
			if bytes.HasPrefix(data[i:], []byte("\r\n")) {
				i++
			}
			i = min(i+1, len(data))
			return i, data[:i], nil
		}
	}
	return 0, nil, nil
}

// cell finds the cell that starts at data[start], and where it ends.
func (c *records) cell(data []byte, start int, atEOF bool) (cell span, end int, err error) {
	if open := c.skipSpaces(data, start); open < len(data) && data[open] == '"' {
		line := func() int64 { return c.line + countLines(data[:open]) }
		closing := closingQuote(data, open+1)
		if closing < 0 {
			if atEOF {
				err = fmt.Errorf(`line %d has a quote that is never closed; close it, or remove it`, line())
			}
			return span{}, len(data), err
		}
		if end = c.skipSpaces(data, closing+1); end == len(data) || c.ends[data[end]] {
			return span{open + 1, closing, true}, end, nil
		}
		// In "Big" Al the quotes are part of the text. Anything else is quoting gone wrong.
		if end = c.bareEnd(data, open); end < closing || data[end-1] == '"' {
			return span{}, 0, fmt.Errorf(`line %d has a quoted value with text after its closing quote; close the quote, or double the quotes inside the value, as in "a ""b"" c"`, line())
		}
	}
	end = c.bareEnd(data, start)
	return span{start, end, false}, end, nil
}

func (c *records) bareEnd(data []byte, i int) int {
	for i < len(data) && !c.ends[data[i]] {
		i++
	}
	return i
}

func (c *records) skipSpaces(data []byte, i int) int {
	for i < len(data) && (data[i] == ' ' || data[i] == '\t') && data[i] != c.separator {
		i++
	}
	return i
}

// closingQuote returns the place of the first quote from i on that is not doubled, or -1.
func closingQuote(data []byte, i int) int {
	for {
		n := bytes.IndexByte(data[i:], '"')
		if n < 0 {
			return -1
		}
		if i += n + 1; i == len(data) || data[i] != '"' {
			return i - 1
		}
		i++
	}
}
