package query

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/mattn/go-sqlite3"
	"github.com/shopspring/decimal"
)

// register adds what SQLite lacks: it knows the case of ASCII letters only, and
// has no type for dates. Its own NOCASE, upper and lower stay as they are,
// since the indexes of an attached file may rest on them.
func (d *db) register(c *sqlite3.SQLiteConn) error {
	var l liker
	return errors.Join(
		c.RegisterCollation("crm_text", compareText),
		c.RegisterCollation("crm_moment", compareMoments),
		c.RegisterCollation("crm_digits", compareDigits),
		c.RegisterCollation("crm_id", d.compareIDs),
		c.RegisterFunc("crm_id", onText(func(s string) string { return d.spellID(s) }), true),
		c.RegisterFunc("crm_spelt", func(v any) any { return d.digits.spelt(v) }, true),
		c.RegisterFunc("crm_rounded", func(v any, scale int) any { return d.digits.rounded(v, scale) }, true),
		c.RegisterFunc("crm_upper", onText(strings.ToUpper), true),
		c.RegisterFunc("crm_lower", onText(strings.ToLower), true),
		c.RegisterFunc("crm_number", func(s string) (any, error) { return d.digits.number(s) }, true),
		c.RegisterFunc("crm_sorted", func(f float64) float64 { return cmp.Or(d.digits.swaps[f], f) }, false),
		c.RegisterFunc("like", func(pattern, v any) (any, error) { return l.like(pattern, v, "") }, true),
		c.RegisterFunc("like", l.like, true),
	)
}

func compareText(a, b string) int {
	for a != "" && b != "" {
		x, n := utf8.DecodeRuneInString(a)
		y, m := utf8.DecodeRuneInString(b)
		if x != y {
			if order := cmp.Compare(unicode.ToLower(x), unicode.ToLower(y)); order != 0 {
				return order
			}
		}
		a, b = a[n:], b[m:]
	}
	return cmp.Compare(len(a), len(b))
}

// compareBy orders texts by the values that they spell, and the rest after those.
func compareBy[T any](a, b string, read func(string) (T, bool), compare func(T, T) int) int {
	x, xOK := read(a)
	y, yOK := read(b)
	switch {
	case xOK && yOK:
		return compare(x, y)
	case xOK:
		return -1
	case yOK:
		return 1
	}
	return compareText(a, b)
}

func compareMoments(a, b string) int { return compareBy(a, b, parseMoment, time.Time.Compare) }

func compareDigits(a, b string) int {
	return compareBy(a, b, func(s string) (decimal.Decimal, bool) {
		n, err := decimal.NewFromString(s)
		return n, err == nil && max(n.Exponent(), -n.Exponent()) < 1000
	}, decimal.Decimal.Cmp)
}

// parseMoment reads ISO 8601. As in SQLite, a time without a zone is in UTC.
func parseMoment(s string) (time.Time, bool) {
	const date = len(time.DateOnly)
	if len(s) == date {
		t, err := time.Parse(time.DateOnly, s)
		return t, err == nil
	}
	if len(s) > date && s[date] == ' ' {
		s = s[:date] + "T" + s[date+1:]
	}
	for _, layout := range [...]string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if t, err := time.Parse(layout, s); err == nil {
			return t.UTC(), true
		}
	}
	return time.Time{}, false
}

// textOf spells a function's argument. go-sqlite3 passes NULL as a nil []byte.
func textOf(v any) (s string, null bool) {
	switch v := v.(type) {
	case string:
		return v, false
	case []byte:
		return string(v), v == nil
	case float64:
		return formatFloat(v), false
	}
	return fmt.Sprint(v), v == nil
}

func onText(change func(string) string) func(any) any {
	return func(v any) any {
		if s, null := textOf(v); !null {
			return change(s)
		}
		return nil
	}
}

// liker keeps the last pattern, which is mostly the next.
type liker struct {
	pattern, escape string
	compiled        *regexp.Regexp
}

func (l *liker) like(pattern, value, escape any) (any, error) {
	p, noPattern := textOf(pattern)
	v, noValue := textOf(value)
	e, noEscape := textOf(escape)
	if noPattern || noValue || noEscape {
		return nil, nil
	}
	if l.compiled == nil || p != l.pattern || e != l.escape {
		compiled, err := compileLike(p, e)
		if err != nil {
			return nil, err
		}
		*l = liker{p, e, compiled}
	}
	return l.compiled.MatchString(strings.ToLower(v)), nil
}

func compileLike(pattern, escape string) (*regexp.Regexp, error) {
	if utf8.RuneCountInString(escape) > 1 {
		return nil, errors.New("ESCAPE takes a single character")
	}
	var b strings.Builder
	escaped := false
	for _, r := range pattern {
		switch {
		case !escaped && string(r) == escape:
			escaped = true
			continue
		case !escaped && r == '%':
			b.WriteString(".*")
		case !escaped && r == '_':
			b.WriteString(".")
		default:
			b.WriteString(regexp.QuoteMeta(string(unicode.ToLower(r))))
		}
		escaped = false
	}
	if escaped {
		return nil, errors.New("the LIKE pattern ends in its ESCAPE character")
	}
	return regexp.Compile("(?s)^" + b.String() + "$")
}
