package importer

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/files"
	"github.com/crmbulk/crmbulk/connectors"
)

// sighting is the first cell of some kind.
type sighting struct {
	line int64
	text string
}

func (s *sighting) note(line int64, text string) {
	if s.line == 0 {
		*s = sighting{line, text}
	}
}

func (s sighting) String() string { return fmt.Sprintf("%.60q on line %d", s.text, s.line) }

// findings are what a whole column shows about how it is written.
type findings struct {
	evidence [connectors.DecimalComma + 1]sighting
	// openDate is a date that the order would change, as it would not 01/01/2026.
	openDate sighting
	nullWord sighting
	// spaced is text whose spaces a reader of the file cannot see.
	spaced sighting
}

// survey reads the whole file before the first write. It gives each field its Format,
// and returns remarks for the user, or an error if a column can be read in two ways.
func survey(d *feed, format connectors.Format) (remarks []string, err error) {
	file, fields, opts := d.file, d.fields, d.opts
	found := make([]findings, len(fields))
	// JSON has a null of its own, so there the word is text.
	asksAboutNull := len(opts.nulls) == 0 && file.Format != files.JSONLines
	unnamed := map[int]*sighting{}
	for i, name := range file.Header {
		if name == "" {
			unnamed[i] = &sighting{}
		}
	}
	for row, err := range file.Rows() {
		if err != nil {
			return nil, err
		}
		if d.strays.add(file, row); row.Problem != "" {
			continue
		}
		for i, f := range fields {
			if cell := row.Cells[f.cell]; cell.Kind == connectors.Written {
				found[i].add(f.column, cell.Text, row.Line, asksAboutNull)
			}
		}
		for i, s := range unnamed {
			if row.Cells[i].Text != "" {
				s.note(row.Line, row.Cells[i].Text)
			}
		}
	}
	for i := range file.Header {
		if s := unnamed[i]; s != nil && s.line > 0 && opts.strict {
			return nil, fmt.Errorf("--strict: column %d has no header, but has %s; name it or remove it", i+1, s)
		} else if s != nil && s.line > 0 {
			remarks = append(remarks, fmt.Sprintf("Skipping column %d, which has no header, though it has %s.", i+1, s))
		}
	}
	var faults []error
	for i, f := range fields {
		settled, err := found[i].settle(format)
		if f.param.Format = &settled; err != nil {
			faults = append(faults, fmt.Errorf("the column %q %w", f.header, err))
		}
		if s := found[i].spaced; s.line > 0 {
			remarks = append(remarks, fmt.Sprintf("The column %q has text with a no-break space, or a space at its start or end, such as %s. It is sent as it is.", f.header, s))
		}
		if settled.DateOrder != format.DateOrder && found[i].openDate.line > 0 {
			proof := found[i].evidence[map[string]connectors.Evidence{"DMY": connectors.DayFirst, "MDY": connectors.MonthFirst}[settled.DateOrder]]
			remarks = append(remarks, fmt.Sprintf("Reading the dates of %q as %s, because of %s.", f.header, settled.DateOrder, proof))
		}
	}
	return remarks, errors.Join(append(faults, d.strays.settle(file, fields))...)
}

var nullWords = []string{"NULL", "null", `\N`}

func (f *findings) add(c *connectors.Column, text string, line int64, asksAboutNull bool) {
	if asksAboutNull && len(text) <= len("NULL") && slices.Contains(nullWords, text) {
		f.nullWord.note(line, text)
	}
	if c.Type == connectors.Text {
		if f.spaced.line == 0 && (text[0] == ' ' || text[len(text)-1] == ' ' || strings.Contains(text, "\u00a0")) {
			f.spaced.note(line, text)
		}
		return
	}
	if f.evidence[connectors.DecimalPoint].line > 0 && strings.IndexByte(text, ',') < 0 {
		return // The usual number, which can show nothing new.
	}
	e := c.Evidence(text)
	f.evidence[e].note(line, text)
	if e == connectors.EitherOrder && f.openDate.line == 0 {
		day := &connectors.Column{Type: connectors.Date}
		dayFirst, _ := connectors.Format{DateOrder: "DMY"}.Convert(day, connectors.TextInput(text))
		monthFirst, _ := connectors.Format{DateOrder: "MDY"}.Convert(day, connectors.TextInput(text))
		if dayFirst != monthFirst {
			f.openDate.note(line, text)
		}
	}
}

// settle fills in what the user's format leaves open.
func (f *findings) settle(format connectors.Format) (connectors.Format, error) {
	const (
		orderCure = "add --date-order DMY or --date-order MDY (the setting Date Order)"
		markCure  = "add --decimal-mark point or --decimal-mark comma"
	)
	if s := f.nullWord; s.line > 0 {
		return format, fmt.Errorf("has %s; add --null '%s' if that stands for no value, or --null '' to keep it as text", s, s.text)
	}
	switch day, month := f.evidence[connectors.DayFirst], f.evidence[connectors.MonthFirst]; {
	case format.DateOrder != "":
	case day.line > 0 && month.line > 0:
		return format, fmt.Errorf("has the day first in %s, and the month first in %s; correct the dates, or %s", day, month, orderCure)
	case month.line > 0:
		format.DateOrder = "MDY"
	case day.line > 0 || f.openDate.line == 0 && f.evidence[connectors.EitherOrder].line > 0:
		format.DateOrder = "DMY"
	case f.openDate.line > 0:
		return format, fmt.Errorf("has %s, and none of its dates shows whether the day or the month comes first; %s", f.openDate, orderCure)
	}
	switch point, comma, either := f.evidence[connectors.DecimalPoint], f.evidence[connectors.DecimalComma], f.evidence[connectors.EitherMark]; {
	case format.DecimalMark != 0:
	case point.line > 0 && comma.line > 0:
		return format, fmt.Errorf("has a decimal point in %s, and a decimal comma in %s; correct the numbers, or %s", point, comma, markCure)
	case point.line > 0:
		format.DecimalMark = '.'
	case comma.line > 0:
		format.DecimalMark = ','
	case either.line > 0:
		return format, fmt.Errorf("has %s, and none of its numbers shows whether that is thousands or decimals; %s", either, markCure)
	}
	return format, nil
}
