package reliability_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/bulkexec/journal"
	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/driver"
)

// run runs a script in a new program, and tallies its outcomes.
func (j *journalled) run(script []exec) (map[bulkexec.Status]int, error) {
	p := j.start()
	defer p.Close()
	err := p.load(j.t.Context(), script)
	tally := map[bulkexec.Status]int{}
	for _, o := range p.take() {
		tally[o.Status]++
	}
	return tally, err
}

type tally = map[bulkexec.Status]int

func (j *journalled) requireRun(script []exec, want tally) {
	j.t.Helper()
	got, err := j.run(script)
	require.NoError(j.t, err)
	require.Equal(j.t, want, got)
}

// crashAt runs a script, and crashes while the nth write request is at the
// service, which carries it out a moment later.
func (j *journalled) crashAt(script []exec, nth int) {
	j.t.Helper()
	reached := make(chan bool)
	writes := 0
	remove := j.Inject(emulator.Fault{Kind: emulator.Slow, Delay: 5 * time.Second, Match: func(r emulator.Request) bool {
		if r.Kind != emulator.Write {
			return false
		}
		if writes++; writes == nth {
			close(reached)
		}
		return writes == nth
	}})
	defer remove()
	ended, _ := j.crash(j.start(), script, func() { <-reached })
	require.False(j.t, ended)
}

func (o *org) renames(names ...string) (script []exec) {
	for _, name := range names {
		script = append(script, exec{o.sql("UPSERT INTO {table} ({key}, {name}) VALUES ('k', ?)"), []any{name}})
	}
	return script
}

func TestInsertsResumeInAnyOrder(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		j := newOrg(t, p, emulator.Modelled).journalled("Batch Chunk Size=4;Batch Degree Of Parallelism=1;")
		names := slices.Concat(numbered(10), numbered(10), numbered(4))
		j.crashAt(j.inserts(names...), 3)
		slices.Reverse(names)
		j.requireRun(j.inserts(names...), tally{bulkexec.Skipped: 8, bulkexec.Written: 16})
		j.requireAccounts(names...)

		names = append(names, names[0], "Added")
		j.requireRun(j.inserts(names...), tally{bulkexec.Skipped: 24, bulkexec.Written: 2})
		j.requireAccounts(names...)
	})
}

func TestAnUnrelatedNewRecordDoesNotHoldUpAResumedLoad(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		j, c := newOrg(t, p, emulator.Modelled).journalled(""), p.tables[accounts].columns
		insert := j.sql("INSERT INTO {table} ({name}, {tag}) VALUES (?, ?)")
		script := []exec{{insert, []any{"Early", "t0"}}, {insert, []any{"Acme", "t1"}}}
		j.requireRun(script[:1], tally{bulkexec.Written: 1})
		remove := j.Inject(emulator.Fault{Kind: emulator.Hang})
		ended, _ := j.crash(j.start(), script, func() { time.Sleep(timeout / 2) })
		require.False(t, ended)
		remove()
		_, err := j.Seed(p.tables[accounts].name, emulator.Record{c[name]: "Stranger", c[tag]: "other"})
		require.NoError(t, err)
		j.requireRun(script, tally{bulkexec.Skipped: 1, bulkexec.Written: 1})
		j.requireAccounts("Early", "Stranger", "Acme")
	})
}

func TestARowThatNeverLeftIsSentAfterACrash(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		j := newOrg(t, p, emulator.Modelled).journalled("")
		remove := j.Inject(emulator.Fault{Kind: emulator.Hang})
		ended, _ := j.crash(j.start(), j.inserts("Twin", "Twin"), func() { time.Sleep(timeout / 2) })
		require.False(t, ended)
		remove()
		j.requireRun(j.inserts("Twin", "Twin"), tally{bulkexec.Written: 2})
		j.requireAccounts("Twin", "Twin")
	})
}

func TestANewLostRowDoesNotTakeTheLastRunsRecord(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		j := newOrg(t, p, emulator.Instant).journalled("")
		j.requireRun(j.inserts("Twin"), tally{bulkexec.Written: 1})
		j.Inject(emulator.Fault{Kind: emulator.DropRequest, Nth: 1})
		j.requireRun(j.inserts("Twin", "Twin"), tally{bulkexec.Skipped: 1, bulkexec.Written: 1})
		j.requireAccounts("Twin", "Twin")
	})
}

func TestUpsertsResumeOnlyWhileUnfinishedAndTheSame(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		j := newOrg(t, p, emulator.Instant).journalled("")
		j.crashAt(j.renames("A", "B", "A"), 2)
		j.requireRun(j.renames("A", "B", "A"), tally{bulkexec.Skipped: 1, bulkexec.Written: 2})
		j.requireAccounts("A")

		for _, name := range []string{"B", "A", "A"} { // a nightly job
			j.requireRun(j.renames(name), tally{bulkexec.Written: 1})
			j.requireAccounts(name)
		}

		j.crashAt(j.renames("A", "B", "C"), 3) // C lands after the next run has begun
		j.requireRun(j.renames("A", "X", "D"), tally{bulkexec.Written: 3})
		j.requireAccounts("D")
	})
}

func TestARenameInFlightIsNotCalledMissing(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		j := newOrg(t, p, emulator.Instant).journalled("")
		j.requireRun(j.renames("Acme"), tally{bulkexec.Written: 1})
		script := []exec{{j.sql("UPDATE {table} SET {key} = 'new' WHERE {key} = 'k'"), nil}}
		j.crashAt(script, 1)
		time.Sleep(time.Minute)
		j.requireRun(script, tally{bulkexec.Written: 1})
		require.Equal(t, []string{"new"}, j.values(key))
	})
}

func TestRunningJobsArePickedUp(t *testing.T) {
	for _, provider := range []string{"salesforce", "zoho"} {
		bubble(t, provider, func(t *testing.T) {
			j, names := newOrg(t, providerNamed(provider), emulator.Modelled).journalled("Bulk Method=job;"), append(numbered(1500), numbered(20)...)
			ended, _ := j.crash(j.start(), j.inserts(names...), func() {
				for j.Counters().Writes == 0 {
					time.Sleep(time.Second)
				}
				time.Sleep(2 * time.Second)
			})
			require.False(t, ended)
			require.Empty(t, j.values(id), "the job is still running")
			j.ResetCounters()
			p := j.start()
			require.NoError(t, p.load(t.Context(), j.inserts(names...)))
			assert.Zero(t, j.Counters().Writes)
			j.requireAccounts(names...)
			j.requireOwnRecords(p.take())
		})
	}
}

func TestTwoProgramsCannotRunOneLoad(t *testing.T) {
	bubble(t, "hubspot", func(t *testing.T) {
		j := newOrg(t, providerNamed("hubspot"), emulator.Instant).journalled("")
		tx, err := j.start().Begin()
		require.NoError(t, err)
		_, err = tx.Exec(j.inserts("One")[0].text, "One")
		require.NoError(t, err)
		_, err = j.run(j.inserts("One"))
		require.ErrorIs(t, err, journal.ErrInUse)
		require.NoError(t, tx.Commit())
		j.requireRun(j.inserts("One"), tally{bulkexec.Skipped: 1})
	})
}

func TestAJournalThatCannotBeWrittenStopsTheLoad(t *testing.T) {
	bubble(t, "zoho", func(t *testing.T) {
		j, names := newOrg(t, providerNamed("zoho"), emulator.Instant).journalled("Batch Chunk Size=5;Batch Degree Of Parallelism=1;"), numbered(100)
		j.requireRun(j.inserts(names[0]), tally{bulkexec.Written: 1})
		file := sqlx.MustOpen("sqlite3", j.path)
		defer file.Close()
		file.MustExec("CREATE TRIGGER full BEFORE INSERT ON notes WHEN (SELECT count(*) FROM notes) > 6 BEGIN SELECT raise(ABORT, 'the disk is full'); END")

		_, err := j.run(j.inserts(names...))
		require.ErrorContains(t, err, "cannot write the journal: "+j.path+": the disk is full")
		require.Less(t, len(j.values(id)), 40)

		file.MustExec("DROP TRIGGER full")
		_, err = j.run(j.inserts(names...))
		require.NoError(t, err)
		j.requireAccounts(names...)
	})
}

// version1 is the script that wrote testdata/version1.journal, on the Salesforce
// emulator. The program crashed while the last row was in flight.
func (o *org) version1() []exec {
	return slices.Concat(o.inserts("Twin", "Twin", "Müller & Co"), []exec{
		{"INSERT INTO Contact (LastName, Birthdate, Account.Name) VALUES ('Ada', '1990-01-02', 'Müller & Co')", nil},
	}, o.renames("A", "B", "C"))
}

// Users' journals must keep working: never write the file anew to pass this test.
func TestAVersion1JournalResumes(t *testing.T) {
	bubble(t, "salesforce", func(t *testing.T) {
		j := newOrg(t, providerNamed("salesforce"), emulator.Instant).journalled("")
		data, err := os.ReadFile("testdata/version1.journal")
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(j.path, data, 0o600))

		// Each emulator is another org.
		client, err := driver.ClientOf(j.org.start("").DB)
		require.NoError(t, err)
		identity, err := client.Org(t.Context())
		require.NoError(t, err)
		file := sqlx.MustOpen("sqlite3", j.path)
		file.MustExec("UPDATE loads SET org = ?", identity.ID)
		require.NoError(t, file.Close())

		loads, err := journal.List(j.path)
		require.NoError(t, err)
		require.Len(t, loads, 1)
		assert.Equal(t, bulkexec.Counts{Written: 6, Unknown: 1}, loads[0].Counts)
		j.requireRun(j.version1(), tally{bulkexec.Skipped: 6, bulkexec.Written: 1})
		j.requireAccounts("C")
	})
}

func TestTheJournalHoldsNoValuesOrSecrets(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		j := newOrg(t, p, emulator.Instant).journalled("")
		insert := j.sql("INSERT INTO {table} ({key}, {name}, {note}) VALUES (?, 'PRIVATE name', ?)")
		script := []exec{{insert, []any{"PRIVATE", "x"}}, {insert, []any{"PRIVATE", "y"}}, {insert, []any{"PRIVATE2", "PRIVATE, and too long"}}}
		got, _ := j.run(append(script, j.renames("PRIVATE")...))
		require.Equal(t, tally{bulkexec.Written: 2, bulkexec.Rejected: 2}, got)

		files, err := filepath.Glob(j.path + "*")
		require.NoError(t, err)
		require.NotEmpty(t, files)
		for _, file := range files {
			data, err := os.ReadFile(file)
			require.NoError(t, err)
			for _, secret := range []string{"private", emulator.ClientSecret, emulator.RefreshToken, emulator.Password} {
				assert.False(t, strings.Contains(strings.ToLower(string(data)), secret), secret)
			}
			info, err := os.Stat(file)
			require.NoError(t, err)
			assert.Equal(t, os.FileMode(0o600), info.Mode())
		}
	})
}
