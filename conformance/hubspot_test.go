package conformance

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/connectors/emulator"
)

func TestHubSpotLoadDrawsNo429(t *testing.T) {
	// Small chunks make it several windows' worth of requests, and a key that is not unique adds searches.
	onEmulator(t, hubspot, modelled, "Batch Chunk Size=5", func(o *org) {
		companies := o.rows(o.parent, 1500, "")
		o.load(o.parent.sql(insert), companies...)
		var contacts []row
		for _, company := range companies[:700] {
			contacts = append(contacts, row{company[0], company[1]})
		}
		o.load("UPSERT INTO contacts (external_id, lastname, company.name) KEY (external_id) VALUES (?, 'Child', ?)", contacts...)
		require.Equal(o, []int{1500, 700}, []int{o.emu.Count("companies"), o.emu.Count("contacts")})
		c := o.emu.Counters()
		require.Greater(o, c.Requests, 400)
		require.Greater(o, c.Calls["search"], 5)
		require.Zero(o, c.Throttles)
	})
}

func TestHubSpotShuffledResultsFindTheirRows(t *testing.T) {
	onEmulator(t, hubspot, instant, "Batch Chunk Size=100", func(o *org) {
		rows := o.rows(o.child, 60, "")
		o.load(o.child.sql(insert), rows[:30]...)
		o.stored(o.child, rows, o.load(o.child.sql(upsert), rows...))

		outcomes := o.load("INSERT INTO companies (name) VALUES (?)", row{"A"}, row{"B"}, row{"C"}, row{"D"}, row{"E"})
		for i, name := range []string{"A", "B", "C", "D", "E"} {
			require.Equal(o, o.emu.Find("companies", "name", name)[0]["hs_object_id"], outcomes[i].ID)
		}
	})
}

func TestHubSpotOneClashInAnUpsertOf100(t *testing.T) {
	onEmulator(t, hubspot, instant, "Batch Chunk Size=100", func(o *org) {
		o.exec("INSERT INTO contacts (email, external_id) VALUES ('other@example.com', 'k42')")
		var rows []row
		for i := range 100 {
			rows = append(rows, row{fmt.Sprintf("c%d@example.com", i), fmt.Sprint("k", i)})
		}
		_, err := o.try("UPSERT INTO contacts (email, external_id) KEY (email) VALUES (?, ?)", rows...)
		var failed *bulkexec.LoadError
		require.ErrorAs(o, err, &failed)
		require.Equal(o, []int64{99, 1, 43}, []int64{failed.Written, failed.Rejected, failed.Rows[0].Row})
		require.Equal(o, 100, o.emu.Count("contacts"))
		require.Equal(o, "other@example.com", o.only(o.child, "k42")["email"])
	})
}

func TestHubSpotUpdateAndDeleteByEmail(t *testing.T) {
	onEmulator(t, hubspot, modelled, "", func(o *org) {
		o.exec("INSERT INTO contacts (email, external_id) VALUES ('bo@example.com', 'bo'), ('al@example.com', 'al')")
		require.EqualValues(o, 1, o.exec("UPDATE contacts SET city = 'Oslo' WHERE email = 'Bo@Example.com'"))
		require.EqualValues(o, 1, o.exec("DELETE FROM contacts WHERE email = 'AL@example.com'"))
		require.Equal(o, "Oslo", o.only(o.child, "bo")["city"])
		require.Equal(o, 1, o.emu.Count("contacts"))
	})
}

func TestHubSpotStagesByLabel(t *testing.T) {
	onEmulator(t, hubspot, instant, "", func(o *org) {
		outcomes, err := o.try("INSERT INTO deals (external_id, dealname, pipeline, dealstage) VALUES (?, 'Deal', ?, ?)",
			row{"id", "default", "contractsent"}, row{"sale", "Sales Pipeline", "closed won"}, row{"renewal", "Renewals", "Closed Won"},
			row{"astray", "Renewals", "Contract Sent"})
		require.Equal(o, "written written written rejected", statuses(outcomes), err)
		for key, stage := range (values{"id": "contractsent", "sale": "closedwon", "renewal": "88012"}) {
			require.Equal(o, stage, o.emu.Find("deals", "external_id", key)[0]["dealstage"])
		}
	})
}

func TestHubSpotFilterPastTheSearchLimit(t *testing.T) {
	onEmulator(t, hubspot, modelled, "", func(o *org) {
		records := make([]emulator.Record, 10_300)
		for i := range records {
			records[i] = emulator.Record{"city": map[bool]string{true: "Rome", false: "Oslo"}[i%103 == 0]}
		}
		_, err := o.emu.Seed("companies", records...)
		require.NoError(o, err)
		time.Sleep(time.Minute) // of the fake clock, for the search index
		require.Equal(o, [][]string{{"10200", "10200"}}, o.query("SELECT count(*), count(DISTINCT hs_object_id) FROM companies WHERE city = 'Oslo'"))
		require.Greater(o, o.emu.Counters().Calls["search"], 50)
	})
}

func TestHubSpotNamesMissingProperties(t *testing.T) {
	onEmulator(t, hubspot, instant, "", func(o *org) {
		outcomes, _ := o.try("INSERT INTO deals (dealname, dealstage) VALUES (?, 'Appointment Scheduled')", row{"D"})
		require.Equal(o, "rejected", statuses(outcomes))
		require.Equal(o, "pipeline", outcomes[0].Column)
	})
}

func TestHubSpotTakesAnAddressAlikeInEveryWrite(t *testing.T) {
	onEmulator(t, hubspot, instant, "", func(o *org) {
		o.load("INSERT INTO contacts (email, lastname) VALUES (?, ' Lee ')", row{" A@example.com "})
		o.load("UPSERT INTO contacts (email, lifecyclestage) VALUES (?, 'lead')", row{" B@example.com "})
		o.load("UPSERT INTO contacts (email) VALUES (?)", row{" C@example.com "})
		require.Equal(o, [][]string{{"a@example.com", " Lee "}, {"b@example.com", null}, {"c@example.com", null}},
			o.query("SELECT email, lastname FROM contacts ORDER BY 1"))
	})
}

func TestHubSpotMovesALifecycleStageBack(t *testing.T) {
	onEmulator(t, hubspot, instant, "", func(o *org) {
		const upsert = "UPSERT INTO contacts (email, lifecyclestage) VALUES (?, ?)"
		ids := o.load(upsert, row{"a@example.com", "customer"}, row{"b@example.com", "customer"})
		o.load(upsert, row{"a@example.com", "lead"})
		o.load("UPDATE contacts SET lifecyclestage = ? WHERE id = ?", row{"subscriber", ids[1].ID})
		require.Equal(o, [][]string{{"lead"}, {"subscriber"}}, o.query("SELECT lifecyclestage FROM contacts ORDER BY email"))
	})
}
