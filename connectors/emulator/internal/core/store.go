package core

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/jmoiron/sqlx"
	_ "github.com/mattn/go-sqlite3" // the store's engine
)

const (
	// formatVersion is the data file's PRAGMA user_version.
	formatVersion = 1
	// applicationID ("crme") tells a data file from any other SQLite file.
	applicationID = 0x63726d65
)

// Store keeps one org's tables and records in SQLite. Transactions run one at a time.
//
// A record is one blob. Each key, and each column that was ever searched, is copied into an
// indexed SQL column, folded in Go because SQLite folds only ASCII.
type Store struct {
	// Identity is a random number of nine digits, kept in the data file: the stuff of the org's id.
	// Journals tell orgs apart by that id, so two emulators must not share one.
	Identity int64

	tables atomic.Pointer[[]*Table] // replaced, never changed, so that readers need no lock

	mu         sync.Mutex
	db         *sqlx.DB
	conn       *sqlx.Conn
	statements map[string]*sqlx.Stmt
	layouts    map[string]*layout // by table name; dropped whenever SQL's schema may have changed
	counter    int64
}

// OpenStore opens the data file of one provider, creating it if need be. With no path the data
// lives in memory: SQLite's own temporary database would slow every commit as it grows.
func OpenStore(path, provider string) (*Store, error) {
	source := ":memory:"
	if path != "" {
		source = "file:" + url.PathEscape(path) + "?_busy_timeout=0"
	}
	db, err := sqlx.Open("sqlite3", source)
	if err != nil {
		return nil, err
	}
	s := &Store{db: db, statements: map[string]*sqlx.Stmt{}, layouts: map[string]*layout{}}
	if s.conn, err = db.Connx(context.Background()); err == nil {
		err = s.load(provider)
	}
	if err != nil {
		_ = s.Close()
		return nil, fmt.Errorf("data file %q: %w", path, err)
	}
	return s, nil
}

func (s *Store) load(provider string) error {
	ctx := context.Background()
	var file struct{ Application, Version, Objects int }
	if err := s.conn.GetContext(ctx, &file, `SELECT application_id AS application, user_version AS version,
		(SELECT count(*) FROM sqlite_schema) AS objects FROM pragma_application_id, pragma_user_version`); err != nil {
		return err
	}
	switch {
	case file.Objects > 0 && file.Application != applicationID:
		return errors.New("it is a SQLite file, but not an emulator's; name another file")
	case file.Version > formatVersion:
		return fmt.Errorf("it has format %d, and this emulator reads up to %d; use a newer one", file.Version, formatVersion)
	}
	// The exclusive lock keeps a second emulator, with its own counter, out of the file.
	if _, err := s.conn.ExecContext(ctx, fmt.Sprintf(`
		PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; PRAGMA cache_size = -65536;
		PRAGMA temp_store = MEMORY;
		BEGIN; PRAGMA application_id = %d; PRAGMA user_version = %d;
		CREATE TABLE IF NOT EXISTS org (provider TEXT NOT NULL, identity INTEGER NOT NULL, counter INTEGER NOT NULL);
		CREATE TABLE IF NOT EXISTS definitions (name TEXT PRIMARY KEY, definition TEXT NOT NULL);
		INSERT INTO org SELECT ?, 100000000 + abs(random() %% 900000000), 0 WHERE NOT EXISTS (SELECT 1 FROM org); COMMIT`,
		applicationID, formatVersion), provider); err != nil {
		return err
	}
	var owner string
	if err := s.conn.QueryRowxContext(ctx, `SELECT provider, identity, counter FROM org`).Scan(&owner, &s.Identity, &s.counter); err != nil {
		return err
	}
	if owner != provider {
		return fmt.Errorf("it holds a %s org, not %s; name another file", owner, provider)
	}
	var definitions []string
	if err := s.conn.SelectContext(ctx, &definitions, `SELECT definition FROM definitions ORDER BY rowid`); err != nil {
		return err
	}
	tables := make([]*Table, len(definitions))
	for i, definition := range definitions {
		tables[i] = new(Table)
		if err := errors.Join(json.Unmarshal([]byte(definition), tables[i]), tables[i].freeze()); err != nil {
			return err
		}
	}
	s.tables.Store(&tables)
	return nil
}

// Close releases the file. Later transactions fail.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, statement := range s.statements {
		_ = statement.Close()
	}
	if s.conn != nil {
		_ = s.conn.Close()
	}
	return s.db.Close()
}

// Tables lists the tables that are not hidden, in the order of their definition.
func (s *Store) Tables() []*Table {
	return slices.DeleteFunc(slices.Clone(*s.tables.Load()), func(t *Table) bool { return t.Hidden })
}

// Table finds a table, hidden or not, whatever the letter case, or returns nil.
// Like Tables, it may be called inside a transaction.
func (s *Store) Table(name string) *Table {
	for _, t := range *s.tables.Load() {
		if strings.EqualFold(t.Name, name) {
			return t
		}
	}
	return nil
}

// Define creates a table, or replaces its definition and keeps its records.
func (s *Store) Define(definition Table) error {
	t := definition.Clone()
	if err := t.freeze(); err != nil {
		return fmt.Errorf("table %q: %w", t.Name, err)
	}
	text, err := json.Marshal(t)
	if err != nil {
		return err
	}
	return s.Do(func(tx *Tx) error {
		tx.alter(`CREATE TABLE IF NOT EXISTS ` + sqlName(&t) + ` (id TEXT NOT NULL UNIQUE, record BLOB NOT NULL)`)
		tx.exec(`INSERT INTO definitions VALUES (?, ?) ON CONFLICT DO UPDATE SET definition = excluded.definition`, t.Name, string(text))
		for _, key := range t.UniqueKeys() {
			tx.index(&t, key, true)
		}
		if tx.err != nil {
			return nil
		}
		tables := slices.Clone(*s.tables.Load())
		if i := slices.Index(tables, s.Table(t.Name)); i >= 0 {
			tables[i] = &t
		} else {
			tables = append(tables, &t)
		}
		s.tables.Store(&tables)
		return nil
	})
}

// Do runs work in one transaction, and undoes it if work returns an error or the store fails.
// Work must not wait for anything, nor call Do.
func (s *Store) Do(work func(*Tx) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	tx, counter := &Tx{store: s}, s.counter
	err := tx.Atomic(func() error {
		err := work(tx)
		if s.counter != counter {
			tx.exec(`UPDATE org SET counter = ?`, s.counter)
		}
		return err
	})
	if tx.err != nil {
		return fmt.Errorf("emulator store: %w", tx.err)
	}
	return err
}

func (s *Store) prepared(query string) (*sqlx.Stmt, error) {
	if statement, ok := s.statements[query]; ok {
		return statement, nil
	}
	statement, err := s.conn.PreparexContext(context.Background(), query)
	if err == nil {
		s.statements[query] = statement
	}
	return statement, err
}

func (s *Store) exec(query string, args ...any) (sql.Result, error) {
	statement, err := s.prepared(query)
	if err != nil {
		return nil, err
	}
	return statement.Exec(args...)
}

func sqlName(t *Table) string { return `"records:` + t.Name + `"` }
