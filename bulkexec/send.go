package bulkexec

import (
	"slices"
	"sync"
	"time"

	"github.com/crmbulk/crmbulk/bulkexec/internal/packed"
	"github.com/crmbulk/crmbulk/connectors"
)

// send makes a chunk's request, and acts on the answer.
func (e *Executor) send(c *chunk) {
	table := c.rows[0].plan.state
	e.mu.Lock()
	e.intend(c)
	forms, err := e.forms(c)
	g := e.newGate(c)
	defer g.withdraw()
	e.mu.Unlock()

	var results []connectors.Result
	if err == nil && len(forms) > 0 {
		buf := fieldBuffers.Get().(*[]connectors.Field)
		results, err = e.conn.Send(connectors.WithMeter(e.ctx, g), e.pack(c, forms, buf))
		clear(*buf)
		fieldBuffers.Put(buf)
	}
	e.locking(func() {
		e.inFlight--
		delete(e.requests, c)
		if g.turnedBack {
			delete(table.chunks, c)
			for _, r := range c.rows {
				e.lock(r, false)
				e.reroute(r)
			}
			return
		}
		if len(forms) > 0 && (err == nil || blames(connectors.AsFault(err))) {
			e.pace.observe(c.method, len(forms), time.Since(c.sent))
		}
		e.gather(c)
		e.answered(table, c, results, err)
	})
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

// forms returns the chunk's rows with their values, from disk if need be.
func (e *Executor) forms(c *chunk) ([]form, error) {
	forms := make([]form, len(c.rows))
	for i, r := range c.rows {
		if forms[i] = r.form; r.spooled.Valid() {
			values, err := e.spool.Get(r.spooled)
			if err != nil {
				return nil, &connectors.Fault{Kind: connectors.Denied, Message: err.Error(), Err: err}
			}
			forms[i].values = packed.Values(values)
		}
	}
	return forms, nil
}

var fieldBuffers = sync.Pool{New: func() any { return new([]connectors.Field) }}

// pack builds the request for a chunk, with its fields in buf. It does not need
// the mutex.
func (e *Executor) pack(c *chunk, forms []form, buf *[]connectors.Field) *connectors.Request {
	req := &connectors.Request{Table: c.set.table, Op: c.set.op, Step: c.set.step, Key: c.key, Method: *c.method, Rows: make([]connectors.Row, len(forms))}
	width := 0
	for _, r := range c.rows {
		width += len(r.plan.fields)
	}
	*buf = slices.Grow((*buf)[:0], width)[:width]
	fields := *buf
	for i, r := range c.rows {
		n := len(r.plan.fields)
		_, _, req.Rows[i], _, _ = e.request(r, &forms[i], connectors.Row{Fields: fields[:0:n]}) // route has seen it succeed
		fields = fields[n:]
	}
	return req
}
