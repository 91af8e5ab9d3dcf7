package connectors

import (
	"cmp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/shopspring/decimal"
	"golang.org/x/text/currency"
)

// maxExponent is beyond the range of a float64, and so of every service. It
// also bounds a number's digits.
const maxExponent = 400

// number is a decimal number as its digits, so that the usual value is checked
// without arithmetic or allocation. The whole part has no leading zero and the
// fraction no trailing one: both are empty for zero.
type number struct {
	negative        bool
	whole, fraction string
}

func (f Format) number(c *Column, kind InputKind, s string) (string, *Fault) {
	scale := c.places()
	plain := s
	if kind == Written {
		var fault *Fault
		if plain, fault = f.plainNumber(s); fault != nil {
			return "", fault
		}
	}
	n, fault := exactNumber(plain)
	if fault != nil {
		return "", fault
	}
	if scale != AnyScale && len(n.fraction) > scale {
		if kind != Computed {
			return "", tooPrecise(s, scale)
		}
		n = n.round(scale)
	}
	text := n.text(plain)
	return text, c.checkRange(text, compareNumbers)
}

// places returns the most decimal places of a number column.
func (c *Column) places() int {
	if c.Type == Integer {
		return 0
	}
	return c.Scale
}

func tooPrecise(s string, scale int) *Fault {
	if scale == 0 {
		return badValue(s, "is not a whole number, and the column holds no decimals; round it first")
	}
	return badValue(s, "has more decimal places than the column's "+strconv.Itoa(scale)+"; round it first")
}

func notANumber(s string) *Fault { return badValue(s, "is not a number; write it like 1234.5") }

// exactNumber reads a sign, digits around a point, and an exponent.
func exactNumber(s string) (number, *Fault) {
	digits, negative := strings.CutPrefix(s, "-")
	if !negative {
		digits = strings.TrimPrefix(digits, "+")
	}
	whole, rest := leadingDigits(digits)
	fraction := ""
	if after, ok := strings.CutPrefix(rest, "."); ok {
		fraction, rest = leadingDigits(after)
	}
	if whole == "" && fraction == "" || rest != "" && !isExponent(rest) {
		return number{}, notANumber(s)
	}
	exponent := 0
	if rest != "" {
		exponent, _ = strconv.Atoi(rest[1:]) // An overflow gives the extreme, which is refused next.
	}
	if exponent > maxExponent || exponent < -maxExponent || len(whole) > maxExponent || len(fraction) > maxExponent {
		return number{}, Faultf(Invalid, CodeOutOfRange, "%s has more than %d digits on one side of the point", excerpt(s), maxExponent)
	}
	if exponent != 0 {
		all := strings.Repeat("0", max(-exponent, 0)) + whole + fraction + strings.Repeat("0", max(exponent, 0))
		point := len(whole) + max(exponent, 0)
		whole, fraction = all[:point], all[point:]
	}
	whole, fraction = strings.TrimLeft(whole, "0"), strings.TrimRight(fraction, "0")
	return number{negative && (whole != "" || fraction != ""), whole, fraction}, nil
}

func isExponent(s string) bool {
	if len(s) < 2 || s[0] != 'e' && s[0] != 'E' {
		return false
	}
	if s[1] == '+' || s[1] == '-' {
		return allDigits(s[2:])
	}
	return allDigits(s[1:])
}

func leadingDigits(s string) (digits, rest string) {
	i := 0
	for i < len(s) && isDigit(s[i]) {
		i++
	}
	return s[:i], s[i:]
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func allDigits(s string) bool {
	digits, rest := leadingDigits(s)
	return digits != "" && rest == ""
}

// text returns the canonical text, as a piece of source if that starts with it.
func (n number) text(source string) string {
	b := make([]byte, 0, 48)
	if n.negative {
		b = append(b, '-')
	}
	b = append(b, cmp.Or(n.whole, "0")...)
	if n.fraction != "" {
		b = append(append(b, '.'), n.fraction...)
	}
	return reuse(b, source)
}

// reuse returns b as a string, without allocating if source starts with it.
func reuse(b []byte, source string) string {
	if len(b) <= len(source) && string(b) == source[:len(b)] {
		return source[:len(b)]
	}
	return string(b)
}

// round rounds halves away from zero, as SQLite does.
func (n number) round(scale int) number {
	rounded, _ := exactNumber(decimal.RequireFromString(n.text("")).Round(int32(scale)).String())
	return rounded
}

// compareNumbers orders two numbers in canonical text.
func compareNumbers(a, b string) int {
	a, aNegative := strings.CutPrefix(a, "-")
	b, bNegative := strings.CutPrefix(b, "-")
	switch {
	case aNegative && bNegative:
		a, b = b, a
	case aNegative:
		return -1
	case bNegative:
		return 1
	}
	if order := cmp.Compare(wholeDigits(a), wholeDigits(b)); order != 0 {
		return order
	}
	return strings.Compare(a, b)
}

func wholeDigits(s string) int {
	if point := strings.IndexByte(s, '.'); point >= 0 {
		return point
	}
	return len(s)
}

// plainNumber respells a number that a person wrote, for exactNumber.
func (f Format) plainNumber(s string) (string, *Fault) {
	whole, rest := leadingDigits(strings.TrimPrefix(s, "-"))
	if whole != "" && (rest == "" || f.DecimalMark != ',' && rest[0] == '.' && allDigits(rest[1:])) {
		return s, nil
	}
	byPoint, byComma := numberReadings(s)
	switch {
	case byPoint == "" && byComma == "":
		return "", notANumber(s)
	case f.DecimalMark == '.' && byPoint == "", f.DecimalMark == ',' && byComma == "":
		return "", badValue(s, "is not a number when the decimal mark is "+strconv.Quote(string(f.DecimalMark))+"; correct the value or the decimal mark")
	case f.DecimalMark == ',', byPoint == "":
		return byComma, nil
	case f.DecimalMark == 0 && byComma != "" && strings.Contains(s, ","):
		return "", Faultf(Invalid, CodeDecimalMark, "%s may be %s or %s; write one of those, or set the decimal mark", excerpt(s), byPoint, byComma)
	}
	return byPoint, nil
}

func markEvidence(s string) Evidence {
	if !strings.ContainsAny(s, ".,") {
		return NoEvidence
	}
	switch byPoint, byComma := numberReadings(s); {
	case byPoint == byComma:
		return NoEvidence
	case byComma == "":
		return DecimalPoint
	case byPoint == "":
		return DecimalComma
	}
	return EitherMark
}

// numberReadings respells s with either decimal mark. A reading is empty if s
// is no number with that mark.
func numberReadings(s string) (byPoint, byComma string) {
	body, sign, ok := undecorate(s)
	if !ok {
		return "", ""
	}
	exponent := ""
	if i := strings.IndexAny(body, "eE"); i >= 0 {
		if body, exponent = body[:i], body[i:]; !isExponent(exponent) {
			return "", ""
		}
	}
	read := func(mark string) string {
		whole, fraction, _ := strings.Cut(body, mark)
		if whole != "" && !allDigits(whole) {
			if whole = ungroup(whole); whole == "" || exponent != "" {
				return ""
			}
		}
		switch {
		case allDigits(fraction):
			return sign + whole + "." + fraction + exponent
		case fraction == "" && whole != "":
			return sign + whole + exponent
		}
		return ""
	}
	return read("."), read(",")
}

// undecorate takes one sign or pair of parentheses, and one currency, off the
// ends of a number.
func undecorate(s string) (body, sign string, ok bool) {
	start := strings.IndexAny(s, "0123456789.,")
	end := strings.LastIndexAny(s, "0123456789.,") + 1
	if start < 0 || len(s) > 2*maxExponent {
		return "", "", false
	}
	before, after := s[:start], s[end:]
	signs := 0
	if strings.Count(before, "(") == 1 && strings.Count(after, ")") == 1 {
		before, after = strings.Replace(before, "(", "", 1), strings.Replace(after, ")", "", 1)
		sign, signs = "-", 1
	}
	unit := func(s string) string {
		return strings.TrimSpace(strings.Map(func(r rune) rune {
			switch r {
			case '-', '−', '–':
				sign = "-"
			case '+':
			default:
				return r
			}
			signs++
			return -1
		}, s))
	}
	before, after = unit(before), unit(after)
	// In 12.- the dash stands for no cents, and is no minus.
	noCents := strings.HasSuffix(s[:end], ".") || strings.HasSuffix(s[:end], ",")
	if signs > 1 || signs == 1 && noCents || before != "" && after != "" {
		return "", "", false
	}
	return s[start:end], sign, before+after == "" || isCurrency(before+after)
}

// isCurrency recognises the likes of €, R$ and CHF. Cents are not among them,
// since 50¢ is not 50.
func isCurrency(s string) bool {
	if last, size := utf8.DecodeLastRuneInString(s); unicode.Is(unicode.Sc, last) && last != '¢' {
		country := s[:len(s)-size]
		// K$ and M$ are thousands and millions.
		return len(country) <= 2 && country != "K" && country != "M" && country != "MM" && country != "B" &&
			!strings.ContainsFunc(country, func(r rune) bool { return r < 'A' || r > 'Z' })
	}
	_, err := currency.ParseISO(s)
	return err == nil && s == strings.ToUpper(s) || s == "kr" || s == "zł" || s == "Kč"
}

// ungroup returns the digits of a whole number that is grouped in threes, or
// as in India (12,34,567). It returns nothing for any other text.
func ungroup(s string) string {
	first, rest := leadingDigits(s)
	separator, size := utf8.DecodeRuneInString(rest)
	if first == "" || len(first) > 3 || first[0] == '0' || !strings.ContainsRune(",. '’\u00a0\u202f\u2009", separator) {
		return ""
	}
	groups := strings.Split(rest[size:], string(separator))
	width := 3
	if separator == ',' && len(first) < 3 && len(groups[0]) == 2 {
		width = 2
	}
	for i, group := range groups {
		if i == len(groups)-1 {
			width = 3
		}
		if len(group) != width || !allDigits(group) {
			return ""
		}
	}
	return first + strings.Join(groups, "")
}
