package salesforce_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/wiretest"
	"github.com/crmbulk/crmbulk/connectors/salesforce"
)

const (
	tokenCall = "POST /services/oauth2/token"
	granted   = `{"access_token":"first-token","refresh_token":"rotated","instance_url":"` + site + `"}`
	orgReply  = `{"done":true,"records":[{"Id":"00DQx00000aB3cD"}]}`
)

func orgOf(t *testing.T, cfg connectors.Config, s *wiretest.Script) (connectors.Org, error) {
	cfg.Transport = s
	c, err := salesforce.New(cfg)
	require.NoError(t, err)
	return c.Org(t.Context())
}

func formOf(t *testing.T, sent wiretest.Sent) url.Values {
	form, err := url.ParseQuery(sent.Text)
	require.NoError(t, err)
	return form
}

func TestClientCredentialsFromABrowsersAddress(t *testing.T) {
	s := wiretest.NewScript(t).On(tokenCall, 200, granted).On("GET /query", 200, orgReply)
	org, err := orgOf(t, connectors.Config{URL: "https://acme.lightning.force.com/lightning/page/home", ClientID: "app", ClientSecret: "secret"}, s)
	require.NoError(t, err)
	assert.Equal(t, connectors.Org{ID: "00DQx00000aB3cDMAS", Name: "acme.my.salesforce.com"}, org)
	assert.Equal(t, site+"/services/oauth2/token", s.Sent[0].URL.String())
	assert.Equal(t, url.Values{"grant_type": {"client_credentials"}, "client_id": {"app"}, "client_secret": {"secret"}}, formOf(t, s.Sent[0]))
	assert.Equal(t, "Bearer first-token", s.Last().Header.Get("Authorization"))
}

func TestJWT(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	require.NoError(t, err)
	text := string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
	for address, audience := range map[string]string{
		"": "https://login.salesforce.com", site: "https://login.salesforce.com",
		"test.salesforce.com": "https://test.salesforce.com", "acme--qa.sandbox.my.salesforce.com": "https://test.salesforce.com",
	} {
		s := wiretest.NewScript(t).On(tokenCall, 200, granted).On("GET /query", 200, orgReply)
		_, err := orgOf(t, connectors.Config{URL: address, ClientID: "app", User: "ada@example.com", PrivateKey: text}, s)
		require.NoError(t, err)
		form := formOf(t, s.Sent[0])
		assert.Equal(t, "urn:ietf:params:oauth:grant-type:jwt-bearer", form.Get("grant_type"))
		_, err = jwt.Parse(form.Get("assertion"), func(*jwt.Token) (any, error) { return &key.PublicKey, nil },
			jwt.WithAudience(audience), jwt.WithIssuer("app"), jwt.WithSubject("ada@example.com"), jwt.WithExpirationRequired())
		require.NoError(t, err)
		assert.Equal(t, "acme.my.salesforce.com", s.Last().URL.Host)
	}
}

func TestRefreshFollowsRotation(t *testing.T) {
	s := wiretest.NewScript(t).On(tokenCall, 200, granted).
		On("GET /query", 401, `[{"message":"Session expired or invalid","errorCode":"INVALID_SESSION_ID"}]`).
		On(tokenCall, 200, granted).On("GET /query", 200, orgReply)
	_, err := orgOf(t, connectors.Config{ClientID: "app", RefreshToken: "original"}, s)
	require.NoError(t, err)
	assert.Equal(t, "original", formOf(t, s.Sent[0]).Get("refresh_token"))
	assert.Equal(t, "rotated", formOf(t, s.Sent[2]).Get("refresh_token"))
}

func TestASessionWithoutTheAPIIsNotRenewed(t *testing.T) {
	s := wiretest.NewScript(t).On(tokenCall, 200, granted).
		On("GET /query", 401, `[{"message":"This session is not valid for use with the REST API","errorCode":"INVALID_SESSION_ID"}]`)
	_, err := orgOf(t, connectors.Config{ClientID: "app", RefreshToken: "original"}, s)
	assert.Equal(t, connectors.Denied, wiretest.Fault(t, err).Kind)
}

func TestTokenCommandReadsTheOutputOfSf(t *testing.T) {
	printed := filepath.Join(t.TempDir(), "sf.json")
	require.NoError(t, os.WriteFile(printed, []byte(`{"status":0,"result":{"accessToken":"00D!sf-token"}}`), 0o600))
	s := wiretest.NewScript(t).On("GET /query", 200, orgReply)
	_, err := orgOf(t, connectors.Config{URL: site, TokenCommand: "cat " + printed}, s)
	require.NoError(t, err)
	assert.Equal(t, "Bearer 00D!sf-token", s.Last().Header.Get("Authorization"))
}

func TestOrgOfAUserWhoCannotSeeTheSetup(t *testing.T) {
	s := wiretest.NewScript(t).On("GET /query", 400, `[{"message":"sObject type 'Organization' is not supported.","errorCode":"INVALID_TYPE"}]`).
		On("GET /services/oauth2/userinfo", 200, `{"organization_id":"00DQx00000aB3cDMAS"}`)
	org, err := orgOf(t, connectors.Config{URL: site, AccessToken: "given-token"}, s)
	require.NoError(t, err)
	assert.Equal(t, "00DQx00000aB3cDMAS", org.ID)
}

func TestOrgThatHidesItsIDGoesByItsHost(t *testing.T) {
	hiding := func(status int, objects string) (connectors.Org, error) {
		s := wiretest.NewScript(t).On("GET /query", 400, `[{"message":"sObject type 'Organization' is not supported.","errorCode":"INVALID_TYPE"}]`).
			On("GET /userinfo", 403, "Missing_OAuth_Token").On("GET /sobjects", status, objects)
		return orgOf(t, connectors.Config{URL: site, AccessToken: "given-token"}, s)
	}
	org, err := hiding(200, `{"sobjects":[]}`)
	require.NoError(t, err)
	assert.Equal(t, connectors.Org{ID: "acme.my.salesforce.com", Name: "acme.my.salesforce.com"}, org)
	_, err = hiding(404, "no such page")
	assert.ErrorContains(t, err, "404")
}

func TestRefusedSettings(t *testing.T) {
	for want, cfg := range map[string]connectors.Config{
		"no login":          {URL: site},
		"My Domain":         {ClientID: "app", ClientSecret: "secret"},
		"which org":         {URL: "login.salesforce.com", AccessToken: "token"},
		"password logins":   {URL: site, User: "ada", Password: "secret"},
		"needs User":        {ClientID: "app", PrivateKey: "key.pem"},
		"run-as user":       {URL: site, ClientID: "app", ClientSecret: "secret", User: "ada"},
		"Bypass Automation": {URL: site, AccessToken: "token", BypassAutomation: true},
		"Region":            {URL: site, AccessToken: "token", Region: "EU"},
		"API Version":       {URL: site, AccessToken: "token", APIVersion: "9.2"},
	} {
		_, err := salesforce.New(cfg)
		assert.ErrorContains(t, err, want)
	}
}
