// Package dynamics speaks the Dataverse Web API, for Dynamics 365 online and
// for Dynamics CRM on-premises.
package dynamics

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

// namespace qualifies the service's types, actions and functions.
const namespace = "Microsoft.Dynamics.CRM."

type connector struct {
	name   string
	online bool
	site   site
	client *httpapi.Client
	// bypass holds the headers that every write carries, in a $batch too.
	bypass http.Header
	// found is nil until an on-premises server has told its version. Describe
	// sets it, so whatever takes a Table may rely on it.
	found atomic.Pointer[endpoint]
}

// New returns a connector for Dynamics 365 online. It makes no request.
func New(cfg connectors.Config) (connectors.Connector, error) {
	return open(&connector{name: "Dynamics 365", online: true}, cfg)
}

// NewOnPremises returns a connector for Dynamics CRM 8.0 or later. It makes no request.
func NewOnPremises(cfg connectors.Config) (connectors.Connector, error) {
	return open(&connector{name: "Dynamics CRM"}, cfg)
}

func open(c *connector, cfg connectors.Config) (connectors.Connector, error) {
	// A login or a bypass of the other provider gets a fuller message below.
	own := []string{"Auth Type", "Certificate", "Private Key", "User", "Password", "Domain", "Bypass Automation"}
	if c.online {
		own = append(own, "Tenant Id")
	}
	err := httpapi.Refuse(c.name, cfg, own...)
	if err != nil {
		return nil, err
	}
	if c.site, err = parseSite(cfg); err != nil {
		return nil, err
	}
	if c.online && c.site.version == "" {
		c.site.version = onlineVersion
	}
	if c.site.version != "" {
		c.found.Store(c.site.at(c.site.version))
	}
	if cfg.BypassAutomation {
		if !c.online {
			return nil, errors.New("on-premises servers cannot skip plug-ins and workflows; remove Bypass Automation")
		}
		c.bypass = http.Header{
			"MSCRM.BypassBusinessLogicExecution":            {"CustomSync,CustomAsync"},
			"MSCRM.SuppressCallbackRegistrationExpanderJob": {"true"},
		}
	}
	service := httpapi.Service{
		Name:    c.name,
		BaseURL: c.site.origin,
		Header:  http.Header{"Accept": {"application/json"}, "OData-MaxVersion": {"4.0"}, "OData-Version": {"4.0"}},
		Usage:   usage,
	}
	if c.online {
		service.Domains = onlineDomains
	}
	if err := c.chooseLogin(cfg, &service); err != nil {
		return nil, err
	}
	if c.client, err = httpapi.New(cfg, service); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *connector) Close() { c.client.Close() }

// Service states no request rate: the limit holds per web server, and an org
// has an unknown number of them.
func (c *connector) Service() connectors.Service {
	s := connectors.Service{Name: c.name, MaxRows: maxBatchRequests, SettleTime: 2 * time.Minute, QuotaUnit: "API calls"}
	if c.online {
		s.Parallel = 52
		s.Budget = connectors.Budget{Time: 1200 * time.Second, Per: 300 * time.Second}
	}
	return s
}

func (c *connector) Org(ctx context.Context) (connectors.Org, error) {
	reply, err := c.get(ctx, "WhoAmI")
	if err != nil {
		return connectors.Org{}, err
	}
	var who struct {
		Org string `json:"OrganizationId"`
	}
	if err := reply.Decode(&who); err != nil {
		return connectors.Org{}, err
	}
	if who.Org == "" {
		return connectors.Org{}, reply.Unusable("it names no organisation")
	}
	return connectors.Org{ID: strings.ToLower(who.Org), Name: c.site.name()}, nil
}

// The headers in which an online server tells of its protection limits.
const (
	headerParallel     = "X-Ms-Dop-Hint"
	headerRequestsLeft = "X-Ms-Ratelimit-Burst-Remaining-Xrm-Requests"
	headerSecondsLeft  = "X-Ms-Ratelimit-Time-Remaining-Xrm-Requests"
)

func (c *connector) Limits(ctx context.Context) ([]connectors.Limit, error) {
	reply, err := c.get(ctx, "WhoAmI")
	if err != nil {
		return nil, err
	}
	var limits []connectors.Limit
	if n, ok := figure(reply, headerRequestsLeft); ok {
		limits = append(limits, connectors.Limit{Name: "requests per 5 minutes", Max: -1, Remaining: int64(n)})
	}
	if n, ok := figure(reply, headerSecondsLeft); ok {
		limits = append(limits, connectors.Limit{Name: "seconds of execution per 5 minutes", Max: -1, Remaining: int64(n)})
	}
	if n, ok := figure(reply, headerParallel); ok {
		limits = append(limits, connectors.Limit{Name: "advised requests at once", Max: int64(n), Remaining: -1})
	}
	return limits, nil
}

func usage(reply *httpapi.Reply) (u connectors.Usage) {
	if n, ok := figure(reply, headerParallel); ok {
		u.Parallel = max(int(n), 0)
	}
	if n, ok := figure(reply, headerSecondsLeft); ok {
		u.BudgetLeft = connectors.Known(time.Duration(max(n, 0) * float64(time.Second)))
	}
	return u
}

var figurePattern = regexp.MustCompile(`^-?\d{1,9}(,\d{3})?(\.\d+)?$`)

// figure reads a header such as 1,200.00. Any other spelling counts as untold,
// since a misread one would set the wrong pace.
func figure(reply *httpapi.Reply, header string) (float64, bool) {
	text := reply.Header.Get(header)
	n, err := strconv.ParseFloat(strings.ReplaceAll(text, ",", ""), 64)
	return n, err == nil && figurePattern.MatchString(text)
}
