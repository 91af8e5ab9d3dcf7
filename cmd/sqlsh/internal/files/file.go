// Package files reads the tables that people bring, in CSV, TSV, xlsx or JSON
// Lines, and writes rows back in a form that it reads again unchanged.
//
// Open reads its input once, to the end, into a private temporary file. So every
// fault of the input is known before its first row is used, and the rows can be
// read any number of times, alike, whatever becomes of the input meanwhile.
package files

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
)

// The limits on a file. The number of rows has none.
const (
	MaxRowBytes = 32 << 20
	MaxColumns  = 16384
)

// Format is the kind of a file.
type Format uint8

// The formats.
const (
	Delimited Format = iota // CSV or TSV
	Workbook
	JSONLines
)

// Options say how to read a file. The zero value suits most.
type Options struct {
	// Encoding is that of text with no byte-order mark. The default is UTF-8.
	Encoding string
	// Separators are those that delimited text may have, the likeliest first. By
	// default they are the comma, semicolon, tab and pipe.
	Separators string
	// Sheet names a workbook's sheet. By default it is the one that holds the table.
	Sheet string
	// Known reports whether a cell is a header that the caller expects. It helps to
	// find the separator, the header's row and the sheet. It may be nil.
	Known func(header string) bool
}

// Row is a row of a file that has at least one value.
type Row struct {
	// Line is where the row starts, or its number in a sheet.
	Line int64
	// Cells has one cell for each header, and more only if Problem says so. A blank
	// cell is of kind Keep, and JSON's null of kind Clear. Text is Written, as are a
	// workbook's dates, in ISO 8601. Only workbooks and JSON have other kinds.
	Cells []connectors.Input
	// Problem, if not empty, says why the cells cannot be trusted to be under their headers.
	Problem string
	// Failed lists the cells that hold a workbook's error, such as #REF!, for a value.
	Failed []int
	// AfterGap is true if an empty row stands before this one.
	AfterGap bool

	short bool // its only Problem is that it ends early
}

// File is a table that has been read. It must be closed.
type File struct {
	// Name is the path, or "standard input".
	Name   string
	Format Format
	// Separator is that of a Delimited file.
	Separator byte
	// Header has the columns' names, trimmed. Some may be empty, or the same.
	Header []string
	// Count is the number of rows.
	Count int64
	// Notes tell the user what was chosen or passed over, such as a title.
	Notes []string

	spool  *spool
	ragged raggedness
}

// Open reads the file at path, or stdin if path is "-".
func Open(ctx context.Context, path string, stdin io.Reader, opts Options) (*File, error) {
	f, input := &File{Name: "standard input"}, stdin
	if path != "-" {
		opened, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer opened.Close()
		f.Name, input = path, opened
	}
	var err error
	if f.spool, err = newSpool(); err != nil {
		return nil, err
	}
	if err = f.read(ctx, input, opts); err == nil {
		err = f.spool.finish()
	}
	if err != nil {
		f.Close()
		return nil, fmt.Errorf("%s: %w", f.Name, err)
	}
	return f, nil
}

func (f *File) read(ctx context.Context, input io.Reader, opts Options) error {
	add := func(row *Row) error {
		if f.Count++; f.Count%1024 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		return f.spool.add(row)
	}
	buffered := bufio.NewReader(input)
	magic, _ := buffered.Peek(4)
	switch {
	case bytes.Equal(magic, []byte("PK\x03\x04")):
		f.Format = Workbook
		return f.readWorkbook(buffered, opts, add)
	case bytes.Equal(magic, []byte("\xd0\xcf\x11\xe0")):
		return errors.New("this is an old .xls workbook, or one with a password; save it as .xlsx, with no password")
	case opts.Sheet != "":
		return errors.New("--sheet is for workbooks, and this is none")
	}
	text, err := decode(buffered, opts.Encoding)
	if err != nil {
		return err
	}
	if isJSONName(f.Name) || startsAsJSON(text.head()) {
		f.Format = JSONLines
		return f.readJSON(text, add)
	}
	return f.readDelimited(text, opts, add)
}

func isJSONName(path string) bool {
	return slices.Contains([]string{".jsonl", ".ndjson", ".json"}, strings.ToLower(filepath.Ext(path)))
}

// Rows yields the rows in order. A Row and its slices are reused for the next.
func (f *File) Rows() iter.Seq2[*Row, error] {
	return f.spool.rows(len(f.Header), f.ragged.habitual())
}

// Digest identifies the header and the rows.
func (f *File) Digest() string { return f.spool.digest(f.Header) }

// Close removes the temporary file.
func (f *File) Close() { f.spool.file.Close() }

var errEmpty = errors.New("the file is empty; it needs a header, and a row for each record")
