package importer

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/connectors"
)

// undo writes the statements that reverse a load. The script holds the newest first,
// so a record that was written twice ends with the values that it had at the start,
// and children go before their parents.
type undo struct {
	script *script
	table  *connectors.Table
	// waiting holds the statements that are not yet in the script, oldest first.
	waiting []string
	// deleted holds the hashes of the DELETE statements of earlier runs, sorted. Those
	// runs may have ended between making a record and noting it.
	deleted []uint64
	seed    maphash.Seed
}

func newUndo(s *script, table *connectors.Table) (*undo, error) {
	u := &undo{script: s, table: table, seed: maphash.MakeSeed()}
	err := s.eachLine(func(line []byte) {
		if bytes.HasPrefix(line, []byte("DELETE ")) {
			u.deleted = append(u.deleted, maphash.Bytes(u.seed, line))
		}
	})
	slices.Sort(u.deleted)
	return u, err
}

// beforeChange returns once the old values are on disk.
func (u *undo) beforeChange(snapshots []bulkexec.Snapshot) error {
	for _, s := range snapshots {
		var sets []string
		for i, c := range s.Columns {
			if set := quoteName(c.Name) + " = " + literal(c, s.Values[i]); acceptable(c, s.Values[i]) {
				sets = append(sets, set)
			} else {
				u.update(&s, set) // Alone, so that its rejection costs no other column.
			}
		}
		if len(sets) > 0 {
			u.update(&s, strings.Join(sets, ", "))
		}
	}
	return u.flush(true)
}

func (u *undo) update(s *bulkexec.Snapshot, sets string) {
	u.waiting = append(u.waiting, fmt.Sprintf("UPDATE %s SET %s %s;\n", quoteName(s.Table.Name), sets, whereID(s.Table, s.ID)))
}

// acceptable reports whether a column still takes a value that it held.
func acceptable(c *connectors.Column, v connectors.Value) bool {
	if v == connectors.Null {
		return !c.Required
	}
	_, fault := connectors.Format{DecimalMark: '.'}.Convert(c, connectors.TextInput(string(v)))
	return fault == nil
}

// settled notes the record that a row made, if it made one.
func (u *undo) settled(o *bulkexec.Outcome) {
	// The id of an unknown insert may be one that the file gave, of an older record.
	made := o.ID != "" && (o.Created || o.Op == connectors.Insert && o.Status != bulkexec.Unknown)
	if !made || o.Status == bulkexec.Skipped && !u.script.continued {
		return
	}
	statement := fmt.Sprintf("DELETE FROM %s %s;", quoteName(u.table.Name), whereID(u.table, o.ID))
	if _, noted := slices.BinarySearch(u.deleted, maphash.String(u.seed, statement)); !noted {
		u.waiting = append(u.waiting, statement+"\n")
	}
}

func (u *undo) flush(durably bool) error {
	if len(u.waiting) == 0 {
		return nil
	}
	slices.Reverse(u.waiting)
	err := u.script.prepend(strings.Join(u.waiting, ""), durably)
	if err != nil {
		slices.Reverse(u.waiting)
		return fmt.Errorf("the undo script cannot be written: %w", err)
	}
	u.waiting = nil
	return nil
}

func whereID(t *connectors.Table, id string) string {
	return "WHERE " + quoteName(t.ID.Name) + " = " + literal(t.ID, connectors.Value(id))
}

func quoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func literal(c *connectors.Column, v connectors.Value) string {
	switch {
	case v == connectors.Null:
		return "NULL"
	case c.Type == connectors.Integer || c.Type == connectors.Decimal:
		return string(v)
	}
	return "'" + strings.ReplaceAll(string(v), "'", "''") + "'"
}
