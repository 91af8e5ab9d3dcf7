package bulkexec

import (
	"slices"

	"github.com/crmbulk/crmbulk/bulkexec/internal/packed"
	"github.com/crmbulk/crmbulk/connectors"
)

// keep stands among a row's values for a column that the row leaves alone. No
// converted value equals it, since it is not valid text.
const keep connectors.Value = "\xff"

func given(v connectors.Value) bool { return v != keep && v != connectors.Null }

// Plan is a Write bound to its table's metadata. It may be used by any number
// of loads of the Executor that prepared it.
//
// A row's values lie in slots: one for each Param, and then two for each link.
type Plan struct {
	Table *connectors.Table
	Op    connectors.Op
	// Returning holds the columns of Outcome.Returned.
	Returning []*connectors.Column

	inputs []input
	width  int
	// match are the fields that find the record, in the order of key's columns.
	// With a nil key, it is the id, or empty for an insert.
	match []field
	key   *connectors.Key
	// fields are written. Those of an upsert include its match, for new records.
	fields []field
	// newID is the slot of the id that the user gives a new record, or -1.
	newID        int
	links        []*link
	keepExisting bool
	anyClash     bool   // with keepExisting: no key was named, so any duplicate counts
	signature    []byte // identifies the plan in a Mark
	markOrder    []int  // the inputs by name
	convertOrder []int  // the inputs, last those that others narrow
	// rekeying are the fields that may change the key, and guarded those that
	// not every write may set or clear.
	rekeying, guarded []field
	// steering are the fields that the choice of a row's lane needs: all or none.
	steering []field

	// The rest is guarded by the executor's mutex.
	state      *tableState
	matchWay   *way
	footprint  footprint
	entered    int // rows that hold or await claims
	unresolved []*row
}

// input says how to convert a Param's values.
type input struct {
	table  *connectors.Table
	column *connectors.Column
	name   string // as the user wrote it
	marked string // its name in a Mark, however the user wrote it
	format connectors.Format
	screen connectors.Screen
	// under is the slot of the column that narrows this one's options, or -1.
	under int
}

// field is a column with the slot of its value.
type field struct {
	column *connectors.Column
	slot   int
	role   Role
	link   *link
	// rekeys is the slot of the match value for the same column, or -1.
	rekeys int
}

// link is a lookup whose parent has to be found. The parent's id goes in the
// slot out, and its table's name in the next.
type link struct {
	column *connectors.Column
	out    int
	// keys are the ways in which a row may name the parent. It uses one, unless
	// probe is set: then they are the tables that may hold one id.
	keys  []*parentKey
	probe bool
}

// parentKey names a parent in one table.
type parentKey struct {
	target *connectors.Target
	// table and columns are nil when the parent is named by its id.
	table   *connectors.Table
	columns []*connectors.Column
	slots   []int
	way     *way
}

// Column returns the column that the values of Param i are converted for: the
// parent's, if the Param names one.
func (p *Plan) Column(i int) *connectors.Column { return p.inputs[i].column }

// KeyColumns returns the columns that find a row's record. An insert has none.
func (p *Plan) KeyColumns() []*connectors.Column {
	columns := make([]*connectors.Column, len(p.match))
	for i, f := range p.match {
		columns[i] = f.column
	}
	return columns
}

// writes reports whether a write of this kind carries the field.
func (f *field) writes(op connectors.Op) bool {
	switch op {
	case connectors.Insert:
		return f.role != OnUpdate
	case connectors.Upsert:
		return f.role == Set
	default:
		return op == connectors.Update && (f.role == Set || f.role == OnUpdate)
	}
}

// form is a row as it is to be sent. Finding its record changes an upsert to an
// insert or an update, and gives it an id.
type form struct {
	values packed.Values
	// kept is nil until the values of a step's Keeps have been read.
	kept *[]connectors.Field
	id   string
	op   connectors.Op
	// byKey is true while the service is to find the record by the plan's key.
	byKey bool
}

// appendKey appends the values by which a row finds its record.
func (p *Plan) appendKey(key []connectors.Value, values packed.Values) []connectors.Value {
	for i := range p.match {
		key = append(key, values.At(p.match[i].slot))
	}
	return key
}

// wire returns all that a row writes, before it is divided into steps. It reuses
// the memory of spare.
func (p *Plan) wire(f *form, spare connectors.Row) (*connectors.Key, connectors.Row) {
	return p.wireOf(p.fields, f, spare)
}

func (p *Plan) wireOf(some []field, f *form, spare connectors.Row) (*connectors.Key, connectors.Row) {
	fields, values, op, n := slices.Grow(spare.Fields[:0], len(some))[:len(some)], f.values, f.op, 0
	for i := range some {
		field := &some[i]
		v := values.At(field.slot)
		if field.omits(op, v) {
			continue
		}
		out := &fields[n]
		if out.Column, out.Value, out.Target = field.column, v, nil; len(field.column.Targets) > 0 {
			out.Target = field.target(values)
		}
		n++
	}
	fields = fields[:n]
	if f.byKey {
		return p.key, connectors.Row{Key: p.appendKey(spare.Key[:0], values), Fields: fields}
	}
	return nil, connectors.Row{ID: f.id, Fields: fields}
}

// omits reports whether a write of this kind leaves the field out. A new record
// gets the service's default where NULL is not allowed.
func (f *field) omits(op connectors.Op, v connectors.Value) bool {
	return v == keep || !f.writes(op) || v == connectors.Null && op == connectors.Insert && (f.column.NotNull || !f.column.Creatable)
}

func (f *field) target(values packed.Values) *connectors.Target {
	targets := f.column.Targets
	if len(targets) == 1 {
		return &targets[0]
	}
	if f.link != nil {
		table := string(values.At(f.link.out + 1))
		if i := slices.IndexFunc(targets, func(t connectors.Target) bool { return t.Table == table }); i >= 0 {
			return &targets[i]
		}
	}
	return nil
}
