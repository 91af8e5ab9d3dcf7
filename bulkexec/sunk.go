package bulkexec

import (
	"slices"

	"github.com/crmbulk/crmbulk/connectors"
)

// sunk finds the bad rows of a request that failed whole, and writes the rest.
// It tries the rows that the fault points to apart from the others, and without
// any it divides the request. Where a careful method answers row by row, that
// takes over as soon as dividing would cost more.
func (e *Executor) sunk(c *chunk, f *connectors.Fault) {
	hasCareful := c.careful != nil && c.method != c.careful
	c.set.sizer.Observe(len(c.rows)/2, 1)
	apart := len(f.Suspects) > 0 && len(f.Suspects) <= len(c.rows)/2 && (c.group == 0 || !hasCareful)
	part := ceilDiv(len(c.rows), 2)
	if hasCareful {
		part = e.cheaperParts(c)
	}
	first := e.groups + 1
	e.groups += len(c.rows)
	for i, r := range c.rows {
		h := r.history()
		suspect := apart && slices.Contains(f.Suspects, i)
		switch {
		case suspect && hasCareful, !apart && part == 0:
			h.careful = true
		case suspect:
			h.group = first + 1
		case apart:
			h.group = first
		default:
			h.group = first + i/part
		}
		e.reroute(r)
	}
}

// cheaperParts returns a size at which a failed request's rows are quicker to
// send by the same method again than by the careful one, or zero.
func (e *Executor) cheaperParts(c *chunk) int {
	if c.group != 0 || !e.pace.slow(c.method, len(c.rows)) {
		return 0
	}
	best := c.set.sizer.Atomic(*c.method, *c.careful, len(c.rows))
	if best == 0 || 4*best > len(c.rows) {
		return 0
	}
	return ceilDiv(len(c.rows), len(c.rows)/best)
}
