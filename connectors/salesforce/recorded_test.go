package salesforce_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/wiretest"
)

func recordedTable(t *testing.T, name string) scripted {
	return describing(t, connectors.Config{}, recorded(t, "describe-"+name+".json"))
}

func TestRecordedDescribes(t *testing.T) {
	contact := recordedTable(t, "contact").table
	account := contact.Column("account")
	assert.Equal(t, "AccountId", account.Name)
	assert.True(t, account.LocksParent && account.Cascades)
	assert.False(t, contact.Column("Owner").LocksParent || contact.Column("Owner").Required)
	assert.True(t, contact.Column("LastName").Required)
	assert.Equal(t, 80, contact.Column("LastName").MaxLength)
	assert.Contains(t, contact.Column("CreatedDate").Advice, "Set Audit Fields")
	assert.Contains(t, contact.Column("Name").Advice, "LastName, FirstName")
	assert.Nil(t, contact.Column("MailingAddress"))
	assert.Equal(t, []string{"CreatedDate", "SystemModstamp"}, connectors.Names(contact.Stamps))
	email := contact.Key(contact.Column("Email"))
	assert.True(t, email.Declared && !email.Unique)
	assert.Equal(t, "ada@example.com", contact.Column("Email").Comparable(" Ada@Example.com "))

	accounts := recordedTable(t, "account").table
	assert.False(t, accounts.Key(accounts.Column("Name")).Declared)
	assert.Equal(t, "99999999", accounts.Column("NumberOfEmployees").Max)

	opportunity := recordedTable(t, "opportunity").table
	assert.Equal(t, "9999999999999999.99", opportunity.Column("Amount").Max)
	assert.True(t, opportunity.Column("StageName").OpenOptions)
	assert.False(t, opportunity.Column("ForecastCategoryName").OpenOptions)

	assert.Equal(t, []connectors.Target{{Table: "Contact"}, {Table: "Lead"}}, recordedTable(t, "event").table.Column("Who").Targets)
}

func TestRecordedListAndUnknownObjects(t *testing.T) {
	s := contacts(t)
	s.On("GET /sobjects", 200, recorded(t, "describe-global.json"))
	names, err := s.Tables(t.Context())
	require.NoError(t, err)
	assert.Contains(t, names, connectors.TableName{Name: "Account", Label: "Account"})

	q := &connectors.Query{Table: s.table}
	s.On("GET /query", 400, recorded(t, "query-unknown-object-error.json"))
	_, err = s.Read(t.Context(), q, "")
	assert.Equal(t, connectors.NotFound, wiretest.Fault(t, err).Kind)

	q.Filter = []connectors.Cond{wiretest.Cond(s.table, "Id", connectors.In, slices.Repeat([]connectors.Value{contactID}, 1000)...)}
	s.On("POST /composite", 200, recorded(t, "composite-subrequest-404.json"))
	_, err = s.Read(t.Context(), q, "")
	assert.Equal(t, "NOT_FOUND", wiretest.Fault(t, err).Code)
}

func TestRecordedCollections(t *testing.T) {
	s := contacts(t)
	send := func(file string, status, rows int) ([]connectors.Result, error) {
		s.On("POST /composite/sobjects", status, recorded(t, file))
		return s.Send(t.Context(), s.request(connectors.Insert, slices.Repeat([][]string{{"LastName", "x"}}, rows)...))
	}
	for file, want := range map[string][]string{
		"collections-create-ok.json":            {"003ak00000luKU1AAM", "003ak00000luKU2AAM"},
		"collections-upsert-mixed.json":         {"0037e00001WZ310AAD", "0037e00001WZ312AAD", "0037e00001WZ30qAAD", "0037e00001WZ316AAD created"},
		"collections-create-allornone.json":     {"REQUIRED_FIELD_MISSING LastName", "not run"},
		"collections-update-no-id.json":         {"MISSING_ARGUMENT ", "MISSING_ARGUMENT "},
		"collections-update-unknown-field.json": {"not run", "INVALID_FIELD "},
	} {
		results, err := send(file, 200, len(want))
		require.NoError(t, err)
		var got []string
		for _, r := range results {
			switch {
			case r.State == connectors.NotRun:
				got = append(got, "not run")
			case r.State == connectors.Refused:
				got = append(got, r.Fault.Code+" "+r.Fault.Column)
			case r.Created:
				got = append(got, r.ID+" created")
			default:
				got = append(got, r.ID)
			}
		}
		assert.Equal(t, want, got, file)
	}
	_, err := send("collections-empty-error.json", 400, 1)
	assert.EqualError(t, err, "At least 1 record is required (REQUIRED_FIELD_MISSING)")
}

func TestRecordedJob(t *testing.T) {
	s := recordedTable(t, "opportunity")
	runner, job := s.Connector.(connectors.JobRunner), "/jobs/ingest/750ak000009BWKLAA4"
	req := s.request(connectors.Upsert, []string{"=Name", "Good Deal", "StageName", "x"}, []string{"=Name", "Sample Deal", "StageName", "GENERATED"})
	s.On("POST /jobs/ingest", 200, recorded(t, "bulk-ingest-create.json")).On("PUT "+job+"/batches", 201, "").
		On("PATCH "+job, 200, recorded(t, "bulk-ingest-close.json")).
		On("GET "+job, 200, recorded(t, "bulk-ingest-complete.json")).
		On("GET "+job, 200, recorded(t, "bulk-ingest-partial.json")).
		On("GET /successfulResults/", 200, "\"sf__Id\",\"sf__Created\",Name\n\"006a\",\"true\",\"Good Deal\"\n"+"b,true,b\nc,true,c\nd,true,d\ne,true,e\nf,true,f\ng,true,g\n").
		On("GET /failedResults/", 200, recorded(t, "bulk-ingest-partial-failedResults.csv"))
	results := wiretest.RunJob(t, s.Connector, req)
	assert.Equal(t, connectors.Result{State: connectors.Applied, ID: "006a", Created: true}, results[0])
	assert.Equal(t, &connectors.Fault{
		Kind: connectors.Invalid, Code: "INVALID_FIELD", Column: "CloseDate",
		Message: "Failed to deserialize field at col 3. Due to, '2003-04-987654321987654321' is not a valid value for the type xsd:date",
	}, results[1].Fault)

	s.On("GET /x", 200, recorded(t, "bulk-ingest-inprogress.json")).On("GET /x", 200, recorded(t, "bulk-ingest-create.json"))
	ended, err := runner.PollJob(t.Context(), "x")
	require.NoError(t, err)
	assert.False(t, ended)
	_, err = runner.PollJob(t.Context(), "x")
	assert.Equal(t, connectors.NotFound, wiretest.Fault(t, err).Kind, "a job that was never started")

	s.On("GET /x", 200, recorded(t, "bulk-ingest-failed.json"))
	results, err = wiretest.JobResults(t, s.Connector, req, "x")
	require.NoError(t, err)
	assert.Equal(t, []connectors.State{connectors.Refused, connectors.Refused}, wiretest.States(results))
	assert.Contains(t, results[0].Fault.Message, "Field name not found")

	s.On("POST /jobs/query", 200, recorded(t, "bulk-query-create.json"))
	created, err := s.Connector.(connectors.FileJobs).CreateFileJob(t.Context(), connectors.FileJobSpec{Action: connectors.JobQuery, Query: "SELECT Id FROM Account"})
	require.NoError(t, err)
	assert.Equal(t, connectors.FileJob{ID: "750ak000009AVi5AAG", Object: "Account", Action: connectors.JobQuery, State: "UploadComplete"}, created)
}
