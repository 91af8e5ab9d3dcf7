package connectors

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// MaxValueBytes is the size of the largest value that Convert takes, whatever
// its column allows.
const MaxValueBytes = 16 << 20

// Convert reads a user's value as column c requires, and returns its canonical
// text. Clear and empty text give Null, and so does blank text unless the
// column is of type Text. A checkbox that has no third value is cleared to
// false. A fault is of kind Invalid, and names the column. The Input must not
// be Keep.
func (f Format) Convert(c *Column, in Input) (Value, *Fault) {
	s, fault := f.convert(c, in)
	if fault != nil {
		return Null, fault.On(c.Name)
	}
	if s == "" && c.Type == Bool && c.NotNull {
		return "false", nil
	}
	return Value(s), nil
}

func (f Format) convert(c *Column, in Input) (string, *Fault) {
	switch {
	case in.Kind == Clear || in.Text == "":
		return "", nil
	case len(in.Text) > MaxValueBytes:
		return "", Faultf(Invalid, CodeTooLong, "the value has %d bytes, and no value may have more than %d; shorten it", len(in.Text), MaxValueBytes)
	case !utf8.ValidString(in.Text):
		return "", badValue(in.Text, "is not valid UTF-8; convert the text to UTF-8 first")
	case c.Type == Text:
		return in.Text, c.checkText(in.Text)
	}
	s := strings.TrimSpace(in.Text)
	if s == "" {
		return "", nil
	}
	switch c.Type {
	case Bool:
		return c.boolean(s)
	case Integer, Decimal:
		return f.number(c, in.Kind, s)
	case Date, DateTime, WallClock, TimeOfDay:
		return f.moment(c, s)
	case Choice:
		return c.choice(in.Text)
	case MultiChoice:
		return c.choices(s)
	default:
		return c.identifier(s)
	}
}

// Canonical returns the canonical text of a value as a service sent it: a
// number perhaps with an exponent, a time in ISO 8601 or in milliseconds since
// 1970, a list of choices in any order, an id in any spelling. It checks none
// of the column's limits, since the service already holds the value.
func (c *Column) Canonical(wire string) (Value, error) {
	s, fault := c.canonical(wire)
	if fault != nil {
		return Null, fault.On(c.Name)
	}
	return Value(s), nil
}

func (c *Column) canonical(wire string) (string, *Fault) {
	if wire == "" {
		return "", nil
	}
	switch c.Type {
	case Bool:
		return c.boolean(wire)
	case Integer, Decimal:
		n, fault := exactNumber(wire)
		return n.text(wire), fault
	case Date, DateTime, WallClock, TimeOfDay:
		return c.wireMoment(wire)
	case MultiChoice:
		return joinChoices(strings.Split(wire, ";")), nil
	case ID, Lookup:
		return c.identifier(wire)
	default:
		return wire, nil
	}
}

// Evidence is what one written value shows about the Format of its column.
type Evidence uint8

// The kinds of Evidence.
const (
	// NoEvidence is a value that reads the same, or not at all, in every Format.
	NoEvidence Evidence = iota
	// EitherOrder is a date such as 03/04/2026, which needs a DateOrder and
	// does not tell which.
	EitherOrder
	// DayFirst is a date such as 13/04/2026, which only DMY can read.
	DayFirst
	// MonthFirst is a date such as 04/13/2026, which only MDY can read.
	MonthFirst
	// EitherMark is a number such as 1,234 or 1.234, whose value depends on
	// the DecimalMark. With none set, Convert refuses the first of these, and
	// takes the point in the second for the decimal mark.
	EitherMark
	// DecimalPoint is a number such as 12.5 or 1,234,567.
	DecimalPoint
	// DecimalComma is a number such as 12,5 or 1.234.567.
	DecimalComma
)

// Evidence tells what a written value proves about the date order or decimal
// mark of its neighbours in column c, so that an importer can settle the
// Format of a whole column before it writes a row.
func (c *Column) Evidence(written string) Evidence {
	s := strings.TrimSpace(written)
	switch c.Type {
	case Integer, Decimal:
		return markEvidence(s)
	case Date, DateTime, WallClock:
		return orderEvidence(s)
	default:
		return NoEvidence
	}
}

func (c *Column) checkText(s string) *Fault {
	// A text has at least as many bytes as characters or code units.
	if c.MaxLength > 0 && len(s) > c.MaxLength {
		length, note := utf8.RuneCountInString(s), ""
		if c.LengthInUTF16 {
			for _, r := range s {
				if utf16.RuneLen(r) == 2 {
					length, note = length+1, " (an emoji counts as two)"
				}
			}
		}
		if length > c.MaxLength {
			return Faultf(Invalid, CodeTooLong, "%s has %d characters%s, and the column holds %d; shorten it", excerpt(s), length, note, c.MaxLength)
		}
	}
	_, fault := c.identifier(s)
	return fault
}

func (c *Column) identifier(s string) (string, *Fault) {
	if c.Normalize == nil {
		return s, nil
	}
	normal, err := c.Normalize(s)
	if err != nil {
		return "", Faultf(Invalid, CodeBadValue, "%s: %v", excerpt(s), err)
	}
	return normal, nil
}

func (c *Column) boolean(s string) (string, *Fault) {
	if s == "true" || s == "false" {
		return s, nil
	}
	word := s
	for _, o := range c.Options {
		if strings.EqualFold(o.Label, s) {
			word = o.Value
		}
	}
	switch strings.ToLower(word) {
	// Excel saves booleans to CSV in its own language.
	case "true", "t", "yes", "y", "on", "1", "1.0", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar", "ja", "oui":
		return "true", nil
	case "false", "f", "no", "n", "off", "0", "0.0", "falsch", "faux", "falso", "onwaar", "nein", "nee", "non":
		return "false", nil
	}
	if len(c.Options) > 0 {
		return "", badValue(s, "is not a boolean; write true, false or one of "+listOptions(c.Options))
	}
	return "", badValue(s, "is not a boolean; write true or false, yes or no, 1 or 0")
}

// checkRange holds a canonical value against the column's bounds.
func (c *Column) checkRange(s string, compare func(a, b string) int) *Fault {
	if c.Min != "" && compare(s, c.Min) < 0 {
		return Faultf(Invalid, CodeOutOfRange, "%s is below the column's minimum, %s", excerpt(s), c.Min)
	}
	if c.Max != "" && compare(s, c.Max) > 0 {
		return Faultf(Invalid, CodeOutOfRange, "%s is above the column's maximum, %s", excerpt(s), c.Max)
	}
	return nil
}

func badValue(s, why string) *Fault {
	return Faultf(Invalid, CodeBadValue, "%s %s", excerpt(s), why)
}

// excerpt quotes the start of a value for a message.
func excerpt(s string) string {
	const most = 40
	count := 0
	for i := range s {
		if count++; count > most {
			return strconv.Quote(s[:i] + "…")
		}
	}
	return strconv.Quote(s)
}
