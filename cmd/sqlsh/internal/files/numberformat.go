package files

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/nfp"

	"github.com/crmbulk/crmbulk/connectors"
)

// styles is the part of a workbook that says how numbers are shown.
type styles struct {
	Custom []struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	} `xml:"numFmts>numFmt"`
	Cells []struct {
		ID int `xml:"numFmtId,attr"`
	} `xml:"cellXfs>xf"`
}

// numberFormat is what a cell's format adds to the meaning of its number.
type numberFormat struct {
	moment, clock, percent bool
	// mask is a format such as 00000 or 000-00-0000, which shows the zeros that lead a code.
	mask string
}

func (s *styles) formats() []numberFormat {
	custom := map[int]numberFormat{}
	for _, c := range s.Custom {
		custom[c.ID] = parseFormat(c.Code)
	}
	formats := make([]numberFormat, len(s.Cells))
	for i, c := range s.Cells {
		var ok bool
		if formats[i], ok = custom[c.ID]; !ok {
			formats[i] = builtInFormat(c.ID)
		}
	}
	return formats
}

func builtInFormat(id int) numberFormat {
	between := func(low, high int) bool { return id >= low && id <= high }
	return numberFormat{
		// From 27 on, these are the dates of East Asian and Thai editions.
		moment:  between(14, 22) || between(27, 36) || between(45, 47) || between(50, 58) || between(71, 81),
		clock:   between(18, 22) || between(45, 47),
		percent: between(9, 10),
	}
}

func parseFormat(code string) (f numberFormat) {
	parser := nfp.NumberFormatParser()
	sections := parser.Parse(code)
	if len(sections) == 0 {
		return f
	}
	for _, token := range sections[0].Items {
		switch token.TType {
		case nfp.TokenTypeDateTimes, nfp.TokenTypeElapsedDateTimes:
			f.moment, f.clock = true, f.clock || strings.ContainsAny(token.TValue, "hHsS")
		case nfp.TokenTypePercent:
			f.percent = true
		}
		if token.TType != nfp.TokenTypeCurrencyLanguage {
			f.mask += token.TValue
		}
	}
	if !strings.HasPrefix(f.mask, "00") || strings.Trim(f.mask, "0- ") != "" {
		f.mask = ""
	}
	return f
}

// cell gives a stored number the value that its spreadsheet means by it.
func (f numberFormat) cell(stored string, is1904, formula bool) (connectors.Input, error) {
	n, err := strconv.ParseFloat(stored, 64)
	if err != nil {
		return connectors.Input{}, damaged(err)
	}
	const lastDay = 2958465 // 31 December 9999
	switch {
	case f.moment && n >= 0 && n < lastDay+1:
		return connectors.TextInput(momentText(n, is1904, f.clock)), nil
	case f.percent:
		// With its sign, for nothing tells whether a column wants 25 or 0.25.
		return connectors.TextInput(shownDigits(n*100) + "%"), nil
	}
	cell := connectors.Input{Kind: connectors.Number, Text: stored}
	if formula {
		cell.Kind = connectors.Computed
	}
	if strings.ContainsAny(stored, "eE") || strings.Contains(stored, ".") && (len(stored) > 15 || strings.HasSuffix(stored, "0")) {
		cell.Text = shownDigits(n)
	}
	if zeros := strings.Count(f.mask, "0"); len(cell.Text) <= zeros && !strings.ContainsAny(cell.Text, ".-") {
		digits, masked := strings.Repeat("0", zeros-len(cell.Text))+cell.Text, []byte(f.mask)
		for i, b := range masked {
			if b == '0' {
				masked[i], digits = digits[0], digits[1:]
			}
		}
		cell = connectors.TextInput(string(masked))
	}
	return cell, nil
}

// shownDigits drops the noise that binary fractions have after the 15 digits that a
// spreadsheet keeps.
func shownDigits(n float64) string {
	if n != math.Trunc(n) {
		n, _ = strconv.ParseFloat(strconv.FormatFloat(n, 'e', 14, 64), 64)
	}
	return strconv.FormatFloat(n, 'f', -1, 64)
}

// momentText spells a count of days in ISO 8601.
func momentText(days float64, is1904, clock bool) string {
	epoch := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	switch {
	case is1904:
		epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	case days < 60: // Spreadsheets count a 29 February 1900 that never was.
		epoch = epoch.AddDate(0, 0, 1)
	}
	const day = 24 * 60 * 60 * 1000
	ms := int64(math.Round(days * day))
	t := time.UnixMilli(epoch.UnixMilli() + ms).UTC()
	switch {
	case ms < day && (clock || !is1904):
		return t.Format("15:04:05.999")
	case ms%day == 0 && !clock:
		return t.Format(time.DateOnly)
	}
	return t.Format("2006-01-02T15:04:05.999")
}
