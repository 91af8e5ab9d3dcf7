package core

import (
	"cmp"
	"encoding/json"
	"net/http"
	"time"
)

// Response is a service's whole answer.
type Response struct {
	Status    int
	Header    http.Header // may be nil
	Body      []byte
	Throttled bool // counts as a throttle although the status is not 429
}

// JSON returns a response with the value as its body. The value must be one that can be encoded.
func JSON(status int, value any) Response {
	body, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return Response{Status: status, Header: http.Header{"Content-Type": {"application/json; charset=utf-8"}}, Body: body}
}

// With sets a header.
func (r Response) With(name, value string) Response {
	if r.Header == nil {
		r.Header = http.Header{}
	}
	r.Header.Set(name, value)
	return r
}

// Exchange is one request being served. It runs to its end even if the client has gone.
type Exchange struct {
	Request *http.Request // a copy whose Body reads the bytes below; RemoteAddr is empty in memory
	Body    []byte
	Base    string // scheme and host, from the request: the start of every URL returned
	Fault   Fault  // set by Begin; the service acts on Lock and Deadlock

	org      *Org
	start    time.Time
	entry    *Request
	working  bool
	delivery chan delivery // takes the first delivery only
}

// Begin counts the request, once the service has authenticated it and knows its Kind, Call, Table
// and Rows, and applies scripted faults. If refused, the service returns the response as it is.
func (x *Exchange) Begin(r Request) (response Response, refused bool) {
	r.Method, r.URL, r.Body, r.Start = x.Request.Method, x.Request.URL.RequestURI(), x.Body, x.start
	x.Fault = x.org.script.strike(r)
	r.Fault = x.Fault.Kind
	x.entry = x.org.meter.arrive(r)

	switch f := &x.Fault; f.Kind {
	case Throttle, Quota, ServerError:
		f.RetryAfter, f.Status = cmp.Or(f.RetryAfter, time.Second), cmp.Or(f.Status, http.StatusServiceUnavailable)
		response = x.org.Service.Refuse(x)
		response.Throttled = f.Kind != ServerError
		return response, true
	case Reply:
		return Response{Status: cmp.Or(f.Status, http.StatusOK), Header: f.Header.Clone(), Body: []byte(f.Body)}, true
	case Hang:
		select {
		case <-x.Request.Context().Done():
		case <-x.org.closing:
		}
		return Response{}, true
	case DropRequest:
		return Response{}, true
	case ExpireTokens:
		x.org.Tokens.ExpireAll()
	}
	return Response{}, false
}

// Work passes the request's cost, after Begin and the service's limits. A write waits at the gate
// first. The service writes afterwards, so that a request whose client has timed out lands late.
// From the first call on, the request counts as running.
func (x *Exchange) Work(cost time.Duration) {
	if !x.working {
		x.working = true
		x.org.meter.occupy(x.entry.Kind, 1)
		x.org.script.mu.Lock()
		gate := x.org.script.gate
		x.org.script.mu.Unlock()
		if gate != nil && x.entry.Kind == Write {
			gate.pass(x.org.closing)
		}
		if x.Fault.Kind == CommitLate {
			x.deliver(delivery{})
		}
		if x.Fault.Kind == CommitLate || x.Fault.Kind == Slow {
			x.org.pause(cmp.Or(x.Fault.Delay, x.org.SettleTime()/2))
		}
	}
	x.org.Work(cost)
}

// Returned counts the records that a read returns.
func (x *Exchange) Returned(rows int) {
	x.org.meter.update(func(c *Counters) {
		c.RowsRead += rows
		if x.entry.Kind != Write {
			x.entry.Rows += rows
		}
	})
}

// run serves the request. The counters are final before the client hears of it.
func (x *Exchange) run() {
	response := x.org.Service.Serve(x)
	if x.entry == nil {
		x.entry = x.org.meter.arrive(Request{Method: x.Request.Method, URL: x.Request.URL.RequestURI(), Start: x.start})
	}
	if x.working {
		x.org.meter.occupy(x.entry.Kind, -1)
	}
	x.org.meter.update(func(c *Counters) {
		x.entry.End, x.entry.Status = time.Now(), response.Status
		if response.Throttled || response.Status == http.StatusTooManyRequests {
			c.Throttles++
		}
	})
	x.deliver(x.spoil(response))
}

func (x *Exchange) deliver(d delivery) {
	select {
	case x.delivery <- d:
	default:
	}
}
