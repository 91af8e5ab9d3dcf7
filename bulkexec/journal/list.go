package journal

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/crmbulk/crmbulk/bulkexec"
)

// ErrNoLoad is the error for an id that is not in the journal.
var ErrNoLoad = errors.New("there is no such load")

// Summary describes a load as its latest run left it.
type Summary struct {
	ID int64
	Key
	Runs    int
	Updated time.Time
	// Ended is false if the run crashed, or is still going. Finished is true if
	// it ran to its end, and left no row unknown or unsent.
	Ended, Finished bool
	// Counts are those of the run. From Load.Earlier they are zero unless it Ended.
	Counts bulkexec.Counts
	// SameInput, from Load.Earlier, is true if both runs have one Options.Input.
	SameInput bool
}

func (r *record) summary() Summary {
	s := Summary{ID: r.ID, Key: Key{r.Org, r.Name}, Runs: r.Runs, Updated: instant(r.Updated), Finished: r.Finished}
	s.Ended = json.Unmarshal([]byte(r.Counts), &s.Counts) == nil
	return s
}

// withFile uses a journal file if there is one.
func withFile(path string, use func(*sqlx.DB) error) error {
	if _, err := os.Stat(path); err != nil {
		return err
	}
	db, err := openFile(path)
	if err != nil {
		return err
	}
	return errors.Join(use(db), db.Close())
}

func withLoad(path string, id int64, use func(*sqlx.DB, *record) error) error {
	err := withFile(path, func(db *sqlx.DB) error {
		var r record
		if err := db.Get(&r, "SELECT * FROM loads WHERE id = ?", id); err != nil {
			return err
		}
		return use(db, &r)
	})
	if errors.Is(err, sql.ErrNoRows) || errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("load %d: %w", id, ErrNoLoad)
	}
	return err
}

// List returns the loads in a journal file, the oldest first. A file that does
// not exist has none.
func List(path string) (loads []Summary, err error) {
	err = withFile(path, func(db *sqlx.DB) error {
		var records []record
		if err := db.Select(&records, "SELECT * FROM loads ORDER BY id"); err != nil {
			return err
		}
		for _, r := range records {
			s := r.summary()
			if c := &s.Counts; !s.Ended {
				of := map[bulkexec.Status]*int64{bulkexec.Written: &c.Written, bulkexec.Rejected: &c.Rejected, bulkexec.Unknown: &c.Unknown, bulkexec.Unsent: &c.Unsent}
				if err := eachRow(db, &r, func(row Row) { *of[row.Status]++ }); err != nil {
					return err
				}
			}
			loads = append(loads, s)
		}
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return loads, err
}

// Row is what a journal can tell of a row.
type Row struct {
	Line   int64
	Status bulkexec.Status
	// ID is the record's id, if it has one. Column and Code say why the row failed.
	ID, Column, Code string
}

// eachRow visits the rows that the latest run dealt with, and those that are
// still in doubt from earlier runs.
func eachRow(db *sqlx.DB, r *record, visit func(Row)) error {
	return latest(db, r, 0, func(seq int64, e *bulkexec.Entry) error {
		row := Row{Line: e.Line, Status: bulkexec.Rejected, ID: e.ID, Column: e.Column, Code: e.Code}
		switch e.State {
		case bulkexec.EntryDone:
			row.Status = bulkexec.Written
		case bulkexec.EntrySent:
			row.Status = bulkexec.Unknown
		case bulkexec.EntryUnsent:
			row.Status, row.ID = bulkexec.Unsent, ""
		case bulkexec.EntryRejected, bulkexec.EntrySuperseded:
			row.ID = ""
		}
		// A finished load has dropped some of the outcomes of its intents.
		if row.Status == bulkexec.Unknown && !r.Finished || row.Status != bulkexec.Unknown && seq > r.RunAfter {
			visit(row)
		}
		return nil
	})
}

// Unwritten returns the rows that a load's latest run left rejected, unknown or
// unsent, by line.
func Unwritten(path string, id int64) (rows []Row, err error) {
	err = withLoad(path, id, func(db *sqlx.DB, r *record) error {
		return eachRow(db, r, func(row Row) {
			if row.Status != bulkexec.Written {
				rows = append(rows, row)
			}
		})
	})
	slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(a.Line, b.Line) })
	return rows, err
}

// Forget removes a load, so that its next run sends every row. It fails with
// ErrInUse while the load runs.
func Forget(path string, id int64) error {
	return withLoad(path, id, func(db *sqlx.DB, r *record) error {
		unlock, err := lock(path, Key{r.Org, r.Name})
		if err != nil {
			return err
		}
		return errors.Join(transact(db, func(tx *sqlx.Tx) error {
			_, err := tx.Exec("DELETE FROM notes WHERE load = ?; DELETE FROM loads WHERE id = ?", id, id)
			return err
		}), unlock())
	})
}
