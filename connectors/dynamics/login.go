package dynamics

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

// entraHosts are the login hosts of Microsoft's public and sovereign clouds.
var entraHosts = []string{"login.microsoftonline.com", "login.windows.net", "login.microsoftonline.us", "login.chinacloudapi.cn", "login.partner.microsoftonline.cn"}

var onlineDomains = append([]string{"dynamics.com", "microsoftdynamics.us", "appsplatform.us", "dynamics.cn"}, entraHosts...)

// flow is a way to log in, named as the Auth Type setting names it.
type flow string

const (
	flowNone        flow = ""
	flowSecret      flow = "ClientSecret"
	flowCertificate flow = "Certificate"
	flowRefresh     flow = "RefreshToken"
	flowADFS        flow = "ADFS"
	flowNTLM        flow = "NTLM"
)

// authTypes holds Microsoft's and CData's spellings beside ours. OAuth names
// several flows, so the other settings choose.
var authTypes = map[string]flow{
	"": flowNone, "oauth": flowNone, "azuread": flowNone,
	"clientsecret": flowSecret, "clientcredentials": flowSecret, "azureserviceprincipal": flowSecret,
	"certificate": flowCertificate, "azureserviceprincipalcert": flowCertificate,
	"refreshtoken": flowRefresh,
	"adfs":         flowADFS, "ifd": flowADFS,
	"ntlm": flowNTLM, "ad": flowNTLM, "windows": flowNTLM,
}

func flowOf(cfg connectors.Config) (flow, error) {
	named, ok := authTypes[strings.NewReplacer(" ", "", "_", "", "-", "").Replace(strings.ToLower(cfg.AuthType))]
	user := cfg.User != "" || cfg.Password != ""
	switch {
	case !ok:
		return "", fmt.Errorf("unknown Auth Type %q; use ClientSecret, Certificate, RefreshToken, ADFS or NTLM, or leave it out", cfg.AuthType)
	case named != flowNone:
		return named, nil
	case cfg.RefreshToken != "" || cfg.TokenFile != "":
		return flowRefresh, nil
	case user && cfg.ClientID != "":
		return flowADFS, nil
	case user:
		return flowNTLM, nil
	case cfg.Certificate != "" || cfg.PrivateKey != "":
		return flowCertificate, nil
	case cfg.ClientSecret != "":
		return flowSecret, nil
	}
	return flowNone, nil
}

// check says what keeps the settings from making this login.
func (f flow) check(cfg connectors.Config, online bool) error {
	switch {
	case f == flowNone && cfg.Domain == "" && httpapi.Supplied(cfg):
		return nil
	case online && (f == flowNone || f == flowADFS || f == flowNTLM || cfg.User+cfg.Password+cfg.Domain != ""):
		return errors.New("to log in to Dynamics 365, set Client Id with Client Secret, Certificate or Refresh Token, or set Token Command or Access Token; User, Password and Domain are for Provider=DynamicsCRM")
	case !online && (f == flowNone || f == flowSecret || f == flowCertificate || cfg.Certificate+cfg.PrivateKey != ""):
		return errors.New("to log in to Dynamics CRM, set User and Password, with Client Id for AD FS; Client Secret alone and Certificate are for Provider=Dynamics365")
	case f == flowNTLM && httpapi.Supplied(cfg):
		return errors.New("an NTLM login uses no token; remove either the token setting or User and Password")
	}
	given := map[string]string{
		"Client Id": cfg.ClientID, "Client Secret": cfg.ClientSecret, "Certificate": cfg.Certificate,
		"Refresh Token": cfg.RefreshToken + cfg.TokenFile, "User": cfg.User, "Password": cfg.Password,
	}
	for _, setting := range map[flow][]string{
		flowSecret:      {"Client Id", "Client Secret"},
		flowCertificate: {"Client Id", "Certificate"},
		flowRefresh:     {"Client Id", "Refresh Token"},
		flowADFS:        {"Client Id", "User", "Password"},
		flowNTLM:        {"User", "Password"},
	}[f] {
		if given[setting] == "" {
			return fmt.Errorf("the %s login needs %s", f, setting)
		}
	}
	return nil
}

func (c *connector) chooseLogin(cfg connectors.Config, service *httpapi.Service) error {
	f, err := flowOf(cfg)
	if err != nil {
		return err
	}
	if err := f.check(cfg, c.online); err != nil {
		return err
	}
	if cfg.Domain != "" && !strings.ContainsAny(cfg.User, `\@`) {
		cfg.User = cfg.Domain + `\` + cfg.User
	}
	l := &oauthLogin{flow: f, cfg: cfg, site: c.site, online: c.online}
	switch f {
	case flowNone:
		return nil
	case flowNTLM:
		service.Transport = newNTLM(cfg)
		return nil
	case flowCertificate:
		if l.assert, err = assertions(cfg); err != nil {
			return err
		}
	}
	service.Login = l.token
	return nil
}

// oauthLogin gets tokens from Entra or AD FS.
type oauthLogin struct {
	flow   flow
	cfg    connectors.Config
	site   site
	online bool
	assert func(audience string) (string, error)
	// tokenURL and resource are found by the first login.
	tokenURL, resource string
}

func (l *oauthLogin) token(ctx context.Context, client *httpapi.Client) (httpapi.Token, error) {
	if l.tokenURL == "" {
		if err := l.locate(ctx, client); err != nil {
			return httpapi.Token{}, err
		}
	}
	form := url.Values{"client_id": {l.cfg.ClientID}, "client_secret": {l.cfg.ClientSecret}}
	switch {
	case !l.online:
		form.Set("resource", l.resource)
	case l.flow == flowRefresh:
		form.Set("scope", l.site.origin+"/user_impersonation offline_access")
	default:
		form.Set("scope", l.site.origin+"/.default")
		form.Set("grant_type", "client_credentials")
	}
	switch l.flow {
	case flowRefresh:
		return client.Refresh(ctx, l.tokenURL, form)
	case flowADFS:
		form.Set("grant_type", "password")
		form.Set("username", l.cfg.User)
		form.Set("password", l.cfg.Password)
	case flowCertificate:
		assertion, err := l.assert(l.tokenURL)
		if err != nil {
			return httpapi.Token{}, err
		}
		form.Del("client_secret")
		form.Set("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer")
		form.Set("client_assertion", assertion)
	}
	return client.PostToken(ctx, l.tokenURL, form)
}

// locate finds the token endpoint: in the settings if they tell it, and else
// in the challenge with which the org answers an anonymous call.
func (l *oauthLogin) locate(ctx context.Context, client *httpapi.Client) error {
	var given string
	if u, err := httpapi.ParseURL("Token Url", l.cfg.TokenURL); err == nil {
		given = u.String()
	} else if l.online && l.cfg.TenantID != "" && strings.HasSuffix(l.site.origin, ".dynamics.com") {
		given = entraTokenURL("https://"+entraHosts[0], l.cfg.TenantID)
	}
	if l.online && given != "" {
		l.tokenURL = given
		return nil
	}

	reply, err := client.Probe(ctx, l.site.origin+l.site.at(cmp.Or(l.site.version, onPremisesVersions[0])).path+"WhoAmI")
	if err != nil {
		return err
	}
	if reply.Status == http.StatusTooManyRequests || (reply.Status >= 500 && reply.Status != http.StatusNotImplemented) {
		return reply.Failure()
	}
	authorize, resource := challenge(reply.Header)
	l.resource = cmp.Or(resource, l.site.origin+"/")
	if given != "" {
		l.tokenURL = given
		return nil
	}
	u, err := url.Parse(authorize)
	if err != nil || u.Host == "" {
		return fmt.Errorf("%s answered %d and offered no OAuth login; check Url. An on-premises server needs OAuth enabled for AD FS, or no Client Id for NTLM", l.site.name(), reply.Status)
	}
	host := u.Scheme + "://" + strings.ToLower(u.Host)
	found := host + strings.TrimSuffix(u.EscapedPath(), "/authorize") + "/token"
	if l.online {
		tenant, _, _ := strings.Cut(strings.TrimPrefix(u.Path, "/"), "/")
		found = entraTokenURL(host, cmp.Or(l.cfg.TenantID, tenant))
	}
	trusted := host == l.site.origin || (l.online && u.Scheme == "https" && slices.Contains(entraHosts, strings.ToLower(u.Host)))
	if !trusted {
		return client.Faultf(connectors.Denied, httpapi.CodeForeignHost, "the server wants the login sent to another host; if you trust that host, add Token Url=%s", found)
	}
	l.tokenURL = found
	return nil
}

func entraTokenURL(host, tenant string) string {
	return host + "/" + url.PathEscape(tenant) + "/oauth2/v2.0/token"
}

var challengeField = regexp.MustCompile(`(?i)\b(authorization_uri|resource_id)\s*=\s*"?([^",\s]+)`)

func challenge(h http.Header) (authorize, resource string) {
	for _, m := range challengeField.FindAllStringSubmatch(strings.Join(h.Values("WWW-Authenticate"), ","), -1) {
		if strings.EqualFold(m[1], "resource_id") {
			resource = m[2]
		} else {
			authorize = m[2]
		}
	}
	return authorize, resource
}

// assertions returns the signer of the JWTs that stand in for a client secret.
func assertions(cfg connectors.Config) (func(audience string) (string, error), error) {
	setting := "Private Key"
	if cfg.PrivateKey == "" {
		setting = "Certificate (since Private Key is not set)"
	}
	key, err := httpapi.PrivateKey(setting, cmp.Or(cfg.PrivateKey, cfg.Certificate))
	if err != nil {
		return nil, err
	}
	cert, err := httpapi.Certificate("Certificate", cfg.Certificate, key)
	if err != nil {
		return nil, err
	}
	thumbprint := sha1.Sum(cert.Raw)
	return func(audience string) (string, error) {
		now := time.Now()
		token := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.MapClaims{
			"aud": audience, "iss": cfg.ClientID, "sub": cfg.ClientID, "jti": rand.Text(),
			"nbf": now.Unix(), "iat": now.Unix(), "exp": now.Add(10 * time.Minute).Unix(),
		})
		token.Header["x5t"] = base64.RawURLEncoding.EncodeToString(thumbprint[:])
		return token.SignedString(key)
	}, nil
}
