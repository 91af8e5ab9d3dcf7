package salesforce

import (
	"strings"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

// recycleBin is the hidden table of deleted records, each with its object's name under "$type".
const recycleBin = "RecycleBin"

// link is a lookup of one record.
type link struct {
	table  *core.Table
	id     string
	column string
}

// removal is all that one delete brings about.
type removal struct {
	gone    map[string]*core.Table // by id
	orphans []link
}

// remove deletes a record with the children that go with it, and clears other lookups to them.
func (s *service) remove(tx transaction, t *core.Table, id string, hard bool) *rowError {
	if tx.Get(t, id) == nil {
		return reject("ENTITY_IS_DELETED", "entity is deleted")
	}
	plan := removal{gone: map[string]*core.Table{}}
	if err := s.gather(tx, &plan, t, id); err != nil {
		return err
	}
	for id, t := range plan.gone {
		r := tx.Get(t, id)
		if tx.Delete(t, id) && !hard {
			r["IsDeleted"], r["$type"] = "true", t.Name
			s.touch(r)
			_ = tx.Insert(s.org.Store.Table(recycleBin), r) // an id is deleted once
		}
	}
	for _, orphan := range plan.orphans {
		if r := tx.Get(orphan.table, orphan.id); r != nil {
			delete(r, orphan.column)
			_ = tx.Update(orphan.table, r) // null clashes with nothing
		}
	}
	return nil
}

func (s *service) gather(tx transaction, plan *removal, t *core.Table, id string) *rowError {
	if plan.gone[id] != nil {
		return nil
	}
	plan.gone[id] = t
	for childTable, lookup := range s.childLookups(t) {
		for _, child := range tx.Find(childTable, lookup.Name, id) {
			switch {
			// A lookup that both cascades and restricts is an order's: only an activated one restricts.
			case has(lookup, cascade) && (!has(lookup, restrict) || child["Status"] != "Activated"):
				if err := s.gather(tx, plan, childTable, child["Id"]); err != nil {
					return err
				}
			case has(lookup, restrict) || lookup.Required:
				return reject("DELETE_FAILED", "Your attempt to delete %s could not be completed because it is associated with the following %s.: %s",
					id, strings.ToLower(childTable.Extra[labelPlural]), child["Id"])
			default:
				plan.orphans = append(plan.orphans, link{childTable, child["Id"], lookup.Name})
			}
		}
	}
	return nil
}
