package dynamics

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

// Keys of Table.Extra.
const (
	entitySet   = "set"
	primaryName = "primaryName"
	tableKind   = "kind"     // "elastic", "activity", or "system", which has no owner and no state
	multiple    = "multiple" // "false": no CreateMultiple, UpdateMultiple or UpsertMultiple
)

// Keys of Column.Extra and Choice.Extra.
const (
	schemaName    = "schemaName"    // the name in its own letter case, which navigation properties keep
	attributeKind = "kind"          // Owner, Customer, State, Status, Image, File or PartyList
	behavior      = "behavior"      // "TimeZoneIndependent"
	requiredLevel = "requiredLevel" // "ApplicationRequired", which the API does not enforce
	onDelete      = "onDelete"      // of a lookup's parent: Cascade, Restrict, RemoveLink or NoCascade
	defaultStatus = "defaultStatus" // of a state
	stateOf       = "state"         // of a status
)

type extra = map[string]string

var ranges = map[core.Type][2]string{
	core.Integer: {"-2147483648", "2147483647"},
	core.BigInt:  {"-9223372036854775808", "9223372036854775807"},
	core.Decimal: {"-100000000000", "100000000000"},
	core.Float:   {"-100000000000", "100000000000"},
	core.Money:   {"-922337203685477", "922337203685477"},
}

func complete(t *core.Table) error {
	if t.Name != strings.ToLower(t.Name) {
		return errors.New("a Dataverse table's logical name is in lower case")
	}
	if t.Extra == nil {
		t.Extra = extra{}
	}
	t.IDColumn = cmp.Or(t.IDColumn, t.Name+"id")
	t.Extra[entitySet] = cmp.Or(t.Extra[entitySet], plural(t.Name))
	if i := slices.IndexFunc(t.Columns, func(c core.Column) bool { return c.Type == core.Text }); i >= 0 {
		t.Extra[primaryName] = cmp.Or(t.Extra[primaryName], strings.ToLower(t.Columns[i].Name))
	}
	t.Ensure(
		core.Column{Name: t.IDColumn, Label: t.Label, Type: core.ID, Required: true, CreateOnly: true},
		core.Column{Name: "createdon", Label: "Created On", Type: core.DateTime, ReadOnly: true},
		core.Column{Name: "modifiedon", Label: "Modified On", Type: core.DateTime, ReadOnly: true},
		readOnly(lookup("createdby", "Created By", "NoCascade", "systemuser")),
		readOnly(lookup("modifiedby", "Modified By", "NoCascade", "systemuser")),
		core.Column{Name: "overriddencreatedon", Label: "Record Created On", Type: core.DateTime, CreateOnly: true},
		core.Column{Name: "importsequencenumber", Label: "Import Sequence Number", Type: core.Integer, CreateOnly: true},
		core.Column{Name: "versionnumber", Label: "Version Number", Type: core.BigInt, ReadOnly: true},
	)
	if t.Extra[tableKind] != "system" {
		owner := ofKind("Owner", lookup("ownerid", "Owner", "NoCascade", "systemuser", "team"))
		owner.Required = true
		t.Ensure(owner)
	}
	if isElastic(t) {
		t.Ensure(core.Column{Name: "partitionid", Label: "Partition Id", Type: core.Text, CreateOnly: true})
	} else if t.Extra[tableKind] != "system" {
		t.Ensure(lifecycle(false, state{"Active", choices(1, "Active")}, state{"Inactive", choices(2, "Inactive")})...)
	}
	if slices.ContainsFunc(t.Columns, func(c core.Column) bool { return c.Type == core.Money }) {
		currency := lookup("transactioncurrencyid", "Currency", "Restrict", "transactioncurrency")
		currency.Default = currencyID
		t.Ensure(currency)
	}
	for i := range t.Columns {
		if err := completeColumn(&t.Columns[i]); err != nil {
			return fmt.Errorf("column %q: %w", t.Columns[i].Name, err)
		}
	}
	return nil
}

func completeColumn(c *core.Column) error {
	if c.Extra == nil {
		c.Extra = extra{}
	}
	c.Label, c.Extra[schemaName] = cmp.Or(c.Label, c.Name), cmp.Or(c.Extra[schemaName], c.Name)
	c.Name = strings.ToLower(c.Name)
	switch c.Type {
	case core.Time, core.Percent:
		return fmt.Errorf("there is no type %s in Dataverse", c.Type)
	case core.Text, core.Email, core.Phone, core.URL:
		c.Length = cmp.Or(c.Length, 100)
	case core.LongText:
		c.Length = cmp.Or(c.Length, 2000)
	case core.Decimal, core.Float, core.Money:
		c.Scale = cmp.Or(c.Scale, 2)
	case core.Lookup:
		c.Extra[onDelete] = cmp.Or(c.Extra[onDelete], "RemoveLink")
	}
	if bounds, ok := ranges[c.Type]; ok {
		least, err1 := decimal.NewFromString(cmp.Or(c.Min, bounds[0]))
		most, err2 := decimal.NewFromString(cmp.Or(c.Max, bounds[1]))
		if err := errors.Join(err1, err2); err != nil {
			return fmt.Errorf("min and max must be numbers: %w", err)
		}
		c.Min, c.Max = least.String(), most.String()
	}
	for i, choice := range c.Choices {
		if n, err := strconv.Atoi(choice.Value); err != nil || strconv.Itoa(n) != choice.Value {
			return fmt.Errorf("choice %q: its value must be a whole number; put the text in its label", choice.Value)
		}
		c.Choices[i].Label = cmp.Or(choice.Label, choice.Value)
	}
	return nil
}

func plural(name string) string {
	switch {
	case strings.HasSuffix(name, "y"):
		return name[:len(name)-1] + "ies"
	case strings.HasSuffix(name, "s"), strings.HasSuffix(name, "x"):
		return name + "es"
	}
	return name + "s"
}

func isElastic(t *core.Table) bool { return t.Extra[tableKind] == "elastic" }

func (s *service) hasMultiple(t *core.Table) bool { return s.online && t.Extra[multiple] != "false" }

func (s *service) tableOfSet(set string) *core.Table {
	for _, t := range s.org.Store.Tables() {
		if t.Extra[entitySet] == set {
			return t
		}
	}
	return nil
}

// attribute finds a column by its logical name, in which letter case matters.
func attribute(t *core.Table, name string) *core.Column {
	if c := t.Column(name); c != nil && c.Name == name {
		return c
	}
	return nil
}

// propertyName is the name under which a column is read.
func propertyName(c *core.Column) string {
	if c.Type == core.Lookup {
		return "_" + c.Name + "_value"
	}
	return c.Name
}

// property finds a column by its propertyName. A party list has none.
func property(t *core.Table, name string) *core.Column {
	c := attribute(t, name)
	if c == nil {
		c = attribute(t, strings.TrimSuffix(strings.TrimPrefix(name, "_"), "_value"))
	}
	if c == nil || propertyName(c) != name || c.Extra[attributeKind] == "PartyList" {
		return nil
	}
	return c
}

func choice(c *core.Column, value string) *core.Choice {
	if i := slices.IndexFunc(c.Choices, func(o core.Choice) bool { return o.Value == value }); i >= 0 {
		return &c.Choices[i]
	}
	return nil
}

// navigation is one many-to-one relationship.
type navigation struct {
	name   string
	column *core.Column
	target string // a table, or the pseudo-table "owner"
}

func (n navigation) reaches(table string) bool {
	return n.target == table || n.target == "owner" && slices.Contains(n.column.Targets, table)
}

func (s *service) navigationsOf(t *core.Table) []navigation {
	if cached, ok := s.navigations.Load(t); ok {
		return cached.([]navigation)
	}
	var all []navigation
	for i := range t.Columns {
		c := &t.Columns[i]
		switch kind := c.Extra[attributeKind]; {
		case c.Type != core.Lookup || kind == "PartyList":
		case kind == "Owner":
			all = append(all, navigation{c.Name, c, "owner"})
		case len(c.Targets) == 1:
			all = append(all, navigation{c.Extra[schemaName], c, c.Targets[0]})
		default:
			for _, target := range c.Targets {
				name := c.Extra[schemaName] + "_" + target
				if t.Extra[tableKind] == "activity" {
					name += "_" + t.Name
				}
				all = append(all, navigation{name, c, target})
			}
		}
	}
	s.navigations.Store(t, all)
	return all
}

func (s *service) navigation(t *core.Table, name string) (navigation, bool) {
	for _, n := range s.navigationsOf(t) {
		if n.name == name {
			return n, true
		}
	}
	return navigation{}, false
}

// parent returns the record that a lookup names, and its table. Ids are unique across tables.
func (s *service) parent(tx *core.Tx, c *core.Column, id string) (*core.Table, core.Record) {
	for _, name := range c.Targets {
		t := s.org.Store.Table(name)
		if r := tx.Get(t, id); r != nil {
			return t, r
		}
	}
	return nil, nil
}
