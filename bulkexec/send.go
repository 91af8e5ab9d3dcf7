package bulkexec

import (
	"slices"
	"time"

	"github.com/crmbulk/crmbulk/connectors"
)

// sendOn sends a chunk, and then whichever chunk takes its slot, and so on. That
// spares a goroutine for each request, and lets one journal commit hold both the
// outcomes of a request and the intents of the next.
func (e *Executor) sendOn(c *chunk) {
	p := packings.Get().(*packing)
	defer p.release()
	e.mu.Lock()
	defer e.mu.Unlock()
	for c != nil {
		e.send(c, p)
		e.relaying = true
		e.pump()
		c, e.relay, e.relaying = e.relay, nil, false
	}
}

// send makes a chunk's request, and acts on the answer. The caller holds the mutex.
func (e *Executor) send(c *chunk, p *packing) {
	table := c.rows[0].plan.state
	e.intend(c)
	g := e.newGate(c)
	defer g.withdraw()
	var results []connectors.Result
	var err error
	if len(c.rows) > 0 {
		e.unlocked(func() {
			var req *connectors.Request
			if req, err = e.pack(c, p); err == nil {
				results, err = e.conn.Send(connectors.WithMeter(e.ctx, g), req)
			}
		})
	}
	e.inFlight--
	delete(e.requests, c)
	e.land(table, c)
	if g.turnedBack {
		for _, r := range c.rows {
			e.reroute(r)
		}
		return
	}
	if len(c.rows) > 0 && (err == nil || blames(connectors.AsFault(err))) {
		e.pace.observe(c.method, len(c.rows), time.Since(c.sent))
	}
	e.gather(c)
	e.answered(table, c, results, err)
}

// noteIntents makes it durable, in their loads' journals, that a chunk's rows
// are about to be sent.
func noteIntents(c *chunk) {
	var journalled []*Load
	for _, r := range c.rows {
		if l := r.load; r.journal != nil && r.step == 0 && l.cause == nil {
			l.noteIntent(r, c)
			if !slices.Contains(journalled, l) {
				journalled = append(journalled, l)
			}
		}
	}
	for _, l := range journalled {
		l.writeNotes()
	}
}

// intend notes a chunk's intents, and drops the rows whose loads have stopped.
func (e *Executor) intend(c *chunk) {
	noteIntents(c)
	var dropped []*row
	c.rows = slices.DeleteFunc(c.rows, func(r *row) bool {
		if r.load.cause != nil {
			dropped = append(dropped, r)
		}
		return r.load.cause != nil
	})
	for _, r := range dropped {
		e.lock(r, false)
		e.giveUp(r, r.load.stopFault())
	}
	for _, r := range c.rows {
		e.lock(r, true) // a dropped row may have shared a parent
	}
}
