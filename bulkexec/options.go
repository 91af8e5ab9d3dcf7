package bulkexec

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/crmbulk/crmbulk/connectors"
)

// Options shape every load of an Executor. Start from DefaultOptions.
type Options struct {
	// FlushRows is how many rows a load gathers before they start to leave.
	FlushRows int
	// Sequential finishes each flush before the next starts, and ignores Workers.
	Sequential bool
	// Workers multiplies the number of requests at once.
	Workers int
	// ChunkRows is the most rows in a request. At zero it follows the service,
	// and a small load is spread over the free slots.
	ChunkRows int
	// FullChunks keeps requests at their usual size even though ChunkRows is zero.
	FullChunks bool
	// Parallelism is the number of requests at once. At zero it follows the
	// service's hint and execution budget, up to MaxAutoParallelism.
	Parallelism, MaxAutoParallelism int
	// MaxRetries is how often a failed request is sent again.
	MaxRetries int
	// SettleTime replaces the service's own, if not zero.
	SettleTime time.Duration
	// Method is the way to send rows, or empty to choose by the load.
	Method connectors.MethodKind
	// NoJobs keeps jobs out of that choice.
	NoJobs bool
	// MaxErrors stops a load once so many rows have failed. At -1 it never does.
	MaxErrors int
	// Format settles how written values are read.
	Format connectors.Format
	// SkipUnchanged reads records first, and sends only what differs.
	SkipUnchanged bool
	// DryRun checks every row and writes none. A row that would have been
	// written has the status Written.
	DryRun bool
	// Logger gets long waits and hints at level Warn, and failed chunks and
	// retries at level Info. It may be nil.
	Logger *slog.Logger
}

// DefaultOptions returns the options that need no tuning.
func DefaultOptions() Options {
	return Options{FlushRows: 1000, Workers: 1, MaxAutoParallelism: 10, MaxRetries: 4, MaxErrors: 1000}
}

func (o *Options) check() error {
	switch {
	case o.FlushRows < 1 || o.Workers < 1 || o.MaxAutoParallelism < 1:
		return errors.New("FlushRows, Workers and MaxAutoParallelism must be at least 1; start from DefaultOptions")
	case o.FlushRows > maxWaitingRows:
		return fmt.Errorf("a flush holds at most %d rows; lower Loader Batch Size", maxWaitingRows)
	case o.ChunkRows < 0 || o.Parallelism < 0 || o.MaxRetries < 0 || o.SettleTime < 0 || o.MaxErrors < -1:
		return errors.New("ChunkRows, Parallelism, MaxRetries and SettleTime cannot be negative, nor MaxErrors below -1")
	}
	return nil
}

// adaptive reports whether the executor may choose the size of requests.
func (o *Options) adaptive() bool { return o.ChunkRows == 0 && !o.FullChunks && !o.Sequential }

// flushesTakeTurns reports whether a flush waits for the one before to finish.
// Jobs that the user asks for are filled from many.
func (o *Options) flushesTakeTurns() bool { return o.Sequential && o.Method != connectors.Job }

// The bounds on what an Executor holds. Past the first four, Add blocks.
const (
	maxMemoryRows   = 10_000
	maxMemoryBytes  = 24 << 20
	maxSpooledRows  = 30_000  // rows whose values wait on disk for a job to start
	maxSpooledBytes = 1 << 30 // of those, and of the rows in running jobs

	// Rows that wait for a parent later in their statement may exceed those, up to:
	maxWaitingRows  = 250_000
	maxWaitingBytes = 256 << 20

	maxTransferBytes = 64 << 20 // of jobs being uploaded or collected, by the weight of their chunks
	maxRowBytes      = 256 << 20
	maxFlushBytes    = 8 << 20 // a flush leaves early at this size
	maxListed        = 1000    // rows that a LoadError lists
	maxRemembered    = 100_000 // keys of failed rows, per load; parents' ids, per table
	maxPretended     = 5_000_000
)

// LoadOptions belong to one load. The callbacks are called one at a time, from
// the executor's goroutines. While one runs, the load's rows wait, so it must
// not add to the load or wait for it.
type LoadOptions struct {
	// OnOutcome gets every row's outcome, in the order in which rows settle.
	OnOutcome func(Outcome)
	// Terse lets OnOutcome go without the rows that are done, unless their plan
	// has Returning. That saves time.
	Terse bool
	// OnProgress is called after each group of outcomes.
	OnProgress func(Progress)
	// BeforeChange gets the old values of records before they are updated. If
	// it fails, the load stops and they are not.
	BeforeChange func([]Snapshot) error
	// MissingIsUnchanged gives an update or delete that matches no record the
	// status Unchanged instead of Rejected.
	MissingIsUnchanged bool
	// Journal lets the load go on where an earlier run stopped. The load closes it.
	Journal Journal
}

// Snapshot holds the values that an update is about to replace.
type Snapshot struct {
	Row     int64
	Table   *connectors.Table
	ID      string
	Columns []*connectors.Column
	Values  []connectors.Value
}
