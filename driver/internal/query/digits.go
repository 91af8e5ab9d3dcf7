package query

import (
	"context"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/sqlfront"
)

const (
	// floatDigits is how many significant digits always survive a float.
	floatDigits = 15
	// maxLongNumbers bounds the distinct longer numbers of one statement.
	maxLongNumbers = 2_000_000
	// digitsTable keeps those numbers beside the local tables that hold them.
	digitsTable = "crmbulk_digits"
	// digitsFormat is the version of that table, which each of its rows carries.
	digitsFormat = 1
)

// digits keeps decimals exact. SQLite must hold them as floats, or they would
// be text to every function and comparison. A short decimal is the shortest
// spelling of its float. A longer one takes the nearest float that is free, and
// is looked up here when that float comes back.
type digits struct {
	exact map[float64]string
	moved map[string]float64 // the numbers whose nearest float was taken
	// below and above skip runs of floats that are taken.
	below, above map[float64]float64
	// pinned floats are in local tables, and keep their numbers.
	pinned map[float64]bool
	// swaps maps the floats that the last sort took from numbers to their new ones.
	swaps map[float64]float64
}

func isLong(number string) bool {
	if len(number) <= floatDigits {
		return false
	}
	return len(strings.Trim(strings.Replace(number, ".", "", 1), "-0")) > floatDigits
}

func isInteger(s string) bool {
	n, err := strconv.ParseInt(s, 10, 64)
	return err == nil && strconv.FormatInt(n, 10) == s
}

// isPlainNumber reports whether s is digits, perhaps with a sign and a fraction.
func isPlainNumber(s string) bool {
	whole, fraction, pointed := strings.Cut(strings.TrimPrefix(s, "-"), ".")
	return whole != "" && (!pointed || fraction != "") && strings.Trim(whole+fraction, "0123456789") == ""
}

func formatFloat(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }

// longNumber returns the SQL for a decimal that a literal would round.
func longNumber(s string) string { return "crm_number(" + sqlfront.QuoteString(s) + ")" }

var longNumberCall = regexp.MustCompile(`crm_number\('([-0-9.e]+)'\)`)

// longNumbers lists the decimals that longNumber put into SQL.
func longNumbers(sql string) (numbers []string) {
	for _, m := range longNumberCall.FindAllStringSubmatch(sql, -1) {
		numbers = append(numbers, m[1])
	}
	return numbers
}

// number returns the integer or float that stands for a number in any spelling.
func (d *digits) number(s string) (any, error) {
	if n, err := strconv.ParseInt(s, 10, 64); err == nil {
		return n, nil
	}
	n, err := decimal.NewFromString(s)
	if err != nil || max(n.Exponent(), -n.Exponent()) > 1000 {
		return nil, fmt.Errorf("%q is not a number", s)
	}
	return d.float(n.String())
}

// float returns the float that stands for a decimal in its canonical text.
func (d *digits) float(s string) (float64, error) {
	f, err := strconv.ParseFloat(s, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not a number that SQLite can hold", s)
	}
	if !isLong(s) || d.exact[f] == s {
		return f, nil
	}
	if moved, ok := d.moved[s]; ok {
		return moved, nil
	}
	if len(d.exact) == maxLongNumbers {
		return 0, fmt.Errorf("the statement reads more than the limit of %d different numbers of over %d digits; read fewer rows at a time", maxLongNumbers, floatDigits)
	}
	if d.taken(f) {
		f = d.free(f, compareDigits(s, d.text(f)) > 0)
	}
	d.note(f, s)
	return f, nil
}

func (d *digits) taken(f float64) bool { return d.exact[f] != "" || !isLong(formatFloat(f)) }

// free returns the next float up or down from f that is not taken.
func (d *digits) free(f float64, up bool) float64 {
	if d.above == nil {
		d.above, d.below = map[float64]float64{}, map[float64]float64{}
	}
	skip, toward := d.below, math.Inf(-1)
	if up {
		skip, toward = d.above, math.Inf(1)
	}
	var passed []float64
	for d.taken(f) && f != toward {
		passed = append(passed, f)
		if next, ok := skip[f]; ok {
			f = next
		} else {
			f = math.Nextafter(f, toward)
		}
	}
	for _, from := range passed {
		skip[from] = f
	}
	return f
}

func (d *digits) note(f float64, s string) {
	if d.exact == nil {
		d.exact, d.moved, d.pinned = map[float64]string{}, map[string]float64{}, map[float64]bool{}
	}
	d.exact[f] = s
	if nearest, _ := strconv.ParseFloat(s, 64); nearest != f {
		d.moved[s] = f
	}
}

// sort deals the floats out again, in the order of their numbers, and reports
// whether any number's float changed.
func (d *digits) sort() bool {
	if len(d.moved) == 0 {
		return false
	}
	type entry struct {
		float  float64
		text   string
		number decimal.Decimal
	}
	floats := slices.DeleteFunc(slices.Sorted(maps.Keys(d.exact)), func(f float64) bool { return d.pinned[f] })
	entries := make([]entry, len(floats))
	for i, f := range floats {
		entries[i] = entry{f, d.exact[f], decimal.RequireFromString(d.exact[f])}
	}
	slices.SortFunc(entries, func(a, b entry) int { return a.number.Cmp(b.number) })
	d.swaps = map[float64]float64{}
	for i, e := range entries {
		if e.float != floats[i] {
			d.swaps[e.float] = floats[i]
			delete(d.moved, e.text)
			d.note(floats[i], e.text)
		}
	}
	return len(d.swaps) > 0
}

// text returns the decimal that a float stands for.
func (d *digits) text(f float64) string {
	if s, ok := d.exact[f]; ok {
		return s
	}
	return formatFloat(f)
}

// spelt returns a number as its digits, and any other value as it is.
func (d *digits) spelt(v any) any {
	if f, ok := v.(float64); ok {
		return d.text(f)
	}
	return onText(func(s string) string { return s })(v)
}

// round drops the places past a scale, or past those that a float is good for.
func (d *digits) round(f float64, scale int) float64 {
	if _, exact := d.exact[f]; exact {
		return f
	}
	format := byte('f')
	if scale == connectors.AnyScale {
		format, scale = 'g', floatDigits
	}
	f, _ = strconv.ParseFloat(strconv.FormatFloat(f, format, scale, 64), 64)
	return f + 0 // not -0
}

// rounded is round for any of SQLite's values.
func (d *digits) rounded(v any, scale int) any {
	switch v := v.(type) {
	case float64:
		return d.round(v, scale)
	case int64:
		return v
	}
	return nil
}

// load reads the numbers that save left in a schema.
func (d *digits) load(ctx context.Context, from *db, schema string) error {
	sql := "SELECT * FROM " + quote(schema) + "." + digitsTable
	if from.prepare(sql, nil) != nil {
		return nil // The schema has no such numbers.
	}
	_, _, err := from.query(ctx, sql, nil, func(row []any) error {
		if row[0] != int64(digitsFormat) || len(row) != 3 {
			return fmt.Errorf("%s.%s is not in format %d; read it with the version of crmbulk that saved it", schema, digitsTable, digitsFormat)
		}
		f, _ := row[1].(float64)
		s, _ := row[2].(string)
		if !isPlainNumber(s) {
			return fmt.Errorf("%s.%s is damaged: %q is not a number; save its tables again", schema, digitsTable, s)
		}
		if known := d.exact[f]; known != "" && known != s {
			return fmt.Errorf("%s holds %s, which SQLite cannot tell from %s in another database; query them apart", schema, s, known)
		}
		d.note(f, s)
		d.pinned[f] = true
		return nil
	})
	return err
}

func (d *digits) save(ctx context.Context, to *db, schema string) error {
	if len(d.exact) == 0 {
		return nil
	}
	table := quote(schema) + "." + digitsTable
	if err := to.exec(ctx, "CREATE TABLE IF NOT EXISTS "+table+" (format INTEGER, stored REAL PRIMARY KEY ON CONFLICT IGNORE, digits TEXT)"); err != nil {
		return err
	}
	into := to.inserter(table, []string{"format", "stored", "digits"})
	defer into.close()
	for f, s := range d.exact {
		if err := into.add([]any{int64(digitsFormat), f, s}); err != nil {
			return err
		}
	}
	return into.flush()
}
