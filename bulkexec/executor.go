// Package bulkexec writes rows to a CRM in parallel chunks, and gives every row
// exactly one outcome. It works without database/sql.
//
//	e, _ := bulkexec.New(connector, bulkexec.DefaultOptions())
//	plan, _ := e.Prepare(ctx, bulkexec.Write{Table: "account", Params: []bulkexec.Param{{Column: "name"}}})
//	load := e.Begin(bulkexec.LoadOptions{})
//	load.Add(ctx, plan, []connectors.Input{connectors.TextInput("Acme")}, 0)
//	counts, err := load.Finish(ctx)
//
// Every row takes one path, and each part of it has its file:
//
//	load.go     admit: number the row, gather a flush; convert.go checks its values
//	resume.go   consult the journal (journal.go), which notes.go writes
//	intake.go   wait for the earlier rows that concern the same records
//	resolve.go  find parents (parents.go) and records (records.go), drop what is unchanged
//	lane.go     wait with rows of the same kind; a dry run ends here (dryrun.go)
//	dispatch.go fill a chunk when a slot is free; method.go and pace.go say how
//	send.go     journal the intent, pack (pack.go), wait at the gate (gate.go), send
//	job.go      or run a job, whose rows lie frozen meanwhile (freeze.go, codec.go)
//	reply.go    act on the answer; retry.go and clash.go send rows again
//	doubt.go    after a lost reply, look for rows by key (readback.go) or by values (keyless.go)
//	settle.go   give the outcome (outcome.go), free the row's memory and keys
//	deliver.go  pass it to the journal and the callbacks
//
// Before any row, prepare.go and names.go turn a Write into a Plan (plan.go),
// and keys.go and footprint.go work out which names its rows will claim. Row.go
// has a row's state and stages, and call.go makes the calls that are not writes.
//
// One mutex guards all of that state, and is never held while waiting for the
// network, the journal or a callback. Whatever changes the state calls pump,
// which starts all the work that has become possible.
package bulkexec

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"log/slog"
	"sync"
	"time"

	"github.com/crmbulk/crmbulk/bulkexec/internal/catalog"
	"github.com/crmbulk/crmbulk/bulkexec/internal/governor"
	"github.com/crmbulk/crmbulk/bulkexec/internal/order"
	"github.com/crmbulk/crmbulk/bulkexec/internal/spool"
	"github.com/crmbulk/crmbulk/connectors"
)

// ErrClosed stops the loads of an Executor that is closed.
var ErrClosed = errors.New("the connection is closed")

// Executor runs loads against one org. They share its governor, its metadata
// and, when they would otherwise queue, its requests. It is safe for
// concurrent use.
type Executor struct {
	conn    connectors.Connector
	service connectors.Service
	opts    Options
	log     *slog.Logger
	gov     *governor.Governor
	catalog *catalog.Catalog
	idSeed  maphash.Seed

	ctx     context.Context // of all background work; it ends at Close
	cancel  context.CancelFunc
	workers sync.WaitGroup

	mu sync.Mutex
	// changed wakes those who wait for a slot or other rows, and roomy those who
	// wait to add a row.
	changed, roomy sync.Cond
	closed         bool
	halted         error // why no load can run
	tick           int64 // orders the beginnings of loads and lookups
	loads          map[*Load]bool
	needy          map[*Load]bool // loads with rows that only tend can move on
	in             census
	tables         map[string]*tableState
	methods        map[methodKey]*methodSet

	memoryRows, memoryBytes, spooledRows, spooledBytes int
	spool                                              spool.Spool

	queued     []*row
	takingIn   bool
	atBarrier  bool
	order      order.Queue[*row]
	freed      []*row // granted their claims, and not yet moved on
	lingering  int    // settled rows that still hold their claims
	unresolved []*Plan
	resolvers  int
	lanes      []*lane
	locked     map[parentLock]bool
	scratch    connectors.Row // for wire
	touched    byte           // see packed.Values.Touch

	limit, inFlight, slotWaiters, jobs int
	transfers, transferBytes           int           // of jobs being uploaded or collected
	jobTurn                            chan struct{} // a lock that is held while a job's rows are read
	// While relaying, the goroutine that holds mu will send the chunk in relay.
	relaying      bool
	relay         *chunk
	holdTimer     *time.Timer
	requests      map[*chunk]bool    // in flight, but for jobs
	frozen        map[*chunk]*frozen // of the jobs that run
	pace, jobPace pace
	gathering     int // pauses of gather that have not ended
	groups        int
	progress      uint32 // counts requests that wrote something
	givenUp       int    // requests out of retries since the last of those
}

// New returns an Executor that owns conn. It makes no request.
func New(conn connectors.Connector, opts Options) (*Executor, error) {
	if err := opts.check(); err != nil {
		return nil, err
	}
	e := &Executor{
		conn: conn, service: conn.Service(), opts: opts, log: opts.Logger, idSeed: maphash.MakeSeed(),
		loads: map[*Load]bool{}, needy: map[*Load]bool{}, tables: map[string]*tableState{},
		methods: map[methodKey]*methodSet{}, locked: map[parentLock]bool{}, requests: map[*chunk]bool{},
		frozen: map[*chunk]*frozen{}, jobTurn: make(chan struct{}, 1),
	}
	if _, ok := conn.(connectors.JobRunner); opts.Method == connectors.Job && !ok {
		return nil, fmt.Errorf("%s has no bulk jobs; leave Bulk Method at auto", e.service.Name)
	}
	if opts.ChunkRows > e.service.MaxRows {
		return nil, fmt.Errorf("%s takes at most %d records in a request; lower Batch Chunk Size from %d", e.service.Name, e.service.MaxRows, opts.ChunkRows)
	}
	if e.log == nil {
		e.log = slog.New(slog.DiscardHandler)
	}
	if opts.SettleTime > 0 {
		// An index cannot lag behind for longer than the service works on a write.
		e.service.SettleTime, e.service.IndexLag = opts.SettleTime, min(e.service.IndexLag, opts.SettleTime)
	}
	limits := governor.Limits{Fixed: opts.Parallelism, Auto: opts.MaxAutoParallelism, Workers: opts.Workers}
	if opts.Sequential {
		limits.Workers = 1
	}
	e.gov = governor.New(e.service, limits, e.log)
	if e.limit = e.gov.Limit(0); limits.Workers > 1 && e.limit > 20 {
		e.log.Warn(fmt.Sprintf("WARNING: %d Workers make up to %d requests at once; more than 20 usually earns a throttle", limits.Workers, e.limit))
	}
	e.catalog = catalog.New(conn, e.Call)
	e.changed.L, e.roomy.L = &e.mu, &e.mu
	e.ctx, e.cancel = context.WithCancel(connectors.WithMeter(context.Background(), e.gov))
	return e, nil
}

// Connector returns the connector. Make calls to it through Call.
func (e *Executor) Connector() connectors.Connector { return e.conn }

// Options returns the options that New was given.
func (e *Executor) Options() Options { return e.opts }

// Close stops every load and abandons the requests in flight, whose rows become
// Unknown. To lose nothing, finish the loads first.
func (e *Executor) Close() {
	e.mu.Lock()
	e.closed = true
	e.halt(ErrClosed)
	e.pump()
	e.mu.Unlock()
	e.cancel()
	e.workers.Wait()
	e.conn.Close()
	e.locking(func() {
		for _, t := range e.tables {
			t.ledger.Clear()
		}
	})
}

// halt stops every load, and those that begin later.
func (e *Executor) halt(cause error) {
	e.halted = cause
	for l := range e.loads {
		l.stop(cause)
	}
}

// pump starts all the work that the present state allows. The caller holds mu.
func (e *Executor) pump() {
	for moved := true; moved; {
		for i := 0; i < len(e.freed); i++ {
			e.grant(e.freed[i])
		}
		clear(e.freed)
		e.freed = e.freed[:0]
		e.dispatch()
		moved = false
		for l := range e.needy {
			moved = l.tend() || moved
		}
		moved = moved || len(e.freed) > 0
	}
	if len(e.queued) > 0 && !e.takingIn {
		e.takingIn = true
		e.spawn(e.takeIn)
	}
	if e.changed.Broadcast(); e.hasRoom() {
		e.roomy.Broadcast()
	}
}

// spawn runs work in a goroutine that Close waits for. The caller holds mu.
func (e *Executor) spawn(work func()) {
	if e.closed {
		go work() // only to report the rows that Close stopped
		return
	}
	e.workers.Go(work)
}

// locking runs change under mu, and then pumps.
func (e *Executor) locking(change func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	change()
	e.pump()
}

// unlocked runs work with mu, which the caller holds, released.
func (e *Executor) unlocked(work func()) {
	e.mu.Unlock()
	defer e.mu.Lock()
	work()
}

// after makes a change when d has passed.
func (e *Executor) after(d time.Duration, change func()) *time.Timer {
	return time.AfterFunc(d, func() { e.locking(change) })
}

// await blocks on cond until ready holds or ctx ends. The caller holds cond.L.
func await(ctx context.Context, cond *sync.Cond, ready func() bool) error {
	if ready() {
		return nil
	}
	defer context.AfterFunc(ctx, func() {
		cond.L.Lock()
		defer cond.L.Unlock()
		cond.Broadcast()
	})()
	for !ready() {
		if err := ctx.Err(); err != nil {
			return err
		}
		cond.Wait()
	}
	return nil
}
