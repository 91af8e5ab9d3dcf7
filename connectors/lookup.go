package connectors

import "slices"

// Lookup finds the column that name means before a dot, as in
// company.external_id. It is Column, except that a lookup's alias wins over
// another column's name: a HubSpot contact has both a text and a link called
// company.
func (t *Table) Lookup(name string) *Column {
	c := t.Column(name)
	if c == nil || c.Type == Lookup {
		return c
	}
	lookups := Table{Columns: slices.DeleteFunc(slices.Clone(t.Columns), func(c *Column) bool { return c.Type != Lookup })}
	if lookup := lookups.Column(name); lookup != nil {
		return lookup
	}
	return c
}
