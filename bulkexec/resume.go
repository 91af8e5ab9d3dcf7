package bulkexec

import (
	"fmt"
	"time"

	"github.com/crmbulk/crmbulk/bulkexec/internal/spool"
	"github.com/crmbulk/crmbulk/connectors"
)

// resumption is a load's dealings with its journal.
type resumption struct {
	// earlier is how far earlier runs got, added how far this run's rows go,
	// and reached the furthest that the journal has recalled.
	earlier, added, reached Extent
	// undecided is true until it is clear whether this run continues the last.
	// Its rows are held meanwhile, and replayed after.
	undecided bool
	continues bool
	restarted bool
	held      []spool.Ref
	codec     codec
	// notBefore is when the lost requests of an abandoned run have ended.
	notBefore time.Time
	// deletes holds the tables that this run deletes from.
	deletes map[*tableState]bool
	// seen holds the tables whose recent writes the journal has been asked for.
	seen map[*tableState]bool
	// lostRows is true if rows in doubt were recalled, the latest at lostAt.
	lostRows bool
	lostAt   time.Time

	notes, spareNotes []Entry
	noting            chan struct{} // a lock that is held while notes are written
	broken            error
}

func (s *resumption) open(j Journal) {
	s.noting, s.deletes, s.seen = make(chan struct{}, 1), map[*tableState]bool{}, map[*tableState]bool{}
	if s.earlier = j.Unfinished(); s.earlier.Rows > 0 {
		s.continues, s.undecided = s.earlier.SameInput, !s.earlier.SameInput
	}
}

func (s *resumption) replaying() bool { return !s.undecided && len(s.held) > 0 }

// intercepts gives an ordered row its place in the chain of marks. It reports
// whether it has held the row back, because the load is still undecided.
func (l *Load) intercepts(r *row) bool {
	s := &l.resume
	if r.journal == nil {
		return false
	}
	if r.plan.Op != connectors.Insert {
		s.added = Extent{Rows: s.added.Rows + 1, Mark: r.journal.mark.after(s.added.Mark)}
		r.journal.mark, r.journal.nth = s.added.Mark, s.added.Rows
	}
	if !s.undecided {
		return false
	}
	ref, err := l.e.spool.Put(string(s.codec.write(nil, r)))
	if err != nil {
		l.stop(err)
		l.report(r, Unsent, l.stopFault())
	} else {
		s.held = append(s.held, ref)
	}
	if s.added.Rows == s.earlier.Rows || err != nil {
		l.decide(s.added.Mark == s.earlier.Mark)
		l.e.pump()
	}
	return true
}

// decide settles whether the load continues the earlier run, if that is open.
func (l *Load) decide(continues bool) {
	if s := &l.resume; s.undecided {
		s.undecided, s.continues, l.e.needy[l] = false, continues, true
	}
}

// replay gives the load a flush of its held rows, and reports whether there was
// room for it.
func (l *Load) replay() bool {
	e, s := l.e, &l.resume
	if l.behind() || l.cause == nil && (len(l.flushes) > 0 || !e.hasRoom()) {
		return false
	}
	for n := 0; len(s.held) > 0 && n < e.opts.FlushRows; n++ {
		kept, err := e.spool.Get(s.held[0])
		e.spool.Drop(s.held[0])
		if s.held = s.held[1:]; err != nil {
			l.stop(err)
			l.report(&row{plan: s.codec.plans[0]}, Unsent, l.stopFault())
			continue
		}
		r := &row{load: l}
		s.codec.read([]byte(kept), r)
		if l.cause != nil {
			l.report(r, Unsent, l.stopFault())
		} else {
			l.gather(r)
		}
	}
	l.cut()
	l.changed.Broadcast()
	return true
}

// recall asks their journals about a batch's rows, and settles those that
// earlier runs have dealt with.
func (e *Executor) recall(batch []*row) {
	byLoad := map[*Load][]*row{}
	for _, r := range batch {
		if r.journal != nil && r.stage == queued {
			byLoad[r.load] = append(byLoad[r.load], r)
		}
	}
	for l, rows := range byLoad {
		if err := l.recall(rows); err != nil {
			l.stop(fmt.Errorf("cannot use the journal: %w", err))
		}
	}
}

func (l *Load) recall(rows []*row) error {
	e, s, j := l.e, &l.resume, l.opts.Journal
	marks := make([]Mark, len(rows))
	for i, r := range rows {
		marks[i] = r.journal.mark
	}
	if !s.continues && !s.restarted {
		var lastSent time.Time
		if err := l.useJournal(func() (err error) { lastSent, err = j.Restart(); return err }); err != nil {
			return err
		}
		if s.restarted = true; !lastSent.IsZero() {
			s.notBefore = lastSent.Add(e.service.SettleTime + e.service.IndexLag)
		}
	} else if s.continues && s.reached.Rows == 0 {
		s.reached = s.earlier
	}
	var entries []Entry
	if err := l.useJournal(func() (err error) { entries, err = j.Recall(marks); return err }); err != nil {
		return err
	}
	// Records that earlier runs made must not be taken for those of lost rows.
	since := map[*tableState]time.Time{}
	for i, r := range rows {
		if table := r.plan.state; !s.seen[table] {
			s.seen[table], since[table] = true, time.Now().Add(-e.service.IndexLag)
		}
		if r.stage != queued {
			continue
		}
		if r.journal.ref = entries[i].Ref; r.journal.nth > s.reached.Rows {
			s.reached = Extent{Rows: r.journal.nth, Mark: r.journal.mark}
		}
		if l.pickUp(r, entries[i]); entries[i].State == EntrySent {
			table := r.plan.state
			if t, ok := since[table]; !ok || entries[i].FirstSent.Before(t) {
				since[table] = entries[i].FirstSent
			}
			s.lostRows, s.lostAt = true, time.Now()
			table.unsure[r] = true // it may wait long for its turn to be read back
			table.resumed = latest(table.resumed, s.lostAt.Add(resumeGrace))
		}
	}
	for table, since := range since {
		var ids []string
		if err := l.useJournal(func() (err error) { ids, err = j.WrittenSince(table.name, since.Add(-2*clockSlack)); return err }); err != nil {
			return err
		}
		now := time.Now()
		for _, id := range ids {
			table.ledger.Add(now, id)
			table.lastWrite = now // a lagging index may not show it yet
		}
	}
	return nil
}

// pickUp takes a row up where an earlier run left it.
func (l *Load) pickUp(r *row, entry Entry) {
	e, s, p := l.e, &l.resume, r.plan
	if entry.State != EntrySent && !entry.LastSent.IsZero() {
		// A second request settled the row, and the first may still land.
		s.notBefore = latest(s.notBefore, entry.LastSent.Add(e.service.SettleTime+e.service.IndexLag))
	}
	switch entry.State {
	case EntryDone:
		if p.Op == connectors.Insert && s.deletes[p.state] && !s.continues && entry.ID != "" {
			r.history().doneID = entry.ID // this run may have deleted it again
			return
		}
		r.id, r.created = entry.ID, entry.Op == connectors.Insert
		if p.Op == connectors.Insert && r.id != "" {
			p.state.inserted = insertion{p, r.form}
		}
		e.settle(r, Skipped, skipped(p))
	case EntrySuperseded:
		if !s.continues {
			break // an insert: the later row runs again too
		}
		r.journal.ref = 0 // its entry stays as it is
		e.settle(r, Rejected, invalid(entry.Code, entry.Column, "an earlier run rejected the row, and then wrote a later row for the same record"))
	case EntryPartial:
		r.op, r.id, r.byKey = entry.Op, entry.ID, r.byKey && (entry.ID == "" || entry.Op == connectors.Upsert)
		r.applied, r.created, r.history().partial = true, entry.Op == connectors.Insert, true
	case EntrySent:
		h := r.history()
		// The request may have waited its turn for a while after it was noted.
		left := latest(entry.LastSent, earliest(time.Now(), entry.LastSent.Add(e.service.SettleTime)))
		h.doubted, h.firstSent, h.lingerUntil, h.job = true, entry.FirstSent, left.Add(e.service.SettleTime), entry.Job
		h.sentOnce = entry.FirstSent.Equal(entry.LastSent)
		h.single = entry.FirstSent.Equal(entry.LastSent)
		h.fault = &connectors.Fault{Message: "an earlier run sent the row, and ended before the answer came"}
		// It goes to the same record as before, even if it has changed that one's key.
		r.op, r.id, r.byKey = entry.Op, entry.ID, r.byKey && entry.Op != connectors.Insert && entry.ID == ""
		// An insert goes as an update only to complete the record that it has made.
		r.applied = p.Op == connectors.Insert && entry.Op == connectors.Update
		h.recalled = entry.Job == "" && !r.repeatable()
	}
	if p.Op == connectors.Delete {
		s.deletes[p.state] = true
	}
}

func skipped(p *Plan) *connectors.Fault {
	if p.Op == connectors.Insert {
		return &connectors.Fault{Message: "an earlier run inserted this row"}
	}
	return &connectors.Fault{Message: "done before the earlier run stopped"}
}

// wait returns how long a row must wait for requests of an abandoned run, which
// could otherwise land after it.
func (s *resumption) wait(r *row) time.Duration {
	if s.notBefore.IsZero() || len(r.ticket.Claims) == 0 {
		return 0
	}
	wait := time.Until(s.notBefore)
	r.load.warnOfWait(wait)
	return wait
}
