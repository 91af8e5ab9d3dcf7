package core

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Type is the kind of value that a column holds. Each service maps it to its own types.
type Type string

// The column types.
const (
	ID            Type = "id"
	Text          Type = "text"
	LongText      Type = "longtext"
	Email         Type = "email"
	Phone         Type = "phone"
	URL           Type = "url"
	Integer       Type = "integer"
	BigInt        Type = "bigint"
	Decimal       Type = "decimal"
	Float         Type = "float"
	Money         Type = "money"
	Percent       Type = "percent"
	Boolean       Type = "boolean"
	Date          Type = "date"
	DateTime      Type = "datetime"
	Time          Type = "time"
	Picklist      Type = "picklist"
	MultiPicklist Type = "multipicklist"
	Lookup        Type = "lookup"
)

var types = []Type{ID, Text, LongText, Email, Phone, URL, Integer, BigInt, Decimal, Float, Money,
	Percent, Boolean, Date, DateTime, Time, Picklist, MultiPicklist, Lookup}

// Record is one row: column name to value, the id included. NULL is an absent entry.
//
// Values are text in one spelling: "true" and "false", numbers in plain digits without trailing
// zeros, dates as 2006-01-02, date-times as RFC 3339 in UTC, choices by their Value, lookups by
// the parent's id. Names that start with "$" are a service's own notes, which users never see.
type Record map[string]string

// Public returns a copy of the record without the service's own notes.
func (r Record) Public() Record {
	public := maps.Clone(r)
	maps.DeleteFunc(public, func(name, _ string) bool { return strings.HasPrefix(name, "$") })
	return public
}

// Choice is one option of a picklist.
type Choice struct {
	Value string            `json:"value"`
	Label string            `json:"label,omitempty"`
	Extra map[string]string `json:"extra,omitempty"` // traits that only one service has
}

// Column describes one column. The service fills in what is left zero.
type Column struct {
	Name          string            `json:"name"`
	Label         string            `json:"label,omitempty"`
	Type          Type              `json:"type"`
	Length        int               `json:"length,omitempty"`    // most characters
	Precision     int               `json:"precision,omitempty"` // most digits in all
	Scale         int               `json:"scale,omitempty"`     // digits after the point
	Min           string            `json:"min,omitempty"`
	Max           string            `json:"max,omitempty"`
	Default       string            `json:"default,omitempty"`
	Required      bool              `json:"required,omitempty"`
	Unique        bool              `json:"unique,omitempty"` // a key: the store refuses a second holder
	CaseSensitive bool              `json:"caseSensitive,omitempty"`
	ReadOnly      bool              `json:"readOnly,omitempty"`
	CreateOnly    bool              `json:"createOnly,omitempty"`
	Choices       []Choice          `json:"choices,omitempty"`
	Targets       []string          `json:"targets,omitempty"` // the tables that a lookup may name
	Extra         map[string]string `json:"extra,omitempty"`   // traits that only one service has
}

// Table describes one table. A *Table from the store is a snapshot that never changes.
type Table struct {
	Name     string            `json:"name"`
	Label    string            `json:"label,omitempty"`
	IDColumn string            `json:"idColumn,omitempty"` // set by the service
	Columns  []Column          `json:"columns"`
	Keys     [][]string        `json:"keys,omitempty"`   // unique keys of several columns
	Hidden   bool              `json:"hidden,omitempty"` // the service's own storage, such as jobs
	Extra    map[string]string `json:"extra,omitempty"`  // traits that only one service has

	positions map[string]int // by exact and by lower-case name
}

// Column finds a column whatever the letter case, or returns nil.
func (t *Table) Column(name string) *Column {
	i, ok := t.positions[name]
	if !ok {
		i, ok = t.positions[strings.ToLower(name)]
	}
	if t.positions == nil {
		i = slices.IndexFunc(t.Columns, func(c Column) bool { return strings.EqualFold(c.Name, name) })
		ok = i >= 0
	}
	if !ok {
		return nil
	}
	return &t.Columns[i]
}

// Ensure appends those of the columns that the table lacks.
func (t *Table) Ensure(columns ...Column) {
	for _, c := range columns {
		if t.Column(c.Name) == nil {
			t.Columns = append(t.Columns, c)
		}
	}
}

// UniqueKeys lists every unique key but the id: the Unique columns, then Keys.
func (t *Table) UniqueKeys() [][]string {
	var keys [][]string
	for _, c := range t.Columns {
		if c.Unique && c.Name != t.IDColumn {
			keys = append(keys, []string{c.Name})
		}
	}
	return append(keys, t.Keys...)
}

// Clone returns a copy that may be changed freely.
func (t *Table) Clone() Table {
	c := *t
	c.positions, c.Extra, c.Keys = nil, maps.Clone(t.Extra), slices.Clone(t.Keys)
	c.Columns = slices.Clone(t.Columns)
	for i := range c.Columns {
		col := &c.Columns[i]
		col.Choices, col.Targets, col.Extra = slices.Clone(col.Choices), slices.Clone(col.Targets), maps.Clone(col.Extra)
	}
	return c
}

var validName = regexp.MustCompile(`^[\p{L}\p{N}_][\p{L}\p{N}_-]*$`)

// freeze checks the definition and indexes its columns.
func (t *Table) freeze() error {
	if !validName.MatchString(t.Name) {
		return errors.New("a name is made of letters, digits, _ and -")
	}
	t.positions = make(map[string]int, 2*len(t.Columns))
	for i, c := range t.Columns {
		switch {
		case !validName.MatchString(c.Name):
			return fmt.Errorf("column %q: a name is made of letters, digits, _ and -", c.Name)
		case t.Column(c.Name) != nil:
			return fmt.Errorf("column %q is defined twice", c.Name)
		case !slices.Contains(types, c.Type):
			return fmt.Errorf("column %q: type %q is none of %v", c.Name, c.Type, types)
		}
		t.positions[c.Name], t.positions[strings.ToLower(c.Name)] = i, i
	}
	for _, name := range slices.Concat(t.Keys...) {
		if c := t.Column(name); c == nil || c.Name != name {
			return fmt.Errorf("a key names %q, which is not a column", name)
		}
	}
	if t.IDColumn == "" {
		return errors.New("it has no id column")
	}
	return nil
}
