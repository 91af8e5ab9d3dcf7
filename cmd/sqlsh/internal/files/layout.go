package files

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
)

// source returns the next row of a grid, which it may then reuse, and io.EOF after the last.
type source func() (*Row, error)

// sampleRows is the number of rows among which the header is sought.
const sampleRows = 50

// takeSample copies the first rows that are not empty.
func takeSample(next source) (rows []*Row, err error) {
	for size, gap := 0, false; len(rows) < sampleRows && size < MaxRowBytes; {
		row, err := next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return rows, err
		}
		if row.reach() > 0 {
			rows = append(rows, &Row{Line: row.Line, Cells: slices.Clone(row.Cells), Failed: slices.Clone(row.Failed), AfterGap: gap || row.AfterGap})
		}
		gap = row.reach() == 0
		for _, cell := range row.Cells {
			size += len(cell.Text)
		}
	}
	return rows, nil
}

// reach is the number of cells up to the last that is not blank.
func (r *Row) reach() int {
	n := len(r.Cells)
	for n > 0 && r.Cells[n-1].Kind == connectors.Keep {
		n--
	}
	return n
}

func (r *Row) count(counts func(string) bool) (n int) {
	for _, cell := range r.Cells {
		if cell.Text != "" && counts(strings.TrimSpace(cell.Text)) {
			n++
		}
	}
	return n
}

// layout is where a table lies in the first rows of a grid.
type layout struct {
	header int // its place in the sample
	known  int // the headers that the caller expects
	width  int // the cells up to the last header
	// usual is the number of cells, blank ones included, that most rows have, and
	// regular the number of those rows.
	usual, regular int
}

func findLayout(rows []*Row, known func(string) bool) (l layout) {
	if len(rows) == 0 {
		return l
	}
	if l.header = knownHeader(rows, known); l.header >= 0 {
		l.known = rows[l.header].count(known)
	} else {
		l.header = likelyHeader(rows)
	}
	l.width = rows[l.header].reach()
	sizes := map[int]int{}
	for _, row := range rows[l.header:] {
		n := len(row.Cells)
		if sizes[n]++; sizes[n] > l.regular && n >= l.width && row.reach() <= l.width {
			l.usual, l.regular = n, sizes[n]
		}
	}
	return l
}

// knownHeader returns the first row with a known name, or -1. It passes over a title
// or a note that happens to be such a name: a later row then has more cells and more names,
// and either is mostly names or twice as full. A record that holds a few names is neither.
func knownHeader(rows []*Row, known func(string) bool) int {
	header, names, cells := -1, 0, 0
	if known == nil {
		return header
	}
	for i, row := range rows {
		if n, filled := row.count(known), row.count(anyText); n > names && filled > cells && (2*n > filled || filled >= 2*cells) {
			header, names, cells = i, n, filled
		}
	}
	return header
}

// likelyHeader returns the first row that is as wide as most, and more than a title.
func likelyHeader(rows []*Row) int {
	var reaches, sizes []int
	for _, row := range rows {
		reaches, sizes = append(reaches, row.reach()), append(sizes, len(row.Cells))
	}
	median := func(n []int) int { return slices.Sorted(slices.Values(n))[(len(n)-1)/2] }
	reach, cells := median(reaches), min(median(sizes), 2)
	for i, row := range rows {
		if reaches[i] >= reach && row.count(anyText) >= cells {
			return i
		}
	}
	return 0
}

func anyText(string) bool { return true }

func (l layout) betterThan(other layout) bool {
	return cmp.Or(l.known-other.known, min(l.width, 2)-min(other.width, 2), l.regular-other.regular, l.width-other.width) > 0
}

// readTable finds the header of a grid, and adds the rows below it.
func (f *File) readTable(next source, known func(string) bool, add func(*Row) error) error {
	sample, err := takeSample(next)
	if err != nil {
		return err
	} else if len(sample) == 0 {
		return errEmpty
	}
	l := findLayout(sample, known)
	header := sample[l.header]
	for _, cell := range header.Cells[:l.width] {
		f.Header = append(f.Header, strings.TrimSpace(cell.Text))
	}
	if l.header > 0 {
		f.Notes = append(f.Notes, fmt.Sprintf("The header is on line %d; what stands above it is skipped.", header.Line))
	}
	sample = sample[l.header+1:]
	for gap := false; ; {
		var row *Row
		if len(sample) > 0 {
			row, sample = sample[0], sample[1:]
		} else if row, err = next(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		reach := row.reach()
		// Files that were joined end to end repeat their header.
		if reach == 0 || reach == l.width && reach > 1 && slices.Equal(row.Cells[:reach], header.Cells[:reach]) {
			gap = true
			continue
		}
		row.AfterGap, gap = row.AfterGap || gap, false
		row.short = f.Format == Delimited && len(row.Cells) < l.width
		f.ragged.add(len(row.Cells), reach, l.width)
		switch n := len(row.Cells); {
		case f.Format == Delimited && (reach > l.width || n != len(header.Cells) && n != l.usual):
			row.Problem = fmt.Sprintf("the row has %d cells and the header %d; give a cell for each header, and put quotes around a value that holds %q", n, l.width, string(f.Separator))
		case reach > l.width:
			row.Problem = "the row has a value to the right of the last header; give that column a header, or remove the value"
		}
		row.Cells = row.Cells[:reach]
		if err := add(row); err != nil {
			return err
		}
	}
}
