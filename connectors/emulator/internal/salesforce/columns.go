package salesforce

import (
	"strings"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

// option is one trait in the definition of a column.
type option func(*core.Column)

func required(c *core.Column)      { c.Required = true }
func readOnly(c *core.Column)      { c.ReadOnly = true }
func createOnly(c *core.Column)    { c.CreateOnly = true }
func unique(c *core.Column)        { c.Unique = true }
func caseSensitive(c *core.Column) { c.CaseSensitive = true }

func preset(value string) option { return func(c *core.Column) { c.Default = value } }

func digits(precision, scale int) option {
	return func(c *core.Column) { c.Precision, c.Scale = precision, scale }
}

func flag(name string) option { return trait(name, "true") }

func trait(name, value string) option {
	return func(c *core.Column) {
		if c.Extra == nil {
			c.Extra = map[string]string{}
		}
		c.Extra[name] = value
	}
}

func field(name, label string, kind core.Type, length int, options ...option) core.Column {
	c := core.Column{Name: name, Label: label, Type: kind, Length: length}
	for _, apply := range options {
		apply(&c)
	}
	return c
}

func text(name, label string, length int, options ...option) core.Column {
	return field(name, label, core.Text, length, options...)
}

func lookup(name, label, targets string, options ...option) core.Column {
	c := field(name, label, core.Lookup, 0, options...)
	c.Targets = strings.Split(targets, "|")
	return c
}

// picklist defines a standard picklist. Most of those take any text.
func picklist(name, label string, length int, values string, options ...option) core.Column {
	c := field(name, label, core.Picklist, length, append(options, flag(unrestricted))...)
	c.Choices = choices(values)
	return c
}

func choices(values string) (list []core.Choice) {
	for value := range strings.SplitSeq(values, "|") {
		list = append(list, core.Choice{Value: value, Label: value})
	}
	return list
}

// address defines the parts of an address, and the read-only whole.
func address(kind string) []core.Column {
	part, label := trait(compound, kind+"Address"), strings.TrimLeft(kind+" ", " ")
	return []core.Column{
		text(kind+"Street", label+"Street", 255, part, trait(wireType, "textarea")),
		text(kind+"City", label+"City", 40, part),
		text(kind+"State", label+"State/Province", 80, part),
		text(kind+"PostalCode", label+"Zip/Postal Code", 20, part),
		text(kind+"Country", label+"Country", 80, part),
		field(kind+"Latitude", label+"Latitude", core.Float, 0, part, digits(18, 15)),
		field(kind+"Longitude", label+"Longitude", core.Float, 0, part, digits(18, 15)),
		text(kind+"Address", label+"Address", 0, readOnly, trait(wireType, "address")),
	}
}

func personName() []core.Column {
	part := trait(compound, "Name")
	return []core.Column{
		text("LastName", "Last Name", 80, required, part),
		text("FirstName", "First Name", 40, part),
		text("Name", "Full Name", 121, readOnly, required),
	}
}
