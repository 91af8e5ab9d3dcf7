package importer

import (
	"errors"
	"sync"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/bulkexec/journal"
)

// refusalJournal is a load's journal that also holds the rows which the import rejects
// itself, so that sqlsh loads counts and lists them.
type refusalJournal struct {
	*journal.Load

	mu      sync.Mutex
	count   int64
	waiting []bulkexec.Entry
}

const refusalsPerNote = 1000

// refuse notes a row that the load is not given. A nil journal notes nothing.
func (j *refusalJournal) refuse(e *entry) error {
	if j == nil {
		return nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.count++
	j.waiting = append(j.waiting, bulkexec.Entry{Line: e.Line, State: bulkexec.EntryRejected, Column: e.refusal.Column, Code: e.refusal.Code})
	if len(j.waiting) < refusalsPerNote {
		return nil
	}
	return j.flush()
}

func (j *refusalJournal) flush() error {
	if len(j.waiting) == 0 {
		return nil
	}
	entries := j.waiting
	j.waiting = nil
	return j.Note(entries, bulkexec.Extent{})
}

// Close implements bulkexec.Journal.
func (j *refusalJournal) Close(counts bulkexec.Counts, finished bool) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	counts.Rejected += j.count
	return errors.Join(j.flush(), j.Load.Close(counts, finished))
}
