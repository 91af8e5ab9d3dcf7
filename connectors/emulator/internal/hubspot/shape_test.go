package hubspot_test

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/connectors/emulator/internal/jsontest"
	"github.com/crmbulk/crmbulk/connectors/emulator/internal/shapetest"
)

// The properties that a write returns differ from one account to the next.
const properties = "$.results[].properties"

func TestRepliesHaveTheRecordedShapes(t *testing.T) {
	c := start(t)
	same := func(file string, r jsontest.Reply, free ...string) {
		t.Run(file, func(t *testing.T) {
			shapetest.Same(t, shapetest.Recorded(t, "hubspot", "body-"+file+".json"), r.Body, append(free, properties)...)
		})
	}
	firm := seed(t, c, "companies", emulator.Record{"name": "A"})[0]
	ids := seed(t, c, "contacts", emulator.Record{"email": "a@example.com"}, emulator.Record{})

	same("account-details", c.Get("/account-info/v3/details"))
	same("pipelines-deals", c.Get("/crm/v3/pipelines/deals"))
	same("schema-contacts", c.Get("/crm-object-schemas/v3/schemas/contacts"))
	// The recording has only two properties, neither of which refers to anything.
	same("properties-deals-sample", c.Get("/crm/v3/properties/deals"), "$.results[].referencedObjectType")
	same("unknown-object-type", c.Post("/crm/v3/objects/widgets/search", `{}`))

	same("create-ok", c.Post(contacts+"/batch/create", `{"inputs":[{"properties":{}}]}`))
	same("create-409", c.Post(contacts+"/batch/create", `{"inputs":[{"properties":{"email":"a@example.com"}}]}`))
	same("create-400-unknown-properties", c.Post(contacts+"/batch/create", `{"inputs":[{"properties":{"shoe":"9"}}]}`))
	// The recording's result was edited, and has lost its trace id.
	same("create-207-conflict", c.Post(contacts+"/batch/create",
		`{"inputs":[{"objectWriteTraceId":"0","properties":{"email":"a@example.com"}},{"objectWriteTraceId":"1","properties":{}}]}`), "$.results[].objectWriteTraceId")
	const two = `{"inputs":[{"id":%q,"properties":{}},{"id":%q,"properties":{}}]}`
	same("update-ok", c.Post(contacts+"/batch/update", two, ids[0], ids[1]))
	same("update-207-not-found", c.Post(contacts+"/batch/update", two, ids[0], "7"))
	same("update-400-duplicate-ids", c.Post(contacts+"/batch/update", two, "7", "7"))

	same("assoc-create-ok", c.Post(toCompanies+"/batch/create", `{"inputs":[{"from":{"id":%q},"to":{"id":%q},%s}]}`, ids[0], firm, primary))
	same("assoc-read-207", c.Post(toCompanies+"/batch/read", two, ids[0], ids[1]))
	same("assoc-create-207", c.Post("/crm/v4/associations/contacts/contacts/batch/create",
		`{"inputs":[{"from":{"id":%q},"to":{"id":%[1]q},%[2]s},{"from":{"id":%[1]q},"to":{"id":"x"},%[2]s}]}`,
		ids[0], `"types":[{"associationCategory":"HUBSPOT_DEFINED","associationTypeId":449}]`))
}

type exchange struct {
	Request struct {
		Method, URL string
		Body        json.RawMessage
	}
	Response struct {
		Status  int
		Headers map[string]string
		Body    json.RawMessage
	}
}

func exchanges(t *testing.T, name string) (recorded []exchange) {
	require.NoError(t, json.Unmarshal(shapetest.Recorded(t, "hubspot", "exchange-"+name+".json"), &recorded))
	return recorded
}

func TestRecordedRequestsGetTheRecordedAnswers(t *testing.T) {
	c := start(t)
	const recordedID = "23828159705"
	id := recordedID
	for _, name := range []string{"batch-create-10-shuffled", "search-page", "batch-archive", "get-by-email-404", "create-get-delete-404"} {
		for _, x := range exchanges(t, name) {
			address, err := url.Parse(x.Request.URL)
			require.NoError(t, err)
			r := c.Do(x.Request.Method, strings.Replace(address.RequestURI(), recordedID, id, 1), "%s", x.Request.Body)
			require.Equal(t, x.Response.Status, r.Status, name)
			if r.At("id") != "" {
				id = r.At("id")
			}
			for header := range x.Response.Headers {
				assert.NotEmpty(t, r.Header.Get(header), "%s: %s", name, header)
			}
			assert.Equal(t, x.Response.Headers["Content-Type"], r.Header.Get("Content-Type"), name)
			if x.Response.Body[0] != '{' {
				continue
			}
			// Records have had a url since these exchanges were recorded.
			free := []string{"$.url", "$.results[].url"}
			if r.Status == 201 {
				free = append(free, properties, "$.properties")
			}
			shapetest.Same(t, x.Response.Body, r.Body, free...)
		}
	}
}

func TestContactPropertiesAreTheRealOnes(t *testing.T) {
	type property struct {
		Name, Label, Type, FieldType, ReferencedObjectType string
		HasUniqueValue, ExternalOptions, Calculated        bool
		Options                                            []struct{ Label, Value string }
		ModificationMetadata                               struct{ ReadOnlyValue bool }
	}
	var recorded, ours struct{ Results []property }
	body, r := exchanges(t, "properties-contacts")[0].Response.Body, start(t).Get("/crm/v3/properties/contacts")
	shapetest.Same(t, body, r.Body)
	require.NoError(t, json.Unmarshal(body, &recorded))
	require.NoError(t, json.Unmarshal(r.Body, &ours))
	byName := map[string]property{}
	for _, p := range recorded.Results {
		byName[p.Name] = p
	}
	for _, p := range ours.Results {
		if p.Name != "external_id" {
			assert.Equal(t, byName[p.Name], p)
		}
	}
}
