package governor

import (
	"math"
	"time"

	"github.com/crmbulk/crmbulk/connectors"
)

// Budget spends a sliding allowance of execution time without running dry.
//
// With n requests in flight, a load spends n seconds a second. More requests
// write more rows, but each row costs more, so the best long-run pace spends
// the allowance exactly as fast as it comes back. The pace is the largest n
// for which, at every horizon h up to the end of the work,
//
//	n × h ≤ what is left + what our own requests give back within h
//
// While three quarters are left there is no limit, so that a short load
// bursts. What is left comes from the service's replies where they tell it,
// which accounts for other clients, and from our own spending otherwise.
type Budget struct {
	stated  connectors.Budget
	charges []charge // oldest first

	// told is true once a reply has said what is left. Then size is the most
	// that was ever left on one server, and left the smoothed latest figure.
	told       bool
	size, left float64
	// firstTold and toldAt are the times of the first and the latest figure.
	firstTold, toldAt time.Time
	// servers is how many such allowances our requests are spread over.
	servers float64
	// calmSince is when servers was last tried or corrected, while not told.
	calmSince time.Time
}

type charge struct {
	at      time.Time
	seconds float64
}

const (
	burstShare   = 0.75 // of the allowance must be left for a burst
	reserveShare = 0.03 // is never planned for
	horizons     = 30
)

// NewBudget returns the Budget of a service that states this allowance.
func NewBudget(stated connectors.Budget) *Budget {
	return &Budget{stated: stated, size: stated.Time.Seconds(), servers: 1}
}

// window is the length of the sliding window. An allowance that is smaller or
// larger than stated is taken to come back at the stated pace.
func (b *Budget) window() time.Duration {
	return time.Duration(b.size / b.stated.Time.Seconds() * float64(b.stated.Per))
}

// spent sums our charges after from, up to and including to.
func (b *Budget) spent(from, to time.Time) (seconds float64) {
	for _, c := range b.charges {
		if c.at.After(to) {
			break
		}
		if c.at.After(from) {
			seconds += c.seconds
		}
	}
	return seconds
}

// Charge records a request that has ended, and what its reply said was left.
func (b *Budget) Charge(now time.Time, took time.Duration, left connectors.Reading[time.Duration]) {
	window := b.window()
	for len(b.charges) > 0 && now.Sub(b.charges[0].at) > max(window, b.stated.Per) {
		b.charges = b.charges[1:]
	}
	if last := len(b.charges) - 1; last >= 0 && now.Sub(b.charges[last].at) < b.stated.Per/1000 {
		b.charges[last].seconds += took.Seconds()
	} else {
		b.charges = append(b.charges, charge{now, took.Seconds()})
	}
	if !left.Known {
		return
	}
	seconds := left.Value.Seconds()
	if !b.told {
		b.told, b.size, b.left, b.firstTold = true, max(seconds, 1), seconds, now
	}
	// Replies come from different servers, so each moves the figure only part
	// of the way when there are several.
	b.size, b.left, b.toldAt = max(b.size, seconds), b.left+(seconds-b.left)/b.servers, now
	if used := b.size - b.left; used > b.size/20 {
		b.servers += (max(1, b.spent(now.Add(-b.window()), now)/used) - b.servers) / 10
	}
}

// Throttled notes a refusal. Without figures from the service, what we had
// spent by then is the best measure of what we may.
func (b *Budget) Throttled(now time.Time) {
	if own := b.spent(now.Add(-b.window()), now); !b.told && own > b.size/4 {
		b.servers, b.calmSince = 0.95*own/b.size, now.Add(5*b.window())
	}
}

// Pace returns how many requests may be in flight. Running is the time that
// those in flight have taken so far, and work how long the load would last at
// its present pace: zero if that is unknown, and negative if it is too long for
// a burst.
func (b *Budget) Pace(now time.Time, running, work time.Duration) float64 {
	window := b.window()
	start := now.Add(-window)
	left := b.size*b.servers - b.spent(start, now)
	if b.told {
		left = min(b.size*b.servers, b.left*b.servers+b.spent(b.toldAt.Add(-window), start))
	}
	whole := b.size * b.servers
	if left -= running.Seconds(); left > burstShare*whole && work >= 0 {
		return math.Inf(1)
	}
	b.probe(now, left < whole/4)
	left -= reserveShare * whole
	others, filling := b.others(now)
	pace := math.Inf(1)
	for i := horizons / 10; i <= horizons; i++ {
		h := window * time.Duration(i) / horizons
		last := work > 0 && h >= work
		if last {
			h = work
		}
		pace = min(pace, (left+b.spent(start, start.Add(h))-others*min(h, filling).Seconds())/h.Seconds())
		if last {
			break
		}
	}
	return pace
}

// others returns the pace at which other clients have spent since our first
// reply, and for how long that will go on shrinking what is left. Once a window
// has passed, their old requests give back what their new ones take.
func (b *Budget) others(now time.Time) (pace float64, filling time.Duration) {
	watched := now.Sub(b.firstTold)
	if !b.told || watched <= 0 || watched >= b.window() {
		return 0, 0
	}
	theirs := (b.size-b.left)*b.servers - b.spent(b.firstTold, now)
	return max(theirs, 0) / watched.Seconds(), b.window() - watched
}

// probe tries a little more after each window in which we spent what we
// believed to have and were not refused: the org may have more servers.
func (b *Budget) probe(now time.Time, tight bool) {
	switch {
	case b.told:
	case !tight || b.calmSince.IsZero():
		if b.calmSince.Before(now) {
			b.calmSince = now
		}
	case now.Sub(b.calmSince) > b.window():
		b.servers, b.calmSince = b.servers*1.2, now
	}
}
