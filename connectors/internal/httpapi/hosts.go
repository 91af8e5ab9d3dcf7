package httpapi

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
)

// ParseURL reads the value of a setting such as Url. A bare host name means
// HTTPS, and a final slash is dropped. Errors do not repeat the value, which
// may hold a password.
func ParseURL(setting, value string) (*url.URL, error) {
	value = strings.TrimSpace(value)
	if !strings.Contains(value, "://") {
		value = "https://" + value
	}
	u, err := url.Parse(value)
	switch {
	case err != nil || u.Hostname() == "" || (u.Scheme != "https" && u.Scheme != "http"):
		return nil, fmt.Errorf("%s is not a web address such as https://host/path", setting)
	case u.User != nil:
		return nil, fmt.Errorf("%s must not hold a user name or password: they have settings of their own", setting)
	case u.Scheme == "http" && !isLoopback(u.Hostname()):
		return nil, fmt.Errorf("%s must start with https://, since plain HTTP would show the login to the network", setting)
	}
	u.Path, u.RawPath = strings.TrimRight(u.Path, "/"), ""
	return u, nil
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || (err == nil && ip.IsLoopback())
}

func origin(u *url.URL) string {
	port := "443"
	if u.Scheme == "http" {
		port = "80"
	}
	return u.Scheme + "://" + net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), port))
}

// checkURL refuses an address that must not receive a token or a secret. Every
// exchange of the Client passes this check.
func (c *Client) checkURL(u *url.URL) error {
	host := strings.ToLower(u.Hostname())
	within := func(domain string) bool { return host == domain || strings.HasSuffix(host, "."+domain) }
	if u.User == nil && (slices.Contains(c.origins, origin(u)) || (u.Scheme == "https" && slices.ContainsFunc(c.service.Domains, within))) {
		return nil
	}
	return c.Faultf(connectors.Denied, CodeForeignHost,
		"refusing to send credentials to %s://%s, which is neither a host of %s nor that of Url or Token Url", u.Scheme, u.Host, c.service.Name)
}
