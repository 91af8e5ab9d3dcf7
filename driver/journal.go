package driver

import (
	"context"
	"sync"
	"time"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/bulkexec/journal"
)

// journals opens the journal of the settings, for one load at a time.
type journals struct {
	client *Client
	turn   chan struct{} // full while a load has the journal
	org    string        // guarded by turn
}

func newJournals(c *Client) *journals { return &journals{client: c, turn: make(chan struct{}, 1)} }

func (j *journals) open(ctx context.Context) (_ bulkexec.Journal, err error) {
	if err := j.awaitTurn(ctx); err != nil {
		return nil, err
	}
	release := sync.OnceFunc(func() { <-j.turn })
	defer func() {
		if err != nil {
			release()
		}
	}()
	if j.org == "" {
		org, err := j.client.Org(ctx)
		if err != nil {
			return nil, err
		}
		j.org = org.ID
	}
	opened, err := journal.Open(j.client.cfg.Journal, journal.Key{Org: j.org, Name: j.client.cfg.LoadName}, journal.Options{})
	if err != nil {
		return nil, err
	}
	return heldJournal{opened, release}, nil
}

func (j *journals) awaitTurn(ctx context.Context) error {
	const longWait = 10 // seconds
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for waited := 1; ; waited++ {
		select {
		case j.turn <- struct{}{}:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-tick.C:
		}
		if waited == longWait {
			j.client.log.Warn("waiting for another load of the same Load Name to end; is a transaction still open?", "name", j.client.cfg.LoadName)
		}
		// The buffer may have taken the turn, and would never give it up unasked.
		if err := j.client.buffer.settle(ctx); err != nil {
			return err
		}
		if err := j.client.writable(); err != nil {
			return err
		}
	}
}

// heldJournal passes the turn on when its load closes it.
type heldJournal struct {
	bulkexec.Journal
	release func()
}

func (h heldJournal) Close(counts bulkexec.Counts, finished bool) error {
	defer h.release()
	return h.Journal.Close(counts, finished)
}
