package governor

import (
	"time"

	"github.com/crmbulk/crmbulk/connectors"
)

// Window keeps requests within a sliding rate limit.
//
// The service counts a request from its arrival, which we know only to lie
// between sending and the reply. So a request holds its place for the window's
// length plus a margin: its own latency, up to a twenty-fifth of the window.
type Window struct {
	Rate   connectors.Rate
	places []*Place // oldest first
	taken  int      // places ever taken
}

// Place is one request's share of a Window.
type Place struct {
	sent   time.Time
	margin time.Duration
	// before counts the places that had already lapsed when it was taken.
	before int
}

// Take takes a place, or says how long to wait before asking again.
func (w *Window) Take(now time.Time) (*Place, time.Duration) {
	for len(w.places) > 0 && !now.Before(w.lapses(w.places[0])) {
		w.places[0], w.places = nil, w.places[1:]
	}
	if w.Rate.Requests > 0 && len(w.places) >= w.Rate.Requests {
		return nil, w.lapses(w.places[len(w.places)-w.Rate.Requests]).Sub(now)
	}
	p := &Place{sent: now, margin: w.Rate.Per / 25, before: w.taken - len(w.places)}
	w.places = append(w.places, p)
	w.taken++
	return p, 0
}

func (w *Window) lapses(p *Place) time.Time { return p.sent.Add(w.Rate.Per + p.margin) }

// Replied learns from the reply to the request that holds p. If the service has
// counted more requests than ours, other clients made them, and they take places.
func (w *Window) Replied(now time.Time, p *Place, u connectors.Usage) {
	if u.Rate.Requests > 0 {
		w.Rate = u.Rate
	}
	p.margin = min(now.Sub(p.sent), w.Rate.Per/25)
	if !u.RateLeft.Known || w.Rate.Requests == 0 {
		return
	}
	for others := w.Rate.Requests - u.RateLeft.Value - (w.taken - p.before); others > 0; others-- {
		w.places = append(w.places, &Place{sent: now})
		w.taken++
	}
}
