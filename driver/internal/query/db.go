package query

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mattn/go-sqlite3"
)

// db is a connection to SQLite. Its databases have no name, so SQLite keeps
// them in memory until they grow, and then in files that only the user may read
// and that it unlinks as it opens them.
type db struct {
	conn   driver.Conn
	onRead func(table, column string)
	// These belong to the running statement.
	digits  *digits
	spellID func(string) string
}

// The part of SQLite's API that go-sqlite3 declares only under cgo.
const (
	actionRead   = 20
	maxVariables = 32766
)

func open() (*db, error) {
	d := &db{}
	sqlite := sqlite3.SQLiteDriver{ConnectHook: func(c *sqlite3.SQLiteConn) error {
		c.RegisterAuthorizer(func(action int, table, column, schema string) int {
			if action == actionRead && schema == stageSchema && d.onRead != nil {
				d.onRead(table, column)
			}
			return 0
		})
		return d.register(c)
	}}
	var err error
	if d.conn, err = sqlite.Open(":memory:"); err != nil {
		return nil, fmt.Errorf("this statement needs SQLite, which needs a build with CGO_ENABLED=1: %w", err)
	}
	// The cache of main also sizes the runs in which SQLite sorts.
	if err := d.exec(context.Background(), "PRAGMA temp_store = FILE; PRAGMA cache_size = -16000; PRAGMA temp.cache_size = -16000"); err != nil {
		return nil, errors.Join(err, d.close())
	}
	return d, nil
}

func (d *db) close() error {
	if d == nil {
		return nil
	}
	return d.conn.Close()
}

func (d *db) attachStages() error {
	return d.exec(context.Background(), fmt.Sprintf("ATTACH '' AS %[1]s; PRAGMA %[1]s.journal_mode = OFF; PRAGMA %[1]s.cache_size = -16000", stageSchema))
}

func (d *db) detachStages() error { return d.exec(context.Background(), "DETACH "+stageSchema) }

// exec runs statements that take no arguments.
func (d *db) exec(ctx context.Context, sql string) error {
	_, err := d.conn.(driver.ExecerContext).ExecContext(ctx, sql, nil)
	return err
}

// atomically undoes what change did if it fails.
func (d *db) atomically(change func() error) error {
	ctx := context.Background()
	if err := d.exec(ctx, "BEGIN"); err != nil {
		return err
	}
	err := change()
	if err == nil {
		err = d.exec(ctx, "COMMIT")
	}
	if err != nil {
		_ = d.exec(ctx, "ROLLBACK") // It fails where SQLite has already rolled back.
	}
	return err
}

// prepare checks a statement, and reports each column of a stage that it reads.
func (d *db) prepare(sql string, onRead func(table, column string)) error {
	d.onRead = onRead
	defer func() { d.onRead = nil }()
	stmt, err := d.conn.Prepare(sql)
	if err != nil {
		return err
	}
	return stmt.Close()
}

// header returns the names and declared types of a query's columns, without
// running it. SQLite makes the names distinct.
func (d *db) header(ctx context.Context, sql string, args []any) (names, declared []string, err error) {
	return d.query(ctx, "SELECT * FROM ("+sql+") LIMIT 0", args, nil)
}

// query runs a statement, which may use only some of the arguments. It reuses the row.
func (d *db) query(ctx context.Context, sql string, args []any, each func(row []any) error) (names, declared []string, err error) {
	return d.stream(ctx, sql, args, nil, each)
}

// stream is query for a caller that needs the header before the rows.
func (d *db) stream(ctx context.Context, sql string, args []any, start func(names, declared []string), each func(row []any) error) (names, declared []string, err error) {
	stmt, err := d.conn.Prepare(sql)
	if err != nil {
		return nil, nil, err
	}
	defer stmt.Close()
	named := make([]driver.NamedValue, min(stmt.NumInput(), len(args)))
	for i := range named {
		named[i] = driver.NamedValue{Ordinal: i + 1, Value: args[i]}
	}
	rows, err := stmt.(driver.StmtQueryContext).QueryContext(ctx, named)
	if err != nil {
		return nil, nil, err
	}
	defer func() { err = cmp.Or(err, rows.Close()) }()
	// go-sqlite3 turns the values of a column declared DATE or BOOLEAN into Go's
	// types, and any that it cannot read into the zero time. It goes by the
	// slice that it returns here, so clearing that leaves the values as stored.
	live := rows.(interface{ DeclTypes() []string }).DeclTypes()
	names, declared = rows.Columns(), slices.Clone(live)
	clear(live)
	if start != nil {
		start(names, declared)
	}
	values, row := make([]driver.Value, len(names)), make([]any, len(names))
	for {
		if err := rows.Next(values); errors.Is(err, io.EOF) {
			return names, declared, nil
		} else if err != nil {
			return nil, nil, err
		}
		for i, v := range values {
			row[i] = v
		}
		if each != nil {
			if err := each(row); err != nil {
				return nil, nil, err
			}
		}
	}
}

// batchRows is how many rows one INSERT takes, to spread the cost of a call into C.
const batchRows = 100

// inserter adds rows to a table.
type inserter struct {
	db        *db
	head, row string // of the INSERT
	rows      int    // that are pending
	most      int
	pending   []driver.NamedValue
	full      driver.Stmt // for most rows
}

func (d *db) inserter(table string, columns []string) *inserter {
	in := &inserter{db: d, head: "INSERT INTO " + table + " (_rowid_) VALUES ", row: "(NULL)", most: batchRows}
	if n := len(columns); n > 0 {
		quoted := make([]string, n)
		for i, c := range columns {
			quoted[i] = quote(c)
		}
		in.head = "INSERT INTO " + table + " (" + strings.Join(quoted, ", ") + ") VALUES "
		in.row, in.most = "(?"+strings.Repeat(",?", n-1)+")", min(batchRows, maxVariables/n)
	}
	return in
}

func (in *inserter) add(values []any) error {
	for _, v := range values {
		in.pending = append(in.pending, driver.NamedValue{Ordinal: len(in.pending) + 1, Value: v})
	}
	if in.rows++; in.rows == in.most {
		return in.flush()
	}
	return nil
}

func (in *inserter) flush() (err error) {
	if in.rows == 0 {
		return nil
	}
	stmt := in.full
	if stmt == nil || in.rows < in.most {
		if stmt, err = in.db.conn.Prepare(in.head + in.row + strings.Repeat(","+in.row, in.rows-1)); err != nil {
			return err
		}
		if in.rows == in.most {
			in.full = stmt
		} else {
			defer stmt.Close()
		}
	}
	// A query binds all its values in one call into C, where Exec makes one for each.
	rows, err := stmt.(driver.StmtQueryContext).QueryContext(context.Background(), in.pending)
	in.pending, in.rows = in.pending[:0], 0
	if err != nil {
		return err
	}
	defer rows.Close()
	if err := rows.Next(nil); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func (in *inserter) close() {
	if in.full != nil {
		in.full.Close()
	}
}
