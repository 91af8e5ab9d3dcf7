package emulator

import "github.com/crmbulk/crmbulk/connectors/emulator/internal/core"

type (
	// Fault makes chosen requests fail in the way of its Kind. Match picks the requests, by default
	// the writes. Of those, Nth strikes one, Every strikes each multiple, and with neither all are
	// struck; Times caps the strikes.
	Fault = core.Fault
	// FaultKind is what goes wrong with a request.
	FaultKind = core.FaultKind
	// Request describes a request to Fault.Match and in the log: Kind, Call, Table, Rows, Method, URL,
	// Body (Match only), Start, and End, Status and Fault (log only).
	Request = core.Request
	// RequestKind sorts requests.
	RequestKind = core.RequestKind
	// Counters tell what the service has seen: Requests, Logins, Metadata, Reads, Writes, RowsSent,
	// RowsRead, Throttles, Faults, Credits, PeakConcurrency, PeakWrites, and Calls by name.
	Counters = core.Counters
	// Gate holds write requests. Its methods are Wait, Held, Release and Open.
	Gate = core.Gate
)

// Faults after which nothing is written.
const (
	Throttle    = core.Throttle    // the service's passing refusal, with Fault.RetryAfter where it sends one
	Quota       = core.Quota       // its refusal once the daily quota is spent
	ServerError = core.ServerError // Fault.Status, by default 503
	Lock        = core.Lock        // the rows fail as if another transaction held them
	Deadlock    = core.Deadlock    // the rows fail as a deadlock's victim
	Reply       = core.Reply       // Fault.Status, Header and Body, as from a proxy
	Hang        = core.Hang        // no answer, until the client gives up
	DropRequest = core.DropRequest // the connection is reset
)

// Faults in spite of which the request runs.
const (
	DropReply    = core.DropReply    // the connection is reset after the commit
	CutReply     = core.CutReply     // it breaks halfway through the body; with no body, as DropReply
	HalfReply    = core.HalfReply    // half the body arrives as if it were all; with no body, as DropReply
	BadGateway   = core.BadGateway   // an HTML 502 replaces the reply
	EndlessReply = core.EndlessReply // a 200 whose body never ends
	CommitLate   = core.CommitLate   // the connection is reset at once, and the request runs Fault.Delay later
	Slow         = core.Slow         // the request runs and is answered Fault.Delay later, even if the client has gone
	ExpireTokens = core.ExpireTokens // every token issued so far expires once this request is let in
)

// ThrottlePart runs the first half of a Dataverse $batch, and answers each later part with a 429.
// It leaves other requests alone.
const ThrottlePart = core.ThrottlePart

// The kinds of request. One that is refused before the service looks at it has none.
const (
	Login    = core.Login
	Metadata = core.Metadata // also who-am-I and limits calls
	Read     = core.Read
	Write    = core.Write // carries records to change, or starts a job that does
	Job      = core.Job   // a job's other calls
)

// Inject adds a fault, and returns a function that removes it. Of several faults that would strike
// one request, the oldest does.
func (e *Emulator) Inject(f Fault) (remove func()) { return e.org.Inject(f) }

// ClearFaults removes every fault.
func (e *Emulator) ClearFaults() { e.org.ClearFaults() }

// ExpireTokens ends every access token issued so far.
func (e *Emulator) ExpireTokens() { e.org.Tokens.ExpireAll() }

// HoldWrites makes write requests wait at a new gate, once accepted and before they run.
func (e *Emulator) HoldWrites() *Gate { return e.org.HoldWrites() }

// Counters returns the counts since the start or ResetCounters. Refused requests count too.
func (e *Emulator) Counters() Counters { return e.org.Counters() }

// Log returns the latest 100,000 requests, in the order of their arrival.
func (e *Emulator) Log() []Request { return e.org.Log() }

// WriteSizes returns the number of rows in each write request of the log.
func (e *Emulator) WriteSizes() (rows []int) {
	for _, r := range e.Log() {
		if r.Kind == Write {
			rows = append(rows, r.Rows)
		}
	}
	return rows
}

// ResetCounters empties the counters and the log. The service's limits stay as spent as they are.
func (e *Emulator) ResetCounters() { e.org.ResetCounters() }
