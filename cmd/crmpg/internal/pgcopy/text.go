package pgcopy

import (
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

func (r *Reader) textHeader() error {
	r.skip("\ufeff")
	if !r.Header {
		return nil
	}
	names, err := r.filledRecord()
	switch {
	case errors.Is(err, io.EOF):
		return nil
	case err != nil:
		return err
	case len(r.Columns) == 0:
		for _, name := range names {
			r.Columns = append(r.Columns, strings.TrimSpace(name.Data))
		}
	case len(names) != len(r.Columns):
		return r.fail("the header has %d fields, for %d columns; check DELIMITER, and remove any title above the header", len(names), len(r.Columns))
	case r.misplaced(names) != "":
		return r.fail("the header has %s in another place than the column list has; put the list in the file's order", r.misplaced(names))
	case r.MatchHeader && !r.isHeader(names):
		return r.fail("the header does not name the columns %s", strings.Join(r.Columns, ", "))
	}
	return nil
}

func (f Field) names(column string) bool { return strings.EqualFold(strings.TrimSpace(f.Data), column) }

func (r *Reader) isHeader(row []Field) bool { return slices.EqualFunc(row, r.Columns, Field.names) }

// misplaced returns a column that the header names, but not in its place.
func (r *Reader) misplaced(header []Field) string {
	for i, column := range r.Columns {
		if !header[i].names(column) && slices.ContainsFunc(header, func(f Field) bool { return f.names(column) }) {
			return column
		}
	}
	return ""
}

func (r *Reader) textRow() ([]Field, error) {
	row, err := r.filledRecord()
	switch {
	case err != nil:
		return nil, err
	case len(row) != len(r.Columns):
		return nil, r.fail("%d fields, for %d columns; check FORMAT and DELIMITER", len(row), len(r.Columns))
	case (r.rows == 1 || len(row) > 1) && r.isHeader(row):
		return nil, r.fail("this row holds the names of the columns; add HEADER, and remove any title above the header")
	}
	return row, nil
}

// filledRecord skips blank rows, which would become empty records. With one
// column, an empty line is a value.
func (r *Reader) filledRecord() ([]Field, error) {
	for {
		row, err := r.record()
		if err != nil || len(r.Columns) == 1 || slices.ContainsFunc(row, func(f Field) bool { return !f.names("") }) {
			return row, err
		}
	}
}

// record reads up to a line end that is neither quoted nor escaped.
func (r *Reader) record() ([]Field, error) {
	r.data, r.spans, r.line = r.data[:0], r.spans[:0], r.lineEnds+1
	ahead, err := r.in.Peek(3)
	if len(ahead) == 0 {
		return nil, err
	}
	if strings.TrimRight(string(ahead), "\r\n") == `\.` {
		r.skip(`\.`)
		return nil, r.end()
	}
	for more := true; more; {
		if more, err = r.field(); err != nil {
			return nil, err
		}
	}
	row := r.cut()
	for i, f := range row {
		if !utf8.ValidString(f.Data) || strings.IndexByte(f.Data, 0) >= 0 {
			return nil, r.fail("field %d is not UTF-8 text; convert the file, or load it with sqlsh import --encoding", i+1)
		}
	}
	return row, nil
}

// field reads a value, and reports whether the row has another.
func (r *Reader) field() (more bool, err error) {
	start := len(r.data)
	quoted := r.Format == CSV && r.skipByte(r.Quote)
	if quoted {
		if err = r.quoted(); err != nil {
			return false, err
		}
	}
	rest := len(r.data)
	if more, err = r.bare(); err != nil {
		return false, err
	}
	if quoted && len(r.data) > rest {
		return false, r.fail("text follows the closing quote of field %d; double each quote inside a value, and check DELIMITER", len(r.spans)+1)
	}
	null := !quoted && string(r.data[start:]) == r.Null
	if r.Format == Text && !null {
		r.data = r.data[:start+len(unescape(r.data[start:]))]
	}
	if r.spans = append(r.spans, span{end: len(r.data), null: null}); len(r.spans) > MaxFields {
		return false, r.tooLong()
	}
	return more, nil
}

func (r *Reader) skipByte(b byte) bool {
	ahead, _ := r.in.Peek(1)
	if len(ahead) == 0 || ahead[0] != b {
		return false
	}
	_, _ = r.in.Discard(1)
	return true
}

// quoted reads up to a closing quote.
func (r *Reader) quoted() error {
	for len(r.data) <= MaxRowBytes {
		b, err := r.in.ReadByte()
		switch {
		case err == io.EOF:
			return r.fail("the quote that opens field %d is never closed", len(r.spans)+1)
		case err != nil:
			return err
		case b == r.Escape && r.skipByte(r.Quote):
			b = r.Quote
		case b == r.Quote:
			return nil
		case b == r.Escape:
			r.skipByte(r.Escape)
		case b == '\n':
			r.lineEnds++
		}
		r.data = append(r.data, b)
	}
	return r.tooLong()
}

// bare reads up to a delimiter or a line end, and leaves escapes as they are.
func (r *Reader) bare() (more bool, _ error) {
	for len(r.data) <= MaxRowBytes {
		b, err := r.in.ReadByte()
		switch {
		case err == io.EOF:
			return false, nil
		case err != nil:
			return false, err
		case b == r.Delimiter:
			return true, nil
		case b == '\n' || b == '\r':
			return false, r.lineEnd(b == '\r' && !r.skipByte('\n'))
		case r.Format == CSV && b == r.Quote:
			// PostgreSQL would start quoting here, and could join two rows.
			return false, r.fail("field %d has a quote, and does not start with one; quote the whole value, double each quote inside it, and check DELIMITER", len(r.spans)+1)
		case r.Format == Text && b == '\\':
			r.data = append(r.data, b)
			if b, err = r.in.ReadByte(); err == io.EOF {
				return false, r.fail("the data ends in a backslash")
			} else if err != nil {
				return false, err
			}
		}
		r.data = append(r.data, b)
	}
	return false, r.tooLong()
}

func (r *Reader) lineEnd(loneCR bool) error {
	if !r.firstRead {
		r.firstRead, r.endsInCR = true, loneCR
	}
	if r.lineEnds++; loneCR != r.endsInCR {
		return r.fail("a carriage return or line feed stands inside a value; quote it in CSV, or write \\r or \\n in text")
	}
	return nil
}

// unescape decodes the backslash escapes of the text format, in place.
func unescape(s []byte) []byte {
	first := slices.Index(s, '\\')
	if first < 0 {
		return s
	}
	out := s[:first]
	for i := first; i < len(s); i++ {
		b := s[i]
		if b == '\\' {
			i++
			b = s[i]
			if n, size := digits(s[i:], 8, 3); size > 0 {
				b, i = n, i+size-1
			} else if n, size := digits(s[i+1:], 16, 2); b == 'x' && size > 0 {
				b, i = n, i+size
			} else if at := strings.IndexByte("bfnrtv", b); at >= 0 {
				b = "\b\f\n\r\t\v"[at]
			}
		}
		out = append(out, b)
	}
	return out
}

// digits reads the longest number, of at most so many digits, that starts s.
func digits(s []byte, base, most int) (value byte, size int) {
	for size = min(most, len(s)); size > 0; size-- {
		if n, err := strconv.ParseUint(string(s[:size]), base, 16); err == nil {
			return byte(n), size
		}
	}
	return 0, 0
}
