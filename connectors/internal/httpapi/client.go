// Package httpapi is the HTTP client that every connector uses. It logs in,
// passes each exchange through the context's Meter, keeps tokens on the
// service's own hosts and out of messages, bounds replies in size and time,
// and tells a request that surely did not run from one that may have.
package httpapi

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/crmbulk/crmbulk/connectors"
)

// What applies where connectors.Config leaves a zero.
const (
	defaultTimeout     = 300 * time.Second
	defaultConnections = 100
)

// Service is what a connector tells its Client about the CRM.
type Service struct {
	// Name is the CRM's name in messages.
	Name string
	// Domains may receive tokens over HTTPS, as may their subdomains and the
	// hosts of the user's Url and Token Url.
	Domains []string
	// BaseURL precedes each Request.URL that starts with a slash, unless the
	// token names another.
	BaseURL string
	// Scheme precedes the token in the Authorization header. It defaults to Bearer.
	Scheme string
	// Header goes with every API request.
	Header http.Header
	// Login gets a token by the service's own flow. It may be nil, and gives way
	// to a TokenSource or Token Command. An Access Token is used up first.
	Login Login
	// Usage reads what a reply's headers tell of the limits. It may be nil.
	Usage func(*Reply) connectors.Usage
	// Expired tells whether a new token could cure a 401. Nil means always.
	Expired func(*Reply) bool
	// Transport, if set, authenticates requests itself, and no token is sent.
	Transport http.RoundTripper
}

// Request is one call of a service's API.
type Request struct {
	// URL is absolute, or starts with a slash and follows the base URL.
	Method, URL string
	// Header adds to Service.Header. A body is JSON unless it says otherwise.
	Header http.Header
	// Body must not be changed or reused, even after the call. Recycle gives it
	// away for good, so that Buffer can hand it out once it has been sent.
	Body    []byte
	Recycle bool
	// Stored, if set, takes the place of Body. Each attempt reads it from its start.
	Stored *io.SectionReader
	// Write marks a request that changes records, so that a failure after it
	// left is in doubt. The same failure of a read is Unavailable.
	Write bool
	Call  connectors.Call
	// Stream, if set, consumes the body of a 2xx reply, up to MaxStreamBytes,
	// and Reply.Body stays empty.
	Stream func(*Reply, io.Reader) error

	// inUse is true if a transport may still read Body: a reply can come early.
	inUse bool
}

// Client calls one service with one login. It is safe for concurrent use.
type Client struct {
	service   Service
	transport http.RoundTripper
	timeout   time.Duration
	logger    *slog.Logger
	origins   []string
	secrets   secrets
	tokens    tokens
	refresh   refreshToken
	taken     atomic.Int64 // requests whose token the service accepted
	// calls counts the calls of Do that are under way.
	calls atomic.Int64
}

// New checks the settings that all services share. It makes no request.
func New(cfg connectors.Config, service Service) (*Client, error) {
	c := &Client{
		service:   service,
		transport: service.Transport,
		timeout:   cmp.Or(cfg.Timeout, defaultTimeout),
		logger:    cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler)),
		refresh:   refreshToken{given: cfg.RefreshToken, path: cfg.TokenFile},
	}
	c.service.Scheme = cmp.Or(service.Scheme, "Bearer")
	c.secrets.keep(cfg.ClientSecret, cfg.RefreshToken, cfg.AccessToken, cfg.Password)
	for _, s := range [][2]string{{"Url", cfg.URL}, {"Token Url", cfg.TokenURL}} {
		if s[1] == "" {
			continue
		}
		u, err := ParseURL(s[0], s[1])
		if err != nil {
			return nil, err
		}
		c.origins = append(c.origins, origin(u))
	}
	if service.Transport != nil {
		return c, nil
	}
	if c.transport = cfg.Transport; c.transport == nil {
		c.transport = NewTransport(Connections(cfg))
	}
	return c, c.chooseLogin(cfg)
}

// Connections returns the most connections that cfg allows to one host.
func Connections(cfg connectors.Config) int { return cmp.Or(cfg.MaxConnections, defaultConnections) }

// NewTransport returns the default transport. It speaks HTTP/1.1 alone, so
// that a broken connection puts one request in doubt and not all of them.
func NewTransport(connections int) *http.Transport {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		Protocols:           &protocols,
		TLSHandshakeTimeout: 30 * time.Second,
		MaxConnsPerHost:     connections,
		MaxIdleConnsPerHost: connections,
		// Below the minute after which many gateways drop an idle connection.
		IdleConnTimeout:        50 * time.Second,
		MaxResponseHeaderBytes: 1 << 20,
		// The usual request leaves in one write.
		WriteBufferSize: 128 << 10,
		ReadBufferSize:  32 << 10,
	}
}

// Close frees idle connections.
func (c *Client) Close() {
	if t, ok := c.transport.(interface{ CloseIdleConnections() }); ok {
		t.CloseIdleConnections()
	}
}

// maxRenewals is how often one request may be sent again with a new token.
const maxRenewals = 8

// Do sends the request, and again with a new token after a 401. A second 401 is
// final unless the service has taken other requests meanwhile, which shows that
// the login works and only the token has died. Do returns every whole reply,
// whatever its status: see Reply.Failure. An error is a *connectors.Fault, or
// the context's own.
func (c *Client) Do(ctx context.Context, req Request) (*Reply, error) {
	taken := c.taken.Load()
	c.calls.Add(1)
	defer c.calls.Add(-1)
	defer func() {
		if req.Recycle && !req.inUse {
			recycle(req.Body)
		}
	}()
	for renewals := 0; ; renewals++ {
		reply, used, err := c.attempt(ctx, &req)
		if err != nil {
			return nil, err
		}
		if reply.Status != http.StatusUnauthorized {
			c.taken.Add(1)
			return reply, nil
		}
		// Another call may have been taken and not yet answered. That is worth
		// one more login only, since some services ration them.
		worthIt := renewals == 0 || renewals == 1 && c.calls.Load() > 1 || renewals < maxRenewals && c.taken.Load() > taken
		if !worthIt || (c.service.Expired != nil && !c.service.Expired(reply)) || !c.tokens.drop(used) {
			return reply, nil
		}
	}
}

func (c *Client) attempt(ctx context.Context, req *Request) (*Reply, *Token, error) {
	// Logging in first keeps the login's time out of the Meter's account.
	if _, err := c.token(ctx); err != nil {
		return nil, nil, err
	}
	done, err := connectors.Admit(ctx, req.Call)
	if err != nil {
		return nil, nil, err
	}
	var usage connectors.Usage
	defer func() { done(usage) }()

	// The wait for admission may have outlasted the token.
	token, err := c.token(ctx)
	if err != nil {
		return nil, nil, err
	}
	address := req.URL
	if strings.HasPrefix(address, "/") {
		address = c.baseURL(token) + address
	}
	header := make(http.Header, len(c.service.Header)+len(req.Header)+3)
	if req.Body != nil || req.Stored != nil {
		header.Set("Content-Type", "application/json; charset=utf-8")
	}
	for _, h := range []http.Header{c.service.Header, req.Header} {
		for name, values := range h {
			header[http.CanonicalHeaderKey(name)] = values
		}
	}
	if token.Access != "" {
		header.Set("Authorization", c.service.Scheme+" "+token.Access)
	}
	reply, err := c.exchange(ctx, req, address, header)
	if err != nil {
		return nil, nil, err
	}
	if c.service.Usage != nil {
		usage = c.service.Usage(reply)
	}
	usage.Clock, _ = http.ParseTime(reply.Header.Get("Date"))
	return reply, token, nil
}

// Probe gets an address without a token and outside the Meter, for a Login
// that learns from the service's challenge where to go.
func (c *Client) Probe(ctx context.Context, address string) (*Reply, error) {
	header := http.Header{"Accept": {"application/json"}}
	return c.exchange(ctx, &Request{Method: http.MethodGet}, address, header)
}

// BaseURL logs in, and returns what precedes a Request.URL.
func (c *Client) BaseURL(ctx context.Context) (string, error) {
	token, err := c.token(ctx)
	if err != nil {
		return "", err
	}
	return c.baseURL(token), nil
}

func (c *Client) baseURL(token *Token) string {
	return strings.TrimSuffix(cmp.Or(token.BaseURL, c.service.BaseURL), "/")
}

// Escape percent-encodes text for a path segment or a query value.
func Escape(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") }
