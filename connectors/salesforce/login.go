package salesforce

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

const (
	productionLogin = "https://login.salesforce.com"
	sandboxLogin    = "https://test.salesforce.com"
	setMyDomain     = "set Url to the org's My Domain, such as https://acme.my.salesforce.com"
)

var domains = []string{"salesforce.com", "cloudforce.com", "salesforce.mil", "sfcrmproducts.cn"}

// siteURL reads the Url setting, which may be empty, or pasted from a browser.
func siteURL(setting string) (string, error) {
	if setting == "" {
		return "", nil
	}
	u, err := httpapi.ParseURL("Url", setting)
	if err != nil {
		return "", err
	}
	host := strings.ToLower(u.Host)
	for _, browsed := range []string{".lightning.force.com", ".my.salesforce-setup.com"} {
		if org, ok := strings.CutSuffix(host, browsed); ok {
			host = org + ".my.salesforce.com"
		}
	}
	if strings.HasSuffix(host, ".salesforce.com") {
		return "https://" + host, nil
	}
	return u.Scheme + "://" + u.Host + u.Path, nil
}

var oauthNames = regexp.MustCompile(`(?i)^(oauth2?)? ?(client|client[ _]?credentials|client[ _]?secret|jwt|refresh[ _]?token)?$`)

// chooseLogin picks the flow that the settings describe. It is nil where they
// supply the tokens.
func chooseLogin(cfg connectors.Config, site string) (httpapi.Login, error) {
	tokenURL := cmp.Or(site, productionLogin) + "/services/oauth2/token"
	if cfg.TokenURL != "" {
		u, err := httpapi.ParseURL("Token Url", cfg.TokenURL)
		if err != nil {
			return nil, err
		}
		tokenURL = u.String()
	}
	generic := func(address string) bool {
		return strings.HasPrefix(address+"/", productionLogin+"/") || strings.HasPrefix(address+"/", sandboxLogin+"/")
	}
	form := url.Values{"client_id": {cfg.ClientID}, "client_secret": {cfg.ClientSecret}}
	switch {
	case cfg.Password != "" || !oauthNames.MatchString(cfg.AuthType):
		return nil, errors.New("only OAuth reaches Salesforce, which is retiring password logins: remove Password and Auth Type, and set Client Id and Client Secret, or Token Command")
	case (cfg.AccessToken != "" || cfg.TokenSource != nil) && (site == "" || generic(site)):
		return nil, errors.New("a token does not say which org it is for; " + setMyDomain)
	case httpapi.Supplied(cfg) && cfg.ClientID == "":
		return nil, nil
	case cfg.ClientID == "":
		return nil, errors.New("no login for Salesforce: set Token Command, Access Token, or Client Id with a Client Secret, Private Key or Refresh Token")
	case cfg.PrivateKey != "" || cfg.Certificate != "":
		return jwtLogin(cfg, tokenURL)
	case cfg.RefreshToken != "" || cfg.TokenFile != "":
		return func(ctx context.Context, c *httpapi.Client) (httpapi.Token, error) {
			return c.Refresh(ctx, tokenURL, form)
		}, nil
	case cfg.ClientSecret == "" && httpapi.Supplied(cfg):
		return nil, nil
	case cfg.ClientSecret == "":
		return nil, errors.New("the Client Id needs a Client Secret, Private Key or Refresh Token")
	case cfg.User != "":
		return nil, errors.New("a Client Secret logs in as the app's run-as user; remove User, or set Private Key")
	case generic(tokenURL):
		return nil, errors.New("a Client Secret works only at the org's own host; " + setMyDomain)
	}
	form.Set("grant_type", "client_credentials")
	return func(ctx context.Context, c *httpapi.Client) (httpapi.Token, error) {
		return c.PostToken(ctx, tokenURL, form)
	}, nil
}

var sandboxHost = regexp.MustCompile(`^https://(test|[^/]+\.(sandbox|scratch)\.my)\.salesforce\.com/`)

func jwtLogin(cfg connectors.Config, tokenURL string) (httpapi.Login, error) {
	if cfg.User == "" {
		return nil, errors.New("a Private Key needs User, the Salesforce user name to log in as")
	}
	setting, pem := "Private Key", cfg.PrivateKey
	if pem == "" {
		setting, pem = "Certificate", cfg.Certificate
	}
	key, err := httpapi.PrivateKey(setting, pem)
	if err != nil {
		return nil, err
	}
	audience := productionLogin
	if sandboxHost.MatchString(tokenURL) {
		audience = sandboxLogin
	}
	return func(ctx context.Context, c *httpapi.Client) (httpapi.Token, error) {
		assertion, err := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.MapClaims{
			"iss": cfg.ClientID, "sub": cfg.User, "aud": audience, "exp": time.Now().Add(3 * time.Minute).Unix(),
		}).SignedString(key)
		if err != nil {
			return httpapi.Token{}, fmt.Errorf("cannot sign with the %s: %w", setting, err)
		}
		return c.PostToken(ctx, tokenURL, url.Values{
			"grant_type": {"urn:ietf:params:oauth:grant-type:jwt-bearer"}, "assertion": {assertion},
		})
	}, nil
}

// expired tells an ended session from one that lacks the api scope.
func expired(reply *httpapi.Reply) bool {
	return !bytes.Contains(reply.Body, []byte("not valid for use with the REST API"))
}
