package reliability_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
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
			require.Equal(t, [2]any{int64(i + 1), bulkexec.Unknown}, [2]any{outcome.Row, outcome.Status})
		}

		// The job still holds its keys, so a later load cannot be undone by it.
		require.NoError(t, p.load(t.Context(), o.upserts(300, "second")))
		assert.Len(t, p.take(), 300)
		time.Sleep(quiet)
		assert.Equal(t, strings.Repeat("second", 300), strings.Join(o.values(name), ""))
	})
}

func TestLosingTheRowsOfARunningJobStopsEveryLoad(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	if _, err := os.Stat("/proc/self/fd"); err != nil {
		t.Skip("needs /proc to reach a file that has no name")
	}
	bubble(t, "salesforce", func(t *testing.T) {
		o := newOrg(t, providerNamed("salesforce"), emulator.Modelled)
		p := o.start("Bulk Method=job;Max Errors=-1;")
		time.AfterFunc(6*time.Second, func() {
			files, _ := filepath.Glob("/proc/self/fd/*")
			for _, file := range files {
				if target, _ := os.Readlink(file); strings.HasPrefix(target, filepath.Join(dir, "crmbulk-spool-")) {
					assert.NoError(t, os.Truncate(file, 0))
				}
			}
		})
		// Two jobs, so that the second pushes the rows of the first out to the file.
		script := o.upserts(3000, "first")
		for i := range 3000 {
			script = append(script, exec{o.sql("INSERT INTO {table} ({key}, {name}) VALUES (?, 'new')"), []any{fmt.Sprint("n", i)}})
		}
		var failed *bulkexec.LoadError
		require.ErrorAs(t, p.load(t.Context(), script), &failed)
		assert.ErrorContains(t, failed.Cause, "cannot read a temporary file")
		assert.EqualValues(t, len(script), failed.Written+failed.Unknown)
		assert.GreaterOrEqual(t, failed.Unknown, int64(3000))
		assert.ErrorContains(t, p.load(t.Context(), o.upserts(1, "second")), "cannot read a temporary file")
	})
}
