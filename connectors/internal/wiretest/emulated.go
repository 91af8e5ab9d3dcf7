package wiretest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/emulator"
)

// Emulated is a connector that talks to an emulator in memory.
type Emulated struct {
	connectors.Connector
	Emu *emulator.Emulator

	t       testing.TB
	connect func(connectors.Config) (connectors.Connector, error)
}

// Emulate starts an emulator for the test, and connects with cfg and its address.
func Emulate(t testing.TB, provider string, connect func(connectors.Config) (connectors.Connector, error), cfg connectors.Config) Emulated {
	t.Helper()
	emu, err := emulator.New(emulator.Config{Provider: provider})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, emu.Close()) })
	return Emulated{Emu: emu, t: t, connect: connect}.With(cfg)
}

// With connects to the same emulator with other settings.
func (e Emulated) With(cfg connectors.Config) Emulated {
	e.t.Helper()
	cfg.URL, cfg.Transport = e.Emu.URL(), e.Emu.Transport()
	var err error
	e.Connector, err = e.connect(cfg)
	require.NoError(e.t, err)
	return e
}

// Table describes a table that must exist.
func (e Emulated) Table(name string) *connectors.Table {
	e.t.Helper()
	table, err := e.Describe(e.t.Context(), name)
	require.NoError(e.t, err)
	return table
}

// Write sends rows, given as to Request, in one call or one job.
func (e Emulated) Write(kind connectors.MethodKind, table *connectors.Table, op connectors.Op, rows ...[]string) []connectors.Result {
	e.t.Helper()
	req := Request(e.t, table, op, rows...)
	if kind == connectors.Job {
		return RunJob(e.t, e.Connector, req)
	}
	results, err := e.Send(e.t.Context(), req)
	require.NoError(e.t, err)
	return results
}

// Holds checks that the record with an id reads back with these values, given as to Row.
func (e Emulated) Holds(table *connectors.Table, id string, pairs ...string) {
	e.t.Helper()
	q := &connectors.Query{Table: table, Filter: []connectors.Cond{Cond(table, table.ID.Name, connectors.In, connectors.Value(id))}}
	want := connectors.Record{ID: id}
	for _, f := range Row(e.t, table, pairs...).Fields {
		q.Columns, want.Values = append(q.Columns, f.Column), append(want.Values, f.Value)
	}
	require.Equal(e.t, []connectors.Record{want}, ReadAll(e.t, e, q))
}

// EveryType is a table with a column of each type that both Salesforce and Zoho
// have. The suffix ends each name.
func EveryType(name, suffix, parent string) emulator.Table {
	choices := []emulator.Choice{{Value: "A", Label: "A"}, {Value: "B", Label: "B"}}
	table := emulator.Table{Name: name + suffix, Columns: []emulator.Column{
		{Name: "Ref", Type: emulator.Text, Length: 50, Unique: true},
		{Name: "Note", Type: emulator.Text, Length: 100},
		{Name: "Story", Type: emulator.LongText, Length: 2000},
		{Name: "Mail", Type: emulator.Email, Length: 80},
		{Name: "Size", Type: emulator.Integer},
		{Name: "Worth", Type: emulator.Money, Precision: 16, Scale: 2},
		{Name: "Active", Type: emulator.Boolean},
		{Name: "Born", Type: emulator.Date},
		{Name: "Seen", Type: emulator.DateTime},
		{Name: "Grade", Type: emulator.Picklist, Choices: choices},
		{Name: "Areas", Type: emulator.MultiPicklist, Choices: choices},
		{Name: "Parent", Type: emulator.Lookup, Targets: []string{parent}},
	}}
	for i := range table.Columns {
		table.Columns[i].Name += suffix
	}
	return table
}
