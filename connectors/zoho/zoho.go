// Package zoho speaks Zoho CRM's API v8: the records calls and Bulk Write to
// write, and COQL to read.
package zoho

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

const (
	serviceName = "Zoho"
	// Every paid edition takes ten full batches or queries at once.
	paidParallel, freeParallel = 10, 5
)

// Connector is a connection to one Zoho CRM org.
type Connector struct {
	client *httpapi.Client
	// api and bulk are the paths that calls start with.
	api, bulk string
	hosts     hosts
	bypass    bool

	// org is nil until the org has been asked about, and empty if the token
	// may not read it.
	org atomic.Pointer[orgInfo]
	// credits is the latest figure that a reply gave, or -1.
	credits atomic.Int64
}

var (
	_ connectors.Connector = (*Connector)(nil)
	_ connectors.JobRunner = (*Connector)(nil)
)

var versionPattern = regexp.MustCompile(`^[vV]?([7-9]|[1-9]\d)(\.0)?$`)

// New checks the settings. It makes no request.
func New(cfg connectors.Config) (connectors.Connector, error) {
	if err := httpapi.Refuse(serviceName, cfg, "Region", "Tenant Id", "Auth Type", "Bypass Automation"); err != nil {
		return nil, err
	}
	version := versionPattern.FindStringSubmatch(cmp.Or(cfg.APIVersion, "8"))
	if version == nil {
		return nil, fmt.Errorf("API Version %q is not a Zoho CRM version from 7 on, such as 8", cfg.APIVersion)
	}
	hosts, err := chooseHosts(cfg)
	if err != nil {
		return nil, err
	}
	login, err := chooseLogin(cfg, hosts.token)
	if err != nil {
		return nil, err
	}
	c := &Connector{api: "/crm/v" + version[1], bulk: "/crm/bulk/v" + version[1], hosts: hosts, bypass: cfg.BypassAutomation}
	c.credits.Store(-1)
	c.client, err = httpapi.New(cfg, httpapi.Service{
		Name:    serviceName,
		Domains: domains(),
		BaseURL: hosts.api,
		Scheme:  "Zoho-oauthtoken",
		Login:   login,
		Usage:   c.usage,
		Expired: expired,
	})
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Service implements connectors.Connector.
func (*Connector) Service() connectors.Service {
	return connectors.Service{Name: serviceName, MaxRows: batchRows, Parallel: paidParallel, SettleTime: 2 * time.Minute, QuotaUnit: "credits"}
}

// Close implements connectors.Connector.
func (c *Connector) Close() { c.client.Close() }

type orgInfo struct {
	ID      jsontext.Value `json:"zgid"`
	Name    string         `json:"company_name"`
	License struct {
		Paid  string `json:"paid_type"`
		Trial string `json:"trial_type"`
	} `json:"license_details"`
}

// Org implements connectors.Connector.
func (c *Connector) Org(ctx context.Context) (connectors.Org, error) {
	var answer struct {
		Orgs []orgInfo `json:"org"`
	}
	if err := c.get(ctx, c.api+"/org", &answer); err != nil {
		return connectors.Org{}, err
	}
	if len(answer.Orgs) == 0 || httpapi.Text(answer.Orgs[0].ID) == "" {
		return connectors.Org{}, connectors.Faultf(connectors.Denied, httpapi.CodeBadReply, "Zoho did not tell the org's id; check Url")
	}
	org := &answer.Orgs[0]
	c.org.Store(org)
	id := httpapi.Text(org.ID)
	return connectors.Org{ID: id, Name: cmp.Or(org.Name, "Zoho CRM org "+id)}, nil
}

// learnEdition asks about the org once, so that replies can tell the Meter how
// many calls the edition takes at once. A token without that scope does without.
func (c *Connector) learnEdition(ctx context.Context) error {
	if c.org.Load() != nil {
		return nil
	}
	_, err := c.Org(ctx)
	if hasCode(err, "OAUTH_SCOPE_MISMATCH", "NO_PERMISSION") {
		c.org.CompareAndSwap(nil, &orgInfo{})
		return nil
	}
	return err
}

// Limits implements connectors.Connector. Zoho tells the credits left only
// once half are spent, in a header of any reply.
func (c *Connector) Limits(ctx context.Context) ([]connectors.Limit, error) {
	if _, err := c.Org(ctx); err != nil {
		return nil, err
	}
	return []connectors.Limit{{Name: "DailyCredits", Max: -1, Remaining: c.credits.Load()}}, nil
}

func (c *Connector) usage(reply *httpapi.Reply) (u connectors.Usage) {
	if org := c.org.Load(); org != nil && org.License.Paid == "free" && org.License.Trial == "" {
		u.Parallel = freeParallel
	}
	if left, err := strconv.ParseInt(reply.Header.Get("X-Api-Credits-Remaining"), 10, 64); err == nil {
		u.QuotaLeft = connectors.Known(left)
		c.credits.Store(left)
	} else if reply.OK() {
		c.credits.Store(-1)
	}
	return u
}

// do makes a call, and turns a refusal into a fault.
func (c *Connector) do(ctx context.Context, req httpapi.Request) (*httpapi.Reply, error) {
	req.Call.Cost = max(req.Call.Cost, 1)
	reply, err := c.client.Do(ctx, req)
	if err == nil && !reply.OK() {
		return nil, requestFault(reply)
	}
	return reply, err
}

// call is do for a JSON reply. Zoho answers 204 in place of an empty list,
// which leaves answer as it is.
func (c *Connector) call(ctx context.Context, req httpapi.Request, answer any) error {
	reply, err := c.do(ctx, req)
	if err != nil || reply.Status == http.StatusNoContent {
		return err
	}
	return reply.Decode(answer)
}

func (c *Connector) get(ctx context.Context, path string, answer any) error {
	return c.call(ctx, httpapi.Request{Method: http.MethodGet, URL: path}, answer)
}
