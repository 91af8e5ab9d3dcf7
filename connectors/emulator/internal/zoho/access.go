package zoho

import (
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

const tokenPath = "/oauth/v2/token"

// The limits of an Enterprise org with ten users.
const (
	licences      = 10
	dailyCredits  = 50_000 + 1000*licences
	maxCalls      = 20
	maxHeavyCalls = 10

	tokenLifetime = time.Hour
	maxLiveTokens = 15
	loginSpan     = 10 * time.Minute
	loginsPerSpan = 10
)

// access decides which requests are let in.
type access struct {
	credits, logins *core.Window

	mu           sync.Mutex
	tokens       []string // oldest first
	calls, heavy int
}

func newAccess(org *core.Org) access {
	return access{credits: org.NewQuota(dailyCredits), logins: org.NewWindow(loginSpan, loginsPerSpan)}
}

func (s *service) login(x *core.Exchange) core.Response {
	if response, refused := x.Begin(core.Request{Kind: core.Login, Call: "token"}); refused {
		return response
	}
	fault := s.loginFault(x.Request.FormValue)
	if fault == "" && s.logins.Take(1) > 0 {
		return tooManyLogins()
	}
	x.Work(core.ReadCost.For(0))
	if fault != "" {
		// A failed login has status 200: only the missing token tells.
		return core.JSON(http.StatusOK, object{"error": fault})
	}
	token, lifetime := s.org.Tokens.Issue(tokenLifetime)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tokens = append(s.tokens, token); len(s.tokens) > maxLiveTokens {
		s.org.Tokens.Revoke(s.tokens[0])
		s.tokens = s.tokens[1:]
	}
	return core.JSON(http.StatusOK, object{"access_token": token, "expires_in": int(lifetime.Seconds()), "api_domain": x.Base, "token_type": "Bearer"})
}

func (s *service) loginFault(form func(string) string) string {
	switch grant := form("grant_type"); {
	case form("client_id") != core.ClientID:
		return "invalid_client"
	case form("client_secret") != core.ClientSecret:
		return "invalid_client_secret"
	case grant == "refresh_token" && form("refresh_token") != core.RefreshToken:
		return "invalid_code"
	case grant == "refresh_token":
		return ""
	case grant != "client_credentials":
		return "unsupported_grant_type"
	case form("scope") == "" || strings.Contains(form("scope"), " "):
		return "invalid_scope"
	case form("soid") != "ZohoCRM."+s.orgID():
		return "missing_org_info"
	}
	return ""
}

func (s *service) authenticated(x *core.Exchange, serve func() core.Response) core.Response {
	token, ok := strings.CutPrefix(x.Request.Header.Get("Authorization"), "Zoho-oauthtoken ")
	switch state, expiry := s.org.Tokens.Check(token); {
	case !ok:
		return fail(http.StatusUnauthorized, "AUTHENTICATION_FAILURE", "Authentication failed")
	case state != core.TokenValid:
		return fail(http.StatusUnauthorized, "INVALID_TOKEN", "invalid oauth token")
	case expiry.IsZero():
		return serve()
	default:
		return serve().With("X-ACCESSTOKEN-RESET", formatTime(expiry))
	}
}

// enter takes a place among the running calls, and among the heavy ones too if the call is heavy.
func (a *access) enter(heavy bool) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.calls == maxCalls || heavy && a.heavy == maxHeavyCalls {
		return false
	}
	if a.calls++; heavy {
		a.heavy++
	}
	return true
}

func (a *access) leave(heavy bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.calls--; heavy {
		a.heavy--
	}
}

// withCreditsLeft tells what is left only once half is spent, as the service does.
func (a *access) withCreditsLeft(r core.Response) core.Response {
	if used := a.credits.Used(); 2*used >= a.credits.Limit() {
		return r.With("X-API-CREDITS-REMAINING", strconv.FormatInt(a.credits.Limit()-used, 10))
	}
	return r
}

// Only the text tells the two kinds of 429 apart, and neither has a Retry-After.
func tooManyAtOnce() core.Response {
	return fail(http.StatusTooManyRequests, "TOO_MANY_REQUESTS", "Many requests fired in concurrent than the allowed limit.")
}

// outOfCredits takes the odder of the two shapes that are reported: a numeric code and no message.
func outOfCredits() core.Response {
	return core.JSON(http.StatusTooManyRequests, object{
		"code": http.StatusTooManyRequests, "error": "TOO_MANY_REQUESTS", "details": []string{},
		"error_info": "Many requests fired than the allowed limit for the past 24 hours.",
	})
}

func tooManyLogins() core.Response {
	r := core.JSON(http.StatusBadRequest, object{
		"error": "Access Denied", "status": "failure",
		"error_description": "You have made too many requests continuously. Please try again after some time.",
	})
	r.Throttled = true
	return r
}

func (s *service) Refuse(x *core.Exchange) core.Response {
	switch {
	case x.Fault.Kind == core.ServerError:
		return fail(x.Fault.Status, "INTERNAL_ERROR", "Internal Server Error")
	case x.Request.URL.Path == tokenPath:
		return tooManyLogins()
	case x.Fault.Kind == core.Quota:
		return outOfCredits()
	}
	return tooManyAtOnce()
}
