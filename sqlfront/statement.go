// Package sqlfront turns SQL text into statement values, and finds where the
// statements of a script end. It knows no CRM and opens no file.
//
// [Parse] reads one statement. A write of plain values comes back as rows;
// whatever needs an engine comes back as text in SQLite's dialect. [Splitter]
// streams a script, and [Tokens] serves callers that inspect SQL themselves.
package sqlfront

// Kind says what a statement does, and so which fields of [Statement] are set.
type Kind uint8

// The kinds of statement.
const (
	Empty         Kind = iota // nothing but space and comments
	DirectWrite               // Write and Rows: needs no engine
	ComputedWrite             // Write and Source: SQLite computes the rows
	Query                     // SELECT, WITH or VALUES
	Define                    // CREATE, DROP or ALTER of a local object: Object
	Attach
	Detach
	Explain // Inner
	Begin
	Commit
	Rollback
	Flush
	Housekeeping // a session setting that changes nothing here: report it as skipped
	LocalWrite   // only in Error.Local: a write in SQLite's own dialect
)

// Statement is one parsed statement. Its strings share memory with Text.
type Statement struct {
	Kind Kind
	// Text is the statement as given.
	Text string
	// Params has one entry per argument: the name without its ':' or '@', or ""
	// for ? and $1. A name that is used twice is one argument.
	Params []string

	// Write is the target of a DirectWrite or a ComputedWrite. Direct writes
	// that differ only in their values, or in how many rows they have, normally
	// share one pointer, so it can key a bounded cache. Do not modify it.
	Write *Write
	// Rows holds the values of a DirectWrite. A row has one value for each of
	// Write.Columns and then, in an Update or a Delete, one for each of
	// Write.Key. "WHERE id IN (1, 2)" gives two rows.
	Rows [][]Value
	// Constants holds the literals and parameters of Write.Conflict.Set.
	Constants []Value
	// Source yields the rows of a ComputedWrite.
	Source *Source

	// Object is what a Define statement creates, drops or alters.
	Object *Object
	// Inner is the statement after EXPLAIN.
	Inner *Statement
	// ReadOnly is set by BEGIN READ ONLY.
	ReadOnly bool

	start int // where the statement begins in Text, past any EXPLAIN
}

// Op is the verb of a write.
type Op uint8

// The verbs. ON CONFLICT and its relatives are an Insert with a [Conflict].
const (
	Insert Op = iota + 1
	Upsert
	Update
	Delete
)

// String returns the verb's keyword.
func (o Op) String() string {
	return [...]string{"", "INSERT", "UPSERT", "UPDATE", "DELETE"}[o]
}

// Write is a write statement without its values.
type Write struct {
	Op    Op
	Table Table
	// Columns is the column list of an Insert or Upsert, or the SET columns of an Update.
	Columns []Column
	// Key is the KEY of an Upsert (empty if left out), the target of ON CONFLICT
	// (empty if it names none), or the WHERE columns of a direct Update or Delete.
	Key []Column
	// Conflict is set by ON CONFLICT, ON DUPLICATE KEY UPDATE and INSERT IGNORE.
	Conflict  *Conflict
	Returning []Returned
}

// Table names a table, without quotes.
type Table struct {
	Schema string // "" if none is given
	Name   string
}

// Column names a column of the written table, without quotes or the table's own
// name. In full it is Target:Name.Parent.
type Column struct {
	Target string // the table that a polymorphic lookup points to, or ""
	Name   string
	Parent string // the column by which a lookup finds its parent, or ""
}

// String spells the column as a statement does, without quotes.
func (c Column) String() string {
	s := c.Name
	if c.Target != "" {
		s = c.Target + ":" + s
	}
	if c.Parent != "" {
		s += "." + c.Parent
	}
	return s
}

// Conflict says what an Insert does to a record that exists. With an empty Set
// it leaves the record alone.
type Conflict struct {
	Set []Assignment
}

// Assignment is one "column = value" of a [Conflict].
type Assignment struct {
	Column Column
	// Excluded is true for excluded.c and VALUES(c). Index then points into
	// Write.Columns, and otherwise into Statement.Constants.
	Excluded bool
	Index    int
}

// Returned is one item of RETURNING.
type Returned struct {
	Star   bool // RETURNING *
	Column Column
	Alias  string // "" if none is given
}

// Source holds the parts of a ComputedWrite, in the dialect that
// [Statement.SQLite] describes.
type Source struct {
	// Query is a whole query, any WITH included, that yields the rows of an
	// Insert or Upsert. The other fields belong to Update and Delete.
	Query string

	With  string   // the leading "WITH ...", keyword included, or ""
	Alias string   // the target's alias, without quotes, or ""
	Set   []string // one expression for each of Write.Columns; a lone decimal is a string
	From  string   // what follows UPDATE's FROM or DELETE's USING, or ""
	Where string   // what follows WHERE, or ""
}

// Object is the subject of CREATE, DROP or ALTER.
type Object struct {
	Verb string // "CREATE", "DROP" or "ALTER"
	Type string // "TABLE", "VIEW" or "INDEX"
	Temp bool
	Name Table
	// Query is what follows AS in CREATE TABLE or CREATE VIEW, or "".
	Query string
}

// ValueKind is the form in which a value was written.
type ValueKind uint8

// The forms of a value.
const (
	NullValue    ValueKind = iota
	TextValue              // Text is the decoded string; DATE '...' is one too
	NumberValue            // Text is the digits as written, with any minus sign
	BoolValue              // Text is "true" or "false"
	BlobValue              // Text is the bytes of X'...'
	ParamValue             // Param is set
	DefaultValue           // DEFAULT: leave the column out of this row
)

// Value is a literal or a parameter.
type Value struct {
	Kind  ValueKind
	Param int // index into the arguments and Statement.Params, from 0
	Text  string
}
