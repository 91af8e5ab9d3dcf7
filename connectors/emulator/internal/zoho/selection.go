package zoho

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

// column is a field of the module, or of a record that lookups lead to from it.
type column struct {
	via   []*core.Column
	field *core.Column
}

// resolve reads a name such as Account_Name.Phone.
func (c *call) resolve(path string) (col column, ok bool) {
	t := c.t
	for name := range strings.SplitSeq(path, ".") {
		if col.field != nil {
			if col.field.Type != core.Lookup {
				return col, false
			}
			t, col.via = c.target(col.field), append(col.via, col.field)
		}
		if col.field = field(t, name); col.field == nil {
			return col, false
		}
	}
	return col, true
}

func (c *call) value(col column, r core.Record) string {
	for _, f := range col.via {
		r = c.byKey(c.target(f), fieldID, r[f.Name])
	}
	return r[col.field.Name]
}

// compare orders two stored values of a field, neither of them NULL. Text ignores case.
func compare(f *core.Column, a, b string) int {
	switch {
	case f.Type == core.ID:
		return cmp.Or(len(a)-len(b), strings.Compare(a, b))
	case isNumber(f):
		// Only a seeded value can fail to parse, and it counts as zero.
		x, _ := decimal.NewFromString(a)
		y, _ := decimal.NewFromString(b)
		return x.Cmp(y)
	}
	return strings.Compare(strings.ToLower(a), strings.ToLower(b))
}

type sortKey struct {
	column
	descending bool
}

// selection is one page of a module's records.
type selection struct {
	accepts func(core.Record) bool // nil accepts all
	// among holds, by id, at least the records that are accepted; nil means the whole module.
	among map[string]core.Record
	// after and before narrow a scan to the ids between them.
	after, before string
	order         []sortKey
	offset, limit int
}

// page returns the selected records, and whether more follow. In the order of ids it reads no
// further than it must, so that paging by id is linear.
func (c *call) page(s selection) (records []core.Record, more bool) {
	byID := len(s.order) == 0 || s.order[0].field.Name == fieldID && s.order[0].via == nil
	matches := c.matches(s, byID && len(s.order) > 0 && s.order[0].descending)
	if !byID {
		matches = c.sorted(matches, s.order)
	}
	skipped := 0
	for r := range matches {
		switch {
		case skipped < s.offset:
			skipped++
		case len(records) == s.limit:
			return records, true
		default:
			records = append(records, r)
		}
	}
	return records, false
}

func (c *call) matches(s selection, descending bool) iter.Seq[core.Record] {
	source := c.tx.Scan(c.t, s.after)
	if s.among != nil {
		records := slices.SortedFunc(maps.Values(s.among), func(a, b core.Record) int { return strings.Compare(a[fieldID], b[fieldID]) })
		if descending {
			slices.Reverse(records)
		}
		source = slices.Values(records)
	} else if descending {
		source = c.tx.ScanBack(c.t, s.before)
	}
	return func(yield func(core.Record) bool) {
		for r := range source {
			if r != nil && (s.accepts == nil || s.accepts(r)) && !yield(r) {
				return
			}
		}
	}
}

// sorted keeps only the sort keys in memory, and fetches each record again as it is asked for.
func (c *call) sorted(records iter.Seq[core.Record], order []sortKey) iter.Seq[core.Record] {
	var rows [][]string // the keys, then the id
	for r := range records {
		row := make([]string, 0, len(order)+1)
		for _, key := range order {
			row = append(row, strings.Clone(c.value(key.column, r)))
		}
		rows = append(rows, append(row, strings.Clone(r[fieldID])))
	}
	slices.SortStableFunc(rows, func(a, b []string) int {
		for i, key := range order {
			result := len(a[i]) - len(b[i]) // NULL comes first
			if a[i] != "" && b[i] != "" {
				result = compare(key.field, a[i], b[i])
			}
			if result != 0 && key.descending {
				return -result
			} else if result != 0 {
				return result
			}
		}
		return 0
	})
	return func(yield func(core.Record) bool) {
		for _, row := range rows {
			if !yield(c.tx.Get(c.t, row[len(order)])) {
				return
			}
		}
	}
}

// render returns the records with their ids and the given columns, each under its own name.
func (c *call) render(records []core.Record, columns map[string]column, spell func(*core.Column, string) string) []object {
	rows := make([]object, len(records))
	for i, r := range records {
		rows[i] = object{fieldID: r[fieldID]}
		for name, col := range columns {
			rows[i][name] = c.toJSON(col.field, c.value(col, r), spell)
		}
	}
	c.returned += len(rows)
	return rows
}
