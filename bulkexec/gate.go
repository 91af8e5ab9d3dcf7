package bulkexec

import (
	"context"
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
	// A request that has not left is turned back if one of its loads has stopped,
	// or if the concurrency has been halved since it got its slot. The goroutine
	// that sends it sets both, under the executor's mutex.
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
	e.mu.Lock()
	if err == nil && time.Since(c.sent) > time.Second {
		c.sent = time.Now()
		noteIntents(c)
	}
	g.turnedBack = g.wanted.Err() != nil || e.gov.Round() != c.round
	g.left = !g.turnedBack
	e.mu.Unlock()
	if g.turnedBack {
		if err == nil {
			done(connectors.Usage{})
		}
		return nil, &connectors.Fault{Kind: connectors.Unavailable, Message: "the request was withdrawn before it left"}
	}
	return done, err
}

// withdraw turns back the requests with rows of a stopped load that have not
// left, and returns those rows. The rows of other loads go back to their lanes.
func (l *Load) withdraw() (rows []*row) {
	for c := range l.e.requests {
		if c.gate != nil && c.gate.left {
			continue
		}
		before := len(rows)
		for _, r := range c.rows {
			if r.load == l {
				rows = append(rows, r)
			}
		}
		if c.gate != nil && len(rows) > before { // without a gate, intend drops them
			c.gate.withdraw()
		}
	}
	return rows
}
