package job

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/files"
	"github.com/crmbulk/crmbulk/connectors"
)

// resultColumns are those that Salesforce adds to saved rows, and takes for
// unknown fields in an upload.
var resultColumns = []string{"sf__Id", "sf__Created", "sf__Error"}

// namesField reports whether a header, such as Name or Lead:Who.Email, starts
// from one of an object's fields.
func namesField(object *connectors.Table, header string) bool {
	name, _, _ := strings.Cut(header[strings.IndexByte(header, ':')+1:], ".")
	return object.Column(name) != nil
}

// rewrite writes a file's rows in the strict CSV that a job demands, and gives the job
// its delimiter and line ending. Salesforce fails a whole job over a stray space or
// line end, and takes a row of bare separators for a record.
func (s *spec) rewrite(to io.Writer, file *files.File, object *connectors.Table, job *connectors.FileJobSpec) error {
	own := strings.IndexByte(delimiters, file.Separator)
	switch {
	case file.Format != files.Delimited || own < 0:
		return fmt.Errorf("a job takes CSV that is delimited by one of %s; load this file with sqlsh import", strings.Join(delimiterNames, ", "))
	case file.Count == 0:
		return errors.New("there is no row below the header")
	case len(file.Header) > 1 && s.delimiter != "" && s.delimiter != delimiterNames[own]:
		return fmt.Errorf("the header's delimiter is a %s; leave out --column-delimiter %s", delimiterNames[own], s.delimiter)
	}
	holdsCR, err := checkRows(file, object)
	if err != nil {
		return err
	}
	// A job with LF endings may not take a CRLF even inside a value.
	job.CRLF = job.CRLF || holdsCR && s.lineEnding == ""
	job.ColumnDelimiter = cmp.Or(job.ColumnDelimiter, rune(file.Separator))
	ending := "\n"
	if job.CRLF {
		ending = "\r\n"
	}

	w := bufio.NewWriter(to)
	var cells []string
	line := func(cell func(column int) string) {
		cells = cells[:0]
		for i, name := range file.Header {
			if name != "" && !slices.Contains(resultColumns, name) {
				cells = append(cells, cell(i))
			}
		}
		// A bufio.Writer keeps its first error for Flush.
		_, _ = w.WriteString(strings.Join(cells, string(job.ColumnDelimiter)) + ending)
	}
	line(func(i int) string { return quoted(file.Header[i], job.ColumnDelimiter) })
	for row, err := range file.Rows() {
		if err != nil {
			return err
		}
		line(func(i int) string { return quoted(row.Cells[i].Text, job.ColumnDelimiter) })
	}
	return w.Flush()
}

// checkRows refuses a file in which a value might land in another field or in
// none, or in which Salesforce would store 25.000 as 25 though it stands beside 1.200.000.
func checkRows(file *files.File, object *connectors.Table) (holdsCR bool, err error) {
	marks := make([]decimalMarks, len(file.Header))
	for i, name := range file.Header {
		marks[i].column = object.Column(name)
	}
	for row, err := range file.Rows() {
		if err != nil {
			return false, err
		}
		if row.Problem != "" {
			return false, fmt.Errorf("line %d: %s", row.Line, row.Problem)
		}
		for i, cell := range row.Cells {
			if cell.Text != "" && file.Header[i] == "" {
				return false, fmt.Errorf("line %d has a value in column %d, which has no header; give it a field's name, or remove the column", row.Line, i+1)
			}
			if m := &marks[i]; m.add(cell.Text) {
				return false, fmt.Errorf("line %d: %s has both %q and %q, and Salesforce takes any point for the decimal mark; write plain numbers, or load this file with sqlsh import",
					row.Line, file.Header[i], m.comma, m.either)
			}
			holdsCR = holdsCR || strings.Contains(cell.Text, "\r")
		}
	}
	return holdsCR, nil
}

// decimalMarks keeps a column's number with a decimal comma, and one whose point may be
// either mark.
type decimalMarks struct {
	column        *connectors.Column
	comma, either string
}

// add reports whether the column now has both.
func (m *decimalMarks) add(text string) bool {
	if m.column == nil {
		return false
	}
	if shown := m.column.Evidence(text); shown == connectors.DecimalComma {
		m.comma = text
	} else if shown == connectors.EitherMark && strings.Contains(text, ".") {
		m.either = text
	}
	return m.comma != "" && m.either != ""
}

// quoted is not left to package csv, which rewrites the line breaks inside a value.
func quoted(text string, delimiter rune) string {
	if !strings.ContainsAny(text, "\"\r\n "+string(delimiter)) {
		return text
	}
	return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
}
