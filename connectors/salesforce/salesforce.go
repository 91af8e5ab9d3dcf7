// Package salesforce speaks Salesforce's REST API: sObject Collections and
// Bulk API 2.0 to write, and SOQL to read.
package salesforce

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

const (
	serviceName    = "Salesforce"
	defaultVersion = "66"
)

// Connector is a connection to one Salesforce org.
type Connector struct {
	client *httpapi.Client
	// api is the path that every call starts with.
	api string
	// saveHeader goes with every Collections call.
	saveHeader                       http.Header
	assignmentRules, allowDuplicates bool
	// jobless holds a jobKind for each job that the org has refused to create.
	jobless sync.Map
}

var (
	_ connectors.Connector = (*Connector)(nil)
	_ connectors.JobRunner = (*Connector)(nil)
	_ connectors.FileJobs  = (*Connector)(nil)
)

var versionPattern = regexp.MustCompile(`^[vV]?(5[2-9]|[6-9]\d|[1-9]\d\d)(\.0)?$`)

// New checks the settings. It makes no request.
func New(cfg connectors.Config) (connectors.Connector, error) {
	err := httpapi.Refuse(serviceName, cfg, "User", "Password", "Certificate", "Private Key", "Auth Type", "Assignment Rules", "Allow Duplicates")
	if err != nil {
		return nil, err
	}
	version := versionPattern.FindStringSubmatch(cmp.Or(cfg.APIVersion, defaultVersion))
	if version == nil {
		return nil, fmt.Errorf("API Version %q is not a Salesforce version from 52.0 on, such as %s.0", cfg.APIVersion, defaultVersion)
	}
	site, err := siteURL(cfg.URL)
	if err != nil {
		return nil, err
	}
	login, err := chooseLogin(cfg, site)
	if err != nil {
		return nil, err
	}
	c := &Connector{
		api: "/services/data/v" + version[1] + ".0",
		// Left out, this header means TRUE, and rules replace the owner that a row gives.
		saveHeader:      http.Header{"Sforce-Auto-Assign": {strings.ToUpper(strconv.FormatBool(cfg.AssignmentRules))}},
		assignmentRules: cfg.AssignmentRules,
		allowDuplicates: cfg.AllowDuplicates,
	}
	if cfg.AllowDuplicates {
		c.saveHeader.Set("Sforce-Duplicate-Rule-Header", "allowSave=true")
	}
	c.client, err = httpapi.New(cfg, httpapi.Service{
		Name:    serviceName,
		Domains: domains,
		BaseURL: site,
		Header:  http.Header{"Accept": {"application/json"}},
		Login:   login,
		Usage:   usage,
		Expired: expired,
	})
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Service implements connectors.Connector.
func (*Connector) Service() connectors.Service {
	return connectors.Service{
		Name: serviceName, MaxRows: collectionRows,
		// The limit counts only requests of 20 seconds or more, which any may become.
		Parallel: 25,
		// Salesforce gives up on a call after ten minutes.
		SettleTime: 10 * time.Minute,
		QuotaUnit:  "API calls",
	}
}

// Close implements connectors.Connector.
func (c *Connector) Close() { c.client.Close() }

// Limits implements connectors.Connector. The daily API calls come first.
func (c *Connector) Limits(ctx context.Context) ([]connectors.Limit, error) {
	const daily = "DailyApiRequests"
	var told map[string]struct{ Max, Remaining int64 }
	if err := c.get(ctx, c.api+"/limits", &told); err != nil {
		return nil, err
	}
	var limits []connectors.Limit
	for _, name := range slices.Sorted(maps.Keys(told)) {
		at := len(limits)
		if name == daily {
			at = 0
		}
		limits = slices.Insert(limits, at, connectors.Limit{Name: name, Max: told[name].Max, Remaining: told[name].Remaining})
	}
	return limits, nil
}

// usage reads a header such as "api-usage=412/15000, per-app-api-usage=...".
func usage(reply *httpapi.Reply) (u connectors.Usage) {
	var used, allowed int64
	if _, err := fmt.Sscanf(reply.Header.Get("Sforce-Limit-Info"), "api-usage=%d/%d", &used, &allowed); err == nil {
		u.QuotaLeft = connectors.Known(max(allowed-used, 0))
	}
	return u
}

// do makes a call, and turns a refusal into a fault.
func (c *Connector) do(ctx context.Context, req httpapi.Request) (*httpapi.Reply, error) {
	req.Call.Cost = 1
	reply, err := c.client.Do(ctx, req)
	if err == nil && !reply.OK() {
		return nil, requestFault(reply)
	}
	return reply, err
}

// call is do for a JSON reply, with a JSON body unless body is nil.
func (c *Connector) call(ctx context.Context, req httpapi.Request, body, answer any) (err error) {
	if body != nil {
		if req.Body, err = json.Marshal(body); err != nil {
			return connectors.Faultf(connectors.Invalid, connectors.CodeBadValue, "cannot encode the request: %v", err)
		}
	}
	reply, err := c.do(ctx, req)
	if err != nil {
		return err
	}
	defer reply.Recycle()
	return reply.Decode(answer)
}

func (c *Connector) get(ctx context.Context, path string, answer any) error {
	return c.call(ctx, httpapi.Request{Method: http.MethodGet, URL: path}, nil, answer)
}
