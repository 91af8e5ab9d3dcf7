package dynamics_test

import (
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

func TestFilters(t *testing.T) {
	o := online(t)
	ids := o.seed("account",
		emulator.Record{"name": "A", "fax": "O'B é", "revenue": "9", "lastonholdtime": "2025-01-01T00:00:00Z"},
		emulator.Record{"name": "B", "fax": "5%", "revenue": "10.5"}, emulator.Record{"name": "C", "fax": "55"})
	o.seed("account", emulator.Record{"name": "D", "parentaccountid": ids[0]})
	for filter, want := range map[string][]any{
		`fax eq 'o''b É'`: {"A"},
		`revenue gt 9`:    {"B"},
		`revenue eq 10.50 or revenue eq null and fax ne null`: {"B", "C"},
		`not (revenue gt 9)`:                                                   {"A"},
		`contains(fax,'5%')`:                                                   {"B", "C"},
		`endswith(fax,'5[%]')`:                                                 {"B"},
		`lastonholdtime lt 2025-01-01T02:00:00+01:00`:                          {"A"},
		`_parentaccountid_value eq ` + ids[0]:                                  {"D"},
		ns + `.In(PropertyName='fax',PropertyValues=["55","O'B É","]"])`:       {"A", "C"},
		ns + `.In(PropertyName='accountid',PropertyValues=['` + ids[1] + `'])`: {"B"},
	} {
		require.Equal(t, want, o.get("accounts?$select=name&$filter="+url.QueryEscape(filter)).column("name"), filter)
	}
	for _, filter := range []string{`Name eq 'A'`, `name eq A`, `name eq 'A`, `revenue eq '9'`, `name = 'A'`, `(name eq 'A'`, `parentaccountid eq null`,
		strings.Repeat("sic eq '' or ", 500) + "sic eq ''"} {
		o.get("accounts?$filter=" + url.QueryEscape(filter)).is(400)
	}
	o.get("accounts?$skip=1").is(400)
	require.Equal(t, []any{"B", "A", "D"}, o.get("accounts?$orderby=revenue desc,name desc&$top=3").column("name"))
}

func TestPaging(t *testing.T) {
	o := online(t)
	records := make([]emulator.Record, 5001)
	for i := range records {
		records[i] = emulator.Record{"new_name": strconv.Itoa(i)}
	}
	o.seed("new_region", records...)
	require.Len(t, o.get("new_regions?$select=new_name", "Prefer: odata.maxpagesize=9999").column("new_name"), 5000)
	require.Equal(t, "5000", o.get("new_regions/$count").text)
	require.Equal(t, []any{5001.0}, o.get("new_regions?$apply=aggregate($count as n)").column("n"))
	for _, order := range []string{"new_regionid", "new_name desc"} {
		seen := map[any]int{}
		for link := "new_regions?$top=1&$filter=startswith(new_name,'100')&$orderby=" + order; link != ""; {
			page := o.get(strings.TrimPrefix(link, o.URL()), "Prefer: odata.maxpagesize=4")
			for _, name := range page.column("new_name") {
				seen[name]++
				require.Equal(t, 1, seen[name])
			}
			link, _ = page.object()["@odata.nextLink"].(string)
		}
		require.Len(t, seen, 11)
	}
}

func TestAnnotationsAndExpand(t *testing.T) {
	o := online(t)
	account := o.seed("account", emulator.Record{"name": "Acme"})[0]
	id := o.seed("contact", emulator.Record{"parentcustomerid": account, "gendercode": "2", "creditlimit": "1234.5"})[0]
	r := o.get("contacts("+id+")?$select=gendercode,creditlimit,_parentcustomerid_value&$expand=parentcustomerid_account($select=name)", `Prefer: odata.include-annotations="*"`)
	const formatted = "@OData.Community.Display.V1.FormattedValue"
	require.Subset(t, r.is(200).object(), map[string]any{"contactid": id, "gendercode" + formatted: "Female", "creditlimit" + formatted: "$1,234.50",
		"_parentcustomerid_value" + formatted: "Acme", "_parentcustomerid_value@" + ns + ".lookuplogicalname": "account"})
	require.Contains(t, r.text, `"creditlimit":1234.5000`)
	require.Contains(t, r.text, `"name":"Acme"`)
}

func TestMetadata(t *testing.T) {
	o := online(t)
	const account = "EntityDefinitions(LogicalName='account')"
	require.Contains(t, o.get("EntityDefinitions?$select=EntitySetName&$filter=IsIntersect eq false").column("EntitySetName"), "new_sampleset")
	whole := o.get(account + "?$expand=Attributes,Keys,ManyToOneRelationships&LabelLanguages=1033").is(200).text
	require.Contains(t, whole, `"KeyAttributes":["accountnumber"]`)
	require.NotContains(t, whole, "MaxLength")
	o.get(account + "?$expand=Attributes($select=LogicalName,MaxLength)").is(400)
	o.get(account + "/Attributes/" + ns + ".EnumAttributeMetadata").is(404)
	o.get("EntityDefinitions(LogicalName='Account')").is(404)

	require.Equal(t, []any{50.0}, o.get(account+"/Attributes/"+ns+".StringAttributeMetadata?$select=MaxLength&$filter=LogicalName eq 'address1_county'").column("MaxLength"))
	require.Contains(t, o.get(account+"/Attributes/"+ns+".StateAttributeMetadata?$select=LogicalName&$expand=OptionSet($select=Options)").text, `"DefaultStatus":2`)
	require.Equal(t, []any{"ownerid"}, o.get(account+"/Attributes?$filter=AttributeType eq "+ns+".AttributeTypeCode'Owner'").column("LogicalName"))
	require.Subset(t, o.get("EntityDefinitions(LogicalName='new_sample')/ManyToOneRelationships").column("ReferencingEntityNavigationPropertyName"),
		[]any{"new_RegionId", "new_CustomerId_account", "ownerid"})

	has := func(o *org, message, table string) bool {
		return o.get("sdkmessagefilters?$select=sdkmessagefilterid&$filter=sdkmessageid/name eq '"+message+"' and primaryobjecttypecode eq '"+table+"'").column("sdkmessagefilterid") != nil
	}
	require.True(t, has(o, "CreateMultiple", "contact"))
	require.False(t, has(o, "UpsertMultiple", "contact"))
	require.False(t, has(o, "CreateMultiple", "task"))

	crm := listening(t, emulator.Config{Provider: "dynamicscrm"})
	require.False(t, has(crm, "CreateMultiple", "contact"))
	crm.get("/contoso/api/data/v9.2/WhoAmI").is(501)
	crm.send("POST", "accounts/"+ns+".CreateMultiple", targets("account", `"name":"a"`)).is(404)
	require.Empty(t, crm.get("WhoAmI()").is(200).header.Get("x-ms-dop-hint"))
	require.NotEqual(t, o.get("WhoAmI").object()["OrganizationId"], crm.get("WhoAmI").object()["OrganizationId"])
}
