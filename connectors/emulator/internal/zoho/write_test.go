package zoho_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/connectors/emulator/internal/jsontest"
	"github.com/crmbulk/crmbulk/connectors/emulator/internal/shapetest"
)

const (
	authorization = "Zoho-oauthtoken emulator"
	leads         = "/crm/v8/Leads"
	widgets       = "/crm/v8/Widgets"
)

func start(t testing.TB) jsontest.Client {
	return jsontest.Start(t, emulator.Config{Provider: "zoho"}, authorization)
}

func seed(t testing.TB, c jsontest.Client, table string, records ...emulator.Record) []string {
	t.Helper()
	ids, err := c.Seed(table, records...)
	require.NoError(t, err)
	return ids
}

func TestStatusFollowsTheMixOfOutcomes(t *testing.T) {
	c := start(t)
	r := c.Post(leads, `{"data":[{"Last_Name":"A","External_Id":"K","Typo":1,"last_name":"x"}]}`)
	assert.Equal(t, 201, r.Status)
	id := r.At("data.0.details.id")

	r = c.Post(leads, `{"data":[{"Last_Name":"B"},{"Company":"x"},{"Last_Name":"C","External_Id":"k"},{"Email":"bo@"}]}`)
	assert.Equal(t, 207, r.Status)
	assert.Equal(t, "SUCCESS,MANDATORY_NOT_FOUND,DUPLICATE_DATA,MULTIPLE_OR_MULTI_ERRORS", r.At("data.*.code"))
	assert.Equal(t, "$.data[1].Last_Name", r.At("data.1.details.json_path"))
	assert.Equal(t, id, r.At("data.2.details.duplicate_record.id"))
	assert.Equal(t, "Email,Last_Name", r.At("data.3.details.errors.*.details.api_name"))

	r = c.Do("PUT", leads, `{"data":[{"City":"x"},{"id":"7"},{"id":%s},{"id":%[1]q,"Last_Name":null}]}`, id)
	assert.Equal(t, 400, r.Status)
	assert.Equal(t, "MANDATORY_NOT_FOUND,INVALID_DATA,INVALID_DATA,MANDATORY_NOT_FOUND", r.At("data.*.code"))

	assert.Equal(t, "LIMIT_EXCEEDED", c.Post(leads, `{"data":[%s]}`, jsontest.Repeat(101, `{"Last_Name":"%d"}`)).At("data.*.code"))
	assert.Equal(t, "record deleted,record not deleted", c.Do("DELETE", leads+"?ids="+id+","+id, "").At("data.*.message"))
	assert.Equal(t, 1, c.Count("Leads"))
}

func TestUpsertSearchOrder(t *testing.T) {
	for _, test := range []struct{ listed, name, key, serial, want string }{
		{``, "first", "new", "new", "update Name"},
		{``, "new", "K", "new", "update External_Id"},
		{`"Serial_Number"`, "first", "new", "new", "insert null"},
		{`"Serial_Number"`, "new", "k", "new", "update External_Id"},
		{`"Serial_Number"`, "new", "K", "S", "update Serial_Number"},
		{`"Name"`, "new", "new", "S", "update Serial_Number"},
		{`"Color"`, "first", "new", "new", "insert null"},
	} {
		c := start(t)
		seed(t, c, "Widgets", emulator.Record{"Name": "first", "External_Id": "K", "Serial_Number": "S", "Color": "Red"})
		r := c.Post(widgets+"/upsert", `{"duplicate_check_fields":[%s],"data":[{"Name":%q,"External_Id":%q,"Serial_Number":%q,"Color":"Red"}]}`,
			test.listed, test.name, test.key, test.serial)
		assert.Equal(t, 200, r.Status)
		assert.Equal(t, test.want, r.At("data.0.action")+" "+r.At("data.0.duplicate_field"), "%+v", test)
	}
}

func TestValues(t *testing.T) {
	c := start(t)
	for _, test := range []struct{ field, sent, want string }{
		{"Serial_Number", `"044"`, `"044"`},
		{"Serial_Number", `44`, `"expected_data_type":"text"`},
		{"Notes", `"` + strings.Repeat("é", 2001) + `"`, `"maximum_length":2000`},
		{"Hotline", `"030/123"`, `"expected_data_type":"phone"`},
		{"Quantity", `115056052`, `115056052`},
		{"Quantity", `1150560520`, `"maximum_length":9`},
		{"Quantity", `"1"`, `"expected_data_type":"integer"`},
		{"Barcode", `"123456789012345678"`, `"123456789012345678"`},
		{"Price", `1234567890123456.70`, `1234567890123456.7`},
		{"Price", `1.005`, `"maximum_decimal_place":2`},
		{"In_Stock", `null`, `false`},
		{"Released_On", `"2026-02-30"`, `"expected_data_type":"date"`},
		{"Inspected_At", `"2026-03-04T09:15:00+00:00"`, `"2026-03-04T14:45:00+05:30"`},
		{"Inspected_At", `"2026-03-04T09:15:00Z"`, `"2026-03-04T14:45:00+05:30"`},
		{"Inspected_At", `"2026-03-04T09:15:00.123+00:00"`, `"expected_data_type":"datetime"`},
		{"Color", `"Blue"`, `"Deep Blue"`},
		{"Color", `"Teal"`, `"Teal"`},
		{"Regions", `["North","West"]`, `["North","West"]`},
		{"Regions", `"North;West"`, `"expected_data_type":"jsonarray"`},
		{"Account", `"6100200000001000001"`, `"expected_data_type":"jsonobject"`},
		{"Account", `{"id":"7"}`, `"json_path":"$.data[0].Account"`},
		{"Owner", `{"id":"6100200000000486002"}`, `{"email":"sales@example.com","id":"6100200000000486002","name":"Sales Rep"}`},
		{"Stock_Value", `5`, `null`},
	} {
		r := c.Post(widgets, `{"data":[{"Name":"w",%q:%s}]}`, test.field, test.sent)
		want := test.want
		if r.Status == 201 {
			r, want = c.Get("%s/%s?fields=%s", widgets, r.At("data.0.details.id"), test.field), `"`+test.field+`":`+want+`,`
		}
		assert.Contains(t, string(r.Body), want, "%s = %.40s", test.field, test.sent)
	}
}

func TestOnlyNullClearsAndListsAppendOnRequest(t *testing.T) {
	c := start(t)
	id := seed(t, c, "Widgets", emulator.Record{"Name": "w", "Notes": "n", "Color": "Red", "Regions": "North"})[0]
	c.Do("PUT", widgets, `{"data":[{"id":%q,"Notes":"","Color":null,"Regions":["East"],"$append_values":{"Regions":true}}]}`, id)
	r := c.Records("Widgets")[0]
	assert.Equal(t, []string{"n", "", "North;East"}, []string{r["Notes"], r["Color"], r["Regions"]})
	c.Do("PUT", widgets, `{"data":[{"id":%q,"Regions":[]}]}`, id)
	assert.NotContains(t, c.Records("Widgets")[0], "Regions")
}

func TestExternalFields(t *testing.T) {
	c := start(t)
	const contacts = "/crm/v8/Contacts"
	account := seed(t, c, "Accounts", emulator.Record{"Account_Name": "A", "Erp_Id": "A-3"})[0]
	id := c.Post(contacts+"/upsert", `{"duplicate_check_fields":["Erp_Id"],"data":[{"Erp_Id":"C-17","Last_Name":"L"}]}`).At("data.0.details.id")

	const update = `{"data":[{"Erp_Id":"C-17","Account_Name":{"Erp_Id":"A-3"}}]}`
	assert.Equal(t, "MANDATORY_NOT_FOUND", c.Do("PUT", contacts, update).At("data.0.code"))
	assert.Equal(t, "INVALID_DATA", c.With("X-EXTERNAL", "Contacts.External_Id").Do("PUT", contacts, update).At("code"))
	r := c.With("X-EXTERNAL", "Contacts.Erp_Id,Contacts.Account_Name.Erp_Id").Do("PUT", contacts, update)
	assert.Equal(t, id+" C-17", r.At("data.0.details.id")+" "+r.At("data.0.details.Erp_Id"))
	assert.Equal(t, account, c.Records("Contacts")[0]["Account_Name"])

	r = c.With("X-EXTERNAL", "Contacts.Erp_Id").Do("DELETE", contacts+"?ids=C-17,C-18", "")
	assert.Equal(t, "SUCCESS,INVALID_DATA", r.At("data.*.code"))
}

func TestAnEmptyTriggerListSkipsAutomation(t *testing.T) {
	c := start(t)
	require.NoError(t, c.AddTable(emulator.Table{Name: "Cars"}))
	c.Validate("Cars", func(emulator.Record) error { return errors.New("no cars today") })
	assert.Equal(t, "no cars today", c.Post("/crm/v8/Cars", `{"data":[{"Name":"A"}]}`).At("data.0.message"))
	assert.Equal(t, 201, c.Post("/crm/v8/Cars", `{"data":[{"Name":"A"}],"trigger":[]}`).Status)
}

func TestRepliesHaveTheRecordedShapes(t *testing.T) {
	c := start(t)
	same := func(file string, r jsontest.Reply, free ...string) {
		t.Run(file, func(t *testing.T) { shapetest.Same(t, shapetest.Recorded(t, "zoho", file+".json"), r.Body, free...) })
	}
	inserted := c.Post("/crm/v8/Contacts", `{"data":[{"Last_Name":"A"}]}`)
	same("insert-success", inserted)
	same("update-success", c.Do("PUT", "/crm/v8/Contacts", `{"data":[{"id":%q}]}`, inserted.At("data.0.details.id")))
	same("get-records-contacts", c.Get("/crm/v8/Contacts?fields=Full_Name,Assistant,Created_Time,Created_By"))
	same("error-invalid-module", c.Get("/crm/v8/leads?fields=Email"))
	same("error-invalid-module-fields", c.Get("/crm/v8/settings/fields?module=Arsenal"))
	// The recording has no lookup and no unique field, and its only picklist is the special Stage.
	same("fields-deals", c.Get("/crm/v8/settings/fields?module=Deals"), "$.fields[].lookup", "$.fields[].unique", "$.fields[].pick_list_values")
}
