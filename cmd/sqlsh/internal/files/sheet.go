package files

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
)

// sheetRows reads the rows of a sheet.
type sheetRows struct {
	book *workbook
	*tags
	row   Row
	ended bool
}

func (s *sheetRows) next() (*Row, error) {
	size := 0
	for s.tags.next() {
		switch {
		case s.opens("c"):
			if err := s.cell(); err != nil {
				return nil, fmt.Errorf("row %d: %w", s.row.Line, err)
			}
			if size += len(s.row.Cells[len(s.row.Cells)-1].Text); size > MaxRowBytes {
				return nil, fmt.Errorf("row %d has more than %d MB", s.row.Line, MaxRowBytes>>20)
			}
		case s.opens("row"):
			following := s.row.Line + 1
			s.row = Row{Line: following, Cells: s.row.Cells[:0]}
			for key, value := s.attribute(); key != nil; key, value = s.attribute() {
				if string(key) == "r" {
					s.row.Line = int64(atoi(value))
					break
				}
			}
			s.row.AfterGap = s.row.Line > following
		case s.closes("row"):
			return &s.row, nil
		case s.closes("worksheet"):
			s.ended = true // The zip file's checksum comes only at the very end.
		}
	}
	if s.ended && errors.Is(s.err, io.EOF) {
		return nil, io.EOF
	}
	return nil, s.broken()
}

// cell reads a <c> element, and appends its cell to the row.
func (s *sheetRows) cell() error {
	column, style, kind := len(s.row.Cells), 0, "n"
	for key, value := s.attribute(); key != nil; key, value = s.attribute() {
		switch string(key) {
		case "r":
			column = columnOf(value)
		case "s":
			style = atoi(value)
		case "t":
			kind = string(value)
		}
	}
	if column < len(s.row.Cells) || column >= MaxColumns {
		return damaged(errors.New("a cell is out of place"))
	}
	value, stored, formula := "", false, false
	for s.tags.next() && !s.closes("c") {
		switch {
		case s.closes("v"):
			value, stored = string(s.text), true
		case s.opens("f"):
			formula = true
		case s.opens("is"):
			value = s.richText("is")
		}
	}
	var cell connectors.Input
	var err error
	switch {
	case kind == "e":
		cell, s.row.Failed = connectors.TextInput(value), append(s.row.Failed, column)
	case value == "" && formula && (kind != "str" || !stored):
		// A program wrote the formula, and no spreadsheet has worked it out.
		cell, s.row.Failed = connectors.TextInput("#NO RESULT"), append(s.row.Failed, column)
	case value == "":
	case kind == "b":
		cell = connectors.BoolInput(value == "1" || value == "true")
	case kind == "n":
		var format numberFormat
		if style >= 0 && style < len(s.book.formats) {
			format = s.book.formats[style]
		}
		cell, err = format.cell(strings.TrimSpace(value), s.book.is1904, formula)
	default:
		switch kind {
		case "s":
			value, err = s.book.strings.get(atoi([]byte(value)))
		case "str":
			value = s.cellText(value)
		}
		cell = textCell(strings.TrimSpace(value))
	}
	for len(s.row.Cells) < column {
		s.row.Cells = append(s.row.Cells, connectors.Input{})
	}
	s.row.Cells = append(s.row.Cells, cell)
	return err
}

// columnOf returns the column of a reference such as AB12, counted from 0.
func columnOf(reference []byte) int {
	n := 0
	for _, b := range reference[:min(len(reference), 4)] {
		if b >= 'A' && b <= 'Z' {
			n = n*26 + int(b-'A'+1)
		}
	}
	return n - 1
}

// atoi returns -1 for what is no number.
func atoi(b []byte) int {
	n, err := strconv.Atoi(string(b))
	if err != nil {
		return -1
	}
	return n
}
