package httpapi

import (
	"bytes"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/crmbulk/crmbulk/connectors"
)

// Reply is a whole HTTP reply.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte

	client *Client
	write  bool
}

// OK reports whether the status is 2xx.
func (r *Reply) OK() bool { return r.Status/100 == 2 }

// secrets returns what to hide in the body. The records that a read returns stay
// as they are; the reply to a write may quote anything in its messages.
func (r *Reply) secrets() *secrets {
	if r.write {
		return &r.client.secrets
	}
	return nil
}

// Part returns a reply that came inside this one.
func (r *Reply) Part(status int, header http.Header, body []byte) *Reply {
	return &Reply{Status: status, Header: header, Body: r.secrets().scrubBody(body), client: r.client, write: r.write}
}

// Decode parses the body as JSON into v. Its error is that of Unusable.
func (r *Reply) Decode(v any) error { return r.parsed(Unmarshal(r.secrets().scrubBody(r.Body), v)) }

// Walk is Decode by a function that reads the body's one value.
func (r *Reply) Walk(read func(*Walk)) error {
	w := NewWalk(r.Body)
	w.secrets = r.secrets()
	read(w)
	return r.parsed(w.End())
}

func (r *Reply) parsed(err error) error {
	if err != nil {
		return r.Unusable("it is not the expected JSON: " + r.excerpt())
	}
	return nil
}

// Fault makes a fault from the service's own words, with the reply's status
// and Retry-After, and without secrets.
func (r *Reply) Fault(kind connectors.FaultKind, code, message string) *connectors.Fault {
	f := &connectors.Fault{
		Kind: kind, Code: r.client.Scrub(code), Message: r.client.Scrub(message),
		Status: r.Status, RetryAfter: RetryAfter(r.Header),
	}
	if f.RetryAfter > LongestWait {
		f.Message += fmt.Sprintf(" (the service asks for a wait of %.0f hours; run the load again after it)", f.RetryAfter.Hours())
		if f.RetryAfter = 0; kind == connectors.Throttled || kind == connectors.Unavailable {
			f.Kind = connectors.Quota
		}
	}
	return f
}

// LongestWait is the longest Retry-After that is waited out. A longer one is a
// used-up quota by another name, and stops the load.
const LongestWait = time.Hour

// Unusable is the fault of a reply that cannot be understood: Lost after a
// write, and Unavailable after a read.
func (r *Reply) Unusable(why string) *connectors.Fault {
	return r.Fault(unanswered(r.write), CodeBadReply, "cannot use the reply from "+r.client.service.Name+": "+why)
}

// Failure is the fault that the status alone implies, for a reply whose body
// holds no error that the connector knows.
func (r *Reply) Failure() *connectors.Fault {
	kind, message := r.Kind(), r.excerpt()
	if r.Status/100 == 3 {
		to, _, _ := strings.Cut(r.Header.Get("Location"), "?")
		message = "a redirect to " + strconv.Quote(to) + ", which is not followed; check Url"
	}
	return r.Fault(kind, "HTTP_"+strconv.Itoa(r.Status), r.client.service.Name+" answered "+strconv.Itoa(r.Status)+" with "+message)
}

// Kind is the kind of fault that the status alone implies.
func (r *Reply) Kind() connectors.FaultKind {
	switch r.Status {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusProxyAuthRequired, http.StatusGone, http.StatusNotImplemented,
		http.StatusMovedPermanently, http.StatusFound, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return connectors.Denied
	case http.StatusNotFound:
		// A web server's own 404 says that the address is wrong, not that a record is missing.
		if r.isHTML() {
			return connectors.Denied
		}
		return connectors.NotFound
	case http.StatusTooManyRequests:
		return connectors.Throttled
	case http.StatusRequestEntityTooLarge, http.StatusRequestURITooLong, http.StatusRequestHeaderFieldsTooLarge:
		return connectors.TooBig
	case http.StatusRequestTimeout:
		return unanswered(r.write)
	}
	if r.Status/100 == 4 {
		return connectors.Invalid
	}
	return unanswered(r.write)
}

func (r *Reply) isHTML() bool {
	return strings.Contains(r.Header.Get("Content-Type"), "html") || bytes.HasPrefix(bytes.TrimSpace(r.Body), []byte("<"))
}

// excerpt describes the body in a few printable words.
func (r *Reply) excerpt() string {
	const most = 200
	switch {
	case len(bytes.TrimSpace(r.Body)) == 0:
		return "an empty body"
	case r.isHTML():
		return "a web page"
	}
	// Scrubbing comes before the cut, which could leave half a secret.
	text := r.client.Scrub(string(r.Body[:min(len(r.Body), 64<<10)]))
	if len(text) > most {
		text = text[:most] + "..."
	}
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, ""), func(c rune) bool { return c == ' ' || !unicode.IsPrint(c) }), " ")
}

// RetryAfter reads the Retry-After header, as seconds or as a date. It is zero
// if there is none, and at most a day.
func RetryAfter(h http.Header) time.Duration {
	const most = 24 * time.Hour
	value := strings.TrimSpace(h.Get("Retry-After"))
	if value == "" {
		return 0
	}
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, most.Seconds()) * float64(time.Second))
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	now, err := http.ParseTime(h.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return min(max(until.Sub(now), 0), most)
}
