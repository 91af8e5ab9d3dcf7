package httpapi_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

// inMemory is a transport that never touches the network.
type inMemory http.HandlerFunc

func (h inMemory) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	h(w, r)
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	return w.Result(), nil
}

func open(t *testing.T, cfg connectors.Config, login httpapi.Login) *httpapi.Client {
	t.Helper()
	if cfg.URL == "" {
		cfg.URL = "https://crm.test"
	}
	if login == nil && !httpapi.Supplied(cfg) {
		cfg.AccessToken = "given-token"
	}
	c, err := httpapi.New(cfg, httpapi.Service{Name: "CRM", BaseURL: cfg.URL, Domains: []string{"vendor.test"}, Login: login})
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

var (
	read  = httpapi.Request{Method: http.MethodGet, URL: "/records"}
	write = httpapi.Request{Method: http.MethodPost, URL: "/records", Body: []byte("{}"), Write: true}
)

func faultOf(t *testing.T, err error) *connectors.Fault {
	t.Helper()
	var f *connectors.Fault
	require.ErrorAs(t, err, &f)
	return f
}

func TestAWriteWhoseReplyIsLostIsInDoubtAndNotReplayed(t *testing.T) {
	var writes atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			writes.Add(1)
			panic(http.ErrAbortHandler)
		}
	}))
	defer server.Close()
	c := open(t, connectors.Config{URL: server.URL}, nil)
	for _, req := range []httpapi.Request{write, {Method: http.MethodDelete, URL: "/records/1", Write: true}} {
		_, err := c.Do(t.Context(), read) // net/http replays only on a reused connection
		require.NoError(t, err)
		_, err = c.Do(t.Context(), req)
		assert.Equal(t, connectors.Lost, faultOf(t, err).Kind)
		assert.EqualValues(t, 1, writes.Swap(0))
	}
}

func TestAWriteThatNeverLeftIsNotInDoubt(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	_, err := open(t, connectors.Config{URL: closed.URL}, nil).Do(t.Context(), write)
	assert.Equal(t, connectors.Unavailable, faultOf(t, err).Kind)

	untrusted := httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	_, err = open(t, connectors.Config{URL: untrusted.URL}, nil).Do(t.Context(), write)
	assert.Equal(t, connectors.Denied, faultOf(t, err).Kind)
}

func TestWhatAReplyMeans(t *testing.T) {
	for _, tc := range []struct {
		status                int
		body                  string
		afterWrite, afterRead connectors.FaultKind
	}{
		{502, "<html>", connectors.Lost, connectors.Unavailable},
		{503, "", connectors.Lost, connectors.Unavailable},
		{200, "<html>", connectors.Lost, connectors.Unavailable},
		{200, `{"a":[1,`, connectors.Lost, connectors.Unavailable},
		{302, "", connectors.Denied, connectors.Denied},
		{404, "<html>", connectors.Denied, connectors.Denied},
		{413, "", connectors.TooBig, connectors.TooBig},
		{429, "", connectors.Throttled, connectors.Throttled},
	} {
		c := open(t, connectors.Config{Transport: inMemory(func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, "/records", r.URL.Path, "a redirect was followed")
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(tc.status)
			fmt.Fprint(w, tc.body)
		})}, nil)
		kind := func(req httpapi.Request) connectors.FaultKind {
			reply, err := c.Do(t.Context(), req)
			require.NoError(t, err)
			if reply.OK() {
				return faultOf(t, reply.Decode(&struct{}{})).Kind
			}
			return reply.Failure().Kind
		}
		assert.Equal(t, tc.afterWrite, kind(write), "%v", tc)
		assert.Equal(t, tc.afterRead, kind(read), "%v", tc)
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func (endless) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(endless{})}, nil
}

func TestAnEndlessReplyIsAnError(t *testing.T) {
	_, err := open(t, connectors.Config{Transport: endless{}}, nil).Do(t.Context(), write)
	assert.True(t, faultOf(t, err).InDoubt())
	assert.ErrorContains(t, err, "limit of 128 MiB")
}

type slowMeter struct{ usages []connectors.Usage }

func (m *slowMeter) Admit(context.Context, connectors.Call) (func(connectors.Usage), error) {
	<-time.After(time.Hour)
	return func(u connectors.Usage) { m.usages = append(m.usages, u) }, nil
}

func TestTheTimeoutRunsFromAdmission(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := open(t, connectors.Config{Timeout: time.Minute, Transport: inMemory(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Date", "Sat, 02 Jan 2027 10:00:00 GMT")
			if r.Method == http.MethodPost {
				<-r.Context().Done()
			}
		})}, nil)
		meter := &slowMeter{}
		ctx := connectors.WithMeter(t.Context(), meter)
		_, err := c.Do(ctx, read)
		require.NoError(t, err)
		_, err = c.Do(ctx, write)
		assert.Equal(t, connectors.TimedOut, faultOf(t, err).Kind)
		assert.Equal(t, []connectors.Usage{{Clock: time.Date(2027, 1, 2, 10, 0, 0, 0, time.UTC)}, {}}, meter.usages)
	})
}

func TestTokensGoOnlyToOwnHosts(t *testing.T) {
	reached := false
	c := open(t, connectors.Config{Transport: inMemory(func(http.ResponseWriter, *http.Request) { reached = true })}, nil)
	for address, own := range map[string]bool{
		"https://CRM.test:443/next":           true,
		"https://eu.vendor.test/next":         true,
		"http://eu.vendor.test/next":          false,
		"https://notvendor.test/next":         false,
		"https://vendor.test.other.test/next": false,
		"https://crm.test@other.test/next":    false,
		"https://crm.test:8443/next":          false,
		"http://127.0.0.1:1/next":             false,
	} {
		reached = false
		_, err := c.Do(t.Context(), httpapi.Request{Method: http.MethodGet, URL: address})
		assert.Equal(t, own, reached, address)
		assert.Equal(t, own, err == nil, address)
	}
	_, err := httpapi.ParseURL("Url", "http://crm.test")
	assert.ErrorContains(t, err, "Url must start with https://")
	_, err = httpapi.ParseURL("Url", "https://me:hunter2@crm.test")
	require.Error(t, err)
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestEchoedSecretsAreHidden(t *testing.T) {
	var logged bytes.Buffer
	c := open(t, connectors.Config{
		Password: "p&ss word",
		Logger:   slog.New(slog.NewTextHandler(&logged, &slog.HandlerOptions{Level: slog.LevelDebug})),
		Transport: inMemory(func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, r.Header.Get("Authorization")+", p&ss word, p%26ss+word", http.StatusBadRequest)
		}),
	}, nil)
	reply, err := c.Do(t.Context(), httpapi.Request{Method: http.MethodGet, URL: "/given-token?q=private"})
	require.NoError(t, err)
	assert.Equal(t, "CRM answered 400 with Bearer [hidden], [hidden], [hidden]", reply.Failure().Message)
	assert.Contains(t, logged.String(), "url=crm.test/[hidden] ")
	assert.Equal(t, 1, strings.Count(logged.String(), "status=400"))
}

func TestRetryAfter(t *testing.T) {
	for value, want := range map[string]time.Duration{
		"300": 300 * time.Second, "0.5": 500 * time.Millisecond, "": 0, "-1": 0, "soon": 0, "NaN": 0, "1e99": 24 * time.Hour,
		"Sat, 02 Jan 2027 10:01:00 GMT": time.Minute,
	} {
		assert.Equal(t, want, httpapi.RetryAfter(http.Header{"Retry-After": {value}, "Date": {"Sat, 02 Jan 2027 10:00:00 GMT"}}), value)
	}
}

// A transport may go on reading a body after the reply has come.
func TestABodyIsNotReusedUnlessItsTransportIsDoneWithIt(t *testing.T) {
	var unread []io.Reader
	c := open(t, connectors.Config{Transport: inMemory(func(_ http.ResponseWriter, r *http.Request) { unread = append(unread, r.Body) })}, nil)
	for i := range 20 {
		req := write
		req.Body, req.Recycle = fmt.Append(httpapi.Buffer(), "body ", i), true
		_, err := c.Do(t.Context(), req)
		require.NoError(t, err)
	}
	for i, body := range unread {
		text, err := io.ReadAll(body)
		require.NoError(t, err)
		assert.Equal(t, fmt.Sprint("body ", i), string(text))
	}
}
