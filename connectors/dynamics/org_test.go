package dynamics_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/dynamics"
	"github.com/crmbulk/crmbulk/connectors/emulator"
)

// org is a connector to an emulated org.
type org struct {
	connectors.Connector
	t   *testing.T
	emu *emulator.Emulator
}

func startEmulator(t *testing.T, cfg emulator.Config) *emulator.Emulator {
	t.Helper()
	emu, err := emulator.New(cfg)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, emu.Close()) })
	return emu
}

func connect(t *testing.T, emu *emulator.Emulator, provider string, cfg connectors.Config) org {
	t.Helper()
	open := dynamics.New
	if cfg.URL = emu.URL(); provider == "dynamicscrm" {
		open, cfg.URL = dynamics.NewOnPremises, cfg.URL+"/contoso"
	}
	c, err := open(cfg)
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return org{c, t, emu}
}

// eachMethod runs a test with every method of both providers.
func eachMethod(t *testing.T, test func(*testing.T, org, connectors.MethodKind)) {
	for provider, kinds := range map[string][]connectors.MethodKind{
		"dynamics365": {connectors.Multiple, connectors.Batch, connectors.Single},
		"dynamicscrm": {connectors.Batch},
	} {
		for _, kind := range kinds {
			t.Run(provider+"/"+string(kind), func(t *testing.T) {
				emu := startEmulator(t, emulator.Config{Provider: provider})
				test(t, connect(t, emu, provider, connectors.Config{AccessToken: emulator.AccessToken, Transport: emu.Transport()}), kind)
			})
		}
	}
}

func (o org) describe(name string) *connectors.Table {
	o.t.Helper()
	table, err := o.Describe(o.t.Context(), name)
	require.NoError(o.t, err)
	return table
}

// send sends one row by the wanted method, or by the next that can carry it.
func (o org) send(kind connectors.MethodKind, req connectors.Request, row connectors.Row) connectors.Result {
	o.t.Helper()
	req.Rows = []connectors.Row{row}
	for _, m := range o.Methods(req.Table, req.Op, req.Step) {
		fits := m.Fit == nil || m.Fit(req.Table, req.Op, req.Key, row) != connectors.DoesNotFit
		if fits && (m.Kind == kind || m.Kind == connectors.Batch) {
			req.Method = m
		}
		if req.Method.Kind == kind {
			break
		}
	}
	results, err := o.Send(o.t.Context(), &req)
	require.NoError(o.t, err)
	return results[0]
}

// write takes a row through all its steps, as the executor does.
func (o org) write(kind connectors.MethodKind, table *connectors.Table, op connectors.Op, id string, fields []connectors.Field) {
	o.t.Helper()
	first, later, err := o.Steps(table, op, fields)
	require.NoError(o.t, err)
	result := o.send(kind, connectors.Request{Table: table, Op: op}, connectors.Row{ID: id, Fields: first})
	require.Equal(o.t, connectors.Result{State: connectors.Applied, ID: id}, result, "%v", result.Fault)
	for _, step := range later {
		if step.Unless == nil || !step.Unless(o.read(table, id, connectors.Names(step.Reads)...)) {
			result := o.send(kind, connectors.Request{Table: table, Op: connectors.Update, Step: step.Name}, connectors.Row{ID: id, Fields: step.Fields})
			require.Equal(o.t, connectors.Applied, result.State, "%s: %v", step.Name, result.Fault)
		}
	}
}

func (o org) read(table *connectors.Table, id string, columns ...string) []connectors.Value {
	o.t.Helper()
	q := &connectors.Query{Table: table, Filter: []connectors.Cond{{Column: table.ID, Values: []connectors.Value{connectors.Value(id)}}}}
	for _, name := range columns {
		q.Columns = append(q.Columns, table.Column(name))
	}
	page, err := o.Read(o.t.Context(), q, "")
	require.NoError(o.t, err)
	require.Len(o.t, page.Records, 1)
	return page.Records[0].Values
}

func (o org) seed(table string, records ...emulator.Record) []string {
	o.t.Helper()
	ids, err := o.emu.Seed(table, records...)
	require.NoError(o.t, err)
	return ids
}
