package salesforce

import (
	"context"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

type object struct {
	Name       string  `json:"name"`
	Label      string  `json:"label"`
	KeyPrefix  string  `json:"keyPrefix"`
	Createable bool    `json:"createable"`
	Updateable bool    `json:"updateable"`
	Deletable  bool    `json:"deletable"`
	Queryable  bool    `json:"queryable"`
	Fields     []field `json:"fields"`
}

type field struct {
	Name              string   `json:"name"`
	Label             string   `json:"label"`
	Type              string   `json:"type"`
	Createable        bool     `json:"createable"`
	Updateable        bool     `json:"updateable"`
	Nillable          bool     `json:"nillable"`
	DefaultedOnCreate bool     `json:"defaultedOnCreate"`
	Filterable        bool     `json:"filterable"`
	Length            int      `json:"length"`
	Digits            uint8    `json:"digits"`
	Precision         uint8    `json:"precision"`
	Scale             uint8    `json:"scale"`
	ExternalID        bool     `json:"externalId"`
	IDLookup          bool     `json:"idLookup"`
	Unique            bool     `json:"unique"`
	CaseSensitive     bool     `json:"caseSensitive"`
	CompoundFieldName string   `json:"compoundFieldName"`
	ReferenceTo       []string `json:"referenceTo"`
	RelationshipName  string   `json:"relationshipName"`
	CascadeDelete     bool     `json:"cascadeDelete"`
	RestrictedDelete  bool     `json:"restrictedDelete"`
	Restricted        bool     `json:"restrictedPicklist"`
	PicklistValues    []struct {
		Value  string `json:"value"`
		Label  string `json:"label"`
		Active bool   `json:"active"`
	} `json:"picklistValues"`
}

// A column's Wire is Salesforce's name of its type, and then this mark if
// conditions on it must stay out of SOQL. A table's Wire is its ids' prefix.
const unfilterable = " (not filterable)"

// Tables implements connectors.Connector.
func (c *Connector) Tables(ctx context.Context) ([]connectors.TableName, error) {
	var global struct {
		Objects []object `json:"sobjects"`
	}
	if err := c.get(ctx, c.api+"/sobjects", &global); err != nil {
		return nil, err
	}
	var names []connectors.TableName
	for _, o := range global.Objects {
		if o.Queryable || o.Createable {
			names = append(names, connectors.TableName{Name: o.Name, Label: o.Label})
		}
	}
	return names, nil
}

// apiName matches the names that need no escaping in a path, in SOQL or in CSV.
var apiName = regexp.MustCompile(`^\w+$`)

// Describe implements connectors.Connector.
func (c *Connector) Describe(ctx context.Context, name string) (*connectors.Table, error) {
	unknown := connectors.Faultf(connectors.NotFound, "NOT_FOUND", "Salesforce has no object %q that this user may see", name)
	if !apiName.MatchString(name) {
		return nil, unknown
	}
	var o object
	if err := c.get(ctx, c.api+"/sobjects/"+name+"/describe", &o); hasKind(err, connectors.NotFound) {
		return nil, unknown
	} else if err != nil {
		return nil, err
	}
	t := o.table()
	if t.ID == nil {
		return nil, connectors.Faultf(connectors.Invalid, httpapi.CodeBadReply, "the Salesforce object %s has no Id field", name)
	}
	return t, nil
}

func (o *object) table() *connectors.Table {
	t := &connectors.Table{Name: o.Name, Label: o.Label, Wire: o.KeyPrefix}
	if !o.Createable && !o.Updateable && !o.Deletable {
		t.Unwritable = "Salesforce does not let this user write " + o.Name
	}
	// With several currencies, SOQL compares amounts after converting them.
	currencies := slices.ContainsFunc(o.Fields, func(f field) bool { return f.Name == "CurrencyIsoCode" })
	for _, f := range o.Fields {
		if f.Type == "address" || f.Type == "location" {
			continue // Their parts are fields of their own.
		}
		c := f.column()
		if !f.Filterable || (currencies && f.Type == "currency") {
			c.Wire += unfilterable
		}
		if !f.Createable && !f.Updateable {
			c.Advice = o.advice(f.Name)
		}
		if c.Type == connectors.Lookup {
			c.Cascades = f.CascadeDelete || f.RestrictedDelete || slices.Contains(dependents[f.Name], o.Name)
			c.LocksParent = c.Cascades
		}
		switch t.Columns = append(t.Columns, c); {
		case f.Name == "Id":
			t.ID = c
		case f.ExternalID || f.IDLookup || f.Unique:
			if !f.ExternalID && !f.IDLookup {
				c.Wire += notForUpsert
			}
			t.Keys = append(t.Keys, &connectors.Key{Columns: []*connectors.Column{c}, Declared: true, Unique: f.Unique})
		}
	}
	for _, name := range []string{"CreatedDate", "SystemModstamp"} {
		if c := t.Column(name); c != nil {
			t.Stamps = append(t.Stamps, c)
		}
	}
	t.Creator = t.Column("CreatedById")
	return t
}

// notForUpsert marks the Wire of a unique column that an upsert cannot name.
const notForUpsert = " (not an external id)"

// dependents lists, by lookup, the standard objects that lock their parent and
// go with it. The fields' own metadata does not say so.
var dependents = map[string][]string{
	"AccountId":     {"Asset", "Case", "Contact", "Contract", "Opportunity", "Order"},
	"CampaignId":    {"CampaignMember"},
	"OpportunityId": {"OpportunityContactRole", "OpportunityLineItem", "Quote"},
	"OrderId":       {"OrderItem"},
	"QuoteId":       {"QuoteLineItem"},
	"WhatId":        {"Event", "Task"},
	"WhoId":         {"Event", "Task"},
}

// advice tells how to come by the value of a read-only field.
func (o *object) advice(name string) string {
	switch name {
	case "CreatedDate", "CreatedById", "LastModifiedDate", "LastModifiedById":
		return `an insert can set it once the user has Salesforce's permission "Set Audit Fields upon Record Creation"`
	}
	var parts []string
	for _, f := range o.Fields {
		if f.CompoundFieldName == name && f.Createable {
			parts = append(parts, f.Name)
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return "write its parts: " + strings.Join(parts, ", ")
}

func (f *field) column() *connectors.Column {
	c := &connectors.Column{
		Name: f.Name, Label: f.Label, Wire: f.Type,
		Creatable: f.Createable, Updatable: f.Updateable,
		Required:      f.Createable && !f.Nillable && !f.DefaultedOnCreate && f.Type != "boolean",
		NotNull:       !f.Nillable,
		CaseSensitive: f.Unique && f.CaseSensitive,
	}
	switch f.Type {
	case "id":
		c.Type, c.Normalize = connectors.ID, normalizeID
	case "reference":
		c.Type, c.Normalize = connectors.Lookup, normalizeID
		for _, parent := range f.ReferenceTo {
			c.Targets = append(c.Targets, connectors.Target{Table: parent})
		}
		if f.RelationshipName != "" {
			c.Aliases = []string{f.RelationshipName}
		}
	case "boolean":
		c.Type = connectors.Bool
	case "int", "long":
		c.Type, c.Max = connectors.Integer, strconv.Itoa(math.MaxInt32)
		if f.Type == "long" {
			c.Max = strconv.FormatInt(math.MaxInt64, 10)
		}
		if f.Digits > 0 && int(f.Digits) < len(c.Max) {
			c.Max = strings.Repeat("9", int(f.Digits))
		}
		c.Min = "-" + c.Max
	case "double", "currency", "percent":
		c.Type, c.Scale = connectors.Decimal, connectors.AnyScale
		if f.Precision > 0 && f.Precision >= f.Scale {
			c.Scale = int(f.Scale)
			c.Min, c.Max = connectors.DigitBounds(int(f.Precision-f.Scale), c.Scale)
		}
	case "date":
		c.Type, c.Min, c.Max = connectors.Date, "1700-01-01", "4000-12-31"
	case "datetime":
		c.Type, c.Min, c.Max = connectors.DateTime, "1700-01-01T00:00:00Z", "4000-12-31T00:00:00Z"
	case "time":
		c.Type, c.Scale = connectors.TimeOfDay, 3
	case "picklist", "multipicklist":
		c.Type, c.OpenOptions, c.MaxLength = connectors.Choice, !f.Restricted, f.Length
		if f.Type == "multipicklist" {
			c.Type = connectors.MultiChoice
		}
		for _, p := range f.PicklistValues {
			if p.Active {
				c.Options = append(c.Options, connectors.Option{Value: p.Value, Label: p.Label})
			}
		}
	case "base64":
		// A query gives a link in place of the content.
		c.WriteOnly = true
	case "email":
		c.MaxLength, c.Normalize = f.Length, normalizeEmail
	default:
		c.MaxLength, c.Normalize = f.Length, normalizeText
		// A query gives most users a mask in place of encrypted text.
		c.WriteOnly = f.Type == "encryptedstring"
	}
	return c
}
