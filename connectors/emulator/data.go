package emulator

import (
	"fmt"
	"slices"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

type (
	// Table describes a table: Name, Label, Columns, and Keys of several columns.
	// The service adds the id (IDColumn), owner and audit columns.
	Table = core.Table
	// Column describes a column: Name, Label, Type, Length, Precision, Scale, Min, Max, Default,
	// Required, Unique, CaseSensitive, ReadOnly, CreateOnly, Choices and a lookup's Targets.
	Column = core.Column
	// Choice is one option of a picklist: Value and Label.
	Choice = core.Choice
	// Type is the kind of value that a column holds.
	Type = core.Type
	// Record maps column names to values, the id included. NULL is an absent entry.
	//
	// Values are text in one spelling: "true" and "false", numbers in plain digits without trailing
	// zeros, dates as 2006-01-02, date-times as RFC 3339 in UTC, choices by their Value, lookups by
	// the parent's id.
	Record = core.Record
)

// The column types. Each service maps them to its own.
const (
	ID            = core.ID
	Text          = core.Text
	LongText      = core.LongText
	Email         = core.Email
	Phone         = core.Phone
	URL           = core.URL
	Integer       = core.Integer
	BigInt        = core.BigInt
	Decimal       = core.Decimal
	Float         = core.Float
	Money         = core.Money
	Percent       = core.Percent
	Boolean       = core.Boolean
	Date          = core.Date
	DateTime      = core.DateTime
	Time          = core.Time
	Picklist      = core.Picklist
	MultiPicklist = core.MultiPicklist
	Lookup        = core.Lookup
)

// Tables returns the definition of every table.
func (e *Emulator) Tables() (tables []Table) {
	for _, t := range e.org.Store.Tables() {
		tables = append(tables, t.Clone())
	}
	return tables
}

// AddTable adds a custom table. If the table exists, it gains the columns and keys that it lacks.
func (e *Emulator) AddTable(t Table) error {
	for _, c := range t.Columns {
		if err := e.checkTargets(t.Name, c); err != nil {
			return err
		}
	}
	return e.org.AddTable(t)
}

// AddColumn adds a column to a table.
func (e *Emulator) AddColumn(table string, c Column) error {
	return e.org.AlterTable(table, func(t *Table) error {
		t.Columns = append(t.Columns, (&Table{Columns: []Column{c}}).Clone().Columns...)
		return e.checkTargets(t.Name, c)
	})
}

func (e *Emulator) checkTargets(table string, c Column) error {
	if c.Type == Lookup && len(c.Targets) == 0 {
		return fmt.Errorf("lookup %s.%s needs targets: the tables that it may name", table, c.Name)
	}
	for _, name := range c.Targets {
		if t := e.org.Store.Table(name); name != table && (t == nil || t.Name != name) {
			return fmt.Errorf("lookup %s.%s names %q, which is not a table; add that first", table, c.Name, name)
		}
	}
	return nil
}

// AddChoice adds an option to a picklist.
func (e *Emulator) AddChoice(table, column string, choice Choice) error {
	return e.org.AlterTable(table, func(t *Table) error {
		c := t.Column(column)
		if c == nil || c.Type != Picklist && c.Type != MultiPicklist {
			return fmt.Errorf("there is no picklist %q", column)
		}
		if slices.ContainsFunc(c.Choices, func(have Choice) bool { return have.Value == choice.Value }) {
			return fmt.Errorf("%s has the choice %q already", c.Name, choice.Value)
		}
		c.Choices = append(c.Choices, choice)
		return nil
	})
}

// Seed inserts records directly, all or none, and returns their ids. The service adds ids,
// defaults and audit stamps. Names and unique keys are checked; values are not, and no rule runs.
func (e *Emulator) Seed(table string, records ...Record) (ids []string, err error) {
	err = e.transact(table, func(tx *core.Tx, t *Table) error {
		for i, given := range records {
			r := make(Record, len(given)+12)
			err := assign(t, r, given)
			if err == nil {
				err = e.org.Service.Seed(tx, t, r)
			}
			if err != nil {
				return fmt.Errorf("record %d: %w", i+1, err)
			}
			ids = append(ids, r[t.IDColumn])
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return ids, nil
}

// Update changes a record directly, as unchecked as Seed. An empty value clears its column.
func (e *Emulator) Update(table, id string, values Record) error {
	return e.transact(table, func(tx *core.Tx, t *Table) error {
		r := tx.Get(t, id)
		if r == nil {
			return fmt.Errorf("%s has no record %q", t.Name, id)
		}
		if err := assign(t, r, values); err != nil {
			return err
		}
		r[t.IDColumn] = id
		if clash := tx.Update(t, r); clash != nil {
			return clash
		}
		return nil
	})
}

// Delete removes a record directly, and leaves the records that name it.
func (e *Emulator) Delete(table, id string) error {
	return e.transact(table, func(tx *core.Tx, t *Table) error {
		if !tx.Delete(t, id) {
			return fmt.Errorf("%s has no record %q", t.Name, id)
		}
		return nil
	})
}

func assign(t *Table, r, values Record) error {
	for name, value := range values {
		switch c := t.Column(name); {
		case c == nil:
			return fmt.Errorf("%s has no column %q", t.Name, name)
		case value == "":
			delete(r, c.Name)
		default:
			r[c.Name] = value
		}
	}
	return nil
}

// Records returns a table's records, oldest first. It is meant for assertions, so it panics if
// there is no such table or the emulator is closed. So do Find, Count, Validate and Trigger.
func (e *Emulator) Records(table string) []Record {
	return e.read(table, (*core.Tx).All)
}

// Find returns the records whose column has the value, compared as the service compares keys.
func (e *Emulator) Find(table, column, value string) []Record {
	c := e.mustTable(table).Column(column)
	if c == nil {
		panic(fmt.Sprintf("emulator: %s has no column %q", table, column))
	}
	return e.read(table, func(tx *core.Tx, t *Table) []Record { return tx.Find(t, c.Name, value) })
}

// Count returns the number of records in a table.
func (e *Emulator) Count(table string) (n int) {
	e.read(table, func(tx *core.Tx, t *Table) []Record {
		n = tx.Count(t)
		return nil
	})
	return n
}

// Validate adds a rule like a plug-in or a validation rule: the service rejects a create or update
// for which it returns an error, with the error's text. The rule sees the whole record as it would
// be saved. It must not call the emulator.
func (e *Emulator) Validate(table string, rule func(Record) error) {
	e.org.AddRule(e.mustTable(table), rule)
}

// Trigger is Validate for a rule that changes the record before it is saved.
func (e *Emulator) Trigger(table string, change func(Record)) {
	e.Validate(table, func(r Record) error {
		change(r)
		return nil
	})
}

func (e *Emulator) mustTable(name string) *Table {
	t := e.org.Store.Table(name)
	if t == nil {
		panic(fmt.Sprintf("emulator: there is no table %q", name))
	}
	return t
}

func (e *Emulator) read(table string, query func(*core.Tx, *Table) []Record) (records []Record) {
	if err := e.transact(table, func(tx *core.Tx, t *Table) error {
		records = query(tx, t)
		return nil
	}); err != nil {
		panic("emulator: " + err.Error())
	}
	for i, r := range records {
		records[i] = r.Public()
	}
	return records
}

func (e *Emulator) transact(table string, work func(*core.Tx, *Table) error) error {
	t := e.org.Store.Table(table)
	if t == nil {
		return fmt.Errorf("there is no table %q", table)
	}
	return e.org.Store.Do(func(tx *core.Tx) error { return work(tx, t) })
}
