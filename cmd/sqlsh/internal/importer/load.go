package importer

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/bulkexec/journal"
	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/driver"
)

// ending is what a load leaves for the report.
type ending struct {
	ledger   *ledger
	requests int64
	// counts are the load's, without the rows that it was never given.
	counts bulkexec.Counts
	// stopped is why the load did not run to its end, or nil.
	stopped error
	// journalled means that the same command would go on from here.
	journalled bool
	// The origins are nil, unless the load is an insert with a journal.
	rejectsOrigin, resultsOrigin *origin
	// hasUndo is true if a script was written, and undoFault why it may lack statements.
	hasUndo   bool
	undoFault error
}

var errInterrupted = errors.New("interrupted")

// load sends the rows. An error means that it sent none.
func (r *run) load(ctx context.Context, end *ending) error {
	org, err := r.client.Org(ctx)
	if err != nil {
		return err
	}
	past, err := r.resume(ctx, journal.Key{Org: org.ID, Name: r.name()})
	if err != nil {
		return err
	}
	var options bulkexec.LoadOptions
	var noted *refusalJournal
	if end.journalled = past.journal != nil; end.journalled {
		noted = &refusalJournal{Load: past.journal}
		options.Journal = noted
	}
	var load *driver.Load
	var fault error // of our own files; only the load's callbacks set it
	fail := func(err error) {
		if err != nil && fault == nil {
			fault = err
			load.Stop(err)
		}
	}
	undo, err := r.openUndo(past, org)
	if err != nil {
		past.abandon()
		return err
	} else if undo != nil {
		defer undo.script.close()
		options.BeforeChange = undo.beforeChange
		options.OnProgress = func(bulkexec.Progress) { fail(undo.flush(false)) }
	}
	var inserted int64 // the rows that have a record, or may have
	options.OnOutcome = func(o bulkexec.Outcome) {
		if o.Status.Done() || o.Status == bulkexec.Unknown || o.ID != "" {
			inserted++
		}
		fail(end.ledger.add(&o))
		if undo != nil {
			undo.settled(&o)
		}
	}
	if load, err = r.client.Begin(ctx, options); err != nil {
		past.abandon()
		return err
	}

	ctx, stopListening := r.stopOnSignal(ctx, load)
	defer stopListening()
	stopMeter := r.meter.watch(r.feed.file.Count, load.Progress)
	r.send(ctx, load, noted)
	counts, err := load.Finish(ctx)
	stopMeter()

	end.requests, end.counts = load.Progress().Requests, counts
	if failed, ok := errors.AsType[*bulkexec.LoadError](err); ok {
		err = failed.Cause
	}
	if end.stopped = err; err == nil {
		end.stopped = fault
	}
	if id := r.loadID(past.key); end.journalled && r.opts.op == connectors.Insert {
		end.rejectsOrigin, end.resultsOrigin = &origin{id, past.gone + inserted}, &origin{id, past.gone}
		if end.stopped != nil {
			end.rejectsOrigin.outside, end.resultsOrigin.outside = unfinished, unfinished
		}
	}
	if undo != nil {
		end.hasUndo = true
		end.undoFault = errors.Join(undo.flush(false), undo.script.finish(end.stopped == nil && counts.Unknown+counts.Unsent == 0))
	}
	return nil
}

func (r *run) send(ctx context.Context, load *driver.Load, noted *refusalJournal) {
	for e, err := range r.feed.entries() {
		if err == nil && e.refusal == nil {
			err = load.Add(ctx, r.plan, e.inputs, e.Line)
		} else if err == nil {
			err = noted.refuse(e)
		}
		if err != nil {
			load.Stop(err) // If it has stopped already, the first cause stands.
			return
		}
	}
	load.EndStatement()
}

// stopOnSignal stops the load at the first Ctrl-C, and ends the context at the second.
func (r *run) stopOnSignal(ctx context.Context, load *driver.Load) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		for _, act := range []func(){func() {
			load.Stop(errInterrupted)
			r.Say("Stopping once the requests in flight have finished. Ctrl-C again stops at once.")
		}, cancel} {
			select {
			case <-signals:
				act()
			case <-ctx.Done():
				return
			}
		}
	}()
	return ctx, func() {
		signal.Stop(signals)
		cancel()
	}
}

// openUndo returns nil if no script is wanted. A finished script is taken up again only
// by a run that skips the rows which it covers, or brings their load's rejects.
func (r *run) openUndo(p *past, org connectors.Org) (*undo, error) {
	key := p.key
	if r.opts.undo == "" || r.opts.dryRun {
		return nil, nil
	}
	id := sha256.Sum256(fmt.Appendf(nil, "%q %q", key.Org, key.Name))
	about := fmt.Sprintf("Reverses %q in %q. Run it with sqlsh -f.", key.Name, org.Name)
	s, err := openScript(r.opts.undo, fmt.Sprintf("%x", id[:8]), about, p.skips || p.joined != nil)
	if err != nil {
		return nil, fmt.Errorf("--undo: %w", err)
	}
	if p.skips && !s.continued {
		r.Say("%s will reverse only this run, not the rows that earlier runs inserted.", r.opts.undo)
	}
	return newUndo(s, r.plan.Table)
}
