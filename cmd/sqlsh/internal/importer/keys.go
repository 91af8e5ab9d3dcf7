package importer

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/connectors"
)

// markKeys gives the fields that --key names the role Match. A delete needs no others.
func (m *matcher) markKeys(fields []*field) ([]*field, error) {
	for _, key := range m.opts.keys {
		key = strings.TrimSpace(key)
		named, err := m.resolve(key)
		i := slices.IndexFunc(fields, func(f *field) bool { return named != nil && f.target() == named.target() })
		if i < 0 {
			i = slices.IndexFunc(fields, func(f *field) bool { return strings.EqualFold(f.header, key) })
		}
		switch {
		case i >= 0:
			fields[i].param.Role = bulkexec.Match
		case err != nil:
			return nil, fmt.Errorf("--key: %w", err)
		case named == nil:
			return nil, errors.New("--key: " + m.noColumn(key))
		default:
			return nil, fmt.Errorf("--key: no header of the file means the column %s; name one with --map %s", key, mapFlag("Header", key))
		}
	}
	if len(m.opts.keys) == 0 && m.opts.op != connectors.Insert {
		if err := m.inferKey(fields); err != nil {
			return nil, err
		}
	}
	if m.opts.op == connectors.Delete {
		fields = slices.DeleteFunc(fields, func(f *field) bool { return f.param.Role != bulkexec.Match })
	}
	return fields, nil
}

// inferKey takes the id for the key, or else the only unique key among the fields.
func (m *matcher) inferKey(fields []*field) error {
	fieldOf := func(c *connectors.Column) int {
		return slices.IndexFunc(fields, func(f *field) bool { return f.param.Column == c.Name })
	}
	present := []*connectors.Key{{Columns: []*connectors.Column{m.table.ID}}}
	if fieldOf(m.table.ID) < 0 {
		present = slices.DeleteFunc(slices.Clone(m.table.Keys), func(k *connectors.Key) bool {
			return !k.Unique || slices.ContainsFunc(k.Columns, func(c *connectors.Column) bool { return fieldOf(c) < 0 })
		})
	}
	if len(present) != 1 {
		candidates := []string{m.table.ID.Name}
		for _, k := range m.table.Keys {
			candidates = append(candidates, k.String())
		}
		return fmt.Errorf("say with --key which column finds a row's record; the keys of %s are %s", m.table.Name, strings.Join(candidates, "; "))
	}
	for _, c := range present[0].Columns {
		fields[fieldOf(c)].param.Role = bulkexec.Match
	}
	return nil
}
