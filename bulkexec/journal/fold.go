package journal

import (
	"database/sql"
	"errors"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/crmbulk/crmbulk/bulkexec"
)

// note is a row of the table notes.
type note struct {
	Seq     int64
	Entries []byte
}

// latest visits the latest entry of each row of a load, the newest first, with
// the seq of its note. It leaves out the ordered rows that are forgotten.
func latest(db *sqlx.DB, load *record, after int64, visit func(seq int64, e *bulkexec.Entry) error) error {
	seen := map[int64]uint64{} // a bit for each ref
	for before := int64(math.MaxInt64); ; {
		var notes []note
		err := db.Select(&notes, "SELECT seq, entries FROM notes WHERE load = ? AND seq > ? AND seq < ? ORDER BY seq DESC LIMIT 16", load.ID, after, before)
		if err != nil || len(notes) == 0 {
			return err
		}
		for _, n := range notes {
			entries, err := decodeEntries(n.Entries)
			if err != nil {
				return err
			}
			for i := range slices.Backward(entries) {
				e := &entries[i]
				word, bit := e.Ref/64, uint64(1)<<(e.Ref%64)
				if e.Ref != 0 && seen[word]&bit != 0 || e.Ordered && n.Seq <= load.OrderedAfter {
					continue
				}
				seen[word] |= bit
				if err := visit(n.Seq, e); err != nil {
					return err
				}
			}
			before = n.Seq
		}
	}
}

// rank orders the entries of identical rows: those that are surely in the CRM
// are given out first. It is zero for a state that the next run need not know.
var rank = map[bulkexec.EntryState]int{bulkexec.EntryDone: 1, bulkexec.EntryPartial: 2, bulkexec.EntrySent: 3, bulkexec.EntrySuperseded: 4}

// fold fills the temporary table earlier with what earlier runs have noted.
func (l *Load) fold() error {
	if _, err := l.db.Exec("CREATE TEMP TABLE earlier (mark BLOB, ordered INTEGER, rank INTEGER, entry BLOB)"); err != nil {
		return err
	}
	rows := inserter{db: l.db, table: "earlier", width: 4}
	err := latest(l.db, &l.record, 0, func(_ int64, e *bulkexec.Entry) error {
		if e.Ordered && !l.record.Finished && e.LastSent.After(l.lastSent) {
			l.lastSent = e.LastSent
		}
		if e.Ref == 0 || rank[e.State] == 0 || e.Ordered && l.unfinished.Rows == 0 {
			return nil
		}
		l.unrecalled++
		return rows.add(e.Mark[:], e.Ordered, rank[e.State], appendEntry(nil, e))
	})
	if err = errors.Join(err, rows.flush()); err != nil {
		return err
	}
	_, err = l.db.Exec("CREATE INDEX temp.earlier_by_mark ON earlier (mark, rank)")
	return err
}

// Recall implements bulkexec.Journal.
func (l *Load) Recall(marks []bulkexec.Mark) ([]bulkexec.Entry, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	entries := make([]bulkexec.Entry, len(marks))
	if l.unrecalled > 0 {
		if err := transact(l.db, func(tx *sqlx.Tx) error { return l.takeEarlier(tx, marks, entries) }); err != nil {
			return nil, err
		}
	}
	for i := range entries {
		if entries[i].Ref == 0 {
			entries[i] = bulkexec.Entry{Ref: l.record.NextRef, Mark: marks[i]}
			l.record.NextRef++
		}
	}
	return entries, nil
}

// takeEarlier removes an entry for each mark from the table earlier, so that the
// next occurrence of the same row gets the next entry.
func (l *Load) takeEarlier(tx *sqlx.Tx, marks []bulkexec.Mark, entries []bulkexec.Entry) error {
	take, err := tx.Preparex("DELETE FROM earlier WHERE rowid = (SELECT rowid FROM earlier WHERE mark = ? ORDER BY rank LIMIT 1) RETURNING entry")
	if err != nil {
		return err
	}
	defer take.Close()
	for i := range marks {
		var stored []byte
		if err := take.QueryRow(marks[i][:]).Scan(&stored); errors.Is(err, sql.ErrNoRows) {
			continue
		} else if err != nil {
			return err
		}
		found, err := decodeEntries(stored)
		if err != nil {
			return err
		}
		entries[i] = found[0]
		l.unrecalled--
	}
	return nil
}

// Comparison sets an input's inserted rows against those of earlier runs.
// Identical rows count as often as they occur.
type Comparison struct {
	// Shared rows of the input were inserted, or at least sent, by an earlier run.
	Shared int64
	// Gone rows were too, and are no longer in the input.
	Gone int64
	// New rows of the input were not.
	New int64
}

// Compare compares the marks of an input's rows with the rows that earlier runs
// inserted. Call it before the load begins.
func (l *Load) Compare(marks iter.Seq[bulkexec.Mark]) (c Comparison, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, err := l.db.Exec("DROP TABLE IF EXISTS temp.input; CREATE TEMP TABLE input (mark BLOB)"); err != nil {
		return c, err
	}
	rows := inserter{db: l.db, table: "input", width: 1}
	for mark := range marks {
		if err := rows.add(mark[:]); err != nil {
			return c, err
		}
	}
	if err := rows.flush(); err != nil {
		return c, err
	}
	err = l.db.Get(&c, `
		SELECT ifnull(sum(min(now, was)), 0) AS shared, ifnull(sum(max(was - now, 0)), 0) AS gone, ifnull(sum(max(now - was, 0)), 0) AS new
		FROM (SELECT sum(fresh) AS now, sum(1 - fresh) AS was
		      FROM (SELECT mark, 1 AS fresh FROM input UNION ALL SELECT mark, 0 FROM earlier WHERE NOT ordered)
		      GROUP BY mark)`)
	return c, err
}

// inserter inserts rows many to a statement.
type inserter struct {
	db    *sqlx.DB
	table string
	width int
	args  []any
}

func (in *inserter) add(values ...any) error {
	if in.args = append(in.args, values...); len(in.args) < 200*in.width {
		return nil
	}
	return in.flush()
}

func (in *inserter) flush() error {
	if len(in.args) == 0 {
		return nil
	}
	row := ",(" + strings.Repeat(",?", in.width)[1:] + ")"
	_, err := in.db.Exec("INSERT INTO "+in.table+" VALUES "+strings.Repeat(row, len(in.args)/in.width)[1:], in.args...)
	in.args = in.args[:0]
	return err
}
