package connectors

import (
	"cmp"
	"encoding/binary"
	"unicode/utf8"
)

// Screen tells at a glance most of the inputs that Convert would return as they
// are. A load has millions of those. The zero value passes none.
type Screen struct {
	column *Column
	typ    Type
	// longest is the most bytes of a text, or whole digits of a number, that
	// cannot be over the column's limit. Places is the most decimal places.
	longest, places int
}

// Screen returns the Screen for a column.
func (f Format) Screen(c *Column) Screen {
	s := Screen{column: c, typ: c.Type}
	switch {
	case c.Type == Text:
		s.longest = min(cmp.Or(c.MaxLength, MaxValueBytes), MaxValueBytes)
	case c.Type != Integer && c.Type != Decimal:
	case c.Min != "" && compareNumbers(c.Min, "1") > 0, c.Max != "" && compareNumbers(c.Max, "1") < 0:
	default:
		const usualDigits = 30
		if s.longest, s.places = usualDigits, c.places(); c.Max != "" {
			s.longest = min(usualDigits, wholeDigits(c.Max)-1)
		}
		if f.DecimalMark == ',' {
			s.places = 0
		} else if s.places == AnyScale {
			s.places = usualDigits
		}
	}
	return s
}

// Passes reports whether the input's Text is surely its value.
func (s *Screen) Passes(in Input) bool {
	text := in.Text
	if in.Kind <= Clear || text == "" {
		return false
	}
	switch s.typ {
	case Text:
		return len(text) <= s.longest && (isASCII(text) || utf8.ValidString(text)) && (s.column.Normalize == nil || s.column.checkText(text) == nil)
	case Integer, Decimal:
		whole, rest := leadingDigits(text)
		if whole == "" || whole[0] == '0' || len(whole) > s.longest {
			return false
		}
		return rest == "" || len(rest)-1 <= s.places && rest[0] == '.' && allDigits(rest[1:]) && text[len(text)-1] != '0'
	case Date:
		return isCanonicalDate(text) && text >= s.column.Min && (s.column.Max == "" || text <= s.column.Max)
	}
	return false
}

// isASCII is several times as fast as utf8.ValidString on the usual short text,
// since its last word overlaps the one before.
func isASCII(s string) bool {
	var all uint64
	if len(s) < 8 {
		for i := range len(s) {
			all |= uint64(s[i])
		}
	} else {
		for all = binary.LittleEndian.Uint64([]byte(s[len(s)-8:])); len(s) > 8; s = s[8:] {
			all |= binary.LittleEndian.Uint64([]byte(s[:8]))
		}
	}
	return all&0x8080808080808080 == 0
}
