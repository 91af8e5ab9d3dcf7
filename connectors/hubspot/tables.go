package hubspot

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

// objectType is a table, before its properties are known.
type objectType struct {
	name, label string
	id          string
	custom      bool
	// singular names a lookup column that points to the type.
	singular string
	// aliases are further names of a custom type.
	aliases []string
	// required lists the properties that a new record needs, which the
	// properties themselves do not tell.
	required []string
	// linked lists the ids of the types that a custom type has associations to.
	linked []string
}

// wire is the type's name in a path.
func (o *objectType) wire() string {
	if o.custom {
		return o.id
	}
	return o.name
}

const (
	contacts  = "contacts"
	companies = "companies"
)

// standardTypes are known without the schema API, whose scope a token may lack.
var standardTypes = []objectType{
	{name: contacts, label: "Contacts", id: "0-1", singular: "contact"},
	{name: companies, label: "Companies", id: "0-2", singular: "company"},
	{name: "deals", label: "Deals", id: "0-3", singular: "deal", required: []string{"dealname", "dealstage", "pipeline"}},
	{name: "tickets", label: "Tickets", id: "0-5", singular: "ticket", required: []string{"subject", "hs_pipeline", "hs_pipeline_stage"}},
	{name: "products", label: "Products", id: "0-7"},
	{name: "line_items", label: "Line items", id: "0-8"},
	{name: "notes", label: "Notes", id: "0-46", required: []string{"hs_timestamp"}},
	{name: "meetings", label: "Meetings", id: "0-47", required: []string{"hs_timestamp"}},
	{name: "calls", label: "Calls", id: "0-48", required: []string{"hs_timestamp"}},
	{name: "tasks", label: "Tasks", id: "0-27", required: []string{"hs_timestamp"}},
}

func findType(types []objectType, name string) *objectType {
	same := func(s string) bool { return s != "" && strings.EqualFold(s, name) }
	i := slices.IndexFunc(types, func(o objectType) bool { return same(o.name) || same(o.id) })
	if i < 0 {
		i = slices.IndexFunc(types, func(o objectType) bool { return slices.ContainsFunc(o.aliases, same) })
	}
	if i < 0 {
		return nil
	}
	return &types[i]
}

type schema struct {
	Name      string `json:"name"`
	ID        string `json:"objectTypeId"`
	Qualified string `json:"fullyQualifiedName"`
	Labels    struct {
		Singular string `json:"singular"`
		Plural   string `json:"plural"`
	} `json:"labels"`
	Required     []string `json:"requiredProperties"`
	Associations []struct {
		From string `json:"fromObjectTypeId"`
		To   string `json:"toObjectTypeId"`
	} `json:"associations"`
}

// allTypes lists the standard types and then the custom ones. If the token may
// not list those, hidden is true.
func (c *connector) allTypes(ctx context.Context) (types []objectType, hidden bool, err error) {
	schemas, err := list[schema](ctx, c, httpapi.Request{URL: "/crm-object-schemas/" + c.version + "/schemas"})
	if forbidden(err) {
		return standardTypes, true, nil
	}
	if err != nil {
		return nil, false, err
	}
	types = slices.Clone(standardTypes)
	for _, s := range schemas.Results {
		o := objectType{
			name: s.Name, label: cmp.Or(s.Labels.Plural, s.Name), id: s.ID, custom: true, singular: strings.ToLower(s.Name),
			aliases: []string{s.Qualified, "p_" + s.Name}, required: s.Required,
		}
		if findType(standardTypes, s.Name) != nil || strings.EqualFold(s.Name, ownersTable) {
			o.name = "p_" + s.Name
		}
		for _, a := range s.Associations {
			if a.From == s.ID && !slices.Contains(o.linked, a.To) {
				o.linked = append(o.linked, a.To)
			}
		}
		types = append(types, o)
	}
	return types, false, nil
}

func forbidden(err error) bool { return err != nil && connectors.AsFault(err).Status == 403 }

func (c *connector) Tables(ctx context.Context) ([]connectors.TableName, error) {
	types, _, err := c.allTypes(ctx)
	if err != nil {
		return nil, err
	}
	names := []connectors.TableName{{Name: ownersTable, Label: "Owners"}}
	for _, o := range types {
		names = append(names, connectors.TableName{Name: o.name, Label: o.label})
	}
	slices.SortFunc(names, func(a, b connectors.TableName) int { return strings.Compare(a.Name, b.Name) })
	return names, nil
}

// typeAddress matches what HubSpot resolves by itself: 2-1234, p_cars, p123_cars.
var typeAddress = regexp.MustCompile(`^(\d+-\d+|p\d*_\w+)$`)

func (c *connector) Describe(ctx context.Context, name string) (*connectors.Table, error) {
	if strings.EqualFold(name, ownersTable) {
		return describeOwners(), nil
	}
	if o := findType(standardTypes, name); o != nil {
		return c.describe(ctx, o, standardTypes)
	}
	types, hidden, err := c.allTypes(ctx)
	if err != nil {
		return nil, err
	}
	if o := findType(types, name); o != nil {
		return c.describe(ctx, o, types)
	}
	if address := strings.ToLower(name); typeAddress.MatchString(address) {
		return c.describe(ctx, &objectType{name: address, label: address, id: address, custom: true}, types)
	}
	fault := connectors.Faultf(connectors.NotFound, "", "%s has no table %q", serviceName, name)
	if hidden {
		fault.Message += " (custom objects need the scope crm.schemas.custom.read)"
	}
	return nil, fault
}

func (c *connector) describe(ctx context.Context, o *objectType, types []objectType) (*connectors.Table, error) {
	properties, err := list[property](ctx, c, httpapi.Request{URL: c.path("properties", o.wire())})
	if err != nil {
		return nil, err
	}
	t := newTable(o, properties.Results)
	if err := c.addSensitive(ctx, t); err != nil {
		return nil, err
	}
	if err := c.addPipelines(ctx, t); err != nil {
		return nil, err
	}
	if err := c.addLinks(ctx, t, o, types); err != nil {
		return nil, err
	}
	return t, nil
}
