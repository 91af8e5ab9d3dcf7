package script

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/driver"
)

// gather makes the writes that follow one load, unless they are in one already.
func (r *Runner) gather() error {
	if r.session.InTransaction() {
		return nil
	}
	r.gathering, r.gatheredSince = true, time.Now()
	return r.session.Begin(driver.TxOptions{})
}

// endGathering finishes the load that gather began, if any.
func (r *Runner) endGathering(ctx context.Context) error {
	if !r.gathering {
		return nil
	}
	r.gathering = false
	defer r.sayTime(r.gatheredSince)
	ctx, release := r.finishing(ctx)
	defer release()
	counts, err := r.session.Commit(ctx)
	if counts.Total() == 0 && err == nil {
		return nil
	}
	return r.conclude(counts, err)
}

// stoppedError is why a load stopped. That is no fault of the statement which met it.
type stoppedError struct{ cause error }

func (e *stoppedError) Error() string { return e.cause.Error() }
func (e *stoppedError) Unwrap() error { return e.cause }

// conclude reports a load that has ended. Only a load that stopped early is an error.
func (r *Runner) conclude(counts bulkexec.Counts, err error) error {
	r.rows.end()
	failed, ofRows := errors.AsType[*bulkexec.LoadError](err)
	if ofRows {
		counts = failed.Counts
	}
	r.app.Say("%s", r.describe(counts))
	switch {
	case !ofRows:
		return err
	case failed.Cause != nil:
		return &stoppedError{failed.Cause}
	}
	r.incomplete = true
	return nil
}

// concludeSoFar is conclude for a transaction that stays open.
func (r *Runner) concludeSoFar(err error) error {
	r.rows.flush()
	failed, _ := errors.AsType[*bulkexec.LoadError](err)
	if failed.Cause != nil {
		return &stoppedError{failed.Cause}
	}
	r.app.Say("%s so far", r.describe(failed.Counts))
	return nil
}

// abandon rolls back the user's transaction, which lacks its COMMIT.
func (r *Runner) abandon(ctx context.Context) error {
	if r.progress().InFlight > 0 {
		r.session.Stop(driver.ErrRolledBack)
		r.app.Say(stopping)
	}
	counts, _ := r.session.Rollback(ctx) // Its error only repeats the counts.
	r.rows.end()
	const open = "the transaction begun at %s has no COMMIT, and is rolled back: %s"
	if counts.Written+counts.Unknown == 0 {
		return fmt.Errorf(open, r.begunAt, r.describe(counts))
	}
	return fmt.Errorf(open+"; a CRM cannot undo the rows already written", r.begunAt, r.describe(counts))
}

// describe spells counts. It tells rows that matched no record from those that needed no
// change; where they are rejected instead, each is listed anyway.
func (r *Runner) describe(c bulkexec.Counts) string {
	var before, after string
	if r.session.Client().Config().DryRun {
		before = "dry run, so nothing changes: "
	}
	if c.Missing > c.Rejected {
		missing := min(c.Missing, c.Unchanged)
		c.Unchanged -= missing
		after = fmt.Sprintf(", %d matched no record", missing)
	}
	return before + c.String() + after
}
