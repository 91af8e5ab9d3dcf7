package salesforce

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

const maxUpdatesPerID = 12

var errRolledBack = errors.New("rolled back")

func (w *write) failed() bool {
	return slices.ContainsFunc(w.rows, func(r *row) bool { return r.err != nil })
}

// chunks cuts the rows into runs of one object.
func (w *write) chunks() (chunks [][]*row) {
	start := 0
	for i, r := range w.rows {
		if i+1 == len(w.rows) || w.rows[i+1].table != r.table {
			chunks, start = append(chunks, w.rows[start:i+1]), i+1
		}
	}
	return chunks
}

// apply runs a write, and leaves each row's outcome on the row.
func (s *service) apply(tx transaction, w *write) {
	w.rejectRepeats()
	err := tx.Atomic(func() error {
		for _, chunk := range w.chunks() {
			s.applyChunk(tx, w, chunk)
		}
		if w.allOrNone && w.failed() {
			return errRolledBack
		}
		return nil
	})
	if err == nil {
		return
	}
	for _, r := range w.rows {
		if r.created {
			r.id, r.created = "", false
		}
		r.fail(reject("ALL_OR_NONE_OPERATION_ROLLED_BACK", "Record rolled back because not all records were valid and the request was using AllOrNone header"))
	}
}

// rejectRepeats fails every row of an upsert whose key comes twice, and an id's thirteenth update.
func (w *write) rejectRepeats() {
	seen := map[string][]*row{}
	for _, r := range w.rows {
		if w.key != nil {
			if value, _ := r.get(w.key); value != "" {
				key := fold(w.key, value)
				if seen[key] = append(seen[key], r); len(seen[key]) > 1 {
					err := reject("DUPLICATE_VALUE", "Duplicate external id specified: %s", key).on(w.key.Name)
					seen[key][0].fail(err)
					r.fail(err)
				}
			}
		} else if w.op == opUpdate && r.id != "" {
			if seen[r.id] = append(seen[r.id], r); len(seen[r.id]) > maxUpdatesPerID {
				r.fail(reject("DUPLICATE_VALUE", "Maximum number of duplicate updates in one batch (%d allowed). Attempt to update Id more than once in this Api call: %s", maxUpdatesPerID, r.id))
			}
		}
	}
}

// applyChunk resolves all rows before it saves any, so a parent in the same chunk does not exist yet.
func (s *service) applyChunk(tx transaction, w *write, chunk []*row) {
	v, targets := s.resolver(tx), make([]target, len(chunk))
	for i, r := range chunk {
		if r.err == nil {
			targets[i], r.err = v.resolve(w, r)
		}
	}
	saved := map[string]core.Record{}
	for i, r := range chunk {
		t := targets[i]
		switch {
		case r.err != nil:
		case r.table.Extra[access] == "read" || r.table.Extra[access] != "" && w.op.deletes():
			r.err = reject("INSUFFICIENT_ACCESS_OR_READONLY", "insufficient access rights on object id")
		case w.op.deletes():
			r.err = s.remove(tx, r.table, r.id, w.op == opHardDelete)
		default:
			if earlier, ok := saved[t.existing["Id"]]; ok {
				t.existing = earlier
			}
			if r.err = s.save(tx, w, r, t, saved); r.err != nil {
				r.refused = t.existing["Id"]
			}
		}
	}
}

// save creates or updates one record, and adds it to those that the chunk has saved.
func (s *service) save(tx transaction, w *write, r *row, t target, saved map[string]core.Record) *rowError {
	record, isNew := make(core.Record, len(t.values)+len(t.existing)+8), t.existing == nil
	maps.Copy(record, t.existing)
	var forbidden []string
	for _, a := range t.values {
		switch c := a.column; {
		case c == w.key && !isNew:
			continue
		case isNew && w.op == opInsert && !createable(tx, c), isNew && w.op != opInsert && c.ReadOnly, !isNew && !updateable(c):
			forbidden = append(forbidden, c.Name)
		}
		record[a.column.Name] = a.value
	}
	if forbidden != nil {
		return reject("INVALID_FIELD_FOR_INSERT_UPDATE", "Unable to create/update fields: %s. Please check the security settings of this field "+
			"and verify that it is read/write for your profile or permission set.", strings.Join(forbidden, ", ")).on(forbidden...)
	}
	if isNew {
		record["Id"] = newID(tx.Tx, r.table.Extra[keyPrefix])
		s.fillDefaults(r.table, record)
	} else {
		s.touch(record)
	}
	maps.DeleteFunc(record, func(_, value string) bool { return value == "" })
	if w.assign && tx.on("AssignmentRules") && (r.table.Name == "Lead" || r.table.Name == "Case") {
		record["OwnerId"] = s.queueID
	}
	if err := s.org.Automate(r.table, record); err != nil {
		return reject("FIELD_CUSTOM_VALIDATION_EXCEPTION", "%v", err)
	}
	derive(r.table, record)
	if err := cmp.Or(missingFields(r.table, record), duplicateRule(tx, w, r.table, t.existing, record, saved)); err != nil {
		return err
	}
	store := tx.Update
	if isNew {
		store = tx.Insert
	}
	if clash := store(r.table, record); clash != nil {
		return reject("DUPLICATE_VALUE", "duplicate value found: %s duplicates value on record with id: %.15s", clash.Key[0], clash.Holder["Id"])
	}
	r.id, r.created = record["Id"], isNew
	saved[r.id] = record
	return nil
}

func missingFields(t *core.Table, r core.Record) *rowError {
	var missing []string
	for i := range t.Columns {
		if c := &t.Columns[i]; c.Required && !c.ReadOnly && c.Type != core.Boolean && r[c.Name] == "" {
			missing = append(missing, c.Name)
		}
	}
	if missing == nil {
		return nil
	}
	return reject("REQUIRED_FIELD_MISSING", "Required fields are missing: [%s]", strings.Join(missing, ", ")).on(missing...)
}
