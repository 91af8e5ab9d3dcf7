package zoho

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"net/http"
	"strings"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

// settingID gives a module, field or option an id that follows from its names.
func settingID(names ...string) string {
	return padID(6_100_100_000_000_000_000 + uint64(crc32.ChecksumIEEE(fmt.Append(nil, names))))
}

func moduleReference(name string) object { return object{"api_name": name, fieldID: settingID(name)} }

func (c *call) describeOrg() core.Response {
	return core.JSON(http.StatusOK, object{"org": []object{{
		fieldID: settingID(c.orgID()), "zgid": c.orgID(), "company_name": "Emulated Org", "primary_email": core.User,
		"time_zone": zoneName, "iso_code": "USD", "type": "production",
		"license_details": object{"paid": true, "paid_type": "enterprise", "trial_type": nil, "users_license_purchased": licences},
	}}})
}

func (c *call) listUsers() core.Response {
	offset, limit, bad := c.pageNumbers()
	if bad != nil {
		return bad.response()
	}
	all := users
	if c.query("type") == "CurrentUser" {
		all = users[:1]
	}
	if offset >= len(all) {
		return noContent()
	}
	var listed []object
	for _, u := range all[offset:min(offset+limit, len(all))] {
		shown := object{"status": "active", "confirm": true, "time_zone": zoneName}
		for name, value := range u {
			shown[name] = value
		}
		listed = append(listed, shown)
	}
	c.returned = len(listed)
	return core.JSON(http.StatusOK, object{"users": listed, "info": object{
		"per_page": limit, "count": len(listed), "page": offset/limit + 1, "more_records": offset+limit < len(all),
	}})
}

// describeModules also lists a tab that holds no records, as every org has some.
func (c *call) describeModules() core.Response {
	describe := func(name, singular, plural, generated string, api bool) object {
		return object{
			"api_name": name, "module_name": name, fieldID: settingID(name), "singular_label": singular, "plural_label": plural,
			"generated_type": generated, "status": "visible", "viewable": true,
			"api_supported": api, "creatable": api, "editable": api, "deletable": api,
		}
	}
	tables, modules := []*core.Table{c.t}, []object{}
	if c.t == nil {
		tables, modules = c.org.Store.Tables(), append(modules, describe("Home", "Home", "Home", "default", false))
	}
	for _, t := range tables {
		modules = append(modules, describe(t.Name, t.Extra[extraSingular], t.Label, source(t.Extra[extraStock] == ""), true))
	}
	return core.JSON(http.StatusOK, object{"modules": modules})
}

func source(custom bool) string {
	if custom {
		return "custom"
	}
	return "default"
}

func (c *call) describeFields() core.Response {
	if c.query("module") == "" {
		return missingParameter("module")
	}
	t := c.module(c.query("module"))
	if t == nil {
		return invalidModule(nil)
	}
	fields := make([]object, len(t.Columns))
	for i := range fields {
		fields[i] = describeField(t, &t.Columns[i])
	}
	return core.JSON(http.StatusOK, object{"fields": fields})
}

// The members of a field's description that are the same for every field here, by their value.
var (
	nullMembers = strings.Fields(`associated_module tooltip display_format_properties customizable_properties association_details
		created_time modified_time parent_field child_fields crypt range address global_picklist display_format history_tracking
		external decimal_place`)
	emptyMembers = strings.Fields(`multi_module_lookup currency lookup rollup_summary formula multiselectlookup auto_number unique`)
	falseMembers = strings.Fields(`colour_code_enabled_by_system separator enable_colour_code virtual_field pick_list_values_sorted_lexically`)
	trueMembers  = strings.Fields(`webhook businesscard_supported visible searchable`)
)

func describeField(t *core.Table, f *core.Column) object {
	create, update := !f.ReadOnly, !f.ReadOnly && !f.CreateOnly
	picks := make([]object, len(f.Choices))
	for i, o := range f.Choices {
		display := cmp.Or(o.Label, o.Value)
		picks[i] = object{
			"display_value": display, "actual_value": o.Value, "reference_value": display,
			"sequence_number": i + 1, fieldID: settingID(t.Name, f.Name, o.Value), "type": "used",
		}
	}
	d := object{
		"api_name": f.Name, fieldID: settingID(t.Name, f.Name), "field_label": f.Label, "display_label": f.Label, "type": "used",
		"data_type": dataType(f), "json_type": wireTypes[f.Type].json, "length": f.Length, "pick_list_values": picks,
		"system_mandatory": f.Required, "display_field": f.Name == t.Extra[extraDisplay],
		// Neither flag tells whether a field can be written: operation_type does.
		"read_only": false, "field_read_only": f.ReadOnly || f.Name == "Owner",
		"operation_type": object{"api_create": create, "api_update": update, "web_create": create, "web_update": update},
		"view_type":      object{"view": true, "create": create, "edit": update, "quick_create": f.Required},
		"mass_update":    update, "filterable": f.Type != core.LongText, "sortable": f.Type != core.LongText,
		"custom_field":   f.Extra[extraCustom] != "" || t.Extra[extraStock] == "" && create && f.Name != "Name" && f.Name != "Owner",
		"created_source": "default", "display_type": -1, "ui_type": 1,
		"profiles":     []object{{"permission_type": "read_write", "name": "Administrator", fieldID: settingID("Administrator")}},
		"email_parser": object{"fields_update_supported": false, "record_operations_supported": false},
	}
	fill := func(members []string, value any) {
		for _, name := range members {
			d[name] = value
		}
	}
	fill(nullMembers, nil)
	fill(emptyMembers, object{})
	fill(falseMembers, false)
	fill(trueMembers, true)
	switch {
	case isExternal(f):
		d["external"] = object{"type": "org", "show": true}
	case f.Unique:
		d["unique"] = object{"case_sensitive": f.CaseSensitive}
	}
	switch {
	case f.Type == core.Lookup && !isUser(f):
		d["lookup"] = object{"module": moduleReference(f.Targets[0]), "api_name": t.Name, "display_label": t.Label, fieldID: d[fieldID]}
	case wireTypes[f.Type].json == "double":
		d["decimal_place"] = f.Scale
	}
	if dataType(f) == "formula" {
		d["formula"] = object{"return_type": wireTypes[f.Type].data}
	}
	return d
}
