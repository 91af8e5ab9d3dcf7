package conformance

import (
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/connectors"
)

func operationsByKey(o *org) {
	t := o.child
	a, b, c := o.key(t, "a"), o.key(t, "b"), o.key(t, "c")
	made := o.load(t.sql(insert), row{a, "A", "new"}, row{b, "B", "new"})
	o.holds(t, t.id, values{"a": made[0].ID, "b": made[1].ID})

	o.load(t.sql(upsert), row{b, "B", "upserted"}, row{c, "C", "upserted"})
	o.holds(t, t.note, values{"a": "new", "b": "upserted", "c": "upserted"})
	require.Equal(o, made[1].ID, o.read(t, t.id)["b"])

	o.load(t.sql("UPDATE {table} SET {note} = ? WHERE {key} = ?"), row{"one", a}, row{"three", c})
	o.holds(t, t.note, values{"a": "one", "b": "upserted", "c": "three"})

	o.load(t.sql(remove), row{a}, row{b})
	o.holds(t, t.name, values{"c": "C"})
}

func operationsByID(o *org) {
	t := o.child
	returned := o.query(t.sql("INSERT INTO {table} ({key}, {name}) VALUES (?, 'A'), (?, 'B'), (?, 'C') RETURNING {id}, {name}"),
		o.key(t, "a"), o.key(t, "b"), o.key(t, "c"))
	ids := o.read(t, t.id)
	require.Equal(o, [][]string{{ids["a"], "A"}, {ids["b"], "B"}, {ids["c"], "C"}}, returned)

	o.load(t.sql("UPDATE {table} SET {note} = ? WHERE {id} = ?"), row{"one", ids["a"]}, row{"two", ids["b"]})
	o.load(t.sql("UPSERT INTO {table} ({id}, {note}) VALUES (?, ?)"), row{ids["c"], "three"})
	o.holds(t, t.note, values{"a": "one", "b": "two", "c": "three"})

	o.load(t.sql("UPDATE {table} SET {key} = ? WHERE {id} = ?"), row{o.key(t, "renamed"), ids["b"]})
	require.EqualValues(o, 2, o.exec(t.sql("DELETE FROM {table} WHERE {id} IN (?, ?)"), ids["a"], ids["c"]))
	o.holds(t, t.id, values{"renamed": ids["b"]})
}

func conflicts(o *org) {
	t := o.child
	a := o.key(t, "a")
	o.load(t.sql(insert), row{a, "first", "first"})
	kept := o.load(t.sql(insert+" ON CONFLICT ({key}) DO NOTHING"), row{a, "second", "second"}, row{o.key(t, "b"), "second", "second"})
	require.Equal(o, "unchanged written", statuses(kept))
	o.load(t.sql(insert+" ON CONFLICT ({key}) DO UPDATE SET {note} = excluded.{note}"), row{a, "third", "third"}, row{o.key(t, "c"), "third", "third"})
	o.holds(t, t.name, values{"a": "first", "b": "second", "c": "third"})
	o.holds(t, t.note, values{"a": "third", "b": "second", "c": "third"})
}

func missingRecords(o *org) {
	t := o.child
	here, gone := o.key(t, "here"), o.key(t, "gone")
	made := o.load(t.sql(insert), row{here, "Here", "old"}, row{gone, "Gone", "old"})
	o.load(t.sql(remove), row{gone})
	for column, names := range map[string]row{t.key: {here, gone}, t.id: {made[0].ID, made[1].ID}} {
		update, drop := t.sql("UPDATE {table} SET {note} = 'new' WHERE "+column+" = ?"), t.sql("DELETE FROM {table} WHERE "+column+" = ?")
		outcomes, err := o.commit(statement{update, names[1:]}, statement{update, names[:1]}, statement{drop, names[1:]})
		require.Error(o, err)
		require.Equal(o, "rejected written rejected", statuses(outcomes), "by %s: %v", column, err)
		require.Zero(o, o.exec(update, names[1]), "by %s", column)
		require.Zero(o, o.exec(drop, names[1]), "by %s", column)
	}
	o.holds(t, t.note, values{"here": "new"})
}

func awkwardKeys(o *org) {
	t := o.child
	names := []string{"abc/def", "o'brien", `say "hi", all`, "a b&c=d", "50%", "5_%", "a+b#c?", `back\slash`, "*:<>", "(x);y", "é中😀", "%2f", "plain"}
	each := func(spell func(string) string, note string) (rows []row, want values) {
		want = values{}
		for _, name := range names {
			rows, want[name] = append(rows, row{spell(o.key(t, name)), "Name", note}), note
		}
		return rows, want
	}
	rows, want := each(strings.ToLower, "first")
	o.load(t.sql(upsert), rows...)
	o.holds(t, t.note, want)
	ids := o.read(t, t.id)

	shout := strings.NewReplacer("crmbulk", "CRMBULK", "plain", "Plain").Replace
	rows, want = each(shout, "second")
	o.load(t.sql(upsert), rows...)
	o.holds(t, t.note, want)
	o.holds(t, t.id, ids)

	for i, r := range rows {
		rows[i] = row{strings.ToLower(r[0].(string))}
	}
	o.load(t.sql(remove), rows...)
	o.holds(t, t.id, values{})
}

func mixedRows(o *org) {
	t := o.child
	taken := o.key(t, "taken")
	o.load(t.sql(insert), row{taken, "Old", nil})
	outcomes, err := o.try(t.sql("INSERT INTO {table} ({key}, {name}, {note}, "+o.date+") VALUES (?, ?, ?, ?)"),
		row{o.key(t, "a"), "A", nil, "2026-02-28"},
		row{o.key(t, "date"), "No such day", nil, "2026-02-30"},
		row{o.key(t, "b"), "B", nil, nil},
		row{taken, "Duplicate", nil, nil},
		row{o.key(t, "long"), "Too long", strings.Repeat("x", 65537), nil},
		row{o.key(t, "c"), "C", nil, "2026-03-01"})
	var failed *bulkexec.LoadError
	require.ErrorAs(o, err, &failed)
	require.Equal(o, "written rejected written rejected rejected written", statuses(outcomes), err)
	require.Equal(o, []bulkexec.Outcome{outcomes[1], outcomes[3], outcomes[4]}, failed.Rows)
	require.Equal(o, []string{o.date, t.note, connectors.CodeTooLong}, []string{outcomes[1].Column, outcomes[4].Column, outcomes[4].Code})
	require.NotEmpty(o, outcomes[3].Code)
	o.holds(t, t.name, values{"taken": "Old", "a": "A", "b": "B", "c": "C"})
	require.Subset(o, o.read(t, t.id), values{"a": outcomes[0].ID, "b": outcomes[2].ID, "c": outcomes[5].ID})

	outcomes, _ = o.try(t.sql(upsert), row{"", "Blank key", nil}, row{taken, "New", nil})
	require.Equal(o, "rejected written", statuses(outcomes))
	require.Equal(o, connectors.CodeBlankKey, outcomes[0].Code)
}

func order(o *org) {
	p, c := o.parent, o.child
	adopt := c.sql("UPSERT INTO {table} ({key}, {name}, " + o.link + "." + p.key + ") KEY ({key}) VALUES (?, 'Child', ?)")
	var all []statement
	for _, n := range []string{"1", "2", "3"} {
		parent, child := o.key(p, n), o.key(c, n)
		all = append(all,
			statement{p.sql(insert), row{parent, parent, nil}},
			statement{c.sql(insert), row{child, "Doomed", "doomed"}},
			statement{c.sql(remove), row{child}},
			statement{adopt, row{child, parent}},
			statement{p.sql(upsert), row{parent, parent, "early"}},
			statement{p.sql("UPDATE {table} SET {note} = ? WHERE {key} = ?"), row{"last " + n, parent}})
	}
	_, err := o.commit(all...)
	require.NoError(o, err)
	o.holds(p, p.note, values{"1": "last 1", "2": "last 2", "3": "last 3"})
	o.holds(c, c.note, values{"1": null, "2": null, "3": null})
	o.holds(c, o.linkColumn(), o.read(p, p.id))
}

// withoutUniqueKeys has identical rows, a key that the service does not enforce, and another table's id.
func withoutUniqueKeys(o *org) {
	t := o.child
	twins := o.load(t.sql("INSERT INTO {table} ({name}) VALUES (?)"), row{"Twin"}, row{"Twin"})
	require.NotEqual(o, twins[0].ID, twins[1].ID)

	byName := t.sql("UPSERT INTO {table} ({name}, {note}) KEY ({name}) VALUES (?, ?)")
	o.load(byName, row{"Single", "first"})
	outcomes, err := o.try(byName, row{"single", "second"}, row{"Twin", "second"})
	require.Equal(o, "written rejected", statuses(outcomes), err)
	require.Equal(o, connectors.CodeManyRecords, outcomes[1].Code)
	require.Len(o, o.emu.Find(t.table, t.note, "second"), 1)

	parent := o.load(o.parent.sql(insert), row{"p", "Parent", nil})[0].ID
	require.Zero(o, o.exec(t.sql("DELETE FROM {table} WHERE {id} = ?"), parent))
	require.Equal(o, []int{1, 3}, []int{o.emu.Count(o.parent.table), o.emu.Count(t.table)})
}
