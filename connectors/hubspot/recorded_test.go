package hubspot_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	c "github.com/crmbulk/crmbulk/connectors"
)

// body returns a recorded reply that was kept without its status.
func body(t *testing.T, status int, name string) reply {
	return reply{status: status, body: string(recording(t, "body-"+name))}
}

func recording(t *testing.T, name string) []byte {
	shared := os.Getenv("CRMBULK_SHARED")
	if shared == "" {
		t.Skip("set CRMBULK_SHARED to the folder that holds the recorded replies")
	}
	data, err := os.ReadFile(filepath.Join(shared, "services", "recorded", "hubspot", name+".json"))
	require.NoError(t, err)
	return data
}

// exchange returns the first reply of a recorded conversation.
func exchange(t *testing.T, name string) reply {
	var all []struct {
		Response struct {
			Status  int
			Headers map[string]string
			Body    json.RawMessage
		}
	}
	require.NoError(t, json.Unmarshal(recording(t, "exchange-"+name), &all))
	response := all[0].Response
	r := reply{status: response.Status, body: string(response.Body), header: http.Header{}}
	if strings.HasPrefix(r.body, `"`) {
		require.NoError(t, json.Unmarshal(response.Body, &r.body))
	}
	for name, value := range response.Headers {
		r.header.Set(name, value)
	}
	return r
}

func TestRecordedContactProperties(t *testing.T) {
	s := newStub(t)
	s.answer(exchange(t, "properties-contacts"), noSensitive)
	s.use("0-1")
	assert.Equal(t, "contacts", s.table.Name)
	assert.True(t, s.table.Key(s.column("email")).Unique)
	assert.Equal(t, []string{"createdate", "lastmodifieddate"}, c.Names(s.table.Stamps))
	assert.False(t, s.column("createdate").Creatable)
	assert.False(t, s.column("id").Creatable)
	assert.Equal(t, "owners", s.column("hubspot_owner_id").Targets[0].Table)
	assert.Equal(t, "subscriber", s.column("lifecyclestage").Options[0].Value)
	assert.Equal(t, c.Text, s.column("company").Type)
	assert.Equal(t, "companies", s.table.Lookup("Company").Targets[0].Table)

	// The names of all properties fit neither a search nor a URL.
	created := exchange(t, "batch-create-10-shuffled")
	for _, filter := range [][]c.Cond{nil, {s.cond("lastname", c.In, "User")}} {
		s.answer(created, created, body(t, 207, "assoc-read-207"))
		records := s.readAll(&c.Query{Table: s.table, Columns: s.table.Columns, Filter: filter})
		assert.Len(t, records, 10)
		assert.Less(t, len(s.calls[0]+s.bodies[0]), 3000)
		assert.Contains(t, s.bodies[1], `"lastname"`)
	}
}

func TestRecordedDealStages(t *testing.T) {
	s := newStub(t)
	properties := body(t, 200, "properties-deals-sample")
	s.answer(properties, noSensitive, body(t, 200, "pipelines-deals"))
	s.use("deals")
	stage, fault := c.Format{}.Convert(s.column("dealstage").Under("default"), c.TextInput("closed won"))
	assert.Nil(t, fault)
	assert.EqualValues(t, "closedwon", stage)
	assert.Equal(t, "pipeline", s.column("dealstage").OptionsUnder)

	s.answer(properties, noSensitive, exchange(t, "403-no-category"))
	s.use("deals")
	_, fault = c.Format{}.Convert(s.column("dealstage"), c.TextInput("closedwon"))
	assert.Nil(t, fault, "a property that lists no options accepts a valid stage")
}

func TestRecordedWrites(t *testing.T) {
	s := newStub(t)
	var rows []c.Row
	for i := range 10 {
		rows = append(rows, s.row("", fmt.Sprintf("email=Test%d@example.org", i+1)))
	}
	s.answer(exchange(t, "batch-create-10-shuffled"))
	ids := brief(s.send(c.Insert, "", rows...))
	assert.NotContains(t, ids, "?")
	assert.Equal(t, []string{"73183578358", "73183578356", "73183579325"}, ids[3:6])

	s.answer(body(t, 201, "create-ok"))
	assert.Equal(t, []string{"171596044870", "171596044869"}, brief(s.send(c.Insert, "", s.row("", "email=person3@example.com"), s.row("", "email=person2@example.com"))))
	s.answer(body(t, 207, "create-207-conflict"))
	assert.Equal(t, []string{"CONFLICT", "171596044870"}, brief(s.send(c.Insert, "", rows[0], s.row("", "email=person1@example.com"))))
	s.answer(body(t, 409, "create-409"), body(t, 409, "create-409"))
	assert.Equal(t, c.Sunk, s.fail(c.Insert, rows...).Kind)
	assert.Equal(t, c.Duplicate, s.send(c.Insert, "", rows[0])[0].Fault.Kind)
	s.answer(body(t, 400, "create-400-unknown-properties"))
	assert.EqualError(t, s.send(c.Insert, "", rows[0])[0].Fault,
		`first000name: Property "first000name" does not exist; Property "last000name" does not exist (PROPERTY_DOESNT_EXIST)`)

	named := func(id string) c.Row { return s.row(id, "firstname=A") }
	s.answer(body(t, 200, "update-ok"))
	assert.Equal(t, []string{"171591000199", "171591000198"}, brief(s.send(c.Update, "", named("171591000199"), named("171591000198"))))
	s.answer(body(t, 207, "update-207-not-found"))
	results := s.send(c.Update, "", named("unknownIdentifier888"), named("171591000199"), named("5"))
	assert.Equal(t, []string{"OBJECT_NOT_FOUND", "171591000199", "?"}, brief(results))
	assert.Equal(t, c.NotFound, results[0].Fault.Kind)
	s.answer(body(t, 400, "update-400-duplicate-ids"))
	assert.Equal(t, []int{1}, s.fail(c.Update, named("5"), named("123456")).Suspects)

	s.answer(exchange(t, "batch-archive"))
	assert.Equal(t, []string{"5"}, brief(s.send(c.Delete, "", s.row("5"))))
	assert.JSONEq(t, `{"inputs":[{"id":"5"}]}`, s.bodies[0])
}

func TestRecordedAssociations(t *testing.T) {
	s := newStub(t)
	links := body(t, 207, "assoc-read-207")
	s.answer(ok(`{"results":[{"id":"501"},{"id":"103107104018"}]}`), links)
	records := s.readAll(s.query("associated_company"))
	assert.Equal(t, []c.Value{"29022297485", c.Null}, []c.Value{records[0].Values[0], records[1].Values[0]})

	s.answer(links, body(t, 201, "assoc-create-ok"))
	assert.Equal(t, []string{"501", "211762804612"}, brief(s.step(s.row("501", "associated_company=29022297485"), s.row("211762804612", "associated_company=29013756946"))))
	s.answer(links, body(t, 207, "assoc-create-207"))
	results := s.step(s.row("211762804612", "associated_company=211762804612"), s.row("7", "associated_company=unknown_id_123456798"))
	assert.Contains(t, results[0].Fault.Message, "itself")
	assert.Contains(t, results[1].Fault.Message, "not a valid ID")
}

func TestRecordedSchema(t *testing.T) {
	s := newStub(t)
	s.answer(ok(`{"results":[` + body(t, 200, "schema-contacts").body + `]}`))
	tables, err := s.Tables(t.Context())
	require.NoError(t, err)
	assert.Contains(t, tables, c.TableName{Name: "CONTACT", Label: "Contacts"})
}

func TestRecordedRefusals(t *testing.T) {
	s := newStub(t)
	noScope := exchange(t, "403-missing-scopes")
	for _, tc := range []struct {
		table  string
		script []reply
		kind   c.FaultKind
		says   string
	}{
		{"contacts", []reply{noScope}, c.Denied, "scopes"},
		{"companies", []reply{exchange(t, "403-no-category")}, c.Denied, "companies-read"},
		{"cars", []reply{noScope}, c.NotFound, "crm.schemas.custom.read"},
		{"p_butterflies", []reply{noScope, body(t, 400, "unknown-object-type")}, c.NotFound, "butterflies"},
		{"contacts", []reply{exchange(t, "get-by-email-404")}, c.Denied, "a web page"},
	} {
		s.answer(tc.script...)
		_, err := s.Describe(t.Context(), tc.table)
		require.ErrorContains(t, err, tc.says)
		assert.Equal(t, tc.kind, c.AsFault(err).Kind)
	}
}

// meter keeps the last call and its usage.
type meter struct {
	call  c.Call
	usage c.Usage
}

func (m *meter) Admit(_ context.Context, call c.Call) (func(c.Usage), error) {
	m.call = call
	return func(u c.Usage) { m.usage = u }, nil
}

func TestRecordedLimits(t *testing.T) {
	s, m := newStub(t), &meter{}
	ctx := c.WithMeter(t.Context(), m)
	account := body(t, 200, "account-details")
	account.header = exchange(t, "batch-archive").header
	s.answer(account, account)
	org, err := s.Org(ctx)
	require.NoError(t, err)
	assert.Equal(t, "12345678", org.ID)
	assert.Equal(t, c.Rate{Requests: 100, Per: 10 * time.Second}, m.usage.Rate)
	assert.Equal(t, c.Known(99), m.usage.RateLeft)
	limits, err := s.Limits(ctx)
	require.NoError(t, err)
	assert.Equal(t, c.Limit{Name: "Daily API calls", Max: 250000, Remaining: 249833}, limits[0])

	s.answer(exchange(t, "search-page"))
	page, err := s.Read(ctx, s.query("email createdate", s.cond("lastname", c.In, "user")), "")
	require.NoError(t, err)
	assert.Equal(t, []c.Value{"test5@example.org", "2024-10-23T22:42:36.650Z"}, page.Records[0].Values)
	assert.Equal(t, page.Records[4].ID, page.Next)
	assert.Equal(t, c.Rate{Requests: 5, Per: time.Second}, s.Service().Rates[m.call.Pool])
	assert.Zero(t, m.usage.Rate)
	assert.True(t, m.usage.QuotaLeft.Known)
}
