package salesforce_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

func (o *org) login(form string) map[string]string {
	return decode[map[string]string](o.do("POST", "/services/oauth2/token", form, "Content-Type", "application/x-www-form-urlencoded"))
}

const app = "&client_id=" + emulator.ClientID + "&client_secret=" + emulator.ClientSecret

func TestClientCredentials(t *testing.T) {
	o := start(t)
	assert.Equal(t, "invalid_client", o.login("grant_type=client_credentials" + app + "x")["error"])
	session := o.login("grant_type=client_credentials" + app)
	assert.Equal(t, o.URL(), session["instance_url"])
	assert.NotContains(t, session, "expires_in")

	bearer := "Bearer " + session["access_token"]
	who := decode[map[string]any](o.do("GET", strings.TrimPrefix(session["id"], o.URL()), "", "Authorization", bearer))
	assert.Equal(t, o.Records("Organization")[0]["Id"], who["organization_id"])
	assert.Equal(t, 200, o.do("GET", "limits", "", "Authorization", bearer).status)
	o.ExpireTokens()
	assert.Equal(t, "401 INVALID_SESSION_ID", o.do("GET", "limits", "", "Authorization", bearer).refusal())
}

func TestRefreshTokensRotate(t *testing.T) {
	o := start(t)
	refresh := func(token string) map[string]string {
		return o.login("grant_type=refresh_token&refresh_token=" + token + app)
	}
	next := refresh(emulator.RefreshToken)["refresh_token"]
	assert.Equal(t, "invalid_grant", refresh(emulator.RefreshToken)["error"])
	o.set("RotateRefreshToken", "false")
	assert.NotContains(t, refresh(next), "refresh_token")
	assert.NotEmpty(t, refresh(next)["access_token"])
}

func TestAssertionsAreVerified(t *testing.T) {
	keys := numbered(2, func(int) *rsa.PrivateKey {
		key, err := rsa.GenerateKey(rand.Reader, 1024)
		require.NoError(t, err)
		return key
	})
	o := listening(t, emulator.Config{Certificate: &x509.Certificate{PublicKey: keys[0].Public()}})
	login := func(key *rsa.PrivateKey, claim string, value any) map[string]string {
		claims := jwt.MapClaims{"iss": emulator.ClientID, "sub": emulator.User, "aud": "https://login.salesforce.com", "exp": time.Now().Unix() + 180}
		claims[claim] = value
		assertion, err := jwt.NewWithClaims(jwt.SigningMethodRS256, claims).SignedString(key)
		require.NoError(t, err)
		return o.login("grant_type=" + url.QueryEscape("urn:ietf:params:oauth:grant-type:jwt-bearer") + "&assertion=" + assertion)
	}
	assert.NotEmpty(t, login(keys[0], "jti", "1")["access_token"])
	assert.Equal(t, "invalid_grant", login(keys[1], "jti", "1")["error"])
	for claim, value := range map[string]any{"iss": "other", "sub": "other@example.com", "aud": "https://test.salesforce.com", "exp": 1} {
		assert.Equal(t, "invalid_grant", login(keys[0], claim, value)["error"], claim)
	}
}
