package bulkexec

import (
	"slices"

	"github.com/crmbulk/crmbulk/bulkexec/internal/spool"
	"github.com/crmbulk/crmbulk/connectors"
)

// frozen holds rows of a running job. To hide the wait before each job, over a
// hundred thousand rows must be in jobs at once, and nothing happens to them
// until theirs ends. So they lie on disk, and only their claims stay in memory.
type frozen struct {
	codec
	rows  spool.Ref // in the order of their numbers
	count int
}

// freeze takes a job's rows out of the chunk and the load's list. The first
// stays, so that whoever waits for any of them waits for it, and keeps its values
// to serve as the table's witness. If the disk fails they all stay, which only
// lets fewer jobs run.
func (e *Executor) freeze(c *chunk) {
	l, f := c.rows[0].load, new(frozen)
	if l.cause != nil {
		return // its rows may have left the list
	}
	slices.SortFunc(c.rows, byNumber)
	stays := func(r *row) bool { return r == c.rows[0] || !r.plain() || !r.spooled.Valid() }
	var rest []*row
	data := make([]byte, 0, 64*len(c.rows))
	for _, r := range c.rows {
		if r != c.rows[0] && r.plain() && !r.spooled.Valid() {
			e.putAway(r)
		}
		if stays(r) {
			rest = append(rest, r)
		} else {
			data = f.write(data, r)
		}
	}
	var err error
	if f.rows, err = e.spool.Put(string(data)); err != nil {
		return
	}
	for _, r := range c.rows {
		if !stays(r) {
			l.unlink(r)
		}
	}
	f.count, c.rows, e.frozen[c] = len(c.rows)-len(rest), rest, f
	e.spooledRows -= f.count
}

// thaw undoes freeze, if the chunk needs it.
func (e *Executor) thaw(c *chunk) {
	f := e.frozen[c]
	if f == nil {
		return
	}
	before := c.rows[0]
	delete(e.frozen, c)
	kept, err := e.spool.Get(f.rows)
	if e.spool.Drop(f.rows); err != nil {
		e.lose(before, f.count, err)
		return
	}
	l, data := before.load, []byte(kept)
	c.rows = slices.Grow(c.rows, f.count)
	for range f.count {
		r := &row{load: l}
		data = f.read(data, r)
		for before.next != nil && before.next.number < r.number {
			before = before.next
		}
		l.link(before, r)
		c.rows, before = append(c.rows, r), r
	}
	slices.SortFunc(c.rows, byNumber)
	e.spooledRows += f.count
}

// lose gives up on frozen rows that cannot be read, whose job has the row first.
// Their claims can never be released, so no load can run after that.
func (e *Executor) lose(first *row, count int, err error) {
	e.halt(err)
	for range count {
		first.load.report(&row{plan: first.plan}, Unknown, &connectors.Fault{Message: "the row was in a job: " + err.Error()})
	}
	e.in[sending] -= count
	first.load.in[sending] -= count
}
