package conformance

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/connectors/providers"
	"github.com/crmbulk/crmbulk/driver"
)

// CRMBULK_DSN is never read here: it may well point at production.
const (
	dsnVariable     = "CRMBULK_SANDBOX_DSN"
	consentVariable = "CRMBULK_SANDBOX_WRITE"
	ownerVariable   = "CRMBULK_SANDBOX_OWNER"
)

// TestSandbox runs the portable checks against the org that the user names.
func TestSandbox(t *testing.T) { sandbox(t, os.Getenv) }

func sandbox(t *testing.T, getenv func(string) string) {
	dsn := getenv(dsnVariable)
	if dsn == "" || getenv(consentVariable) != "yes" {
		t.Skipf("to write test records to a sandbox, set %s, and %s=yes", dsnVariable, consentVariable)
	}
	cfg, err := driver.ParseDSN(dsn)
	require.NoError(t, err)
	provider, err := providers.Find(cfg.Provider)
	require.NoError(t, err)
	c := crms[slices.IndexFunc(crms, func(c crm) bool { return c.provider == provider.Name })]
	methods := c.bulkMethods()
	if cfg.BulkMethod != "" {
		methods = []connectors.MethodKind{cfg.BulkMethod}
	}
	with := func(method connectors.MethodKind) string {
		return strings.TrimRight(dsn, "; \n") + ";Bulk Method=" + string(method)
	}
	// Services ration logins, so checks share connections. Batches remove records most cheaply.
	janitor := newOrg(t, c)
	janitor.connect(with(connectors.Batch))
	for _, method := range methods {
		o := newOrg(t, c)
		o.ownerAddress = getenv(ownerVariable)
		o.connect(with(method))
		for _, check := range portable {
			t.Run(string(method)+"/"+check.name, func(t *testing.T) {
				fresh := newOrg(t, c)
				o.T, o.prefix, o.keys = t, fresh.prefix, fresh.keys
				fresh.db = janitor.db
				t.Cleanup(fresh.removeRecords)
				t.Logf("this check's keys start with %s", o.prefix)
				check.run(o)
			})
		}
		o.T = t
	}
}

// removeRecords deletes the records that have this test's keys, children first.
func (o *org) removeRecords() {
	for _, t := range []table{o.typed, o.child, o.parent} {
		if len(o.keys[t]) == 0 {
			continue
		}
		var ids row
		for _, id := range o.read(t, t.id) {
			ids = append(ids, id)
		}
		if len(ids) > 0 {
			o.exec(t.sql("DELETE FROM {table} WHERE {id} IN (?"+strings.Repeat(", ?", len(ids)-1)+")"), ids...)
		}
		o.holds(t, t.id, values{})
	}
}

func TestSandboxRunLeavesOtherRecordsAlone(t *testing.T) {
	for _, c := range crms {
		t.Run(c.provider, func(t *testing.T) {
			t.Parallel()
			emu := start(t, c, instant)
			_, err := emu.Listen("127.0.0.1:0")
			require.NoError(t, err)
			tables := []table{c.parent, c.child, c.typed}
			for _, tb := range tables { // with names like the checks' own, and an earlier run's key
				_, err := emu.Seed(tb.table, emulator.Record{tb.name: "A"}, emulator.Record{tb.key: "a", tb.name: "Name", tb.note: "old"},
					emulator.Record{tb.key: "crmbulk-aaaaaaaaaa-a", tb.name: "Child"})
				require.NoError(t, err)
			}
			snapshot := func() (all []emulator.Record) {
				for _, tb := range tables {
					all = append(all, emu.Records(tb.table)...)
				}
				return all
			}
			before := snapshot()
			env := map[string]string{dsnVariable: emu.DSN() + "Bulk Method=batch", ownerVariable: "sales@example.com"}
			run := func(t *testing.T) { sandbox(t, func(name string) string { return env[name] }) }

			t.Run("without consent", run)
			require.Zero(t, emu.Counters().Requests)

			env[consentVariable] = "yes"
			t.Run("with consent", run)
			require.Positive(t, emu.Counters().RowsSent)
			require.Equal(t, before, snapshot())
		})
	}
}
