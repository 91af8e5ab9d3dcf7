package httpapi_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

func refreshLogin(ctx context.Context, c *httpapi.Client) (httpapi.Token, error) {
	return c.Refresh(ctx, "https://login.vendor.test/token", nil)
}

// issuer accepts only its latest tokens, and rotates the refresh token.
type issuer struct {
	mu               sync.Mutex
	logins, attempts int
	revoked          bool
	latency          time.Duration
}

func (s *issuer) config() connectors.Config {
	return connectors.Config{RefreshToken: "refresh-0", Transport: inMemory(func(w http.ResponseWriter, r *http.Request) {
		<-time.After(s.latency)
		s.mu.Lock()
		defer s.mu.Unlock()
		if r.URL.Path != "/token" {
			if s.revoked || r.Header.Get("Authorization") != fmt.Sprint("Bearer access-", s.logins) {
				w.WriteHeader(http.StatusUnauthorized)
			}
			return
		}
		if s.attempts++; r.FormValue("refresh_token") != fmt.Sprint("refresh-", s.logins) {
			fmt.Fprintf(w, `{"error":"invalid_code","error_description":"%s is dead"}`, r.FormValue("refresh_token"))
			return
		}
		s.logins, s.revoked = s.logins+1, false
		fmt.Fprintf(w, `{"access_token":"access-%d","refresh_token":"refresh-%[1]d","expires_in":"3600"}`, s.logins)
	})}
}

func together(call func()) {
	var wg sync.WaitGroup
	for range 20 {
		wg.Go(call)
	}
	wg.Wait()
}

func succeeds(t *testing.T, c *httpapi.Client) {
	t.Helper()
	if reply, err := c.Do(t.Context(), write); assert.NoError(t, err) {
		assert.Equal(t, http.StatusOK, reply.Status)
	}
}

func TestOneTokenIsSharedAndRenewed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &issuer{latency: time.Second}
		c := open(t, s.config(), refreshLogin)
		together(func() { succeeds(t, c) })
		assert.Equal(t, 1, s.logins)

		s.revoked = true
		together(func() { succeeds(t, c) })
		assert.Equal(t, 2, s.logins, "after a 401")

		<-time.After(56 * time.Minute)
		succeeds(t, c)
		assert.Equal(t, 3, s.logins, "before it expires")
	})
}

func TestASecondRefusalIsFinalUnlessOtherRequestsAreTaken(t *testing.T) {
	for othersTaken, want := range map[bool]int{true: http.StatusOK, false: http.StatusUnauthorized} {
		var c *httpapi.Client
		refusals, other := 0, httpapi.Request{Method: http.MethodGet, URL: write.URL + "/other"}
		c = open(t, connectors.Config{Transport: inMemory(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet || refusals == 3 {
				return
			}
			if refusals++; othersTaken {
				_, err := c.Do(t.Context(), other)
				assert.NoError(t, err)
			}
			w.WriteHeader(http.StatusUnauthorized)
		})}, func(context.Context, *httpapi.Client) (httpapi.Token, error) {
			return httpapi.Token{Access: "fresh"}, nil
		})
		reply, err := c.Do(t.Context(), write)
		require.NoError(t, err)
		assert.Equal(t, want, reply.Status)
	}
}

func TestAFailedLoginIsTriedOnceAndNamesItsCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &issuer{latency: time.Second, logins: 7}
		c := open(t, s.config(), refreshLogin)
		together(func() {
			_, err := c.Do(t.Context(), write)
			assert.EqualError(t, err, "cannot log in to CRM: [hidden] is dead (invalid_code)")
			assert.Equal(t, connectors.Denied, connectors.AsFault(err).Kind)
		})
		assert.Equal(t, 1, s.attempts)
	})
}

func TestALoginHostThatIsDownPutsNothingInDoubt(t *testing.T) {
	for _, handler := range []inMemory{
		func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "<html>", http.StatusBadGateway) },
		func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"access_token":"half-of-it`) },
		func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		synctest.Test(t, func(t *testing.T) {
			_, err := open(t, connectors.Config{RefreshToken: "refresh-0", Transport: handler}, refreshLogin).Do(t.Context(), write)
			assert.Equal(t, connectors.Unavailable, faultOf(t, err).Kind)
			assert.NotContains(t, err.Error(), "half-of-it")
		})
	}
}

func TestTheTokenFileKeepsTheRotatedToken(t *testing.T) {
	s := &issuer{}
	cfg := s.config()
	cfg.TokenFile = filepath.Join(t.TempDir(), "state", "token")
	for _, given := range []string{"refresh-0", "refresh-0", "", "refresh-0"} {
		cfg.RefreshToken = given
		succeeds(t, open(t, cfg, refreshLogin))
	}
	info, err := os.Stat(cfg.TokenFile)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode().Perm())

	s.logins, cfg.RefreshToken = 40, "refresh-40" // a newly issued token wins over the file
	succeeds(t, open(t, cfg, refreshLogin))

	require.NoError(t, os.WriteFile(cfg.TokenFile, []byte("my notes"), 0o600))
	_, err = open(t, cfg, refreshLogin).Do(t.Context(), read)
	assert.ErrorContains(t, err, "is not a Token File")
}

func TestSuppliedTokens(t *testing.T) {
	if _, err := exec.LookPath("echo"); err != nil {
		t.Skip("there is no echo program")
	}
	var sent string
	call := func(cfg connectors.Config) error {
		sent = ""
		cfg.Transport = inMemory(func(_ http.ResponseWriter, r *http.Request) { sent = r.Host + " " + r.Header.Get("Authorization") })
		_, err := open(t, cfg, nil).Do(t.Context(), read)
		return err
	}
	for command, want := range map[string]string{
		`echo $HOME;id`: "crm.test Bearer $HOME;id",
		`echo '{"accessToken":"az","expires_on":4102444800}'`:                          "crm.test Bearer az",
		`echo '{"result":{"accessToken":"sf","instanceUrl":"https://a.vendor.test"}}'`: "a.vendor.test Bearer sf",
	} {
		require.NoError(t, call(connectors.Config{TokenCommand: command}))
		assert.Equal(t, want, sent)
	}
	for command, want := range map[string]string{
		`echo please log in`: "must print only a token",
		`false`:              "exit status 1",
		`echo '{"result":{"accessToken":"[REDACTED] see docs"}}'`:                   "show-access-token",
		`echo '{"result":{"accessToken":"sf","instanceUrl":"https://other.test"}}'`: "refusing to send credentials",
	} {
		err := call(connectors.Config{TokenCommand: command})
		assert.ErrorContains(t, err, want)
		assert.Equal(t, connectors.Denied, faultOf(t, err).Kind)
		assert.Empty(t, sent)
	}
	require.NoError(t, call(connectors.Config{TokenSource: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: "source"})}))
	assert.Equal(t, "crm.test Bearer source", sent)
}
