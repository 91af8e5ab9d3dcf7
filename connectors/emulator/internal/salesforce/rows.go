package salesforce

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

type operation string

const (
	opInsert     operation = "insert"
	opUpdate     operation = "update"
	opUpsert     operation = "upsert"
	opUpdateOnly operation = "updateOnly"
	opDelete     operation = "delete"
	opHardDelete operation = "hardDelete"
)

func (op operation) deletes() bool { return op == opDelete || op == opHardDelete }

// write is one transaction's rows, from whichever API they came.
type write struct {
	op   operation
	key  *core.Column // of an upsert
	rows []*row

	allOrNone, assign, allowDuplicates bool
}

// row is a record as it was sent, and then its outcome.
type row struct {
	table   *core.Table
	id      string
	values  []assignment
	parents []parentKey

	created bool
	refused string    // the id of the existing record that would not take the row
	err     *rowError // the first
}

// assignment holds a value in the store's spelling. An empty one clears the column.
type assignment struct {
	column *core.Column
	value  string
}

// parentKey sets a lookup by a key of the parent.
type parentKey struct {
	lookup *core.Column
	table  *core.Table
	key    *core.Column
	value  string
}

func (r *row) fail(err *rowError) { r.err = cmp.Or(r.err, err) }

func (r *row) set(c *core.Column, value string) {
	if c.Type == core.ID {
		r.id = value
		return
	}
	r.values = append(r.values, assignment{c, value})
	r.fail(check(c, value))
}

// get returns the value that the row gives a column, and whether it gives one.
func (r *row) get(c *core.Column) (string, bool) {
	if c.Type == core.ID {
		return r.id, r.id != ""
	}
	for _, a := range r.values {
		if a.column == c {
			return a.value, true
		}
	}
	return "", false
}

// sobject is a record in a JSON body.
type sobject map[string]jsontext.Value

// typeName returns the object that the record's attributes name, if any.
func (o sobject) typeName() string {
	var attributes struct {
		Type string `json:"type"`
	}
	_ = json.Unmarshal(o["attributes"], &attributes)
	return attributes.Type
}

func noSuchColumn(name string, t *core.Table) *failure {
	return badRequest("INVALID_FIELD", "No such column '%s' on sobject of type %s", name, t.Name)
}

// readRow parses a JSON record. A failure is one of the parser's, which sinks the whole request.
func (s *service) readRow(t *core.Table, record sobject) (*row, *failure) {
	r := &row{table: t}
	for _, name := range slices.Sorted(maps.Keys(record)) {
		if name == "attributes" {
			continue
		}
		var f *failure
		if c := t.Column(name); c != nil {
			f = r.readField(c, record[name])
		} else if lookup := related(t, name); lookup != nil {
			f = s.readParent(r, lookup, record[name])
		} else {
			f = noSuchColumn(name, t)
		}
		if f != nil {
			return r, f
		}
	}
	return r, nil
}

func (r *row) readField(c *core.Column, raw jsontext.Value) *failure {
	if _, given := r.get(c); given {
		return badRequest("JSON_PARSER_ERROR", "Duplicate field '%s'", c.Name)
	}
	value, f := readValue(c, raw)
	r.set(c, value)
	return f
}

func readValue(c *core.Column, raw jsontext.Value) (string, *failure) {
	text, fits := string(raw), false
	switch raw.Kind() {
	case 'n':
		return "", nil
	case '"':
		unquoted, _ := jsontext.AppendUnquote(nil, raw)
		text, fits = string(unquoted), !isNumber(c) && c.Type != core.Boolean
	case '0':
		fits = isNumber(c)
	case 't', 'f':
		fits = c.Type == core.Boolean
	case '{':
		fits = isWhole(c)
	}
	value, ok := parse(c, text)
	if !fits || !ok {
		return "", badRequest("JSON_PARSER_ERROR", "Cannot deserialize instance of %s from value %.300s or request may be missing a required field", typeOf(c), text)
	}
	return value, nil
}

func (s *service) readParent(r *row, lookup *core.Column, raw jsontext.Value) *failure {
	var reference sobject
	if raw.Kind() != '{' || json.Unmarshal(raw, &reference) != nil {
		return badRequest("INVALID_FIELD", "The value provided for foreign key reference %s is not a nested SObject", lookup.Extra[relationship])
	}
	target := reference.typeName()
	if len(lookup.Targets) == 1 {
		target = cmp.Or(target, lookup.Targets[0])
	}
	t := s.object(target)
	if t == nil || !slices.Contains(lookup.Targets, t.Name) {
		return badRequest("INVALID_FIELD", "Foreign key reference %s needs a type among: %s", lookup.Extra[relationship], strings.Join(lookup.Targets, ", "))
	}
	if delete(reference, "attributes"); len(reference) != 1 {
		r.fail(reject("INVALID_FIELD", "Exactly one field must be provided in an external foreign key reference in entity: %s", t.Name))
		return nil
	}
	name := slices.Collect(maps.Keys(reference))[0]
	key := t.Column(name)
	if key == nil {
		return noSuchColumn(name, t)
	}
	value, f := readValue(key, reference[name])
	r.parents = append(r.parents, parentKey{lookup, t, key, value})
	return f
}
