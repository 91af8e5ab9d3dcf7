package zoho

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

// region is a data centre.
type region struct {
	// names are the values of Region that mean it.
	names []string
	// accounts and api are the domains of its hosts of those kinds.
	accounts, api string
	upload        string
}

var regions = []region{
	{[]string{"us", "com"}, "zoho.com", "zohoapis.com", "content.zohoapis.com"},
	{[]string{"eu", "europe"}, "zoho.eu", "zohoapis.eu", "content.zohoapis.eu"},
	{[]string{"in", "india"}, "zoho.in", "zohoapis.in", "content.zohoapis.in"},
	{[]string{"au", "com.au", "australia"}, "zoho.com.au", "zohoapis.com.au", "content.zohoapis.com.au"},
	{[]string{"jp", "japan"}, "zoho.jp", "zohoapis.jp", "content.zohoapis.jp"},
	{[]string{"cn", "com.cn", "china"}, "zoho.com.cn", "zohoapis.com.cn", "content.zohoapis.com.cn"},
	{[]string{"ca", "canada"}, "zohocloud.ca", "zohoapis.ca", "upload.zohocloud.ca"},
	{[]string{"sa", "saudi arabia"}, "zoho.sa", "zohoapis.sa", "files.zoho.sa"},
}

func domains() (all []string) {
	for _, r := range regions {
		all = append(all, r.accounts, r.api)
	}
	return all
}

// regionOf returns the index of the data centre that a host is in, or -1.
func regionOf(u *url.URL) int {
	host := strings.ToLower(u.Hostname())
	return slices.IndexFunc(regions, func(r region) bool {
		return strings.HasSuffix(host, "."+r.accounts) || strings.HasSuffix(host, "."+r.api)
	})
}

// hosts holds the addresses that a connection uses.
type hosts struct{ api, token, upload, download string }

// chooseHosts finds the data centre from Region or either address. A Url that
// is not Zoho's stands for all the hosts.
func chooseHosts(cfg connectors.Config) (h hosts, err error) {
	at := slices.IndexFunc(regions, func(r region) bool { return slices.Contains(r.names, strings.ToLower(cfg.Region)) })
	if at < 0 && cfg.Region != "" {
		return h, fmt.Errorf("the Region %q is none of US, EU, IN, AU, JP, CN, CA and SA", cfg.Region)
	}
	parse := func(setting, value string) (*url.URL, error) {
		u, err := httpapi.ParseURL(setting, value)
		if err == nil && regionOf(u) >= 0 {
			if at >= 0 && at != regionOf(u) {
				return nil, fmt.Errorf("%s is in the data centre %s, and the other settings in %s", setting,
					strings.ToUpper(regions[regionOf(u)].names[0]), strings.ToUpper(regions[at].names[0]))
			}
			at = regionOf(u)
		}
		return u, err
	}
	if cfg.URL != "" {
		u, err := parse("Url", cfg.URL)
		switch {
		case err != nil:
			return h, err
		case regionOf(u) < 0:
			site := u.Scheme + "://" + u.Host + u.Path
			h = hosts{api: site, token: site + tokenPath, upload: site, download: site}
		case strings.HasSuffix(strings.ToLower(u.Hostname()), regions[at].api):
			h.api = "https://" + u.Host
		default:
			// A browser's address does not tell the API's host for a sandbox from that for production.
			return h, fmt.Errorf("the Url must be an API host, such as https://www.%[1]s or https://sandbox.%[1]s; or remove it, and set Region", regions[at].api)
		}
	}
	if cfg.TokenURL != "" {
		u, err := parse("Token Url", cfg.TokenURL)
		if err != nil {
			return h, err
		}
		u.Path = cmp.Or(u.Path, tokenPath)
		h.token = u.String()
	}
	r := regions[max(at, 0)]
	return hosts{
		api:      cmp.Or(h.api, "https://www."+r.api),
		token:    cmp.Or(h.token, "https://accounts."+r.accounts+tokenPath),
		upload:   cmp.Or(h.upload, "https://"+r.upload),
		download: cmp.Or(h.download, "https://download-accl."+r.accounts),
	}, nil
}

const (
	tokenPath = "/oauth/v2/token"
	scopes    = "ZohoCRM.modules.ALL,ZohoCRM.settings.modules.READ,ZohoCRM.settings.fields.READ,ZohoCRM.coql.READ," +
		"ZohoCRM.org.READ,ZohoCRM.users.READ,ZohoCRM.bulk.ALL,ZohoFiles.files.ALL"
)

// causes explains the token endpoint's errors, which come without a description.
var causes = map[string]string{
	"invalid_code":          "the Refresh Token is wrong or was revoked",
	"invalid_client":        "the Client Id is wrong, or belongs to another data centre; check Region",
	"invalid_client_secret": "the Client Secret is wrong",
	"missing_org_info":      "Tenant Id must be the org's id",
	"Access Denied":         "Zoho grants ten tokens in ten minutes; wait, and share one connection pool",
}

var oauthNames = regexp.MustCompile(`(?i)^(oauth2?)? ?(client|client[ _]?credentials|client[ _]?secret|refresh[ _]?token)?$`)

// chooseLogin picks the flow that the settings describe. It is nil where they
// supply the tokens.
func chooseLogin(cfg connectors.Config, tokenURL string) (httpapi.Login, error) {
	form := url.Values{"client_id": {cfg.ClientID}, "client_secret": {cfg.ClientSecret}}
	post := (*httpapi.Client).Refresh
	var lack string
	switch {
	case !oauthNames.MatchString(cfg.AuthType):
		return nil, errors.New("only OAuth reaches Zoho; remove Auth Type")
	case cfg.ClientID == "" || cfg.ClientSecret == "":
		lack = "no login for Zoho: set Client Id and Client Secret with a Tenant Id or Refresh Token, or set Access Token"
	case cfg.RefreshToken != "" || cfg.TokenFile != "":
	case cfg.TenantID == "":
		lack = "a Client Secret needs a Refresh Token, or Tenant Id: the digits after /org in Zoho CRM's address"
	default:
		post = (*httpapi.Client).PostToken
		form.Set("grant_type", "client_credentials")
		form.Set("scope", scopes)
		form.Set("soid", "ZohoCRM."+strings.TrimPrefix(strings.TrimPrefix(cfg.TenantID, "ZohoCRM."), "org"))
	}
	switch {
	case lack != "" && httpapi.Supplied(cfg):
		return nil, nil
	case lack != "":
		return nil, errors.New(lack)
	}
	return func(ctx context.Context, c *httpapi.Client) (httpapi.Token, error) {
		token, err := post(c, ctx, tokenURL, form)
		if f, ok := errors.AsType[*connectors.Fault](err); ok {
			f.Message = cmp.Or(causes[f.Code], f.Message)
		}
		if cfg.URL != "" {
			// The user's sandbox must never give way to a production host.
			token.BaseURL = ""
		}
		return token, err
	}, nil
}

// expired spares the few tokens that Zoho grants where a new one would not help.
func expired(reply *httpapi.Reply) bool {
	return !bytes.Contains(reply.Body, []byte("OAUTH_SCOPE_MISMATCH"))
}
