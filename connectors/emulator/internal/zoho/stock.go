package zoho

import (
	"strings"
	"time"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

const zoneName = "Asia/Kolkata"

// The API user's zone is far from UTC, so that a client which ignores offsets is caught.
var userZone = time.FixedZone("IST", 5*3600+1800)

// The first user is the one that every token stands for.
var users = []core.Record{
	{fieldID: "6100200000000486001", "first_name": "Data", "last_name": "Loader", "full_name": "Data Loader", "email": core.User},
	{fieldID: "6100200000000486002", "first_name": "Sales", "last_name": "Rep", "full_name": "Sales Rep", "email": "sales@example.com"},
}

// userFields describes what a lookup to a user leads to.
var userFields = &core.Table{Name: usersTarget, Extra: map[string]string{extraDisplay: "full_name"}, Columns: []core.Column{
	typed(fieldID, core.ID), text("first_name", 50), text("last_name", 50), text("full_name", 100),
	{Name: "email", Type: core.Email, Unique: true},
}}

// The service's own storage.
const (
	filesTable = "zoho-files"
	jobsTable  = "zoho-jobs"
)

func stockTables() []core.Table {
	return []core.Table{
		leads(), contacts(), accounts(), deals(), widgets(),
		{Name: filesTable, Hidden: true, IDColumn: fieldID}, {Name: jobsTable, Hidden: true, IDColumn: fieldID},
	}
}

func description() core.Column { return typed("Description", core.LongText) }

func leadSource() core.Column {
	return picklist("Lead Source", core.Picklist, "-None-", "Advertisement", "Cold Call", "Employee Referral",
		"External Referral", "Online Store=OnlineStore", "Partner", "Trade Show", "Web Download")
}

func industry() core.Column {
	return picklist("Industry", core.Picklist, "-None-", "Communications", "Consulting", "Education",
		"Financial Services", "Manufacturing", "Real Estate", "Technology")
}

func person() []core.Column {
	return []core.Column{
		picklist("Salutation", core.Picklist, "-None-", "Mr.", "Mrs.", "Ms.", "Dr.", "Prof."),
		text("First Name", 40), mandatory(text("Last Name", 80)), computed(text("Full Name", 120)),
		typed("Email", core.Email), typed("Secondary Email", core.Email), typed("Email Opt Out", core.Boolean),
		typed("Phone", core.Phone), typed("Mobile", core.Phone), text("Fax", 30),
		leadSource(), description(), uniqueText("External Id"),
	}
}

func leads() core.Table {
	return stockModule("Leads", "Lead", "Email", "Full_Name", append(person(),
		text("Company", 200), named("Designation", text("Title", 100)), typed("Website", core.URL), industry(),
		picklist("Lead Status", core.Picklist, "-None-", "Attempted to Contact", "Contact in Future", "Contacted",
			"Junk Lead", "Lost Lead", "Not Contacted", "Pre-Qualified", "Not Qualified"),
		named("No_of_Employees", typed("No. of Employees", core.Integer)), typed("Annual Revenue", core.Money),
		text("Street", 250), text("City", 100), text("State", 100), text("Zip Code", 30), text("Country", 100),
	))
}

func contacts() core.Table {
	return stockModule("Contacts", "Contact", "Email", "Full_Name", append(person(),
		lookup("Account Name", "Accounts"), lookup("Reporting To", "Contacts"),
		text("Title", 100), text("Department", 50), text("Assistant", 50), typed("Date of Birth", core.Date),
		text("Mailing Street", 250), text("Mailing City", 100), text("Mailing State", 100),
		text("Mailing Zip", 30), text("Mailing Country", 100), externalText("Erp Id"),
	))
}

func accounts() core.Table {
	return stockModule("Accounts", "Account", "Account_Name", "Account_Name", []core.Column{
		mandatory(text("Account Name", 200)), text("Account Site", 80), lookup("Parent Account", "Accounts"),
		typed("Account Number", core.BigInt), text("Ticker Symbol", 30), typed("SIC Code", core.Integer),
		picklist("Account Type", core.Picklist, "-None-", "Analyst", "Competitor", "Customer", "Partner", "Prospect", "Vendor"),
		industry(), typed("Employees", core.Integer), typed("Annual Revenue", core.Money),
		typed("Phone", core.Phone), text("Fax", 30), typed("Website", core.URL),
		text("Billing Street", 250), text("Billing City", 100), text("Billing State", 100),
		text("Billing Code", 30), text("Billing Country", 100),
		description(), uniqueText("External Id"), externalText("Erp Id"),
	})
}

func deals() core.Table {
	return stockModule("Deals", "Deal", "Deal_Name", "Deal_Name", []core.Column{
		mandatory(text("Deal Name", 120)),
		mandatory(picklist("Stage", core.Picklist, "Qualification", "Needs Analysis", "Value Proposition",
			"Identify Decision Makers=Id. Decision Makers", "Proposal/Price Quote", "Negotiation/Review",
			"Closed Won", "Closed Lost", "Closed Lost to Competition")),
		typed("Amount", core.Money), typed("Closing Date", core.Date),
		named("Probability", sized("Probability (%)", core.Integer, 3)),
		lookup("Account Name", "Accounts"), lookup("Contact Name", "Contacts"),
		picklist("Type", core.Picklist, "-None-", "Existing Business", "New Business"),
		text("Next Step", 100), leadSource(), description(), uniqueText("External Id"),
	})
}

// widgets is a custom module with a field of every type, two unique fields and an external one.
func widgets() core.Table {
	return core.Table{Name: "Widgets", Extra: map[string]string{extraSingular: "Widget"}, Columns: []core.Column{
		named("Name", mandatory(text("Widget Name", 120))),
		uniqueText("External Id"), uniqueText("Serial Number"), externalText("Erp Id"),
		sized("Notes", core.LongText, 2000), typed("Email", core.Email), typed("Hotline", core.Phone),
		typed("Homepage", core.URL), typed("Quantity", core.Integer), typed("Barcode", core.BigInt),
		typed("Weight", core.Float), typed("Price", core.Money), typed("Discount", core.Percent),
		typed("In Stock", core.Boolean), typed("Released On", core.Date), typed("Inspected At", core.DateTime),
		picklist("Color", core.Picklist, "-None-", "Red", "Green", "Deep Blue=Blue"),
		picklist("Regions", core.MultiPicklist, "North", "South", "East", "West"),
		lookup("Account", "Accounts"), lookup("Parent Widget", "Widgets"), userLookup("Inspector", "userlookup"),
		computed(with(text("Widget Number", 255), extraDataType, "autonumber")),
		computed(with(typed("Stock Value", core.Decimal), extraDataType, "formula")),
	}}
}

func stockModule(name, singular, match, display string, fields []core.Column) core.Table {
	return core.Table{Name: name, Columns: fields, Extra: map[string]string{
		extraStock: "true", extraSingular: singular, extraMatch: match, extraDisplay: display,
	}}
}

// sized makes a field whose API name is its label with underscores, as the service names them.
func sized(label string, kind core.Type, length int) core.Column {
	return core.Column{Name: strings.ReplaceAll(label, " ", "_"), Label: label, Type: kind, Length: length, Extra: map[string]string{}}
}

func typed(label string, kind core.Type) core.Column { return sized(label, kind, 0) }

func text(label string, length int) core.Column { return sized(label, core.Text, length) }

func with(f core.Column, trait, value string) core.Column {
	f.Extra[trait] = value
	return f
}

// picklist takes each value as "display" or, where the two differ, "display=actual".
func picklist(label string, kind core.Type, values ...string) core.Column {
	f := typed(label, kind)
	for _, value := range values {
		parts := strings.Split(value, "=")
		f.Choices = append(f.Choices, core.Choice{Label: parts[0], Value: parts[len(parts)-1]})
	}
	return f
}

func lookup(label, target string) core.Column {
	f := typed(label, core.Lookup)
	f.Targets = []string{target}
	return f
}

func userLookup(label, dataType string) core.Column {
	return with(lookup(label, usersTarget), extraDataType, dataType)
}

func named(name string, f core.Column) core.Column {
	f.Name = name
	return f
}

func mandatory(f core.Column) core.Column {
	f.Required = true
	return f
}

func computed(f core.Column) core.Column {
	f.ReadOnly = true
	return f
}

func uniqueText(label string) core.Column {
	f := with(text(label, 255), extraCustom, "true")
	f.Unique = true
	return f
}

func externalText(label string) core.Column { return with(uniqueText(label), extraExternal, "true") }
