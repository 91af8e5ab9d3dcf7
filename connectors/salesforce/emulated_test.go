package salesforce_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/connectors/internal/wiretest"
	"github.com/crmbulk/crmbulk/connectors/salesforce"
)

func emulated(t *testing.T) wiretest.Emulated {
	return wiretest.Emulate(t, "salesforce", salesforce.New, connectors.Config{ClientID: emulator.ClientID, ClientSecret: emulator.ClientSecret})
}

// eachMethod runs a test with a table Thing__c, by Collections and by jobs.
func eachMethod(t *testing.T, test func(*testing.T, wiretest.Emulated, connectors.MethodKind, *connectors.Table)) {
	for _, kind := range []connectors.MethodKind{connectors.Batch, connectors.Job} {
		t.Run(string(kind), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				e, things := emulated(t), wiretest.EveryType("Thing", "__c", "Account")
				things.Columns = append(things.Columns, emulator.Column{Name: "Opens__c", Type: emulator.Time})
				require.NoError(t, e.Emu.AddTable(things))
				test(t, e, kind, e.Table("thing__c"))
			})
		})
	}
}

func TestEmulatedLoginsReachOneOrg(t *testing.T) {
	e := emulated(t)
	want, err := e.Org(t.Context())
	require.NoError(t, err)
	for _, cfg := range []connectors.Config{
		{AccessToken: emulator.AccessToken},
		{ClientID: emulator.ClientID, ClientSecret: emulator.ClientSecret, RefreshToken: emulator.RefreshToken},
	} {
		e := e.With(cfg)
		for range 3 {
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
		assert.Len(t, wiretest.ReadAll(t, e, &connectors.Query{Table: table, Columns: table.Columns}), e.Emu.Count(name.Name))
	}
	limits, err := e.Limits(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "DailyApiRequests", limits[0].Name)
}

func TestEmulatedRoundTrip(t *testing.T) {
	eachMethod(t, func(t *testing.T, e wiretest.Emulated, kind connectors.MethodKind, things *connectors.Table) {
		parents, err := e.Emu.Seed("Account", emulator.Record{"Name": "Acme"})
		require.NoError(t, err)
		values := []string{
			"Note__c", "044", "Story__c", "a \"b\", é\\\n😀", "Mail__c", "ada@example.com", "Size__c", "115056052", "Worth__c", "25000000.5", "Active__c", "true",
			"Born__c", "2022-03-25", "Seen__c", "2026-03-09T14:05:00Z", "Opens__c", "14:05:00.250", "Grade__c", "A", "Areas__c", "B;A", "Parent__c", parents[0],
		}
		made := e.Write(kind, things, connectors.Upsert, append([]string{"=Ref__c", "a/1"}, values...))[0]
		require.True(t, made.Created, made.Fault)
		e.Holds(things, made.ID, values...)

		results := e.Write(kind, things, connectors.Upsert, []string{"=Ref__c", "A/1", "Note__c", ""}, []string{"=Ref__c", "b", "Size__c", "2"})
		assert.Equal(t, connectors.Result{State: connectors.Applied, ID: made.ID}, results[0])
		e.Holds(things, made.ID, "Note__c", "", "Size__c", "115056052")

		gone := results[1].ID
		assert.Equal(t, connectors.Applied, e.Write(kind, things, connectors.Delete, []string{"Id", gone})[0].State)
		assert.Equal(t, connectors.NotFound, e.Write(kind, things, connectors.Delete, []string{"Id", gone})[0].Fault.Kind)
		results = e.Write(kind, things, connectors.Update, []string{"Id", gone, "Size__c", "3"}, []string{"Id", made.ID, "Parent__c", "", "Born__c", ""})
		assert.Equal(t, connectors.NotFound, results[0].Fault.Kind)
		e.Holds(things, made.ID, "Parent__c", "", "Born__c", "", "Size__c", "115056052")

		assert.Equal(t, connectors.Duplicate, e.Write(kind, things, connectors.Insert, []string{"Ref__c", "a/1"})[0].Fault.Kind)
	})
}

func TestEmulatedOutcomesLandOnTheirOwnRows(t *testing.T) {
	eachMethod(t, func(t *testing.T, e wiretest.Emulated, kind connectors.MethodKind, things *connectors.Table) {
		e.Emu.Validate("Thing__c", func(r emulator.Record) error {
			if r["Grade__c"] == "B" {
				return errors.New("no: not B")
			}
			return nil
		})
		var rows [][]string
		for i := range 60 {
			// Each row has a twin, and the echo spells every one of its values another way.
			rows = append(rows, []string{
				"Seen__c", fmt.Sprintf("2026-03-09T14:05:%02d.123456+01:00", i/2), "Worth__c", "25000000", "Mail__c", "Ada@Example.com",
				"Note__c", " x ", "Story__c", "", "Opens__c", "09:00:00", "Grade__c", string("AAB"[i/2%3]),
			})
		}
		ids := map[string]bool{}
		for i, r := range e.Write(kind, things, connectors.Insert, rows...) {
			if i/2%3 == 2 {
				require.Equal(t, connectors.Refused, r.State)
				assert.Equal(t, "no: not B", r.Fault.Message)
				continue
			}
			require.Equal(t, connectors.Applied, r.State, r.Fault)
			e.Holds(things, r.ID, rows[i][:2]...)
			ids[r.ID] = true
		}
		assert.Len(t, ids, 40)
	})
}

func TestEmulatedFaults(t *testing.T) {
	e := emulated(t)
	req := wiretest.Request(t, e.Table("Contact"), connectors.Insert, []string{"LastName", "x"})
	for fault, want := range map[emulator.FaultKind]connectors.FaultKind{
		emulator.Throttle: connectors.Throttled, emulator.Quota: connectors.Quota, emulator.Lock: connectors.Locked, emulator.HalfReply: connectors.Lost,
	} {
		remove := e.Emu.Inject(emulator.Fault{Kind: fault})
		results, err := e.Send(t.Context(), req)
		if err == nil {
			err = results[0].Fault
		}
		assert.Equal(t, want, wiretest.Fault(t, err).Kind)
		remove()
	}
}

func TestEmulatedLookupOfManyKeys(t *testing.T) {
	e := emulated(t)
	accounts := e.Table("Account")
	var records []emulator.Record
	var keys []connectors.Value
	for i := range 2100 {
		key := fmt.Sprintf(`@{'%d\`, i)
		records, keys = append(records, emulator.Record{"Name": "x", "External_Id__c": key}), append(keys, connectors.Value(key))
	}
	_, err := e.Emu.Seed("Account", records...)
	require.NoError(t, err)
	q := &connectors.Query{Table: accounts, Filter: []connectors.Cond{wiretest.Cond(accounts, "External_Id__c", connectors.In, keys[50:]...)}}
	require.True(t, e.Plan(q).Fits)
	assert.Len(t, wiretest.ReadAll(t, e, q), 2050)
}

func TestEmulatedFileJobs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := emulated(t)
		jobs := e.Connector.(connectors.FileJobs)
		run := func(spec connectors.FileJobSpec) connectors.FileJob {
			job, err := jobs.CreateFileJob(t.Context(), spec)
			for ; err == nil && !job.Ended; time.Sleep(time.Second) {
				job, err = jobs.FileJobStatus(t.Context(), job.ID)
			}
			require.NoError(t, err)
			return job
		}
		rows := func(id string, set connectors.RowSet) string {
			var b strings.Builder
			require.NoError(t, jobs.FileJobRows(t.Context(), id, set, &b))
			return b.String()
		}
		job := run(connectors.FileJobSpec{
			Object: "Contact", Action: connectors.JobUpsert, ExternalIDField: "External_Id__c", ColumnDelimiter: ';', CRLF: true,
			CSV: strings.NewReader("\ufeffExternal_Id__c;LastName\r\nc-1;Okafor\r\nc-2;\r\n"),
		})
		assert.Equal(t, connectors.FileJob{ID: job.ID, Object: "Contact", Action: connectors.JobUpsert, State: "JobComplete", Ended: true, Completed: true, Processed: 2, Failed: 1}, job)
		assert.Contains(t, rows(job.ID, connectors.SucceededRows), "Okafor")
		assert.Contains(t, rows(job.ID, connectors.FailedRows), "REQUIRED_FIELD_MISSING")
		assert.NotContains(t, rows(job.ID, connectors.UnprocessedRows), "c-")
		_, err := jobs.AbortFileJob(t.Context(), job.ID)
		require.ErrorContains(t, err, "already ended")

		query := run(connectors.FileJobSpec{Action: connectors.JobQuery, Query: "SELECT LastName FROM Contact"})
		assert.Equal(t, "\"LastName\"\n\"Okafor\"\n", rows(query.ID, connectors.QueryRows))
	})
}
