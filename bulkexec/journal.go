package bulkexec

import (
	"time"

	"github.com/crmbulk/crmbulk/connectors"
)

// Journal is the durable memory of one load, across its runs. Package journal
// keeps one in SQLite. Its methods may be called concurrently.
//
// An inserted row is known by its content and its occurrence, so it is
// recognised in any order and by every later run. Upserts, updates and deletes
// are "ordered" rows: each is known by all the ordered rows up to it, and only
// until the load is finished or restarted.
type Journal interface {
	// Unfinished tells how far the ordered rows of earlier runs got. It is the
	// zero Extent if there were none, if the load was finished, or if the
	// input is known to have changed.
	Unfinished() Extent
	// Restart forgets the ordered rows, and returns when the last of them that
	// has no outcome was sent, if any.
	Restart() (lastSent time.Time, err error)
	// Recall returns an entry for each mark, in order: one from an earlier run
	// that no call of this run has returned yet, or else one in the state New
	// with a Ref of its own.
	Recall(marks []Mark) ([]Entry, error)
	// Note stores entries, each replacing what the journal knew under its Ref,
	// and how far the ordered rows have got. All are durable when it returns,
	// and it keeps none.
	Note(entries []Entry, reached Extent) error
	// WrittenSince lists the ids of a table's records that the load, in any
	// run, noted as written at or after t.
	WrittenSince(table string, t time.Time) ([]string, error)
	// Close ends the run. A finished load is one that ran to its end and left
	// no row unknown or unsent.
	Close(counts Counts, finished bool) error
}

// Mark is a hash that identifies a row without revealing its values.
type Mark [16]byte

// Extent is a position in the sequence of a load's ordered rows.
type Extent struct {
	Rows int64
	// Mark is that of the last of those rows.
	Mark Mark
	// SameInput is true if the journal knows that this run has the same input
	// as the earlier one. Otherwise the load holds its rows back, on disk,
	// until it has seen whether they reach the same Mark.
	SameInput bool
}

// Entry is what a journal knows of one row. It holds none of the row's values.
type Entry struct {
	// Ref is the journal's number for the row. It is zero, as Mark is, for a
	// row that failed before it could be recalled, and is only to be listed.
	Ref  int64
	Mark Mark
	// Ordered is false for the row of an INSERT.
	Ordered bool
	Table   string
	Line    int64
	State   EntryState
	// Op is the write that was sent: an upsert may go as an insert or an update.
	Op connectors.Op
	// ID is the record's id, if known, and Job the job that carried the row, if any.
	ID, Job string
	// FirstSent and LastSent are when requests that may have been applied left.
	// An entry with an outcome has a LastSent only if such a request may still run.
	FirstSent, LastSent time.Time
	// Column and Code tell why the row failed.
	Column, Code string
}

// EntryState is how far a row has got.
type EntryState uint8

// The states of an entry. Journals store these numbers.
const (
	// EntryNew rows have never been seen.
	EntryNew EntryState = iota
	// EntrySent rows may have been applied. Their outcome is unknown.
	EntrySent
	// EntryPartial rows have their record, and lack a later step.
	EntryPartial
	// EntryDone rows were written, or needed no write.
	EntryDone
	// EntryRejected rows were refused, and are tried again by the next run.
	EntryRejected
	// EntrySuperseded rows were refused, and a later row has since gone to the
	// same record. Trying them again would undo it.
	EntrySuperseded
	// EntryUnsent rows were surely not written.
	EntryUnsent
)
