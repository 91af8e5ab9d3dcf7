package salesforce

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

// description is a JSON object of a describe reply.
type description map[string]any

// with gives each of the space-separated keys the same value.
func (d description) with(keys string, value any) description {
	for key := range strings.FieldsSeq(keys) {
		d[key] = value
	}
	return d
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// schemaClock dates the last change to what describes say. It is used inside transactions only.
type schemaClock struct {
	tables  []*core.Table
	audit   bool
	changed time.Time
}

// conditional answers 304 if the client's copy is current, and otherwise with the description.
func (s *service) conditional(tx transaction, c *call, describe func() description) core.Response {
	clock, tables, audit := &s.schema, s.org.Store.Tables(), tx.on("SetAuditFields")
	if !slices.Equal(tables, clock.tables) || audit != clock.audit {
		// HTTP dates have whole seconds, so two changes in one second must still differ.
		*clock = schemaClock{tables, audit, time.Unix(max(time.Now().Unix(), clock.changed.Unix()+1), 0).UTC()}
	}
	response := core.Response{Status: http.StatusNotModified}
	if since, err := http.ParseTime(c.header.Get("If-Modified-Since")); err != nil || since.Before(clock.changed) {
		response = core.JSON(http.StatusOK, describe())
	}
	return response.With("Last-Modified", clock.changed.Format(http.TimeFormat)).With("ETag", fmt.Sprintf(`"%x"`, clock.changed.Unix()))
}

func (s *service) describeGlobal(c *call) *failure {
	c.run = func(tx transaction) core.Response {
		return s.conditional(tx, c, func() description {
			tables := s.org.Store.Tables()
			slices.SortFunc(tables, func(a, b *core.Table) int { return strings.Compare(a.Name, b.Name) })
			var objects []description
			for _, t := range tables {
				objects = append(objects, summary(c, t))
			}
			return description{"encoding": "UTF-8", "maxBatchSize": maxCollection, "sobjects": objects}
		})
	}
	return nil
}

func summary(c *call, t *core.Table) description {
	url := c.root() + "/sobjects/" + t.Name
	return description{
		"name": t.Name, "label": t.Label, "labelPlural": cmp.Or(t.Extra[labelPlural], t.Label), "keyPrefix": t.Extra[keyPrefix], "custom": isCustom(t.Name),
		"urls": description{"sobject": url, "describe": url + "/describe", "rowTemplate": url + "/{ID}"},
	}.with("createable updateable", t.Extra[access] != "read").
		with("deletable undeletable triggerable", t.Extra[access] == "").
		with("layoutable mruEnabled queryable replicateable retrieveable searchable", true).
		with("activateable customSetting deepCloneable deprecatedAndHidden feedEnabled hasSubtypes isInterface isSubtype mergeable", false).
		with("associateEntityType associateParentEntity", nil)
}

func (s *service) describe(c *call) *failure {
	t, f := s.subject(c)
	c.run = func(tx transaction) core.Response {
		return s.conditional(tx, c, func() description { return s.describeObject(tx, c, t) })
	}
	return f
}

func (s *service) describeObject(tx transaction, c *call, t *core.Table) description {
	fields, childRelationships := []description{}, []description{}
	for i := range t.Columns {
		fields = append(fields, describeField(tx, t, &t.Columns[i]))
	}
	for child, lookup := range s.childLookups(t) {
		childRelationships = append(childRelationships, description{
			"childSObject": child.Name, "field": lookup.Name, "relationshipName": orNull(lookup.Extra[children]),
			"cascadeDelete": has(lookup, cascade), "restrictedDelete": has(lookup, restrict), "deprecatedAndHidden": false,
		}.with("junctionIdListNames junctionReferenceTo", []string{}))
	}
	const master = "012000000000000AAA"
	recordType := description{"recordTypeId": master, "urls": description{"layout": c.root() + "/sobjects/" + t.Name + "/describe/layouts/" + master}}.
		with("name developerName", "Master").with("active available defaultRecordTypeMapping master", true)
	return summary(c, t).with("fields", fields).with("childRelationships", childRelationships).
		with("recordTypeInfos", []description{recordType}).with("sobjectDescribeOption", "FULL").
		with("supportedScopes", []description{{"label": "All records", "name": "everything"}}).
		with("actionOverrides namedLayoutInfos", []string{}).with("compactLayoutable searchLayoutable", true).
		with("defaultImplementation extendedBy extendsInterfaces implementedBy implementsInterfaces listviewable lookupLayoutable networkScopeFieldName", nil)
}

func describeField(tx transaction, t *core.Table, c *core.Column) description {
	options := []description{}
	for _, o := range c.Choices {
		options = append(options, description{"value": o.Value, "label": cmp.Or(o.Label, o.Value), "active": true, "defaultValue": o.Value == c.Default, "validFor": nil})
	}
	writable := t.Extra[access] != "read"
	d := description{
		"name": c.Name, "label": c.Label, "type": typeOf(c), "soapType": types[c.Type].soap, "custom": strings.Contains(c.Name, "__"),
		"length": c.Length, "byteLength": 3 * c.Length, "digits": 0, "precision": c.Precision, "scale": c.Scale,
		"createable": writable && createable(tx, c), "updateable": writable && updateable(c), "nillable": !c.Required,
		"defaultedOnCreate": defaulted(t, c), "defaultValue": orNull(c.Default), "autoNumber": has(c, autoNumber),
		"externalId": has(c, externalID), "idLookup": isKey(c), "unique": c.Unique && isCustom(c.Name), "caseSensitive": c.CaseSensitive,
		"referenceTo": append([]string{}, c.Targets...), "relationshipName": orNull(c.Extra[relationship]), "compoundFieldName": orNull(c.Extra[compound]),
		"picklistValues": options, "restrictedPicklist": len(options) > 0 && !has(c, unrestricted),
		"filterable": filterable(c), "nameField": c.Name == "Name", "permissionable": !c.Required, "queryByDistance": isWhole(c),
		"cascadeDelete": has(c, cascade) && isCustom(c.Name), "restrictedDelete": has(c, restrict) && isCustom(c.Name),
	}.with("sortable aggregatable", sortable(c)).with("groupable", sortable(c) && !isDouble(c) && c.Type != core.DateTime).
		with("polymorphicForeignKey namePointing", len(c.Targets) > 1).
		with("aiPredictionField calculated dependentPicklist deprecatedAndHidden displayLocationInDecimal encrypted formulaTreatNullNumberAsZero", false).
		with("highScaleNumber htmlFormatted searchPrefilterable writeRequiresMasterRead", false).
		with("calculatedFormula controllerName defaultValueFormula extraTypeInfo filteredLookupInfo inlineHelpText mask maskType referenceTargetField relationshipOrder", nil)
	switch typeOf(c) {
	case "id", "reference":
		d["byteLength"] = c.Length
	case "int", "long":
		d["digits"], d["precision"] = c.Precision, 0
	case "boolean":
		d["defaultValue"] = c.Default == "true"
	case "textarea":
		d["extraTypeInfo"] = "plaintextarea"
	case "base64":
		d.with("length byteLength", 0).with("soapType", "xsd:base64Binary")
	case "address", "location":
		d.with("length byteLength", 0).with("soapType", "urn:"+typeOf(c))
	}
	return d
}

func defaulted(t *core.Table, c *core.Column) bool {
	if c.Name == "Name" {
		return isCustom(t.Name)
	}
	return c.Default != "" || c.Name == "OwnerId" || c.ReadOnly && c.Required
}
