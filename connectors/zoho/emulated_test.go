package zoho_test

import (
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/connectors/internal/wiretest"
	"github.com/crmbulk/crmbulk/connectors/zoho"
)

var refreshing = connectors.Config{ClientID: emulator.ClientID, ClientSecret: emulator.ClientSecret, RefreshToken: emulator.RefreshToken}

func emulated(t *testing.T) wiretest.Emulated {
	return wiretest.Emulate(t, "zoho", zoho.New, refreshing)
}

func withThings(t *testing.T, cfg connectors.Config) (wiretest.Emulated, *connectors.Table) {
	e := wiretest.Emulate(t, "zoho", zoho.New, cfg)
	require.NoError(t, e.Emu.AddTable(wiretest.EveryType("Things", "", "Accounts")))
	return e, e.Table("things")
}

func TestEmulatedLoginsReachOneOrg(t *testing.T) {
	e := emulated(t)
	want, err := e.Org(t.Context())
	require.NoError(t, err)
	for _, cfg := range []connectors.Config{
		{AccessToken: emulator.AccessToken}, {ClientID: emulator.ClientID, ClientSecret: emulator.ClientSecret, TenantID: want.ID},
	} {
		e := e.With(cfg)
		for range 2 {
			org, err := e.Org(t.Context())
			require.NoError(t, err)
			assert.Equal(t, want, org)
			e.Emu.ExpireTokens()
		}
	}
}

func TestEmulatedTablesCanBeReadWhole(t *testing.T) {
	e := emulated(t)
	names, err := e.Tables(t.Context())
	require.NoError(t, err)
	require.NotEmpty(t, names)
	for _, name := range names {
		table := e.Table(name.Name)
		records := wiretest.ReadAll(t, e, &connectors.Query{Table: table, Columns: table.Columns})
		assert.Equal(t, name.Name == "users", len(records) > 0, name)
	}
}

func TestEmulatedRoundTrip(t *testing.T) {
	for _, kind := range []connectors.MethodKind{connectors.Batch, connectors.Job} {
		synctest.Test(t, func(t *testing.T) {
			e, things := withThings(t, refreshing)
			parents, err := e.Emu.Seed("Accounts", emulator.Record{"Account_Name": "Acme"})
			require.NoError(t, err)
			owners := wiretest.ReadAll(t, e, &connectors.Query{Table: e.Table("users")})
			values := []string{
				"Name", "x", "Note", "044", "Story", "a \"b\", é;\\\n😀", "Mail", "ada@example.com", "Size", "115056052", "Worth", "25000000.5", "Active", "true",
				"Born", "2022-03-04", "Grade", "A", "Parent", parents[0], "Owner", owners[len(owners)-1].ID, "Areas", "B",
			}
			made := e.Write(kind, things, connectors.Upsert, append([]string{"=Ref", "a/1"}, values...))[0]
			require.True(t, made.Created, made.Fault)
			e.Holds(things, made.ID, values...)

			results := e.Write(kind, things, connectors.Upsert, []string{"=Ref", "A/1", "Name", "x", "Note", "new"}, []string{"=Ref", "b", "Name", "x", "Size", "2"})
			assert.Equal(t, connectors.Result{State: connectors.Applied, ID: made.ID}, results[0])
			e.Holds(things, made.ID, "Note", "new", "Size", "115056052")

			gone := results[1].ID
			assert.Equal(t, connectors.Applied, e.Write(connectors.Batch, things, connectors.Delete, []string{"id", gone})[0].State)
			assert.Equal(t, connectors.NotFound, e.Write(connectors.Batch, things, connectors.Delete, []string{"id", gone})[0].Fault.Kind)
			results = e.Write(kind, things, connectors.Update, []string{"id", gone, "Size", "3"}, []string{"id", made.ID, "Size", "4"}, []string{"id", "99", "Size", "5"})
			assert.Equal(t, connectors.NotFound, results[0].Fault.Kind, results[0].Fault)
			e.Holds(things, made.ID, "Size", "4")
			assert.Equal(t, connectors.Invalid, e.Write(kind, things, connectors.Update, []string{"id", made.ID, "Parent", "99"})[0].Fault.Kind)

			results = e.Write(kind, things, connectors.Insert,
				[]string{"Name", "x", "Ref", "a/1"}, []string{"Name", "x", "Ref", "c", "Mail", "not an address"}, []string{"Name", "x", "Ref", "d"})
			assert.Equal(t, connectors.Duplicate, results[0].Fault.Kind)
			assert.Equal(t, "Mail", results[1].Fault.Column)
			e.Holds(things, results[2].ID, "Ref", "d")
		})
	}
}

func TestEmulatedBatchesSetAndClearWhatJobsCannot(t *testing.T) {
	cfg := refreshing
	cfg.BypassAutomation = true
	e, things := withThings(t, cfg)
	values := []string{"Seen", "2026-03-04T23:15:00.123-05:00", "Areas", "B;A", "Note", " x ", "Size", "1", "Name", "x"}
	id := e.Write(connectors.Batch, things, connectors.Upsert, append([]string{"=Ref", "a"}, values...))[0].ID
	e.Holds(things, id, values[:4]...)
	cleared := []string{"Seen", "", "Areas", "", "Note", "", "Size", ""}
	e.Write(connectors.Batch, things, connectors.Update, append([]string{"id", id}, cleared...))
	e.Holds(things, id, cleared...)
}

func TestEmulatedKeyOfTheStandardModules(t *testing.T) {
	e := emulated(t)
	table := e.Table("Contacts")
	assert.True(t, table.Key(table.Column("External_Id")).Unique)
	id := e.Write(connectors.Batch, table, connectors.Insert, []string{"External_Id", "a", "Last_Name", "x"})[0].ID
	e.Write(connectors.Batch, table, connectors.Update, []string{"id", id, "External_Id", "b"})
	e.Holds(table, id, "External_Id", "b")
}

func TestEmulatedExternalField(t *testing.T) {
	e := emulated(t)
	table := e.Table("Contacts")
	id := e.Write(connectors.Batch, table, connectors.Insert, []string{"Erp_Id", "a", "Last_Name", "x"})[0].ID
	assert.Equal(t, id, e.Write(connectors.Batch, table, connectors.Upsert, []string{"=Erp_Id", "A", "Last_Name", "y"})[0].ID)
	for _, next := range []string{"b", ""} {
		e.Write(connectors.Batch, table, connectors.Update, []string{"id", id, "Erp_Id", next})
		e.Holds(table, id, "Erp_Id", next, "Last_Name", "y")
	}
}

func TestEmulatedKeysWithBackslashes(t *testing.T) {
	e, things := withThings(t, refreshing)
	var keys []connectors.Value
	for i := range 40 {
		key := fmt.Sprintf(`ACME\%02d`, i)
		_, err := e.Emu.Seed("Things", emulator.Record{"Ref": key})
		require.NoError(t, err)
		keys = append(keys, connectors.Value(key))
	}
	query := func(n int) *connectors.Query {
		return &connectors.Query{Table: things, Filter: []connectors.Cond{wiretest.Cond(things, "Ref", connectors.In, keys[:n]...)}}
	}
	assert.False(t, e.Plan(query(25)).Fits)
	assert.True(t, e.Plan(query(24)).Fits)
	assert.Len(t, wiretest.ReadAll(t, e, query(24)), 24)
}

func TestEmulatedQueries(t *testing.T) {
	e, things := withThings(t, refreshing)
	var records []emulator.Record
	for i := range 250 {
		records = append(records, emulator.Record{
			"Ref": fmt.Sprintf("O'%d", i), "Size": fmt.Sprint(i), "Grade": "A", "Active": "true", "Born": "2026-03-04", "Seen": "2026-03-04T09:15:00Z",
		})
	}
	_, err := e.Emu.Seed("Things", records...)
	require.NoError(t, err)
	q := &connectors.Query{Table: things, Filter: []connectors.Cond{
		wiretest.Cond(things, "Grade", connectors.In, "a", "b"), wiretest.Cond(things, "Ref", connectors.HasPrefix, "o'"),
		wiretest.Cond(things, "Size", connectors.GreaterOrEqual, "10"), wiretest.Cond(things, "Active", connectors.In, "true"),
		wiretest.Cond(things, "Born", connectors.NotEqual, "2026-03-05"), wiretest.Cond(things, "Seen", connectors.Less, "2026-03-04T09:15:00.500Z"),
		wiretest.Cond(things, "Parent", connectors.IsNull), wiretest.Cond(things, "Created_Time", connectors.Greater, "1999-01-01T00:00:00Z"),
	}}
	assert.NotContains(t, e.Plan(q).Pushed, false)
	assert.Len(t, wiretest.ReadAll(t, e, q), 240)
}

func TestEmulatedFaults(t *testing.T) {
	e := emulated(t)
	req := wiretest.Request(t, e.Table("Contacts"), connectors.Insert, []string{"Last_Name", "x"})
	for fault, want := range map[emulator.FaultKind]connectors.FaultKind{
		emulator.Throttle: connectors.Throttled, emulator.Quota: connectors.Quota, emulator.HalfReply: connectors.Lost,
	} {
		remove := e.Emu.Inject(emulator.Fault{Kind: fault})
		_, err := e.Send(t.Context(), req)
		assert.Equal(t, want, wiretest.Fault(t, err).Kind)
		remove()
	}
}
