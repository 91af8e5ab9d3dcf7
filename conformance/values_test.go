package conformance

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/driver"
)

func textStaysText(o *org) {
	t := o.child
	var rows []row
	want := values{}
	for i, text := range []string{"044", "1e3", "2026-02-30", "true", "null", "#N/A", "a;b", prose, "two\nlines", "@{x.id}", "--batch", `"`} {
		rows, want[fmt.Sprint(i)] = append(rows, row{o.key(t, i), "Name", text}), text
	}
	o.load(t.sql(insert), rows...)
	o.holds(t, t.note, want)
	for name, text := range want {
		if o.emu != nil {
			require.Equal(o, text, o.emu.Find(t.table, t.key, o.prefix+name)[0][t.note])
		}
	}
}

// types inserts each value, writes it over one shared record's, and clears it.
func types(o *org) {
	t := o.typed
	client, err := driver.ClientOf(o.db)
	require.NoError(o, err)
	described, err := client.Describe(o.Context(), t.table)
	if o.emu == nil && err != nil && connectors.AsFault(err).Kind == connectors.NotFound {
		o.Skipf("the sandbox has no table %s", t.table)
	}
	require.NoError(o, err)
	o.load(t.sql(insert), row{o.key(t, "shared"), "Shared", nil})
	for i, v := range o.values {
		column := described.Column(v.column)
		if o.emu == nil && column == nil {
			o.Logf("the sandbox has no column %s.%s", t.table, v.column)
			continue
		}
		name := fmt.Sprint(i)
		write := t.sql("UPSERT INTO {table} ({key}, {name}, " + v.column + ") KEY ({key}) VALUES (?, 'Name', ?)")
		_, err := o.commit(
			statement{t.sql("INSERT INTO {table} ({key}, {name}, " + v.column + ") VALUES (?, 'Name', ?)"), row{o.key(t, name), v.give}},
			statement{write, row{o.prefix + "shared", v.give}})
		require.NoError(o, err, "%s = %v", v.column, v.give)
		assert.Subset(o, o.read(t, v.column), values{name: v.want, "shared": v.want}, "%s = %v", v.column, v.give)
		if o.emu != nil && column.Type != connectors.Choice {
			// A connector that spoils a value both ways would still read it back.
			stored := o.emu.Find(t.table, t.key, o.prefix+name)[0][v.column]
			assert.ElementsMatch(o, choices(v.want), choices(stored), "%s as stored", v.column)
		}

		_, err = o.try(write, row{o.prefix + name, nil})
		switch got := o.read(t, v.column)[name]; {
		case column.NotNull && column.Type == connectors.Bool:
			assert.Equal(o, "false", got, "%s: %v", v.column, err)
		case column.NotNull:
			assert.ErrorContains(o, err, v.column)
		case column.Type == connectors.Bool: // some services have no third value
			assert.Contains(o, []string{null, "false"}, got, "%s: %v", v.column, err)
		default:
			assert.Equal(o, null, got, "%s: %v", v.column, err)
		}
	}
}

// choices splits a list, whichever separator the service keeps it with.
func choices(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ';' || r == ',' })
}

// blankCells mixes, in one request, rows that leave a column out with rows that set and clear it.
func blankCells(o *org) {
	t := o.child
	kept, cleared, emptied, set := o.key(t, "kept"), o.key(t, "cleared"), o.key(t, "emptied"), o.key(t, "set")
	o.load(t.sql(insert), row{kept, "Old", "old"}, row{cleared, "Old", "old"}, row{emptied, "Old", "old"}, row{set, "Old", nil})
	o.exec(t.sql("UPSERT INTO {table} ({key}, {name}, {note}) KEY ({key}) VALUES (?, 'New', DEFAULT), (?, 'New', NULL), (?, 'New', ''), (?, DEFAULT, 'new'), (?, 'New', DEFAULT)"),
		kept, cleared, emptied, set, o.key(t, "fresh"))
	o.holds(t, t.note, values{"kept": "old", "cleared": null, "emptied": null, "set": "new", "fresh": null})
	o.holds(t, t.name, values{"kept": "New", "cleared": "New", "emptied": "New", "set": "Old", "fresh": "New"})

	o.load(t.sql("UPDATE {table} SET {note} = ? WHERE {key} = ?"), row{nil, kept}, row{"again", cleared})
	o.holds(t, t.note, values{"kept": null, "cleared": "again", "emptied": null, "set": "new", "fresh": null})
}
