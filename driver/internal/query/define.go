package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/crmbulk/crmbulk/sqlfront"
)

// redefining runs a change to the local schemas, and then lists them afresh.
func (e *Engine) redefining(ctx context.Context, change func(*db) error) error {
	d, err := e.Locals.acquire(ctx)
	if err != nil {
		return err
	}
	defer e.Locals.release()
	if err := change(d); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return e.relist(ctx)
}

// Attach runs ATTACH or DETACH. The caller decides whether files are allowed.
func (e *Engine) Attach(ctx context.Context, s Statement) error {
	all := scan(s.SQL)
	x, last := all.text, all.hi-1
	name := x.at(last).Value()
	if x.is(0, "ATTACH") {
		if !x.is(last-1, "AS") || x.at(last).Kind == sqlfront.Param {
			return &Error{Err: errors.New("write ATTACH 'file' AS name")}
		}
		if hasName(crmSchemas, name) || strings.EqualFold(name, stageSchema) {
			return &Error{name, fmt.Errorf("the schema %q stands for the CRM; choose another name", name)}
		}
	}
	return e.redefining(ctx, func(d *db) error {
		if _, _, err := d.query(ctx, s.SQL, s.Args, nil); err != nil {
			return &Error{Err: err}
		}
		return nil
	})
}

// Define creates, drops or alters a local object, and counts the rows that it saved.
func (e *Engine) Define(ctx context.Context, s Statement, o *sqlfront.Object) (rows int64, err error) {
	all := scan(s.SQL)
	x, i := all.text, 1
	for !x.is(i-1, o.Type) && i < all.hi {
		i++
	}
	for x.is(i, "IF", "NOT", "EXISTS") {
		i++
	}
	conditional := x.is(i-1, "EXISTS")
	it := &item{scope: &scope{}}
	end := it.readName(all.sub(i, all.hi))
	schema, err := e.schemaFor(ctx, o, all)
	if err != nil {
		return 0, err
	}
	name := o.Name.Name
	table := quote(schema) + "." + quote(name)
	it.place.replace(table)

	_, isView := e.Locals.view(schema, name)
	switch exists := isView || e.Locals.has(schema, name); {
	case o.Verb == "CREATE" && o.Type != "INDEX" && exists && conditional:
		return 0, nil
	case o.Verb == "CREATE" && o.Type != "INDEX" && exists:
		return 0, &Error{name, fmt.Errorf("%s.%s already exists; drop it first", schema, name)}
	case o.Type == "VIEW" && schema == temp && o.Verb == "CREATE":
		sql := o.Query
		if x.is(end, "(") {
			sql = "WITH crmbulk_view" + all.sub(end, x.after(end)).String() + " AS (" + sql + ") SELECT * FROM crmbulk_view"
		}
		return 0, e.createView(ctx, name, Statement{SQL: sql, Args: s.Args})
	case o.Type == "VIEW" && isView:
		return 0, e.redefining(ctx, func(*db) error { return e.Locals.setView(name, "") })
	case o.Type == "TABLE" && isView:
		return 0, &Error{name, fmt.Errorf("%s is a view; drop it with DROP VIEW", name)}
	case o.Type == "TABLE" && o.Verb == "CREATE" && x.is(end, "AS"):
		return e.saveQuery(ctx, schema, table, Statement{SQL: o.Query, Args: s.Args})
	}
	return 0, e.redefining(ctx, func(d *db) error {
		if _, _, err := d.query(ctx, all.String(), s.Args, nil); err != nil {
			return &Error{name, err}
		}
		return nil
	})
}

// schemaFor returns the schema of the object that a statement defines.
func (e *Engine) schemaFor(ctx context.Context, o *sqlfront.Object, all span) (string, error) {
	name := o.Name.Name
	schema, local := e.Locals.schemaOf(o.Name.Schema, name)
	x := all.text
	if x.is(all.hi-3, "RENAME") && o.Name.Schema == "" {
		if err := e.checkFree(ctx, x.at(all.hi-1).Value()); err != nil {
			return "", err
		}
	}
	switch {
	case o.Name.Schema != "" && !local:
		return "", &Error{name, fmt.Errorf("no database is attached as %q, and SQL cannot define the CRM's tables", o.Name.Schema)}
	case o.Name.Schema != "" || o.Type == "INDEX":
		return schema, nil
	case o.Verb == "CREATE" && !o.Temp:
		return "", &Error{name, fmt.Errorf("SQL cannot define the CRM's tables; for a local one, write CREATE TEMP %s", o.Type)}
	case local:
		return schema, nil
	}
	return schema, e.checkFree(ctx, name)
}

func (l *Locals) has(schema, name string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for s, tables := range l.tables {
		if strings.EqualFold(s, schema) && hasName(tables, name) {
			return true
		}
	}
	return false
}

// setView defines a view or, with no query, drops it.
func (l *Locals) setView(name, sql string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.views[strings.ToLower(name)] = sql; sql == "" {
		delete(l.views, strings.ToLower(name))
	}
	return nil
}

func (e *Engine) createView(ctx context.Context, name string, s Statement) error {
	if len(s.Args) > 0 {
		return &Error{name, errors.New("a view takes no parameters")}
	}
	if err := checkQuery(s.SQL); err != nil {
		return err
	}
	if _, _, err := e.Describe(ctx, s); err != nil {
		return err
	}
	return e.redefining(ctx, func(*db) error { return e.Locals.setView(name, s.SQL) })
}

func checkQuery(sql string) error {
	if !scan(sql).text.is(0, "SELECT", "WITH", "VALUES") {
		return &Error{Err: errors.New("expected SELECT after AS")}
	}
	return nil
}

// saveQuery is CREATE TABLE AS. SQLite's own would lose the columns' types and collations.
func (e *Engine) saveQuery(ctx context.Context, schema, table string, s Statement) (rows int64, err error) {
	if err := checkQuery(s.SQL); err != nil {
		return 0, err
	}
	err = e.planned(ctx, s, func(p *plan) error {
		columns, err := p.header(ctx)
		if err != nil {
			return err
		}
		definitions := make([]string, len(columns))
		for i, c := range columns {
			definitions[i] = quote(c.Name) + " " + c.declaration(schema != temp)
		}
		if err := p.fetch(ctx); err != nil {
			return err
		}
		err = p.db.atomically(func() (err error) {
			if err = p.db.exec(ctx, "CREATE TABLE "+table+" ("+strings.Join(definitions, ", ")+")"); err != nil {
				return err
			}
			if _, _, err = p.db.query(ctx, "INSERT INTO "+table+" "+p.sql(), p.bound, nil); err != nil {
				return err
			}
			rows, err = p.wrote(ctx, schema)
			return err
		})
		if err != nil {
			return err
		}
		return e.relist(ctx)
	}, schema)
	return rows, err
}
