package connectors

import (
	"strconv"
	"strings"
	"time"
)

// Value is a value of some column, in the canonical text of the column's Type.
// The empty Value is NULL: none of the services tells empty text from none.
type Value string

// Null is the absence of a value. Writing it clears a column.
const Null Value = ""

// Comparable returns the form in which the service would hold v, so that two
// values are the same to it exactly when their forms are equal.
func (c *Column) Comparable(v Value) string {
	if c.Type == Text && c.Normalize != nil && v != Null {
		if s, err := c.Normalize(string(v)); err == nil {
			return s
		}
	}
	return string(v)
}

// KeyForm is Comparable for a column used as a key, where text matches
// whatever its case unless the column is CaseSensitive.
func (c *Column) KeyForm(v Value) string {
	if c.Type == Text && !c.CaseSensitive {
		return strings.ToLower(c.Comparable(v))
	}
	return c.Comparable(v)
}

// Input is a value as a user gave it, before it is converted for a column.
type Input struct {
	Kind InputKind
	Text string
}

// InputKind says what an Input's Text holds.
type InputKind uint8

// The kinds of Input.
const (
	// Keep leaves the column as it is, or at its default in a new record.
	Keep InputKind = iota
	// Clear is NULL.
	Clear
	// Written is text, to be read as the column's type requires.
	Written
	// Number is an exact number, with a point as its decimal mark and perhaps
	// an exponent.
	Number
	// Computed is a Number that came from floating-point arithmetic. It is
	// rounded to the column's scale, where an exact one would be rejected.
	Computed
	// Truth is true or false.
	Truth
	// Instant is a time in RFC 3339, with the offset of the zone it was given in.
	Instant
)

// TextInput is the Input for text.
func TextInput(s string) Input { return Input{Written, s} }

// IntInput is the Input for an integer.
func IntInput(n int64) Input { return Input{Number, strconv.FormatInt(n, 10)} }

// FloatInput is the Input for a floating-point number.
func FloatInput(f float64) Input { return Input{Computed, strconv.FormatFloat(f, 'f', -1, 64)} }

// BoolInput is the Input for a boolean.
func BoolInput(b bool) Input { return Input{Truth, strconv.FormatBool(b)} }

// TimeInput is the Input for a time.
func TimeInput(t time.Time) Input { return Input{Instant, t.Format(time.RFC3339Nano)} }

// Format settles what written values leave open.
type Format struct {
	// DateOrder is "DMY", "MDY" or empty, when 03/04/2026 is refused.
	DateOrder string
	// Zone is the zone of date-times that name none. Nil means UTC.
	Zone *time.Location
	// DecimalMark is '.', ',' or zero, when a point is the decimal mark and
	// 1,234 is refused.
	DecimalMark byte
}
