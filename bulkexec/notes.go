package bulkexec

import (
	"fmt"
	"time"

	"github.com/crmbulk/crmbulk/connectors"
)

// maxSpareNotes is the most notes whose memory is kept for the next.
const maxSpareNotes = 2048

// note adds a row's new state to those that the journal has yet to store.
func (l *Load) note(r *row, state EntryState) *Entry {
	if l.opts.Journal == nil {
		return nil
	}
	entry := Entry{Ordered: r.plan.Op != connectors.Insert, Table: r.plan.state.name, Line: r.line, State: state, Op: r.op, ID: r.id}
	if r.journal != nil && r.journal.ref != 0 {
		entry.Ref, entry.Mark = r.journal.ref, r.journal.mark
	}
	if r.past != nil && time.Now().Before(r.past.lingerUntil) {
		entry.LastSent = r.past.lingerUntil.Add(-l.e.service.SettleTime)
	}
	l.resume.notes = append(l.resume.notes, entry)
	return &l.resume.notes[len(l.resume.notes)-1]
}

func (l *Load) noteIntent(r *row, c *chunk) {
	entry := l.note(r, EntrySent)
	entry.FirstSent, entry.LastSent, entry.Job = c.sent, c.sent, c.jobID
	if c.stray() {
		entry.LastSent = c.sent.Add((strayFactor - 1) * l.e.service.SettleTime)
	}
	if r.doubted() {
		entry.FirstSent = r.past.firstSent
		entry.LastSent = latest(entry.LastSent, r.past.lingerUntil.Add(-l.e.service.SettleTime))
	}
}

// noteOutcome notes a row's outcome. It returns the entry of a rejected row that
// a later row could supersede.
func (l *Load) noteOutcome(r *row, o *Outcome) *Entry {
	state := EntryDone
	switch {
	case l.opts.Journal == nil || o.Status == Skipped:
		return nil
	case o.Status.Done():
	case r.applied:
		state = EntryPartial
	case o.Status == Unknown:
		return nil // its intent says all that is known
	case o.Status == Rejected:
		state = EntryRejected
	case r.past != nil && r.past.doneID != "":
		return nil // still done, as far as anyone knows
	default:
		state = EntryUnsent
	}
	entry := l.note(r, state)
	if state != EntryDone {
		entry.Column, entry.Code = o.Column, o.Code
	}
	if o.Status == Unchanged && entry.Op == connectors.Insert {
		entry.ID = ""
	}
	// An insert can be undone only by the ordered rows of the same load.
	amongOrdered := state == EntryRejected && l.resume.added.Rows > 0
	if o.Status != Rejected || entry.Ref == 0 || !entry.Ordered && !amongOrdered {
		return nil
	}
	rejected := *entry
	return &rejected
}

func (l *Load) supersede(rejected *Entry) {
	rejected.State = EntrySuperseded
	l.resume.notes = append(l.resume.notes, *rejected)
}

// useJournal calls the journal without the executor's mutex, which the caller
// holds. Calls take turns, and none is made once the journal is broken or closed.
func (l *Load) useJournal(call func() error) error {
	return l.withJournalTurn(func() (err error) {
		l.e.unlocked(func() { err = call() })
		return err
	})
}

func (l *Load) withJournalTurn(use func() error) error {
	s := &l.resume
	l.e.unlocked(func() { s.noting <- struct{}{} })
	defer func() { <-s.noting }()
	if s.broken == nil {
		s.broken = use()
	}
	return s.broken
}

// writeNotes makes every note so far durable, in order: an outcome is stored no
// later than the intent of any row that waited for it. Callers that arrive
// during a write share the next one. A failure stops the load.
func (l *Load) writeNotes() {
	if l.opts.Journal == nil {
		return
	}
	err := l.withJournalTurn(func() (err error) {
		s := &l.resume
		if notes, reached := s.notes, s.reached; len(notes) > 0 {
			s.notes, s.spareNotes = s.spareNotes, nil
			l.e.unlocked(func() { err = l.opts.Journal.Note(notes, reached) })
			if cap(notes) <= maxSpareNotes {
				s.spareNotes = notes[:0]
			}
		}
		return err
	})
	if err != nil && l.e.loads[l] {
		l.stop(fmt.Errorf("cannot write the journal: %w", err))
		l.e.pump()
	}
}

func (l *Load) closeJournal() {
	l.writeNotes()
	s, counts := &l.resume, l.counts
	finished := l.stoppedBy() == nil && counts.Unknown+counts.Unsent == 0
	var err error
	l.e.unlocked(func() {
		s.noting <- struct{}{}
		err = l.opts.Journal.Close(counts, finished)
	})
	s.broken = ErrFinished
	if <-s.noting; err != nil {
		l.stop(fmt.Errorf("cannot write the journal: %w", err))
	}
}
