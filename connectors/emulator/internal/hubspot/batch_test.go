package hubspot_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/connectors/emulator/internal/jsontest"
)

const (
	contacts  = "/crm/objects/2026-03/contacts"
	companies = "/crm/objects/2026-03/companies"
	widgets   = "/crm/objects/2026-03/2-1234"
)

func start(t testing.TB) jsontest.Client {
	return jsontest.Start(t, emulator.Config{Provider: "hubspot"}, "Bearer emulator")
}

func seed(t testing.TB, c jsontest.Client, table string, records ...emulator.Record) []string {
	t.Helper()
	ids, err := c.Seed(table, records...)
	require.NoError(t, err)
	return ids
}

func TestCreateAnswersOutOfOrderWithTraceIDs(t *testing.T) {
	c := start(t)
	r := c.Post(contacts+"/batch/create", `{"inputs":[%s]}`, jsontest.Repeat(100, `{"objectWriteTraceId":"%d","properties":{"email":"User%[1]d@Example.com"}}`))
	require.Equal(t, 201, r.Status)
	emails := r.All("results.*.properties.email")
	require.Len(t, emails, 100)
	for i, trace := range r.All("results.*.objectWriteTraceId") {
		assert.NotEqual(t, fmt.Sprint(i), trace)
		assert.Equal(t, "user"+trace+"@example.com", emails[i])
	}
	assert.Equal(t, 400, c.Post(contacts+"/batch/create", `{"inputs":[%s]}`, jsontest.Repeat(101, `{"properties":{"firstname":"%d"}}`)).Status)
	assert.Equal(t, 100, c.Count("contacts"))
}

func TestWhatFailsAWholeBatch(t *testing.T) {
	const good = `"objectWriteTraceId":"good","properties":{"city":"Oslo"}`
	for _, test := range []struct {
		name, op, first, second string
		status                  int
		message                 string
	}{
		{"bad value", "create", good, `"objectWriteTraceId":"bad","properties":{"email":"bo@"}`, 207, "INVALID_EMAIL"},
		{"bad value, no trace ids", "create", `"properties":{"city":"Oslo"}`, `"properties":{"shoe":"9"}`, 400, "PROPERTY_DOESNT_EXIST"},
		{"taken address", "create", good, `"objectWriteTraceId":"bad","properties":{"email":"A@example.com"}`, 207, "Existing ID: 30000000001"},
		{"taken address, no trace ids", "create", `"properties":{"city":"Oslo"}`, `"properties":{"email":"a@example.com"}`, 409, "Existing ID"},
		{"taken unique value", "create", good, `"objectWriteTraceId":"bad","properties":{"external_id":"a"}`, 400, "already has that value"},
		{"address twice", "create", `"objectWriteTraceId":"1","properties":{"city":"Oslo","email":"n@example.com"}`, `"objectWriteTraceId":"2","properties":{"email":"n@example.com"}`, 409, "already exists"},
		{"some trace ids", "create", good, `"properties":{}`, 400, "unique across the batch"},
		{"one trace id twice", "create", good, good, 400, "unique across the batch"},

		{"bad value", "update", `"id":"30000000001",` + good, `"id":"30000000002","objectWriteTraceId":"bad","properties":{"createdate":"1"}`, 400, "READ_ONLY_VALUE"},
		{"taken address", "update", `"id":"30000000001",` + good, `"id":"30000000002","objectWriteTraceId":"bad","properties":{"email":"a@example.com"}`, 400, "already has that value"},
		{"unknown id", "update", `"id":"A","idProperty":"external_id",` + good, `"id":"7","objectWriteTraceId":"bad","properties":{}`, 207, "Could not get some CONTACT"},
		{"id twice", "update", `"id":"30000000001",` + good, `"id":"30000000001","objectWriteTraceId":"bad","properties":{}`, 400, "Duplicate IDs"},
		{"by address", "update", `"id":"30000000001",` + good, `"id":"b@example.com","idProperty":"email","objectWriteTraceId":"bad","properties":{}`, 400, "non-unique"},
		{"by hs_object_id", "update", `"id":"30000000001",` + good, `"id":"30000000002","idProperty":"hs_object_id","objectWriteTraceId":"bad","properties":{}`, 400, "non-unique"},

		{"bad value", "upsert", `"id":"N","idProperty":"external_id",` + good, `"id":"B","idProperty":"external_id","objectWriteTraceId":"bad","properties":{"followercount":"x"}`, 207, "INVALID_INTEGER"},
		{"bad value by address", "upsert", `"id":"n@example.com","idProperty":"email",` + good, `"id":"b@example.com","idProperty":"email","objectWriteTraceId":"bad","properties":{"followercount":"x"}`, 400, "INVALID_INTEGER"},
		{"taken address", "upsert", `"id":"N","idProperty":"external_id",` + good, `"id":"B","idProperty":"external_id","objectWriteTraceId":"bad","properties":{"email":"a@example.com"}`, 409, "Existing ID"},
		{"key twice", "upsert", `"id":"n@example.com","idProperty":"email",` + good, `"id":"N@example.com","idProperty":"email","objectWriteTraceId":"bad","properties":{}`, 400, "Duplicate IDs"},
	} {
		t.Run(test.op+" "+test.name, func(t *testing.T) {
			c := start(t)
			seed(t, c, "contacts", emulator.Record{"email": "a@example.com", "external_id": "A"}, emulator.Record{"email": "b@example.com", "external_id": "B"})
			// Two inputs swap places, so the first of these is written before the second fails.
			r := c.Post(contacts+"/batch/"+test.op, `{"inputs":[{%s},{%s}]}`, test.second, test.first)
			assert.Equal(t, test.status, r.Status)
			assert.Contains(t, string(r.Body), test.message)
			assert.Equal(t, test.status == 207, len(c.Find("contacts", "city", "Oslo")) == 1, "whether the good row is written")
		})
	}
}

func TestUpsertTellsNewFromOldAndFollowsSecondaryAddresses(t *testing.T) {
	c := start(t)
	id := seed(t, c, "contacts", emulator.Record{"email": "main@example.com", "lastname": "Kept", "hs_additional_emails": "old@example.com"})[0]
	require.Equal(t, 200, c.Do("PUT", "/contacts/v1/secondary-email/"+id+"/email/Second@example.com", "").Status)

	r := c.Post(contacts+"/batch/upsert", `{"inputs":[
		{"id":"SECOND@example.com","idProperty":"email","objectWriteTraceId":"1","properties":{"city":"Oslo"}},
		{"id":"New@example.com","idProperty":"email","objectWriteTraceId":"2","properties":{}}]}`)
	assert.Equal(t, "new@example.com,main@example.com", r.At("results.*.properties.email"))
	assert.Equal(t, "true,false", r.At("results.*.new"))
	assert.Empty(t, r.All("results.*.objectWriteTraceId"))
	assert.Equal(t, "Kept", c.Find("contacts", "city", "Oslo")[0]["lastname"])
	assert.Equal(t, 409, c.Post(contacts, `{"properties":{"email":"old@example.com"}}`).Status)

	assert.Equal(t, 204, c.Post(contacts+"/batch/archive", `{"inputs":[{"id":%s},{"id":"7"}]}`, id).Status)
	assert.Equal(t, id, c.Get(contacts+"?archived=true").At("results.*.id"))
	assert.Equal(t, 201, c.Post(contacts, `{"properties":{"email":"old@example.com"}}`).Status)
}

func TestValues(t *testing.T) {
	c := start(t)
	for _, test := range []struct{ property, sent, want string }{
		{"external_id", "044", "044"},
		{"price", "0012345678901234567.50", "12345678901234567.5"},
		{"price", "1,5", "INVALID_INTEGER"},
		{"price", "1e3", "INVALID_INTEGER"},
		{"in_stock", "yes", "INVALID_OPTION"},
		{"color", "Deep Blue", "INVALID_OPTION"},
		{"regions", "west;north", "north;west"},
		{"released_on", "1933459200000", "2031-04-09"},
		{"released_on", "1933509900000", "INVALID_DATE"},
		{"released_on", "2026-02-30", "INVALID_LONG"},
		{"inspected_at", "2031-04-09T16:05:00.000+02:00", "2031-04-09T14:05:00Z"},
		{"inspected_at", "1933509900120", "2031-04-09T14:05:00.120Z"},
		{"notes", strings.Repeat("é", 65_537), "INVALID_LENGTH"},
		{"hubspot_owner_id", "5501", "INVALID_OPTION"},
		{"open_deals", "1", "READ_ONLY_VALUE"},
		{"Price", "1", "PROPERTY_DOESNT_EXIST"},
	} {
		r := c.Post(widgets, `{"properties":{"name":"w",%q:%q}}`, test.property, test.sent)
		assert.Equal(t, test.want, r.At("properties."+test.property)+r.At("errors.0.code"), "%s = %.40s", test.property, test.sent)
	}
	r := c.Post("/crm/objects/2026-09/p_widgets", `{"properties":{"name":"w","released_on":"1933509900000"}}`)
	assert.Equal(t, "2031-04-09", r.At("warnings.0.context.normalizedValue"))
}

func TestClearingAppendingAndTheLifecycle(t *testing.T) {
	c := start(t)
	widget := widgets + "/" + seed(t, c, "widgets", emulator.Record{"name": "w", "notes": "n", "color": "red", "regions": "south"})[0]
	c.Do("PATCH", widget, `{"properties":{"notes":"","color":null,"regions":";north"}}`)
	r := c.Get("%s?properties=notes,color,regions,price,typo", widget)
	assert.Contains(t, r.At("properties"), `"notes":"","price":null,"regions":"north;south"}`)
	assert.Equal(t, "red", r.At("properties.color"))

	seed(t, c, "contacts", emulator.Record{"email": "a@example.com"})
	for _, step := range [][2]string{{"customer", "customer"}, {"lead", "customer"}, {"", ""}, {"lead", "lead"}} {
		r := c.Do("PATCH", contacts+"/a@example.com?idProperty=email", `{"properties":{"lifecyclestage":%q}}`, step[0])
		assert.Equal(t, []string{step[1]}, r.All("properties.lifecyclestage"))
	}
}

func TestDealsNeedAStageOfTheirPipeline(t *testing.T) {
	c := start(t)
	create := func(properties string) jsontest.Reply {
		return c.Post("/crm/v3/objects/deals", `{"properties":{"dealname":"d",%s}}`, properties)
	}
	assert.Equal(t, 201, create(`"pipeline":"88001","dealstage":"88012"`).Status)
	assert.Equal(t, "INVALID_OPTION", create(`"pipeline":"88001","dealstage":"closedwon"`).At("errors.0.code"))
	assert.Equal(t, "pipeline", create(`"dealstage":"closedwon"`).At("context.properties.*"))
	assert.Equal(t, "name,domain", c.Post(companies, `{"properties":{"city":"Oslo"}}`).At("context.properties.*"))
	assert.Equal(t, 2, strings.Count(c.Get("/crm/pipelines/2026-09/deals").At("results.*.stages.*.label"), "Closed Won"))
}

func TestUsersTablesAndRules(t *testing.T) {
	c := start(t)
	require.NoError(t, c.AddTable(emulator.Table{Name: "cars", Columns: []emulator.Column{{Name: "vin", Type: emulator.Text, Unique: true}}}))
	c.Validate("cars", func(r emulator.Record) error { return map[string]error{"bad": errors.New("no such car")}[r["vin"]] })
	r := c.Post("/crm/v3/objects/p_cars/batch/upsert", `{"inputs":[
		{"id":"ok","idProperty":"vin","objectWriteTraceId":"1","properties":{}},{"id":"bad","idProperty":"vin","objectWriteTraceId":"2","properties":{}}]}`)
	assert.Equal(t, "ok", r.At("results.*.properties.vin"))
	assert.Equal(t, "no such car", r.At("errors.*.message"))
	assert.Equal(t, "widgets,cars", c.Get("/crm-object-schemas/2026-09/schemas").At("results.*.name"))
	assert.ErrorContains(t, c.AddColumn("cars", emulator.Column{Name: "Make", Type: emulator.Text}), "lower case")
}
