package salesforce

import (
	"slices"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

const (
	sources     = "Web|Phone Inquiry|Partner Referral|Purchased List|Other"
	salutations = "Mr.|Ms.|Mrs.|Dr.|Prof."
	ratings     = "Hot|Warm|Cold"
	industries  = "Agriculture|Apparel|Banking|Biotechnology|Chemicals|Communications|Construction|Consulting|Education|" +
		"Electronics|Energy|Engineering|Entertainment|Environmental|Finance|Food & Beverage|Government|Healthcare|" +
		"Hospitality|Insurance|Machinery|Manufacturing|Media|Not For Profit|Recreation|Retail|Shipping|Technology|" +
		"Telecommunications|Transportation|Utilities|Other"
	stages = "Prospecting|Qualification|Needs Analysis|Value Proposition|Id. Decision Makers|Perception Analysis|" +
		"Proposal/Price Quote|Negotiation/Review|Closed Won|Closed Lost"
)

func tables() []core.Table {
	return []core.Table{
		account(), contact(), lead(), opportunity(), supportCase(), order(), user(), sample(), samplePart(),
		restricted("read", object("Organization", "Organizations", "00D", []core.Column{
			text("Name", "Name", 80, required),
			picklist("OrganizationType", "Edition", 40, "Enterprise Edition|Developer Edition|Unlimited Edition"),
			field("IsSandbox", "Is Sandbox", core.Boolean, 0),
		})),
		restricted("read", object("Profile", "Profiles", "00e", []core.Column{text("Name", "Name", 255, required, flag(idLookup))})),
		restricted("setup", object("Group", "Groups", "00G", []core.Column{
			text("Name", "Name", 40, required, flag(idLookup)),
			text("DeveloperName", "Developer Name", 80),
			picklist("Type", "Type", 40, "Regular|Queue", required, createOnly, preset("Regular")),
			field("Email", "Email", core.Email, 255),
		})),
		setupTable(),
		{Name: recycleBin, Hidden: true, IDColumn: "Id"},
	}
}

func object(name, plural, prefix string, columns ...[]core.Column) core.Table {
	return core.Table{Name: name, Columns: slices.Concat(columns...), Extra: map[string]string{keyPrefix: prefix, labelPlural: plural}}
}

func restricted(level string, t core.Table) core.Table {
	t.Extra[access] = level
	return t
}

func externalKey() core.Column { return text("External_Id__c", "External Id", 255, unique) }

func userOwner() core.Column { return lookup("OwnerId", "Owner ID", "User", required) }

func parentAccount(plural string, options ...option) core.Column {
	return lookup("AccountId", "Account ID", "Account", append(options, flag(locksParent), trait(children, plural))...)
}

func account() core.Table {
	return object("Account", "Accounts", "001", []core.Column{
		text("Name", "Account Name", 255, required),
		picklist("Type", "Account Type", 40, "Prospect|Customer - Direct|Customer - Channel|Channel Partner / Reseller|Installation Partner|Technology Partner|Other"),
		lookup("ParentId", "Parent Account ID", "Account", trait(children, "ChildAccounts")),
	}, address("Billing"), address("Shipping"), []core.Column{
		field("Phone", "Account Phone", core.Phone, 40),
		field("Fax", "Account Fax", core.Phone, 40),
		text("AccountNumber", "Account Number", 40),
		field("Website", "Website", core.URL, 255),
		text("Sic", "SIC Code", 20),
		picklist("Industry", "Industry", 40, industries),
		field("AnnualRevenue", "Annual Revenue", core.Money, 0, digits(18, 0)),
		field("NumberOfEmployees", "Employees", core.Integer, 0, digits(8, 0)),
		picklist("Ownership", "Ownership", 40, "Public|Private|Subsidiary|Other"),
		text("TickerSymbol", "Ticker Symbol", 20),
		field("Description", "Account Description", core.LongText, 32000),
		picklist("Rating", "Account Rating", 40, ratings),
		text("Site", "Account Site", 80),
		picklist("AccountSource", "Account Source", 40, sources),
		text("YearStarted", "Year Started", 4),
		text("SicDesc", "SIC Description", 80),
		field("LastActivityDate", "Last Activity", core.Date, 0, readOnly),
		userOwner(), externalKey(),
	})
}

func contact() core.Table {
	return object("Contact", "Contacts", "003", personName(), address("Mailing"), address("Other"), []core.Column{
		picklist("Salutation", "Salutation", 40, salutations, trait(compound, "Name")),
		parentAccount("Contacts", flag(cascade)),
		field("Phone", "Business Phone", core.Phone, 40),
		field("Fax", "Business Fax", core.Phone, 40),
		field("MobilePhone", "Mobile Phone", core.Phone, 40),
		field("HomePhone", "Home Phone", core.Phone, 40),
		lookup("ReportsToId", "Reports To ID", "Contact"),
		field("Email", "Email", core.Email, 80, flag(idLookup)),
		text("Title", "Title", 128),
		text("Department", "Department", 80),
		picklist("LeadSource", "Lead Source", 255, sources),
		field("Birthdate", "Birthdate", core.Date, 0),
		field("Description", "Contact Description", core.LongText, 32000),
		field("HasOptedOutOfEmail", "Email Opt Out", core.Boolean, 0),
		field("DoNotCall", "Do Not Call", core.Boolean, 0),
		field("EmailBouncedDate", "Email Bounced Date", core.DateTime, 0),
		userOwner(), externalKey(),
	})
}

func lead() core.Table {
	return object("Lead", "Leads", "00Q", personName(), address(""), []core.Column{
		picklist("Salutation", "Salutation", 40, salutations, trait(compound, "Name")),
		text("Title", "Title", 128),
		text("Company", "Company", 255, required),
		field("Phone", "Phone", core.Phone, 40),
		field("MobilePhone", "Mobile Phone", core.Phone, 40),
		field("Email", "Email", core.Email, 80, flag(idLookup)),
		field("Website", "Website", core.URL, 255),
		field("Description", "Description", core.LongText, 32000),
		picklist("LeadSource", "Lead Source", 255, sources),
		picklist("Status", "Status", 255, "Open - Not Contacted|Working - Contacted|Closed - Converted|Closed - Not Converted", required, preset("Open - Not Contacted")),
		picklist("Industry", "Industry", 255, industries),
		picklist("Rating", "Rating", 255, ratings),
		field("AnnualRevenue", "Annual Revenue", core.Money, 0, digits(18, 0)),
		field("NumberOfEmployees", "Employees", core.Integer, 0, digits(8, 0)),
		field("IsConverted", "Converted", core.Boolean, 0, createOnly),
		externalKey(),
	})
}

func opportunity() core.Table {
	return object("Opportunity", "Opportunities", "006", []core.Column{
		parentAccount("Opportunities", flag(cascade)),
		field("IsPrivate", "Private", core.Boolean, 0),
		text("Name", "Name", 120, required, flag(idLookup)),
		field("Description", "Description", core.LongText, 32000),
		picklist("StageName", "Stage", 255, stages, required),
		field("Amount", "Amount", core.Money, 0, digits(18, 2)),
		field("Probability", "Probability (%)", core.Percent, 0, digits(3, 0)),
		field("TotalOpportunityQuantity", "Quantity", core.Decimal, 0, digits(18, 2)),
		field("CloseDate", "Close Date", core.Date, 0, required),
		picklist("Type", "Opportunity Type", 255, "Existing Customer - Upgrade|Existing Customer - Replacement|Existing Customer - Downgrade|New Customer"),
		text("NextStep", "Next Step", 255),
		picklist("LeadSource", "Lead Source", 255, sources),
		field("IsClosed", "Closed", core.Boolean, 0, readOnly),
		field("IsWon", "Won", core.Boolean, 0, readOnly),
		userOwner(), externalKey(),
	})
}

func supportCase() core.Table {
	return object("Case", "Cases", "500", []core.Column{
		text("CaseNumber", "Case Number", 30, readOnly, required, flag(autoNumber), flag(idLookup)),
		lookup("ContactId", "Contact ID", "Contact", flag(restrict), trait(children, "Cases")),
		parentAccount("Cases", flag(restrict)),
		lookup("ParentId", "Parent Case ID", "Case", trait(children, "Cases")),
		text("SuppliedName", "Name", 80),
		field("SuppliedEmail", "Email Address", core.Email, 80),
		picklist("Type", "Case Type", 255, "Mechanical|Electrical|Electronic|Structural|Other"),
		picklist("Status", "Status", 255, "New|Working|Escalated|Closed", preset("New")),
		picklist("Origin", "Case Origin", 255, "Phone|Email|Web"),
		text("Subject", "Subject", 255),
		picklist("Priority", "Priority", 255, "High|Medium|Low", preset("Medium")),
		field("Description", "Description", core.LongText, 32000),
		field("IsClosed", "Closed", core.Boolean, 0, readOnly),
		field("IsEscalated", "Escalated", core.Boolean, 0),
		externalKey(),
	})
}

func order() core.Table {
	return object("Order", "Orders", "801", []core.Column{
		parentAccount("Orders", required, flag(cascade), flag(restrict)),
		field("EffectiveDate", "Order Start Date", core.Date, 0, required),
		field("EndDate", "Order End Date", core.Date, 0),
		picklist("Status", "Status", 100, "Draft|Activated", required),
		field("Description", "Description", core.LongText, 32000),
		text("Name", "Order Name", 80),
		text("PoNumber", "PO Number", 80),
		text("OrderReferenceNumber", "Order Reference Number", 80),
		lookup("BillToContactId", "Bill To Contact ID", "Contact", flag(restrict)),
		text("OrderNumber", "Order Number", 30, readOnly, required, flag(autoNumber), flag(idLookup)),
		externalKey(),
	}, address("Billing"), address("Shipping"))
}

func user() core.Table {
	return restricted("setup", object("User", "Users", "005", personName(), []core.Column{
		text("Username", "Username", 80, required, unique, flag(idLookup)),
		field("Email", "Email", core.Email, 128, required, flag(idLookup)),
		text("Alias", "Alias", 8, required),
		text("Title", "Title", 80),
		field("IsActive", "Active", core.Boolean, 0, preset("true")),
		picklist("TimeZoneSidKey", "Time Zone", 40, "GMT|America/Los_Angeles|America/New_York|Europe/Paris|Asia/Tokyo", required),
		picklist("LocaleSidKey", "Locale", 40, "en_US|en_GB|de_DE|fr_FR|ja_JP", required),
		picklist("EmailEncodingKey", "Email Encoding", 40, "UTF-8|ISO-8859-1", required),
		picklist("LanguageLocaleKey", "Language", 40, "en_US|de|fr|ja", required),
		lookup("ProfileId", "Profile ID", "Profile", required),
		lookup("ManagerId", "Manager ID", "User"),
		externalKey(),
	}))
}

// sample is a custom object with a column of every type.
func sample() core.Table {
	colours := []core.Choice{{Value: "red", Label: "Red"}, {Value: "green", Label: "Green"}, {Value: "blue", Label: "Deep Blue"}}
	place := trait(compound, "Location__c")
	t := object("Sample__c", "Samples", "a00", []core.Column{
		externalKey(),
		text("Code__c", "Code", 40, unique, caseSensitive),
		text("Reference__c", "Reference", 40, flag(externalID)),
		text("Text__c", "Text", 255),
		text("Text_Area__c", "Text Area", 255, trait(wireType, "textarea")),
		field("Long_Text__c", "Long Text", core.LongText, 131072),
		field("Email__c", "Email", core.Email, 0),
		field("Phone__c", "Phone", core.Phone, 0),
		field("Url__c", "URL", core.URL, 0),
		field("Integer__c", "Integer", core.Integer, 0),
		field("Long__c", "Long", core.BigInt, 0),
		field("Number__c", "Number", core.Decimal, 0, digits(18, 4)),
		field("Currency__c", "Currency", core.Money, 0),
		field("Percent__c", "Percent", core.Percent, 0),
		field("Checkbox__c", "Checkbox", core.Boolean, 0),
		field("Date__c", "Date", core.Date, 0),
		field("Date_Time__c", "Date Time", core.DateTime, 0),
		field("Time__c", "Time", core.Time, 0),
		{Name: "Picklist__c", Label: "Picklist", Type: core.Picklist, Choices: colours},
		{Name: "Multi_Picklist__c", Label: "Multi Picklist", Type: core.MultiPicklist, Choices: colours},
		field("File__c", "File", core.LongText, 50<<20, trait(wireType, "base64")),
		field("Location__Latitude__s", "Location (Latitude)", core.Float, 0, digits(9, 6), place),
		field("Location__Longitude__s", "Location (Longitude)", core.Float, 0, digits(9, 6), place),
		text("Location__c", "Location", 0, readOnly, trait(wireType, "location")),
		lookup("Account__c", "Account", "Account", trait(children, "Samples__r")),
	})
	t.Label = "Sample"
	return t
}

// samplePart is the detail of a master-detail relationship, which cannot move to another master.
func samplePart() core.Table {
	t := object("Sample_Part__c", "Sample Parts", "a01", []core.Column{
		externalKey(),
		lookup("Sample__c", "Sample", "Sample__c", required, createOnly, flag(cascade), flag(locksParent), trait(children, "Parts__r")),
	})
	t.Label = "Sample Part"
	return t
}
