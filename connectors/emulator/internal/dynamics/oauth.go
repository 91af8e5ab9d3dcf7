package dynamics

import (
	"crypto/rand"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

type logins struct {
	mu            sync.Mutex
	audiences     map[string]string // the host that each access token is for
	refreshTokens map[string]bool   // each works once
	assertions    sync.Map          // the ids of those seen
}

func (l *logins) redeem(refreshToken string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer delete(l.refreshTokens, refreshToken)
	return l.refreshTokens[refreshToken]
}

// authenticate returns the 401 for a request that has no valid login.
func (s *service) authenticate(x *core.Exchange) (response core.Response, refused bool) {
	scheme, credential, _ := strings.Cut(x.Request.Header.Get("Authorization"), " ")
	response = core.Response{Status: http.StatusUnauthorized}
	if strings.EqualFold(scheme, "Bearer") {
		state, _ := s.org.Tokens.Check(credential)
		s.logins.mu.Lock()
		audience, issued := s.logins.audiences[credential]
		s.logins.mu.Unlock()
		if state == core.TokenValid && (!issued || strings.EqualFold(audience, x.Request.Host)) {
			return core.Response{}, false
		}
	} else if !s.online {
		challenge, ok := s.ntlm.step(x.Request.RemoteAddr, scheme, credential)
		if ok {
			return core.Response{}, false
		}
		if challenge != "" {
			return response.With("WWW-Authenticate", scheme+" "+challenge), true
		}
	}
	authority := "adfs"
	if s.online {
		authority = tenantID
	}
	response = response.With("WWW-Authenticate", fmt.Sprintf("Bearer authorization_uri=%s/%s/oauth2/authorize, resource_id=%[1]s/", x.Base, authority))
	if !s.online {
		response.Header.Add("WWW-Authenticate", "Negotiate")
		response.Header.Add("WWW-Authenticate", "NTLM")
	}
	return response, true
}

// login answers Entra's or AD FS's token endpoint. It reports false for any other path.
func (s *service) login(x *core.Exchange) (core.Response, bool) {
	r, grant := x.Request, s.adfs
	tenant, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	if s.online && rest == "oauth2/v2.0/token" {
		grant = func(x *core.Exchange) core.Response { return s.entra(x, tenant) }
	} else if s.online || strings.TrimSuffix(r.URL.Path, "/") != "/adfs/oauth2/token" {
		return core.Response{}, false
	}
	if response, refused := x.Begin(core.Request{Kind: core.Login, Call: "token"}); refused {
		return response, true
	}
	x.Work(core.ReadCost.Fixed)
	if r.Method != http.MethodPost || r.ParseForm() != nil || len(r.PostForm) == 0 {
		return entraError("invalid_request", 900144, "The request must be a form sent by POST."), true
	}
	if id, secret, ok := r.BasicAuth(); ok {
		r.PostForm.Set("client_id", id)
		r.PostForm.Set("client_secret", secret)
	}
	return grant(x), true
}

func (s *service) entra(x *core.Exchange, tenant string) core.Response {
	form := x.Request.PostForm
	grant, scopes := form.Get("grant_type"), strings.Fields(form.Get("scope"))
	anyTenant := grant == "refresh_token" && (tenant == "common" || tenant == "organizations")
	switch {
	case tenant != tenantID && !anyTenant:
		return entraError("invalid_request", 90002, "Tenant '"+tenant+"' not found.")
	case grant != "client_credentials" && grant != "refresh_token":
		return entraError("unsupported_grant_type", 70003, "The app requested an unsupported grant type '"+grant+"'.")
	case form.Get("client_id") != core.ClientID:
		return entraError("unauthorized_client", 700016, "Application with identifier '"+form.Get("client_id")+"' was not found in the directory.")
	case form.Has("client_assertion"):
		if err := s.verifyAssertion(x); err != nil {
			return entraError("invalid_client", 700027, "Client assertion is not valid: "+err.Error())
		}
	case form.Get("client_secret") == "" && grant == "client_credentials":
		return entraError("invalid_client", 7000218, "The request body must contain the following parameter: 'client_assertion' or 'client_secret'.")
	case form.Get("client_secret") != "" && form.Get("client_secret") != core.ClientSecret:
		return entraError("invalid_client", 7000215, "Invalid client secret provided.")
	}

	var audience string
	for _, scope := range scopes {
		resource, permission, _ := cutLast(scope, "/")
		if permission == ".default" || permission == "user_impersonation" && grant == "refresh_token" {
			audience = hostOf(resource)
		}
	}
	if audience == "" || grant == "client_credentials" && len(scopes) > 1 {
		return entraError("invalid_scope", 70011, "The provided value for the input parameter 'scope' is not valid.")
	}
	if grant == "refresh_token" && !s.logins.redeem(form.Get("refresh_token")) {
		return entraError("invalid_grant", 70000, "The refresh token is invalid, or has been replaced.")
	}
	return core.JSON(http.StatusOK, s.issue(audience, slices.Contains(scopes, "offline_access")))
}

func (s *service) verifyAssertion(x *core.Exchange) error {
	form, certificate := x.Request.PostForm, s.org.Certificate
	if form.Get("client_assertion_type") != "urn:ietf:params:oauth:client-assertion-type:jwt-bearer" {
		return errors.New("client_assertion_type is wrong")
	}
	if certificate == nil {
		return errors.New("the application has no certificate")
	}
	var claims jwt.RegisteredClaims
	_, err := jwt.ParseWithClaims(form.Get("client_assertion"), &claims, func(token *jwt.Token) (any, error) {
		thumbprint := sha1.Sum(certificate.Raw)
		if x5t, _ := token.Header["x5t"].(string); strings.TrimRight(x5t, "=") != base64.RawURLEncoding.EncodeToString(thumbprint[:]) {
			return nil, errors.New("x5t names no certificate of the application")
		}
		return certificate.PublicKey, nil
	}, jwt.WithValidMethods([]string{"RS256"}), jwt.WithAudience(x.Base+x.Request.URL.Path),
		jwt.WithIssuer(core.ClientID), jwt.WithSubject(core.ClientID), jwt.WithExpirationRequired())
	if err != nil {
		return err
	}
	if _, seen := s.logins.assertions.LoadOrStore(claims.ID, true); seen || claims.ID == "" {
		return errors.New("jti must be unique")
	}
	return nil
}

func (s *service) adfs(x *core.Exchange) core.Response {
	form := x.Request.PostForm
	grant, audience := form.Get("grant_type"), hostOf(form.Get("resource"))
	deny := func(code, description string) core.Response {
		return core.JSON(http.StatusBadRequest, object{"error": code, "error_description": description})
	}
	switch {
	case form.Get("client_id") != core.ClientID:
		return deny("invalid_client", "MSIS9607: The 'client_id' parameter in the request is invalid.")
	case grant == "refresh_token":
		if !s.logins.redeem(form.Get("refresh_token")) {
			return deny("invalid_grant", "MSIS9615: The refresh token is invalid.")
		}
		if audience == "" {
			audience = x.Request.Host
		}
	case grant != "password":
		return deny("unsupported_grant_type", "MSIS9611: The authorization server does not support the requested 'grant_type'.")
	case audience == "":
		return deny("invalid_resource", "MSIS9602: The 'resource' parameter is not the identifier of a registered relying party.")
	case !strings.EqualFold(form.Get("username"), core.User) || form.Get("password") != core.Password:
		return deny("invalid_grant", "MSIS9659: Invalid 'username' or 'password'.")
	}
	body := s.issue(audience, true)
	body["token_type"], body["refresh_token_expires_in"] = "bearer", 28800
	return core.JSON(http.StatusOK, body)
}

func (s *service) issue(audience string, withRefreshToken bool) object {
	token, lifetime := s.org.Tokens.Issue(3599 * time.Second)
	body := object{"token_type": "Bearer", "access_token": token, "expires_in": wholeSeconds(lifetime)}
	s.logins.mu.Lock()
	defer s.logins.mu.Unlock()
	s.logins.audiences[token] = audience
	if withRefreshToken {
		next := "emu-refresh-" + rand.Text()
		s.logins.refreshTokens[next], body["refresh_token"] = true, next
	}
	return body
}

func entraError(name string, code int, description string) core.Response {
	status := http.StatusBadRequest
	if name == "invalid_client" {
		status = http.StatusUnauthorized
	}
	return core.JSON(status, object{"error": name, "error_description": fmt.Sprintf("AADSTS%d: %s", code, description), "error_codes": []int{code}})
}

// hostOf returns the host of a resource id, which has no path; else "".
func hostOf(resource string) string {
	if u, err := url.Parse(resource); err == nil && strings.Trim(u.Path, "/") == "" {
		return u.Host
	}
	return ""
}

func cutLast(s, separator string) (before, after string, found bool) {
	if i := strings.LastIndex(s, separator); i >= 0 {
		return s[:i], s[i+len(separator):], true
	}
	return s, "", false
}
