package salesforce

import (
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

// target is what a row means, given the records that exist.
type target struct {
	existing core.Record  // nil for a new record
	values   []assignment // the row's, and its parents' ids
}

// resolver finds the records that rows name. It remembers parents, which rows often share.
type resolver struct {
	*service
	tx      transaction
	parents map[parentKey]resolved
}

type resolved struct {
	id  string
	err *rowError
}

func (s *service) resolver(tx transaction) *resolver {
	return &resolver{s, tx, map[parentKey]resolved{}}
}

func (v *resolver) resolve(w *write, r *row) (t target, err *rowError) {
	if t.existing, err = v.existing(w, r); err != nil {
		return t, err
	}
	t.values = slices.Clip(r.values)
	for _, a := range r.values {
		if a.column.Type == core.Lookup && a.value != "" {
			if _, err := v.parent(parentKey{lookup: a.column, value: a.value}); err != nil {
				return t, err
			}
		}
	}
	for _, p := range r.parents {
		if slices.ContainsFunc(t.values, func(a assignment) bool { return a.column == p.lookup }) {
			return t, reject("INVALID_FIELD", "Cannot specify both an external ID reference %s and a salesforce id, %s", p.lookup.Extra[relationship], p.lookup.Name)
		}
		id, err := v.parent(p)
		if err != nil {
			return t, err
		}
		t.values = append(t.values, assignment{p.lookup, id})
	}
	return t, nil
}

func (v *resolver) existing(w *write, r *row) (core.Record, *rowError) {
	byKey := w.key != nil && w.key.Type != core.ID
	switch {
	case r.id != "" && (w.op == opInsert || byKey):
		return nil, reject("INVALID_FIELD_FOR_INSERT_UPDATE", "cannot specify Id in an %s call", w.op).on("Id")
	case w.op == opInsert || w.op == opUpsert && !byKey && r.id == "":
		return nil, nil
	case byKey:
		return v.match(w, r)
	case r.id == "" && w.op.deletes():
		return nil, reject("MISSING_ARGUMENT", "Id not specified in a delete call")
	case r.id == "":
		return nil, reject("MISSING_ARGUMENT", "Id not specified in an update call")
	}
	if _, valid := fullID(r.id); !valid || r.table == nil || !isOf(r.id, r.table) {
		return nil, reject("MALFORMED_ID", "malformed id %s", r.id)
	}
	if record := v.tx.Get(r.table, r.id); record != nil {
		return record, nil
	}
	return nil, v.missing(r.id)
}

func (v *resolver) missing(id string) *rowError {
	if v.tx.Get(v.org.Store.Table(recycleBin), id) != nil {
		return reject("ENTITY_IS_DELETED", "entity is deleted")
	}
	return reject("INVALID_CROSS_REFERENCE_KEY", "invalid cross reference id")
}

func (v *resolver) match(w *write, r *row) (core.Record, *rowError) {
	value, _ := r.get(w.key)
	if value == "" {
		return nil, reject("MISSING_ARGUMENT", "%s not specified", w.key.Name)
	}
	switch found := byKey(v.tx, r.table, w.key, value); {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return nil, reject("DUPLICATE_EXTERNAL_ID", "%s: more than one record found for external id field: [%s]", w.key.Label, strings.Join(ids(found), ", ")).on(w.key.Name)
	case w.op == opUpdateOnly:
		return nil, reject("NOT_FOUND", "The requested resource does not exist")
	}
	return nil, nil
}

// byKey finds the holders of a key. Salesforce promises to ignore letter case only for unique keys.
func byKey(tx transaction, t *core.Table, key *core.Column, value string) []core.Record {
	return slices.DeleteFunc(find(tx, t, key, value), func(r core.Record) bool { return !key.Unique && r[key.Name] != value })
}

func find(tx transaction, t *core.Table, c *core.Column, value string) []core.Record {
	if c.Type != core.ID {
		return tx.Find(t, c.Name, value)
	}
	if r := tx.Get(t, value); r != nil {
		return []core.Record{r}
	}
	return nil
}

func ids(records []core.Record) (list []string) {
	for _, r := range records {
		list = append(list, r["Id"])
	}
	return list
}

// parent returns the id of the record that a lookup is set to. With no key, the value is an id.
func (v *resolver) parent(p parentKey) (string, *rowError) {
	known, ok := v.parents[p]
	if !ok {
		find := v.parentByKey
		if p.key == nil {
			find = v.parentByID
		}
		record, err := find(p)
		if p.lookup.Name == "OwnerId" && record["IsActive"] == "false" {
			err = reject("INACTIVE_OWNER_OR_USER", "operation performed with inactive user [%s] as owner", record["Id"])
		}
		known = resolved{record["Id"], err}
		v.parents[p] = known
	}
	return known.id, known.err
}

func (v *resolver) parentByID(p parentKey) (core.Record, *rowError) {
	if _, valid := fullID(p.value); valid {
		if t, record := v.byID(v.tx, p.value); t != nil && slices.Contains(p.lookup.Targets, t.Name) {
			if record == nil {
				return nil, v.missing(p.value).on(p.lookup.Name)
			}
			return record, nil
		}
	}
	return nil, reject("MALFORMED_ID", "%s: id value of incorrect type: %s", p.lookup.Label, p.value).on(p.lookup.Name)
}

func (v *resolver) parentByKey(p parentKey) (core.Record, *rowError) {
	if !isKey(p.key) {
		return nil, reject("INVALID_FIELD", "Field name provided, %s is not an External ID or indexed field for %s", p.key.Name, p.table.Name)
	}
	switch found := byKey(v.tx, p.table, p.key, p.value); len(found) {
	case 0:
		return nil, reject("INVALID_FIELD", "Foreign key external ID: %s not found for field %s in entity %s", strings.ToLower(p.value), p.key.Name, p.table.Name)
	case 1:
		return found[0], nil
	}
	return nil, reject("INVALID_FIELD", "Foreign key external ID: %s matches more than one record for field %s in entity %s", strings.ToLower(p.value), p.key.Name, p.table.Name)
}
