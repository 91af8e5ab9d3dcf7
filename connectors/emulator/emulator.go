// Package emulator runs strict local stand-ins for the CRMs, so that a load can be tested
// without an org.
//
//	emu, err := emulator.New(emulator.Config{Provider: "dynamics365"})
//	defer emu.Close()
//	_, err = emu.Listen("127.0.0.1:0")
//	db, err := sql.Open("crmbulk", emu.DSN())
//
// Inside testing/synctest, create the emulator in the bubble, skip Listen, and give the driver
// Transport. A five-minute penalty then takes no real time.
//
// All methods are safe for concurrent use.
package emulator

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

// The credentials that the emulator accepts. They all belong to one user, whose limits they share.
const (
	AccessToken  = core.StaticToken // never expires
	ClientID     = core.ClientID
	ClientSecret = core.ClientSecret
	RefreshToken = core.RefreshToken
	User         = core.User
	Password     = core.Password
)

// Timing says how long requests take.
type Timing string

const (
	// Instant has no delays, rate windows or daily quotas.
	Instant Timing = "instant"
	// Modelled follows the cost model, with the service's limits.
	Modelled Timing = "modelled"
)

// Config describes an emulator. Only Provider is required.
type Config struct {
	Provider string  // one of Providers, in any letter case
	DataFile string  // a SQLite file that keeps tables and records; by default nothing is kept
	Timing   Timing  // default Instant
	Speedup  float64 // divides every duration of the model; default 1

	TokenLifetime time.Duration     // replaces the service's
	Certificate   *x509.Certificate // the one that signed login assertions are checked against
	DailyQuota    int               // API calls or credits; replaces the service's, under either timing
	CostScale     float64           // multiplies every cost, and leaves the limits; default 1

	// Dynamics 365 only.
	CreateMultiplePerRow time.Duration // default 37 ms
	WebServers           int           // each has its own limits; default 1
	Hint                 int           // the recommended parallelism; default 48
	NoBudgetHeaders      bool          // omit the headers that tell what is left of the limits
}

// Emulator is one emulated org. It must be closed.
type Emulator struct {
	org *core.Org

	mu      sync.Mutex
	base    string
	servers []*http.Server
	serving sync.WaitGroup
}

// New starts an emulator.
func New(c Config) (*Emulator, error) {
	i := slices.Index(Providers(), strings.ToLower(c.Provider))
	positive := func(x float64) bool { return x >= 0 && !math.IsInf(x, 1) }
	switch {
	case i < 0:
		return nil, fmt.Errorf("emulator: provider %q is none of %s", c.Provider, strings.Join(Providers(), ", "))
	case c.Timing != "" && c.Timing != Instant && c.Timing != Modelled:
		return nil, fmt.Errorf("emulator: timing %q is neither %s nor %s", c.Timing, Instant, Modelled)
	case !positive(c.Speedup) || !positive(c.CostScale):
		return nil, errors.New("emulator: the speed-up and the cost scale must be above 0")
	case min(c.WebServers, c.Hint, c.DailyQuota) < 0 || min(c.TokenLifetime, c.CreateMultiplePerRow) < 0:
		return nil, errors.New("emulator: no count or duration of the Config may be negative")
	}
	org, err := core.Open(providers[i], c.DataFile, core.Settings{
		Modelled: c.Timing == Modelled, Speedup: cmp.Or(c.Speedup, 1), CostScale: cmp.Or(c.CostScale, 1),
		TokenLifetime: c.TokenLifetime, Certificate: c.Certificate, DailyQuota: c.DailyQuota,
		CreateMultiplePerRow: c.CreateMultiplePerRow, WebServers: cmp.Or(c.WebServers, 1), Hint: c.Hint, NoBudgetHeaders: c.NoBudgetHeaders,
	})
	if err != nil {
		return nil, fmt.Errorf("emulator: %w", err)
	}
	// Nothing listens on port 1, so a client that lacks Transport fails at once.
	return &Emulator{org: org, base: "http://127.0.0.1:1"}, nil
}

// ServeHTTP answers as the service and its login host. URLs in replies follow the request's Host.
func (e *Emulator) ServeHTTP(w http.ResponseWriter, r *http.Request) { e.org.ServeHTTP(w, r) }

// Transport returns a round tripper that reaches the emulator in memory. When a request's context
// ends, the client returns at once and the service works on.
func (e *Emulator) Transport() http.RoundTripper { return e.org }

// Listen serves HTTP on an address such as "127.0.0.1:0" until Close, and returns the new URL.
// As the credentials are public, the address must be a loopback one.
func (e *Emulator) Listen(address string) (url string, err error) {
	at, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return "", fmt.Errorf("emulator: %w", err)
	}
	if !at.IP.IsLoopback() {
		return "", fmt.Errorf("emulator: %q is not a loopback address; use one such as 127.0.0.1:0", address)
	}
	listener, err := net.ListenTCP("tcp", at)
	if err != nil {
		return "", fmt.Errorf("emulator: %w", err)
	}
	server := &http.Server{Handler: e, ReadHeaderTimeout: time.Minute}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.base, e.servers = "http://"+listener.Addr().String(), append(e.servers, server)
	e.serving.Go(func() { _ = server.Serve(listener) })
	return e.base, nil
}

// URL returns the scheme and host of the latest Listen; before one, a stand-in for use with Transport.
func (e *Emulator) URL() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.base
}

// DSN returns a connection string that logs in at URL. It ends with ";", so settings can be appended.
func (e *Emulator) DSN() string { return e.DSNFor(e.URL()) }

// DSNFor is DSN for an emulator that the caller serves at another URL, as with httptest.
func (e *Emulator) DSNFor(url string) string {
	seconds := strconv.FormatFloat(e.org.SettleTime().Round(time.Millisecond).Seconds(), 'f', -1, 64)
	return strings.TrimSuffix(e.org.Service.DSN(url), ";") + ";Settle Time=" + seconds + ";"
}

// Close drops every connection, ends the emulator's goroutines and closes the data file.
func (e *Emulator) Close() (err error) {
	e.mu.Lock()
	servers := e.servers
	e.mu.Unlock()
	for _, server := range servers {
		err = errors.Join(err, server.Close())
	}
	e.serving.Wait()
	return errors.Join(err, e.org.Close())
}
