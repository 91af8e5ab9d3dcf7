package salesforce

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/shopspring/decimal"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

const (
	storedTime   = "15:04:05.999"
	jsonDateTime = "2006-01-02T15:04:05.000-0700" // not RFC 3339: the offset has no colon
	csvDateTime  = "2006-01-02T15:04:05.000Z"
)

var (
	integerPattern = regexp.MustCompile(`^[-+]?\d{1,100}$`)
	doublePattern  = regexp.MustCompile(`^[-+]?(\d{1,400}(\.\d{0,400})?|\.\d{1,400})([eE][-+]?\d{1,3})?$`)
	emailPattern   = regexp.MustCompile("^[\\pL\\pN.!#$%&'*+/=?^_`{|}~-]+@([\\pL\\pN-]+\\.)+[\\pL\\pN-]{2,}$")
)

// parse turns text from the wire into the store's spelling, and reports whether it is of the
// column's type at all. An empty result is null.
func parse(c *core.Column, text string) (value string, ok bool) {
	switch {
	case typeOf(c) == "base64":
		_, err := base64.StdEncoding.DecodeString(text)
		return text, err == nil
	case c.Type == core.Email:
		return strings.ToLower(strings.TrimSpace(text)), true
	case isText(c):
		return strings.TrimSpace(text), true
	case isID(c):
		if id, valid := fullID(text); valid {
			return id, true
		}
		return text, true // a bad id is the row's fault, not the parser's
	case isNumber(c):
		if isDouble(c) && !doublePattern.MatchString(text) || !isDouble(c) && !integerPattern.MatchString(text) {
			return "", false
		}
		n, err := decimal.NewFromString(text)
		return n.Round(int32(c.Scale)).String(), err == nil
	case c.Type == core.Boolean:
		value = strings.ToLower(text)
		return value, value == "true" || value == "false"
	case c.Type == core.Date:
		_, err := time.Parse(time.DateOnly, text)
		return text, err == nil
	case c.Type == core.Time:
		t, err := time.Parse("15:04:05Z", text)
		return t.Format(storedTime), err == nil
	}
	t, ok := parseDateTime(text)
	return t.Format(time.RFC3339), ok
}

func parseDateTime(text string) (time.Time, bool) {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t, err = time.Parse("2006-01-02T15:04:05-0700", text)
	}
	return t.UTC(), err == nil
}

// check refuses a parsed value that the column cannot hold.
func check(c *core.Column, value string) *rowError {
	switch {
	case value == "" && c.Type == core.Boolean:
		return reject("INVALID_TYPE_ON_FIELD_IN_RECORD", "%s: value not of required type: ", c.Label).on(c.Name)
	case value == "":
	case isText(c) && len(value) > c.Length && utf8.RuneCountInString(value) > c.Length:
		return reject("STRING_TOO_LONG", "%s: data value too large: %.300s (max length=%d)", c.Label, value, c.Length).on(c.Name)
	case c.Type == core.Email && !emailPattern.MatchString(value):
		return reject("INVALID_EMAIL_ADDRESS", "%s: invalid email address: %s", c.Label, value).on(c.Name)
	case isNumber(c) && !inRange(c, value):
		return reject("NUMBER_OUTSIDE_VALID_RANGE", "%s: value outside of valid range on numeric field: %s", c.Label, format(c, value, csvDateTime)).on(c.Name)
	case (c.Type == core.Date || c.Type == core.DateTime) && (value < "1700" || value > "4001"):
		return reject("FIELD_INTEGRITY_EXCEPTION", "%s: invalid date: %s", c.Label, value).on(c.Name)
	case len(c.Choices) > 0 && !has(c, unrestricted):
		for _, pick := range picks(c, value) {
			if !slices.ContainsFunc(c.Choices, func(o core.Choice) bool { return o.Value == pick }) {
				return reject("INVALID_OR_NULL_FOR_RESTRICTED_PICKLIST", "%s: bad value for restricted picklist field: %s", c.Label, pick).on(c.Name)
			}
		}
	}
	return nil
}

func picks(c *core.Column, value string) []string {
	if c.Type == core.MultiPicklist {
		return strings.Split(value, ";")
	}
	return []string{value}
}

func inRange(c *core.Column, value string) bool {
	whole, _, _ := strings.Cut(strings.TrimLeft(value, "-0"), ".")
	return len(whole) <= c.Precision-c.Scale && (c.Min == "" || compare(c, value, c.Min) >= 0) && (c.Max == "" || compare(c, value, c.Max) <= 0)
}

// compare orders two stored values. Null comes first.
func compare(c *core.Column, a, b string) int {
	switch {
	case a == "" || b == "":
	case isNumber(c):
		x, _ := decimal.NewFromString(a)
		y, _ := decimal.NewFromString(b)
		return x.Cmp(y)
	case c.Type == core.DateTime:
		// Without the Z, a time sorts before the same second with a fraction.
		a, b = strings.TrimSuffix(a, "Z"), strings.TrimSuffix(b, "Z")
	}
	return strings.Compare(fold(c, a), fold(c, b))
}

// fold returns the form in which values of the column are equal or not.
func fold(c *core.Column, value string) string {
	if isText(c) && !c.CaseSensitive {
		return strings.ToLower(value)
	}
	return value
}

// format spells a stored value for the wire.
func format(c *core.Column, value, dateTimeLayout string) string {
	switch {
	case value == "":
	case isDouble(c):
		return javaDouble(value)
	case c.Type == core.DateTime:
		if t, ok := parseDateTime(value); ok {
			return t.Format(dateTimeLayout)
		}
	case c.Type == core.Time:
		if t, err := time.Parse(time.TimeOnly, value); err == nil {
			return t.Format("15:04:05.000Z")
		}
	}
	return value
}

// javaDouble spells plain digits as Java does: always with a point, and with an exponent from ten
// million up and below a thousandth.
func javaDouble(value string) string {
	unsigned := strings.TrimPrefix(value, "-")
	whole, fraction, _ := strings.Cut(unsigned, ".")
	all := whole + fraction
	significant := strings.TrimLeft(all, "0")
	exponent := len(whole) - 1 - (len(all) - len(significant))
	if significant == "" || -3 <= exponent && exponent < 7 {
		if fraction == "" {
			return value + ".0"
		}
		return value
	}
	rest := strings.TrimRight(significant[1:], "0")
	if rest == "" {
		rest = "0"
	}
	return value[:len(value)-len(unsigned)] + significant[:1] + "." + rest + "E" + strconv.Itoa(exponent)
}
