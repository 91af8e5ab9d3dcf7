package core

import (
	"net/http"
	"slices"
	"sync"
	"time"
)

// FaultKind is what goes wrong with a request.
type FaultKind string

// The kinds of fault. Package emulator documents them.
const (
	Throttle     FaultKind = "throttle"
	ThrottlePart FaultKind = "throttle part"
	ServerError  FaultKind = "server error"
	Quota        FaultKind = "quota"
	Lock         FaultKind = "lock"
	Deadlock     FaultKind = "deadlock"
	ExpireTokens FaultKind = "expire tokens"
	Reply        FaultKind = "reply"
	Hang         FaultKind = "hang"
	Slow         FaultKind = "slow"
	CommitLate   FaultKind = "commit late"
	DropRequest  FaultKind = "drop request"
	DropReply    FaultKind = "drop reply"
	CutReply     FaultKind = "cut reply"
	HalfReply    FaultKind = "half reply"
	BadGateway   FaultKind = "bad gateway"
	EndlessReply FaultKind = "endless reply"
)

// Fault makes chosen requests fail. With neither Nth nor Every, it strikes every match.
type Fault struct {
	Kind  FaultKind
	Match func(Request) bool // nil matches write requests; it must not call the emulator
	Nth   int                // strike only this match, counted from 1 since the fault was added
	Every int                // strike each match whose number is a multiple of this
	Times int                // stop after so many strikes; 0 means never

	RetryAfter time.Duration // Throttle; default one second
	Delay      time.Duration // Slow and CommitLate; default half the settle time
	Status     int           // ServerError, default 503; Reply, default 200
	Header     http.Header   // Reply
	Body       string        // Reply
}

type scripted struct {
	Fault
	matches, strikes int
}

// script decides what happens to each request.
type script struct {
	mu     sync.Mutex
	faults []*scripted
	gate   *Gate
}

// Inject adds a fault, and returns a function that removes it. Of several faults that would strike
// one request, the oldest does.
func (o *Org) Inject(f Fault) (remove func()) {
	s, added := &o.script, &scripted{Fault: f}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, added)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.faults = slices.DeleteFunc(s.faults, func(f *scripted) bool { return f == added })
	}
}

// ClearFaults removes every fault.
func (o *Org) ClearFaults() {
	o.script.mu.Lock()
	defer o.script.mu.Unlock()
	o.script.faults = nil
}

func (s *script) strike(r Request) (struck Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.faults {
		if f.Match == nil && r.Kind != Write || f.Match != nil && !f.Match(r) {
			continue
		}
		f.matches++
		due := f.Nth == 0 && f.Every == 0 || f.matches == f.Nth || f.Every > 0 && f.matches%f.Every == 0
		if due && struck.Kind == "" && (f.Times == 0 || f.strikes < f.Times) {
			f.strikes++
			struck = f.Fault
		}
	}
	return struck
}
