package importer

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/internal/suggest"
)

// field is a column of the file that is imported.
type field struct {
	cell   int // its place in a row
	header string
	param  bulkexec.Param
	// column is the one that its values are converted for: the parent's, for lookup.column.
	column *connectors.Column
	// sureness tells how the header came to its column. A surer header wins over another.
	sureness sureness
}

type sureness uint8

const (
	byLabel sureness = iota
	byName
	byMap
)

func (f *field) target() string {
	s := f.param.Column
	if f.param.ParentColumn != "" {
		s += "." + f.param.ParentColumn
	}
	return strings.ToLower(s)
}

// matcher finds the columns that a file's headers mean.
type matcher struct {
	table *connectors.Table
	opts  *options
	// loose holds the columns by their names and labels, squeezed.
	loose map[string][]*connectors.Column
}

func newMatcher(table *connectors.Table, opts *options) *matcher {
	m := &matcher{table, opts, map[string][]*connectors.Column{}}
	for _, c := range table.Columns {
		for _, name := range append([]string{c.Name, c.Label}, c.Aliases...) {
			if key := squeeze(name); key != "" && !slices.Contains(m.loose[key], c) {
				m.loose[key] = append(m.loose[key], c)
			}
		}
	}
	return m
}

// squeeze drops what people vary in a name: case, spaces, dashes, and the star of a required field.
func squeeze(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || strings.ContainsRune("_-:*", r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// known reports whether text is a header that the import expects.
func (m *matcher) known(text string) bool {
	if len(text) > 200 {
		return false
	}
	f, err := m.resolve(text)
	return f != nil || err != nil || slices.ContainsFunc(m.opts.renames, func(r rename) bool { return squeeze(r.header) == squeeze(text) })
}

// resolve returns the field that a name means, or nil.
func (m *matcher) resolve(name string) (*field, error) {
	if c := m.table.Column(name); c != nil {
		return &field{param: bulkexec.Param{Column: c.Name}, sureness: byName}, nil
	}
	if before, parentColumn, ok := strings.Cut(name, "."); ok && parentColumn != "" {
		target, lookup, ok := strings.Cut(before, ":")
		if !ok {
			target, lookup = "", before
		}
		lookup = strings.TrimSpace(lookup)
		c := m.table.Lookup(lookup)
		if labelled := m.loose[squeeze(lookup)]; c == nil && len(labelled) == 1 {
			c = labelled[0]
		}
		if c != nil && c.Type == connectors.Lookup {
			param := bulkexec.Param{Column: c.Name, ParentTable: strings.TrimSpace(target), ParentColumn: strings.TrimSpace(parentColumn)}
			return &field{param: param, sureness: byName}, nil
		}
	}
	columns := m.loose[squeeze(name)]
	columns = prefer(columns, func(c *connectors.Column) bool { return c.Creatable || c.Updatable })
	columns = prefer(columns, func(c *connectors.Column) bool { return strings.EqualFold(c.Label, name) })
	switch len(columns) {
	case 0:
		return nil, nil
	case 1:
		return &field{param: bulkexec.Param{Column: columns[0].Name}, sureness: byLabel}, nil
	}
	return nil, fmt.Errorf("%q fits the columns %s; choose with --map %s", name, strings.Join(connectors.Names(columns), ", "), mapFlag(name, columns[0].Name))
}

// prefer returns the good columns, or all if none is.
func prefer(columns []*connectors.Column, good func(*connectors.Column) bool) []*connectors.Column {
	if !slices.ContainsFunc(columns, good) {
		return columns
	}
	return slices.DeleteFunc(slices.Clone(columns), func(c *connectors.Column) bool { return !good(c) })
}

// match returns the fields to import, and the headers that are skipped though nobody said so.
func (m *matcher) match(header []string) (fields []*field, skipped []string, err error) {
	renamed, err := m.renamed(header)
	if err != nil {
		return nil, nil, err
	}
	var faults []error
	for i, name := range header {
		column, mapped := renamed[i]
		if mapped && column == "" || !mapped && (name == "" || isOwnHeader(name)) {
			continue
		}
		if !mapped {
			column = name
		}
		f, err := m.resolve(column)
		switch {
		case err != nil:
			faults = append(faults, err)
		case f != nil:
			if f.cell, f.header = i, name; mapped {
				f.sureness = byMap
			}
			fields = append(fields, f)
		case mapped:
			faults = append(faults, fmt.Errorf("--map %s: %s", mapFlag(name, column), m.noColumn(column)))
		default:
			if near := m.slipFor(name); near != "" && m.opts.op != connectors.Delete {
				faults = append(faults, fmt.Errorf("the header %q matches no column of %s; did you mean %q? Correct it, or add --map %s, or skip it with --map %s",
					name, m.table.Name, near, mapFlag(name, near), mapFlag(name, "")))
			}
			skipped = append(skipped, name)
		}
	}
	var sure []*field
	for _, f := range fields {
		if slices.ContainsFunc(fields, func(g *field) bool { return g.target() == f.target() && g.sureness > f.sureness }) {
			skipped = append(skipped, f.header)
		} else if i := slices.IndexFunc(sure, func(g *field) bool { return g.target() == f.target() }); i >= 0 {
			faults = append(faults, fmt.Errorf("the headers %q and %q both mean the column %s; rename or remove one of them", sure[i].header, f.header, f.target()))
		} else {
			sure = append(sure, f)
		}
	}
	switch {
	case len(faults) > 0:
		return nil, nil, errors.Join(faults...)
	case len(sure) == 0:
		return nil, nil, fmt.Errorf("none of the headers (%s) matches a column of %s; the file needs a row of column names or labels, or --map 'Header=column'", quoteAll(header), m.table.Name)
	case m.opts.strict && len(skipped) > 0:
		return nil, nil, fmt.Errorf("--strict: no column of %s is left for %s; map each with --map 'Header=column', or skip it with --map 'Header='", m.table.Name, quoteAll(skipped))
	}
	sure, err = m.markKeys(sure)
	return sure, skipped, err
}

// renamed returns the columns that --map gives, by the header's place.
func (m *matcher) renamed(header []string) (map[int]string, error) {
	columns := map[int]string{}
	for _, r := range m.opts.renames {
		exact, found := slices.Contains(header, r.header), false
		for i, name := range header {
			if name == r.header || !exact && name != "" && squeeze(name) == squeeze(r.header) {
				columns[i], found = r.column, true
			}
		}
		if !found && r.column != "" {
			return nil, fmt.Errorf("--map %s: the file has no header %q, only %s%s", mapFlag(r.header, r.column), r.header, quoteAll(header), suggest.Hint(r.header, header))
		}
	}
	return columns, nil
}

func (m *matcher) noColumn(name string) string {
	return fmt.Sprintf("%s has no column %q%s", m.table.Name, name, suggest.Hint(name, m.table.ColumnNames()))
}

// slipFor returns the column for which a header is a slip of the hand, if any. It is
// stricter than a suggestion, as it stops the import: CIK is not a slip for sic.
func (m *matcher) slipFor(header string) (column string) {
	name, parent, dotted := strings.Cut(header, ".")
	name = squeeze(name)
	length := utf8.RuneCountInString(name)
	best := 2
	if length >= 8 {
		best = 3
	}
	for key, columns := range m.loose {
		c := columns[0]
		if length < 3 || dotted && c.Type != connectors.Lookup || max(len(key), len(name)) > min(len(key), len(name))+8 {
			continue
		}
		d := levenshtein.ComputeDistance(name, key)
		if d == 2 && slices.Equal(slices.Sorted(slices.Values([]rune(name))), slices.Sorted(slices.Values([]rune(key)))) {
			d = 1 // two letters changed places
		}
		if d < best || d == best && c.Name < column {
			best, column = d, c.Name
		}
	}
	if dotted && column != "" {
		column += "." + parent
	}
	return column
}

// mapFlag spells the value of a --map for a shell.
func mapFlag(header, column string) string {
	return "'" + strings.ReplaceAll(header+"="+column, "'", `'\''`) + "'"
}

func quoteAll(names []string) string {
	const most = 40
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, fmt.Sprintf("%.80q", name))
	}
	if len(names) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(quoted, ", ")
}
