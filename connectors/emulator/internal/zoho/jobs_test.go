package zoho_test

import (
	"archive/zip"
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"mime/multipart"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/connectors/emulator/internal/jsontest"
)

const (
	jobs     = "/crm/bulk/v8/write"
	nameOnly = `"field_mappings":[{"api_name":"Name","index":0}]`
)

func upload(t *testing.T, c jsontest.Client, content string) string {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	part, err := form.CreateFormFile("file", "rows.zip")
	require.NoError(t, err)
	archive := zip.NewWriter(part)
	entry, err := archive.Create("rows.csv")
	require.NoError(t, err)
	_, err = io.WriteString(entry, content)
	require.NoError(t, errors.Join(err, archive.Close(), form.Close()))

	c = c.With("feature", "bulk-write").With("X-CRM-ORG", c.Get("/crm/v8/org").At("org.0.zgid"))
	return c.With("Content-Type", form.FormDataContentType()).Post("/crm/v8/upload", "%s", &body).At("details.file_id")
}

func create(c jsontest.Client, file, job, resource string) jsontest.Reply {
	return c.Post(jobs, `{%s,"resource":[{"type":"data","module":{"api_name":"Widgets"},"file_id":%q,"file_names":["rows.csv"],%s}]}`, job, file, resource)
}

func poll(c jsontest.Client, created jsontest.Reply) jsontest.Reply {
	return c.Get("%s/%s", jobs, created.At("details.id"))
}

func TestAJobWritesItsRowsAndReportsEach(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startModelled(t)
		account := seed(t, c, "Accounts", emulator.Record{"Account_Name": "A", "External_Id": "A1"})[0]
		old := seed(t, c, "Widgets", emulator.Record{"Name": "old", "External_Id": "K1", "Notes": "erased"})[0]
		file := upload(t, c, "key;name;notes;at;account\nK1;one;;;\nK2;two;\"a\r\nb\";03/04/2026 05:30:00;A1\nK3;;;2026-03-04;none\n")
		created := create(c, file, `"operation":"upsert","ignore_empty":true`, `"find_by":"External_Id","field_mappings":[{"api_name":"External_Id","index":0},
			{"api_name":"Name","index":1},{"api_name":"Notes","index":2},{"api_name":"Inspected_At","index":3},{"api_name":"Account","index":4,"find_by":"External_Id"}]`)
		require.Equal(t, 201, created.Status)
		time.Sleep(14 * time.Second)
		assert.Equal(t, `{"name":"rows.csv","status":"ADDED"}`, poll(c, created).At("resource.0.file"))
		time.Sleep(time.Second)
		done := poll(c, created)
		assert.JSONEq(t, `{"name":"rows.csv","status":"COMPLETED","added_count":1,"updated_count":1,"skipped_count":1,"total_count":3}`, done.At("resource.0.file"))

		records := c.Records("Widgets")
		assert.NotContains(t, records[0], "Notes", "ignore_empty is set in one place only")
		assert.Subset(t, records[1], emulator.Record{"Notes": "a\r\nb", "Inspected_At": "2026-03-04T00:00:00Z", "Account": account})

		packed := c.Get("%s", strings.TrimPrefix(done.At("result.download_url"), c.URL())).Body
		archive, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
		require.NoError(t, err)
		entry, err := archive.File[0].Open()
		require.NoError(t, err)
		rows, err := csv.NewReader(entry).ReadAll()
		require.NoError(t, err)
		assert.Equal(t, []string{"key", "name", "notes", "RECORD_ID", "STATUS", "ERRORS"}, rows[0])
		assert.ElementsMatch(t, [][]string{
			{"K1", "one", "", old, "UPDATED", ""},
			{"K2", "two", "a\nb", records[1]["id"], "ADDED", ""},
			{"K3", "", "", "", "SKIPPED", "INVALID_DATA-Inspected_At,Account:MANDATORY_NOT_FOUND-Name"},
		}, rows[1:])
		assert.Greater(t, c.Counters().Credits, 500)
	})
}

func TestJobsRunOneAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startModelled(t)
		file, huge := upload(t, c, "name\n"+strings.Repeat("w\n", 1000)), upload(t, c, "name\n"+strings.Repeat("w\n", 25_001))
		var created []jsontest.Reply
		for _, file := range []string{file, file, huge} {
			created = append(created, create(c, file, `"operation":"insert"`, nameOnly))
		}
		time.Sleep(15 * time.Second)
		assert.Equal(t, "IN PROGRESS, ADDED", poll(c, created[0]).At("status")+", "+poll(c, created[1]).At("status"))
		time.Sleep(4 * time.Second)
		assert.Equal(t, 2000, c.Count("Widgets"))
		assert.Equal(t, "FAILED", poll(c, created[2]).At("status"))
	})
}

func TestAJobOutlivesTheEmulator(t *testing.T) {
	config := emulator.Config{Provider: "zoho", Timing: emulator.Modelled, DataFile: filepath.Join(t.TempDir(), "org.db")}
	var created jsontest.Reply
	synctest.Test(t, func(t *testing.T) {
		c := jsontest.Start(t, config, authorization)
		created = create(c, upload(t, c, "name\nw\n"), `"operation":"insert"`, nameOnly)
	})
	synctest.Test(t, func(t *testing.T) {
		c := jsontest.Start(t, config, authorization)
		time.Sleep(time.Minute)
		assert.Equal(t, "1", poll(c, created).At("resource.0.file.added_count"))
	})
}

func TestJobsThatAreRefused(t *testing.T) {
	c := start(t)
	file := upload(t, c, "name,other\nw,x\n")
	with := func(mapping string) string { return `"field_mappings":[{"api_name":"Name","index":0},` + mapping + `]` }
	for _, test := range []struct{ file, operation, resource, want string }{
		{"7", "insert", nameOnly, "INVALID_FILE_ID"},
		{file, "delete", nameOnly, "INVALID_DATA"},
		{file, "upsert", nameOnly, "MANDATORY_NOT_FOUND"},
		{file, "upsert", `"find_by":"Name",` + nameOnly, "INVALID_FIELD"},
		{file, "insert", `"field_mappings":[{"api_name":"Notes","index":0}]`, "MANDATORY_FIELDS_NOT_MAPPED"},
		{file, "insert", with(`{"api_name":"Created_Time","index":1}`), "INVALID_FIELD"},
		{file, "insert", with(`{"api_name":"Notes","index":2}`), "COLUMN_INDEX_NOT_FOUND"},
		{file, "insert", with(`{"api_name":"Account","index":1}`), "MANDATORY_NOT_FOUND"},
		{file, "insert", with(`{"api_name":"Released_On","index":1,"format":"2006-01-02"}`), "INVALID_FORMAT"},
	} {
		assert.Equal(t, test.want, create(c, test.file, `"operation":"`+test.operation+`"`, test.resource).At("code"), test.resource)
	}
	assert.NotEmpty(t, c.Post("/crm/v8/upload", "").At("x_error"))
	assert.Equal(t, "RESOURCE_NOT_FOUND", c.Get(jobs+"/7").At("code"))
}
