package salesforce

import (
	"bytes"
	"compress/gzip"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

const (
	maxHeadBytes = 16384
	maxBodyBytes = 50 << 20 // of a compressed request, once expanded
)

// call is a request, or a composite's subrequest. It is planned first, without the store, so that
// faults, limits, locks and cost are settled before it runs.
type call struct {
	method string
	url    *url.URL
	header http.Header
	body   []byte
	base   string // scheme and host
	fault  core.FaultKind

	version int
	args    []string // the path's variable segments

	// The plan.
	core.Request
	cost   time.Duration
	writes []*write
	run    func(transaction) core.Response

	returned int // records read, known once it has run
}

func (s *service) Serve(x *core.Exchange) core.Response {
	c := &call{method: x.Request.Method, url: x.Request.URL, header: x.Request.Header, body: x.Body, base: x.Base}
	if f := checkHead(x.Request); f != nil {
		return f.response()
	}
	if s.planOpen(c) {
		if response, refused := x.Begin(c.Request); refused {
			return response
		}
		return s.execute(x, c)
	}
	if !s.authorized(c.header) {
		return refuse(http.StatusUnauthorized, "INVALID_SESSION_ID", "Session expired or invalid").response()
	}
	s.plan(c, routes)
	response, refused := x.Begin(c.Request)
	if refused {
		return response
	}
	leave, f := s.limits.admit()
	if f != nil {
		response = f.response()
		response.Throttled = true
		return s.limits.report(response)
	}
	defer leave()
	response = s.limits.report(s.execute(x, c))
	// Salesforce compresses when it sees fit, so a client must meet both kinds of reply.
	if c.Kind == core.Metadata && len(response.Body) > 0 && strings.Contains(c.header.Get("Accept-Encoding"), "gzip") {
		var packed bytes.Buffer
		w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
		_, _ = w.Write(response.Body)
		_ = w.Close()
		response.Body = packed.Bytes()
		return response.With("Content-Encoding", "gzip")
	}
	return response
}

func (s *service) execute(x *core.Exchange, c *call) (response core.Response) {
	c.fault = x.Fault.Kind
	release, err := s.lockParents(c.writes, c.fault)
	defer release()
	x.Work(c.cost)
	if err == nil {
		err = s.transact(func(tx transaction) { response = c.run(tx) })
	}
	if err != nil {
		return refuse(http.StatusInternalServerError, "UNKNOWN_EXCEPTION", "%v", err).response()
	}
	x.Returned(c.returned)
	x.Work(time.Duration(c.returned) * core.ReadCost.PerRow)
	return response
}

func (s *service) Refuse(x *core.Exchange) core.Response {
	switch x.Fault.Kind {
	case core.Throttle:
		return s.limits.report(tooConcurrent().response())
	case core.Quota:
		return s.limits.reportUsed(quotaSpent().response(), s.limits.calls.Limit())
	}
	page := "<html><body><h1>" + http.StatusText(x.Fault.Status) + "</h1></body></html>"
	return core.Response{Status: x.Fault.Status, Body: []byte(page)}.With("Content-Type", "text/html")
}

func checkHead(r *http.Request) *failure {
	var headers bytes.Buffer
	_ = r.Header.Write(&headers)
	switch uri := len(r.URL.RequestURI()); {
	case uri > maxHeadBytes:
		return refuse(http.StatusRequestURITooLong, "URI_TOO_LONG", "The URI is longer than %d bytes", maxHeadBytes)
	case uri+headers.Len() > maxHeadBytes:
		return refuse(http.StatusRequestHeaderFieldsTooLarge, "HEADER_TOO_LARGE", "The URI and headers are longer than %d bytes", maxHeadBytes)
	}
	return nil
}

func (c *call) mediaType() string {
	mediaType, _, _ := mime.ParseMediaType(c.header.Get("Content-Type"))
	return mediaType
}

func (c *call) unsupportedMedia() *failure {
	return refuse(http.StatusUnsupportedMediaType, "UNSUPPORTED_MEDIA_TYPE", "MediaType of '%s' is not supported by this resource", c.header.Get("Content-Type"))
}

// decode reads the JSON body.
func (c *call) decode(into any, options ...json.Options) *failure {
	if c.mediaType() != "application/json" {
		return c.unsupportedMedia()
	}
	var body io.Reader = bytes.NewReader(c.body)
	var err error
	if c.header.Get("Content-Encoding") == "gzip" {
		body, err = gzip.NewReader(body)
	}
	if err == nil {
		err = json.UnmarshalRead(io.LimitReader(body, maxBodyBytes), into, options...)
	}
	if err != nil {
		return badRequest("JSON_PARSER_ERROR", "%v", err)
	}
	return nil
}

func jsonText(body []byte) core.Response {
	return core.Response{Status: http.StatusOK, Body: body}.With("Content-Type", "application/json;charset=UTF-8")
}
