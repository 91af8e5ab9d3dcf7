package hubspot

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

const (
	tokenLifetime     = 30 * time.Minute
	burstSpan         = 10 * time.Second
	burstLimit        = 100
	searchesPerSecond = 5
	dailyLimit        = 250_000
	// instantBurstLimit is advertised where no window is enforced, so that clients do not pace themselves.
	instantBurstLimit = 1_000_000

	statusMigrating = 477
)

// The policies that a 429 names.
const (
	policyBurst  = "TEN_SECONDLY_ROLLING"
	policySearch = "SECONDLY"
	policyDaily  = "DAILY"
)

func (s *service) login(x *core.Exchange) core.Response {
	if response, refused := x.Begin(core.Request{Kind: core.Login, Call: "token"}); refused {
		return response
	}
	x.Work(core.ReadCost.For(0))
	refuse := func(status, code, message string) core.Response {
		return core.JSON(http.StatusBadRequest, object{"status": status, "error": code, "message": message, "correlationId": uuid.NewString()})
	}
	switch form := x.Request.PostFormValue; {
	case form("grant_type") != "refresh_token":
		return refuse("BAD_GRANT_TYPE", "unsupported_grant_type", "missing or unknown grant type")
	case form("client_id") != core.ClientID:
		return refuse("BAD_CLIENT_ID", "invalid_client", "missing or unknown client id")
	case form("client_secret") != core.ClientSecret:
		return refuse("BAD_CLIENT_SECRET", "invalid_client", "missing or invalid client secret")
	case form("refresh_token") != core.RefreshToken:
		return core.JSON(http.StatusBadRequest, object{"status": "BAD_REFRESH_TOKEN", "message": "missing or unknown refresh token", "correlationId": uuid.NewString()})
	}
	token, lifetime := s.org.Tokens.Issue(tokenLifetime)
	return core.JSON(http.StatusOK, object{
		"access_token": token, "refresh_token": core.RefreshToken, "expires_in": int(lifetime.Seconds()),
		"token_type": "bearer", "hub_id": s.portalID(), "scopes": []string{"oauth", "crm.objects.contacts.write"},
	})
}

func (s *service) authenticate(r *http.Request) (token string, refusal *failure) {
	token, bearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	switch state, expiry := s.org.Tokens.Check(token); {
	case !bearer || state == core.TokenUnknown:
		return "", fail(http.StatusUnauthorized, "INVALID_AUTHENTICATION", "Authentication credentials not found.")
	case state == core.TokenExpired:
		return "", fail(http.StatusUnauthorized, "EXPIRED_AUTHENTICATION",
			"The OAuth token used to make this call expired %d second(s) ago.", int(time.Since(expiry).Seconds()))
	}
	return token, nil
}

// admit spends one request of each limit, or names the policy that refuses it.
func (s *service) admit(search bool) (policy string) {
	window, policy := s.burst, policyBurst
	if search {
		window, policy = s.searches, policySearch
	}
	if s.daily.Wait(1) > 0 {
		return policyDaily
	}
	if window.Take(1) > 0 {
		return policy
	}
	if s.daily.Take(1) > 0 {
		return policyDaily
	}
	s.org.Bill(1)
	return ""
}

// rateLimited sends no Retry-After, as HubSpot documents none.
func (s *service) rateLimited(policy string) core.Response {
	return core.JSON(http.StatusTooManyRequests, object{
		"status": "error", "message": fmt.Sprintf("You have reached your %s limit.", strings.ToLower(policy)),
		"errorType": "RATE_LIMIT", "policyName": policy, "correlationId": uuid.NewString(),
		"groupName": fmt.Sprintf("publicapi:private_app-api-calls:%s:%d", appID, s.portalID()),
	})
}

func (s *service) withLimitHeaders(r core.Response, search, staticToken bool) core.Response {
	set := func(name string, value int64) { r = r.With("X-HubSpot-RateLimit-"+name, strconv.FormatInt(value, 10)) }
	if staticToken {
		set("Daily", s.daily.Limit())
		set("Daily-Remaining", s.daily.Limit()-s.daily.Used())
	}
	if !search {
		limit := int64(instantBurstLimit)
		if s.org.Modelled {
			limit = burstLimit
		}
		set("Max", limit)
		set("Remaining", limit-s.burst.Used())
		set("Interval-Milliseconds", max(1, s.org.Real(burstSpan).Milliseconds()))
		set("Secondly", limit/10)
		set("Secondly-Remaining", limit/10-1)
	}
	return r
}

func (s *service) Refuse(x *core.Exchange) core.Response {
	switch {
	case x.Fault.Kind == core.Quota:
		return s.rateLimited(policyDaily)
	case x.Fault.Kind == core.Throttle && strings.HasSuffix(x.Request.URL.Path, "/search"):
		return s.rateLimited(policySearch)
	case x.Fault.Kind == core.Throttle:
		return s.rateLimited(policyBurst)
	case x.Fault.Status == statusMigrating:
		return fail(statusMigrating, "", "The account is moving to another data centre.").response().
			With("Retry-After", strconv.Itoa(int(x.Fault.RetryAfter.Seconds())))
	}
	return fail(x.Fault.Status, "", "internal error").response()
}
