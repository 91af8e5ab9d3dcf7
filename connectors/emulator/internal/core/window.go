package core

import (
	"cmp"
	"sync"
	"time"
)

// Window is a limit on what is spent in a sliding span of time: requests, credits or nanoseconds.
type Window struct {
	span     time.Duration
	limit    int64
	enforced bool

	mu      sync.Mutex
	charges []charge // oldest first
	used    int64
}

type charge struct {
	until  time.Time
	amount int64
}

// NewWindow returns a limit over a span of the model. Under instant timing it never fills.
func (o *Org) NewWindow(span time.Duration, limit int64) *Window {
	return &Window{span: o.Real(span), limit: limit, enforced: o.Modelled}
}

// NewQuota returns the service's limit over 24 hours, or DailyQuota if that is set.
func (o *Org) NewQuota(limit int64) *Window {
	w := o.NewWindow(24*time.Hour, cmp.Or(int64(o.DailyQuota), limit))
	w.enforced = w.enforced || o.DailyQuota > 0
	return w
}

// Limit returns the most that the span may hold.
func (w *Window) Limit() int64 { return w.limit }

// Used returns what the span holds now, which is 0 if the window is not enforced.
func (w *Window) Used() int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.expire()
	return w.used
}

// Take spends the amount and returns 0 if it fits. Otherwise it spends nothing and returns Wait.
func (w *Window) Take(amount int64) time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	wait := w.wait(amount)
	if wait == 0 {
		w.add(amount)
	}
	return wait
}

// Charge spends the amount even if it does not fit.
func (w *Window) Charge(amount int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.add(amount)
}

// Wait returns the time on the clock until the amount fits, which is 0 if it fits now.
func (w *Window) Wait(amount int64) time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.wait(amount)
}

func (w *Window) add(amount int64) {
	if w.enforced {
		w.charges = append(w.charges, charge{until: time.Now().Add(w.span), amount: amount})
		w.used += amount
	}
}

func (w *Window) wait(amount int64) time.Duration {
	now := w.expire()
	excess := w.used + amount - w.limit
	if excess <= 0 || !w.enforced {
		return 0
	}
	for _, c := range w.charges {
		if excess -= c.amount; excess <= 0 {
			return c.until.Sub(now)
		}
	}
	return w.span
}

func (w *Window) expire() (now time.Time) {
	now = time.Now()
	for len(w.charges) > 0 && !w.charges[0].until.After(now) {
		w.used -= w.charges[0].amount
		w.charges = w.charges[1:]
	}
	return now
}
