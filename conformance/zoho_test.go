package conformance

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/connectors/emulator"
)

func TestZohoUpsertNeverOverwritesThroughAnotherUniqueField(t *testing.T) {
	t.Parallel()
	for _, method := range zoho.bulkMethods() {
		emulated(t, zoho, instant, "Bulk Method="+string(method), func(o *org) {
			o.exec("INSERT INTO Widgets (Name, External_Id, Serial_Number, Erp_Id) VALUES ('Victim', 'old', 'S-1', 'E-1')")
			before := o.only(o.typed, "old")
			for other, taken := range (values{"Serial_Number": "S-1", "Erp_Id": "E-1"}) {
				outcomes, err := o.try("UPSERT INTO Widgets (Name, External_Id, "+other+") KEY (External_Id) VALUES ('New', ?, ?)",
					row{"clash " + other, taken}, row{"fine " + other, "free"})
				require.Equal(o, "rejected written", statuses(outcomes), "%s, %s: %v", method, other, err)
			}
			require.Equal(o, before, o.only(o.typed, "old"))

			// Zoho also matches contacts on Email, though it is not unique.
			o.load("UPSERT INTO Contacts (Last_Name, Email, External_Id) KEY (External_Id) VALUES ('Lee', 'lee@example.com', ?)", row{"a"})
			o.load("UPSERT INTO Contacts (Last_Name, Email, External_Id) KEY (External_Id) VALUES ('Lee', 'lee@example.com', ?)", row{"b"})
			o.only(o.child, "a")
			o.only(o.child, "b")
		})
	}
}

func TestZohoConnectionsShareOneToken(t *testing.T) {
	onEmulator(t, zoho, modelled, "", func(o *org) {
		for logins := 1; logins <= 2; logins++ {
			var group sync.WaitGroup
			for i := range 30 {
				group.Go(func() {
					_, err := o.db.Exec("INSERT INTO Leads (Last_Name) VALUES (?)", fmt.Sprint(i))
					assert.NoError(o, err)
				})
			}
			group.Wait()
			require.Equal(o, logins, o.emu.Counters().Logins)
			o.emu.ExpireTokens()
		}
		require.Equal(o, 60, o.emu.Count("Leads"))
		require.Zero(o, o.emu.Counters().Throttles)
	})
}

func TestZohoCreditsAndTheBulkWriteHint(t *testing.T) {
	onEmulator(t, zoho, modelled, "", func(o *org) {
		rows := o.rows(o.child, 7000, "")
		o.load(o.child.sql(insert), rows[:1000]...)
		require.NotContains(o, o.logged(), "Bulk Method=job")

		o.emu.ResetCounters()
		o.load(o.child.sql(insert), rows[1000:]...)
		require.Contains(o, o.logged(), "Bulk Method=job would save")
		c := o.emu.Counters()
		require.InDelta(o, 600, c.Credits, 6, "one for ten records")
		require.Zero(o, c.Throttles+c.Calls["create job"])
	})
}

func TestZohoStopsWhenTheCreditsEnd(t *testing.T) {
	onEmulator(t, zoho, emulator.Config{DailyQuota: 50}, "", func(o *org) {
		_, err := o.try(o.child.sql(insert), o.rows(o.child, 900, "")...)
		var stopped *bulkexec.LoadError
		require.ErrorAs(o, err, &stopped)
		require.ErrorContains(o, stopped.Cause, "credits")
		written := int64(o.emu.Count("Contacts"))
		require.Positive(o, written)
		require.Equal(o, bulkexec.Counts{Written: written, Created: written, Unsent: 900 - written}, stopped.Counts)
	})
}

func TestZohoMultiSelectTravelsAsAList(t *testing.T) {
	onEmulator(t, zoho, instant, "", func(o *org) {
		var body string
		o.emu.Inject(emulator.Fault{Kind: emulator.Slow, Match: func(r emulator.Request) bool {
			if r.Kind == emulator.Write {
				body = string(r.Body)
			}
			return false
		}})
		o.exec("INSERT INTO Widgets (Name, Regions) VALUES ('W', 'North;South')")
		require.Contains(o, body, `"Regions":["North","South"]`)
	})
}

func TestZohoTokenReplyWithoutAToken(t *testing.T) {
	onEmulator(t, zoho, instant, "Refresh Token=revoked-token", func(o *org) {
		err := o.db.Ping()
		require.ErrorContains(o, err, "invalid_code")
		require.NotContains(o, err.Error(), "revoked-token")
		log := o.emu.Log()
		require.Len(o, log, 1)
		require.Equal(o, http.StatusOK, log[0].Status)
	})
}

func TestZohoReportsEveryBadRow(t *testing.T) {
	onEmulator(t, zoho, instant, "", func(o *org) {
		outcomes, err := o.try("INSERT INTO Leads (Last_Name, Email) VALUES (?, ?)", row{"Good", "good@example.com"}, row{"Bad", "bo@"}, row{nil, "al@example.com"})
		require.Equal(o, "written rejected rejected", statuses(outcomes))
		require.Equal(o, []string{"Email", "Last_Name"}, []string{outcomes[1].Column, outcomes[2].Column})
		require.ErrorContains(o, err, outcomes[1].Code)
		require.ErrorContains(o, err, "MANDATORY_NOT_FOUND")
		require.Equal(o, 1, o.emu.Count("Leads"))
	})
}

// The job runs all the same, and later than any Settle Time for a request.
func TestZohoJobWhoseIDIsLostIsNotStartedAgain(t *testing.T) {
	onEmulator(t, zoho, modelled, "Bulk Method=job", func(o *org) {
		o.emu.Inject(emulator.Fault{Kind: emulator.DropReply, Nth: 1})
		outcomes, _ := o.try("INSERT INTO Leads (Last_Name) VALUES (?)", row{"A"}, row{"B"})
		require.Contains(o, []string{"written written", "unknown unknown"}, statuses(outcomes))
		time.Sleep(time.Hour) // of the fake clock
		require.Equal(o, 2, o.emu.Count("Leads"))
	})
}
