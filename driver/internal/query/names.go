package query

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/internal/suggest"
)

// maxTables bounds a statement's mentions of tables and views, which also ends
// a view that is defined by itself.
const maxTables = 1000

// ref is a mention of a column.
type ref struct {
	span
	origin
	name string
	item *item // nil if it is not sure which table has the column
	// merged means that USING or NATURAL may take the value from another table.
	merged bool
	traced bool
	order  string // the COLLATE clause that it was given, if any
}

// origin is the table's column that a mention leads to.
type origin struct {
	field *field // nil unless the column is fetched
	stage *stage // that has the field
	// fenced means that a condition on the column says nothing of which records
	// the stage needs, as when a subquery with a LIMIT lies between them.
	fenced bool
	// numeric means a local table's column of numbers.
	numeric bool
}

// tables ties each item to a stage, a local table or a view.
func (p *plan) tables(ctx context.Context) error {
	count := 0
	for i := 0; i < len(p.scopes); i++ { // views add scopes
		for _, it := range p.scopes[i].items {
			if it.place.text == nil || it.cte != nil && it != p.target {
				continue
			}
			if count++; count > maxTables {
				return &Error{it.name, fmt.Errorf("the statement, with its views, mentions more than the limit of %d tables", maxTables)}
			}
			if err := p.table(ctx, it); err != nil {
				return &Error{it.name, err}
			}
		}
	}
	return nil
}

func (p *plan) table(ctx context.Context, it *item) error {
	locals, alias := p.engine.Locals, it.implicitAlias()
	if schema, local := locals.schemaOf(it.schema, it.name); local {
		if sql, ok := locals.view(schema, it.name); ok && it == p.target {
			return fmt.Errorf("%s is a view, which cannot be written", it.name)
		} else if ok {
			view := scan(sql)
			p.texts = append(p.texts, view)
			it.inner = p.statement(view, nil, nil)
			it.place.replace(alias)
			it.place.text.at(it.place.lo).view = view.text
			return nil
		}
		if !hasName(p.schemas, schema) {
			p.schemas = append(p.schemas, schema)
		}
		it.schema, it.table = schema, quote(schema)+"."+quote(it.name)
		it.place.replace(it.table)
		return p.describeLocal(ctx, it)
	}
	if it == p.target && (it.schema == "" || hasName(crmSchemas, it.schema)) {
		return fmt.Errorf("there is no local table %q", it.name)
	}
	if it.schema != "" && !hasName(crmSchemas, it.schema) {
		return fmt.Errorf("no database is attached as %q%s", it.schema, suggest.Hint(it.schema, locals.schemas()))
	}
	st := &stage{item: it, name: fmt.Sprint("s", len(p.stages)), listing: p.engine.Catalogue(it.name)}
	if st.listing != nil {
		st.table = st.listing.Table
	} else {
		var err error
		if st.table, err = p.engine.CRM.Describe(ctx, it.name); err != nil {
			return locals.hint(it.name, err)
		}
	}
	it.stage, it.table = st, stageSchema+"."+st.name
	it.place.replace(it.table + alias)
	p.stages = append(p.stages, st)
	return nil
}

// columns finds the mentions of columns in a text.
func (p *plan) columns(ctx context.Context, s span) error {
	x := s.text
	offered := map[string]bool{}
	var aliases []string
	for i := s.lo; i < s.hi; i++ {
		if x.is(i, "AS") {
			aliases = append(aliases, x.at(i+1).Value())
		}
	}
	for i := s.lo; i < s.hi; i++ {
		t := x.at(i)
		if !t.IsName() || t.scope == nil || x.is(i-1, "AS", "COLLATE", "OVER") {
			continue
		}
		r, parts := &ref{span: s.sub(i, i+1)}, []string{t.Value()}
		for x.is(r.hi, ".") && x.at(r.hi+1).IsName() {
			parts, r.hi = append(parts, x.at(r.hi+1).Value()), r.hi+2
		}
		if i = r.hi - 1; x.is(r.hi, "(", ".") {
			continue
		}
		t.ref = r
		if err := p.column(ctx, t.scope, r, parts, aliases); err != nil {
			return &Error{parts[len(parts)-1], err}
		}
		// SQLite has the last word on which table a name means, so each gets
		// its column. Only those that SQLite reads are fetched.
		if name := strings.ToLower(r.name); !offered[name] {
			offered[name] = true
			for _, st := range p.stages {
				st.offer(name)
			}
		}
	}
	return nil
}

func (p *plan) column(ctx context.Context, sc *scope, r *ref, parts, aliases []string) (err error) {
	if len(parts) > 2 && sc.find(parts[0]) == nil && sc.find(parts[1]) != nil && p.engine.Locals.isSchema(parts[0]) {
		r.sub(r.lo, r.lo+2).replace("")
		parts = parts[1:]
	}
	candidates, qualified := sc.items, false
	if it := sc.find(parts[0]); it != nil && len(parts) > 1 {
		candidates, parts, qualified, r.item = []*item{it}, parts[1:], true, it
	}
	r.name = strings.Join(parts, ".")
	// Beside a local table, an alias or a quoted path might be that table's column.
	sure := qualified || len(parts) > 1 ||
		!hasName(aliases, r.name) && !slices.ContainsFunc(candidates, func(it *item) bool { return it.stage == nil })

	var found []*item
	for _, it := range candidates {
		if it.stage != nil && it.stage.knows(r.name, sure) {
			found = append(found, it)
		}
	}
	isPath := len(parts) > 1
	switch r.merged = !qualified && sc.merges(r.name); {
	case len(found) > 1 && isPath:
		return fmt.Errorf("%s could start at %s or %s; put one of them before it", r.name, found[0].alias, found[1].alias)
	case len(found) == 1 || len(found) > 1 && r.merged:
		r.item, r.stage = found[0], found[0].stage
		if r.field, err = p.field(ctx, r.item.stage, r.name); err != nil {
			return err
		}
		if r.field.path != nil || !strings.EqualFold(r.field.name, r.name) {
			r.replace(quote(r.item.alias) + "." + quote(r.field.name))
		}
	case isPath && qualified:
		// A local table keeps a saved lookup.column as one name.
		r.replace(quote(r.item.alias) + "." + quote(r.name))
	case isPath && !strings.EqualFold(parts[0], "excluded") && (p.target == nil || !strings.EqualFold(parts[0], p.target.alias)):
		r.replace(quote(r.name))
	}
	return nil
}

// find returns the item that a qualifier means.
func (sc *scope) find(alias string) *item {
	for ; sc != nil; sc = sc.parent {
		for _, it := range sc.items {
			if strings.EqualFold(it.alias, alias) {
				return it
			}
		}
	}
	return nil
}

// knows reports whether a name is a column's or, if loosely, a column's alias
// or a path that starts at a lookup.
func (st *stage) knows(name string, loosely bool) bool {
	if c := st.table.Column(name); c != nil {
		return loosely || strings.EqualFold(c.Name, name)
	}
	first, _, isPath := strings.Cut(name, ".")
	_, first = cutTarget(first)
	c := st.table.Lookup(first)
	return loosely && isPath && c != nil && c.Type == connectors.Lookup
}

func cutTarget(name string) (target, lookup string) {
	if target, lookup, ok := strings.Cut(name, ":"); ok {
		return target, lookup
	}
	return "", name
}

// field returns the stage's field for a name that it knows.
func (p *plan) field(ctx context.Context, st *stage, name string) (*field, error) {
	f := &field{name: name, column: st.table.Column(name)}
	if f.column != nil {
		f.name = f.column.Name
	} else if err := p.follow(ctx, st.table, f); err != nil {
		return nil, err
	}
	if f.column.WriteOnly {
		return nil, fmt.Errorf("%s can be written, but the service does not let it be read", f.name)
	}
	return st.add(f), nil
}

// follow finds the tables along a path such as parentcustomerid.accountnumber.
func (p *plan) follow(ctx context.Context, table *connectors.Table, f *field) error {
	parts := strings.Split(f.name, ".")
	for i, part := range parts[:len(parts)-1] {
		target, name := cutTarget(part)
		_, next := cutTarget(parts[i+1])
		lookup := table.Lookup(name)
		parent, column, err := p.engine.CRM.Parent(ctx, lookup, target, next)
		if err != nil {
			return err
		}
		f.path, f.column, table = append(f.path, hop{lookup, parent}), column, parent
	}
	return nil
}
