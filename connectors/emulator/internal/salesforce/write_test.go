package salesforce_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

func TestValuesComeBackInSalesforcesSpelling(t *testing.T) {
	o := start(t)
	for _, c := range []struct{ field, sent, read string }{
		{"Text__c", `"  044 é\"\\ "`, `"044 é\"\\"`},
		{"Text__c", `""`, `null`},
		{"Long_Text__c", `"a\r\nb"`, `"a\r\nb"`},
		{"Email__c", `"A@Example.com"`, `"a@example.com"`},
		{"Integer__c", `115056052`, `115056052`},
		{"Long__c", `999999999999999999`, `999999999999999999`},
		{"Number__c", `12345000`, `1.2345E7`},
		{"Number__c", `-0.00051`, `-5.0E-4`},
		{"Number__c", `0`, `0.0`},
		{"Currency__c", `1e2`, `100.0`},
		{"Currency__c", `1234.567`, `1234.57`},
		{"Checkbox__c", `true`, `true`},
		{"Date__c", `"2026-03-09"`, `"2026-03-09"`},
		{"Date_Time__c", `"2026-03-09T14:05:00.987654+02:00"`, `"2026-03-09T12:05:00.000+0000"`},
		{"Time__c", `"14:05:00.25Z"`, `"14:05:00.250Z"`},
		{"Multi_Picklist__c", `"red;blue"`, `"red;blue"`},
		{"File__c", `"aGk="`, `"aGk="`},
	} {
		saved := o.insert("Sample__c", fmt.Sprintf("%q:%s", strings.ToLower(c.field), c.sent)).results()[0]
		assert.Contains(t, o.do("GET", "sobjects/Sample__c/"+saved.ID+"?fields="+c.field, "").body, fmt.Sprintf("%q:%s}", c.field, c.read))
	}
}

func TestBadValuesFailTheirRow(t *testing.T) {
	o := start(t)
	user := o.Records("User")[2]["Id"]
	for member, code := range map[string]string{
		`"Code__c":"` + strings.Repeat("é", 40) + `"`: "ok",
		`"Code__c":"` + strings.Repeat("é", 41) + `"`: "STRING_TOO_LONG",
		`"Percent__c":1000`:                           "NUMBER_OUTSIDE_VALID_RANGE",
		`"Email__c":"nobody"`:                         "INVALID_EMAIL_ADDRESS",
		`"Picklist__c":"Red"`:                         "INVALID_OR_NULL_FOR_RESTRICTED_PICKLIST",
		`"Checkbox__c":null`:                          "INVALID_TYPE_ON_FIELD_IN_RECORD",
		`"Date__c":"1600-01-01"`:                      "FIELD_INTEGRITY_EXCEPTION",
		`"Account__c":"` + user + `"`:                 "MALFORMED_ID",
		`"Account__c":"001qx00000aB3cDIAS"`:           "MALFORMED_ID",
		`"Account__c":"001Qx00000aB3cDIAS"`:           "INVALID_CROSS_REFERENCE_KEY",
		`"OwnerId":"` + user + `"`:                    "INACTIVE_OWNER_OR_USER",
		`"Location__c":{"latitude":1}`:                "INVALID_FIELD_FOR_INSERT_UPDATE",
	} {
		assert.Equal(t, "ok "+code, o.insert("Sample__c", `"Name":"good"`, member).outcomes(), member)
	}
}

func TestSomeFaultsSinkTheWholeRequest(t *testing.T) {
	o := start(t)
	for member, want := range map[string]string{
		`"Date__c":"2026-02-30"`:               "400 JSON_PARSER_ERROR",
		`"Date__c":""`:                         "400 JSON_PARSER_ERROR",
		`"Date__c":"2026-03-09T00:00:00Z"`:     "400 JSON_PARSER_ERROR",
		`"Date_Time__c":"2026-03-09T00:00:00"`: "400 JSON_PARSER_ERROR",
		`"Integer__c":1.5`:                     "400 JSON_PARSER_ERROR",
		`"Number__c":1e999999999`:              "400 JSON_PARSER_ERROR",
		`"Name":"a","name":"b"`:                "400 JSON_PARSER_ERROR",
		`"Nope__c":1`:                          "400 INVALID_FIELD",
		`"Account__r":null`:                    "400 INVALID_FIELD",
		`"Owner":{"Email":"a@example.com"}`:    "400 INVALID_FIELD",
	} {
		assert.Equal(t, want, o.insert("Sample__c", `"Name":"good"`, member).refusal(), member)
	}
	assert.Equal(t, "400 EXCEEDED_ID_LIMIT", o.insert("Sample__c", slices.Repeat([]string{`"Name":"a"`}, 201)...).refusal())
	assert.Zero(t, o.Count("Sample__c"))
}

func TestUpsert(t *testing.T) {
	o := start(t)
	first := o.upsert("Account", "External_Id__c", `"External_Id__c":"A-1","Name":"One","Site":"x"`).results()[0]
	again := o.upsert("account", "external_id__c", `"External_Id__c":"a-1","Site":null`).results()[0]
	assert.Equal(t, []any{true, false, first.ID}, []any{first.Created, again.Created, again.ID})
	assert.Equal(t, "One", o.Records("Account")[0]["Name"])
	assert.NotContains(t, o.Records("Account")[0], "Site")

	assert.Equal(t, "DUPLICATE_VALUE ok DUPLICATE_VALUE MISSING_ARGUMENT", o.upsert("Account", "External_Id__c",
		`"External_Id__c":"b","Name":"B"`, `"External_Id__c":"c","Name":"C"`, `"External_Id__c":"B","Name":"B"`, `"Name":"D"`).outcomes())
	assert.Equal(t, "ok NOT_FOUND", o.upsert("Account", "External_Id__c?updateOnly=true", `"External_Id__c":"c"`, `"External_Id__c":"z","Name":"Z"`).outcomes())
	assert.Equal(t, "DUPLICATE_VALUE", o.insert("Account", `"External_Id__c":"C","Name":"C"`).outcomes())
	assert.Equal(t, "404 NOT_FOUND", o.upsert("Account", "Name", `"Name":"C"`).refusal())
	assert.True(t, o.upsert("Account", "Id", `"Id":null,"Name":"E"`).results()[0].Created)

	o.seed("Contact", emulator.Record{"LastName": "A", "Email": "a@example.com"}, emulator.Record{"LastName": "B", "Email": "a@example.com"})
	assert.Equal(t, "DUPLICATE_EXTERNAL_ID", o.upsert("Contact", "Email", `"Email":"A@example.com"`).outcomes())
}

func TestUpdatesOfOneRecordBuildOnEachOther(t *testing.T) {
	o := start(t)
	id := o.seed("Account", emulator.Record{"Name": "A"})[0]
	rows := append([]string{`"id":"` + id[:15] + `","Sic":"1"`}, numbered(12, func(i int) string { return fmt.Sprintf(`"id":%q,"Site":"%d"`, id, i) })...)
	assert.Equal(t, strings.Repeat("ok ", 12)+"DUPLICATE_VALUE", o.update("Account", rows...).outcomes())
	assert.Subset(t, o.Records("Account")[0], emulator.Record{"Sic": "1", "Site": "10"})
	refused := o.update("Account", `"id":"`+id+`","Name":null`)
	assert.Equal(t, "REQUIRED_FIELD_MISSING", refused.outcomes())
	assert.Equal(t, id, refused.results()[0].ID, "an id is no sign of success")
}

func TestParentsByKey(t *testing.T) {
	o := start(t)
	assert.Equal(t, "ok INVALID_FIELD", o.insert("Account", `"Name":"P","External_Id__c":"p"`, `"Name":"C","Parent":{"External_Id__c":"p"}`).outcomes(),
		"a parent in the same call does not exist yet")
	id := o.Records("Account")[0]["Id"]
	assert.Equal(t, "ok INVALID_FIELD INVALID_FIELD", o.insert("Sample__c",
		`"Account__r":{"External_Id__c":"P"},"Owner":{"attributes":{"type":"User"},"Email":"sales@example.com"}`,
		`"Account__r":{"Name":"P"}`, `"Account__r":{"External_Id__c":"p"},"Account__c":"`+id+`"`).outcomes())
	assert.Subset(t, o.Records("Sample__c")[0], emulator.Record{"Account__c": id, "OwnerId": o.Records("User")[1]["Id"]})

	o.seed("Sample__c", emulator.Record{"External_Id__c": "s"})
	const part = `"External_Id__c":"1","Sample__r":{"External_Id__c":"s"}`
	assert.Equal(t, "ok", o.upsert("Sample_Part__c", "External_Id__c", part).outcomes())
	assert.Equal(t, "INVALID_FIELD_FOR_INSERT_UPDATE", o.upsert("Sample_Part__c", "External_Id__c", part).outcomes())
}

func TestDeletesCascadeOrAreRestricted(t *testing.T) {
	o := start(t)
	ids := o.seed("Account", emulator.Record{"Name": "Free"}, emulator.Record{"Name": "Held"})
	o.seed("Account", emulator.Record{"Name": "Child", "ParentId": ids[0]})
	contact := o.seed("Contact", emulator.Record{"LastName": "C", "AccountId": ids[0]})[0]
	o.seed("Case", emulator.Record{"AccountId": ids[1]})

	assert.Equal(t, "ok DELETE_FAILED ENTITY_IS_DELETED MALFORMED_ID",
		o.do("DELETE", "composite/sobjects?ids="+strings.Join(append(ids, contact, "x"), ","), "").outcomes())
	assert.Zero(t, o.Count("Contact"))
	assert.NotContains(t, o.Find("Account", "Name", "Child")[0], "ParentId")
	assert.Contains(t, o.do("GET", "queryAll?q=SELECT+IsDeleted+FROM+Contact", "").body, contact+`"},"IsDeleted":true`)
}

func TestDuplicateRules(t *testing.T) {
	o := start(t)
	const person = `"LastName":"Okafor","Email":"o@example.com"`
	allowed := func() string {
		return o.do("POST", "composite/sobjects", records("Contact", person), "Sforce-Duplicate-Rule-Header", "includeRecordDetails=false; allowSave=true").outcomes()
	}
	assert.Equal(t, "ok ok", o.insert("Contact", person, person).outcomes())
	assert.Equal(t, "DUPLICATES_DETECTED ok", o.insert("Contact", person, `"LastName":"Okafor"`).outcomes())
	assert.Equal(t, "ok", allowed())
	o.set("DuplicateRules", "block")
	assert.Equal(t, "DUPLICATES_DETECTED", allowed())
	o.set("DuplicateRules", "off")
	assert.Equal(t, "ok", o.insert("Contact", person).outcomes())
	o.set("DuplicateRules", "of")
	assert.Contains(t, o.insert("Contact", person).body, "Setup.DuplicateRules")
}

func TestAssignmentRulesOverwriteTheOwnerUnlessTurnedOff(t *testing.T) {
	o := start(t)
	user := o.Records("User")[1]["Id"]
	id := o.do("POST", "composite/sobjects", records("Case", `"OwnerId":"`+user+`"`), "Sforce-Auto-Assign", "FALSE").results()[0].ID
	assert.Equal(t, user, o.Records("Case")[0]["OwnerId"])
	o.update("Case", `"id":"`+id+`","Subject":"s"`)
	assert.Equal(t, o.Records("Group")[0]["Id"], o.Records("Case")[0]["OwnerId"])
}

func TestAuditFieldsNeedThePermissionAndAnInsert(t *testing.T) {
	o := start(t)
	const old = `"Name":"Old","External_Id__c":"o","CreatedDate":"2001-02-03T04:05:06Z"`
	assert.Equal(t, "INVALID_FIELD_FOR_INSERT_UPDATE", o.insert("Account", old).outcomes())
	o.set("SetAuditFields", "true")
	assert.Equal(t, "INVALID_FIELD_FOR_INSERT_UPDATE", o.upsert("Account", "External_Id__c", old).outcomes())
	assert.Equal(t, "ok INVALID_FIELD_FOR_INSERT_UPDATE", o.insert("Account", old, `"Name":"N","SystemModstamp":"2001-02-03T04:05:06Z"`).outcomes())
	assert.Equal(t, "2001-02-03T04:05:06Z", o.Records("Account")[0]["CreatedDate"])
}

func TestUsersOwnTablesAndRules(t *testing.T) {
	o := start(t)
	require.NoError(t, o.AddTable(emulator.Table{Name: "Site__c", Columns: []emulator.Column{{Name: "Ref__c", Type: emulator.Text, Unique: true}}}))
	o.Validate("Site__c", func(r emulator.Record) error {
		if r["Ref__c"] == "bad" {
			return errors.New("no")
		}
		return nil
	})
	assert.Equal(t, "ok FIELD_CUSTOM_VALIDATION_EXCEPTION", o.upsert("Site__c", "Ref__c", `"Ref__c":"good"`, `"Ref__c":"bad"`).outcomes())
}

func TestSingleRecordCalls(t *testing.T) {
	o := start(t)
	const byKey = "sobjects/Account/External_Id__c/a%2Fb"
	created := o.do("PATCH", byKey, `{"Name":"A"}`)
	byID := "sobjects/Account/" + decode[saveResult](created).ID
	assert.Equal(t, []int{201, 200, 204, 201}, []int{created.status, o.do("PATCH", byKey, `{"Site":"s"}`).status,
		o.do("PATCH", byID, `{"BillingCity":"Oslo"}`).status, o.do("POST", "sobjects/Account/", `{"Name":"B"}`).status})
	read := decode[map[string]any](o.do("GET", byKey, ""))
	assert.Subset(t, read, map[string]any{"External_Id__c": "a/b", "Site": "s", "ShippingAddress": nil})
	assert.Subset(t, read["BillingAddress"], map[string]any{"city": "Oslo", "postalCode": nil})
	assert.Equal(t, "400 INVALID_FIELD", o.do("PATCH", byKey, `{"External_Id__c":"a/b"}`).refusal())
	assert.Equal(t, "400 REQUIRED_FIELD_MISSING", o.do("POST", "sobjects/Account", `{}`).refusal())
	assert.Equal(t, 204, o.do("DELETE", byID, "").status)
	assert.Equal(t, "404 ENTITY_IS_DELETED", o.do("DELETE", byID, "").refusal())
	assert.Equal(t, "404 NOT_FOUND", o.do("GET", byID, "").refusal())
}

func composite(flag bool, subrequests ...string) string {
	for i, sub := range subrequests {
		fields := append(strings.SplitN(sub, " ", 3), "null")
		subrequests[i] = fmt.Sprintf(`{"referenceId":"r%d","method":%q,"url":%q,"body":%s}`, i, fields[0], root+fields[1], fields[2])
	}
	return fmt.Sprintf(`{"allOrNone":%t,"compositeRequest":[%s]}`, flag, strings.Join(subrequests, ","))
}

func TestComposite(t *testing.T) {
	o := start(t)
	statuses := func(body string) (list []int) {
		for _, sub := range decode[struct {
			CompositeResponse []struct{ HTTPStatusCode int }
		}](o.do("POST", "composite", body)).CompositeResponse {
			list = append(list, sub.HTTPStatusCode)
		}
		return list
	}
	const account = `POST sobjects/Account {"Name":"A"}`
	assert.Equal(t, []int{201, 200, 400, 200}, statuses(composite(false, account,
		"POST composite/sobjects "+records("Contact", `"LastName":"C","AccountId":"@{r0.id}"`),
		`POST sobjects/Account {"Name":"@{data}"}`, "GET query?q=SELECT+Id+FROM+Contact")))
	assert.Equal(t, o.Records("Account")[0]["Id"], o.Records("Contact")[0]["AccountId"])
	assert.Equal(t, 1, o.Counters().Credits)

	assert.Equal(t, []int{400, 200, 400}, statuses(composite(true, account, "POST composite/sobjects "+records("Contact", `"LastName":"D"`, `"Title":"t"`), account)))
	assert.Equal(t, []int{1, 1}, []int{o.Count("Account"), o.Count("Contact")})
	assert.Equal(t, "400 LIMIT_EXCEEDED", o.do("POST", "composite", composite(false, slices.Repeat([]string{"GET query?q=x"}, 6)...)).refusal())
}

func TestADataFileKeepsTheOrg(t *testing.T) {
	config := emulator.Config{DataFile: filepath.Join(t.TempDir(), "org.db")}
	var identity string
	t.Run("first", func(t *testing.T) {
		o := inMemory(t, config)
		identity = o.do("GET", "/services/oauth2/userinfo", "").body
		o.insert("Account", `"Name":"A"`)
	})
	o := inMemory(t, config)
	assert.Equal(t, identity, o.do("GET", "/services/oauth2/userinfo", "").body)
	assert.NotEqual(t, identity, inMemory(t, emulator.Config{}).do("GET", "/services/oauth2/userinfo", "").body)
	assert.Equal(t, "ok", o.insert("Account", `"Name":"B"`).outcomes())
	assert.Equal(t, []int{2, 3}, []int{o.Count("Account"), o.Count("User")})
}
