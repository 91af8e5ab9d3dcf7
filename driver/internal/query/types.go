package query

import (
	"slices"
	"strconv"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/sqlfront"
)

// Column describes a result column or a parameter.
type Column struct {
	Name string
	// Type is spelt as a driver.Type. It is empty where it is not known.
	Type string
	// Source is the fetched column behind it, if there is one.
	Source *connectors.Column

	computed bool // it is no table's column
}

const (
	typeText     = "TEXT"
	typeBoolean  = "BOOLEAN"
	typeInteger  = "INTEGER"
	typeDecimal  = "DECIMAL"
	typeReal     = "REAL"
	typeBlob     = "BLOB"
	typeDate     = "DATE"
	typeDateTime = "DATETIME"
	typeLocal    = "LOCAL DATETIME"
	typeChoice   = "CHOICE"
)

// TypeName spells a column's type as a driver.Type.
func TypeName(t connectors.Type) string { return strings.ToUpper(t.String()) }

func columnOf(name string, c *connectors.Column) Column {
	return Column{Name: name, Type: TypeName(c.Type), Source: c}
}

func isMoment(t connectors.Type) bool {
	return t == connectors.Date || t == connectors.DateTime || t == connectors.WallClock
}

// affinity tells how SQLite holds a column's values. A decimal is REAL so that
// 5 / 2 is not 2.
func affinity(c *connectors.Column) string {
	switch {
	case c.Type == connectors.Bool, c.Type == connectors.Integer, c.Type == connectors.Decimal && c.Scale == 0:
		return "INT"
	case c.Type == connectors.Decimal:
		return "REAL"
	case c.Type == connectors.Choice && !c.OpenOptions && len(c.Options) > 0 &&
		!slices.ContainsFunc(c.Options, func(o connectors.Option) bool { return !isInteger(o.Value) }):
		return "INT"
	}
	return "TEXT"
}

// collate returns the clause by which a column's values compare.
func collate(c *connectors.Column) string {
	switch {
	case isMoment(c.Type):
		return " COLLATE crm_moment"
	case c.Type == connectors.Text && !c.CaseSensitive, c.Type == connectors.Choice, c.Type == connectors.MultiChoice:
		return " COLLATE crm_text"
	}
	return " COLLATE BINARY"
}

// stored returns what a stage holds for a value.
func (d *digits) stored(c *connectors.Column, v connectors.Value) (any, error) {
	switch s := string(v); {
	case v == connectors.Null:
		return nil, nil
	case c.Type == connectors.Bool:
		return s == "true", nil
	case c.Type == connectors.Integer, c.Type == connectors.Decimal && c.Scale == 0:
		return d.number(s)
	case c.Type == connectors.Decimal:
		return d.float(s)
	default:
		return s, nil
	}
}

// literalOf returns the SQL for what a stage holds for a value.
func literalOf(c *connectors.Column, v connectors.Value) string {
	s := string(v)
	switch {
	case c.Type == connectors.Bool && s == "true":
		return "1"
	case c.Type == connectors.Bool:
		return "0"
	case c.Type == connectors.Decimal && c.Scale != 0 && isLong(s):
		// The exponent keeps a whole number from being read as an integer.
		return longNumber(s + "e0")
	case c.Type == connectors.Choice && isInteger(s) && affinity(c) == "INT":
		return "(" + s + ")"
	case c.Type != connectors.Integer && c.Type != connectors.Decimal:
		return sqlfront.QuoteString(s)
	case isInteger(s):
		return "(" + s + ")"
	}
	return longNumber(s)
}

// declaration returns the type of a local column that is to keep a result. The
// last word gives SQLite its affinity. A file gets only SQLite's own collations,
// so that other programs can read it.
func (c Column) declaration(inFile bool) string {
	held, order := "TEXT", ""
	switch c.Type {
	case "", typeInteger, typeReal, typeBlob:
		return c.Type
	case typeBoolean:
		held = "INT"
	case typeDecimal:
		held = "REAL"
	case typeText:
		order = " COLLATE crm_text"
	}
	if c.Source != nil {
		held, order = affinity(c.Source), collate(c.Source)
	}
	if inFile {
		order = map[string]string{" COLLATE crm_text": " COLLATE NOCASE"}[order]
	}
	if c.Type == typeText {
		return held + order
	}
	return c.Type + " " + held + order
}

// localType reads the declared type of a local column.
func localType(declared string) string {
	declared, _, _ = strings.Cut(strings.ToUpper(declared), "(")
	for t := connectors.Text; t <= connectors.Lookup; t++ {
		if held, ok := strings.CutPrefix(declared, TypeName(t)); ok && slices.Contains([]string{"", " TEXT", " INT", " REAL"}, held) {
			return TypeName(t)
		}
	}
	for _, rule := range [][2]string{
		{"INT", typeInteger}, {"CHAR", typeText}, {"CLOB", typeText}, {"BLOB", typeBlob}, {"REAL", typeReal}, {"FLOA", typeReal},
		{"DOUBLE", typeReal}, {"BOOL", typeBoolean}, {"NUMERIC", typeDecimal}, {"TIMESTAMP", typeDateTime},
	} {
		if strings.Contains(declared, rule[0]) {
			return rule[1]
		}
	}
	return ""
}

// holds reports whether a value, not NULL, is of the column's type. One that
// comes from UNION or a local table need not be.
func (c *Column) holds(v any) bool {
	switch v := v.(type) {
	case int64:
		return c.Type == typeInteger || c.Type == typeDecimal || c.Type == typeChoice || c.Type == typeBoolean && (v == 0 || v == 1)
	case float64:
		return c.Type == typeReal || c.Type == typeDecimal
	case string:
		switch c.Type {
		case "", typeInteger, typeDecimal, typeReal, typeBoolean, typeBlob:
			return false
		case typeDate, typeDateTime, typeLocal:
			_, ok := parseMoment(v)
			return ok && (c.Type != typeDate || len(v) == len("2006-01-02"))
		}
		return true
	}
	return c.Type == typeBlob
}

// value returns the Go value of a column's type for what SQLite returned.
func (d *digits) value(c *Column, v any) any {
	switch v := v.(type) {
	case int64:
		switch c.Type {
		case typeBoolean:
			return v == 1
		case typeDecimal, typeChoice:
			return strconv.FormatInt(v, 10)
		case typeReal:
			return float64(v)
		}
	case float64:
		if c.Type == typeDecimal {
			return d.text(v)
		}
	case string:
		if c.Type == typeDate || c.Type == typeDateTime || c.Type == typeLocal {
			t, _ := parseMoment(v)
			return t
		}
	}
	return v
}

// input returns what to write for what SQLite returned.
func (d *digits) input(c *Column, v any) connectors.Input {
	switch v := v.(type) {
	case int64:
		if c.Type == typeBoolean {
			return connectors.BoolInput(v == 1)
		}
		return connectors.IntInput(v)
	case float64:
		if c.Source != nil {
			return connectors.Input{Kind: connectors.Number, Text: d.text(v)}
		}
		if c.computed {
			v = d.round(v, connectors.AnyScale)
		}
		return connectors.Input{Kind: connectors.Computed, Text: d.text(v)}
	case string:
		return connectors.TextInput(v)
	case []byte:
		return connectors.TextInput(string(v))
	}
	return connectors.Input{Kind: connectors.Clear}
}
