package hubspot

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

const epoch = "1970-01-01T00:00:00Z"

func (c *call) account() (core.Response, *failure) {
	return ok(object{
		"portalId": c.portalID(), "accountType": "STANDARD", "timeZone": "America/Phoenix", "utcOffset": "-07:00",
		"utcOffsetMilliseconds": -7 * 3_600_000, "companyCurrency": "USD", "additionalCurrencies": []string{},
		"uiDomain": c.x.Request.Host, "dataHostingLocation": "na1",
	})
}

func (c *call) owners() (core.Response, *failure) {
	limit, f := pageSize(c.query("limit"), 100, 500)
	if f != nil {
		return core.Response{}, f
	}
	results, body := []object{}, object{}
	for _, o := range owners {
		if o.id < c.query("after") || c.query("archived") == "true" || !strings.EqualFold(cmp.Or(c.query("email"), o.email), o.email) {
			continue
		}
		if len(results) == limit {
			body["paging"] = c.nextPage(o.id)
			break
		}
		results = append(results, object{
			"id": o.id, "email": o.email, "type": "PERSON", "firstName": o.first, "lastName": o.last,
			"userId": o.userID, "userIdIncludingInactive": o.userID, "createdAt": epoch, "updatedAt": epoch, "archived": false,
		})
	}
	body["results"], c.returned = results, len(results)
	return ok(body)
}

func (c *call) properties() (core.Response, *failure) {
	if cmp.Or(c.query("dataSensitivity"), "non_sensitive") != "non_sensitive" || c.query("archived") == "true" {
		return ok(object{"results": []object{}})
	}
	return ok(object{"results": describeProperties(c.t)})
}

func describeProperties(t *core.Table) []object {
	described := make([]object, len(t.Columns))
	for i, p := range t.Columns {
		stock := !isCustom(t) && p.Name != "external_id" || strings.HasPrefix(p.Name, "hs_")
		described[i] = object{
			"name": p.Name, "label": p.Label, "description": "", "groupName": strings.ToLower(t.Extra[extraSingular]) + "information",
			"type": cmp.Or(p.Extra[extraType], wireTypes[p.Type][0]), "fieldType": cmp.Or(p.Extra[extraFieldType], wireTypes[p.Type][1]),
			"options": describeOptions(p), "externalOptions": p.Extra[extraExternal] != "",
			// A contact's address is unique although the service denies it here.
			"hasUniqueValue": p.Unique && !isContactEmail(t, p.Name),
			"calculated":     p.Extra[extraCalculated] != "", "hidden": p.Extra[extraHidden] != "", "hubspotDefined": stock,
			"modificationMetadata": object{"archivable": true, "readOnlyDefinition": stock, "readOnlyValue": p.ReadOnly},
			"displayOrder":         -1, "formField": false, "dataSensitivity": "non_sensitive", "createdAt": epoch, "updatedAt": epoch,
		}
		if target := p.Extra[extraReferences]; target != "" {
			described[i]["referencedObjectType"] = target
		}
	}
	return described
}

// describeOptions leaves out external options, except the lifecycle's, which the service does list.
func describeOptions(p core.Column) []object {
	choices := p.Choices
	if p.Type == core.Boolean {
		choices = []core.Choice{{Value: "true", Label: "True"}, {Value: "false", Label: "False"}}
	} else if p.Extra[extraExternal] != "" && p.Name != propLifecycle {
		choices = nil
	}
	options := make([]object, len(choices))
	for i, o := range choices {
		options[i] = object{"label": cmp.Or(o.Label, o.Value), "value": o.Value, "displayOrder": i, "hidden": false}
	}
	return options
}

// stagesOf returns a pipeline's stages. One that names no pipeline belongs to the first.
func stagesOf(t *core.Table, pipeline string) []core.Choice {
	first := t.Column(t.Extra[extraPipeline]).Choices[0].Value
	return slices.DeleteFunc(slices.Clone(t.Column(t.Extra[extraStage]).Choices), func(stage core.Choice) bool {
		return cmp.Or(stage.Extra["pipeline"], first) != pipeline
	})
}

func (c *call) pipelines() (core.Response, *failure) {
	describe := func(o core.Choice, position int) object {
		return object{"id": o.Value, "label": o.Label, "displayOrder": position, "createdAt": epoch, "updatedAt": epoch, "archived": false}
	}
	results := []object{}
	if column := c.t.Column(c.t.Extra[extraPipeline]); column != nil {
		for i, pipeline := range column.Choices {
			stages := []object{}
			for j, stage := range stagesOf(c.t, pipeline.Value) {
				metadata := map[string]string{}
				maps.Copy(metadata, stage.Extra)
				delete(metadata, "pipeline")
				stages = append(stages, describe(stage, j))
				stages[j]["metadata"], stages[j]["writePermissions"] = metadata, "CRM_PERMISSIONS_ENFORCEMENT"
			}
			results = append(results, describe(pipeline, i))
			results[i]["stages"] = stages
		}
	}
	return ok(object{"results": results})
}

// schemas lists the custom objects only.
func (c *call) schemas() (core.Response, *failure) {
	results := []object{}
	for _, t := range c.org.Store.Tables() {
		if isCustom(t) {
			results = append(results, c.describeSchema(t))
		}
	}
	return ok(object{"results": results})
}

func (c *call) schema() (core.Response, *failure) { return ok(c.describeSchema(c.t)) }

func (c *call) describeSchema(t *core.Table) object {
	name, metaType, required := c.qualifiedName(t), "HUBSPOT", []string{}
	if isCustom(t) {
		name, metaType = t.Name, "PORTAL_SPECIFIC"
		for _, p := range t.Columns {
			if p.Required {
				required = append(required, p.Name)
			}
		}
	}
	associations := []object{}
	for _, l := range c.linkTypes(t, nil) {
		name := c.qualifiedName(t) + "_TO_" + c.qualifiedName(c.objectType(l.to))
		if l.label != "" {
			name += "_" + strings.ReplaceAll(l.label, " ", "_")
		}
		cardinality, most := "ONE_TO_MANY", 10_000
		if l.single {
			cardinality, most = "ONE_TO_ONE", 1
		}
		associations = append(associations, object{
			"id": strconv.Itoa(l.id), "name": strings.ToUpper(name), "fromObjectTypeId": l.from, "toObjectTypeId": l.to,
			"cardinality": cardinality, "inverseCardinality": "ONE_TO_MANY", "maxToObjectIds": most, "maxFromObjectIds": 10_000,
			"hasUserEnforcedMaxToObjectIds": false, "hasUserEnforcedMaxFromObjectIds": false, "createdAt": nil, "updatedAt": nil,
		})
	}
	return object{
		"id": typeID(t)[2:], "objectTypeId": typeID(t), "name": name, "fullyQualifiedName": c.qualifiedName(t), "metaType": metaType,
		"labels": object{"singular": t.Extra[extraSingular], "plural": t.Label}, "description": "",
		"properties": describeProperties(t), "requiredProperties": required, "associations": associations,
		"primaryDisplayProperty": t.Columns[0].Name, "secondaryDisplayProperties": []string{}, "searchableProperties": []string{},
		"allowsSensitiveProperties": true, "archived": false, "restorable": true,
		"createdAt": epoch, "updatedAt": epoch, "createdByUserId": nil, "updatedByUserId": nil,
	}
}
