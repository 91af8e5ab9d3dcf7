package hubspot

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

const (
	idProperty          = "hs_object_id"
	emailProperty       = "email"
	otherEmailsProperty = "hs_additional_emails"
	maxTextLength       = 65536
)

type property struct {
	Name       string   `json:"name"`
	Label      string   `json:"label"`
	Type       string   `json:"type"`
	FieldType  string   `json:"fieldType"`
	Options    []option `json:"options"`
	References string   `json:"referencedObjectType"`
	Unique     bool     `json:"hasUniqueValue"`
	Calculated bool     `json:"calculated"`
	Access     struct {
		ReadOnly bool `json:"readOnlyValue"`
	} `json:"modificationMetadata"`
}

type option struct {
	Value string `json:"value"`
	Label string `json:"label"`
	Order int    `json:"displayOrder"`
}

func newTable(o *objectType, properties []property) *connectors.Table {
	t := &connectors.Table{Name: o.name, Label: o.label, Wire: o.wire(), ID: idColumn(idProperty, "Record ID")}
	t.ID.Aliases = []string{"id"}
	t.Columns = []*connectors.Column{t.ID}
	for _, p := range properties {
		if p.Name == idProperty {
			continue
		}
		c := p.column()
		c.Steers = c.Name == stageProperty
		c.Required = slices.Contains(o.required, p.Name)
		// A contact's address is unique, though its property does not say so.
		if isEmail(t, c) {
			c.Normalize, p.Unique = normalEmail, true
		}
		if p.Unique {
			t.Keys = append(t.Keys, &connectors.Key{Columns: []*connectors.Column{c}, Declared: true, Unique: true})
		}
		t.Columns = append(t.Columns, c)
	}
	stamps := []string{"createdate", "hs_createdate", "hs_lastmodifieddate"}
	if t.Wire == contacts {
		stamps = []string{"createdate", "lastmodifieddate"}
	}
	for _, name := range stamps {
		if c := t.Column(name); c != nil && c.Type == connectors.DateTime {
			t.Stamps = append(t.Stamps, c)
		}
	}
	return t
}

// column describes a property. Its Wire is the field type.
func (p *property) column() *connectors.Column {
	writable := !p.Access.ReadOnly && !p.Calculated
	c := &connectors.Column{Name: p.Name, Label: p.Label, Wire: p.FieldType, Creatable: writable, Updatable: writable}
	several := p.Type == "enumeration" && p.FieldType == "checkbox"
	switch {
	case p.References == "OWNER" && !several:
		c.Type, c.Normalize, c.Targets = connectors.Lookup, normalID, []connectors.Target{{Table: ownersTable}}
		if p.Name == "hubspot_owner_id" {
			c.Aliases = []string{"owner"}
		}
	case p.Type == "bool" || p.FieldType == "booleancheckbox":
		c.Type, c.Options = connectors.Bool, p.options()
	case p.Type == "number":
		c.Type, c.Scale = connectors.Decimal, connectors.AnyScale
	case p.Type == "date":
		c.Type = connectors.Date
	case p.Type == "datetime":
		c.Type, c.Scale = connectors.DateTime, 3
	case p.Type == "enumeration":
		// Options that are kept elsewhere come as an empty list.
		c.Type, c.Options, c.OpenOptions = connectors.Choice, p.options(), len(p.Options) == 0
		if several {
			c.Type = connectors.MultiChoice
		}
	default:
		c.MaxLength = maxTextLength
	}
	if !writable && (p.Name == "createdate" || p.Name == "hs_createdate") {
		c.Advice = "HubSpot sets it; keep the original date in a custom date-time property"
	}
	return c
}

// options lists the options in display order, which ranks lifecycle stages.
func (p *property) options() []connectors.Option {
	slices.SortStableFunc(p.Options, func(a, b option) int { return cmp.Compare(a.Order, b.Order) })
	var options []connectors.Option
	for _, o := range p.Options {
		options = append(options, connectors.Option{Value: o.Value, Label: o.Label})
	}
	return options
}

func idColumn(name, label string) *connectors.Column {
	return &connectors.Column{Name: name, Label: label, Type: connectors.ID, Normalize: normalID}
}

var errNotAnID = errors.New("a HubSpot id is a whole number; to name a record by another column, use that column as the key")

func normalID(s string) (string, error) {
	n, err := strconv.ParseUint(s, 10, 63)
	if err != nil {
		return "", errNotAnID
	}
	if s[0] == '0' {
		s = strconv.FormatUint(n, 10)
	}
	return s, nil
}

func isEmail(t *connectors.Table, c *connectors.Column) bool {
	return t.Wire == contacts && c.Name == emailProperty
}

func normalEmail(s string) (string, error) { return strings.ToLower(strings.TrimSpace(s)), nil }

// addSensitive adds the properties that the usual list leaves out. They are not read:
// HubSpot may drop them from a reply without a word, and they would pass for NULL.
func (c *connector) addSensitive(ctx context.Context, t *connectors.Table) error {
	sensitive, err := list[property](ctx, c, httpapi.Request{URL: c.path("properties", t.Wire) + "?dataSensitivity=sensitive"})
	if err != nil && !unlisted(err) {
		return err
	}
	for _, p := range sensitive.Results {
		if t.Column(p.Name) == nil {
			column := p.column()
			column.WriteOnly = true
			t.Columns = append(t.Columns, column)
		}
	}
	return nil
}

type pipeline struct {
	ID     string     `json:"id"`
	Label  string     `json:"label"`
	Stages []pipeline `json:"stages"`
}

// addPipelines gives the pipeline and stage columns their options, which their
// properties lack. Where HubSpot will not list them, any value is passed on.
func (c *connector) addPipelines(ctx context.Context, t *connectors.Table) error {
	line, stage := t.Column("hs_pipeline"), t.Column("hs_pipeline_stage")
	if t.Wire == "deals" {
		line, stage = t.Column("pipeline"), t.Column("dealstage")
	}
	if line == nil || stage == nil {
		return nil
	}
	pipelines, err := list[pipeline](ctx, c, httpapi.Request{URL: c.path("pipelines", t.Wire)})
	if unlisted(err) || err == nil && len(pipelines.Results) == 0 {
		return nil
	}
	if err != nil {
		return err
	}
	for _, column := range []*connectors.Column{line, stage} {
		column.Type, column.Options, column.OpenOptions = connectors.Choice, nil, false
	}
	stage.OptionsUnder = line.Name
	for _, p := range pipelines.Results {
		line.Options = append(line.Options, connectors.Option{Value: p.ID, Label: p.Label})
		for _, s := range p.Stages {
			stage.Options = append(stage.Options, connectors.Option{Value: s.ID, Label: s.Label, Under: p.ID})
		}
	}
	return nil
}

// unlisted reports whether HubSpot refused for good to list some side metadata.
func unlisted(err error) bool {
	return err != nil && slices.Contains([]int{400, 403, 404}, connectors.AsFault(err).Status)
}
