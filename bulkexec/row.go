package bulkexec

import (
	"time"

	"github.com/crmbulk/crmbulk/bulkexec/internal/order"
	"github.com/crmbulk/crmbulk/bulkexec/internal/packed"
	"github.com/crmbulk/crmbulk/bulkexec/internal/spool"
	"github.com/crmbulk/crmbulk/connectors"
)

// stage is where a row is on its path.
type stage uint8

const (
	buffered  stage = iota // gathered for the next flush
	waiting                // in a flush that must wait for the one before
	queued                 // on its way into the order
	blocked                // behind an earlier row
	resolving              // needs reads
	ready                  // in a lane
	sending                // in a request or a job
	paused                 // waiting to be retried
	checking               // being read back after a lost reply
	parked                 // waiting for a parent later in its statement
	deferred               // waiting for other rows to free a unique value
	settled
)

// census counts rows by stage.
type census [settled + 1]int

// busy counts the rows whose answers are on their way.
func (c *census) busy() int { return c[resolving] + c[sending] }

// running counts the rows that will move on without the help of other rows.
func (c *census) running() int { return c.busy() + c[ready] + c[paused] + c[checking] }

// row is one row of a load. The executor's mutex guards it. Its form is also
// read without the mutex while it is sending or checking, when nothing changes it.
type row struct {
	form
	load *Load
	plan *Plan
	// prev and next link the load's rows that have no outcome yet.
	prev, next   *row
	number, line int64
	ticket       order.Ticket
	spooled      spool.Ref // where the values are, if not in memory
	past         *history
	journal      *journalRef
	locks        [2]parentLock
	size         int32
	statement    uint32
	stage        stage
	// step is 0 for the first request. After it come steps more, and then the
	// read for Returning.
	step, steps uint8
	tableClaims uint8 // how many of the last claims stand for whole tables
	entered     bool  // the row holds or awaits claims
	applied     bool  // something has been written
	findFirst   bool  // an upsert that is to go as an insert or an update
	created     bool
	reported    bool
}

// journalRef is how the journal knows a row.
type journalRef struct {
	ref  int64
	mark Mark
	// nth counts the load's ordered rows up to this one.
	nth int64
}

// history holds what few rows need: their failures, and what was read for them.
type history struct {
	tries attempts
	// fault is the latest failure.
	fault *connectors.Fault
	// group keeps the row apart with the others that are retried with it.
	group int
	// careful keeps the row out of all-or-nothing requests.
	careful bool
	// refused is true while a row in doubt is read back because the service has
	// refused to take it again.
	refused bool
	// writesSeen is the load's count of writes when the row was last tried
	// again after a clash of unique values.
	writesSeen int
	refound    bool // an upsert's record has been looked up a second time
	yielded    bool // the row has let later parents pass

	// doubted is true while a request that got no reply may have applied the
	// row's present step. The first such request left at firstSent. None will
	// run after lingerUntil, and until patience it is worth waiting for them.
	doubted                          bool
	firstSent, lingerUntil, patience time.Time
	// single is true if only one such request can make a record like the row's.
	// stray is true if it started a job whose id is not known.
	single, stray bool
	// job is the job of an earlier run that has the row, and doneID the record
	// that an earlier run made of it.
	job, doneID string
	sentOnce    bool // earlier runs sent the row in no other request
	// An earlier run has written the row's first step if partial is set. If
	// recalled is, it may have, and the row must be read back.
	partial, recalled bool

	returned []connectors.Value
}

// Ticket lets the order queue reach the row's claims.
func (r *row) Ticket() *order.Ticket { return &r.ticket }

func (r *row) history() *history {
	if r.past == nil {
		r.past = &history{}
	}
	return r.past
}

func (r *row) doubted() bool { return r.past != nil && r.past.doubted }

func (e *Executor) move(r *row, to stage) {
	e.in[r.stage]--
	r.load.in[r.stage]--
	r.stage = to
	e.in[to]++
	r.load.in[to]++
}

// rowBytes is the memory that a row takes besides its values.
const rowBytes = 200

// weigh estimates the memory that a row with these values takes.
func weigh(values packed.Values) int32 { return int32(rowBytes + len(values)) }

// reserve counts a row's memory once it has left the load's buffer; with -1 it
// gives that back.
func (e *Executor) reserve(r *row, sign int) {
	if r.spooled.Valid() {
		e.spooledRows += sign
		e.spooledBytes += sign * (int(r.size) - rowBytes)
		return
	}
	e.memoryRows += sign
	e.memoryBytes += sign * int(r.size)
}

// hasRoom reports whether loads may hand over another flush.
func (e *Executor) hasRoom() bool {
	if e.memoryRows < maxMemoryRows && e.memoryBytes < maxMemoryBytes {
		return e.spooledRows < maxSpooledRows && e.spooledBytes < maxSpooledBytes
	}
	// Rows that wait for a later parent must not keep that parent out.
	return e.in[parked] > 0 && e.in.running()+e.in[queued]+e.in[waiting] < maxMemoryRows/2 && !e.overfull()
}

func (e *Executor) overfull() bool {
	return e.memoryRows >= maxWaitingRows || e.memoryBytes >= maxWaitingBytes
}

// putAway moves a row's values to disk. If that fails they stay in memory,
// which only makes jobs smaller.
func (e *Executor) putAway(r *row) {
	if ref, err := e.spool.Put(string(r.values)); err == nil {
		e.reserve(r, -1)
		r.values, r.spooled = "", ref
		e.reserve(r, 1)
	}
}

// loadValues returns a row's values, from disk if need be.
func (e *Executor) loadValues(r *row) (packed.Values, error) {
	if !r.spooled.Valid() {
		return r.values, nil
	}
	values, err := e.spool.Get(r.spooled)
	return packed.Values(values), err
}

// bringBack undoes putAway, if the row needs it.
func (e *Executor) bringBack(r *row) error {
	if !r.spooled.Valid() {
		return nil
	}
	values, err := e.loadValues(r)
	if err != nil {
		return err
	}
	e.reserve(r, -1)
	e.spool.Drop(r.spooled)
	r.values, r.spooled = values, spool.Ref{}
	e.reserve(r, 1)
	return nil
}
