package salesforce

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

const (
	sessionLifetime = 2 * time.Hour
	loginAudience   = "https://login.salesforce.com"
	// An assertion should end within three minutes; clients that allow five are known to work.
	maxAssertionLifetime = 6 * time.Minute
)

// planOpen plans the calls that pass no session check and spend no quota, and reports whether c is one.
func (s *service) planOpen(c *call) bool {
	c.cost = core.ReadCost.Fixed
	switch c.method + " " + strings.TrimSuffix(c.url.Path, "/") {
	case "POST /services/oauth2/token":
		c.Kind, c.Call, c.run = core.Login, "token", func(tx transaction) core.Response { return s.token(tx, c) }
	case "GET /services/data":
		c.Kind, c.Call, c.run = core.Metadata, "versions", versions
	case "GET /services/oauth2/userinfo", "GET /id/" + s.orgID + "/" + s.userID:
		c.Kind, c.Call, c.run = core.Metadata, "identity", func(transaction) core.Response { return s.identity(c) }
	}
	return c.run != nil
}

func (s *service) authorized(header http.Header) bool {
	token, bearer := strings.CutPrefix(header.Get("Authorization"), "Bearer ")
	state, _ := s.org.Tokens.Check(token)
	return bearer && state == core.TokenValid
}

func (s *service) identityURL(c *call) string { return c.base + "/id/" + s.orgID + "/" + s.userID }

func (s *service) identity(c *call) core.Response {
	if !s.authorized(c.header) {
		return core.Response{Status: http.StatusForbidden, Body: []byte("Bad_OAuth_Token")}.With("Content-Type", "text/plain")
	}
	who := map[string]any{"user_id": s.userID, "organization_id": s.orgID, "email": core.User, "active": true, "user_type": "STANDARD"}
	if strings.HasPrefix(c.url.Path, "/id/") {
		who["id"], who["username"], who["display_name"] = s.identityURL(c), core.User, "Loader"
	} else {
		who["sub"], who["preferred_username"], who["name"] = s.identityURL(c), core.User, "Loader"
	}
	return core.JSON(http.StatusOK, who)
}

func denied(code, description string) core.Response {
	return core.JSON(http.StatusBadRequest, map[string]string{"error": code, "error_description": description})
}

func (s *service) token(tx transaction, c *call) core.Response {
	form, err := url.ParseQuery(string(c.body))
	grant, reply := form.Get("grant_type"), map[string]string{}
	switch {
	case err != nil || c.mediaType() != "application/x-www-form-urlencoded":
		return denied("unsupported_grant_type", "grant type not supported")
	case grant == "urn:ietf:params:oauth:grant-type:jwt-bearer":
		if err := s.verify(form.Get("assertion")); err != nil {
			return denied("invalid_grant", err.Error())
		}
	case grant != "client_credentials" && grant != "refresh_token":
		return denied("unsupported_grant_type", "grant type not supported")
	case form.Get("client_id") != core.ClientID:
		return denied("invalid_client_id", "client identifier invalid")
	case form.Get("client_secret") != core.ClientSecret && (grant != "refresh_token" || form.Has("client_secret")):
		return denied("invalid_client", "invalid client credentials")
	case grant == "client_credentials":
		if c.base == loginAudience || c.base == "https://test.salesforce.com" {
			return denied("invalid_grant", "request not supported on this domain")
		}
	case form.Get("refresh_token") == "" || form.Get("refresh_token") != tx.setup["RefreshToken"]:
		return denied("invalid_grant", "expired access/refresh token")
	case tx.on("RotateRefreshToken"):
		reply["refresh_token"] = "emu-refresh-" + rand.Text()
		tx.setup["RefreshToken"] = reply["refresh_token"]
		_ = tx.Update(s.org.Store.Table(setupName), tx.setup) // it has no key to clash on
	}
	reply["access_token"], _ = s.org.Tokens.Issue(sessionLifetime)
	reply["instance_url"], reply["id"], reply["token_type"] = c.base, s.identityURL(c), "Bearer"
	reply["issued_at"] = strconv.FormatInt(time.Now().UnixMilli(), 10)
	signature := hmac.New(sha256.New, []byte(core.ClientSecret))
	signature.Write([]byte(reply["id"] + reply["issued_at"]))
	reply["signature"] = base64.StdEncoding.EncodeToString(signature.Sum(nil))
	return core.JSON(http.StatusOK, reply)
}

// verify checks a JWT bearer assertion. The error is the description that Salesforce gives.
func (s *service) verify(assertion string) error {
	if s.org.Certificate == nil {
		return errors.New("invalid assertion: the emulator was given no certificate")
	}
	var claims jwt.RegisteredClaims
	_, err := jwt.ParseWithClaims(assertion, &claims, func(*jwt.Token) (any, error) { return s.org.Certificate.PublicKey, nil },
		jwt.WithValidMethods([]string{"RS256"}), jwt.WithExpirationRequired(),
		jwt.WithIssuer(core.ClientID), jwt.WithSubject(core.User), jwt.WithAudience(loginAudience))
	switch {
	case errors.Is(err, jwt.ErrTokenInvalidAudience):
		return errors.New("audience is invalid")
	case errors.Is(err, jwt.ErrTokenInvalidSubject):
		return errors.New("user hasn't approved this consumer")
	case errors.Is(err, jwt.ErrTokenExpired):
		return errors.New("expired authorization code")
	case err != nil || time.Until(claims.ExpiresAt.Time) > maxAssertionLifetime:
		return errors.New("invalid assertion")
	}
	return nil
}
