package conformance

import (
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
)

// linkColumn is link without the table that it names.
func (c crm) linkColumn() string { return c.link[strings.Index(c.link, ":")+1:] }

func lookups(o *org) {
	p, c := o.parent, o.child
	one, two := o.key(p, "o'ne/1"), o.key(p, "two")
	parents := o.load(p.sql(insert), row{one, one, nil}, row{two, two, nil})
	byID, byKey := o.linkColumn(), o.link+"."+p.key

	o.load(c.sql("INSERT INTO {table} ({key}, {name}, "+byID+") VALUES (?, 'Child', ?)"), row{o.key(c, "id"), parents[0].ID}, row{o.key(c, "none"), nil})
	outcomes, err := o.try(c.sql("UPSERT INTO {table} ({key}, {name}, "+byKey+") KEY ({key}) VALUES (?, 'Child', ?)"),
		row{o.key(c, "key"), one}, row{o.key(c, "orphan"), o.key(p, "absent")}, row{o.key(c, "case"), strings.ToUpper(two)})
	require.Equal(o, "written rejected written", statuses(outcomes), err)
	require.Equal(o, connectors.CodeNoParent, outcomes[1].Code)
	o.holds(c, byID, values{"id": parents[0].ID, "none": null, "key": parents[0].ID, "case": parents[1].ID})

	o.load(c.sql("UPDATE {table} SET "+byKey+" = ? WHERE {key} = ?"), row{two, o.prefix + "id"}, row{nil, o.prefix + "key"}, row{one, o.prefix + "none"})
	o.load(c.sql("UPDATE {table} SET "+byID+" = NULL WHERE {key} = ?"), row{o.prefix + "case"})
	o.holds(c, byID, values{"id": parents[1].ID, "none": parents[0].ID, "key": null, "case": null})
}

func polymorphicLookups(o *org) {
	if o.either == nil {
		o.Skip("the suite's tables have no polymorphic lookup")
	}
	t, column := o.either.of, o.either.column
	key := o.key(t, "pointer")
	o.load(t.sql(insert), row{key, "Pointer", nil})
	set := func(path string, value any, want string) {
		o.load(t.sql("UPDATE {table} SET "+path+" = ? WHERE {key} = ?"), row{value, key})
		require.Equal(o, want, o.read(t, column)["pointer"], path)
	}
	for _, target := range o.either.targets {
		parent := o.key(target, "target") // the same key in each table
		id := o.load(target.sql(insert), row{parent, parent, nil})[0].ID
		set(target.table+":"+column+"."+target.key, parent, id)
		set(column, nil, null)
		set(column, id, id)
	}
	_, err := o.db.Prepare(t.sql("UPDATE {table} SET " + column + "." + t.key + " = ? WHERE {key} = ?"))
	require.ErrorContains(o, err, o.either.targets[0].table)
}

func owners(o *org) {
	if o.ownerAddress == "" {
		o.Skip("set " + ownerVariable + " to a user's e-mail address")
	}
	t := o.parent
	user := o.query(o.users.sql("SELECT {id} FROM {table} WHERE {key} = ?"), o.ownerAddress)
	require.Len(o, user, 1)
	born, given, lost := o.key(t, "born"), o.key(t, "given"), o.key(t, "lost")
	o.load(t.sql(insert), row{given, given, nil})
	outcomes, err := o.try(t.sql("UPSERT INTO {table} ({key}, {name}, "+o.ownerEmail+") KEY ({key}) VALUES (?, ?, ?)"),
		row{born, born, o.ownerAddress}, row{lost, lost, o.prefix + "nobody@example.com"}, row{given, given, strings.ToUpper(o.ownerAddress)})
	require.Equal(o, "written rejected written", statuses(outcomes), err)
	o.holds(t, o.owner, values{"born": user[0][0], "given": user[0][0]})
}

func deletedParents(o *org) {
	p, c := o.parent, o.child
	here, gone := o.key(p, "here"), o.key(p, "gone")
	parents := o.load(p.sql(insert), row{here, here, nil}, row{gone, gone, nil})
	o.load(p.sql(remove), row{gone})
	add := c.sql("INSERT INTO {table} ({key}, {name}, " + o.linkColumn() + ") VALUES (?, 'Child', ?)")
	outcomes, err := o.commit(
		statement{add, row{o.key(c, "a"), parents[0].ID}},
		statement{add, row{o.key(c, "b"), parents[1].ID}},
		statement{c.sql("UPDATE {table} SET " + o.linkColumn() + " = ? WHERE {key} = ?"), row{parents[1].ID, o.prefix + "a"}})
	require.Equal(o, "written rejected rejected", statuses(outcomes), err)
	o.holds(c, o.linkColumn(), values{"a": parents[0].ID})
}
