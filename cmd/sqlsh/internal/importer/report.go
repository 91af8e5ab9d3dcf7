package importer

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/app"
	"github.com/crmbulk/crmbulk/connectors"
)

// tally is the sum of every row's outcome.
type tally struct {
	bulkexec.Counts
	causes causes
}

// report writes the rejects and results, tells what happened, and returns the exit status.
func (r *run) report(end *ending) error {
	var t tally
	if r.rejects != nil {
		r.rejects.begin(end.rejectsOrigin)
	}
	if r.results != nil {
		r.results.begin(end.resultsOrigin)
	}
	fault := r.collect(end, &t)
	for _, w := range []*rowFile{r.rejects, r.results} {
		if w != nil {
			fault = errors.Join(fault, w.finish())
		}
	}
	elapsed := time.Since(r.started)
	r.summarize(end, &t, elapsed)
	if fault == nil {
		r.nameFiles(end)
	}
	if r.opts.json {
		_, err := fmt.Fprintf(r.Stdout, `{"written":%d,"unchanged":%d,"skipped":%d,"rejected":%d,"unknown":%d,"unsent":%d,"requests":%d,"seconds":%.3f}`+"\n",
			t.Written, t.Unchanged, t.Skipped, t.Rejected, t.Unknown, t.Unsent, end.requests, elapsed.Seconds())
		fault = errors.Join(fault, err)
	}
	if end.stopped != nil {
		advice := ""
		if end.journalled && errors.Is(end.stopped, bulkexec.ErrTooManyErrors) {
			advice = "\nMax Errors is a setting of the connection string. The same command then goes on where it stopped."
		} else if end.journalled {
			advice = "\nRun the same command again to go on where it stopped."
		}
		fault = errors.Join(fault, fmt.Errorf("the import stopped: %w%s", end.stopped, advice))
	}
	if fault = errors.Join(end.undoFault, fault); fault == nil && t.Failed() > 0 {
		return &app.ExitError{Status: app.ExitIncomplete}
	}
	return fault
}

// collect joins each row of the file to its outcome. It counts them all even if the
// rejects cannot be saved.
func (r *run) collect(end *ending, t *tally) (unsaved error) {
	if t.Counts = end.counts; r.results == nil && t.Failed() == 0 && t.Total() == r.feed.file.Count {
		return nil // There is no row to list.
	}
	t.Counts = bulkexec.Counts{}
	counters := map[bulkexec.Status]*int64{
		bulkexec.Written: &t.Written, bulkexec.Unchanged: &t.Unchanged, bulkexec.Skipped: &t.Skipped,
		bulkexec.Rejected: &t.Rejected, bulkexec.Unknown: &t.Unknown, bulkexec.Unsent: &t.Unsent,
	}
	var o bulkexec.Outcome
	fed := int64(0)
	for e, err := range r.feed.entries() {
		if err == nil && e.refusal != nil {
			o = bulkexec.Outcome{Status: bulkexec.Rejected, Column: e.refusal.Column, Code: e.refusal.Code, Message: e.refusal.Message}
		} else if err == nil {
			fed++
			o, err = end.ledger.get(fed)
		}
		if err != nil {
			return err
		}
		*counters[o.Status]++
		if r.results != nil {
			r.results.add(e.Row, &o)
		}
		// The unsent rows of a load that stopped need no correction: the next run sends them.
		if o.Status.Done() || o.Status == bulkexec.Unsent && end.stopped != nil {
			continue
		}
		t.causes.add(e.Line, &o)
		// An unknown row may be in the CRM, and importing it again would double it.
		if o.Status == bulkexec.Unknown {
			continue
		}
		if r.rejects == nil && unsaved == nil {
			if r.rejects, unsaved = createRejects(r.feed); unsaved == nil {
				r.rejects.begin(end.rejectsOrigin)
			}
		}
		if r.rejects != nil {
			r.rejects.add(e.Row, &o)
		}
	}
	return unsaved
}

func (r *run) summarize(end *ending, t *tally, elapsed time.Duration) {
	counts := t.String()
	if r.opts.op == connectors.Delete {
		counts = strings.Replace(counts, "written", "deleted", 1)
	}
	if r.opts.dryRun {
		if r.opts.op != connectors.Delete {
			counts = fmt.Sprintf("%d created, %d updated", end.counts.Created, t.Written-end.counts.Created) + strings.TrimPrefix(counts, fmt.Sprintf("%d written", t.Written))
		}
		r.Say("Dry run of %s: nothing was written. A real run would have %s.", r.plan.Table.Name, counts)
	} else {
		r.Say("%s: %s in %.1f s, with %s.", r.plan.Table.Name, counts, elapsed.Seconds(), plural(end.requests, "request"))
	}
	if t.Skipped > 0 {
		r.Say("  %d skipped, as an earlier run wrote them; --again sends them once more", t.Skipped)
	}
	for _, line := range t.causes.lines() {
		r.Say("%s", app.Safe(line))
	}
	if t.Unknown > 0 {
		r.Say("Unknown rows may be in the CRM, so they are not among the rejects. Look for them there before you send them again.")
	}
}

func (r *run) nameFiles(end *ending) {
	if r.rejects != nil && r.rejects.rows > 0 {
		advice := " Correct that file, and import it with the same options."
		if end.stopped != nil && end.journalled {
			advice = " The next run tries them again."
		}
		r.Say("Saved %s, with the reasons, in %s.%s", plural(r.rejects.rows, "row"), r.rejects.out.Name(), advice)
	}
	if r.results != nil {
		r.Say("Saved each row's outcome and id in %s.", r.opts.results)
	}
	if end.hasUndo && end.undoFault == nil {
		r.Say("To reverse the import: sqlsh -f %s", r.opts.undo)
	}
}

func plural(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
