package importer

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/bulkexec/journal"
	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/app"
	"github.com/crmbulk/crmbulk/connectors"
)

// journalPath returns the given path, or else that of the user's own journal.
func journalPath(given string) (string, error) {
	if given != "" {
		return given, nil
	}
	return app.StatePath("journal.db")
}

// name is the load's name in the journal.
func (r *run) name() string {
	if r.loadName != "" {
		return r.loadName
	}
	source := r.feed.file.Name
	if r.opts.path != "-" {
		source = absolute(r.opts.path)
	}
	return fmt.Sprintf("%s %s from %s", r.opts.op, r.plan.Table.Name, source)
}

// past is what earlier runs mean for this one.
type past struct {
	key journal.Key
	// joined is not nil if the file holds rows of the load of another.
	joined *origin
	// gone counts the rows that the load has inserted, and the file lacks.
	gone int64
	// journal is nil if the run keeps none.
	journal *journal.Load
	// skips is true if an earlier run has inserted some of the rows.
	skips bool
}

// abandon closes the journal of a load that does not begin.
func (p *past) abandon() {
	if p.journal != nil {
		_ = p.journal.Close(bulkexec.Counts{}, false) // It has nothing to write.
		p.journal = nil
	}
}

// resume opens the journal, and decides whether this run goes on with an earlier one.
func (r *run) resume(ctx context.Context, key journal.Key) (*past, error) {
	p := &past{key: key}
	if r.Emulator != "" {
		return p, nil // Its org is new each time.
	}
	path, err := journalPath(r.journalPath)
	if err != nil {
		return nil, err
	}
	if r.opts.op == connectors.Insert {
		if err := r.join(p, path); err != nil {
			return nil, err
		}
	}
	config := r.client.Config()
	input := sha256.Sum256(fmt.Appendln(nil, r.feed.file.Digest(), r.plan.Table.Name, r.opts.fingerprint(), config.DateOrder, config.TimeZone))
	if p.journal, err = journal.Open(path, p.key, journal.Options{Input: fmt.Sprintf("%x", input)}); err != nil {
		return nil, err
	}
	if earlier, ok := p.journal.Earlier(); ok {
		err = r.follow(ctx, p, earlier)
	}
	if err != nil || r.opts.dryRun {
		p.abandon()
	}
	return p, err
}

func (r *run) follow(ctx context.Context, p *past, earlier journal.Summary) error {
	// The input includes --again, so that the very command that was cut short goes on.
	goesOn := !earlier.Finished && earlier.SameInput
	if r.opts.again && !goesOn {
		return p.journal.Reset()
	}
	when := earlier.Updated.Local().Format(timeLayout)
	if r.opts.op == connectors.Insert {
		c, err := r.compare(ctx, p.journal)
		switch {
		case err != nil:
			return err
		case p.joined != nil:
			if err := p.joined.admit(c, r.feed.file.Name, p.key.Name); err != nil {
				return err
			}
		case c.Shared == 0 && c.Gone > 0 && c.New > 0:
			return p.journal.Reset()
		case c.Gone > 0 && c.New > 0:
			return fmt.Errorf(`%s seems to have been edited since it was imported on %s: it lacks %s that went into the CRM from it or its rejects, and has %s not sent before.
Inserting an edited row would make a second record, so nothing was written. You can
  - change the records with --key COLUMN, or
  - insert only the rows that are really new, from a file of their own, or
  - insert every row once more with --again`, r.feed.file.Name, when, plural(c.Gone, "row"), plural(c.New, "row"))
		}
		if p.skips, p.gone = c.Shared > 0, c.Gone; p.skips && r.opts.dryRun {
			r.Say("A real run would skip %s that an earlier run inserted. This one checks them all.", plural(c.Shared, "row"))
		}
	}
	if (goesOn || p.skips && !earlier.Finished) && !r.opts.dryRun {
		r.Say("Resuming: going on where the run of %s stopped.", when)
	}
	return nil
}

// compare sets the file's rows against those that earlier runs inserted.
func (r *run) compare(ctx context.Context, j *journal.Load) (journal.Comparison, error) {
	var fault error
	c, err := j.Compare(func(yield func(bulkexec.Mark) bool) {
		for e, err := range r.feed.entries() {
			if fault = err; err != nil {
				return
			}
			if e.refusal != nil {
				continue
			}
			// A row with no mark is one that the load will reject.
			if mark, err := r.client.Mark(ctx, r.plan, e.inputs); err == nil && !yield(mark) {
				return
			}
		}
	})
	return c, errors.Join(fault, err)
}
