package jobrows

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/crmbulk/crmbulk/connectors"
)

// File is one of a job's result files. Each line tells a row's outcome and
// echoes some of its values, perhaps spelt another way.
type File struct {
	// Name is the file's name in messages. Text may be empty.
	Name string
	Text *io.SectionReader
	// Lines is how many it must have at least, besides the header.
	Lines int64
	Judge func(Line) connectors.Result
}

// each visits the file's lines. A Line is valid only during its visit.
func (f *File) each(visit func(Line)) error {
	file := csv.NewReader(transform.NewReader(bufio.NewReaderSize(io.NewSectionReader(f.Text, 0, f.Text.Size()), 64<<10), unicode.BOMOverride(transform.Nop)))
	file.ReuseRecord = true
	var header map[string]int
	for lines := int64(0); ; {
		cells, err := file.Read()
		switch {
		case errors.Is(err, io.EOF) && lines < f.Lines:
			return fmt.Errorf("the job's file of %s is cut short", f.Name)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("the job's file of %s is not CSV: %w", f.Name, err)
		case header == nil:
			header = make(map[string]int, len(cells))
			for i, name := range cells {
				header[name] = i
			}
		default:
			lines++
			visit(Line{header, cells})
		}
	}
}

// Line is a line of a result file.
type Line struct {
	// header maps the file's column names to their places. Case matters: a
	// field Status may stand beside the job's own STATUS.
	header map[string]int
	cells  []string
}

// Cell returns the line's cell under a name, if there is one.
func (l Line) Cell(name string) string {
	if i, ok := l.header[name]; ok {
		return l.cells[i]
	}
	return ""
}

// CellInAnyCase is Cell for a column of the job's own whose letter case is not
// known. The name as given comes first, and then the last column that is like it.
func (l Line) CellInAnyCase(name string) string {
	place, exact := l.header[name]
	if exact {
		return l.cells[place]
	}
	cell := ""
	for other, i := range l.header {
		if i >= place && strings.EqualFold(other, name) {
			place, cell = i, l.cells[i]
		}
	}
	return cell
}
