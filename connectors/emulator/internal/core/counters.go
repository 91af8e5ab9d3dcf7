package core

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// RequestKind sorts requests for counters and faults.
type RequestKind string

// The kinds of request. One that is refused before the service looks at it has none.
const (
	Login    RequestKind = "login"
	Metadata RequestKind = "metadata" // also who-am-I and limits calls
	Read     RequestKind = "read"
	Write    RequestKind = "write" // carries records to change, or starts a job that does
	Job      RequestKind = "job"   // a job's other calls: create, poll, results
)

// Request describes one request.
type Request struct {
	Kind  RequestKind
	Call  string // the service's name for it, such as "CreateMultiple"
	Table string
	Rows  int // records sent; in the log, records returned by a read

	Method string
	URL    string // path and query
	Body   []byte // for Fault.Match only: the log keeps none
	Start  time.Time

	// The log alone has these.
	End    time.Time
	Status int // what the service answered, whether or not the client got it; 0 if nothing
	Fault  FaultKind
}

// Counters tell what the service has seen. Refused requests count too.
type Counters struct {
	Requests  int
	Logins    int
	Metadata  int
	Reads     int
	Writes    int
	RowsSent  int // in write requests
	RowsRead  int
	Throttles int // requests refused for a limit or a quota, scripted or not
	Faults    int // scripted faults that struck
	Credits   int // API calls or credits, as the service bills them

	PeakConcurrency int // most requests running at once
	PeakWrites      int // most write requests running at once

	Calls map[string]int // requests by Request.Call
}

// logLimit bounds the log, so that an emulator may run for long.
const logLimit = 100_000

type meter struct {
	mu              sync.Mutex
	counters        Counters
	log             []*Request
	running, writes int
}

// Counters returns the counts since the start or ResetCounters.
func (o *Org) Counters() Counters {
	o.meter.mu.Lock()
	defer o.meter.mu.Unlock()
	c := o.meter.counters
	c.Calls = maps.Clone(c.Calls)
	return c
}

// Log returns the latest 100,000 requests, in the order of their arrival.
func (o *Org) Log() []Request {
	o.meter.mu.Lock()
	defer o.meter.mu.Unlock()
	log := slices.Grow([]Request(nil), len(o.meter.log))
	for _, r := range o.meter.log {
		log = append(log, *r)
	}
	return log
}

// ResetCounters empties the counters and the log.
func (o *Org) ResetCounters() {
	o.meter.update(func(c *Counters) { *c, o.meter.log = Counters{}, nil })
}

// Bill adds to Counters.Credits.
func (o *Org) Bill(credits int) {
	o.meter.update(func(c *Counters) { c.Credits += credits })
}

func (m *meter) update(change func(*Counters)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.counters)
}

// arrive counts a request, and returns its entry in the log, which only update may change.
func (m *meter) arrive(r Request) *Request {
	r.Body = nil
	m.update(func(c *Counters) {
		m.log = append(m.log[max(0, len(m.log)+1-logLimit):], &r)
		c.Requests++
		switch r.Kind {
		case Login:
			c.Logins++
		case Metadata:
			c.Metadata++
		case Read:
			c.Reads++
		case Write:
			c.Writes++
			c.RowsSent += r.Rows
		}
		if r.Fault != "" {
			c.Faults++
		}
		if c.Calls == nil {
			c.Calls = map[string]int{}
		}
		if r.Call != "" {
			c.Calls[r.Call]++
		}
	})
	return &r
}

// occupy adds to the running requests: 1 or -1.
func (m *meter) occupy(kind RequestKind, n int) {
	m.update(func(c *Counters) {
		m.running += n
		if kind == Write {
			m.writes += n
		}
		if n > 0 {
			c.PeakConcurrency, c.PeakWrites = max(c.PeakConcurrency, m.running), max(c.PeakWrites, m.writes)
		}
	})
}
