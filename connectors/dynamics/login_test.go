package dynamics_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/dynamics"
)

// inMemory is a transport that never touches the network.
type inMemory http.HandlerFunc

func (h inMemory) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	h(w, r)
	return w.Result(), nil
}

type opener = func(connectors.Config) (connectors.Connector, error)

func TestWhereLoginsGo(t *testing.T) {
	const entra = "Bearer authorization_uri=https://login.microsoftonline.us/t-1/oauth2/authorize, resource_id=https://other.test/"
	const adfs = `Bearer authorization_uri="https://sts.test/adfs/oauth2/authorize", resource_id="https://crm.test/"`
	for _, tc := range []struct {
		open                 opener
		cfg                  connectors.Config
		challenge            string
		tokenURL, form, fail string
	}{
		{
			open: dynamics.New, cfg: connectors.Config{ClientSecret: "s"}, challenge: entra,
			tokenURL: "https://login.microsoftonline.us/t-1/oauth2/v2.0/token",
			form:     "client_id=app&client_secret=s&grant_type=client_credentials&scope=https://acme.test/.default",
		},
		{
			open: dynamics.New, cfg: connectors.Config{RefreshToken: "r", TenantID: "t-2"}, challenge: entra,
			tokenURL: "https://login.microsoftonline.us/t-2/oauth2/v2.0/token",
			form:     "client_id=app&grant_type=refresh_token&refresh_token=r&scope=https://acme.test/user_impersonation offline_access",
		},
		{
			open: dynamics.NewOnPremises, cfg: connectors.Config{User: "ann@corp", Password: "p", TokenURL: "https://sts.test/adfs/oauth2/token"}, challenge: adfs,
			tokenURL: "https://sts.test/adfs/oauth2/token",
			form:     "client_id=app&grant_type=password&password=p&resource=https://crm.test/&username=ann@corp",
		},
		{open: dynamics.NewOnPremises, cfg: connectors.Config{User: "ann", Password: "p"}, challenge: adfs, fail: "add Token Url=https://sts.test/adfs/oauth2/token"},
		{open: dynamics.New, cfg: connectors.Config{ClientSecret: "s"}, challenge: adfs, fail: "another host"},
		{open: dynamics.NewOnPremises, cfg: connectors.Config{User: "ann", Password: "p"}, challenge: "NTLM", fail: "offered no OAuth login"},
	} {
		var tokenURL, form string
		tc.cfg.URL, tc.cfg.ClientID = "https://acme.test/main.aspx?appid=1", "app"
		tc.cfg.Transport = inMemory(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.Method == http.MethodPost:
				assert.NoError(t, r.ParseForm())
				tokenURL = r.URL.String()
				form, _ = url.QueryUnescape(r.PostForm.Encode())
				fmt.Fprint(w, `{"access_token":"issued","expires_in":3599}`)
			case r.Header.Get("Authorization") == "Bearer issued":
				fmt.Fprint(w, `{"OrganizationId":"`+id1+`"}`)
			default:
				w.Header()["Www-Authenticate"] = []string{"Negotiate", tc.challenge}
				w.WriteHeader(http.StatusUnauthorized)
			}
		})
		c, err := tc.open(tc.cfg)
		require.NoError(t, err)
		org, err := c.Org(t.Context())
		assert.Equal(t, tc.tokenURL, tokenURL)
		assert.Equal(t, tc.form, form)
		if tc.fail != "" {
			assert.ErrorContains(t, err, tc.fail)
			assert.Equal(t, connectors.Denied, faultOf(t, err).Kind)
		} else if assert.NoError(t, err) {
			assert.Equal(t, connectors.Org{ID: id1, Name: "acme.test"}, org)
		}
	}
}

func TestTheOnPremisesVersionIsFound(t *testing.T) {
	c, err := dynamics.NewOnPremises(connectors.Config{URL: "crm.test/Acme", AccessToken: "given", Transport: inMemory(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/Acme/api/data/v8.2/WhoAmI" {
			w.WriteHeader(http.StatusNotImplemented)
		}
		fmt.Fprint(w, `{"OrganizationId":"`+id1+`"}`)
	})})
	require.NoError(t, err)
	org, err := c.Org(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "crm.test/Acme", org.Name)
}

func TestASignInPageIsAFailedLogin(t *testing.T) {
	for _, version := range []string{"", "9.1"} {
		c, err := dynamics.NewOnPremises(connectors.Config{URL: "crm.test", APIVersion: version, AccessToken: "given", Transport: inMemory(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, "<html><title>Sign In</title>")
		})})
		require.NoError(t, err)
		_, err = c.Org(t.Context())
		assert.Equal(t, connectors.Denied, faultOf(t, err).Kind)
		assert.ErrorContains(t, err, "OAuth is enabled")
	}
}

func TestSettingsThatCannotWorkAreRefused(t *testing.T) {
	for want, tc := range map[string]struct {
		open opener
		cfg  connectors.Config
	}{
		"Assignment Rules does not apply": {dynamics.New, connectors.Config{AccessToken: "t", AssignmentRules: true}},
		"Allow Duplicates does not apply": {dynamics.New, connectors.Config{AccessToken: "t", AllowDuplicates: true}},
		"remove Bypass Automation":        {dynamics.NewOnPremises, connectors.Config{AccessToken: "t", BypassAutomation: true}},
		"needs Client Id":                 {dynamics.New, connectors.Config{ClientSecret: "s"}},
		"needs Password":                  {dynamics.NewOnPremises, connectors.Config{User: "ann"}},
		"are for Provider=DynamicsCRM":    {dynamics.New, connectors.Config{User: "ann", Password: "p"}},
		"are for Provider=Dynamics365":    {dynamics.NewOnPremises, connectors.Config{ClientID: "app", ClientSecret: "s"}},
		`unknown Auth Type "Kerberos"`:    {dynamics.NewOnPremises, connectors.Config{AuthType: "Kerberos"}},
		`API Version "66.0"`:              {dynamics.New, connectors.Config{AccessToken: "t", APIVersion: "66.0"}},
		"nor a readable file":             {dynamics.New, connectors.Config{ClientID: "app", Certificate: "missing.pem"}},
	} {
		tc.cfg.URL = "acme.test"
		_, err := tc.open(tc.cfg)
		assert.ErrorContains(t, err, want)
	}
}
