package main

// service is a CRM, the table that its loads write, and the clients that can.
type service struct {
	provider, title      string
	table, id, key, name string
	// custom spells the name of the nth custom column.
	custom string
	// slow is true where a load takes minutes, and the peers have no fixed
	// waits of their own that a speed-up would stretch.
	slow  bool
	peers []client
}

// client is one way of using a library.
type client struct {
	name, way string
	// script is a Node program of this folder. Without one, name is a key of goClients.
	script string
	// setting is the one number that the way chooses: requests at once, or rows in a job.
	setting int
}

var crmbulk = client{name: "crmbulk", way: "defaults"}

var services = []service{
	{"dynamics365", "Dynamics 365", "account", "accountid", "new_externalid", "name", "new_c%d", true, []client{
		// The library has no limiter. Microsoft advises the bulk messages, at the parallelism
		// that the service hints at, and obeying Retry-After. Ten is the loaders' usual setting.
		{"dynamics-web-api", "bulk messages of 100, 48 at once (the service's hint)", "dynamics.cjs", 48},
		{"dynamics-web-api", "bulk messages of 100, 10 at once", "dynamics.cjs", 10},
	}},
	{"salesforce", "Salesforce", "Account", "Id", "External_Id__c", "Name", "C%d__c", false, []client{
		{"jsforce", "one Bulk API 2.0 job", "jsforce.cjs", 0},
		// jsforce itself sends them one at a time. This is the best that a caller's own pool makes of it.
		{"jsforce", "Collections of 200, 10 at once by the caller's own pool", "jsforce.cjs", 10},
		{"go-salesforce", "Bulk API 2.0 jobs of 1,000 (its README's size)", "", 1000},
		{"go-salesforce", "Bulk API 2.0 jobs of 10,000 (its limit)", "", 10_000},
	}},
	{"hubspot", "HubSpot", "companies", "hs_object_id", "external_id", "name", "c%d", false, []client{
		{"@hubspot/api-client", "batches of 100, with its README's limiter and retries", "hubspot.cjs", 6},
	}},
	{"zoho", "Zoho", "Accounts", "id", "External_Id", "Account_Name", "C%d", false, []client{
		// Bulk Write saves credits, and is slower at any size.
		{"@zohocrm/nodejs-sdk-8.0", "batches of 100, 10 at once (the service's limit)", "zoho.mjs", 10},
	}},
}
