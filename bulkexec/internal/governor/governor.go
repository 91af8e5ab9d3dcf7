// Package governor decides when requests leave, how many run at once, and how
// large they are. Its policies are small values that are fed observations and
// the time. Governor joins those that one credential shares.
package governor

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"time"

	"github.com/crmbulk/crmbulk/connectors"
)

// LongWait is the length from which a wait is logged.
const LongWait = 15 * time.Second

// Endless is the work of a load that is known to be long, and has no end in sight.
const Endless time.Duration = -time.Hour

// Limits are the user's bounds on concurrency.
type Limits struct {
	// Fixed is the number of requests at once, or zero to follow the service
	// up to Auto. Workers multiplies either.
	Fixed, Auto, Workers int
}

// Governor is the connectors.Meter of one credential. It is safe for
// concurrent use.
type Governor struct {
	limits  Limits
	service connectors.Service
	log     *slog.Logger

	mu          sync.Mutex
	hint        int
	concurrency Concurrency
	current     int     // the latest Limit
	budget      *Budget // nil unless the service has one, and we may follow it
	windows     map[string]*Window
	running     map[*Place]time.Time
	holdUntil   time.Time
	skew        time.Duration
	quota       connectors.Reading[int64]
	calls       int64
}

// New returns a Governor that has seen no reply yet.
func New(service connectors.Service, limits Limits, log *slog.Logger) *Governor {
	g := &Governor{limits: limits, service: service, log: log, windows: map[string]*Window{}, running: map[*Place]time.Time{}}
	if limits.Fixed == 0 && service.Budget.Time > 0 {
		g.budget = NewBudget(service.Budget)
	}
	g.current = g.ceiling()
	return g
}

func (g *Governor) ceiling() int {
	n := g.limits.Fixed
	if n == 0 {
		if n = g.limits.Auto; g.hint > 0 {
			n = min(n, g.hint)
		}
	}
	if n *= g.limits.Workers; g.service.Parallel > 0 {
		n = min(n, g.service.Parallel)
	}
	return n
}

// Limit returns how many requests may be in flight now. Work is the time that
// the remaining rows would take in one slot, or, if more rows may come, zero or
// Endless.
func (g *Governor) Limit(work time.Duration) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	limit := g.concurrency.Limit(g.ceiling())
	if g.budget != nil {
		now := time.Now()
		var running time.Duration
		for _, since := range g.running {
			running += now.Sub(since)
		}
		pace := g.budget.Pace(now, running, work/time.Duration(g.current))
		limit = int(max(1, math.Round(min(pace, float64(limit)))))
	}
	g.current = limit
	return limit
}

// Round returns the round of a request that leaves now.
func (g *Governor) Round() Round {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.concurrency.Round()
}

// Answered takes note of how a request of the given round ended. The fault is
// nil for a success.
func (g *Governor) Answered(round Round, f *connectors.Fault) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if f == nil {
		g.concurrency.Succeeded(round, g.ceiling())
		return
	}
	now := time.Now()
	switch f.Kind {
	case connectors.Throttled:
		if g.budget != nil {
			g.budget.Throttled(now)
		}
		fallthrough
	case connectors.Locked, connectors.TimedOut:
		g.concurrency.Halve(round, g.current)
	}
	if until := now.Add(f.RetryAfter); f.RetryAfter > 0 && until.After(g.holdUntil) {
		if f.RetryAfter >= LongWait && until.Sub(g.holdUntil) >= LongWait {
			g.log.Warn(fmt.Sprintf("WARNING: the service requires a %.0fs wait; the load resumes on its own", f.RetryAfter.Seconds()))
		}
		g.holdUntil = until
	}
}

// Admit implements connectors.Meter. It waits out a Retry-After, and for a
// place in the rate window of the call's pool.
func (g *Governor) Admit(ctx context.Context, call connectors.Call) (func(connectors.Usage), error) {
	for {
		window, place, wait := g.take(call.Pool)
		if place != nil {
			return func(u connectors.Usage) { g.replied(window, place, u) }, nil
		}
		if err := Sleep(ctx, wait); err != nil {
			return nil, err
		}
	}
}

func (g *Governor) take(pool string) (*Window, *Place, time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := time.Now()
	if now.Before(g.holdUntil) {
		return nil, nil, g.holdUntil.Sub(now)
	}
	window := g.windows[pool]
	if window == nil {
		window = &Window{Rate: g.service.Rates[pool]}
		g.windows[pool] = window
	}
	place, wait := window.Take(now)
	if place != nil {
		g.calls++
		g.running[place] = now
	}
	return window, place, wait
}

func (g *Governor) replied(window *Window, place *Place, u connectors.Usage) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := time.Now()
	window.Replied(now, place, u)
	if g.budget != nil {
		g.budget.Charge(now, now.Sub(g.running[place]), u.BudgetLeft)
	}
	delete(g.running, place)
	if u.Parallel > 0 {
		g.hint = u.Parallel
	}
	if u.QuotaLeft.Known {
		g.quota = u.QuotaLeft
	}
	if !u.Clock.IsZero() {
		g.skew = u.Clock.Sub(now)
	}
}

// Status is what a Governor knows at one moment.
type Status struct {
	// HoldUntil is the end of the latest Retry-After.
	HoldUntil time.Time
	// Skew is how far the service's clock is ahead of ours, at least.
	Skew time.Duration
	// Quota is what is left of the daily quota.
	Quota connectors.Reading[int64]
	// Calls counts the calls admitted so far.
	Calls int64
}

// Status returns the present Status.
func (g *Governor) Status() Status {
	g.mu.Lock()
	defer g.mu.Unlock()
	return Status{g.holdUntil, g.skew, g.quota, g.calls}
}

// Sleep waits for d, or returns the context's error as soon as it ends.
func Sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return ctx.Err()
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
