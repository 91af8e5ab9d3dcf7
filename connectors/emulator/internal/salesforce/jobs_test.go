package salesforce_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

type jobInfo struct {
	ID, State, ErrorMessage                     string
	NumberRecordsProcessed, NumberRecordsFailed int
}

const closeJob = `{"state":"UploadComplete"}`

// submit creates, fills and closes a job, and returns its path.
func (o *org) submit(members, file string) string {
	path := "jobs/ingest/" + decode[jobInfo](o.do("POST", "jobs/ingest", "{"+members+"}")).ID
	require.Equal(o.t, 201, o.do("PUT", path+"/batches", file, "Content-Type", "text/csv").status)
	require.Equal(o.t, "UploadComplete", decode[jobInfo](o.do("PATCH", path, closeJob)).State)
	return path
}

// poll reads a job's state once the emulator has done all that it can for now.
func (o *org) poll(path string) jobInfo {
	synctest.Wait()
	return decode[jobInfo](o.do("GET", path, ""))
}

func (o *org) lines(path string) []string {
	return strings.Split(strings.TrimSuffix(o.do("GET", path, "").body, "\n"), "\n")
}

func bubble(t *testing.T, timing emulator.Timing, test func(*testing.T, *org)) {
	synctest.Test(t, func(t *testing.T) { test(t, inMemory(t, emulator.Config{Timing: timing})) })
}

func TestJobEchoesAreNormalised(t *testing.T) {
	bubble(t, emulator.Instant, func(t *testing.T, o *org) {
		id := o.seed("Sample__c", emulator.Record{"External_Id__c": "k", "Text__c": "old", "Name": "kept"})[0]
		path := o.submit(`"object":"Sample__c","operation":"upsert","externalIdFieldName":"External_Id__c"`,
			"External_Id__c,Name,Text__c,Number__c,Date_Time__c,Long_Text__c\n"+
				"k,,#N/A,25000000,2026-03-09T14:05:00.123456+01:00,\"a,\"\"b\"\"\nc\"\n"+
				"bad,,,1,soon,\n")
		assert.Equal(t, jobInfo{ID: path[12:], State: "JobComplete", NumberRecordsProcessed: 2, NumberRecordsFailed: 1}, o.poll(path))
		assert.Equal(t, `"sf__Id","sf__Created",External_Id__c,Name,Text__c,Number__c,Date_Time__c,Long_Text__c`+"\n"+
			`"`+id+`","false","k","","","2.5E7","2026-03-09T13:05:00.123Z","a,""b""`+"\nc\"\n", o.do("GET", path+"/successfulResults/", "").body)
		assert.Equal(t, `"","INVALID_FIELD:Failed to deserialize field at col 4. Due to, 'soon' is not a valid value for the type xsd:dateTime:Date_Time__c --",`+
			`"bad","","","1.0","soon",""`, o.lines(path + "/failedResults")[1])
		saved := o.Records("Sample__c")[0]
		assert.Subset(t, saved, emulator.Record{"Name": "kept", "Long_Text__c": "a,\"b\"\nc"})
		assert.NotContains(t, saved, "Text__c")
	})
}

func TestFaultsOfAFileShowOnlyOnPolling(t *testing.T) {
	bubble(t, emulator.Instant, func(t *testing.T, o *org) {
		for file, want := range map[string]string{
			"LastName,Row\na,1\n":                  "Field name not found : Row",
			"\ufeffLastName\na\n":                  "Field name not found",
			"LastName,Account:Account.Id\na,\n":    "Field name not found",
			"LastName,Owner.Email\na,\n":           "Field name not found",
			"LastName,Address\na,\n":               "not supported",
			"LastName\r\na\r\n":                    "LineEnding is invalid",
			"LastName\n\"a\r\nb\"\n":               "LineEnding is invalid",
			"LastName,Title\na, \"b\"\n":           "unescaped quote",
			"LastName\n\"a\n":                      "EOF reached",
			"LastName,Title\na\n":                  "has 1 values",
			"Title\n" + strings.Repeat("x", 2<<17): "max size",
		} {
			info := o.poll(o.submit(`"object":"Lead","operation":"insert"`, file))
			assert.Equal(t, "Failed", info.State)
			assert.Contains(t, info.ErrorMessage, want)
		}
		o.poll(o.submit(`"object":"Lead","operation":"insert","columnDelimiter":"PIPE","lineEnding":"CRLF"`,
			"LastName|Company|User:Owner.Email\r\n\"a\r\nb\"|c,d|sales@example.com"))
		assert.Subset(t, o.Records("Lead")[0], emulator.Record{"LastName": "a\r\nb", "Company": "c,d", "OwnerId": o.Records("User")[1]["Id"]})
	})
}

func accountFile(n int) string {
	return "Name\n" + strings.Join(numbered(n, func(i int) string { return fmt.Sprintf("%05d", i) }), "\n")
}

const insertAccounts = `"object":"Account","operation":"insert"`

func TestBatchesRunSideBySideByTheCostModel(t *testing.T) {
	bubble(t, emulator.Modelled, func(t *testing.T, o *org) {
		path := o.submit(insertAccounts, accountFile(10_400))
		// After the fixed 9 s, both batches take 400 × 1.4 ms × 1.05, and the longer one 9,600 × 1.4 ms more.
		time.Sleep(9*time.Second + 587*time.Millisecond)
		assert.Equal(t, 400, o.Count("Account"))
		time.Sleep(13440 * time.Millisecond)
		assert.Equal(t, 10_200, o.Count("Account"))
		assert.Equal(t, "JobComplete", o.poll(path).State)
		assert.False(t, slices.IsSorted(o.lines(path + "/successfulResults")[1:100]))
	})
}

func TestAnAbortedJobKeepsWhatItCommitted(t *testing.T) {
	bubble(t, emulator.Modelled, func(t *testing.T, o *org) {
		path := o.submit(insertAccounts, accountFile(1000))
		assert.Equal(t, "400 INVALIDJOBSTATE", o.do("GET", path+"/successfulResults", "").refusal())
		time.Sleep(9200 * time.Millisecond)
		o.do("PATCH", path, `{"state":"Aborted"}`)
		time.Sleep(time.Minute)
		assert.Equal(t, "Aborted", o.poll(path).State)
		assert.Equal(t, []int{200, 201, 801}, []int{o.Count("Account"), len(o.lines(path + "/successfulResults")), len(o.lines(path + "/unprocessedrecords"))})
		assert.Equal(t, "400 INVALIDJOBSTATE", o.do("PATCH", path, `{"state":"Aborted"}`).refusal())
		assert.Equal(t, 204, o.do("DELETE", path, "").status)
		assert.Equal(t, "404 NOT_FOUND", o.do("GET", path, "").refusal())
	})
}

func TestJobRules(t *testing.T) {
	bubble(t, emulator.Instant, func(t *testing.T, o *org) {
		path := "jobs/ingest/" + decode[jobInfo](o.do("POST", "jobs/ingest", "{"+insertAccounts+"}")).ID
		o.do("PUT", path+"/batches", "Name\na", "Content-Type", "text/csv")
		assert.Contains(t, o.do("PUT", path+"/batches", "Name\nb", "Content-Type", "text/csv").body, "Found multiple contents")
		assert.Equal(t, "400 INVALIDJOBSTATE", o.do("DELETE", path, "").refusal())

		const hardDelete = `"object":"Account","operation":"hardDelete"`
		assert.Equal(t, "400 FEATURENOTENABLED", o.do("POST", "jobs/ingest", "{"+hardDelete+"}").refusal())
		o.set("HardDelete", "true")
		o.poll(o.submit(hardDelete, "Id\n"+o.seedAccounts(1)[0]))
		assert.Zero(t, decode[page](o.do("GET", "queryAll?q=SELECT+Id+FROM+Account", "")).TotalSize)

		form := "--b\r\nContent-Disposition: form-data; name=\"job\"\r\n\r\n{" + insertAccounts + "}\r\n" +
			"--b\r\nContent-Disposition: form-data; name=\"content\"; filename=\"content\"\r\n\r\nName\nOne\r\n--b--"
		oneShot := decode[jobInfo](o.do("POST", "jobs/ingest", form, "Content-Type", "multipart/form-data; boundary=b"))
		assert.Equal(t, "UploadComplete", oneShot.State)
		assert.Equal(t, 1, o.poll("jobs/ingest/"+oneShot.ID).NumberRecordsProcessed)
	})
}

func TestQueryJob(t *testing.T) {
	bubble(t, emulator.Instant, func(t *testing.T, o *org) {
		o.seedAccounts(3)
		path := "jobs/query/" + decode[jobInfo](o.do("POST", "jobs/query", `{"operation":"query","query":"SELECT name, parent.site FROM Account ORDER BY Name"}`)).ID
		require.Equal(t, 3, o.poll(path).NumberRecordsProcessed)
		first := o.do("GET", path+"/results?maxRecords=2", "")
		assert.Equal(t, "2", first.header.Get("Sforce-NumberOfRecords"))
		last := o.do("GET", path+"/results?locator="+first.header.Get("Sforce-Locator"), "")
		assert.Equal(t, "\"Name\",\"Parent.Site\"\n\"Account 2\",\"\"\n", last.body)
		assert.Equal(t, "null", last.header.Get("Sforce-Locator"))
		assert.Equal(t, 409, o.do("GET", "/services/data/v60.0/"+path+"/results", "").status)
		assert.Equal(t, 400, o.do("POST", "jobs/query", `{"operation":"query","query":"SELECT BillingAddress FROM Account"}`).status)
	})
}
