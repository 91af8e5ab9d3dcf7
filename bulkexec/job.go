package bulkexec

import (
	"context"
	"fmt"
	"time"

	"github.com/crmbulk/crmbulk/bulkexec/internal/governor"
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
		err = e.withRequest(c, func(req *connectors.Request) error { return e.startJob(runner, c, req) })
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
		e.land(table, c)
		e.answered(table, c, results, err)
	})
}

// withRequest gives use the chunk's request. Jobs are large, so only a few
// have theirs in memory at once.
func (e *Executor) withRequest(c *chunk, use func(*connectors.Request) error) error {
	e.mu.Lock()
	if err := await(e.ctx, &e.changed, func() bool { return e.jobsInMemory == 0 || e.jobBytes+c.bytes <= maxJobBytes }); err != nil {
		e.mu.Unlock()
		return err
	}
	e.jobsInMemory, e.jobBytes = e.jobsInMemory+1, e.jobBytes+c.bytes
	defer e.locking(func() { e.jobsInMemory, e.jobBytes = e.jobsInMemory-1, e.jobBytes-c.bytes })
	var p packing
	err := e.gatherForms(c, &p)
	e.mu.Unlock()
	if err != nil {
		return err
	}
	return use(e.pack(c, &p))
}

func (e *Executor) startJob(runner connectors.JobRunner, c *chunk, req *connectors.Request) error {
	var handle string
	var isID bool
	err := e.Call(e.ctx, func(ctx context.Context) (err error) {
		handle, isID, err = runner.UploadJob(ctx, req)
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
		id, err = runner.StartJob(ctx, req, handle)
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
	began := time.Now()
	for ended := false; !ended; {
		if err := governor.Sleep(e.ctx, e.pollDelay(c, time.Since(began))); err != nil {
			return nil, err
		}
		if ended, err = fetch(e.ctx, e, func(ctx context.Context) (bool, error) { return runner.PollJob(ctx, c.jobID) }); err != nil {
			return nil, err
		}
	}
	if c.earlierJob == "" {
		e.locking(func() { e.jobPace.observe(c.method, len(c.rows), time.Since(began)) })
	}
	err = e.withRequest(c, func(req *connectors.Request) (err error) {
		results, err = fetch(e.ctx, e, func(ctx context.Context) ([]connectors.Result, error) { return runner.JobResults(ctx, req, c.jobID) })
		return err
	})
	return results, err
}

// pollDelay returns the pause before a job is next asked about. Where earlier
// jobs or requests tell how long it should take, it spends no calls before then.
func (e *Executor) pollDelay(c *chunk, elapsed time.Duration) time.Duration {
	e.mu.Lock()
	defer e.mu.Unlock()
	pace := e.jobPace
	if !pace.known {
		pace = e.pace
	}
	if !pace.known || c.earlierJob != "" {
		return governor.PollDelay(elapsed)
	}
	expected := pace.expected(c.method, len(c.rows))
	return min(max(expected*2/3-elapsed, elapsed/10, expected/20, 20*time.Millisecond), time.Minute)
}
