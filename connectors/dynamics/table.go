package dynamics

import (
	"cmp"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

// The bulk messages.
const (
	createMultiple = "CreateMultiple"
	updateMultiple = "UpdateMultiple"
	upsertMultiple = "UpsertMultiple"
)

// elasticProvider is the data provider of every elastic table.
const elasticProvider = "1d9bde74-9ebd-4da9-8ff5-aa74945b9f74"

// entitySet returns a table's name in URLs. Table.Wire holds it, and then the
// table's bulk messages, each after a space.
func entitySet(t *connectors.Table) string {
	set, _, _ := strings.Cut(t.Wire, " ")
	return set
}

func supports(t *connectors.Table, message string) bool {
	return strings.Contains(t.Wire, " "+message)
}

func (m *metadata) table() *connectors.Table {
	t := &connectors.Table{Name: m.LogicalName, Label: m.DisplayName.UserLocalizedLabel.Label, Wire: m.EntitySetName, NewID: newID}
	if m.createMultiple {
		t.Wire += " " + createMultiple
	}
	if m.updateMultiple {
		t.Wire += " " + updateMultiple
	}
	if m.createMultiple && m.updateMultiple {
		t.Wire += " " + upsertMultiple
	}
	switch {
	case m.TableType == "Elastic" || strings.EqualFold(m.DataProviderId, elasticProvider):
		t.Unwritable = "it is an elastic table, where an upsert wipes the columns that it does not name; elastic tables can only be read"
	case m.IsIntersect:
		t.Unwritable = "it holds the links of a many-to-many relationship, which cannot be written as records"
	}

	for i := range m.Attributes {
		if c := m.column(&m.Attributes[i]); c != nil {
			t.Columns = append(t.Columns, c)
		}
	}
	t.ID = t.Column(m.PrimaryIdAttribute)
	for _, k := range m.Keys {
		key := &connectors.Key{Declared: true, Unique: true}
		for _, name := range k.KeyAttributes {
			key.Columns = append(key.Columns, t.Column(name))
		}
		if k.EntityKeyIndexStatus == "Active" && len(key.Columns) > 0 && !slices.Contains(key.Columns, nil) {
			t.Keys = append(t.Keys, key)
		}
	}
	describeStamps(t)
	m.describeState(t)
	return t
}

// column returns nil for an attribute that the Web API does not show.
func (m *metadata) column(a *attribute) *connectors.Column {
	d := m.details[a.LogicalName]
	c := &connectors.Column{
		Name: a.LogicalName, Label: a.DisplayName.UserLocalizedLabel.Label, Wire: a.kind(),
		Creatable: a.IsValidForCreate, Updatable: a.IsValidForUpdate, WriteOnly: !a.IsValidForRead,
		NotNull: a.RequiredLevel.Value == "SystemRequired", Steers: isStateColumn(a.LogicalName),
	}
	c.Required = c.NotNull && c.Creatable && !a.mayHaveDefault()
	if c.Wire == "File" || c.Wire == "Image" || c.Wire == "PartyList" {
		c.Creatable, c.Updatable, c.WriteOnly = false, false, true
		c.Advice = "files, images and party lists are not supported"
		return c
	}
	if a.AttributeOf != "" {
		return nil
	}
	switch c.Wire {
	case "String", "Memo", "EntityName":
		c.Type, c.MaxLength, c.LengthInUTF16 = connectors.Text, max(d.MaxLength, 0), true
	case "Boolean":
		c.Type = connectors.Bool
	case "Integer":
		c.Type = connectors.Integer
		c.Min, c.Max = cmp.Or(number(d.MinValue), "-2147483648"), cmp.Or(number(d.MaxValue), "2147483647")
	case "BigInt":
		c.Type, c.Min, c.Max = connectors.Integer, "-9223372036854775808", "9223372036854775807"
	case "Decimal", "Double", "Money":
		c.Type, c.Min, c.Max, c.Scale = connectors.Decimal, number(d.MinValue), number(d.MaxValue), connectors.AnyScale
		if d.Precision != nil {
			c.Scale = *d.Precision
		}
	case "DateTime":
		switch d.DateTimeBehavior.Value {
		case "DateOnly":
			c.Type, c.Min = connectors.Date, "1753-01-01"
		case "TimeZoneIndependent":
			c.Type, c.Min = connectors.WallClock, "1753-01-01T00:00:00"
		default:
			c.Type, c.Min = connectors.DateTime, "1753-01-01T00:00:00Z"
		}
	case "Picklist", "State", "Status":
		c.Type, c.Options = connectors.Choice, options(d)
	case multiSelect:
		c.Type, c.Options = connectors.MultiChoice, options(d)
	case "Uniqueidentifier":
		c.Type, c.Normalize = connectors.ID, normalizeGUID
	case "Lookup", "Customer", "Owner":
		c.Type, c.Normalize, c.Aliases = connectors.Lookup, normalizeGUID, []string{"_" + c.Name + "_value"}
		m.describeTargets(c)
	default:
		return nil
	}
	return c
}

// mayHaveDefault reports whether the service might fill in a column that a new
// record leaves out. Metadata does not tell, and it does so for many of its own:
// the id, the owner, the currency, an order's number.
func (a *attribute) mayHaveDefault() bool {
	switch a.kind() {
	case "Customer":
		return false
	case "Boolean", "Picklist", "State", "Status", "Uniqueidentifier", "Owner":
		return true
	}
	return !a.IsPrimaryName && !a.IsCustomAttribute
}

func options(d detail) []connectors.Option {
	all := make([]connectors.Option, len(d.OptionSet.Options))
	for i, o := range d.OptionSet.Options {
		all[i] = connectors.Option{Value: httpapi.Text(o.Value), Label: o.Label.UserLocalizedLabel.Label, Under: httpapi.Text(o.State)}
	}
	return all
}

func (m *metadata) describeTargets(c *connectors.Column) {
	for _, r := range m.ManyToOneRelationships {
		if r.ReferencingAttribute != c.Name || r.ReferencingEntityNavigationPropertyName == "" {
			continue
		}
		c.Cascades = c.Cascades || r.CascadeConfiguration.Delete == "Cascade" || r.CascadeConfiguration.Delete == "Restrict"
		tables := []string{r.ReferencedEntity}
		if r.ReferencedEntity == "owner" {
			tables = []string{"systemuser", "team"}
		}
		for _, table := range tables {
			if m.sets[table] != "" && !slices.ContainsFunc(c.Targets, func(t connectors.Target) bool { return t.Table == table }) {
				c.Targets = append(c.Targets, connectors.Target{Table: table, Wire: r.ReferencingEntityNavigationPropertyName, Path: m.sets[table]})
			}
		}
	}
	c.NeedsTarget = len(c.Targets) > 1
	if len(c.Targets) == 0 && (c.Creatable || c.Updatable) {
		c.Creatable, c.Updatable = false, false
		c.Advice = "the Web API has no relationship by which to set this lookup"
	}
}

// describeStamps marks the audit dates, which the service ignores in a write
// whatever their metadata says.
func describeStamps(t *connectors.Table) {
	// A row that sets overriddencreatedon moves createdon, so that one tells less.
	for _, name := range []string{"modifiedon", "createdon"} {
		if c := t.Column(name); c != nil {
			c.Creatable, c.Updatable, c.Advice = false, false, "the service sets it"
			t.Stamps = append(t.Stamps, c)
		}
	}
	if c := t.Column("createdon"); c != nil && t.Column("overriddencreatedon") != nil {
		c.Advice = "to keep a record's original creation date, insert it as overriddencreatedon"
	}
}

// describeState ties statuscode to statecode, and lists the default status of
// each state before its others.
func (m *metadata) describeState(t *connectors.Table) {
	state, status := t.Column(stateColumn), t.Column(statusColumn)
	if state == nil || status == nil {
		return
	}
	// A step sets on a new record what only an update may.
	state.Creatable = state.Creatable || state.Updatable
	status.Creatable = status.Creatable || status.Updatable
	for _, o := range m.details[stateColumn].OptionSet.Options {
		usual := slices.IndexFunc(status.Options, func(s connectors.Option) bool { return s.Value == httpapi.Text(o.DefaultStatus) })
		first := slices.IndexFunc(status.Options, func(s connectors.Option) bool { return s.Under == httpapi.Text(o.Value) })
		if usual >= 0 && first >= 0 {
			status.Options[first], status.Options[usual] = status.Options[usual], status.Options[first]
		}
	}
	if !slices.ContainsFunc(status.Options, func(o connectors.Option) bool { return o.Under == "" }) {
		status.OptionsUnder = stateColumn
	}
}
