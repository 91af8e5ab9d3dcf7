package reliability_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
)

// statement is a random write.
type statement struct {
	table int
	op    connectors.Op
	// by is the column that finds the record, and parentBy the one that names the parent.
	by, parentBy column
	sets         []column
	// keepExisting is ON CONFLICT DO NOTHING.
	keepExisting bool
	// tree is true if parents may come after their children. The rows of a tree
	// are listed parents first, and sent in the order of their places.
	tree bool
	rows []*row
}

type row struct {
	*statement
	match  string
	values [columns]string // empty is NULL
	place  int             // in the statement
}

func (r *row) String() string {
	names := [...]string{"id", "key", "code", "name", "tag", "note", "parent", "state"}
	s := fmt.Sprintf("%s %s", r.op, [...]string{"account", "contact"}[r.table])
	if r.op != connectors.Insert {
		s += fmt.Sprintf(" by %s=%s", names[r.by], r.match)
	}
	for _, c := range r.sets {
		if s += " " + names[c]; c == parent {
			s += "." + names[r.parentBy]
		}
		s += "=" + r.values[c]
	}
	if r.keepExisting {
		s += " or nothing"
	}
	return s
}

// execs spells the statement for a provider.
func (s *statement) execs(p provider) (execs []exec) {
	t := p.tables[s.table]
	var names []string
	for _, c := range s.sets {
		if c == parent {
			account := p.tables[accounts]
			names = append(names, account.name+":"+t.columns[c]+"."+account.columns[s.parentBy])
			if s.parentBy == id {
				names[len(names)-1] = t.columns[c]
			}
		} else {
			names = append(names, t.columns[c])
		}
	}
	var args []any
	for _, r := range slices.SortedFunc(slices.Values(s.rows), func(a, b *row) int { return a.place - b.place }) {
		for _, c := range s.sets {
			if r.values[c] == "" {
				args = append(args, nil)
			} else {
				args = append(args, r.values[c])
			}
		}
		if s.op != connectors.Insert {
			args = append(args, r.match)
		}
		if s.op == connectors.Update {
			execs = append(execs, exec{fmt.Sprintf("UPDATE %s SET %s = ? WHERE %s = ?", t.name, strings.Join(names, " = ?, "), t.columns[s.by]), args})
			args = nil
		}
	}
	list := func(n int, item string) string { return strings.Repeat(", "+item, n)[2:] }
	into := func(names ...string) string { return fmt.Sprintf("INTO %s (%s)", t.name, strings.Join(names, ", ")) }
	values := func() string { return " VALUES " + list(len(s.rows), "("+list(len(args)/len(s.rows), "?")+")") }
	by := t.columns[s.by]
	switch {
	case s.op == connectors.Update:
		return execs
	case s.op == connectors.Delete:
		return []exec{{fmt.Sprintf("DELETE FROM %s WHERE %s IN (%s)", t.name, by, list(len(args), "?")), args}}
	case s.op == connectors.Insert:
		return []exec{{"INSERT " + into(names...) + values(), args}}
	case s.keepExisting:
		return []exec{{"INSERT " + into(append(names, by)...) + values() + " ON CONFLICT (" + by + ") DO NOTHING", args}}
	}
	return []exec{{"UPSERT " + into(append(names, by)...) + " KEY (" + by + ")" + values(), args}}
}

// author writes random statements. Its keys come from small pools, so that rows
// often concern the same records.
type author struct {
	*rand.Rand
	provider
	pool   int
	serial int
	// ids are those that the tables have had.
	ids [2][]string
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func (a *author) chance(percent int) bool { return a.IntN(100) < percent }

func (a *author) fresh(prefix string) string {
	a.serial++
	return fmt.Sprint(prefix, a.serial)
}

func (a *author) value(table int, c column) string {
	switch c {
	case id:
		return oneOf(a.Rand, a.ids[table]...)
	case note:
		return oneOf(a.Rand, "", "", "x", "x", "x", "y", "y", "y", "z", "z", "z", "z", "bad", "far too long a note")
	case state:
		return oneOf(a.Rand, "0", "1")
	case tag:
		return a.fresh("t")
	}
	prefix := map[column]string{key: "k", code: "c", name: "n"}[c]
	if a.chance(15) {
		return a.fresh(prefix + "-")
	}
	return fmt.Sprint(prefix, a.IntN(a.pool))
}

func (a *author) way(table int, ways ...column) column {
	if len(a.ids[table]) > 0 && a.chance(25) {
		return id
	}
	return oneOf(a.Rand, ways...)
}

func (a *author) statement() *statement {
	s := &statement{table: oneOf(a.Rand, accounts, accounts, contacts)}
	s.op = oneOf(a.Rand, connectors.Insert, connectors.Insert, connectors.Upsert, connectors.Upsert, connectors.Update, connectors.Update, connectors.Delete)
	if s.table == accounts && s.op <= connectors.Upsert && a.chance(15) {
		return a.tree(s)
	}
	switch s.op {
	case connectors.Upsert:
		s.by, s.keepExisting = oneOf(a.Rand, key, key, code, name), a.chance(15)
	case connectors.Update, connectors.Delete:
		s.by = a.way(s.table, key, key, code)
	}
	s.parentBy = a.way(accounts, key, key, code, name)
	for c := key; c <= state && s.op != connectors.Delete; c++ {
		wanted := c == tag || c == name && s.op <= connectors.Upsert || a.chance([...]int{key: 45, code: 30, name: 25, note: 60, parent: 35, state: 25}[c])
		if wanted && a.tables[s.table].columns[c] != "" && (s.op != connectors.Upsert || c != s.by) {
			s.sets = append(s.sets, c)
		}
	}
	if s.op == connectors.Insert && a.takesIDs && a.chance(40) {
		s.sets = append(s.sets, id)
	}
	count := oneOf(a.Rand, 1, 2, 3, 6, 15)
	if s.table == accounts && s.op <= connectors.Upsert && slices.Contains(s.sets, parent) {
		count = 1 // more could make a tree
	}
	for i := range count {
		r := &row{statement: s}
		if s.op != connectors.Insert {
			r.match = a.value(s.table, s.by)
		}
		for _, c := range s.sets {
			switch {
			case (c == parent || c == code) && a.chance(15):
			case c == id:
				r.values[c] = fmt.Sprintf("0000000%d-0000-4000-8000-%012d", s.table+1, a.IntN(2*a.pool))
				a.ids[s.table] = append(a.ids[s.table], r.values[c])
			case c == parent:
				r.values[c] = a.value(accounts, s.parentBy)
			default:
				r.values[c] = a.value(s.table, c)
			}
		}
		if i > 0 && a.chance(15) {
			*r = *oneOf(a.Rand, s.rows...)
		}
		if s.op == connectors.Delete && slices.ContainsFunc(s.rows, func(o *row) bool { return o.match == r.match }) {
			continue // IN names a record once
		}
		r.place, s.rows = len(s.rows), append(s.rows, r)
	}
	return s
}

// tree makes a shuffled hierarchy of new accounts.
func (a *author) tree(s *statement) *statement {
	s.tree, s.by, s.parentBy, s.sets = true, key, key, []column{name, tag, note, parent}
	if s.op == connectors.Insert {
		s.sets = append(s.sets, key)
	}
	for i, place := range a.Perm(2 + a.IntN(10)) {
		r := &row{statement: s, match: a.fresh("k-"), place: place}
		r.values[key], r.values[name], r.values[tag], r.values[note] = r.match, a.fresh("n-"), a.fresh("t"), a.value(accounts, note)
		if i > 0 {
			r.values[parent] = oneOf(a.Rand, s.rows...).match
		}
		s.rows = append(s.rows, r)
	}
	return s
}
