package bulkexec

import (
	"context"
	"fmt"
	"time"

	"github.com/crmbulk/crmbulk/bulkexec/internal/governor"
	"github.com/crmbulk/crmbulk/bulkexec/internal/spool"
	"github.com/crmbulk/crmbulk/connectors"
)

// runJob sends a chunk as a job, or picks up the job that an earlier run
// started, and acts on its results.
func (e *Executor) runJob(c *chunk) {
	runner := e.conn.(connectors.JobRunner) // only a JobRunner offers the method
	table := c.rows[0].plan.state
	var results []connectors.Result
	var err error
	if c.jobID = c.earlierJob; c.jobID == "" {
		err = e.transferring(c, func(scratch connectors.Scratch) error { return e.startJob(runner, c, scratch) })
	}
	if err == nil && len(c.rows) > 0 {
		if results, err = e.finishJob(runner, c); err != nil {
			// Whatever kept us from its results, the job may have written the rows.
			cause := connectors.AsFault(err)
			err = &connectors.Fault{Kind: connectors.Lost, Code: cause.Code, Message: fmt.Sprintf("cannot follow job %s: %s", c.jobID, cause.Message), Err: err}
			if cause.Kind != connectors.NotFound {
				e.locking(func() { c.rows[0].load.stop(err) })
			}
		}
	}
	e.locking(func() {
		e.jobs--
		e.thaw(c)
		e.land(table, c)
		e.answered(table, c, results, err)
	})
}

// transferring runs the upload of a job's file, or the download of its results.
// Only so many are held at once, on disk or, where that is full, in memory.
func (e *Executor) transferring(c *chunk, transfer func(connectors.Scratch) error) (err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := await(e.ctx, &e.changed, func() bool { return e.transfers == 0 || e.transferBytes+c.bytes <= maxTransferBytes }); err != nil {
		return err
	}
	e.transfers, e.transferBytes = e.transfers+1, e.transferBytes+c.bytes
	e.unlocked(func() {
		var scratch spool.File
		defer scratch.Close()
		err = transfer(scratch.Keep)
	})
	e.transfers, e.transferBytes = e.transfers-1, e.transferBytes-c.bytes
	e.pump()
	return err
}

func (e *Executor) startJob(runner connectors.JobRunner, c *chunk, scratch connectors.Scratch) error {
	file, err := withRows(e, c, func(rows *connectors.JobRows) (*connectors.JobFile, error) { return runner.PackJob(rows, scratch) })
	if err != nil {
		return err
	}
	var handle string
	var isID bool
	err = e.Call(e.ctx, func(ctx context.Context) (err error) {
		handle, isID, err = runner.UploadJob(ctx, file)
		return err
	})
	if err != nil {
		if f := connectors.AsFault(err); f.InDoubt() { // an upload writes nothing
			return &connectors.Fault{Kind: connectors.Unavailable, Code: f.Code, Message: f.Message, Err: err}
		}
		return err
	}
	// A job has the rows of one load, so either all of them stay or none does.
	e.locking(func() {
		if c.sent = time.Now(); isID {
			c.jobID = handle
		}
		e.intend(c)
	})
	if len(c.rows) == 0 {
		return nil
	}
	var id string
	mayRun := false // whatever a later try is told
	err = e.call(e.ctx, func(ctx context.Context) (err error) {
		id, err = runner.StartJob(ctx, file, handle)
		mayRun = mayRun || err != nil && connectors.AsFault(err).InDoubt()
		return err
	}, isID)
	switch {
	case isID && mayRun:
		return nil // polling will tell whether it started
	case err != nil || isID:
		return err
	}
	e.locking(func() {
		c.jobID = id
		if l := c.rows[0].load; l.opts.Journal != nil {
			for _, r := range c.rows {
				l.noteIntent(r, c)
			}
			l.writeNotes()
		}
	})
	return nil
}

func (e *Executor) finishJob(runner connectors.JobRunner, c *chunk) (results []connectors.Result, err error) {
	e.log.Info(fmt.Sprintf("job %s is running, with %d rows of %s", c.jobID, len(c.rows), c.set.table.Name))
	began, rows := time.Now(), len(c.rows)
	e.locking(func() { e.freeze(c) })
	for ended := false; !ended; {
		if err := governor.Sleep(e.ctx, e.pollDelay(c, rows, time.Since(began))); err != nil {
			return nil, err
		}
		if ended, err = fetch(e.ctx, e, func(ctx context.Context) (bool, error) { return runner.PollJob(ctx, c.jobID) }); err != nil {
			return nil, err
		}
	}
	if c.earlierJob == "" {
		e.locking(func() { e.jobPace.observe(c.method, rows, time.Since(began)) })
	}
	err = e.transferring(c, func(scratch connectors.Scratch) error {
		return e.Call(e.ctx, func(ctx context.Context) error {
			report, err := runner.JobResults(ctx, c.jobID, rows, scratch)
			if err == nil {
				results, err = withRows(e, c, report)
			}
			return err
		})
	})
	return results, err
}

// pollDelay returns the pause before a job is next asked about. Where earlier
// jobs or requests tell how long it should take, it spends no calls before then.
func (e *Executor) pollDelay(c *chunk, rows int, elapsed time.Duration) time.Duration {
	e.mu.Lock()
	defer e.mu.Unlock()
	pace := e.jobPace
	if !pace.known {
		pace = e.pace
	}
	if !pace.known || c.earlierJob != "" {
		return governor.PollDelay(elapsed)
	}
	expected := pace.expected(c.method, rows)
	return min(max(expected*2/3-elapsed, elapsed/10, expected/20, 20*time.Millisecond), time.Minute)
}
