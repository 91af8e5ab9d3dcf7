package journal

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/crmbulk/crmbulk/bulkexec"
)

// Key identifies a load in a journal file.
type Key struct {
	// Org is the service's own id of the org.
	Org  string
	Name string
}

// Options belong to one run of a load.
type Options struct {
	// Input is a fingerprint of everything that decides the load's rows, if the
	// caller has one. Upserts, updates and deletes resume only under the same one.
	Input string
	// Again starts the load afresh, as Reset does.
	Again bool
}

// record is a row of the table loads.
type record struct {
	ID           int64
	Org, Name    string
	Input        string
	Runs         int
	Updated      int64
	Finished     bool
	Counts       string
	NextRef      int64  `db:"next_ref"`
	ReachedRows  int64  `db:"reached_rows"`
	ReachedMark  []byte `db:"reached_mark"`
	RunAfter     int64  `db:"run_after"`
	OrderedAfter int64  `db:"ordered_after"`
}

// Load is one run of a load. It is a bulkexec.Journal. It changes the file only
// once the run has rows, so one that is opened and closed leaves no trace.
type Load struct {
	db     *sqlx.DB
	path   string
	unlock func() error
	input  string

	mu         sync.Mutex
	earlier    record // as it was found
	record     record
	unfinished bulkexec.Extent
	lastSent   time.Time // of the earlier ordered rows that have no outcome
	unrecalled int       // rows in the table earlier
	begun      bool
	reset      bool
	closed     bool
	buf        []byte
}

var _ bulkexec.Journal = (*Load)(nil)

// Open starts a run of a load, in a file that it creates if need be. It fails
// with ErrInUse while another run is open, in any process.
func Open(path string, key Key, opts Options) (*Load, error) {
	db, err := openFile(path)
	if err != nil {
		return nil, err
	}
	unlock, err := lock(path, key)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	l := &Load{db: db, path: path, unlock: unlock, input: opts.Input, record: record{Org: key.Org, Name: key.Name, NextRef: 1}}
	if err = l.read(); err == nil && opts.Again {
		err = l.Reset()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("journal %s: %w", path, err), db.Close(), unlock())
	}
	return l, nil
}

func (l *Load) read() error {
	r := &l.record
	if err := l.db.Get(r, "SELECT * FROM loads WHERE org = ? AND name = ?", r.Org, r.Name); err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	l.earlier = *r
	known := l.input != "" && r.Input != ""
	if !r.Finished && r.ReachedRows > 0 && (!known || l.input == r.Input) {
		l.unfinished = bulkexec.Extent{Rows: r.ReachedRows, SameInput: known}
		copy(l.unfinished.Mark[:], r.ReachedMark)
	}
	return l.fold()
}

// Earlier describes the load as its last run left it. It reports false if this
// is the first run.
func (l *Load) Earlier() (Summary, bool) {
	s := l.earlier.summary()
	s.SameInput = l.input != "" && l.input == l.earlier.Input
	return s, l.earlier.Runs > 0
}

// Reset makes this run a new load, which sends every row. What earlier runs did
// is forgotten once it has rows. Call it before the load begins.
func (l *Load) Reset() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.reset, l.unfinished, l.unrecalled = true, bulkexec.Extent{}, 0
	_, err := l.db.Exec("DELETE FROM earlier")
	return err
}

// Unfinished implements bulkexec.Journal.
func (l *Load) Unfinished() bulkexec.Extent {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.unfinished
}

// Restart implements bulkexec.Journal.
func (l *Load) Restart() (time.Time, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lastSent, l.write(func(tx *sqlx.Tx) error {
		r := &l.record
		r.ReachedRows, r.ReachedMark, r.OrderedAfter = 0, nil, r.RunAfter
		if _, err := tx.Exec("DELETE FROM notes WHERE load = ? AND seq <= ? AND NOT inserts; DELETE FROM earlier WHERE ordered", r.ID, r.RunAfter); err != nil {
			return err
		}
		return tx.Get(&l.unrecalled, "SELECT count(*) FROM earlier")
	})
}

// Note implements bulkexec.Journal.
func (l *Load) Note(entries []bulkexec.Entry, reached bulkexec.Extent) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.buf = l.buf[:0]
	inserts, failures := false, false
	for i := range entries {
		e := &entries[i]
		l.buf = appendEntry(l.buf, e)
		inserts = inserts || !e.Ordered && e.Ref != 0
		failures = failures || e.State != bulkexec.EntryDone && e.State != bulkexec.EntrySent
	}
	return l.write(func(tx *sqlx.Tx) error {
		if reached.Rows > 0 {
			l.record.ReachedRows, l.record.ReachedMark = reached.Rows, reached.Mark[:]
			l.record.Input = l.input
		}
		_, err := tx.Exec("INSERT INTO notes (load, at, inserts, failures, entries) VALUES (?, ?, ?, ?, ?)",
			l.record.ID, time.Now().UnixMilli(), inserts, failures, l.buf)
		return err
	})
}

// write makes a change and stores the load's record, in one commit.
func (l *Load) write(change func(*sqlx.Tx) error) error {
	err := transact(l.db, func(tx *sqlx.Tx) error {
		if !l.begun {
			if err := l.begin(tx); err != nil {
				return err
			}
		}
		if err := change(tx); err != nil {
			return err
		}
		r := &l.record
		_, err := tx.Exec(`UPDATE loads SET input = ?, runs = ?, updated = ?, finished = ?, counts = ?, next_ref = ?,
			reached_rows = ?, reached_mark = ?, run_after = ?, ordered_after = ? WHERE id = ?`,
			r.Input, r.Runs, time.Now().UnixMilli(), r.Finished, r.Counts, r.NextRef, r.ReachedRows, r.ReachedMark, r.RunAfter, r.OrderedAfter, r.ID)
		return err
	})
	if err != nil {
		return fmt.Errorf("%s: %w", l.path, err)
	}
	return nil
}

// begin records that a new run is under way.
func (l *Load) begin(tx *sqlx.Tx) error {
	r := &l.record
	if r.ID == 0 {
		if err := tx.Get(&r.ID, "INSERT INTO loads (org, name) VALUES (?, ?) RETURNING id", r.Org, r.Name); err != nil {
			return err
		}
	}
	if err := tx.Get(&r.RunAfter, "SELECT ifnull(max(seq), 0) FROM notes"); err != nil {
		return err
	}
	if l.unfinished.Rows == 0 {
		r.Input, r.ReachedRows, r.ReachedMark, r.OrderedAfter = l.input, 0, nil, r.RunAfter
	}
	l.begun, r.Runs, r.Finished, r.Counts = true, r.Runs+1, false, ""
	if !l.reset {
		return nil
	}
	r.Runs = 1
	_, err := tx.Exec("DELETE FROM notes WHERE load = ?", r.ID)
	return err
}

// WrittenSince implements bulkexec.Journal.
func (l *Load) WrittenSince(table string, t time.Time) (ids []string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var after int64
	if err := l.db.Get(&after, "SELECT ifnull((SELECT seq FROM notes WHERE load = ? AND at < ? ORDER BY seq DESC LIMIT 1), 0)", l.record.ID, t.UnixMilli()); err != nil {
		return nil, err
	}
	everything := l.record
	everything.OrderedAfter = 0
	err = latest(l.db, &everything, after, func(_ int64, e *bulkexec.Entry) error {
		if (e.State == bulkexec.EntryDone || e.State == bulkexec.EntryPartial) && e.ID != "" && e.Table == table {
			ids = append(ids, e.ID)
		}
		return nil
	})
	return ids, err
}

// Close implements bulkexec.Journal. Later calls do nothing.
func (l *Load) Close(counts bulkexec.Counts, finished bool) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil
	}
	l.closed = true
	if l.begun || counts.Total() > 0 {
		err = l.write(func(tx *sqlx.Tx) error {
			text, err := json.Marshal(counts)
			if l.record.Counts, l.record.Finished = string(text), finished; err == nil && finished {
				// Ordered rows will not be looked up again.
				_, err = tx.Exec("DELETE FROM notes WHERE load = ? AND NOT inserts AND NOT failures", l.record.ID)
			}
			return err
		})
	}
	return errors.Join(err, l.db.Close(), l.unlock())
}
