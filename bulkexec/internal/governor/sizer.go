package governor

import (
	"math"

	"github.com/crmbulk/crmbulk/connectors"
)

// Sizer chooses the size and the method of the requests for one kind of write
// to one table.
type Sizer struct {
	// shrunk is the size since a request proved too slow or too large, and
	// failed the size of that request. Both are zero until then.
	shrunk, failed int
	successes      int
	// rows and bad count recent first attempts, and those that were refused.
	rows, bad float64
}

// Rows returns the size of a request whose usual size is given.
func (s *Sizer) Rows(usual int) int {
	if s.shrunk == 0 {
		return usual
	}
	return min(s.shrunk, usual)
}

// TooLarge notes that a request of so many rows timed out or was too large.
func (s *Sizer) TooLarge(rows int) {
	if half := max(1, rows/2); s.shrunk == 0 || half < s.shrunk {
		s.shrunk, s.failed, s.successes = half, rows, 0
	}
}

// Succeeded notes a request that was answered. A shrunk size grows back by a
// quarter after twenty of them, and ten times more slowly near the size that
// failed, since each new failure costs a whole time-out.
func (s *Sizer) Succeeded() {
	if s.shrunk == 0 {
		return
	}
	next, needed := s.shrunk+max(1, s.shrunk/4), 20
	if next*4 > s.failed*3 {
		needed = 200
	}
	if s.successes++; s.successes >= needed {
		s.shrunk, s.successes = min(next, math.MaxInt32), 0
	}
}

// Observe counts rows on their first attempt, and how many the service refused.
func (s *Sizer) Observe(rows, bad int) {
	const memory = 2000 // rows
	fade := math.Exp(-float64(rows) / memory)
	s.rows, s.bad = s.rows*fade+float64(rows), s.bad*fade+float64(bad)
}

// Trial bounds the size of all-or-nothing requests while little is known of the
// rows, where failing costs more than succeeding saves. The bound grows with
// the rows that have been tried.
func (s *Sizer) Trial(fast, careful connectors.Method, most int) int {
	if 2*fast.PerRow <= careful.PerRow {
		return most
	}
	return min(most, max(20, int(s.rows/2)))
}

// Atomic returns the best size, up to most, for requests by a fast
// all-or-nothing method whose failures are sent again by a careful one. It
// returns zero when so many rows are bad that the careful method is cheaper.
//
// A request of n rows fails with probability 1 − (1 − p)ⁿ, so a row costs
//
//	fast.Fixed/n + fast.PerRow + (1 − (1 − p)ⁿ) × the careful cost of a row
func (s *Sizer) Atomic(fast, careful connectors.Method, most int) int {
	if s.bad < 0.1 {
		return most
	}
	good := 1 - min(s.bad/s.rows, 1)
	again := careful.PerRow.Seconds() + careful.Fixed.Seconds()/float64(most)
	best, least := 0, again
	for n := most; n >= 2; n -= 1 + n/8 {
		cost := fast.Fixed.Seconds()/float64(n) + fast.PerRow.Seconds() + (1-math.Pow(good, float64(n)))*again
		if cost < least {
			best, least = n, cost
		}
	}
	return best
}
