package query

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/crmbulk/crmbulk/connectors"
)

// Read tells how one table is fetched.
type Read struct {
	Query connectors.Query
	Plan  connectors.ReadPlan
	// Later names the columns whose keys are known only once other tables are read.
	Later []string
	// ParentsOf names the lookup whose parents these are, if they are.
	ParentsOf string
	// Pages and Records count what was fetched.
	Pages, Records int
}

// ExpectedPages tells how many pages the read takes, if its keys or its LIMIT settle that.
func (r Read) ExpectedPages() (pages int, known bool) {
	records := r.Query.Limit
	for i, cond := range r.Query.Filter {
		if cond.Op != connectors.In || !r.Plan.Pushed[i] || !r.Plan.Fits {
			continue
		}
		if key := r.Query.Table.Key(cond.Column); key == nil || key.Unique {
			records = len(cond.Values)
		}
	}
	return (records + r.Plan.PageSize - 1) / r.Plan.PageSize, records > 0
}

// fetch fills the stages: first those that are narrowed, whose keys may narrow others.
func (p *plan) fetch(ctx context.Context) error {
	if !p.engine.NoPushdown {
		p.narrow(ctx)
	}
	if !p.explaining && p.stages != nil {
		if err := p.engine.Settle(ctx); err != nil {
			return err
		}
	}
	for left := slices.Clone(p.stages); len(left) > 0; {
		next := slices.MaxFunc(left, func(a, b *stage) int { return p.readiness(a) - p.readiness(b) })
		if err := p.fill(ctx, next); err != nil {
			return err
		}
		next.filled = true
		if err := p.orderDigits(ctx); err != nil {
			return err
		}
		left = slices.DeleteFunc(left, func(st *stage) bool { return st == next })
	}
	return p.indexStages(ctx)
}

// orderDigits gives long decimals floats that sort as they do, in every stage.
func (p *plan) orderDigits(ctx context.Context) error {
	if !p.digits.sort() {
		return nil
	}
	for _, st := range p.stages {
		for _, f := range st.used() {
			if f.column.Type != connectors.Decimal {
				continue
			}
			if err := p.db.exec(ctx, fmt.Sprintf("UPDATE %s SET %s = crm_sorted(%[2]s) WHERE typeof(%[2]s) = 'real'", st.item.table, quote(f.name))); err != nil {
				return err
			}
		}
	}
	return p.bind()
}

func unfilled(st *stage) bool { return !st.filled }

// readiness is highest for a stage with a list of keys at hand, and lowest for
// one that could get its keys from another.
func (p *plan) readiness(st *stage) int {
	const waiting, unnarrowed, filtered, keyed = 0, 1, 2, 3
	best, waits := waiting, false
	for _, i := range st.implied {
		if i.other != nil || i.sub != nil {
			sql, reads := p.keyQuery(i)
			if later := slices.ContainsFunc(reads, unfilled); sql == "" || later {
				waits = waits || later
				continue
			}
		}
		if best = filtered; i.Op == connectors.In {
			return keyed
		}
	}
	if best == waiting && !waits {
		return unnarrowed
	}
	return best
}

// filter sets the read's conditions. It reports false if no record can meet them.
func (p *plan) filter(ctx context.Context, st *stage, read *Read) bool {
	for _, i := range st.implied {
		if i.other != nil || i.sub != nil {
			st.sifted = true
			sql, reads := p.keyQuery(i)
			if sql == "" || slices.ContainsFunc(reads, unfilled) {
				continue
			}
			if p.explaining && reads != nil {
				read.Later = append(read.Later, i.Column.Name)
				continue
			}
			var ok bool
			if i.Values, ok = p.keys(ctx, i.Column, sql); !ok {
				continue
			}
		}
		if i.Op == connectors.In {
			if i.Values = slices.Compact(slices.Sorted(slices.Values(i.Values))); len(i.Values) == 0 {
				return false
			}
		}
		read.Query.Filter = append(read.Query.Filter, i.Cond)
	}
	return true
}

func (p *plan) fill(ctx context.Context, st *stage) error {
	fields := st.used()
	read := Read{Query: connectors.Query{Table: st.table}}
	layout := newLayout(p.engine.CRM, fields, 0)
	read.Query.Columns = layout.columns
	limit, offset, limited := p.wanted(st)
	limited = limited && !p.engine.NoPushdown
	if st.needless || !p.filter(ctx, st, &read) {
		return nil
	}
	if st.listing == nil {
		connector := p.engine.CRM.Connector()
		// Small pages suit only a read of which every record counts.
		if limited && !st.sifted && !slices.Contains(connector.Plan(&read.Query).Pushed, false) {
			read.Query.Limit = limit + offset
		}
		read.Plan = connector.Plan(&read.Query)
		defer func() { p.reads = append(append(p.reads, read), layout.reads()...) }()
	}
	if p.explaining {
		return nil
	}

	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.name
	}
	into := p.db.inserter(st.item.table, names)
	defer into.close()
	nextCheck := limit + offset
	for records, err := range p.pages(ctx, st, &read) {
		if err == nil {
			err = p.store(ctx, into, layout, records)
		}
		if err != nil {
			return err
		}
		read.Pages, read.Records = read.Pages+1, read.Records+len(records)
		if limited && read.Records >= nextCheck {
			if p.satisfied(ctx, st, limit) {
				break
			}
			// Each check reads the whole stage, so they grow apart.
			nextCheck = read.Records + read.Records/8
		}
	}
	return nil
}

func (p *plan) store(ctx context.Context, into *inserter, l *layout, records []connectors.Record) error {
	rows, err := l.rows(ctx, records)
	if err != nil {
		return err
	}
	values := make([]any, len(l.fields))
	for _, row := range rows {
		for i, f := range l.fields {
			if values[i], err = p.digits.stored(f.column, row[i]); err != nil {
				return err
			}
		}
		if err := into.add(values); err != nil {
			return err
		}
	}
	return into.flush()
}

// pages yields each record of a read once.
func (p *plan) pages(ctx context.Context, st *stage, read *Read) iter.Seq2[[]connectors.Record, error] {
	if st.listing != nil {
		return st.listing.pages(ctx, &read.Query)
	}
	pages := p.engine.CRM.Read(ctx, &read.Query)
	if read.Plan.Fits {
		return pages
	}
	return func(yield func([]connectors.Record, error) bool) {
		seen := map[string]bool{}
		for records, err := range pages {
			records = slices.DeleteFunc(records, func(r connectors.Record) bool {
				again := seen[r.ID]
				seen[r.ID] = true
				return again
			})
			if !yield(records, err) {
				return
			}
		}
	}
}

func (l *Listing) pages(ctx context.Context, q *connectors.Query) iter.Seq2[[]connectors.Record, error] {
	return func(yield func([]connectors.Record, error) bool) {
		var page []connectors.Record
		for row, err := range l.Rows(ctx, q.Filter) {
			if err != nil {
				yield(nil, err)
				return
			}
			var r connectors.Record
			for _, c := range q.Columns {
				r.Values = append(r.Values, row[slices.Index(l.Table.Columns, c)])
			}
			if page = append(page, r); len(page) == batchRows {
				if !yield(page, nil) {
					return
				}
				page = nil
			}
		}
		yield(page, nil)
	}
}
