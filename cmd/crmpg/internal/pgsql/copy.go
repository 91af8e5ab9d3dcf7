package pgsql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/cmd/crmpg/internal/pgcopy"
	"github.com/crmbulk/crmbulk/sqlfront"
)

// Copy is COPY ... FROM STDIN.
type Copy struct {
	// Table and Targets are SQL, as written. Options.Columns has the Targets'
	// plain names.
	Table   string
	Targets []string
	pgcopy.Options
}

func (c *cursor) copy() (cp Copy) {
	const fromStdinOnly = "only COPY table FROM STDIN is supported; in psql, load a file with \\copy, and save a query with --csv"
	start := c.tok
	if !start.IsName() {
		c.fail(start, fromStdinOnly)
	}
	c.name()
	cp.Table = c.since(start)
	if c.accept("(") {
		for more := true; more; more = c.accept(",") {
			start := c.tok
			cp.Columns = append(cp.Columns, c.name())
			cp.Targets = append(cp.Targets, c.since(start))
		}
		c.expect(")")
	}
	if !c.accept("FROM", "STDIN") {
		c.fail(c.tok, fromStdinOnly)
	}
	c.accept("WITH")
	start = c.tok
	o := copyOptions{Options: &cp.Options}
	if c.accept("(") {
		for more := true; more; more = c.accept(",") {
			c.copyOption(&o)
		}
		c.expect(")")
	} else {
		for !c.done() {
			c.copyOption(&o)
		}
	}
	if problem := o.complete(); problem != "" {
		c.fail(start, "%s", problem)
	}
	return cp
}

type copyOptions struct {
	*pgcopy.Options
	hasNull bool
}

// copyOption reads an option, in the current spelling or the one without parentheses.
func (c *cursor) copyOption(o *copyOptions) {
	word := c.next()
	if word.Is("FORMAT") {
		word = c.next()
	}
	switch strings.ToLower(word.Value()) {
	case "text":
		o.Format = pgcopy.Text
	case "csv":
		o.Format = pgcopy.CSV
	case "binary":
		o.Format = pgcopy.Binary
	case "delimiter":
		o.Delimiter = c.character()
	case "quote":
		o.Quote = c.character()
	case "escape":
		o.Escape = c.character()
	case "null":
		o.Null, o.hasNull = c.literal(), true
	case "header":
		value := strings.ToLower(c.tok.Value())
		off := slices.Contains([]string{"false", "off", "0"}, value)
		o.Header, o.MatchHeader = !off, value == "match"
		if off || slices.Contains([]string{"true", "on", "1", "match"}, value) {
			c.next()
		}
	case "encoding":
		if !IsUTF8(c.literal()) {
			c.fail(word, "only UTF-8 is read; convert the file, or load it with sqlsh import --encoding")
		}
	default:
		c.fail(word, "the options of COPY are FORMAT (text, csv or binary), HEADER, DELIMITER, NULL, QUOTE, ESCAPE and ENCODING")
	}
}

// IsUTF8 reports whether name is a spelling of that encoding.
func IsUTF8(name string) bool {
	return slices.Contains([]string{"utf8", "utf-8", "unicode"}, strings.ToLower(strings.Trim(name, "'")))
}

func (c *cursor) literal() string {
	if c.accept("AS"); c.tok.Kind != sqlfront.String {
		c.fail(c.tok, "expected a string in single quotes")
	}
	return c.next().Value()
}

func (c *cursor) character() byte {
	s := c.literal()
	if len(s) != 1 || s == "\r" || s == "\n" {
		c.fail(c.last, `expected one ASCII character that is no line end; a tab is E'\t'`)
		return 0
	}
	return s[0]
}

// complete fills in the defaults, or says which options clash.
func (o *copyOptions) complete() (problem string) {
	switch {
	case o.Format != pgcopy.CSV && o.Quote|o.Escape != 0:
		return "QUOTE and ESCAPE need FORMAT csv"
	case o.Format == pgcopy.Binary && (o.Header || o.hasNull || o.Delimiter != 0):
		return "FORMAT binary takes no HEADER, NULL or DELIMITER"
	case o.Format == pgcopy.CSV:
		o.Delimiter, o.Quote = cmp.Or(o.Delimiter, ','), cmp.Or(o.Quote, '"')
		if o.Escape = cmp.Or(o.Escape, o.Quote); o.Delimiter == o.Quote {
			return "DELIMITER and QUOTE must differ"
		}
	case o.Format == pgcopy.Text:
		if !o.hasNull {
			o.Null = `\N`
		}
		if o.Delimiter = cmp.Or(o.Delimiter, '\t'); o.Delimiter == '\\' {
			return "the DELIMITER of FORMAT text cannot be a backslash"
		}
	}
	return ""
}
