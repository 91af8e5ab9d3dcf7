package bulkexec

import "slices"

// frozen holds rows of a running job. To hide the wait before each job, over a
// hundred thousand rows must be in jobs at once, and nothing happens to them
// until theirs ends. So their values go to disk, and the rest into a few bytes.
// They keep their claims, and their place in the census.
type frozen struct {
	codec
	rows  []byte // in the order of their numbers
	count int
}

// size counts a chunk's rows, frozen or not.
func (c *chunk) size() int { return len(c.rows) + c.frozen.count }

// freeze takes a job's rows out of the chunk and the load's list. The first
// stays, so that whoever waits for any of them waits for it.
func (e *Executor) freeze(c *chunk) {
	l, f := c.rows[0].load, &c.frozen
	if l.cause != nil {
		return // its rows may have left the list
	}
	slices.SortFunc(c.rows, byNumber)
	rest := []*row{c.rows[0]}
	for _, r := range c.rows[1:] {
		if r.plain() && !r.spooled.Valid() {
			e.putAway(r)
		}
		if !r.plain() || !r.spooled.Valid() {
			rest = append(rest, r)
			continue
		}
		l.unlink(r)
		if f.rows = f.write(f.rows, r); f.count == 0 {
			f.rows = slices.Grow(f.rows, (len(f.rows)+2)*len(c.rows))
		}
		f.count++
	}
	c.rows = rest
	e.spooledRows -= f.count
	e.frozen[c] = true
}

// thaw undoes freeze, if the chunk needs it.
func (e *Executor) thaw(c *chunk) {
	if !e.frozen[c] {
		return
	}
	f, before := &c.frozen, c.rows[0]
	l := before.load
	c.rows = slices.Grow(c.rows, f.count)
	for range f.count {
		r := &row{load: l}
		f.rows = f.read(f.rows, r)
		for before.next != nil && before.next.number < r.number {
			before = before.next
		}
		l.link(before, r)
		c.rows, before = append(c.rows, r), r
	}
	slices.SortFunc(c.rows, byNumber)
	e.spooledRows += f.count
	c.frozen = frozen{}
	delete(e.frozen, c)
}
