package importer

import (
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/files"
	"github.com/crmbulk/crmbulk/connectors"
)

// The codes of rows that are rejected before they reach the load.
const (
	codeBadRow  = "BAD_ROW"
	codeBadCell = "CELL_ERROR"
	codeDoubt   = "DOUBTFUL"
)

// feed turns a file's rows into a load's. It gives the same rows each time.
type feed struct {
	file   *files.File
	fields []*field
	opts   *options
	strays strays
}

// entry is a row of the file with what the load is given for it, or else its refusal.
type entry struct {
	*files.Row
	inputs  []connectors.Input
	refusal *connectors.Fault
}

// entries yields the rows. An entry is reused for the next.
func (f *feed) entries() iter.Seq2[*entry, error] {
	return func(yield func(*entry, error) bool) {
		e := &entry{inputs: make([]connectors.Input, len(f.fields))}
		status, id, reason := slices.Index(f.file.Header, statusHeader), slices.Index(f.file.Header, idHeader), slices.Index(f.file.Header, errorHeader)
		for row, err := range f.file.Rows() {
			if err != nil {
				yield(nil, err)
				return
			}
			e.Row = row
			if e.refusal = f.fill(e); e.refusal == nil {
				e.refusal = f.doubts(row, reason)
			}
			if f.opts.op == connectors.Insert && status >= 0 && id >= 0 && row.Cells[status].Text == bulkexec.Rejected.String() && row.Cells[id].Text != "" {
				e.refusal = connectors.Faultf(connectors.Invalid, codeBadRow, "the row has a record already, which lacks only a later step; complete it with --op update, and --map %s to the id column", idHeader)
			}
			if !yield(e, nil) {
				return
			}
		}
	}
}

func (f *feed) fill(e *entry) *connectors.Fault {
	if e.Problem != "" {
		return &connectors.Fault{Code: codeBadRow, Message: e.Problem}
	}
	empty := true
	for i, field := range f.fields {
		in := e.Cells[field.cell]
		switch {
		case in.Kind == connectors.Keep:
			// A new record has nothing to clear, and keeps its defaults.
			if field.param.Role == bulkexec.Match || f.opts.blank == "clear" && f.opts.op != connectors.Insert {
				in.Kind = connectors.Clear
			}
		case in.Kind != connectors.Written:
		case slices.Contains(f.opts.nulls, in.Text):
			in = connectors.Input{Kind: connectors.Clear}
		case slices.Contains(e.Failed, field.cell):
			return connectors.Faultf(connectors.Invalid, codeBadCell, "the cell shows the error %s; mend or clear it, and save the workbook", in.Text).On(field.param.Column)
		case field.column.Type == connectors.MultiChoice && in.Text[0] == '[':
			if list := []string{}; json.Unmarshal([]byte(in.Text), &list) == nil {
				in.Text = strings.Join(list, ";")
			}
		}
		e.inputs[i], empty = in, empty && in.Text == ""
	}
	if empty && f.opts.op == connectors.Insert {
		return connectors.Faultf(connectors.Invalid, codeBadRow, "the row has no value in any column that is imported; fill it in or remove it")
	}
	return nil
}

// rounded is a long number as Excel saves it in a CSV file, with six digits left.
var rounded = regexp.MustCompile(`^\d([.,]\d{1,5})?E\+[1-3]\d$`)

// doubt rejects a row that is likely, not sure, to be wrong.
func doubt(format string, args ...any) *connectors.Fault {
	return connectors.Faultf(connectors.Invalid, codeDoubt, format+"; if it is right as it is, clear its %s in the file of rejected rows", append(args, errorHeader)...)
}

// doubts returns the fault of a row that seems to be no record, or to have been damaged.
// Among rejects, where the rows around it are missing, the earlier verdict on a stray row
// stands until the user clears it.
func (f *feed) doubts(row *files.Row, reason int) *connectors.Fault {
	if reason < 0 {
		if fault := f.strays.fault(row.Line); fault != nil {
			return fault
		}
	} else if earlier := row.Cells[reason].Text; earlier == "" {
		return nil
	} else if message, ok := strings.CutSuffix(earlier, " ("+codeDoubt+")"); ok && strings.HasPrefix(message, strayPrefix) {
		return &connectors.Fault{Code: codeDoubt, Message: message}
	}
	for _, field := range f.fields {
		if text := row.Cells[field.cell].Text; field.column.Type == connectors.Text && len(text) <= len("1.23457E+11") && strings.Contains(text, "E+") && rounded.MatchString(text) {
			return doubt("%q looks like a long number that a spreadsheet has rounded; import the .xlsx, or save the column as text", text).On(field.param.Column)
		}
	}
	return nil
}

// portable respells a cell so that it means the same in a text file that lacks the
// rest of its column, whose other values may be all that settled its Format.
func (f *field) portable(cell connectors.Input) string {
	format := *f.param.Format
	open := &connectors.Column{Type: f.column.Type, Scale: connectors.AnyScale}
	switch open.Type {
	case connectors.Integer, connectors.Decimal:
		if cell.Kind == connectors.Written && open.Evidence(cell.Text) != connectors.EitherMark {
			break
		}
		if cell.Kind == connectors.Computed {
			open.Scale = f.column.Scale
		} else {
			open.Type = connectors.Decimal
		}
		value, fault := format.Convert(open, cell)
		if fault != nil {
			break
		}
		text := string(value)
		if open.Evidence(text) == connectors.EitherMark {
			text += "0"
		}
		if format.DecimalMark != 0 {
			text = strings.Replace(text, ".", string(format.DecimalMark), 1)
		}
		return text
	case connectors.Date, connectors.DateTime, connectors.WallClock:
		if open.Evidence(cell.Text) == connectors.EitherOrder {
			if value, fault := format.Convert(open, cell); fault == nil {
				return string(value)
			}
		}
	}
	return cell.Text
}
