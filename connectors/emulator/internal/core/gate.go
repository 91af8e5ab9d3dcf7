package core

import (
	"context"
	"fmt"
	"sync"
)

// Gate holds write requests after the service has accepted them and before they run, so that a
// test can count concurrent requests without sleeping.
type Gate struct {
	mu      sync.Mutex
	held    []chan struct{} // oldest first
	open    bool
	arrival chan struct{} // closed and replaced whenever a request arrives
}

// HoldWrites closes a new gate, and opens any earlier one.
func (o *Org) HoldWrites() *Gate {
	o.script.mu.Lock()
	defer o.script.mu.Unlock()
	if o.script.gate != nil {
		o.script.gate.Open()
	}
	o.script.gate = &Gate{arrival: make(chan struct{})}
	return o.script.gate
}

// Held returns the number of requests at the gate.
func (g *Gate) Held() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.held)
}

// Wait blocks until at least n requests are at the gate, or the context ends.
func (g *Gate) Wait(ctx context.Context, n int) error {
	for {
		g.mu.Lock()
		held, arrival := len(g.held), g.arrival
		g.mu.Unlock()
		if held >= n {
			return nil
		}
		select {
		case <-arrival:
		case <-ctx.Done():
			return fmt.Errorf("%d of %d requests reached the gate: %w", held, n, ctx.Err())
		}
	}
}

// Release lets the n oldest requests run, or as many as there are. Later ones are still held.
func (g *Gate) Release(n int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.release(min(n, len(g.held)))
}

// Open lets every request run, from now on.
func (g *Gate) Open() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.open = true
	g.release(len(g.held))
}

func (g *Gate) release(n int) {
	for _, turn := range g.held[:n] {
		close(turn)
	}
	g.held = g.held[n:]
}

func (g *Gate) pass(closing <-chan struct{}) {
	g.mu.Lock()
	if g.open {
		g.mu.Unlock()
		return
	}
	turn := make(chan struct{})
	g.held = append(g.held, turn)
	close(g.arrival)
	g.arrival = make(chan struct{})
	g.mu.Unlock()
	select {
	case <-turn:
	case <-closing:
	}
}
