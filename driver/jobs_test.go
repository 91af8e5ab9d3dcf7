package driver_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/driver"
)

var salesforce = emulator.Config{Provider: "salesforce", Timing: emulator.Modelled}

func accountsJob() connectors.FileJobSpec {
	return connectors.FileJobSpec{Object: "Account", Action: connectors.JobUpsert, ExternalIDField: "External_Id__c", ColumnDelimiter: ';', CRLF: true,
		CSV: strings.NewReader("\uFEFFExternal_Id__c;Name\r\nA;Acme\r\nnameless;\r\n")}
}

func TestFileJob(t *testing.T) {
	on(t, salesforce, "", func(t *testing.T, o *org) {
		c := o.client()
		run := func(spec connectors.FileJobSpec, set connectors.RowSet) (connectors.FileJob, string) {
			jobs, err := c.CreateJobs(t.Context(), spec)
			require.NoError(t, err)
			require.Len(t, jobs, 1)
			job, err := c.WaitJob(t.Context(), jobs[0].ID)
			require.NoError(t, err)
			o.Inject(emulator.Fault{Kind: emulator.CutReply, Times: 1, Match: func(r emulator.Request) bool { return strings.Contains(r.URL, "esults") }})
			var rows strings.Builder
			require.NoError(t, c.JobRows(t.Context(), job.ID, set, &rows))
			return job, rows.String()
		}
		o.Inject(emulator.Fault{Kind: emulator.Throttle, Times: 1, Match: func(r emulator.Request) bool { return r.Method == "PUT" }})
		job, failed := run(accountsJob(), connectors.FailedRows)
		assert.Equal(t, []int64{2, 1}, []int64{job.Processed, job.Failed})
		assert.Equal(t, 1, strings.Count(failed, "sf__Error"), "a broken download leaves no trace")
		assert.Contains(t, failed, "nameless")
		assert.Equal(t, 1, o.Count("Account"))

		_, found := run(connectors.FileJobSpec{Action: connectors.JobQuery, Query: "SELECT Name FROM Account"}, connectors.QueryRows)
		assert.Contains(t, found, "Acme")
	})
}

func TestAbortJob(t *testing.T) {
	on(t, salesforce, "", func(t *testing.T, o *org) {
		jobs, err := o.client().CreateJobs(t.Context(), accountsJob())
		require.NoError(t, err)
		job, err := o.client().AbortJob(t.Context(), jobs[0].ID)
		require.NoError(t, err)
		assert.Equal(t, "Aborted", job.State)
	})
}

func TestJobsThatAreRefused(t *testing.T) {
	for settings, want := range map[string]string{"Read Only=true": driver.ErrReadOnly.Error(), "Dry Run=true": "no dry run"} {
		on(t, salesforce, settings, func(t *testing.T, o *org) {
			_, err := o.client().CreateJobs(t.Context(), accountsJob())
			assert.ErrorContains(t, err, want)
			assert.Zero(t, o.Counters().Requests)
		})
	}
	onDynamics(t, "", func(t *testing.T, o *org) {
		_, err := o.client().CreateJobs(t.Context(), accountsJob())
		assert.ErrorContains(t, err, "import the file instead")
	})
}
