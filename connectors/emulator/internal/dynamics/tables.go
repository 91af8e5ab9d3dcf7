package dynamics

import (
	"slices"
	"strconv"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

type columns = []core.Column

func tables(online bool) []core.Table {
	all := []core.Table{
		{Name: "systemuser", Label: "User", Extra: extra{tableKind: "system", multiple: "false", primaryName: "fullname"}, Columns: columns{
			text("firstname", "First Name", 256), text("lastname", "Last Name", 256), readOnly(text("fullname", "Full Name", 200)),
			text("domainname", "User Name", 1024), sized(core.Email, "internalemailaddress", "Primary Email", 100), text("title", "Title", 128),
			plain(core.ID, "azureactivedirectoryobjectid", "Azure AD Object ID"), flag("isdisabled", "Status"),
		}},
		{Name: "team", Label: "Team", Extra: extra{tableKind: "system", multiple: "false"}, Columns: columns{
			wanted(text("name", "Team Name", 160)), description,
		}},
		{Name: "transactioncurrency", Label: "Currency", Extra: extra{tableKind: "system", multiple: "false"}, Columns: columns{
			text("currencyname", "Currency Name", 100), text("isocurrencycode", "Currency Code", 5), text("currencysymbol", "Currency Symbol", 13),
			{Name: "exchangerate", Label: "Exchange Rate", Type: core.Decimal, Scale: 10, Min: "0.0000000001"},
		}},
		{Name: "account", Label: "Account", Columns: slices.Concat(columns{
			wanted(text("name", "Account Name", 160)),
			{Name: "accountnumber", Label: "Account Number", Type: core.Text, Length: 20, Unique: true},
			description, money("revenue", "Annual Revenue"), money("creditlimit", "Credit Limit"),
			whole("numberofemployees", "Number of Employees", "1000000000"),
			sized(core.Phone, "telephone1", "Main Phone", 50), text("fax", "Fax", 50), sized(core.Email, "emailaddress1", "Email", 100),
			sized(core.URL, "websiteurl", "Website", 200), text("tickersymbol", "Ticker Symbol", 10), text("sic", "SIC Code", 20),
			picklist("industrycode", "Industry", choices(1, "Accounting", "Agriculture and Non-petrol Natural Resource Extraction",
				"Broadcasting Printing and Publishing", "Brokers", "Building Supply Retail", "Business Services", "Consulting", "Consumer Services")),
			picklist("accountcategorycode", "Category", choices(1, "Preferred Customer", "Standard")),
			flag("creditonhold", "Credit Hold"), flag("donotemail", "Do not allow Emails"),
			plain(core.DateTime, "lastonholdtime", "Last On Hold Time"),
			lookup("parentaccountid", "Parent Account", "RemoveLink", "account"),
			lookup("primarycontactid", "Primary Contact", "RemoveLink", "contact"),
		}, address("Address 1: "), lifecycle(true, state{"Active", choices(1, "Active")}, state{"Inactive", choices(2, "Inactive")}))},
		{Name: "contact", Label: "Contact", Extra: extra{primaryName: "fullname"}, Columns: slices.Concat(person(), columns{
			plain(core.Date, "birthdate", "Birthday"), text("department", "Department", 100),
			picklist("gendercode", "Gender", choices(1, "Male", "Female")), money("creditlimit", "Credit Limit"),
			plain(core.DateTime, "lastonholdtime", "Last On Hold Time"),
			ofKind("Customer", lookup("parentcustomerid", "Company Name", "Cascade", "account", "contact")),
		}, address("Address 1: "))},
		{Name: "lead", Label: "Lead", Extra: extra{primaryName: "fullname"}, Columns: slices.Concat(person(), columns{
			wanted(text("subject", "Topic", 300)), text("companyname", "Company Name", 100), sized(core.URL, "websiteurl", "Website", 200),
			money("revenue", "Annual Revenue"), whole("numberofemployees", "No. of Employees", "1000000"),
			picklist("leadsourcecode", "Lead Source", choices(1, "Advertisement", "Employee Referral", "External Referral", "Partner",
				"Public Relations", "Seminar", "Trade Show", "Web", "Word of Mouth", "Other")),
			picklist("leadqualitycode", "Rating", choices(1, "Hot", "Warm", "Cold")),
			lookup("parentaccountid", "Parent Account for lead", "RemoveLink", "account"),
			lookup("parentcontactid", "Parent Contact for lead", "RemoveLink", "contact"),
		}, address(""), lifecycle(false, state{"Open", choices(1, "New", "Contacted")}, state{"Qualified", choices(3, "Qualified")},
			state{"Disqualified", choices(4, "Lost", "Cannot Contact", "No Longer Interested", "Canceled")}))},
		{Name: "opportunity", Label: "Opportunity", Columns: slices.Concat(columns{
			wanted(text("name", "Topic", 300)), description,
			plain(core.Money, "estimatedvalue", "Est. Revenue"), plain(core.Date, "estimatedclosedate", "Est. Close Date"),
			plain(core.Money, "actualvalue", "Actual Revenue"), plain(core.Date, "actualclosedate", "Actual Close Date"),
			whole("closeprobability", "Probability", "100"), picklist("opportunityratingcode", "Rating", choices(1, "Hot", "Warm", "Cold")),
			ofKind("Customer", lookup("customerid", "Potential Customer", "Cascade", "account", "contact")),
			lookup("parentaccountid", "Account", "RemoveLink", "account"), lookup("parentcontactid", "Contact", "RemoveLink", "contact"),
			lookup("originatingleadid", "Originating Lead", "RemoveLink", "lead"),
		}, lifecycle(false, state{"Open", choices(1, "In Progress", "On Hold")}, state{"Won", choices(3, "Won")}, state{"Lost", choices(4, "Canceled", "Out-Sold")}))},
		activity("task", "Task", nil, state{"Open", choices(2, "Not Started", "In Progress", "Waiting on someone else")},
			state{"Completed", choices(5, "Completed")}, state{"Canceled", choices(6, "Canceled")}),
		activity("phonecall", "Phone Call", columns{ofKind("PartyList", lookup("to", "Call To", "NoCascade", "account", "contact", "lead", "systemuser"))},
			state{"Open", choices(1, "Open")}, state{"Completed", choices(2, "Made")}, state{"Canceled", choices(3, "Canceled")}),
		{Name: "new_region", Label: "Region", Columns: columns{wanted(text("new_name", "Name", 100))}},
		// Its entity set is not its name's plural, as happens when a set is renamed.
		{Name: "new_sample", Label: "Sample", Extra: extra{entitySet: "new_sampleset"}, Columns: columns{
			wanted(text("new_name", "Name", 100)), sized(core.LongText, "new_memo", "Memo", 1048576),
			plain(core.Integer, "new_integer", "Integer"), plain(core.BigInt, "new_bigint", "Big Integer"),
			{Name: "new_decimal", Label: "Decimal", Type: core.Decimal, Scale: 10}, {Name: "new_double", Label: "Double", Type: core.Float, Scale: 5},
			{Name: "new_money", Label: "Money", Type: core.Money, Scale: 4}, plain(core.Boolean, "new_boolean", "Boolean"),
			picklist("new_choice", "Choice", choices(100000000, "Red", "Green", "Blue")),
			{Name: "new_choices", Label: "Choices", Type: core.MultiPicklist, Choices: choices(100000000, "North", "East", "South", "West")},
			plain(core.Date, "new_date", "Date"), plain(core.DateTime, "new_datetime", "Date and Time"),
			{Name: "new_wallclock", Label: "Wall Clock", Type: core.DateTime, Extra: extra{behavior: "TimeZoneIndependent"}},
			plain(core.ID, "new_guid", "Unique Identifier"),
			lookup("new_RegionId", "Region", "Restrict", "new_region"),
			ofKind("Customer", lookup("new_CustomerId", "Customer", "RemoveLink", "account", "contact")),
			ofKind("Image", sized(core.LongText, "new_picture", "Picture", 1<<24)), readOnly(ofKind("File", plain(core.ID, "new_document", "Document"))),
		}},
	}
	if online {
		all = append(all, core.Table{Name: "new_reading", Label: "Reading", Extra: extra{tableKind: "elastic"}, Columns: columns{
			text("new_name", "Name", 100), plain(core.Integer, "new_value", "Value"),
		}})
	}
	for i := range all {
		all[i].Columns = append(all[i].Columns, core.Column{Name: "new_externalid", Label: "External ID", Type: core.Text, Length: 100, Unique: true})
	}
	return all
}

func person() columns {
	return columns{
		text("firstname", "First Name", 50), text("middlename", "Middle Name", 50), wanted(text("lastname", "Last Name", 50)),
		readOnly(text("fullname", "Full Name", 160)), text("jobtitle", "Job Title", 100), description,
		sized(core.Email, "emailaddress1", "Email", 100), sized(core.Phone, "telephone1", "Business Phone", 50),
		sized(core.Phone, "mobilephone", "Mobile Phone", 50), flag("donotemail", "Do not allow Emails"),
	}
}

func address(prefix string) columns {
	return columns{
		text("address1_line1", prefix+"Street 1", 250), text("address1_line2", prefix+"Street 2", 250), text("address1_city", prefix+"City", 80),
		text("address1_stateorprovince", prefix+"State/Province", 50), text("address1_county", "Address 1: County", 50),
		text("address1_postalcode", prefix+"ZIP/Postal Code", 20), text("address1_country", prefix+"Country/Region", 80),
		{Name: "address1_latitude", Label: "Address 1: Latitude", Type: core.Float, Scale: 5, Min: "-90", Max: "90"},
		{Name: "address1_longitude", Label: "Address 1: Longitude", Type: core.Float, Scale: 5, Min: "-180", Max: "180"},
	}
}

func activity(name, label string, own columns, states ...state) core.Table {
	return core.Table{Name: name, Label: label, IDColumn: "activityid", Extra: extra{tableKind: "activity", multiple: "false"}, Columns: slices.Concat(columns{
		wanted(text("subject", "Subject", 200)), description, plain(core.DateTime, "scheduledend", "Due Date"),
		picklist("prioritycode", "Priority", choices(0, "Low", "Normal", "High")),
		lookup("regardingobjectid", "Regarding", "Cascade", "account", "contact", "lead", "opportunity"),
	}, own, lifecycle(false, states...))}
}

// state is one statecode, numbered by its place. Its first status is its default.
type state struct {
	label    string
	statuses []core.Choice
}

func lifecycle(validForCreate bool, states ...state) columns {
	codes := core.Column{Name: "statecode", Label: "Status", Type: core.Picklist, Required: true, Default: "0",
		Extra: extra{attributeKind: "State", "validForCreate": strconv.FormatBool(validForCreate)}}
	reasons := ofKind("Status", picklist("statuscode", "Status Reason", nil))
	for i, s := range states {
		codes.Choices = append(codes.Choices, core.Choice{Value: strconv.Itoa(i), Label: s.label, Extra: extra{defaultStatus: s.statuses[0].Value}})
		for _, status := range s.statuses {
			status.Extra = extra{stateOf: strconv.Itoa(i)}
			reasons.Choices = append(reasons.Choices, status)
		}
	}
	return columns{codes, reasons}
}

// choices numbers the labels from first.
func choices(first int, labels ...string) (all []core.Choice) {
	for i, label := range labels {
		all = append(all, core.Choice{Value: strconv.Itoa(first + i), Label: label})
	}
	return all
}

func sized(kind core.Type, name, label string, length int) core.Column {
	return core.Column{Name: name, Label: label, Type: kind, Length: length, Extra: extra{}}
}

func plain(kind core.Type, name, label string) core.Column { return sized(kind, name, label, 0) }

func text(name, label string, length int) core.Column { return sized(core.Text, name, label, length) }

var description = core.Column{Name: "description", Label: "Description", Type: core.LongText, Length: 2000}

func money(name, label string) core.Column {
	return core.Column{Name: name, Label: label, Type: core.Money, Min: "0", Max: "100000000000000"}
}

func whole(name, label, most string) core.Column {
	return core.Column{Name: name, Label: label, Type: core.Integer, Min: "0", Max: most}
}

func flag(name, label string) core.Column {
	return core.Column{Name: name, Label: label, Type: core.Boolean, Default: "false"}
}

func picklist(name, label string, options []core.Choice) core.Column {
	return core.Column{Name: name, Label: label, Type: core.Picklist, Choices: options, Extra: extra{}}
}

func lookup(name, label, whenParentGoes string, targets ...string) core.Column {
	return core.Column{Name: name, Label: label, Type: core.Lookup, Targets: targets, Extra: extra{onDelete: whenParentGoes}}
}

func ofKind(kind string, c core.Column) core.Column {
	c.Extra[attributeKind] = kind
	return c
}

func wanted(c core.Column) core.Column {
	c.Extra[requiredLevel] = "ApplicationRequired"
	return c
}

func readOnly(c core.Column) core.Column {
	c.ReadOnly = true
	return c
}
