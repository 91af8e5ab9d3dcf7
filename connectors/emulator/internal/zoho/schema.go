package zoho

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

const (
	fieldID = "id"
	// usersTarget is the target of a lookup to users, who are no module.
	usersTarget = "users"

	maxUniqueFields = 2
)

// Keys of Table.Extra.
const (
	extraSingular = "singular"
	extraMatch    = "matchField"   // what an upsert tries first by default; it is no constraint
	extraDisplay  = "displayField" // what a lookup to the module shows as "name"
	extraStock    = "stock"
)

// Keys of Column.Extra.
const (
	extraDataType = "data_type" // replaces what the column's type implies
	extraExternal = "external"
	extraCustom   = "custom"
)

type wireType struct {
	data, json string
	// The usual length and scale. A number's length counts the digits before the point.
	length, scale int
}

var wireTypes = map[core.Type]wireType{
	core.Text: {"text", "string", 255, 0}, core.LongText: {"textarea", "string", 32_000, 0},
	core.Email: {"email", "string", 100, 0}, core.Phone: {"phone", "string", 30, 0}, core.URL: {"website", "string", 255, 0},
	core.ID: {"bigint", "string", 18, 0}, core.BigInt: {"bigint", "string", 18, 0}, core.Integer: {"integer", "integer", 9, 0},
	core.Decimal: {"double", "double", 16, 2}, core.Float: {"double", "double", 16, 9},
	core.Money: {"currency", "double", 16, 2}, core.Percent: {"percent", "double", 5, 2},
	core.Boolean: {"boolean", "boolean", 5, 0}, core.Date: {"date", "string", 20, 0}, core.DateTime: {"datetime", "string", 120, 0},
	core.Picklist: {"picklist", "string", 120, 0}, core.MultiPicklist: {"multiselectpicklist", "jsonarray", 120, 0},
	core.Lookup: {"lookup", "jsonobject", 120, 0},
}

func dataType(f *core.Column) string { return cmp.Or(f.Extra[extraDataType], wireTypes[f.Type].data) }

func isNumber(f *core.Column) bool {
	return f.Type == core.Integer || f.Type == core.BigInt || wireTypes[f.Type].json == "double"
}

func isUser(f *core.Column) bool { return f.Type == core.Lookup && f.Targets[0] == usersTarget }

func isExternal(f *core.Column) bool { return f != nil && f.Extra[extraExternal] != "" }

// complete makes a table a module: a custom one, unless it is marked as stock.
func complete(t *core.Table) error {
	if t.Extra == nil {
		t.Extra = map[string]string{}
	}
	t.IDColumn = fieldID
	singular := cmp.Or(t.Extra[extraSingular], t.Label)
	t.Extra[extraSingular], t.Extra[extraMatch] = singular, cmp.Or(t.Extra[extraMatch], "Name")
	t.Extra[extraDisplay] = cmp.Or(t.Extra[extraDisplay], t.Extra[extraMatch])
	if t.Extra[extraStock] == "" {
		t.Ensure(named("Name", mandatory(text(singular+" Name", 120))))
	}
	t.Ensure(
		named("Owner", userLookup(singular+" Owner", "ownerlookup")),
		computed(userLookup("Created By", "ownerlookup")), computed(userLookup("Modified By", "ownerlookup")),
		computed(typed("Created Time", core.DateTime)), computed(typed("Modified Time", core.DateTime)),
		named(fieldID, computed(typed("Record Id", core.ID))),
	)
	unique := 0
	for i := range t.Columns {
		f := &t.Columns[i]
		usual, ok := wireTypes[f.Type]
		if !ok || f.Type == core.Lookup && len(f.Targets) != 1 {
			return fmt.Errorf("column %q: Zoho has no such %s field", f.Name, f.Type)
		}
		if f.Precision == 0 {
			f.Scale = cmp.Or(f.Scale, usual.scale)
		}
		f.Label, f.Length = cmp.Or(f.Label, f.Name), cmp.Or(f.Length, max(0, f.Precision-f.Scale), usual.length)
		if f.Unique = f.Unique || isExternal(f); f.Unique && !isExternal(f) {
			unique++
		}
	}
	if unique > maxUniqueFields || len(t.Keys) > 0 {
		return errors.New("a Zoho module has two unique fields at most, and no key of several")
	}
	return nil
}

// module finds a module by its exact API name, or returns nil.
func (s *service) module(name string) *core.Table {
	if t := s.org.Store.Table(name); t != nil && t.Name == name && !t.Hidden {
		return t
	}
	return nil
}

// field finds a field by its exact API name, or returns nil.
func field(t *core.Table, name string) *core.Column {
	if f := t.Column(name); f != nil && f.Name == name {
		return f
	}
	return nil
}

// isKey reports whether the name is the id or a unique field, external ones included.
func isKey(t *core.Table, name string) bool {
	f := field(t, name)
	return f != nil && (f.Unique || name == fieldID)
}

func uniqueFields(t *core.Table) []string { return slices.Concat(t.UniqueKeys()...) }
