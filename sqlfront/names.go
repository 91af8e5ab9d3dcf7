package sqlfront

import (
	"slices"
	"strings"
)

// splitPath returns the dot-separated names of a path, without quotes. A dot
// inside quotes separates too: tools quote "lookup.column" as one name, and no
// CRM has a dot in a name. The result shares no memory with the statement,
// which the cache would otherwise keep alive.
func splitPath(path Token) []string {
	var plain strings.Builder
	for t := range Tokens(path.Text) {
		plain.WriteString(t.Value())
	}
	return strings.Split(plain.String(), ".")
}

func (c *cursor) tableName(path Token) Table {
	names := splitPath(path)
	if len(names) > 2 || slices.Contains(names, "") {
		c.failAt(path.Offset, "a table is written as name or schema.name")
	}
	if len(names) == 1 {
		return Table{Name: names[0]}
	}
	return Table{Schema: names[0], Name: names[1]}
}

// unqualified drops the written table's own name or alias from the front of a path.
func (g *grammar) unqualified(path []string) []string {
	table := g.write.Table
	switch {
	case len(path) > 2 && strings.EqualFold(path[0], table.Schema) && strings.EqualFold(path[1], table.Name):
		return path[2:]
	case len(path) > 1 && (strings.EqualFold(path[0], table.Name) || strings.EqualFold(path[0], g.alias.Value())):
		return path[1:]
	}
	return path
}

func (g *grammar) column(t Token, path []string) Column {
	path = g.unqualified(path)
	c := Column{Name: path[0]}
	if len(path) > 1 {
		c.Parent = path[1]
	}
	if target, name, ok := strings.Cut(c.Name, ":"); ok && target != "" {
		c.Target, c.Name = target, name
	}
	if len(path) > 2 || c.Name == "" || slices.Contains(path, "") {
		g.failAt(t.Offset, "a column is written as name, lookup.column or Target:lookup.column")
	}
	return c
}

func (c Column) folded() Column {
	return Column{strings.ToLower(c.Target), strings.ToLower(c.Name), strings.ToLower(c.Parent)}
}
