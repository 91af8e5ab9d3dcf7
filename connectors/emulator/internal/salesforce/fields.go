package salesforce

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
	"github.com/crmbulk/crmbulk/connectors/emulator/internal/salesforce/soql"
)

const maxHops = 5

// path is a field of a record or of one of its ancestors.
type path struct {
	via    []*core.Column // lookups, from the child up
	column *core.Column
}

func (p path) String() string {
	var names []string
	for _, lookup := range p.via {
		names = append(names, lookup.Extra[relationship])
	}
	return strings.Join(append(names, p.column.Name), ".")
}

// anyParent has the only fields that a query may read through a lookup with several targets.
var anyParent = &core.Table{Name: "Name", Columns: []core.Column{
	{Name: "Id", Type: core.ID}, {Name: "Name", Type: core.Text}, {Name: "Type", Type: core.Text},
	{Name: "FirstName", Type: core.Text}, {Name: "LastName", Type: core.Text}, {Name: "Email", Type: core.Email},
	{Name: "Username", Type: core.Text}, {Name: "Alias", Type: core.Text}, {Name: "IsActive", Type: core.Boolean},
}}

func (s *service) path(t *core.Table, name soql.Name) (p path, err *soql.Error) {
	steps := strings.Split(name.Text, ".")
	if len(steps) > 1 && strings.EqualFold(steps[0], t.Name) && related(t, steps[0]) == nil {
		steps = steps[1:]
	}
	for ; len(steps) > 1; steps = steps[1:] {
		lookup := related(t, steps[0])
		if lookup == nil || len(p.via) == maxHops {
			return p, soql.Errorf("INVALID_FIELD", name.At, "Didn't understand relationship '%s' in field path. If you are attempting to use a custom "+
				"relationship, be sure to append the '__r' after the custom relationship name.", steps[0])
		}
		if p.via, t = append(p.via, lookup), anyParent; len(lookup.Targets) == 1 {
			t = s.object(lookup.Targets[0])
		}
	}
	if p.column = t.Column(steps[0]); p.column == nil {
		return p, soql.Errorf("INVALID_FIELD", name.At, "No such column '%s' on entity '%s'. If you are attempting to use a custom field, "+
			"be sure to append the '__c' after the custom field name.", steps[0], t.Name)
	}
	return p, nil
}

func allFields(t *core.Table) (fields []path) {
	for i := range t.Columns {
		fields = append(fields, path{column: &t.Columns[i]})
	}
	return fields
}

// member is a field of a JSON record, or a lookup with the members of its nested record.
type member struct {
	column *core.Column
	nested []*member
}

// selection groups fields by the parent that they belong to.
func selection(fields []path) (members []*member) {
	for _, p := range fields {
		level := &members
		for _, lookup := range p.via {
			i := slices.IndexFunc(*level, func(m *member) bool { return m.column == lookup && m.nested != nil })
			if i < 0 {
				i, *level = len(*level), append(*level, &member{column: lookup})
			}
			level = &(*level)[i].nested
		}
		*level = append(*level, &member{column: p.column})
	}
	return members
}

// reader reads fields, and remembers the parents that it has met lately.
type reader struct {
	*service
	tx      transaction
	parents map[string]parent
}

type parent struct {
	table  *core.Table
	record core.Record
}

func (s *service) reader(tx transaction) *reader { return &reader{s, tx, map[string]parent{}} }

func (v *reader) parent(id string) parent {
	p, known := v.parents[id]
	if !known && id != "" {
		if len(v.parents) > 10_000 {
			clear(v.parents)
		}
		p.table, p.record = v.byID(v.tx, id)
		if p.record != nil && p.table.Column("Type") == nil {
			p.record["Type"] = p.table.Name
		}
		v.parents[id] = p
	}
	return p
}

// value returns a stored value, which is empty for null and where a parent is absent.
func (v *reader) value(r core.Record, p path) string {
	for _, lookup := range p.via {
		if r = v.parent(r[lookup.Name]).record; r == nil {
			return ""
		}
	}
	if value, ok := r[p.column.Name]; ok || p.column.Type != core.Boolean {
		return value
	}
	return "false"
}

func appendString(b []byte, text string) []byte {
	b, _ = jsontext.AppendQuote(b, text) // invalid UTF-8 is replaced
	return b
}

func (v *reader) appendJSON(b []byte, root string, t *core.Table, r core.Record, members []*member) []byte {
	b = appendString(append(b, `{"attributes":{"type":`...), t.Name)
	b = append(appendString(append(b, `,"url":`...), recordURL(root, t, r["Id"])), '}')
	for _, m := range members {
		name := m.column.Name
		if m.nested != nil {
			name = m.column.Extra[relationship]
		}
		b = append(appendString(append(b, ','), name), ':')
		if m.nested == nil {
			b = v.appendValue(b, t, r, m.column)
		} else if p := v.parent(r[m.column.Name]); p.record != nil {
			b = v.appendJSON(b, root, p.table, p.record, m.nested)
		} else {
			b = append(b, "null"...)
		}
	}
	return append(b, '}')
}

func (v *reader) appendValue(b []byte, t *core.Table, r core.Record, c *core.Column) []byte {
	switch value := format(c, v.value(r, path{column: c}), jsonDateTime); {
	case isWhole(c):
		return v.appendWhole(b, t, r, c)
	case value == "":
		return append(b, "null"...)
	case isNumber(c) || c.Type == core.Boolean:
		return append(b, value...)
	default:
		return appendString(b, value)
	}
}

// appendWhole writes an address or a location, whose members are named as its parts are, less
// what they share with it: BillingCity is city.
func (v *reader) appendWhole(b []byte, t *core.Table, r core.Record, whole *core.Column) []byte {
	shared := strings.TrimSuffix(strings.TrimSuffix(whole.Name, "Address"), "c")
	start, empty, separator := len(b), true, byte('{')
	for i := range t.Columns {
		if part := &t.Columns[i]; part.Extra[compound] == whole.Name {
			name := strings.TrimSuffix(strings.TrimPrefix(part.Name, shared), "__s")
			b = append(appendString(append(b, separator), strings.ToLower(name[:1])+name[1:]), ':')
			b, empty, separator = v.appendValue(b, t, r, part), empty && r[part.Name] == "", ','
		}
	}
	if empty {
		return append(b[:start], "null"...)
	}
	return append(b, '}')
}
