package conformance

import (
	"time"

	"github.com/crmbulk/crmbulk/connectors"
)

// crm is all that the suite knows of a service.
type crm struct {
	provider string
	// methods maps each Bulk Method to the emulator's name for the call that inserts by it.
	methods       map[connectors.MethodKind]string
	parent, child table
	// link is the child's lookup to the parent, and date one of its dates.
	link, date string
	// owner is the parent's lookup to a user, and ownerEmail sets it by address.
	users             table
	owner, ownerEmail string
	// either is a lookup that can point to several tables, if the service has one.
	either *polymorphic
	// typed is a table with a column of every type, and values what to try in them.
	typed  table
	values []value
	// noDailyQuota is true of a service that never refuses for the rest of the day.
	noDailyQuota bool
}

// table names a table's primary key, a unique text key, the one text column
// that a new record needs, and an optional one of at most 65,536 characters.
type table struct{ table, id, key, name, note string }

type polymorphic struct {
	of      table
	column  string
	targets []table
}

// value is written to a column, and must read back as want.
type value struct {
	column string
	give   any
	want   string
}

const prose = "O'Brien & \"Søn\", 中文 😀 <b> 50% \\n =1+1"

var (
	tokyo     = time.FixedZone("JST", 9*3600)
	breakfast = time.Date(2022, 3, 25, 8, 30, 15, 0, tokyo) // still the 24th in UTC
)

// crms lists the services. One that is listed is held to the whole suite.
var crms = []crm{dynamics365, dynamicsCRM, salesforce, hubspot, zoho}

var (
	dynamics365 = dynamics("Dynamics365", map[connectors.MethodKind]string{connectors.Single: "Create", connectors.Batch: "$batch", connectors.Multiple: "CreateMultiple"})
	dynamicsCRM = dynamics("DynamicsCRM", map[connectors.MethodKind]string{connectors.Single: "Create", connectors.Batch: "$batch"})
)

func dynamics(provider string, methods map[connectors.MethodKind]string) crm {
	account := table{"account", "accountid", "new_externalid", "name", "description"}
	contact := table{"contact", "contactid", "new_externalid", "lastname", "description"}
	return crm{
		provider: provider, methods: methods, noDailyQuota: true,
		parent: account, child: contact, link: "account:parentcustomerid", date: "birthdate",
		users: table{table: "systemuser", id: "systemuserid", key: "internalemailaddress"},
		owner: "ownerid", ownerEmail: "systemuser:ownerid.internalemailaddress",
		either: &polymorphic{contact, "parentcustomerid", []table{account, contact}},
		typed:  table{"new_sample", "new_sampleid", "new_externalid", "new_name", "new_memo"},
		values: []value{
			{"new_integer", -2147483648, "-2147483648"}, {"new_bigint", int64(9007199254740993), "9007199254740993"},
			{"new_decimal", "12345678901.0123456789", "12345678901.0123456789"}, {"new_double", "0.00001", "0.00001"},
			{"new_money", 115056052, "115056052"}, {"new_money", "-0.0150", "-0.015"},
			{"new_boolean", true, "true"}, {"new_boolean", "no", "false"},
			{"new_choice", "green", "100000001"}, {"new_choice", 100000002, "100000002"},
			{"new_choices", "West;North", "100000000;100000003"},
			{"new_date", breakfast, "2022-03-25"}, {"new_date", "2022-03-25T09:00:00", "2022-03-25"},
			{"new_datetime", breakfast, "2022-03-24T23:30:15Z"}, {"new_wallclock", "2022-03-25 08:30:15", "2022-03-25T08:30:15Z"},
			{"new_guid", "{0F8FAD5B-D9CB-469F-A165-70867728950E}", "0f8fad5b-d9cb-469f-a165-70867728950e"},
		},
	}
}

var salesforce = crm{
	provider: "Salesforce",
	methods:  map[connectors.MethodKind]string{connectors.Single: "insert", connectors.Batch: "insert", connectors.Job: "uploadJob"},
	parent:   table{"Account", "Id", "External_Id__c", "Name", "Description"},
	child:    table{"Contact", "Id", "External_Id__c", "LastName", "Description"},
	link:     "AccountId", date: "Birthdate",
	users: table{table: "User", id: "Id", key: "Email"}, owner: "OwnerId", ownerEmail: "Owner.Email",
	typed: table{"Sample__c", "Id", "External_Id__c", "Name", "Long_Text__c"},
	values: []value{
		{"Text__c", "#N/A", "#N/A"}, {"Email__c", "Ann@Example.com", "ann@example.com"},
		{"Phone__c", "+44 20 7946 0000", "+44 20 7946 0000"}, {"Url__c", "https://example.com/?a=1&b=2", "https://example.com/?a=1&b=2"},
		{"Integer__c", -115056052, "-115056052"}, {"Long__c", int64(9007199254740993), "9007199254740993"},
		{"Number__c", "1234567890.0125", "1234567890.0125"}, {"Currency__c", 115056052, "115056052"}, {"Percent__c", "12.50", "12.5"},
		{"Checkbox__c", true, "true"}, {"Checkbox__c", "no", "false"},
		{"Date__c", breakfast, "2022-03-25"}, {"Date__c", "2022-03-25T09:00:00", "2022-03-25"},
		{"Date_Time__c", breakfast, "2022-03-24T23:30:15Z"}, {"Time__c", "14:05", "14:05:00"},
		{"Picklist__c", "deep blue", "blue"}, {"Multi_Picklist__c", "Red;Deep Blue", "blue;red"},
	},
}

var hubspot = crm{
	provider: "HubSpot",
	methods:  map[connectors.MethodKind]string{connectors.Single: "create", connectors.Batch: "create"},
	parent:   table{"companies", "hs_object_id", "external_id", "name", "description"},
	child:    table{"contacts", "hs_object_id", "external_id", "lastname", "message"},
	link:     "associated_company", date: "closedate",
	users: table{table: "owners", id: "id", key: "email"}, owner: "hubspot_owner_id", ownerEmail: "hubspot_owner_id.email",
	typed: table{"widgets", "hs_object_id", "external_id", "name", "notes"},
	values: []value{
		{"hotline", "+442079460000", "+442079460000"},
		{"quantity", int64(9007199254740993), "9007199254740993"}, {"price", 115056052, "115056052"}, {"price", "-0.0150", "-0.015"},
		{"in_stock", true, "true"}, {"in_stock", "no", "false"}, {"certified", "Yes", "true"},
		{"released_on", breakfast, "2022-03-25"}, {"released_on", "2022-03-25T09:00:00", "2022-03-25"},
		{"inspected_at", breakfast, "2022-03-24T23:30:15Z"},
		{"color", "deep blue", "blue"}, {"regions", "West;North", "north;west"}, {"regions", "East", "east"},
	},
}

var zoho = crm{
	provider: "Zoho",
	methods:  map[connectors.MethodKind]string{connectors.Single: "insert", connectors.Batch: "insert", connectors.Job: "create job"},
	parent:   table{"Accounts", "id", "External_Id", "Account_Name", "Description"},
	child:    table{"Contacts", "id", "External_Id", "Last_Name", "Description"},
	link:     "Account_Name", date: "Date_of_Birth",
	users: table{table: "users", id: "id", key: "email"}, owner: "Owner", ownerEmail: "Owner.email",
	typed: table{"Widgets", "id", "External_Id", "Name", "Notes"},
	values: []value{
		{"Email", "ann@example.com", "ann@example.com"}, {"Hotline", "+44 20 7946 0000", "+44 20 7946 0000"},
		{"Homepage", "https://example.com/?a=1&b=2", "https://example.com/?a=1&b=2"},
		{"Quantity", -11505605, "-11505605"}, {"Barcode", int64(9007199254740993), "9007199254740993"},
		{"Weight", "0.25", "0.25"}, {"Price", 115056052, "115056052"}, {"Discount", "12.50", "12.5"},
		{"In_Stock", true, "true"}, {"In_Stock", "no", "false"},
		{"Released_On", breakfast, "2022-03-25"}, {"Released_On", "2022-03-25T09:00:00", "2022-03-25"},
		{"Inspected_At", breakfast, "2022-03-24T23:30:15Z"},
		{"Color", "green", "Green"}, {"Color", "Blue", "Deep Blue"}, {"Regions", "West;North", "North;West"}, {"Regions", "East", "East"},
	},
}
