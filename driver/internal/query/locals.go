package query

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/internal/suggest"
)

// crmSchemas are the schemas under which a query finds the CRM's tables.
var crmSchemas = []string{"crm", "public", "dbo"}

const temp = "temp"

// Locals holds temporary tables and attached files. Engines may share it, and
// then take turns to use them.
type Locals struct {
	turn chan struct{} // guards db and closed
	db   *db
	// closed keeps a late statement from opening the database again.
	closed bool

	mu       sync.Mutex
	attached []string
	// everAttached, even by a statement that failed, means that an unknown schema is more likely a slip than the CRM's.
	everAttached bool
	tables       map[string][]string // by schema, as of the last statement that changed any
	// bare tells, for the name in lower case of each temporary table or view,
	// whether it may go without a schema: it may unless the CRM has that name.
	bare map[string]bool
	// views holds the queries of temporary views. SQLite cannot keep them, since
	// they may name the CRM's tables.
	views map[string]string
}

// NewLocals returns an empty Locals, which must be closed.
func NewLocals() *Locals {
	return &Locals{turn: make(chan struct{}, 1), bare: map[string]bool{}, views: map[string]string{}}
}

// Close drops the temporary tables and detaches the files.
func (l *Locals) Close() error {
	l.turn <- struct{}{}
	defer l.release()
	d := l.db
	l.db, l.closed = nil, true
	return d.close()
}

func (l *Locals) acquire(ctx context.Context) (_ *db, err error) {
	select {
	case l.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if l.closed {
		err = errors.New("the connection is closed")
	} else if l.db == nil {
		l.db, err = open()
	}
	if err != nil {
		l.release()
	}
	return l.db, err
}

func (l *Locals) release() { <-l.turn }

// Holds reports whether a write to this table must not go to the CRM. A nil
// Locals is an empty one.
func (l *Locals) Holds(schema, name string) bool {
	if l == nil {
		return isTemp(schema)
	}
	if _, local := l.schemaOf(schema, name); local || schema == "" {
		return local
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.everAttached && !hasName(crmSchemas, schema)
}

// ExpectFiles notes that the user means to attach files.
func (l *Locals) ExpectFiles() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.everAttached = true
}

// schemaOf returns SQLite's schema for a table, if it is a local one.
func (l *Locals) schemaOf(schema, name string) (_ string, local bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case schema == "":
		return temp, len(l.bare) > 0 && l.bare[strings.ToLower(name)]
	case hasName(l.attached, schema):
		return schema, true
	}
	return temp, isTemp(schema)
}

func isTemp(schema string) bool {
	return strings.EqualFold(schema, temp) || strings.EqualFold(schema, "local")
}

func (l *Locals) isSchema(name string) bool {
	return hasName(crmSchemas, name) || hasName(l.schemas(), name)
}

func (l *Locals) schemas() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return append([]string{temp, "local"}, l.attached...)
}

func (l *Locals) view(schema, name string) (sql string, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	sql, ok = l.views[strings.ToLower(name)]
	return sql, ok && schema == temp
}

// Tables lists the local tables and views, as a statement would name them.
func (l *Locals) Tables() (names []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	names = slices.Collect(maps.Keys(l.views))
	for schema, tables := range l.tables {
		for _, name := range tables {
			if schema != temp || !l.bare[strings.ToLower(name)] {
				name = schema + "." + name
			}
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// hint adds the nearest local table to the error for an unknown one.
func (l *Locals) hint(name string, err error) error {
	if f, ok := errors.AsType[*connectors.Fault](err); ok && f.Kind != connectors.NotFound {
		return err
	}
	full := map[string]string{}
	for _, table := range l.Tables() {
		full[table[strings.IndexByte(table, '.')+1:]] = table
	}
	if near, ok := suggest.Nearest(name, slices.Sorted(maps.Keys(full))); ok {
		return fmt.Errorf("%w; there is a local table %s", err, full[near])
	}
	return err
}

// relist notes the schemas and tables after a change to them. The caller has the turn.
func (e *Engine) relist(ctx context.Context) error {
	l := e.Locals
	var attached []string
	tables := map[string][]string{}
	const sql = "SELECT schema, name FROM pragma_table_list WHERE schema NOT IN ('main', '" + stageSchema + "')"
	_, _, err := l.db.query(context.WithoutCancel(ctx), sql, nil, func(row []any) error {
		schema, _ := row[0].(string)
		name, _ := row[1].(string)
		if schema != temp && !hasName(attached, schema) {
			attached = append(attached, schema)
		}
		if !strings.HasPrefix(name, "sqlite_") && name != digitsTable {
			tables[schema] = append(tables[schema], name)
		}
		return nil
	})
	if err != nil {
		return err
	}
	// Only the holder of the turn changes these, so it may read them.
	bare := map[string]bool{}
	for _, name := range slices.AppendSeq(slices.Clone(tables[temp]), maps.Keys(l.views)) {
		key := strings.ToLower(name)
		free, known := l.bare[key]
		if !known {
			free = e.checkFree(ctx, name) == nil
		}
		bare[key] = free
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.attached, l.tables, l.bare = attached, tables, bare
	return nil
}

// checkFree returns an error unless the name is surely not a CRM table's.
func (e *Engine) checkFree(ctx context.Context, name string) error {
	if e.Catalogue(name) == nil {
		_, err := e.CRM.Describe(ctx, name)
		if f, ok := errors.AsType[*connectors.Fault](err); ok && f.Kind == connectors.NotFound {
			return nil
		} else if err != nil {
			return err
		}
	}
	return &Error{name, fmt.Errorf("%q is a table of the CRM, which SQL cannot define, drop or hide; choose another name, or write local.%s", name, name)}
}
