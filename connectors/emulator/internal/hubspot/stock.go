package hubspot

import (
	"slices"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

// appID names the app that every token belongs to.
const appID = "4100200"

type owner struct {
	id                 string
	userID             int
	email, first, last string
}

// An owner's id is not the id of the user behind it.
var owners = []owner{
	{"71001", 5501, core.User, "Data", "Loader"},
	{"71002", 5502, "sales@example.com", "Sales", "Rep"},
}

// The service's own storage.
const (
	linksTable     = "hubspot-links"
	addressesTable = "hubspot-secondary-addresses"
	binTable       = "hubspot-recycle-bin"
)

func stockTables() []core.Table {
	tables := []core.Table{contacts(), companies(), deals(), tickets(), widgets()}
	for _, name := range []string{linksTable, addressesTable, binTable} {
		tables = append(tables, core.Table{Name: name, Hidden: true, IDColumn: "id"})
	}
	return tables
}

func externalID() core.Column { return uniqueText("external_id", "External ID") }

func lifecycle() core.Column {
	stages := externalChoice(propLifecycle, "Lifecycle Stage", "radio",
		"Subscriber", "subscriber", "Lead", "lead",
		"Marketing Qualified Lead", "marketingqualifiedlead", "Sales Qualified Lead", "salesqualifiedlead",
		"Opportunity", "opportunity", "Customer", "customer", "Evangelist", "evangelist", "Other", "other")
	stages.Default = "lead"
	return stages
}

func postalAddress() []core.Column {
	return []core.Column{
		text("address", "Street Address"), text("city", "City"), text("state", "State/Region"),
		text("zip", "Postal Code"), text("country", "Country/Region"),
		plain("phone", "Phone Number", core.Phone), text("website", "Website URL"),
	}
}

func contacts() core.Table {
	company := hide(plain(propCompany, "Primary Associated Company ID", core.Decimal))
	company = with(with(company, extraExternal, "true"), extraReferences, "COMPANY")
	return core.Table{
		Name: "contacts", Label: "Contacts", Extra: map[string]string{
			extraTypeID: contactsID, extraSingular: "Contact", extraDefaults: "firstname lastname email",
		},
		Columns: append(postalAddress(),
			uniqueText(propEmail, "Email"), text("firstname", "First Name"), text("lastname", "Last Name"),
			text("salutation", "Salutation"), text("jobtitle", "Job Title"), text("company", "Company Name"),
			text("industry", "Industry"), text("annualrevenue", "Annual Revenue"), text("date_of_birth", "Date of birth"),
			plain("mobilephone", "Mobile Phone Number", core.Phone), plain("fax", "Fax Number", core.Phone),
			plain("message", "Message", core.LongText),
			plain("followercount", "Follower Count", core.Decimal), plain("closedate", "Close Date", core.DateTime),
			choice("hs_lead_status", "Lead Status", "radio",
				"New", "NEW", "Open", "OPEN", "In Progress", "IN_PROGRESS", "Open Deal", "OPEN_DEAL", "Unqualified", "UNQUALIFIED",
				"Attempted to Contact", "ATTEMPTED_TO_CONTACT", "Connected", "CONNECTED", "Bad Timing", "BAD_TIMING"),
			lifecycle(), company, externalID(),
			hide(calculated(propMoreEmails, "Additional email addresses", core.Picklist)),
			calculated("hs_email_domain", "Email Domain", core.Text),
			system("hs_lifecyclestage_lead_date", "Became a Lead Date", core.DateTime),
			// Contacts list this property but never fill it.
			hide(system("hs_lastmodifieddate", "Object last modified date/time", core.DateTime)),
		),
	}
}

func companies() core.Table {
	return core.Table{
		Name: "companies", Label: "Companies", Extra: map[string]string{
			extraTypeID: companiesID, extraSingular: "Company", extraDefaults: "name domain",
		},
		Columns: append(postalAddress(),
			text("name", "Company name"), text("domain", "Company Domain Name"),
			plain("description", "Description", core.LongText), text("founded_year", "Year Founded"),
			plain("annualrevenue", "Annual Revenue", core.Decimal), plain("numberofemployees", "Number of Employees", core.Decimal),
			plain("is_public", "Is Public", core.Boolean), plain("closedate", "Close Date", core.DateTime),
			choice("industry", "Industry", "select",
				"Accounting", "ACCOUNTING", "Banking", "BANKING", "Computer Software", "COMPUTER_SOFTWARE",
				"Hospital & Health Care", "HOSPITAL_HEALTH_CARE", "Oil & Energy", "OIL_ENERGY", "Retail", "RETAIL"),
			choice("type", "Type", "select",
				"Prospect", "PROSPECT", "Partner", "PARTNER", "Reseller", "RESELLER", "Vendor", "VENDOR", "Other", "OTHER"),
			lifecycle(), externalID(),
		),
	}
}

func deals() core.Table {
	at := func(pipeline, label, id, probability, closed string) core.Choice {
		return core.Choice{Value: id, Label: label, Extra: map[string]string{"pipeline": pipeline, "probability": probability, "isClosed": closed}}
	}
	stages := required(externalChoice("dealstage", "Deal Stage", "radio"))
	stages.Choices = []core.Choice{
		at("default", "Appointment Scheduled", "appointmentscheduled", "0.2", "false"),
		at("default", "Qualified To Buy", "qualifiedtobuy", "0.4", "false"),
		at("default", "Presentation Scheduled", "presentationscheduled", "0.6", "false"),
		at("default", "Decision Maker Bought-In", "decisionmakerboughtin", "0.8", "false"),
		at("default", "Contract Sent", "contractsent", "0.9", "false"),
		at("default", "Closed Won", "closedwon", "1.0", "true"),
		at("default", "Closed Lost", "closedlost", "0.0", "true"),
		at("88001", "Renewal Due", "88011", "0.5", "false"),
		at("88001", "Closed Won", "88012", "1.0", "true"),
		at("88001", "Churned", "88013", "0.0", "true"),
	}
	return core.Table{
		Name: "deals", Label: "Deals", Extra: map[string]string{
			extraTypeID: dealsID, extraSingular: "Deal", extraDefaults: "dealname amount closedate pipeline dealstage",
			extraPipeline: "pipeline", extraStage: "dealstage",
		},
		Columns: []core.Column{
			required(text("dealname", "Deal Name")), plain("amount", "Amount", core.Decimal), plain("closedate", "Close Date", core.DateTime),
			required(externalChoice("pipeline", "Pipeline", "select", "Sales Pipeline", "default", "Renewals", "88001")), stages,
			plain("description", "Deal Description", core.LongText),
			choice("dealtype", "Deal Type", "radio", "New Business", "newbusiness", "Existing Business", "existingbusiness"),
			choice("hs_priority", "Priority", "select", "Low", "low", "Medium", "medium", "High", "high"),
			externalID(),
		},
	}
}

func tickets() core.Table {
	at := func(label, id, state, closed string) core.Choice {
		return core.Choice{Value: id, Label: label, Extra: map[string]string{"pipeline": "0", "ticketState": state, "isClosed": closed}}
	}
	stages := required(externalChoice("hs_pipeline_stage", "Ticket status", "select"))
	stages.Choices = []core.Choice{
		at("New", "1", "OPEN", "false"), at("Waiting on contact", "2", "OPEN", "false"),
		at("Waiting on us", "3", "OPEN", "false"), at("Closed", "4", "CLOSED", "true"),
	}
	return core.Table{
		Name: "tickets", Label: "Tickets", Extra: map[string]string{
			extraTypeID: ticketsID, extraSingular: "Ticket", extraDefaults: "subject content hs_pipeline hs_pipeline_stage hs_ticket_category hs_ticket_priority",
			extraPipeline: "hs_pipeline", extraStage: "hs_pipeline_stage",
		},
		Columns: []core.Column{
			required(text("subject", "Ticket name")), plain("content", "Ticket description", core.LongText),
			required(externalChoice("hs_pipeline", "Pipeline", "select", "Support Pipeline", "0")), stages,
			choice("hs_ticket_priority", "Priority", "select", "Low", "LOW", "Medium", "MEDIUM", "High", "HIGH", "Urgent", "URGENT"),
			choice("hs_ticket_category", "Category", "checkbox", "Product issue", "PRODUCT_ISSUE", "Billing issue", "BILLING_ISSUE",
				"Feature request", "FEATURE_REQUEST", "General inquiry", "GENERAL_INQUIRY"),
			plain("closed_date", "Close date", core.DateTime), externalID(),
		},
	}
}

// widgets is a custom object with a property of every type and two unique ones.
func widgets() core.Table {
	return core.Table{Name: "widgets", Label: "Widgets", Extra: map[string]string{extraTypeID: "2-1234", extraSingular: "Widget"}, Columns: []core.Column{
		required(text("name", "Name")), externalID(), uniqueText("serial_number", "Serial number"),
		plain("notes", "Notes", core.LongText), with(plain("hotline", "Hotline", core.Phone), extraType, "phone_number"),
		plain("quantity", "Quantity", core.Decimal), plain("price", "Price", core.Decimal), plain("in_stock", "In stock", core.Boolean),
		plain("released_on", "Released on", core.Date), plain("inspected_at", "Inspected at", core.DateTime),
		choice("color", "Color", "select", "Red", "red", "Green", "green", "Deep Blue", "blue"),
		choice("regions", "Regions", "checkbox", "North", "north", "South", "south", "East", "east", "West", "west"),
		choice("certified", "Certified", "booleancheckbox", "Yes", "true", "No", "false"),
		with(calculated("open_deals", "Open deals", core.Decimal), extraFieldType, "calculation_rollup"),
		with(hide(system("hs_settings", "Settings", core.Text)), extraType, "json"),
	}}
}

func plain(name, label string, kind core.Type) core.Column {
	return core.Column{Name: name, Label: label, Type: kind, Extra: map[string]string{}}
}

func text(name, label string) core.Column { return plain(name, label, core.Text) }

func with(c core.Column, trait, value string) core.Column {
	c.Extra[trait] = value
	return c
}

// choice takes the options as label and value in turn.
func choice(name, label, fieldType string, options ...string) core.Column {
	c := with(plain(name, label, core.Picklist), extraFieldType, fieldType)
	if fieldType == "checkbox" {
		c.Type = core.MultiPicklist
	}
	for pair := range slices.Chunk(options, 2) {
		c.Choices = append(c.Choices, core.Choice{Label: pair[0], Value: pair[1]})
	}
	return c
}

func externalChoice(name, label, fieldType string, options ...string) core.Column {
	return with(choice(name, label, fieldType, options...), extraExternal, "true")
}

func uniqueText(name, label string) core.Column {
	return core.Column{Name: name, Label: label, Type: core.Text, Unique: true}
}

func required(c core.Column) core.Column {
	c.Required = true
	return c
}

func system(name, label string, kind core.Type) core.Column {
	c := plain(name, label, kind)
	c.ReadOnly = true
	return c
}

func calculated(name, label string, kind core.Type) core.Column {
	return with(system(name, label, kind), extraCalculated, "true")
}

func hide(c core.Column) core.Column { return with(c, extraHidden, "true") }
