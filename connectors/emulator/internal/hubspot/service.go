// Package hubspot emulates HubSpot's CRM API, on its dated and its legacy paths.
//
// Where HubSpot's behaviour is not confirmed, the emulator takes the reading that is harder on a client.
package hubspot

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

// Provider describes the service to the emulator.
var Provider = core.Provider{
	Name: "hubspot", Slowdown: 0.05, SettleTime: 10 * time.Second,
	Tables: stockTables, Complete: complete, Open: open,
}

var writeCost = core.Cost{Fixed: 300 * time.Millisecond, PerRow: 3 * time.Millisecond}

type service struct {
	org *core.Org
	// The limits of a Starter account.
	burst, searches, daily *core.Window
	// index is used inside the store's transactions only, which guard it.
	index searchIndex
}

func open(org *core.Org) (core.Service, error) {
	s := &service{
		org: org, burst: org.NewWindow(burstSpan, burstLimit),
		searches: org.NewWindow(time.Second, searchesPerSecond), daily: org.NewQuota(dailyLimit),
	}
	if org.Modelled {
		s.index.lag = org.Real(indexLag)
	}
	return s, nil
}

func (s *service) portalID() int64 { return s.org.Store.Identity }

func (s *service) DSN(base string) string {
	return "Provider=HubSpot;Url=" + base + ";Client Id=" + core.ClientID +
		";Client Secret=" + core.ClientSecret + ";Refresh Token=" + core.RefreshToken
}

// call is one request on its way through a handler.
type call struct {
	*service
	x  *core.Exchange
	tx *core.Tx

	path    map[string]string // the named parts of the route
	t, to   *core.Table       // the types that the path names
	body    requestBody
	started time.Time

	returned int
	warnings []warning
}

func (s *service) Serve(x *core.Exchange) core.Response {
	response := s.serve(x)
	if strings.HasPrefix(response.Header.Get("Content-Type"), "application/json") {
		response = response.With("Content-Type", "application/json;charset=utf-8")
	}
	return response.With("X-HubSpot-Correlation-Id", uuid.NewString())
}

func (s *service) serve(x *core.Exchange) core.Response {
	if tokenPath.MatchString(x.Request.URL.Path) && x.Request.Method == http.MethodPost {
		return s.login(x)
	}
	route, path := findRoute(x.Request)
	if route == nil {
		return notFoundPage()
	}
	token, refusal := s.authenticate(x.Request)
	if refusal != nil {
		return refusal.response()
	}
	c := &call{service: s, x: x, path: path, t: s.objectType(path["type"]), to: s.objectType(path["to"]), started: time.Now()}
	return s.withLimitHeaders(c.run(route), route.name == callSearch, token == core.StaticToken)
}

func (c *call) run(route *route) core.Response {
	malformed := c.parse()
	request := core.Request{Kind: route.kind, Call: route.name}
	if c.t != nil {
		request.Table = c.t.Name
	}
	if route.kind == core.Write {
		request.Rows = max(1, len(c.body.Inputs))
	}
	if response, refused := c.x.Begin(request); refused {
		return response
	}
	if policy := c.admit(route.name == callSearch); policy != "" {
		return c.rateLimited(policy)
	}
	if route.kind == core.Write {
		c.x.Work(writeCost.For(request.Rows))
	}
	response := c.answer(route, malformed)
	if route.kind != core.Write {
		c.x.Returned(c.returned)
		c.x.Work(core.ReadCost.For(c.returned))
	}
	return response
}

// answer runs the handler in one transaction, so that a call which fails whole writes nothing.
func (c *call) answer(route *route, malformed *failure) (response core.Response) {
	switch {
	case malformed != nil:
		return malformed.response()
	case c.x.Fault.Kind == core.Lock || c.x.Fault.Kind == core.Deadlock:
		return fail(http.StatusLocked, "", "The records are locked by other writes. Try again in a few seconds.").response()
	case route.maxInputs > 0 && c.body.Inputs == nil:
		return invalidJSON("Some required fields were not set: [inputs]").response()
	case route.maxInputs > 0 && len(c.body.Inputs) > route.maxInputs:
		return invalid("The maximum number of inputs supported in a batch request is %d, but got %d", route.maxInputs, len(c.body.Inputs)).response()
	}
	err := c.org.Store.Do(func(tx *core.Tx) error {
		var f *failure
		c.tx = tx
		if response, f = route.handle(c); f != nil {
			return f
		}
		return nil
	})
	if f, ok := errors.AsType[*failure](err); ok {
		return f.response()
	} else if err != nil {
		return fail(http.StatusInternalServerError, "", "%v", err).response()
	}
	return response
}

func (c *call) parse() *failure {
	for part, t := range map[string]*core.Table{"type": c.t, "to": c.to} {
		if c.path[part] != "" && t == nil {
			return fail(http.StatusBadRequest, "", "Unable to infer object type from: %s", c.path[part])
		}
	}
	if method := c.x.Request.Method; method != http.MethodPost && method != http.MethodPatch {
		return nil
	}
	if !strings.HasPrefix(c.x.Request.Header.Get("Content-Type"), "application/json") {
		return fail(http.StatusUnsupportedMediaType, "", "Unsupported Media Type")
	}
	if err := json.Unmarshal(c.x.Body, &c.body); err != nil {
		return invalidJSON(err.Error())
	}
	return nil
}

func (c *call) query(name string) string { return c.x.Request.URL.Query().Get(name) }

// pageSize reads a page's "limit".
func pageSize(given string, usual, most int) (int, *failure) {
	if given == "" {
		return usual, nil
	}
	n, err := strconv.Atoi(given)
	if err != nil || n < 0 || n > most {
		return 0, invalid("limit must be a number from 0 to %d", most)
	}
	return n, nil
}
