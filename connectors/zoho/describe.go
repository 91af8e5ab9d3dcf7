package zoho

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

type module struct {
	APIName   string `json:"api_name"`
	Label     string `json:"plural_label"`
	Supported bool   `json:"api_supported"`
	Creatable bool   `json:"creatable"`
	Editable  bool   `json:"editable"`
	Deletable bool   `json:"deletable"`
}

type field struct {
	APIName   string `json:"api_name"`
	Label     string `json:"field_label"`
	DataType  string `json:"data_type"`
	JSONType  string `json:"json_type"`
	Length    int    `json:"length"`
	Places    *uint8 `json:"decimal_place"`
	ReadOnly  bool   `json:"read_only"`
	Mandatory bool   `json:"system_mandatory"`
	Allows    struct {
		Create bool `json:"api_create"`
		Update bool `json:"api_update"`
	} `json:"operation_type"`
	// Unique is empty unless the field is unique.
	Unique   map[string]any `json:"unique"`
	External struct {
		Type string `json:"type"`
	} `json:"external"`
	Crypt   map[string]any `json:"crypt"`
	Choices []struct {
		Display string `json:"display_value"`
		Actual  string `json:"actual_value"`
		Type    string `json:"type"`
	} `json:"pick_list_values"`
	Lookup struct {
		Module module `json:"module"`
	} `json:"lookup"`
}

// A column's Wire is Zoho's name of its type, and then any of these marks.
const (
	unfilterable = " (not filterable)"
	external     = " (external)"
)

// modules lists the modules that the API reaches.
func (c *Connector) modules(ctx context.Context) ([]module, error) {
	var answer struct {
		Modules []module `json:"modules"`
	}
	if err := c.get(ctx, c.api+"/settings/modules", &answer); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(answer.Modules, func(m module) bool { return !m.Supported || strings.EqualFold(m.APIName, usersTable) }), nil
}

// Tables implements connectors.Connector.
func (c *Connector) Tables(ctx context.Context) ([]connectors.TableName, error) {
	modules, err := c.modules(ctx)
	if err != nil {
		return nil, err
	}
	var names []connectors.TableName
	for _, m := range modules {
		names = append(names, connectors.TableName{Name: m.APIName, Label: m.Label})
	}
	return append(names, connectors.TableName{Name: usersTable, Label: "Users"}), nil
}

// Describe implements connectors.Connector.
func (c *Connector) Describe(ctx context.Context, name string) (*connectors.Table, error) {
	if strings.EqualFold(name, usersTable) {
		return describeUsers(), nil
	}
	if err := c.learnEdition(ctx); err != nil {
		return nil, err
	}
	modules, err := c.modules(ctx)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(modules, func(m module) bool { return strings.EqualFold(m.APIName, name) })
	if i < 0 {
		return nil, connectors.Faultf(connectors.NotFound, "INVALID_MODULE", "Zoho CRM has no module %q that this user may see", name)
	}
	m := modules[i]
	var answer struct {
		Fields []field `json:"fields"`
	}
	if err := c.get(ctx, c.api+"/settings/fields?module="+httpapi.Escape(m.APIName), &answer); err != nil {
		return nil, err
	}

	t := &connectors.Table{Name: m.APIName, Label: m.Label, ID: idColumn()}
	if !m.Creatable && !m.Editable && !m.Deletable {
		t.Unwritable = "Zoho CRM does not let this user write " + t.Name
	}
	t.Columns = []*connectors.Column{t.ID}
	for _, f := range answer.Fields {
		col := f.column(modules)
		if col == nil {
			continue
		}
		t.Columns = append(t.Columns, col)
		// An external id of type "user" is unique only among one user's values.
		if unique := len(f.Unique) > 0 || f.External.Type == "org"; unique || f.External.Type != "" {
			t.Keys = append(t.Keys, &connectors.Key{Columns: []*connectors.Column{col}, Declared: true, Unique: unique})
		}
	}
	for _, name := range []string{"Created_Time", "Modified_Time"} {
		if col := t.Column(name); col != nil {
			t.Stamps = append(t.Stamps, col)
		}
	}
	t.Creator = t.Column("Created_By")
	return t, nil
}

func idColumn() *connectors.Column {
	return &connectors.Column{Name: "id", Label: "Record Id", Type: connectors.ID, Wire: "id", NotNull: true, Normalize: normalizeID}
}

var errNotAnID = errors.New("a Zoho id has up to 19 digits")

// normalizeID also takes the zcrm_ that Zoho's own exports put before ids.
func normalizeID(id string) (string, error) {
	id = strings.TrimLeft(strings.TrimPrefix(id, "zcrm_"), "0")
	if id == "" || len(id) > 19 || (len(id) == 19 && id > "9223372036854775807") || strings.ContainsFunc(id, func(r rune) bool { return r < '0' || r > '9' }) {
		return "", errNotAnID
	}
	return id, nil
}

// column returns nil for a field that holds no single value, such as a subform
// or a file: COQL refuses a query that names one.
func (f *field) column(modules []module) *connectors.Column {
	c := &connectors.Column{
		Name: f.APIName, Label: f.Label, Wire: f.DataType,
		Creatable: f.Allows.Create && !f.ReadOnly, Updatable: f.Allows.Update && !f.ReadOnly,
		NotNull:       f.Mandatory,
		CaseSensitive: f.Unique["case_sensitive"] == true,
	}
	c.Required = f.Mandatory && c.Creatable
	digits := func(most int) int { return min(cmp.Or(max(f.Length, 0), most), most) }
	switch kind := f.DataType; {
	case f.APIName == "id", kind == "profileimage", kind == "layout":
		return nil
	case kind == "ownerlookup", kind == "userlookup":
		c.Type, c.Normalize, c.Targets = connectors.Lookup, normalizeID, []connectors.Target{{Table: usersTable}}
		c.NotNull = c.NotNull || kind == "ownerlookup"
	case kind == "lookup":
		c.Type, c.Normalize, c.Targets = connectors.Lookup, normalizeID, []connectors.Target{{Table: f.Lookup.Module.APIName}}
		if parent := f.Lookup.Module.APIName; parent == "se_module" || parent == "" || f.APIName == "What_Id" {
			c.Targets, c.NeedsTarget = nil, true
			for _, m := range modules {
				c.Targets = append(c.Targets, connectors.Target{Table: m.APIName})
			}
		}
	case kind == "picklist":
		c.Type, c.Options, c.OpenOptions, c.MaxLength = connectors.Choice, f.options(), true, f.Length
	case kind == "multiselectpicklist":
		c.Type, c.Options, c.OpenOptions = connectors.MultiChoice, f.options(), true
	case f.JSONType == "jsonobject", f.JSONType == "jsonarray":
		return nil
	case kind == "date":
		c.Type = connectors.Date
	case kind == "datetime":
		c.Type = connectors.DateTime
	case kind == "bigint":
		c.Type = connectors.Integer
		c.Min, c.Max = connectors.DigitBounds(digits(18), 0)
	case kind == "integer":
		c.Type = connectors.Integer
		c.Min, c.Max = connectors.DigitBounds(digits(9), 0)
	case f.JSONType == "double", f.JSONType == "integer":
		c.Type, c.Scale = connectors.Decimal, 9
		if f.Places != nil {
			c.Scale = int(*f.Places)
		}
		c.Min, c.Max = connectors.DigitBounds(digits(16), c.Scale)
	case f.JSONType == "boolean":
		c.Type, c.NotNull = connectors.Bool, true
	default:
		c.MaxLength = f.Length
	}
	if len(f.Crypt) > 0 || slices.Contains([]string{"textarea", "multiselectpicklist", "formula", "rollup_summary"}, f.DataType) {
		c.Wire += unfilterable
	}
	if f.External.Type != "" {
		c.Wire += external
	}
	return c
}

// options takes what users see as the value, since that is what a write
// should send. The label is the name that the option had at first.
func (f *field) options() (options []connectors.Option) {
	for _, p := range f.Choices {
		if p.Type != "unused" && p.Display != "-None-" {
			options = append(options, connectors.Option{Value: p.Display, Label: cmp.Or(p.Actual, p.Display)})
		}
	}
	return options
}
