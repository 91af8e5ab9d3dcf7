package bulkexec

import "github.com/crmbulk/crmbulk/connectors"

// Write describes a write statement, by name. Prepare binds it to a table.
type Write struct {
	Table string
	Op    connectors.Op
	// Params says what each value of a row is for.
	Params []Param
	// KeepExisting makes an upsert leave existing records as they are. If no
	// Param is a Match and there is no one key to infer, any clash of unique
	// values counts as an existing record.
	KeepExisting bool
	// Returning names columns to report in each Outcome: as they are after the
	// write or, for a delete, before it.
	Returning []string
}

// Param is one of the values of a row.
type Param struct {
	Column string
	// ParentColumn, if set, makes the value that of a column of the parent to
	// which the lookup Column is to point. Several Params may name one parent
	// together. ParentTable says which table, where it could be several.
	ParentTable, ParentColumn string
	Role                      Role
	// Format replaces Options.Format for this value.
	Format *connectors.Format
}

// Role is the part that a Param plays.
type Role uint8

// The roles. If a write needs a key and no Param is a Match, the key is the
// primary key or the only unique key among the columns.
const (
	// Set writes the value.
	Set Role = iota
	// Match finds the record. An upsert also writes the value to a new record.
	Match
	// OnCreate writes the value only if an upsert creates the record.
	OnCreate
	// OnUpdate writes the value only if an upsert finds the record.
	OnUpdate
)

// ParamError is a fault that Prepare found in one of a Write's Params.
type ParamError struct {
	// Param is its index.
	Param int
	Err   error
}

func (e *ParamError) Error() string { return e.Err.Error() }

// Unwrap returns the fault.
func (e *ParamError) Unwrap() error { return e.Err }
