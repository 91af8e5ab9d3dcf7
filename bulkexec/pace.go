package bulkexec

import (
	"time"

	"github.com/crmbulk/crmbulk/bulkexec/internal/governor"
	"github.com/crmbulk/crmbulk/connectors"
)

// worthSplitting is how long a full request must take before smaller ones are
// worth their calls.
const worthSplitting = 2 * time.Second

// longestGathering bounds the pause of gather.
const longestGathering = 10 * time.Millisecond

// pace is how long requests have lately taken.
type pace struct {
	known bool
	// slowness is the time taken over the time that their methods estimate.
	slowness float64
	perRow   time.Duration
}

func (p *pace) observe(m *connectors.Method, rows int, took time.Duration) {
	slowness, perRow := float64(took)/float64(max(duration(m, rows), 1)), took/time.Duration(rows)
	if !p.known {
		*p = pace{true, slowness, perRow}
	}
	p.slowness += (slowness - p.slowness) / 4
	p.perRow += (perRow - p.perRow) / 8
}

func (p *pace) expected(m *connectors.Method, rows int) time.Duration {
	return time.Duration(float64(duration(m, rows)) * p.slowness)
}

// slow reports whether a request of so many rows is known to be worth splitting.
func (p *pace) slow(m *connectors.Method, rows int) bool {
	return p.expected(m, rows) >= worthSplitting
}

// workLeft estimates how long all rows would take in one slot. While more rows
// may come it is zero, or Endless if a burst could not clear those in hand.
func (e *Executor) workLeft() time.Duration {
	if e.service.Budget.Time == 0 {
		return 0
	}
	work := time.Duration(e.memoryRows) * e.pace.perRow
	for l := range e.loads {
		if l.first == nil || l.urgent() {
			continue
		}
		if e.memoryRows >= maxMemoryRows/2 && work > e.service.Budget.Time/4 {
			return governor.Endless
		}
		return 0
	}
	return work
}

// halfOverhead is the smallest request that is not mostly overhead.
func halfOverhead(m *connectors.Method) int { return int(m.Fixed / max(m.PerRow, 1)) }

// fewestRows is the smallest request that one load is split into.
func fewestRows(m *connectors.Method) int { return max(10, halfOverhead(m)) }

// share returns the size, up to full, of a lane's next request when its load has
// no more rows to add. It spreads a small load over the slots, and sizes the
// last requests of a slow one so that they all end together.
func (e *Executor) share(ln *lane, m *connectors.Method, full int) int {
	even := max(ceilDiv(ln.load.burst, e.limit), ceilDiv(e.in[ready], e.freeSlots()))
	if e.pace.slow(m, full) {
		even = ceilDiv(e.backlog(m), e.limit)
	}
	rows, fewest := e.rowsLike(ln), fewestRows(m)
	if rows > ln.rows { // callers come back for more, so no request should hold most of them
		even, fewest = min(even, ceilDiv(e.in[ready]+e.in[sending], e.limit)), halfOverhead(m)
	}
	if even = max(even, fewest); rows < even+fewest/2 {
		return full // rather than leave a few rows over
	}
	return min(even, full)
}

// rowsLike counts the rows, of any load, that could share a lane's requests.
func (e *Executor) rowsLike(ln *lane) (rows int) {
	for _, other := range e.lanes {
		if other.laneKey == ln.laneKey {
			rows += other.rows
		}
	}
	return rows
}

// gather holds back short requests for a moment after an answer, while several
// loads run. Its callers come back one by one with their next rows, and would
// otherwise spend the free slots and the rate limit on a row each.
func (e *Executor) gather(c *chunk) {
	if len(e.loads) < 2 || !e.opts.adaptive() {
		return
	}
	e.gathering++
	e.after(min(time.Since(c.sent)/100, longestGathering), func() { e.gathering-- })
}

// backlog returns the work that is left, counted in rows of a method.
func (e *Executor) backlog(m *connectors.Method) int {
	rows := float64(e.in[waiting] + e.in[queued] + e.in[blocked] + e.in[resolving] + e.in[ready])
	now := time.Now()
	for c := range e.requests {
		left := e.pace.expected(c.method, len(c.rows)) - now.Sub(c.sent)
		rows += float64(max(left, 0)) / e.pace.slowness / float64(max(m.PerRow, 1))
	}
	return int(rows)
}
