// Package pgcopy decodes the text, CSV and binary formats of PostgreSQL's COPY
// from a stream, so that a row may span any number of protocol messages.
package pgcopy

import (
	"bufio"
	"fmt"
	"io"
)

// The limits past which data is refused.
const (
	MaxRowBytes = 64 << 20
	MaxFields   = 1600
)

// Format is one of COPY's formats.
type Format uint8

// The formats.
const (
	Text Format = iota
	CSV
	Binary
)

// Options describe the data. Text needs Delimiter, and CSV also Quote and Escape.
type Options struct {
	Format Format
	// Columns names the fields. If it is empty, the header does.
	Columns                  []string
	Header, MatchHeader      bool
	Delimiter, Quote, Escape byte
	Null                     string
}

// Field is one value of a row.
type Field struct {
	Data string
	Null bool
}

// Error is a fault in the data.
type Error struct {
	Place   string
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("COPY data, %s: %s", e.Place, e.Message) }

// Reader yields the rows of one COPY.
type Reader struct {
	Options
	in *bufio.Reader

	data   []byte // the fields of the current row, end to end
	spans  []span
	fields []Field

	rows      int
	line      int  // where the current row starts
	lineEnds  int  // how many have been read
	endsInCR  bool // the first line ended in a lone carriage return
	firstRead bool
}

type span struct {
	end  int
	null bool
}

// NewReader reads the data's header, if it has one. Errors are an *Error, or
// those of in, here and in Read.
func NewReader(in io.Reader, o Options) (*Reader, error) {
	r := &Reader{Options: o, in: bufio.NewReaderSize(&sticky{Reader: in}, 64<<10)}
	if o.Format == Binary {
		return r, r.binaryHeader()
	}
	return r, r.textHeader()
}

// Read returns the next row, with a field for each column, or io.EOF. The next
// call reuses the slice.
func (r *Reader) Read() (row []Field, err error) {
	r.rows++
	if r.Format == Binary {
		return r.binaryRow()
	}
	return r.textRow()
}

func (r *Reader) fail(format string, args ...any) error {
	place := fmt.Sprintf("line %d", r.line)
	if r.Format == Binary {
		place = fmt.Sprintf("row %d", max(r.rows, 1))
	}
	return &Error{Place: place, Message: fmt.Sprintf(format, args...)}
}

func (r *Reader) tooLong() error {
	return r.fail("the row has more than %d MiB or %d fields; check FORMAT, and look for a quote that is not closed", MaxRowBytes>>20, MaxFields)
}

// cut turns data and spans into fields that share one string.
func (r *Reader) cut() []Field {
	text, start := string(r.data), 0
	r.fields = r.fields[:0]
	for _, s := range r.spans {
		r.fields = append(r.fields, Field{Data: text[start:s.end], Null: s.null})
		start = s.end
	}
	return r.fields
}

// skip consumes text, if it comes next.
func (r *Reader) skip(text string) bool {
	ahead, _ := r.in.Peek(len(text))
	if string(ahead) != text {
		return false
	}
	_, _ = r.in.Discard(len(text))
	return true
}

// end follows the end marker. It returns io.EOF if nothing but line ends is left.
func (r *Reader) end() error {
	for r.skip("\n") || r.skip("\r") {
	}
	if _, err := r.in.ReadByte(); err != nil {
		return err
	}
	return r.fail("more data follows the end marker")
}

// sticky repeats its first error, so that a look ahead need not check for one.
type sticky struct {
	io.Reader
	err error
}

func (s *sticky) Read(p []byte) (n int, _ error) {
	if s.err == nil {
		n, s.err = s.Reader.Read(p)
	}
	return n, s.err
}
