package dynamics

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

const elasticProvider = "1d9bde74-9ebd-4da9-8ff5-aa74945b9f74"

// definition is one object of the metadata.
type definition struct {
	typeName string
	base     object          // the properties of its collection's type
	own      object          // those of its subtype, which only a cast shows
	links    map[string]link // shown only when expanded
	ownLinks map[string]link
}

// link is a navigation property of the metadata.
type link struct {
	single bool
	load   func() []definition
}

func metadataID(names ...string) string {
	return uuid.NewSHA1(uuid.NameSpaceOID, []byte(strings.Join(names, "."))).String()
}

func label(text string) object {
	localized := object{"Label": text, "LanguageCode": 1033}
	return object{"LocalizedLabels": []object{localized}, "UserLocalizedLabel": localized}
}

func managed[T string | bool](value T) object { return object{"Value": value, "CanBeChanged": false} }

func orNull(s string) any {
	if s == "" {
		return nil
	}
	return s
}

func (s *service) entities() (all []definition) {
	for i, t := range s.org.Store.Tables() {
		kind, custom := t.Extra[tableKind], strings.Contains(t.Name, "_")
		e := object{
			"MetadataId": metadataID(t.Name), "LogicalName": t.Name, "SchemaName": t.Name, "ObjectTypeCode": 10000 + i,
			"EntitySetName": t.Extra[entitySet], "LogicalCollectionName": plural(t.Name), "CollectionSchemaName": plural(t.Name),
			"DisplayName": label(t.Label), "DisplayCollectionName": label(plural(t.Label)), "Description": label(""),
			"PrimaryIdAttribute": t.IDColumn, "PrimaryNameAttribute": orNull(t.Extra[primaryName]),
			"IsIntersect": false, "IsPrivate": false, "IsLogicalEntity": false, "IsActivity": kind == "activity", "IsCustomEntity": custom,
			"IsManaged": !custom, "IsCustomizable": managed(true), "IsValidForAdvancedFind": true, "IsImportable": true,
			"OwnershipType": "UserOwned", "DataProviderId": nil,
		}
		if kind == "system" {
			e["OwnershipType"] = "OrganizationOwned"
		}
		if s.online {
			e["TableType"] = "Standard"
		}
		if isElastic(t) {
			e["TableType"], e["DataProviderId"] = "Elastic", elasticProvider
		}
		all = append(all, definition{typeName: "EntityMetadata", base: e, links: map[string]link{
			"Attributes": {load: func() []definition { return attributes(t) }},
			"Keys":       {load: func() []definition { return keys(t) }},
			"ManyToOneRelationships": {load: func() []definition {
				return s.relationships(func(child *core.Table, _ navigation) bool { return child.Name == t.Name })
			}},
			"OneToManyRelationships": {load: func() []definition {
				return s.relationships(func(_ *core.Table, n navigation) bool { return n.target == t.Name })
			}},
			"ManyToManyRelationships": {load: func() []definition { return nil }},
		}})
	}
	return all
}

func keys(t *core.Table) (all []definition) {
	for _, key := range t.UniqueKeys() {
		all = append(all, definition{typeName: "EntityKeyMetadata", base: object{
			"MetadataId": metadataID(t.Name, keyName(key)), "LogicalName": keyName(key), "SchemaName": keyName(key), "DisplayName": label(keyName(key)),
			"EntityLogicalName": t.Name, "KeyAttributes": key, "EntityKeyIndexStatus": "Active",
		}})
	}
	return all
}

func (s *service) relationships(wanted func(child *core.Table, n navigation) bool) (all []definition) {
	for _, t := range s.org.Store.Tables() {
		for _, n := range s.navigationsOf(t) {
			if !wanted(t, n) {
				continue
			}
			name, referenced := n.target+"_"+t.Name+"_"+n.column.Name, "ownerid"
			if parent := s.org.Store.Table(n.target); parent != nil {
				referenced = parent.IDColumn
			}
			all = append(all, definition{typeName: "OneToManyRelationshipMetadata", base: object{
				"MetadataId": metadataID(name), "SchemaName": name, "RelationshipType": "OneToManyRelationship",
				"ReferencingEntity": t.Name, "ReferencingAttribute": n.column.Name, "ReferencingEntityNavigationPropertyName": n.name,
				"ReferencedEntity": n.target, "ReferencedAttribute": referenced, "ReferencedEntityNavigationPropertyName": name,
				"IsHierarchical": n.column.Name == "parentaccountid" && t.Name == "account",
				"CascadeConfiguration": object{"Delete": n.column.Extra[onDelete], "Assign": "NoCascade", "Merge": "NoCascade",
					"Reparent": "NoCascade", "Share": "NoCascade", "Unshare": "NoCascade"},
			}})
		}
	}
	return all
}

// messageFilters lists which messages each table has. UpsertMultiple is never listed.
func (s *service) messageFilters() (all []definition) {
	for _, t := range s.org.Store.Tables() {
		messages := []string{"Create", "Update", "Delete", "Retrieve", "RetrieveMultiple"}
		if s.hasMultiple(t) {
			messages = append(messages, "CreateMultiple", "UpdateMultiple")
		}
		if isElastic(t) {
			messages = append(messages, "DeleteMultiple")
		}
		for _, name := range messages {
			message := []definition{{typeName: "sdkmessage", base: object{"sdkmessageid": metadataID(name), "name": name}}}
			all = append(all, definition{typeName: "sdkmessagefilter",
				base:  object{"sdkmessagefilterid": metadataID(t.Name, name), "primaryobjecttypecode": t.Name, "_sdkmessageid_value": metadataID(name)},
				links: map[string]link{"sdkmessageid": {single: true, load: func() []definition { return message }}}})
		}
	}
	return all
}

// attributeTypes has each column type's AttributeType.
var attributeTypes = map[core.Type]string{
	core.ID: "Uniqueidentifier", core.Text: "String", core.Email: "String", core.Phone: "String", core.URL: "String", core.LongText: "Memo",
	core.Integer: "Integer", core.BigInt: "BigInt", core.Decimal: "Decimal", core.Float: "Double", core.Money: "Money", core.Boolean: "Boolean",
	core.Date: "DateTime", core.DateTime: "DateTime", core.Picklist: "Picklist", core.MultiPicklist: "MultiSelectPicklist", core.Lookup: "Lookup",
}

// casts are the subtypes that Attributes can be cast to. EnumAttributeMetadata is not one.
var casts = []string{"String", "Memo", "Integer", "BigInt", "Decimal", "Double", "Money", "Boolean", "DateTime", "Picklist",
	"MultiSelectPicklist", "State", "Status", "Lookup", "UniqueIdentifier", "Image", "File", "EntityName", "ManagedProperty"}

func attributes(t *core.Table) (all []definition) {
	for i := range t.Columns {
		c := &t.Columns[i]
		a := describeAttribute(t, c)
		all = append(all, a)
		// Lookups and choices have a shadow column for their label, which no query can select.
		if c.Type == core.Lookup || c.Type == core.Picklist || c.Type == core.Boolean {
			shadow := describeAttribute(t, &core.Column{Name: c.Name + "name", Type: core.Text, Length: 160, ReadOnly: true})
			shadow.base["AttributeOf"], shadow.base["DisplayName"] = c.Name, object{"LocalizedLabels": []object{}, "UserLocalizedLabel": nil}
			if c.Type != core.Lookup {
				shadow.typeName, shadow.own = "AttributeMetadata", nil
				shadow.base["AttributeType"], shadow.base["AttributeTypeName"] = "Virtual", object{"Value": "VirtualType"}
			}
			all = append(all, shadow)
		}
	}
	return all
}

// publisherPrefix starts a custom name, such as new_size, and none of the service's own, such as address1_city.
var publisherPrefix = regexp.MustCompile(`^[a-z]+_`)

func describeAttribute(t *core.Table, c *core.Column) definition {
	kind := cmp.Or(c.Extra[attributeKind], attributeTypes[c.Type])
	level := cmp.Or(c.Extra[requiredLevel], "None")
	if c.Required {
		level = "SystemRequired"
	}
	a := definition{typeName: kind + "AttributeMetadata", base: object{
		"MetadataId": metadataID(t.Name, c.Name), "EntityLogicalName": t.Name, "LogicalName": c.Name, "SchemaName": cmp.Or(c.Extra[schemaName], c.Name),
		"DisplayName": label(c.Label), "Description": label(""), "AttributeOf": nil, "AttributeType": kind, "AttributeTypeName": object{"Value": kind + "Type"},
		"IsValidForCreate": !c.ReadOnly && c.Extra["validForCreate"] != "false", "IsValidForUpdate": !c.ReadOnly && !c.CreateOnly, "IsValidForRead": true,
		"RequiredLevel": managed(level), "IsPrimaryId": c.Name == t.IDColumn, "IsPrimaryName": c.Name == t.Extra[primaryName],
		"IsCustomAttribute": publisherPrefix.MatchString(c.Name), "IsLogical": false, "IsSecured": false, "IsFilterable": false, "SourceType": 0,
		"IsValidODataAttribute": kind != "PartyList",
	}}
	switch {
	case kind == "Image" || kind == "File":
		a.base["AttributeType"], a.own = "Virtual", object{"MaxSizeInKB": 10240}
	case c.Type == core.ID:
		a.typeName = "AttributeMetadata"
	case c.Type == core.Lookup:
		a.typeName, a.own = "LookupAttributeMetadata", object{"Targets": c.Targets}
	case isText(c.Type):
		format := cmp.Or(map[core.Type]string{core.Email: "Email", core.Phone: "Phone", core.URL: "Url", core.LongText: "TextArea"}[c.Type], "Text")
		a.own = object{"MaxLength": c.Length, "Format": format, "FormatName": object{"Value": format}}
	case c.Type == core.Date:
		a.own = object{"Format": "DateOnly", "DateTimeBehavior": object{"Value": "DateOnly"}}
	case c.Type == core.DateTime:
		a.own = object{"Format": "DateAndTime", "DateTimeBehavior": object{"Value": cmp.Or(c.Extra[behavior], "UserLocal")}}
		if c.Name == "overriddencreatedon" { // shown as a date, and sent as a date-time
			a.own["Format"] = "DateOnly"
		}
	case c.Type == core.Picklist || c.Type == core.MultiPicklist || c.Type == core.Boolean:
		a.ownLinks = map[string]link{
			"OptionSet":       {single: true, load: func() []definition { return []definition{optionSet(t, c)} }},
			"GlobalOptionSet": {single: true, load: func() []definition { return nil }},
		}
		if c.Type == core.MultiPicklist {
			a.base["AttributeType"] = "Virtual"
		}
	default:
		a.own = object{"MinValue": json.Number(c.Min), "MaxValue": json.Number(c.Max)}
		if !isWhole(c.Type) {
			a.own["Precision"] = c.Scale
		}
		if c.Type == core.Money {
			a.own["PrecisionSource"] = 0
		}
	}
	return a
}

func optionSet(t *core.Table, c *core.Column) definition {
	set := object{"MetadataId": metadataID(t.Name, c.Name, "options"), "Name": t.Name + "_" + c.Name, "IsGlobal": false, "DisplayName": label(c.Label)}
	if c.Type == core.Boolean {
		set["TrueOption"], set["FalseOption"] = object{"Value": 1, "Label": label("Yes")}, object{"Value": 0, "Label": label("No")}
		return definition{typeName: "BooleanOptionSetMetadata", base: set}
	}
	options := slices.Grow([]object{}, len(c.Choices))
	for _, one := range c.Choices {
		option := object{"Value": json.Number(one.Value), "Label": label(one.Label)}
		switch c.Extra[attributeKind] {
		case "State":
			option["DefaultStatus"], _ = strconv.Atoi(one.Extra[defaultStatus])
		case "Status":
			option["State"], _ = strconv.Atoi(one.Extra[stateOf])
		}
		options = append(options, option)
	}
	set["Options"] = options
	return definition{typeName: "OptionSetMetadata", base: set}
}
