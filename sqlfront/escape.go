package sqlfront

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// decodeString returns the value of a String token. It fails only for an
// escape that yields no valid text.
func decodeString(text string) (string, bool) {
	switch text[0] {
	case '\'':
		return unquote(text), true
	case '$':
		tag := strings.IndexByte(text[1:], '$') + 2
		return text[tag : len(text)-tag], true
	case 'E', 'e':
		return unescape(text[2 : len(text)-1])
	default:
		return unquote(text[1:]), true
	}
}

// unescape decodes the inside of E'...' by PostgreSQL's rules, which differ from
// Go's: short octal and hex escapes, surrogate pairs, and \q for a plain q.
func unescape(s string) (string, bool) {
	out := make([]byte, 0, len(s))
	for s != "" {
		c := s[0]
		if c == '\'' {
			s = s[1:] // the first of a doubled quote
		}
		if s = s[1:]; c != '\\' {
			out = append(out, c)
			continue
		}
		if n, rest, ok := leadingNumber(s, 8, 1, 3); ok {
			out, s = append(out, byte(n)), rest
		} else if n, rest, ok := leadingNumber(s[1:], 16, 1, 2); ok && s[0] == 'x' {
			out, s = append(out, byte(n)), rest
		} else if s[0] == 'u' || s[0] == 'U' {
			r, rest, ok := unicodeEscape(s)
			if !ok {
				return "", false
			}
			out, s = utf8.AppendRune(out, r), rest
		} else if i := strings.IndexByte("bfnrt", s[0]); i >= 0 {
			out, s = append(out, "\b\f\n\r\t"[i]), s[1:]
		} else {
			out, s = append(out, s[0]), s[1:]
		}
	}
	if s = string(out); !utf8.ValidString(s) || strings.IndexByte(s, 0) >= 0 {
		return "", false
	}
	return s, true
}

// unicodeEscape reads uXXXX or UXXXXXXXX, and the second half of a surrogate pair.
func unicodeEscape(s string) (rune, string, bool) {
	digits := 4
	if s[0] == 'U' {
		digits = 8
	}
	r, rest, ok := leadingNumber(s[1:], 16, digits, digits)
	if after, paired := strings.CutPrefix(rest, `\u`); ok && paired && utf16.IsSurrogate(r) {
		low, rest, ok := leadingNumber(after, 16, 4, 4)
		r = utf16.DecodeRune(r, low)
		return r, rest, ok && r != utf8.RuneError
	}
	return r, rest, ok && utf8.ValidRune(r)
}

// leadingNumber reads the longest run of least to most digits.
func leadingNumber(s string, base, least, most int) (rune, string, bool) {
	for n := min(most, len(s)); n >= least; n-- {
		if v, err := strconv.ParseUint(s[:n], base, 31); err == nil {
			return rune(v), s[n:], true
		}
	}
	return 0, s, false
}
