package connectors

import (
	"slices"
	"strings"
)

// TableName is an entry in a service's list of tables.
type TableName struct{ Name, Label string }

// Table is a table's metadata. Nobody changes it after Describe returns it.
type Table struct {
	Name, Label string
	// Wire is the connector's own note, such as the path of the table.
	Wire    string
	Columns []*Column
	// ID is the primary key, one of Columns.
	ID *Column
	// Keys are the other column sets that the service treats as keys.
	Keys []*Key
	// Stamps are date-time columns that tell when a record came to be, the
	// most telling first. After a lost reply, the first that a row did not set
	// itself separates its record from older ones with the same values.
	Stamps []*Column
	// Creator, if not nil, is the column that tells who made a record. After a
	// lost reply it separates a row's record from those of other users.
	Creator *Column
	// NewID makes an id for a new record. It is nil where only the service may.
	NewID func() string
	// Unwritable, if not empty, says why nothing may be written to the table.
	Unwritable string
}

// Column finds a column by its name or an alias, ignoring case. It returns nil
// if there is none.
func (t *Table) Column(name string) *Column {
	same := func(s string) bool { return strings.EqualFold(s, name) }
	var aliased *Column
	for _, c := range t.Columns {
		if same(c.Name) {
			return c
		}
		if aliased == nil && slices.ContainsFunc(c.Aliases, same) {
			aliased = c
		}
	}
	return aliased
}

// ColumnNames lists the names of the columns.
func (t *Table) ColumnNames() []string { return Names(t.Columns) }

// Key returns the key made of these columns, in any order: one of t.Keys if
// the service has it, a new one that is not Declared otherwise, and nil for
// the primary key.
func (t *Table) Key(columns ...*Column) *Key {
	if len(columns) == 1 && columns[0] == t.ID {
		return nil
	}
	for _, k := range t.Keys {
		lacks := func(c *Column) bool { return !slices.Contains(k.Columns, c) }
		if len(k.Columns) == len(columns) && !slices.ContainsFunc(columns, lacks) {
			return k
		}
	}
	sorted := slices.SortedFunc(slices.Values(columns), func(a, b *Column) int { return strings.Compare(a.Name, b.Name) })
	return &Key{Columns: sorted}
}

// Key is a set of columns whose values pick out a record.
type Key struct {
	Columns []*Column
	// Declared is true of the keys in Table.Keys.
	Declared bool
	// Unique means that the service refuses a second record with the same values.
	Unique bool
}

// String lists the key's columns.
func (k *Key) String() string { return strings.Join(Names(k.Columns), ", ") }

// Names lists the names of columns.
func Names(columns []*Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}

// Type is the kind of a column's values. It fixes their canonical text.
type Type uint8

// The column types, each with the form of its Value.
const (
	Text        Type = iota // as given
	Bool                    // true or false
	Integer                 // digits, after a minus sign if negative
	Decimal                 // like 1234.5: no exponent, no trailing zeros
	Date                    // 2006-01-02
	DateTime                // an instant in UTC: 2006-01-02T15:04:05Z, with .000 before the Z only if not zero
	WallClock               // a date and time of no zone: as DateTime, without the Z
	TimeOfDay               // 15:04:05, with .000 only if not zero
	Choice                  // an Option's Value
	MultiChoice             // Option values, sorted, joined by ";"
	ID                      // a record's id or another identifier, as Column.Normalize spells it
	Lookup                  // the id of a parent record
)

var typeNames = [...]string{"text", "boolean", "integer", "decimal", "date", "datetime", "local datetime", "time", "choice", "choices", "id", "lookup"}

func (t Type) String() string { return typeNames[t] }

// Column is a column's metadata.
type Column struct {
	Name, Label string
	// Aliases are other names that SQL may use, such as the relationship name
	// Account for the lookup AccountId.
	Aliases []string
	Type    Type
	// Wire is the connector's own note, such as the service's name of the type.
	Wire string

	Creatable, Updatable bool
	// Advice tells someone who tries to write a read-only column what to do.
	Advice string
	// WriteOnly columns cannot be read back.
	WriteOnly bool
	// Required means that the service refuses a new record without a value.
	Required bool
	// NotNull means that a value, once there, cannot be cleared.
	NotNull bool

	// MaxLength is the longest text, or zero. It counts characters, or UTF-16
	// code units if LengthInUTF16.
	MaxLength     int
	LengthInUTF16 bool
	// CaseSensitive means that text which differs only in case is different
	// when the column is used as a key. Ids always are, once normalised.
	CaseSensitive bool
	// Min and Max bound numbers and dates, in canonical text, where not empty.
	Min, Max string
	// Scale is the most digits after the point: of a Decimal, or of the seconds
	// of a time. It is AnyScale where the service sets no limit.
	Scale int

	Options []Option
	// OpenOptions means that the service accepts values that are not Options.
	OpenOptions bool
	// OptionsUnder names the column whose value narrows Options (see Option.Under).
	OptionsUnder string

	// Targets are the tables that a Lookup may point to.
	Targets []Target
	// NeedsTarget means that a write must say which of Targets holds the id.
	NeedsTarget bool
	// Steers means that a value here may give a row Steps, or decide the Fit of a
	// method other than a job, as any Lookup's may. Where a statement has no such
	// column, the executor asks about its rows without their fields.
	Steers bool
	// LocksParent means that writing a record locks the parent named here.
	LocksParent bool
	// Cascades means that deleting the parent deletes this record too, or is
	// refused because of it.
	Cascades bool

	// Normalize, if set, returns the spelling in which the service keeps a
	// value of type Text, ID or Lookup, or says why it would refuse the value.
	// Ids get their one spelling from it. Text is sent as the user gave it, and
	// is normalised only to be compared with what the service holds.
	Normalize func(string) (string, error)
}

// AnyScale is the Scale of a column that takes any number of decimal places.
const AnyScale = -1

// Option is one value that a Choice or MultiChoice column may take.
type Option struct {
	Value, Label string
	// Under is the value of the OptionsUnder column that this option belongs to.
	Under string
}

// Target is a table that a lookup may point to.
type Target struct {
	Table string
	// Wire and Path are the connector's own notes, such as a navigation
	// property and the path of the target.
	Wire, Path string
}
