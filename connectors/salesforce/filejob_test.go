package salesforce_test

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/wiretest"
)

const notFound = `[{"errorCode":"NOT_FOUND","message":"The requested resource does not exist"}]`

func TestQueryPagesShareOneHeader(t *testing.T) {
	s := contacts(t)
	s.On("GET /ingest/750", 404, notFound).On("GET /query/750", 200, `{"id":"750","operation":"query","state":"JobComplete"}`).
		On("GET /results", 200, "\"Name\"\n\"a\"\n", "Sforce-Locator", "MTA=").On("GET /results", 200, "\"Name\"\n\"b\"\n", "Sforce-Locator", "null")
	var b strings.Builder
	require.NoError(t, s.Connector.(connectors.FileJobs).FileJobRows(t.Context(), "750", connectors.QueryRows, &b))
	assert.Equal(t, "\"Name\"\n\"a\"\n\"b\"\n", b.String())
	assert.Equal(t, "MTA=", s.Last().URL.Query().Get("locator"))
}

func TestAbortFileJob(t *testing.T) {
	s := contacts(t)
	jobs := s.Connector.(connectors.FileJobs)
	s.On("GET /ingest/750", 200, `{"id":"750","operation":"insert","state":"InProgress","numberRecordsProcessed":7}`).
		On("PATCH /ingest/750", 200, `{"id":"750","state":"Aborted"}`)
	job, err := jobs.AbortFileJob(t.Context(), "750")
	require.NoError(t, err)
	assert.Equal(t, connectors.FileJob{ID: "750", Action: connectors.JobInsert, State: "Aborted", Ended: true, Processed: 7}, job)
	assert.JSONEq(t, `{"state":"Aborted"}`, s.Last().Text)

	s.On("GET /ingest/751", 404, notFound).On("GET /query/751", 404, notFound)
	_, err = jobs.AbortFileJob(t.Context(), "751")
	assert.Equal(t, connectors.NotFound, wiretest.Fault(t, err).Kind)
}

func TestAFailureToSaveRowsIsNotTheNetworks(t *testing.T) {
	s := contacts(t)
	s.On("GET /ingest/750", 200, `{"id":"750","operation":"insert","state":"JobComplete"}`).On("GET /failedResults/", 200, "sf__Id\n")
	r, w := io.Pipe()
	require.NoError(t, r.Close())
	err := s.Connector.(connectors.FileJobs).FileJobRows(t.Context(), "750", connectors.FailedRows, w)
	assert.ErrorIs(t, err, io.ErrClosedPipe)
}

func TestABadFileJobMakesNoRequest(t *testing.T) {
	jobs, file := contacts(t).Connector.(connectors.FileJobs), strings.NewReader("Name\n")
	for want, spec := range map[string]connectors.FileJobSpec{
		"delimiter":         {Object: "Account", Action: connectors.JobInsert, CSV: file, ColumnDelimiter: ':'},
		"external id field": {Object: "Account", Action: connectors.JobUpsert, CSV: file},
		"a CSV file":        {Object: "Account", Action: connectors.JobDelete},
		"needs a query":     {Action: connectors.JobQuery},
		"none of insert":    {Object: "Account", Action: "merge", CSV: file},
	} {
		_, err := jobs.CreateFileJob(t.Context(), spec)
		assert.ErrorContains(t, err, want)
	}
}
