package dynamics_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

const someID = "0a000000-0000-0000-0000-000000000001"

func TestValues(t *testing.T) {
	o := online(t)
	for _, c := range [][3]string{
		{"new_name", `"044 \"é\""`, `044 "é"`},
		{"new_name", `""`, ""},
		{"new_bigint", `9223372036854775807`, "9223372036854775807"},
		{"new_decimal", `99999999999.0000000001`, "99999999999.0000000001"},
		{"new_money", `1.23456`, "1.2346"},
		{"new_double", `1.5e2`, "150"},
		{"new_boolean", `false`, "false"},
		{"new_choices", `"100000002,100000000"`, "100000000,100000002"},
		{"new_date", `"2025-03-09"`, "2025-03-09"},
		{"new_datetime", `"2025-03-09T14:05:00.9+02:00"`, "2025-03-09T12:05:00Z"},
		{"new_wallclock", `"2025-03-09T14:05:00+02:00"`, "2025-03-09T14:05:00Z"},
		{"new_guid", `"` + strings.ToUpper(someID) + `"`, someID},
	} {
		o.send("POST", "new_sampleset", fmt.Sprintf(`{%q:%s}`, c[0], c[1])).is(204)
		records := o.Records("new_sample")
		require.Equal(t, c[2], records[len(records)-1][c[0]], c)
	}
	before := o.Count("new_sample")
	for body, code := range map[string]string{
		`{"new_name":"` + strings.Repeat("😀", 51) + `"}`: "0x80044331",
		`{"new_name":44}`:                          "0x80048d19",
		`{"New_Name":"x"}`:                         "0x80048d19",
		`{"new_name":"a","new_name":"b"}`:          "0x80048d19",
		`{"new_name":"a"`:                          "0x80048d19",
		`{"new_decimal":8.675E-06}`:                "0x80048d19",
		`{"new_decimal":"1.5"}`:                    "0x80048d19",
		`{"new_integer":1.5}`:                      "0x80048d19",
		`{"new_integer":2147483648}`:               "0x8004432f",
		`{"new_decimal":100000000001}`:             "0x80044330",
		`{"new_choice":7}`:                         "0x8004431a",
		`{"new_date":"2025-03-09T00:00:00Z"}`:      "0x80048d19",
		`{"new_date":"2026-02-30"}`:                "0x80048d19",
		`{"new_date":"1752-12-31"}`:                "0x80040239",
		`{"new_regionid@odata.bind":"/x(1)"}`:      "0x80048d19",
		`{"new_RegionId":null}`:                    "0x80048d19",
		`{"statecode":1,"statuscode":2}`:           "0x80048408",
		`{"_new_regionid_value":"` + someID + `"}`: "0x80060888",
	} {
		o.send("POST", "new_sampleset", body).refused(400, code)
	}
	require.Equal(t, before, o.Count("new_sample"))
	o.send("POST", "new_sampleset", `{"new_decimal":"1.5"}`, "Content-Type: application/json; IEEE754Compatible=true").is(204)
	o.send("POST", "new_samples", `{}`).refused(404, "0x8006088a")
}

func TestSingleWrites(t *testing.T) {
	o := online(t)
	const key = "accounts(accountnumber='O''K 1')"
	o.send("PATCH", key, `{}`, "If-Match: *").refused(404, "0x80060891")
	require.Equal(t, o.URL()+o.root+key, o.send("PATCH", key, `{"name":"a"}`).is(204).header.Get("OData-EntityId"))
	o.send("PATCH", key, `{}`, "If-None-Match: *").refused(412, "0x80040237")
	o.send("PATCH", key, `{}`, `If-Match: W/"0"`).refused(412, "0x80060882")
	id := o.send("PATCH", "accounts(accountnumber='o''k 1')?$select=accountid", `{"name":"b","accountnumber":"ignored"}`, "Prefer: return=representation").is(200).object()["accountid"].(string)
	require.Subset(t, o.Records("account")[0], emulator.Record{"accountid": id, "name": "b", "accountnumber": "O'K 1"})

	o.send("POST", "accounts", `{"accountid":"`+id+`"}`).refused(412, "0x80040237")
	o.send("POST", "accounts", `{"accountid":"00000000-0000-0000-0000-000000000000"}`).refused(400, "0x80040203")
	o.send("POST", "accounts", `{"accountnumber":"o'k 1"}`).refused(412, "0x80060892")
	o.send("PATCH", key, `{"ownerid":null}`).refused(400, "0x80040203")
	for _, awkward := range []string{"'a%2Fb'", "'a%3Ab'", "'a%2Bb'", "'a%25b'", "'" + strings.Repeat("k", 250) + "'", "'a'b'", "7"} {
		o.send("PATCH", "accounts(new_externalid="+awkward+")", `{}`).is(400)
	}
	o.send("PATCH", "accounts(name='b')", `{}`).refused(400, "0x80060888")
	o.send("DELETE", key, "").is(204)
	o.send("DELETE", "accounts("+id+")", "").refused(404, "0x80040217")
}

func TestLookups(t *testing.T) {
	o := online(t)
	account := o.seed("account", emulator.Record{"accountnumber": "K-1"}, emulator.Record{"accountnumber": "K#2"})[0]
	contact := "contacts(" + someID + ")"
	parent := func() string { return o.Records("contact")[0]["parentcustomerid"] }
	o.send("PATCH", contact, `{"parentcustomerid_account@odata.bind":"/accounts(accountnumber='K-1')"}`).is(204)
	require.Equal(t, account, parent())
	o.send("PATCH", contact, `{"parentcustomerid_account@odata.bind":"/accounts(accountnumber='K#2')"}`).is(400)
	o.send("PATCH", contact, `{"parentcustomerid_account@odata.bind":"accounts(`+someID+`)"}`).refused(404, "0x80040217")
	o.send("PATCH", contact, `{"parentcustomerid_contact@odata.bind":"accounts(`+account+`)"}`).refused(400, "0x80048d19")

	o.send("PATCH", contact, `{"parentcustomerid_account@odata.bind":null,"parentcustomerid_contact":null}`).is(204)
	o.send("POST", "contacts/"+ns+".UpdateMultiple", targets("contact", `"contactid":"`+someID+`","parentcustomerid_account":null`)).is(204)
	require.Equal(t, account, parent(), "only a null through the navigation in use clears it")
	o.send("PATCH", contact, `{"parentcustomerid_account":null}`).is(204)
	require.Empty(t, parent())
	o.send("PUT", contact+"/parentcustomerid_account/$ref", `{"@odata.id":"`+o.URL()+o.root+`accounts(`+account+`)"}`).is(204)
	require.Equal(t, account, parent())
	o.send("DELETE", contact+"/parentcustomerid_account/$ref", "").is(204)
	require.Empty(t, parent())

	team := o.Records("team")[0]["teamid"]
	o.send("PATCH", contact, `{"ownerid@odata.bind":"/teams(`+team+`)"}`).is(204)
	require.Equal(t, team, o.Records("contact")[0]["ownerid"])
}

func TestDeleteFollowsRelationships(t *testing.T) {
	o := online(t)
	account, region := o.seed("account", emulator.Record{})[0], o.seed("new_region", emulator.Record{})[0]
	o.seed("account", emulator.Record{"parentaccountid": account})
	o.seed("task", emulator.Record{"regardingobjectid": o.seed("contact", emulator.Record{"parentcustomerid": account})[0]})
	o.seed("new_sample", emulator.Record{"new_regionid": region})

	o.send("DELETE", "accounts("+account+")", "").is(204)
	require.Zero(t, o.Count("contact")+o.Count("task"))
	require.NotContains(t, o.Records("account")[0], "parentaccountid")
	o.send("DELETE", "new_regions("+region+")", "").refused(405, "0x80040227")
	require.Equal(t, 1, o.Count("new_region"))
}

func TestStatesAndDates(t *testing.T) {
	o := online(t)
	o.send("POST", "contacts", `{"contactid":"`+someID+`","statecode":1,"modifiedon":"2001-01-01T00:00:00Z","overriddencreatedon":"2010-01-02T03:04:05Z"}`).is(204)
	r := o.Records("contact")[0]
	require.Subset(t, r, emulator.Record{"statecode": "0", "statuscode": "1", "createdon": "2010-01-02T03:04:05Z"})
	require.Greater(t, min(r["overriddencreatedon"], r["modifiedon"]), "2020")
	o.send("PATCH", "contacts("+someID+")", `{"statuscode":2}`).refused(400, "0x80048408")
	o.send("PATCH", "contacts("+someID+")", `{"statecode":1}`).is(204)
	require.Equal(t, "2", o.Records("contact")[0]["statuscode"])

	deal := "opportunities(" + o.seed("opportunity", emulator.Record{})[0] + ")"
	closing := `{"Status":%d,"OpportunityClose":{"opportunityid@odata.bind":"/` + deal + `","actualrevenue":12.5,"actualend":"2020-05-06T00:00:00Z"}}`
	o.send("PATCH", deal, `{"statecode":1}`).is(400)
	o.send("POST", "WinOpportunity", fmt.Sprintf(closing, 4)).refused(400, "0x80048408")
	o.send("POST", "WinOpportunity", fmt.Sprintf(closing, 3)).is(204)
	require.Subset(t, o.Records("opportunity")[0], emulator.Record{"statecode": "1", "actualvalue": "12.5", "actualclosedate": "2020-05-06"})
	o.send("POST", "LoseOpportunity", fmt.Sprintf(closing, 5)).is(400)
	o.send("PATCH", deal, `{"statecode":0}`).is(204)
	o.send("POST", "LoseOpportunity", fmt.Sprintf(closing, 5)).is(204)
	require.Subset(t, o.Records("opportunity")[0], emulator.Record{"statecode": "2", "statuscode": "5"})
}

func TestPlugInsAndBypass(t *testing.T) {
	o := online(t)
	o.Validate("account", func(r emulator.Record) error {
		if r["name"] == "bad" {
			return errors.New("no bad names")
		}
		return nil
	})
	o.Trigger("account", func(r emulator.Record) { r["name"] = strings.ToUpper(r["name"]) })
	o.send("POST", "accounts", `{"name":"bad"}`).refused(400, "0x80040265")
	o.send("POST", "accounts", `{"name":"good"}`).is(204)
	o.send("POST", "accounts", `{"name":"bad"}`, "MSCRM.BypassBusinessLogicExecution: CustomSync,CustomAsync").is(204)
	require.Equal(t, []any{"GOOD", "bad"}, o.get("accounts").column("name"))
}

func TestMultiple(t *testing.T) {
	o := online(t)
	call := func(action string, records ...string) reply {
		return o.send("POST", "accounts/"+ns+"."+action+"Multiple", targets("account", records...))
	}
	call("Create", `"name":"a"`, `"revenue":-1`).refused(400, "0x80044330")
	require.Zero(t, o.Count("account"))
	ids := call("Create", `"name":"a"`, `"accountid":"`+someID+`"`).is(200).object()["Ids"].([]any)
	require.Equal(t, someID, ids[1])

	byID := `"accountid":"` + someID + `",`
	call("Update", byID+`"name":"first"`, byID+`"name":"second"`).is(204)
	call("Update", byID+`"name":"undone"`, `"accountid":"0b`+someID[2:]+`"`).refused(404, "0x80040217")
	require.Equal(t, "first", o.Records("account")[1]["name"])

	byKey := `"@odata.id":"accounts(accountnumber='K')",`
	call("Upsert", byKey+`"accountnumber":"K"`).refused(400, "0x80040216")
	call("Upsert", byKey+`"name":"1"`, byKey+`"name":"2"`).is(400)
	call("Upsert", byKey+`"name":"1"`).is(204)
	call("Upsert", byKey+`"accountnumber":"K","name":"2"`).is(204)
	require.Equal(t, "2", o.Find("account", "accountnumber", "k")[0]["name"])

	require.Contains(t, call("Delete", byID[:len(byID)-1]).is(400).text, "not yet been implemented")
	o.send("POST", "accounts/"+ns+".CreateMultiple", `{"Targets":[{"name":"untyped"}]}`).is(400)
	o.send("POST", "tasks/"+ns+".CreateMultiple", targets("task", `"subject":"s"`)).is(400)
	require.Equal(t, 3, o.Count("account"))
}

func TestElasticTable(t *testing.T) {
	o := online(t)
	id := `"new_readingid":"` + someID + `"`
	r := o.send("POST", "new_readings/"+ns+".CreateMultiple", targets("new_reading", id+`,"new_name":"a"`, `"new_value":"x"`), `Prefer: odata.include-annotations="*"`)
	require.Contains(t, r.is(400).text, `\"RequestIndex\":1`)
	o.send("POST", "new_readings/"+ns+".UpsertMultiple", targets("new_reading", id+`,"new_value":1`)).is(204)
	require.NotContains(t, o.Records("new_reading")[0], "new_name")
	o.send("POST", "new_readings/"+ns+".DeleteMultiple", targets("new_reading", id)).is(204)
	require.Zero(t, o.Count("new_reading"))
}

func BenchmarkCreateMultiple(b *testing.B) {
	o := inMemory(b, emulator.Config{Provider: "dynamics365"})
	records := make([]string, 100)
	for n := 0; b.Loop(); {
		for i := range records {
			n++
			records[i] = fmt.Sprintf(`"name":"Company %d","accountnumber":"K-%[1]d","revenue":1234.5,"telephone1":"555 0100","address1_city":"Leeds","industrycode":3,"description":"A customer"`, n)
		}
		o.send("POST", "accounts/"+ns+".CreateMultiple", targets("account", records...)).is(200)
	}
	b.ReportMetric(100*float64(b.N)/b.Elapsed().Seconds(), "rows/s")
}
