package dynamics

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

// Service protection, per user and web server.
const (
	protectionSpan = 300 * time.Second
	maxRequests    = 6000
	maxExecution   = 1200 * time.Second
	maxConcurrent  = 52
	defaultHint    = 48
)

const affinityCookie = "ARRAffinity"

type webServer struct {
	requests  *core.Window
	execution *core.Window // in nanoseconds on the clock
	running   atomic.Int64
}

func newWebServer(org *core.Org) *webServer {
	return &webServer{
		requests:  org.NewWindow(protectionSpan, maxRequests),
		execution: org.NewWindow(protectionSpan, int64(org.Real(maxExecution))),
	}
}

// protect runs a request within the limits of the web server that it reaches: the one that its
// cookie names, else each in turn.
func (s *service) protect(x *core.Exchange, run func() core.Response) core.Response {
	if !s.online {
		return run()
	}
	i := int(s.turn.Add(1) % uint64(len(s.servers)))
	if cookie, err := x.Request.Cookie(affinityCookie); err == nil {
		if pinned, err := strconv.Atoi(cookie.Value); err == nil && pinned >= 0 && pinned < len(s.servers) {
			i = pinned
		}
	}
	server := s.servers[i]
	response := server.serve(run).
		With("Set-Cookie", fmt.Sprintf("%s=%d; path=/; HttpOnly", affinityCookie, i)).
		With("x-ms-dop-hint", strconv.Itoa(cmp.Or(s.org.Hint, defaultHint)))
	if s.org.NoBudgetHeaders {
		return response
	}
	left := time.Duration(max(0, server.execution.Limit()-server.execution.Used()))
	return response.
		With("x-ms-ratelimit-burst-remaining-xrm-requests", strconv.FormatInt(maxRequests-server.requests.Used(), 10)).
		With("x-ms-ratelimit-time-remaining-xrm-requests", grouped(strconv.FormatFloat(left.Seconds(), 'f', 2, 64)))
}

func (w *webServer) serve(run func() core.Response) core.Response {
	if wait := w.execution.Wait(1); wait > 0 {
		return failure(throttled(wait, "0x80072321", "Combined execution time of incoming requests exceeded limit of 1,200,000 milliseconds over time window of 300 seconds. "+
			"Decrease number of concurrent requests or reduce the duration of requests and try again later."))
	}
	defer w.running.Add(-1)
	if w.running.Add(1) > maxConcurrent {
		return failure(throttled(time.Second, "0x80072326", "Number of concurrent requests exceeded the limit of 52."))
	}
	if wait := w.requests.Take(1); wait > 0 {
		return failure(tooManyRequests(wait))
	}
	defer func(start time.Time) { w.execution.Charge(int64(time.Since(start))) }(time.Now())
	return run()
}

func tooManyRequests(wait time.Duration) error {
	return throttled(wait, "0x80072322", "Number of requests exceeded the limit of 6000 over time window of 300 seconds.")
}

func throttled(wait time.Duration, code, message string) error {
	return &refusal{status: http.StatusTooManyRequests, code: code, message: message, retryAfter: strconv.Itoa(wholeSeconds(wait))}
}

func wholeSeconds(d time.Duration) int { return int((d + time.Second - 1) / time.Second) }

// Refuse words a scripted fault. Dataverse has no refusal for a daily quota, so that is a day's throttle.
func (s *service) Refuse(x *core.Exchange) core.Response {
	switch x.Fault.Kind {
	case core.Throttle:
		return failure(tooManyRequests(x.Fault.RetryAfter))
	case core.Quota:
		return failure(tooManyRequests(24 * time.Hour))
	}
	if x.Fault.Status == http.StatusInternalServerError {
		return failure(refuse(x.Fault.Status, "0x80040255", "The transaction was rolled back."))
	}
	return htmlPage(x.Fault.Status, http.StatusText(x.Fault.Status))
}

// writeCost is the cost of single writes and of $batch.
func (s *service) writeCost() core.Cost {
	if s.online {
		return core.Cost{Fixed: 220 * time.Millisecond, PerRow: 110 * time.Millisecond}
	}
	return core.Cost{Fixed: 150 * time.Millisecond, PerRow: 120 * time.Millisecond}
}

func (s *service) multipleCost(action string) core.Cost {
	cost := s.writeCost()
	cost.PerRow = 83 * time.Millisecond
	if action == "CreateMultiple" {
		cost.PerRow = cmp.Or(s.org.CreateMultiplePerRow, 37*time.Millisecond)
	}
	return cost
}
