package query

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
)

// stageSchema is the private temporary database of one statement's stages.
const stageSchema = "crmbulk_stage"

// stage holds the records for one mention of a table.
type stage struct {
	item    *item
	name    string
	table   *connectors.Table
	listing *Listing // if it is the catalogue's
	fields  []*field
	byName  map[string]*field

	implied []implied
	// sifted means that SQLite may drop records that the implied conditions keep.
	sifted bool
	// needless means that no record can change the answer.
	needless bool
	filled   bool
}

// field is a column of a stage.
type field struct {
	name   string
	column *connectors.Column
	// path leads to the table that has the column, if that is a parent.
	path []hop
	used bool
}

// hop leads from a lookup to its parent.
type hop struct {
	lookup *connectors.Column
	parent *connectors.Table
}

// add returns f, or the field that already has its name.
func (st *stage) add(f *field) *field {
	key := strings.ToLower(f.name)
	if known := st.byName[key]; known != nil {
		return known
	}
	if st.byName == nil {
		st.byName = map[string]*field{}
	}
	st.byName[key], st.fields = f, append(st.fields, f)
	return f
}

// offer adds the column of this name, if the table has one that can be read.
func (st *stage) offer(name string) {
	if c := st.table.Column(name); c != nil && !c.WriteOnly && strings.EqualFold(c.Name, name) {
		st.add(&field{name: c.Name, column: c})
	}
}

// addAll adds the table's columns, in their order, before any other field.
func (st *stage) addAll() {
	st.fields, st.byName = nil, nil
	for _, c := range st.table.Columns {
		if !c.WriteOnly {
			st.add(&field{name: c.Name, column: c})
		}
	}
}

func (st *stage) use(name string) {
	if f := st.byName[strings.ToLower(name)]; f != nil {
		f.used = true
	}
}

func (st *stage) used() []*field {
	return slices.DeleteFunc(slices.Clone(st.fields), func(f *field) bool { return !f.used })
}

// definition returns the stage's CREATE TABLE. Each column's declared type
// names its field, since SQLite carries that through subqueries to the result.
func (p *plan) definition(st *stage) string {
	columns := []string{"crmbulk_unused"}
	if st.fields != nil {
		columns = nil
	}
	for i, f := range st.fields {
		columns = append(columns, fmt.Sprintf("%s %s_%s_%d%s", quote(f.name), affinity(f.column), st.name, i, collate(f.column)))
	}
	return "CREATE TABLE " + st.item.table + " (" + strings.Join(columns, ", ") + ")"
}

// resultColumn describes a result from its declared type.
func (p *plan) resultColumn(name, declared string) Column {
	var stage, field int
	_, place, _ := strings.Cut(declared, "_")
	if _, err := fmt.Sscanf(place, "s%d_%d", &stage, &field); err == nil && uint(stage) < uint(len(p.stages)) && uint(field) < uint(len(p.stages[stage].fields)) {
		return columnOf(name, p.stages[stage].fields[field].column)
	}
	return Column{Name: name, Type: localType(declared), computed: declared == ""}
}
