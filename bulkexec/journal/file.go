// Package journal keeps, in a SQLite file, what became of the rows of loads, so
// that a load that is run again goes on where it stopped. The file holds hashes
// of rows, record ids and error codes, and none of the rows' values.
//
// A run only appends: each group of notes is one row and one commit. A later run
// folds the notes into a temporary table, in which it looks rows up.
package journal

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/jmoiron/sqlx"
	_ "github.com/mattn/go-sqlite3" // the database/sql driver
)

// Version is the version of the file format, kept as SQLite's user_version.
const Version = 1

// applicationID marks a SQLite file as a journal: "CRMJ".
const applicationID = 0x43524d4a

const schema = `
CREATE TABLE loads (
	id INTEGER PRIMARY KEY AUTOINCREMENT,
	org TEXT NOT NULL, name TEXT NOT NULL,
	input TEXT NOT NULL DEFAULT '',
	runs INTEGER NOT NULL DEFAULT 0,
	updated INTEGER NOT NULL DEFAULT 0,      -- Unix milliseconds
	finished INTEGER NOT NULL DEFAULT 0,
	counts TEXT NOT NULL DEFAULT '',         -- JSON, once the latest run has ended
	next_ref INTEGER NOT NULL DEFAULT 1,
	reached_rows INTEGER NOT NULL DEFAULT 0,
	reached_mark BLOB,
	run_after INTEGER NOT NULL DEFAULT 0,    -- notes after this seq are the latest run's
	ordered_after INTEGER NOT NULL DEFAULT 0, -- ordered rows up to this seq are forgotten
	UNIQUE (org, name)
);
CREATE TABLE notes (
	seq INTEGER PRIMARY KEY AUTOINCREMENT,
	load INTEGER NOT NULL,
	at INTEGER NOT NULL,
	inserts INTEGER NOT NULL,                -- whether any entry is an inserted row's
	failures INTEGER NOT NULL,               -- whether any is a failed row's
	entries BLOB NOT NULL
);
CREATE INDEX notes_by_load ON notes (load, seq);`

// ErrInUse is the error for a load that is running elsewhere.
var ErrInUse = errors.New("the load is already running; wait for it to end, or stop it")

// openFile opens a journal file, and creates it if there is none.
func openFile(path string) (*sqlx.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// SQLite would create it readable by everyone. Closing any handle on the file
	// would drop the locks of this process's other connections, so only a new
	// file is opened here.
	if f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600); err == nil {
		err = f.Close()
		if err != nil {
			return nil, err
		}
	} else if !errors.Is(err, os.ErrExist) {
		return nil, fmt.Errorf("cannot create the journal: %w", err)
	}
	uri := url.URL{Scheme: "file", Path: filepath.ToSlash(path), RawQuery: "_busy_timeout=30000&_synchronous=FULL&_txlock=immediate"}
	db, err := sqlx.Open("sqlite3", uri.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // temporary tables belong to a connection
	if err := prepare(db); err != nil {
		return nil, errors.Join(fmt.Errorf("journal %s: %w", path, err), db.Close())
	}
	return db, nil
}

func prepare(db *sqlx.DB) error {
	err := transact(db, func(tx *sqlx.Tx) error {
		var head struct{ App, Version, Tables int }
		err := tx.Get(&head, `SELECT application_id AS app, user_version AS version, (SELECT count(*) FROM sqlite_master) AS tables
			FROM pragma_application_id, pragma_user_version`)
		switch {
		case err != nil:
			return err
		case head.App == 0 && head.Tables == 0:
			_, err = tx.Exec(fmt.Sprintf("%s PRAGMA application_id = %d; PRAGMA user_version = %d", schema, applicationID, Version))
			return err
		case head.App != applicationID:
			return errors.New("the file is some other database; name a new file for the journal")
		case head.Version != Version:
			return fmt.Errorf("the file has format version %d, and this program knows version %d; use the newer crmbulk that wrote it", head.Version, Version)
		}
		return nil
	})
	if err == nil {
		_, err = db.Exec("PRAGMA journal_mode = WAL")
	}
	return err
}

func transact(db *sqlx.DB, do func(*sqlx.Tx) error) error {
	tx, err := db.Beginx()
	if err != nil {
		return err
	}
	if err := do(tx); err != nil {
		_ = tx.Rollback() // the first error is the one that matters
		return err
	}
	return tx.Commit()
}

// lock takes a load's lock, which the system frees if the process dies. It is a
// file beside the journal, there only while the load runs or after a crash.
func lock(path string, key Key) (unlock func() error, err error) {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		path = real
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", key.Org, key.Name))
	for {
		l := flock.New(fmt.Sprintf("%s-%x.lock", path, sum[:8]))
		if ok, err := l.TryLock(); err != nil {
			return nil, fmt.Errorf("cannot lock the journal: %w", err)
		} else if !ok {
			return nil, fmt.Errorf("%q: %w", key.Name, ErrInUse)
		}
		held, err := l.Stat()
		if err != nil {
			return nil, errors.Join(err, l.Unlock())
		}
		// The last holder may have removed the file after we opened it.
		if named, err := os.Stat(l.Path()); err == nil && os.SameFile(held, named) {
			return func() error {
				_ = os.Remove(l.Path()) // if it stays, it does no harm
				return l.Unlock()
			}, nil
		}
		if err := l.Unlock(); err != nil {
			return nil, err
		}
	}
}
