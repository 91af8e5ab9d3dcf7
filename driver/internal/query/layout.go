package query

import (
	"context"
	"slices"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/connectors"
)

// maxCachedValues bounds the values of parents that are kept from page to page.
const maxCachedValues = 200_000

// layout turns the records of one table into the values of fields, some of
// which may be those of parents.
type layout struct {
	fields  []*field
	columns []*connectors.Column // to fetch
	sources []source             // for each field
	parents []*parents
}

// source tells where a field's value is: in a column of the record or, if there
// are parents, in the row of the one that this column names.
type source struct {
	column  int
	parents *parents
	field   int
}

// parents fetches, by id, the records that one lookup names.
type parents struct {
	hop
	crm    *bulkexec.Executor
	column int // the lookup, among the child's columns
	fields []*field
	layout *layout
	known  map[connectors.Value][]connectors.Value // nil for an id of another table
	read   Read
}

// newLayout lays out fields of which the first depth hops have been taken.
func newLayout(crm *bulkexec.Executor, fields []*field, depth int) *layout {
	l := &layout{fields: fields}
	for _, f := range fields {
		if len(f.path) == depth {
			l.sources = append(l.sources, source{column: l.place(f.column)})
			continue
		}
		h := f.path[depth]
		i := slices.IndexFunc(l.parents, func(p *parents) bool { return p.hop == h })
		if i < 0 {
			i, l.parents = len(l.parents), append(l.parents, &parents{hop: h, crm: crm, column: l.place(h.lookup)})
		}
		p := l.parents[i]
		l.sources, p.fields = append(l.sources, source{p.column, p, len(p.fields)}), append(p.fields, f)
	}
	for _, p := range l.parents {
		p.layout = newLayout(crm, p.fields, depth+1)
		p.read = Read{Query: connectors.Query{Table: p.parent, Columns: p.layout.columns}, ParentsOf: p.lookup.Name}
		p.read.Plan = crm.Connector().Plan(&p.read.Query)
	}
	return l
}

func (l *layout) place(c *connectors.Column) int {
	if i := slices.Index(l.columns, c); i >= 0 {
		return i
	}
	l.columns = append(l.columns, c)
	return len(l.columns) - 1
}

// rows returns the fields' values for each record.
func (l *layout) rows(ctx context.Context, records []connectors.Record) ([][]connectors.Value, error) {
	for _, p := range l.parents {
		if err := p.fetch(ctx, records); err != nil {
			return nil, err
		}
	}
	rows := make([][]connectors.Value, len(records))
	cells := make([]connectors.Value, len(records)*len(l.sources))
	for n, r := range records {
		rows[n], cells = cells[:len(l.sources)], cells[len(l.sources):]
		for i, s := range l.sources {
			if v := r.Values[s.column]; s.parents == nil {
				rows[n][i] = v
			} else if parent := s.parents.known[v]; parent != nil {
				rows[n][i] = parent[s.field]
			}
		}
	}
	return rows, nil
}

func (l *layout) reads() (reads []Read) {
	for _, p := range l.parents {
		reads = append(append(reads, p.read), p.layout.reads()...)
	}
	return reads
}

func (p *parents) fetch(ctx context.Context, children []connectors.Record) error {
	if p.known == nil || len(p.known)*len(p.fields) > maxCachedValues {
		p.known = map[connectors.Value][]connectors.Value{}
	}
	var ids []connectors.Value
	for _, child := range children {
		id := child.Values[p.column]
		if _, asked := p.known[id]; !asked && id != connectors.Null {
			p.known[id], ids = nil, append(ids, id)
		}
	}
	if ids == nil {
		return nil
	}
	q := p.read.Query
	q.Filter = []connectors.Cond{{Column: p.parent.ID, Op: connectors.In, Values: ids}}
	for records, err := range p.crm.Read(ctx, &q) {
		if err != nil {
			return err
		}
		rows, err := p.layout.rows(ctx, records)
		if err != nil {
			return err
		}
		for i, r := range records {
			p.known[connectors.Value(r.ID)] = rows[i]
		}
		p.read.Pages, p.read.Records = p.read.Pages+1, p.read.Records+len(records)
	}
	return nil
}
