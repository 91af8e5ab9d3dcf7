package reliability_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/connectors/emulator"
)

// upserts returns a statement for each of so many keys.
func (o *org) upserts(rows int, value string) (script []exec) {
	text := o.sql("UPSERT INTO {table} ({key}, {name}) KEY ({key}) VALUES (?, ?)")
	for i := range rows {
		script = append(script, exec{text, []any{fmt.Sprint("k", i+1), value}})
	}
	return script
}

func TestRowsInRunningJobsGetTheirOutcomesWhenTheLoadIsAbandoned(t *testing.T) {
	bubble(t, "salesforce", func(t *testing.T) {
		o := newOrg(t, providerNamed("salesforce"), emulator.Modelled)
		p := o.start("Bulk Method=job;")
		ctx, cancel := context.WithTimeout(t.Context(), 6*time.Second) // a job waits 9 s
		defer cancel()
		require.Error(t, p.load(ctx, o.upserts(300, "first")))
		outcomes := p.take()
		require.Len(t, outcomes, 300)
		for i, outcome := range outcomes {
			key := fmt.Sprintf(`External_Id__c = "k%d"`, i+1)
			require.Equal(t, [3]any{int64(i + 1), bulkexec.Unknown, key}, [3]any{outcome.Row, outcome.Status, outcome.Key})
		}

		// The job still holds its keys, so a later load cannot be undone by it.
		require.NoError(t, p.load(t.Context(), o.upserts(300, "second")))
		assert.Len(t, p.take(), 300)
		time.Sleep(quiet)
		assert.Equal(t, strings.Repeat("second", 300), strings.Join(o.values(name), ""))
	})
}

func TestASequentialFlushDoesNotWaitForTheNextToFillAJob(t *testing.T) {
	bubble(t, "salesforce", func(t *testing.T) {
		// The quota is too small for requests, and a job is cheaper than those of one flush.
		o := newOrgWith(t, providerNamed("salesforce"), emulator.Config{DailyQuota: 80})
		p := o.start("Job Submission Mode=Sequential;Loader Batch Size=100;Batch Chunk Size=2;")
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		require.NoError(t, p.load(ctx, o.upserts(350, "first")))
		assert.Len(t, o.values(name), 350)
	})
}

func TestRowsStopWaitingToFillAJobWhenAnotherLoadNeedsThem(t *testing.T) {
	for _, settings := range []string{"Bulk Method=job;", "Batch Chunk Size=2;"} {
		bubble(t, settings, func(t *testing.T) {
			o := newOrgWith(t, providerNamed("salesforce"), emulator.Config{DailyQuota: 80})
			p := o.start("Loader Batch Size=100;" + settings)
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			tx, err := p.BeginTx(ctx, nil)
			require.NoError(t, err)
			for _, e := range o.upserts(100, "first") {
				_, err := tx.Exec(e.text, e.args...)
				require.NoError(t, err)
			}
			require.NoError(t, p.load(ctx, o.upserts(100, "second")))
			require.NoError(t, tx.Commit())
			assert.Equal(t, strings.Repeat("second", 100), strings.Join(o.values(name), ""))
		})
	}
}

func TestAJobsRowShowsWhatOurRecordsLookLike(t *testing.T) {
	bubble(t, "salesforce", func(t *testing.T) {
		o := newOrg(t, providerNamed("salesforce"), emulator.Instant)
		p := o.start("Bulk Method=job;")
		insert := o.sql("INSERT INTO {table} ({name}, {tag}, {note}) VALUES (?, ?, ?)")
		require.NoError(t, p.load(t.Context(), []exec{{insert, []any{"First", "one", "a"}}}))

		// A carriage return keeps the next row out of a job. It is lost, and a stranger's record appears.
		o.Inject(emulator.Fault{Kind: emulator.DropRequest, Nth: 1})
		time.AfterFunc(5*time.Second, func() {
			c := o.tables[accounts].columns
			_, err := o.Seed(o.tables[accounts].name, emulator.Record{c[name]: "Other", c[tag]: "else", c[note]: "c"})
			assert.NoError(t, err)
		})
		require.NoError(t, p.load(t.Context(), []exec{{insert, []any{"Second", "t\rwo", "b"}}}))
		assert.Equal(t, []string{"First", "Other", "Second"}, o.values(name))
	})
}

// breakableDisk returns a function that empties the process's spool files.
func breakableDisk(t *testing.T) (empty func()) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	if _, err := os.Stat("/proc/self/fd"); err != nil {
		t.Skip("needs /proc to reach a file that has no name")
	}
	return func() {
		files, _ := filepath.Glob("/proc/self/fd/*")
		for _, file := range files {
			if target, _ := os.Readlink(file); strings.HasPrefix(target, filepath.Join(dir, "crmbulk-spool-")) {
				assert.NoError(t, os.Truncate(file, 0))
			}
		}
	}
}

func TestLosingAJobsFileStopsItsLoadAlone(t *testing.T) {
	empty := breakableDisk(t)
	bubble(t, "salesforce", func(t *testing.T) {
		o := newOrg(t, providerNamed("salesforce"), emulator.Instant)
		var uploads atomic.Int64
		o.through = func(next http.RoundTripper) http.RoundTripper {
			return roundTripper(func(r *http.Request) (*http.Response, error) {
				if r.Method != http.MethodPut || uploads.Add(1) > 1 {
					return next.RoundTrip(r)
				}
				empty()
				_, err := io.ReadAll(r.Body)
				return nil, err
			})
		}
		p := o.start("Bulk Method=job;")
		var failed *bulkexec.LoadError
		require.ErrorAs(t, p.load(t.Context(), o.upserts(50, "first")), &failed)
		assert.ErrorContains(t, failed.Cause, "check the disk that TMPDIR is on")
		assert.Equal(t, [2]int64{50, 1}, [2]int64{failed.Unsent, uploads.Load()})
		require.NoError(t, p.load(t.Context(), o.upserts(50, "second")))
	})
}

func TestLosingTheRowsOfARunningJobStopsEveryLoad(t *testing.T) {
	empty := breakableDisk(t)
	bubble(t, "salesforce", func(t *testing.T) {
		o := newOrg(t, providerNamed("salesforce"), emulator.Modelled)
		p := o.start("Bulk Method=job;Max Errors=-1;")
		time.AfterFunc(6*time.Second, empty)
		// Two jobs, so that the second pushes the rows of the first out to the file.
		script := o.upserts(3000, "first")
		for i := range 3000 {
			script = append(script, exec{o.sql("INSERT INTO {table} ({key}, {name}) VALUES (?, 'new')"), []any{fmt.Sprint("n", i)}})
		}
		var failed *bulkexec.LoadError
		require.ErrorAs(t, p.load(t.Context(), script), &failed)
		assert.ErrorContains(t, failed.Cause, "cannot read a temporary file")
		assert.EqualValues(t, len(script), failed.Written+failed.Unknown)
		assert.GreaterOrEqual(t, failed.Unknown, int64(2999), "all of a job but its first row")
		assert.ErrorContains(t, p.load(t.Context(), o.upserts(1, "second")), "cannot read a temporary file")
	})
}

func TestWideRowsMakeFullJobs(t *testing.T) {
	bubble(t, "salesforce", func(t *testing.T) {
		o := newOrg(t, providerNamed("salesforce"), emulator.Instant)
		var largest atomic.Int64
		o.through = func(next http.RoundTripper) http.RoundTripper {
			return roundTripper(func(r *http.Request) (*http.Response, error) {
				if r.Method == http.MethodPut && r.ContentLength > largest.Load() {
					largest.Store(r.ContentLength)
				}
				return next.RoundTrip(r)
			})
		}
		// With one request at a time, a short backlog is worth a job.
		p, script := o.start("Batch Degree Of Parallelism=1;"), make([]exec, 6500)
		text, long := o.sql("INSERT INTO {table} ({key}, {name}, Description) VALUES (?, 'wide', ?)"), strings.Repeat("a", 2000)
		for i := range script {
			script[i] = exec{text, []any{fmt.Sprint("k", i), long}}
		}
		require.NoError(t, p.load(t.Context(), script))
		assert.Equal(t, len(script), o.Count("Account"))
		assert.Greater(t, largest.Load(), int64(3700*len(long)))
	})
}

func TestJobsRunWithoutATemporaryFolder(t *testing.T) {
	for _, provider := range []string{"salesforce", "zoho"} {
		missing := filepath.Join(t.TempDir(), "missing")
		bubble(t, provider, func(t *testing.T) {
			o := newOrg(t, providerNamed(provider), emulator.Instant)
			p := o.start("Bulk Method=job;")
			t.Setenv("TMPDIR", missing)
			script := make([]exec, 4500)
			for i := range script {
				script[i] = exec{o.sql("INSERT INTO {table} ({key}, {name}) VALUES (?, 'new')"), []any{fmt.Sprint("n", i)}}
			}
			require.NoError(t, p.load(t.Context(), script))
			assert.Equal(t, strings.Repeat("new", len(script)), strings.Join(o.values(name), ""))
			assert.Less(t, o.Counters().Requests, 20, "they went in a job")
		})
	}
}
