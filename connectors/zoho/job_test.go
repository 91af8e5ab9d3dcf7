package zoho_test

import (
	"archive/zip"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/wiretest"
)

func zipped(t *testing.T, text string) string {
	var b strings.Builder
	archive := zip.NewWriter(&b)
	entry, err := archive.Create("9.csv")
	require.NoError(t, err)
	_, err = io.WriteString(entry, text)
	require.NoError(t, err)
	require.NoError(t, archive.Close())
	return b.String()
}

func TestBulkWriteOnTheWire(t *testing.T) {
	s := describing(t, connectors.Config{Region: "CA"}, leadFields)
	ended := `{"status":"COMPLETED","result":{"download_url":"https://download-accl.zoho.com/v2/crm/7001/bulk-write/9/9.zip"}}`
	s.On("POST /crm/v8/upload", 200, `{"status":"success","details":{"file_id":"8"}}`).
		On("POST /crm/bulk/v8/write", 201, `{"status":"success","details":{"id":"9"}}`).
		On("GET /write/9", 200, ended).On("GET /write/9", 200, ended).
		On("GET /9.zip", 200, zipped(t, "STATUS,Born,Last_Name,Owner,RECORD_ID,ERRORS\n"+
			"Unprocessed,03/06/2026,x,1,,\nSKIPPED,03/05/2026,x,1,,\"MANDATORY_NOT_FOUND-Company,City:DUPLICATE_DATA-Email\"\nADDED,03/04/2026,x,1,"+leadID+",\n"))
	var rows [][]string
	for _, day := range []string{"04", "05", "06", "07"} {
		rows = append(rows, []string{"Owner", "1", "Last_Name", "x", "Active", "true", "Born", "2026-03-" + day})
	}
	results := wiretest.RunJob(t, s.Connector, s.request(connectors.Insert, rows...))
	assert.Equal(t, []connectors.State{connectors.Applied, connectors.Refused, connectors.NotRun, connectors.InDoubt}, wiretest.States(results))
	assert.Equal(t, leadID, results[0].ID)
	assert.Equal(t, "Company, City", results[1].Fault.Column)

	upload, create := s.Sent[3], s.Sent[4]
	assert.Equal(t, []string{"upload.zohocloud.ca", "bulk-write", "7001"}, []string{upload.URL.Host, upload.Header.Get("feature"), upload.Header.Get("X-CRM-ORG")})
	assert.JSONEq(t, `{"operation":"insert","character_encoding":"UTF-8","ignore_empty":true,"resource":[{"type":"data","module":{"api_name":"Leads"},
		"file_id":"8","file_names":["rows.csv"],"ignore_empty":true,"field_mappings":[{"api_name":"Born","index":0},{"api_name":"Last_Name","index":1},
		{"api_name":"Active","index":2},{"api_name":"Owner","index":3,"find_by":"id"}]}]}`, create.Text)
}

func TestARelativeLinkToResultsMayBeOnTheDownloadHost(t *testing.T) {
	s := describing(t, connectors.Config{Region: "EU"}, leadFields)
	s.On("GET /write/9", 200, `{"status":"COMPLETED","result":{"download_url":"/v8/crm/org7001/bulk-write/9/9.zip"}}`).
		On("GET /9.zip", 404, `{"code":"INVALID_URL_PATTERN","status":"error"}`).
		On("GET /9.zip", 200, zipped(t, "Last_Name,Status,Record_Id,Errors\nx,added,"+leadID+",\n"))
	results, err := wiretest.JobResults(t, s.Connector, s.request(connectors.Insert, []string{"Last_Name", "x"}), "9")
	require.NoError(t, err)
	assert.Equal(t, []connectors.Result{{State: connectors.Applied, ID: leadID, Created: true}}, results)
	assert.Equal(t, []string{"www.zohoapis.eu", "download-accl.zoho.eu"}, []string{s.Sent[4].URL.Host, s.Sent[5].URL.Host})
}

func TestAJobWithoutUsableResults(t *testing.T) {
	s := leads(t)
	req := s.request(connectors.Insert, []string{"Last_Name", "x"})
	for counts, want := range map[string]connectors.State{
		`"added_count":0,"updated_count":0`: connectors.Refused, `"added_count":1,"updated_count":0`: connectors.InDoubt, ``: connectors.InDoubt,
	} {
		s.On("GET /write/9", 200, `{"status":"FAILED","resource":[{"file":{`+counts+`}}]}`)
		results, err := wiretest.JobResults(t, s.Connector, req, "9")
		require.NoError(t, err)
		assert.Equal(t, want, results[0].State)
	}
	s.On("GET /write/9", 200, `{"status":"COMPLETED","result":{"download_url":"https://example.com/9.zip"}}`)
	_, err := wiretest.JobResults(t, s.Connector, req, "9")
	assert.Equal(t, "FOREIGN_HOST", wiretest.Fault(t, err).Code)
}

func TestATokenInAJobsErrorIsHidden(t *testing.T) {
	s := leads(t)
	s.On("GET /write/9", 200, `{"status":"FAILED","resource":[{"message":"not for given-token"}]}`)
	results, err := wiretest.JobResults(t, s.Connector, s.request(connectors.Insert, []string{"Last_Name", "x"}), "9")
	require.NoError(t, err)
	assert.Contains(t, results[0].Fault.Message, "not for [hidden]")

	for _, line := range []string{"x,SKIPPED,,not for given-token", "x,not for given-token,,"} {
		s.On("GET /write/9", 200, `{"status":"COMPLETED","result":{"download_url":"/9.zip"}}`).
			On("GET /9.zip", 200, zipped(t, "Last_Name,STATUS,RECORD_ID,ERRORS\n"+line))
		results, err = wiretest.JobResults(t, s.Connector, s.request(connectors.Insert, []string{"Last_Name", "x"}), "9")
		require.NoError(t, err)
		assert.Contains(t, results[0].Fault.Message, "not for [hidden]")
		assert.NotContains(t, results[0].Fault.Error(), "given")
	}
}
