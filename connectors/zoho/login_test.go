package zoho_test

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/wiretest"
	"github.com/crmbulk/crmbulk/connectors/zoho"
)

const (
	tokenCall = "POST /oauth/v2/token"
	granted   = `{"access_token":"first-token","expires_in":3600,"token_type":"Bearer"}`
)

func orgOf(t *testing.T, cfg connectors.Config, s *wiretest.Script) (connectors.Org, error) {
	cfg.ClientID, cfg.ClientSecret, cfg.Transport = "app", "the-secret", s
	c, err := zoho.New(cfg)
	require.NoError(t, err)
	return c.Org(t.Context())
}

func TestDataCentres(t *testing.T) {
	for region, hosts := range map[string][2]string{
		"":   {"accounts.zoho.com", "www.zohoapis.com"},
		"EU": {"accounts.zoho.eu", "www.zohoapis.eu"}, "in": {"accounts.zoho.in", "www.zohoapis.in"},
		"AU": {"accounts.zoho.com.au", "www.zohoapis.com.au"}, "JP": {"accounts.zoho.jp", "www.zohoapis.jp"},
		"CN": {"accounts.zoho.com.cn", "www.zohoapis.com.cn"}, "CA": {"accounts.zohocloud.ca", "www.zohoapis.ca"},
		"SA": {"accounts.zoho.sa", "www.zohoapis.sa"},
	} {
		s := wiretest.NewScript(t).On(tokenCall, 200, granted).On("GET /crm/v8/org", 200, orgReply)
		org, err := orgOf(t, connectors.Config{Region: region, RefreshToken: "the-refresh"}, s)
		require.NoError(t, err)
		assert.Equal(t, connectors.Org{ID: "7001", Name: "Acme"}, org)
		assert.Equal(t, hosts, [2]string{s.Sent[0].URL.Host, s.Sent[1].URL.Host})
		assert.Equal(t, "client_id=app&client_secret=the-secret&grant_type=refresh_token&refresh_token=the-refresh", s.Sent[0].Text)
		assert.Equal(t, "Zoho-oauthtoken first-token", s.Last().Header.Get("Authorization"))
	}
}

func TestClientCredentialsStayInTheSandbox(t *testing.T) {
	s := wiretest.NewScript(t).On(tokenCall, 200, `{"access_token":"first-token","api_domain":"https://www.zohoapis.eu"}`).On("GET /org", 200, orgReply)
	_, err := orgOf(t, connectors.Config{URL: "https://sandbox.zohoapis.eu/crm/v8", TenantID: "org7001"}, s)
	require.NoError(t, err)
	form, err := url.ParseQuery(s.Sent[0].Text)
	require.NoError(t, err)
	assert.Equal(t, "client_credentials", form.Get("grant_type"))
	assert.Equal(t, "ZohoCRM.7001", form.Get("soid"))
	assert.Contains(t, form.Get("scope"), "ZohoCRM.coql.READ")
	assert.Equal(t, "accounts.zoho.eu", s.Sent[0].URL.Host)
	assert.Equal(t, "https://sandbox.zohoapis.eu/crm/v8/org", s.Last().URL.String())
}

func TestA200WithoutATokenNamesTheCause(t *testing.T) {
	for code, cause := range map[string]string{
		"invalid_code": "Refresh Token", "invalid_client": "Region", "invalid_client_secret": "Client Secret", "Access Denied": "ten minutes", "other": "other",
	} {
		_, err := orgOf(t, connectors.Config{RefreshToken: "the-refresh"}, wiretest.NewScript(t).On(tokenCall, 200, `{"error":"`+code+`"}`))
		assert.Equal(t, connectors.Denied, wiretest.Fault(t, err).Kind)
		assert.ErrorContains(t, err, cause)
	}
}

func TestOnlyAnInvalidTokenIsRenewed(t *testing.T) {
	s := wiretest.NewScript(t).On(tokenCall, 200, granted).On("GET /org", 401, `{"code":"INVALID_TOKEN"}`).On(tokenCall, 200, granted).On("GET /org", 200, orgReply)
	_, err := orgOf(t, connectors.Config{RefreshToken: "the-refresh"}, s)
	require.NoError(t, err)

	s = wiretest.NewScript(t).On(tokenCall, 200, granted).On("GET /org", 401, `{"code":"OAUTH_SCOPE_MISMATCH"}`)
	_, err = orgOf(t, connectors.Config{RefreshToken: "the-refresh"}, s)
	assert.ErrorContains(t, err, "ZohoCRM.org.READ")
}

func TestRefusedSettings(t *testing.T) {
	for want, cfg := range map[string]connectors.Config{
		"no login":         {},
		"Tenant Id":        {ClientID: "app", ClientSecret: "secret"},
		"none of US":       {AccessToken: "token", Region: "UK"},
		"data centre EU":   {AccessToken: "token", Region: "US", URL: "www.zohoapis.eu"},
		"API host":         {AccessToken: "token", URL: "https://crmsandbox.zoho.com/crm/org7001"},
		"Assignment Rules": {AccessToken: "token", AssignmentRules: true},
		"Allow Duplicates": {AccessToken: "token", AllowDuplicates: true},
		"API Version":      {AccessToken: "token", APIVersion: "2"},
	} {
		_, err := zoho.New(cfg)
		assert.ErrorContains(t, err, want)
	}
}
