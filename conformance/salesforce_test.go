package conformance

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/connectors/emulator"
)

func TestSalesforceShuffledChildrenAllLand(t *testing.T) {
	onEmulator(t, salesforce, modelled, "", func(o *org) {
		accounts := o.rows(o.parent, 50, "")
		made := o.load(o.parent.sql(insert), accounts...)
		var rows []row
		parentOf := values{}
		for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(10_000) {
			rows, parentOf[fmt.Sprint(i)] = append(rows, row{fmt.Sprint(i), accounts[i%50][0]}), made[i%50].ID
		}
		o.load("INSERT INTO Contact (External_Id__c, LastName, Account.External_Id__c) VALUES (?, 'Child', ?)", rows...)
		require.Equal(o, len(rows), o.emu.Count("Contact"))
		for _, r := range o.emu.Records("Contact") {
			require.Equal(o, parentOf[r["External_Id__c"]], r["AccountId"])
		}
	})
}

func TestSalesforceJobTracesRowsWhoseEchoDiffers(t *testing.T) {
	onEmulator(t, salesforce, instant, "Bulk Method=job", func(o *org) {
		o.emu.Validate("Contact", func(r emulator.Record) error {
			if r["EmailBouncedDate"] == "2026-03-04T09:15:01Z" {
				return errors.New("not at that time")
			}
			return nil
		})
		at := time.Date(2026, 3, 4, 9, 15, 0, 123456000, time.UTC)
		outcomes, err := o.try("INSERT INTO Contact (LastName, EmailBouncedDate) VALUES ('Same', ?)", row{at}, row{at.Add(time.Second)}, row{at.Add(2 * time.Second)})
		require.Equal(o, "written rejected written", statuses(outcomes), err)
		require.Equal(o, "2026-03-04T09:15:00Z", o.emu.Find("Contact", "Id", outcomes[0].ID)[0]["EmailBouncedDate"])
		require.Equal(o, "2026-03-04T09:15:02Z", o.emu.Find("Contact", "Id", outcomes[2].ID)[0]["EmailBouncedDate"])
		require.Equal(o, 1, o.emu.Counters().Calls["uploadJob"])
	})
}

func TestSalesforceJobClearsAColumn(t *testing.T) {
	onEmulator(t, salesforce, instant, "Bulk Method=job", func(o *org) {
		ids, err := o.emu.Seed("Contact", emulator.Record{"External_Id__c": "a", "LastName": "A", "Title": "Dr", "Birthdate": "1990-01-02", "Department": "Kept"})
		require.NoError(o, err)
		o.load("UPDATE Contact SET Title = NULL, Birthdate = NULL WHERE Id = ?", row{ids[0]})
		r := o.only(o.child, "a")
		require.Equal(o, []string{"", "", "Kept"}, []string{r["Title"], r["Birthdate"], r["Department"]})
		require.Equal(o, 1, o.emu.Counters().Calls["uploadJob"])
	})
}

func TestSalesforceLockInsideATriggerErrorLowersConcurrency(t *testing.T) {
	onEmulator(t, salesforce, modelled, "Batch Chunk Size=10", func(o *org) {
		o.emu.Inject(emulator.Fault{Kind: emulator.Deadlock, Times: 10})
		rows := o.rows(o.child, 100, "")
		o.stored(o.child, rows, o.load(o.child.sql(insert), rows...))
		struck := func(r emulator.Request) bool { return r.Fault == emulator.Deadlock }
		log := slices.DeleteFunc(o.emu.Log(), func(r emulator.Request) bool { return r.Kind != emulator.Write })
		require.Equal(o, 10, peak(log[:10]))
		require.Less(o, peak(slices.DeleteFunc(log, struck)), 10)
	})
}

// peak returns the most requests that ran at once.
func peak(log []emulator.Request) (most int) {
	for _, r := range log {
		n := 0
		for _, other := range log {
			if !other.Start.After(r.Start) && other.End.After(r.Start) {
				n++
			}
		}
		most = max(most, n)
	}
	return most
}

func TestSalesforceDuplicateRules(t *testing.T) {
	onEmulator(t, salesforce, instant, "", func(o *org) {
		const twin = "INSERT INTO Contact (FirstName, LastName, Email) VALUES ('Ann', 'Lee', 'ann@example.com')"
		o.exec(twin)
		_, err := o.db.Exec(twin)
		require.ErrorContains(o, err, "Allow Duplicates=true")

		o.connect("Allow Duplicates=true;Bulk Method=job")
		o.exec(twin)
		require.NoError(o, o.emu.Update("Setup", "org", emulator.Record{"DuplicateRules": "block"}))
		_, err = o.db.Exec(twin)
		require.ErrorContains(o, err, "DUPLICATES_DETECTED")
		require.Equal(o, 2, o.emu.Count("Contact"))
	})
}

func TestSalesforceAssignmentRules(t *testing.T) {
	onEmulator(t, salesforce, instant, "", func(o *org) {
		user, queue := o.only(o.users, o.ownerAddress)["Id"], o.emu.Records("Group")[0]["Id"]
		for settings, want := range map[string]string{
			"": user, "Bulk Method=job": user, "Assignment Rules=true": queue, "Assignment Rules=true;Bulk Method=job": queue,
		} {
			o.connect(settings)
			id := o.load("INSERT INTO Lead (LastName, Company, User:Owner.Email) VALUES ('Lee', 'Acme', ?)", row{o.ownerAddress})[0].ID
			o.exec("UPDATE Lead SET Title = 'Dr' WHERE Id = ?", id)
			require.Equal(o, want, o.emu.Find("Lead", "Id", id)[0]["OwnerId"], settings)
		}
	})
}

func TestSalesforcePolymorphicOwner(t *testing.T) {
	onEmulator(t, salesforce, instant, "", func(o *org) {
		for _, method := range o.bulkMethods() {
			o.connect("Bulk Method=" + string(method))
			id := o.load("INSERT INTO Lead (LastName, Company, Group:Owner.Name) VALUES ('Lee', 'Acme', ?)", row{"inbound"})[0].ID
			require.Equal(o, o.emu.Records("Group")[0]["Id"], o.emu.Find("Lead", "Id", id)[0]["OwnerId"])
		}
	})
}

func TestSalesforceCreatedDate(t *testing.T) {
	onEmulator(t, salesforce, instant, "", func(o *org) {
		const old = "INSERT INTO Account (Name, External_Id__c, CreatedDate) VALUES ('Old', 'a', '2019-05-06T07:08:09Z')"
		_, err := o.db.Prepare(old)
		require.ErrorContains(o, err, "Set Audit Fields")
		require.NoError(o, o.emu.Update("Setup", "org", emulator.Record{"SetAuditFields": "true"}))
		o.connect("")
		o.exec(old)
		require.Equal(o, "2019-05-06T07:08:09Z", o.only(o.parent, "a")["CreatedDate"])
	})
}

func TestSalesforceDailyQuotaStopsTheLoad(t *testing.T) {
	onEmulator(t, salesforce, emulator.Config{DailyQuota: 10}, "Use Bulk API=false;Batch Chunk Size=10", func(o *org) {
		_, err := o.try(o.child.sql(insert), o.rows(o.child, 300, "")...)
		var stopped *bulkexec.LoadError
		require.ErrorAs(o, err, &stopped)
		require.ErrorContains(o, err, "used up its daily API calls")
		written := int64(o.emu.Count("Contact"))
		require.Positive(o, written)
		require.Equal(o, bulkexec.Counts{Written: written, Created: written, Unsent: 300 - written}, stopped.Counts)
	})
}

// Collections would take 40 calls.
func TestSalesforceMovesToJobsWhenTheQuotaWouldNotLast(t *testing.T) {
	onEmulator(t, salesforce, emulator.Config{Timing: emulator.Modelled, DailyQuota: 38}, "", func(o *org) {
		o.load(o.child.sql(insert), o.rows(o.child, 8000, "")...)
		require.Equal(o, 8000, o.emu.Count("Contact"))
	})
}

func TestSalesforceFallsBackWhereJobsAreRefused(t *testing.T) {
	t.Parallel()
	t.Run("on request", func(t *testing.T) { emulated(t, salesforce, instant, "Bulk Method=job", refusedJobs(30)) })
	t.Run("auto", func(t *testing.T) { // a low quota makes auto want a job early
		emulated(t, salesforce, emulator.Config{Timing: emulator.Modelled, DailyQuota: 38}, "", refusedJobs(5000))
	})
}

func refusedJobs(n int) func(*org) {
	return func(o *org) {
		t := table{"Note__c", "Id", "Key__c", "Name", "Text__c"}
		require.NoError(o, o.emu.AddTable(emulator.Table{Name: t.table, Extra: values{"bulkApi": "false"}, Columns: []emulator.Column{
			{Name: t.key, Type: emulator.Text, Unique: true}, {Name: t.note, Type: emulator.Text},
		}}))
		rows := o.rows(t, n, "")
		o.load(t.sql(insert), rows[1:]...)
		o.load(t.sql(insert), rows[0])
		require.Equal(o, n, o.emu.Count(t.table))
		require.Equal(o, 1, o.emu.Counters().Calls["createJob"])
	}
}
