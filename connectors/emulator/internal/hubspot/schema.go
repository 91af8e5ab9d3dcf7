package hubspot

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

// Properties that the service gives a meaning of their own.
const (
	propID         = "hs_object_id"
	propEmail      = "email"
	propMoreEmails = "hs_additional_emails"
	propLifecycle  = "lifecyclestage"
	propOwner      = "hubspot_owner_id"
	propCompany    = "associatedcompanyid"
)

// Keys of Table.Extra.
const (
	extraTypeID   = "objectTypeId"
	extraSingular = "singular"
	extraDefaults = "defaultProperties" // read when a request names none
	extraPipeline = "pipelineProperty"
	extraStage    = "stageProperty"
)

// Keys of Column.Extra. The first three replace what the column's type implies.
const (
	extraType       = "type"
	extraFieldType  = "fieldType"
	extraReferences = "referencedObjectType"
	extraExternal   = "externalOptions"
	extraCalculated = "calculated"
	extraHidden     = "hidden"
)

const (
	contactsID  = "0-1"
	companiesID = "0-2"
	dealsID     = "0-3"
	ticketsID   = "0-5"

	maxTextLength       = 65_536
	maxUniqueProperties = 10
)

// wireTypes gives each column type's "type" and "fieldType".
var wireTypes = map[core.Type][2]string{
	core.Text: {"string", "text"}, core.Email: {"string", "text"}, core.URL: {"string", "text"},
	core.LongText: {"string", "textarea"}, core.Phone: {"string", "phonenumber"},
	core.ID: {"number", "number"}, core.Integer: {"number", "number"}, core.BigInt: {"number", "number"},
	core.Decimal: {"number", "number"}, core.Float: {"number", "number"},
	core.Money: {"number", "number"}, core.Percent: {"number", "number"},
	core.Boolean: {"bool", "booleancheckbox"}, core.Date: {"date", "date"}, core.DateTime: {"datetime", "date"},
	core.Picklist: {"enumeration", "select"}, core.MultiPicklist: {"enumeration", "checkbox"},
}

func isText(c *core.Column) bool   { return wireTypes[c.Type][0] == "string" }
func isNumber(c *core.Column) bool { return wireTypes[c.Type][0] == "number" }
func isTime(c *core.Column) bool   { return c.Type == core.Date || c.Type == core.DateTime }

// complete makes a table an object type: a custom one, unless it has a type id.
func complete(t *core.Table) error {
	if t.Extra == nil {
		t.Extra = map[string]string{}
	}
	t.IDColumn = propID
	t.Extra[extraTypeID] = cmp.Or(typeID(t), fmt.Sprint("2-", 100_000+crc32.ChecksumIEEE([]byte(t.Name))%900_000))
	t.Extra[extraSingular] = cmp.Or(t.Extra[extraSingular], t.Label)
	owner := with(externalChoice(propOwner, t.Extra[extraSingular]+" owner", "select"), extraReferences, "OWNER")
	for _, o := range owners {
		owner.Choices = append(owner.Choices, core.Choice{Value: o.id, Label: o.email})
	}
	t.Ensure(owner,
		system(propID, "Record ID", core.ID),
		system(createdProperty(t), "Create Date", core.DateTime),
		system(modifiedProperty(t), "Last Modified Date", core.DateTime),
		system("hs_created_by_user_id", "Created by user ID", core.Integer),
		system("hs_updated_by_user_id", "Updated by user ID", core.Integer),
		hide(system("hs_object_source", "Record creation source", core.Text)),
		hide(system("hs_object_source_id", "Record creation source ID", core.Text)),
		with(system("hs_object_source_label", "Record source", core.Picklist), extraExternal, "true"),
	)
	unique := 0
	for i := range t.Columns {
		c := &t.Columns[i]
		if _, ok := wireTypes[c.Type]; !ok {
			return fmt.Errorf("column %q: HubSpot has no %s properties; records are related by associations", c.Name, c.Type)
		}
		if c.Name != strings.ToLower(c.Name) {
			return fmt.Errorf("column %q: HubSpot's property names are in lower case", c.Name)
		}
		if c.Label = cmp.Or(c.Label, c.Name); isText(c) {
			c.Length = cmp.Or(c.Length, maxTextLength)
		}
		if c.Unique && !isContactEmail(t, c.Name) {
			unique++
		}
	}
	if unique > maxUniqueProperties || len(t.Keys) > 0 {
		return errors.New("HubSpot allows ten unique properties, and no key of several")
	}
	return nil
}

func typeID(t *core.Table) string { return t.Extra[extraTypeID] }

func isCustom(t *core.Table) bool { return strings.HasPrefix(typeID(t), "2-") }

func isContactEmail(t *core.Table, name string) bool {
	return name == propEmail && typeID(t) == contactsID
}

func createdProperty(t *core.Table) string {
	if isCustom(t) {
		return "hs_createdate"
	}
	return "createdate"
}

func modifiedProperty(t *core.Table) string {
	if typeID(t) == contactsID {
		return "lastmodifieddate"
	}
	return "hs_lastmodifieddate"
}

// qualifiedName is how schemas and error messages spell a type: CONTACT, or p1234_widgets.
func (s *service) qualifiedName(t *core.Table) string {
	if isCustom(t) {
		return fmt.Sprintf("p%d_%s", s.portalID(), t.Name)
	}
	return strings.ToUpper(t.Extra[extraSingular])
}

// objectType finds the type that a path names, or returns nil. A custom object's bare name is not enough.
func (s *service) objectType(name string) *core.Table {
	for _, t := range s.org.Store.Tables() {
		names := []string{typeID(t), s.qualifiedName(t), "p_" + t.Name}
		if !isCustom(t) {
			names = []string{typeID(t), s.qualifiedName(t), t.Name, strings.ToLower(s.qualifiedName(t))}
		}
		if slices.Contains(names, name) {
			return t
		}
	}
	return nil
}

// property finds a column by its exact name, or returns nil.
func property(t *core.Table, name string) *core.Column {
	if c := t.Column(name); c != nil && c.Name == name {
		return c
	}
	return nil
}
