package bulkexec

import (
	"cmp"
	"slices"
	"sync"

	"github.com/crmbulk/crmbulk/connectors"
)

// packing is the memory of a request, which serves for one after another.
type packing struct {
	rows    []connectors.Row
	fields  []connectors.Field
	keys    []connectors.Value
	touched byte // see packed.Values.Touch
}

var packings = sync.Pool{New: func() any { return new(packing) }}

// release gives up the packing, which must not keep its last rows' values in memory.
func (p *packing) release() {
	clear(p.rows[:cap(p.rows)])
	clear(p.fields[:cap(p.fields)])
	clear(p.keys[:cap(p.keys)])
	packings.Put(p)
}

// packRow returns a row that is being sent, with its values from disk if need be.
// It reuses the memory of spare, and does not need the mutex. After an error the
// row is blank.
func (e *Executor) packRow(r *row, spare connectors.Row) (_ connectors.Row, err error) {
	f := r.form
	if f.values, err = e.loadValues(r); err != nil {
		return connectors.Row{Key: make([]connectors.Value, len(r.plan.match))}, err
	}
	_, _, wire, _, _ := e.request(r, r.plan.fields, &f, spare) // route has seen it succeed
	return wire, nil
}

// pack builds the request for a chunk. It does not need the mutex.
func (e *Executor) pack(c *chunk, p *packing) (*connectors.Request, error) {
	var width, keyWidth int
	for _, r := range c.rows {
		width, keyWidth = width+len(r.plan.fields), keyWidth+len(r.plan.match)
		p.touched += r.values.Touch()
	}
	p.rows, p.fields, p.keys = slices.Grow(p.rows[:0], len(c.rows)), slices.Grow(p.fields[:0], width), slices.Grow(p.keys[:0], keyWidth)
	fields, keys := p.fields[:width], p.keys[:keyWidth]
	for _, r := range c.rows {
		n, k := len(r.plan.fields), len(r.plan.match)
		row, err := e.packRow(r, connectors.Row{Fields: fields[:0:n], Key: keys[:0:k]})
		if err != nil {
			return nil, err
		}
		p.rows, fields, keys = append(p.rows, row), fields[n:], keys[k:]
	}
	return &connectors.Request{Table: c.set.table, Op: c.set.op, Step: c.set.step, Key: c.key, Method: *c.method, Rows: p.rows}, nil
}

// withRows is pack for a job. It gives the rows to use, which must not wait, one
// at a time. Jobs take turns, so that only one has its frozen rows in memory.
func withRows[T any](e *Executor, c *chunk, use func(*connectors.JobRows) (T, error)) (T, error) {
	e.jobTurn <- struct{}{}
	defer func() { <-e.jobTurn }()
	e.locking(func() { e.thaw(c) })
	var last connectors.Row
	var unread error
	result, err := use(&connectors.JobRows{Table: c.set.table, Op: c.set.op, Key: c.key, Count: len(c.rows), Row: func(i int) connectors.Row {
		var err error
		last, err = e.packRow(c.rows[i], last)
		unread = cmp.Or(unread, err)
		return last
	}})
	return result, cmp.Or(unread, err)
}
