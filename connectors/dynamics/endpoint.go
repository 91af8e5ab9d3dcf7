package dynamics

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

const onlineVersion = "9.2"

// onPremisesVersions are tried in turn: a server refuses any newer than itself.
var onPremisesVersions = []string{"9.1", "9.0", "8.2", "8.1", "8.0"}

// site is where the settings say that the org is.
type site struct {
	// origin is the scheme and host, and org the path of an on-premises org.
	origin, org string
	// version is empty if the settings name none.
	version string
}

var (
	// pastedTail is what follows the org in an address copied from the browser
	// or from the page of developer resources.
	pastedTail     = regexp.MustCompile(`(?i)/(?:api/data(?:/v([\d.]+))?(?:/.*)?|main\.aspx|xrmservices/.*)$`)
	versionPattern = regexp.MustCompile(`^[89]\.\d$`)
)

func parseSite(cfg connectors.Config) (site, error) {
	if cfg.URL == "" {
		return site{}, errors.New("set Url to the organisation's address, such as https://acme.crm.dynamics.com")
	}
	u, err := httpapi.ParseURL("Url", cfg.URL)
	if err != nil {
		return site{}, err
	}
	s := site{origin: u.Scheme + "://" + strings.ToLower(u.Host), org: u.EscapedPath()}
	if tail := pastedTail.FindStringSubmatch(s.org); tail != nil {
		s.org, s.version = strings.TrimSuffix(s.org, tail[0]), tail[1]
	}
	if cfg.APIVersion != "" {
		s.version = strings.TrimPrefix(strings.ToLower(cfg.APIVersion), "v")
	}
	if s.version != "" && !versionPattern.MatchString(s.version) {
		return site{}, fmt.Errorf("the API Version %q is not one of 8.0 to %s", s.version, onlineVersion)
	}
	return s, nil
}

func (s site) name() string {
	_, host, _ := strings.Cut(s.origin, "://")
	org, _ := url.PathUnescape(s.org)
	return host + org
}

func (s site) at(version string) *endpoint {
	return &endpoint{version: version, path: s.org + "/api/data/v" + version + "/"}
}

// endpoint is one version of an org's Web API.
type endpoint struct {
	version string
	// path starts and ends with a slash.
	path string
}

// legacy reports whether the API is that of Dynamics CRM 2016.
func (e *endpoint) legacy() bool { return e.version < "9" }

// property is the name under which a column is read and filtered, and written
// unless it is a lookup.
func (e *endpoint) property(t *connectors.Table, c *connectors.Column) string {
	switch {
	case c.Type == connectors.Lookup:
		return "_" + c.Name + "_value"
	case c.Name == t.Name && e.legacy():
		return c.Name + "1"
	}
	return c.Name
}

// endpoint returns the org's API, and asks the server for it if need be.
func (c *connector) endpoint(ctx context.Context) (*endpoint, error) {
	if e := c.found.Load(); e != nil {
		return e, nil
	}
	var err error
	for _, version := range onPremisesVersions {
		e := c.site.at(version)
		if _, err = c.getAt(ctx, e, "WhoAmI"); err == nil {
			c.found.Store(e)
			return e, nil
		}
		if !noAPI(connectors.AsFault(err).Status) {
			break
		}
	}
	return nil, err
}

func noAPI(status int) bool {
	return status == http.StatusNotFound || status == http.StatusNotImplemented
}

// known is the endpoint for code that was handed a Table.
func (c *connector) known() *endpoint {
	if e := c.found.Load(); e != nil {
		return e
	}
	return c.site.at(onPremisesVersions[0])
}

// get reads a resource that every org has.
func (c *connector) get(ctx context.Context, resource string) (*httpapi.Reply, error) {
	e, err := c.endpoint(ctx)
	if err != nil {
		return nil, err
	}
	return c.getAt(ctx, e, resource)
}

func (c *connector) getAt(ctx context.Context, e *endpoint, resource string) (*httpapi.Reply, error) {
	reply, err := c.client.Do(ctx, httpapi.Request{Method: http.MethodGet, URL: e.path + resource, Call: oneCall})
	switch {
	case err != nil:
		return nil, err
	case !reply.OK():
		return nil, c.rootFault(reply)
	case strings.Contains(reply.Header.Get("Content-Type"), "html"):
		return nil, reply.Fault(connectors.Denied, httpapi.CodeLogin,
			"the server answered with a web page in place of the Web API; check Url, and that OAuth is enabled if the server uses AD FS")
	}
	return reply, nil
}

var oneCall = connectors.Call{Cost: 1}

// rootFault is the fault of a request for something that every org has.
func (c *connector) rootFault(reply *httpapi.Reply) *connectors.Fault {
	f := faultOf(reply)
	if noAPI(reply.Status) {
		f.Kind = connectors.Denied
		f.Message = "no Web API at " + c.site.name() + "; check Url, Provider and API Version: " + f.Message
	}
	return f
}
