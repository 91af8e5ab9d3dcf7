package salesforce_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/connectors/emulator/internal/shapetest"
)

func recorded(t testing.TB, file string) []byte { return shapetest.Recorded(t, "salesforce", file) }

func (r reply) resembles(file string, free ...string) {
	r.t.Helper()
	shapetest.Same(r.t, recorded(r.t, file), []byte(r.body), free...)
}

func TestDescribesMatchTheRecordings(t *testing.T) {
	o := start(t)
	o.do("GET", "sobjects", "").resembles("describe-global.json")
	type described struct {
		Fields []struct {
			Name, Label, Type, SoapType, RelationshipName                         string
			Length, Digits, Precision, Scale                                      int
			Createable, Updateable, Nillable, IDLookup, Filterable, Sortable      bool
			RestrictedPicklist, PolymorphicForeignKey, Unique, ExternalID, Custom bool
			ReferenceTo                                                           []string
		}
		ChildRelationships []struct {
			ChildSObject, Field, RelationshipName string
			CascadeDelete, RestrictedDelete       bool
		}
	}
	for _, object := range []string{"Account", "Contact", "Opportunity"} {
		file, got := "describe-"+strings.ToLower(object)+".json", o.do("GET", "sobjects/"+object+"/describe", "")
		// The recordings are of several API versions; the contact's has the newest keys, but no text default.
		got.resembles("describe-contact.json", "$.urls", "$.fields[].defaultValue")
		var real described
		require.NoError(t, json.Unmarshal(recorded(t, file), &real))
		ours := decode[described](got)
		for _, field := range ours.Fields {
			// The two opt-outs are standard fields that the recording lacks.
			if !field.Custom && field.Name != "DoNotCall" && field.Name != "HasOptedOutOfEmail" {
				assert.Contains(t, real.Fields, field, object)
			}
		}
		for _, child := range ours.ChildRelationships {
			if !strings.HasSuffix(child.ChildSObject, "__c") {
				assert.Contains(t, real.ChildRelationships, child, object)
			}
		}
	}
}

func TestDescribesAreConditional(t *testing.T) {
	o := start(t)
	since := o.do("GET", "sobjects/Account/describe", "").header.Get("Last-Modified")
	assert.Equal(t, 304, o.do("GET", "sobjects/Account/describe", "", "If-Modified-Since", since).status)
	require.NoError(t, o.AddColumn("Account", emulator.Column{Name: "New__c", Type: emulator.Text}))
	changed := o.do("GET", "sobjects/Account/describe", "", "If-Modified-Since", since)
	assert.Contains(t, changed.body, "New__c")

	o.do("POST", "composite", strings.Replace(composite(false, "GET sobjects"), `"body":null`,
		`"httpHeaders":{"If-Modified-Since":"`+changed.header.Get("Last-Modified")+`"}`, 1)).resembles("composite-subrequest-304.json")
}

func TestCollectionsMatchTheRecordings(t *testing.T) {
	o := start(t)
	created := o.insert("Contact", `"LastName":"A"`)
	created.resembles("collections-create-ok.json")
	o.upsert("Contact", "Email", `"Email":"b@example.com","LastName":"B"`).resembles("collections-upsert-mixed.json")
	o.query("SELECT Name FROM Accout").resembles("query-unknown-object-error.json")

	id := `"id":"` + created.results()[0].ID + `",`
	for file, got := range map[string]reply{
		"collections-empty-error.json":          o.insert("Contact"),
		"collections-update-no-id.json":         o.update("Contact", `"Title":"a"`, `"Title":"b"`),
		"collections-create-allornone.json":     o.do("POST", "composite/sobjects", allOrNone(records("Contact", `"Title":"a"`, `"LastName":"C"`))),
		"collections-update-unknown-field.json": o.do("PATCH", "composite/sobjects", allOrNone(records("Contact", id+`"Title":"a"`, id+`"unknownField_LastName":"b"`))),
		"composite-subrequest-404.json":         o.do("POST", "composite", strings.Replace(composite(false, "GET sobjects/Nope/describe"), "r0", "CCI__RefId__0__", 1)),
	} {
		assert.JSONEq(t, string(recorded(t, file)), got.body, file)
	}
	assert.Equal(t, 2, o.Count("Contact"))
	assert.NotContains(t, o.Records("Contact")[0], "Title")
}

func TestJobsMatchTheRecordings(t *testing.T) {
	bubble(t, emulator.Modelled, func(t *testing.T, o *org) {
		const upsert = `"object":"Opportunity","operation":"upsert","externalIdFieldName":"external_id__c"`
		created := o.do("POST", "jobs/ingest", "{"+upsert+"}")
		created.resembles("bulk-ingest-create.json")
		assert.Contains(t, created.body, `"apiVersion":66.0`)
		path := "jobs/ingest/" + decode[jobInfo](created).ID
		o.do("PUT", path+"/batches", "Name,StageName,external_id__c,CloseDate\nSample Deal,GENERATED,external-id-3,2003-04-987654321987654321\n", "Content-Type", "text/csv")
		o.do("PATCH", path, closeJob).resembles("bulk-ingest-close.json")
		o.do("GET", path, "").resembles("bulk-ingest-inprogress.json")
		failed := o.submit(upsert, "Nope\na\n")
		time.Sleep(time.Minute)
		o.do("GET", path, "").resembles("bulk-ingest-partial.json")
		o.do("GET", failed, "").resembles("bulk-ingest-failed.json")
		assert.Equal(t, strings.TrimSpace(string(recorded(t, "bulk-ingest-partial-failedResults.csv"))), strings.TrimSpace(o.do("GET", path+"/failedResults", "").body))
		o.do("POST", "jobs/query", `{"operation":"query","query":"SELECT Id FROM Account"}`).resembles("bulk-query-create.json")
	})
}
