package script

import (
	"context"
	"errors"
	"iter"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/crmbulk/crmbulk/bulkexec"
)

var errInterrupted = errors.New("interrupted")

const (
	progressInterval = 5 * time.Second
	stopping         = "Stopping once the requests in flight have finished. Ctrl-C now stops at once."
)

// guarded runs work, and tells of a long load's progress meanwhile. The first Ctrl-C ends
// work's context. The second ends r.patience, under which requests in flight are awaited.
func (r *Runner) guarded(ctx context.Context, work func(context.Context) error) error {
	hard, endHard := context.WithCancel(ctx)
	soft, endSoft := context.WithCancel(hard)
	r.patience = hard
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(signals)

	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer endHard()
	watcher.Go(func() {
		said := r.progress().Counts
		for ticks := time.Tick(progressInterval); hard.Err() == nil; {
			select {
			case <-hard.Done():
			case <-ticks:
				said = r.sayProgress(said)
			case <-signals:
				if soft.Err() != nil {
					endHard()
				}
				endSoft()
			}
		}
	})
	defer endSoft()
	return work(soft)
}

func (r *Runner) sayProgress(said bulkexec.Counts) bulkexec.Counts {
	p, running := r.session.Progress()
	if running && p.Counts != said && p.InFlight > 0 {
		r.app.Say("%s so far", r.describe(p.Counts))
	}
	return p.Counts
}

// finishing returns the context for a call that ends a load. If that context ended with
// ctx, the requests in flight would have no known outcome. So the load stops instead.
func (r *Runner) finishing(ctx context.Context) (_ context.Context, release func()) {
	patient, cancel := context.WithCancel(r.patience)
	stop := func() {
		if !r.session.Stop(errInterrupted) {
			cancel()
		} else if r.progress().InFlight > 0 {
			r.app.Say(stopping)
		}
	}
	if ctx.Err() != nil {
		stop()
		return patient, cancel
	}
	forget := context.AfterFunc(ctx, stop)
	return patient, func() {
		forget()
		cancel()
	}
}

// until ends rows early, once ctx has ended.
func until(ctx context.Context, rows iter.Seq2[[]any, error]) iter.Seq2[[]any, error] {
	return func(yield func([]any, error) bool) {
		for row, err := range rows {
			if err == nil {
				err = ctx.Err()
			}
			if !yield(row, err) || err != nil {
				return
			}
		}
	}
}
