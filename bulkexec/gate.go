package bulkexec

import (
	"context"
	"slices"
	"time"

	"github.com/crmbulk/crmbulk/connectors"
)

// gate is the connectors.Meter of one write request. The request may wait in the
// governor for minutes. Until it has left, it can be withdrawn, and when it
// leaves late the journal learns the true time, from which Settle Time counts.
type gate struct {
	e        *Executor
	chunk    *chunk
	wanted   context.Context
	withdraw context.CancelFunc
	// A request that has not left is turned back if its loads have stopped, or
	// if the concurrency has been halved since it got its slot.
	left, turnedBack bool
}

func (e *Executor) newGate(c *chunk) *gate {
	c.gate = &gate{e: e, chunk: c}
	c.gate.wanted, c.gate.withdraw = context.WithCancel(e.ctx)
	return c.gate
}

// Admit implements connectors.Meter. Any further calls of the same Send belong
// to a write that has begun, so they are never withdrawn.
func (g *gate) Admit(ctx context.Context, call connectors.Call) (func(connectors.Usage), error) {
	e, c := g.e, g.chunk
	if g.left {
		return e.gov.Admit(ctx, call)
	}
	done, err := e.gov.Admit(g.wanted, call)
	if err == nil && time.Since(c.sent) > time.Second {
		e.locking(func() {
			c.sent = time.Now()
			noteIntents(c)
		})
	}
	if g.turnedBack = g.wanted.Err() != nil || e.gov.Round() != c.round; g.turnedBack {
		if err == nil {
			done(connectors.Usage{})
		}
		return nil, &connectors.Fault{Kind: connectors.Unavailable, Message: "the request was withdrawn before it left"}
	}
	g.left = true
	return done, err
}

// withdrawUnwanted withdraws the waiting requests whose loads have all stopped.
func (e *Executor) withdrawUnwanted() {
	for c := range e.requests {
		if c.gate != nil && !slices.ContainsFunc(c.rows, func(r *row) bool { return r.load.cause == nil }) {
			c.gate.withdraw()
		}
	}
}
