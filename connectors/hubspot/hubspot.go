// Package hubspot is the connector for HubSpot CRM. It uses the dated API:
// batch calls to write, and batch read, list or search to read.
//
// Tables are object types, columns are properties, and the usual associations
// appear as lookup columns.
package hubspot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

const (
	serviceName    = "HubSpot"
	defaultURL     = "https://api.hubapi.com"
	defaultVersion = "2026-09"
)

type connector struct {
	client  *httpapi.Client
	version string
}

// New checks the settings and returns a connector. It makes no request.
func New(cfg connectors.Config) (connectors.Connector, error) {
	if err := httpapi.Refuse(serviceName, cfg); err != nil {
		return nil, err
	}
	version := cmp.Or(cfg.APIVersion, defaultVersion)
	if _, err := time.Parse("2006-01", version); err != nil {
		return nil, fmt.Errorf("%s's API Version is a date such as %s, not %q", serviceName, defaultVersion, version)
	}
	base, err := httpapi.ParseURL("Url", cmp.Or(cfg.URL, defaultURL))
	if err != nil {
		return nil, err
	}
	service := httpapi.Service{
		Name:    serviceName,
		BaseURL: strings.TrimSuffix(base.String(), "/"),
		Domains: []string{"hubapi.com"},
		Header:  http.Header{"Accept": {"application/json"}},
		Usage:   usage,
	}
	switch refreshes := cfg.RefreshToken != "" || cfg.TokenFile != ""; {
	case refreshes && cfg.ClientID != "" && cfg.ClientSecret != "":
		tokenURL := cmp.Or(cfg.TokenURL, service.BaseURL+"/oauth/"+version+"/token")
		service.Login = func(ctx context.Context, c *httpapi.Client) (httpapi.Token, error) {
			return c.Refresh(ctx, tokenURL, url.Values{"client_id": {cfg.ClientID}, "client_secret": {cfg.ClientSecret}})
		}
	case refreshes || !httpapi.Supplied(cfg):
		return nil, errors.New(serviceName + " needs an Access Token (a service key), or all of Client Id, Client Secret and Refresh Token")
	}
	client, err := httpapi.New(cfg, service)
	if err != nil {
		return nil, err
	}
	return &connector{client, version}, nil
}

func (c *connector) Close() { c.client.Close() }

func (c *connector) Org(ctx context.Context) (connectors.Org, error) {
	org, _, err := c.account(ctx)
	return org, err
}

func (c *connector) account(ctx context.Context) (connectors.Org, *httpapi.Reply, error) {
	var details struct {
		PortalID jsontext.Value `json:"portalId"`
	}
	reply, err := c.get(ctx, "/account-info/"+c.version+"/details", &details)
	if err != nil {
		return connectors.Org{}, nil, err
	}
	id := httpapi.Text(details.PortalID)
	if id == "" {
		return connectors.Org{}, nil, reply.Unusable("it has no portalId")
	}
	return connectors.Org{ID: id, Name: "hubspot-" + id}, reply, nil
}

// path returns the address of one of the CRM APIs for an object type.
func (c *connector) path(api, objectType string) string {
	return "/crm/" + api + "/" + c.version + "/" + httpapi.Escape(objectType)
}

// do makes one call, and returns its reply whatever the status.
func (c *connector) do(ctx context.Context, req httpapi.Request) (*httpapi.Reply, error) {
	req.Method, req.Call.Cost = http.MethodGet, 1
	if req.Body != nil {
		req.Method = http.MethodPost
	}
	return c.client.Do(ctx, req)
}

// fetch makes a call that changes nothing, and decodes its reply into v.
func (c *connector) fetch(ctx context.Context, req httpapi.Request, v any) (*httpapi.Reply, error) {
	reply, err := c.do(ctx, req)
	if err != nil {
		return nil, err
	}
	if !reply.OK() {
		fault, _ := failure(reply)
		return nil, fault
	}
	return reply, reply.Decode(v)
}

func (c *connector) get(ctx context.Context, path string, v any) (*httpapi.Reply, error) {
	return c.fetch(ctx, httpapi.Request{URL: path}, v)
}

// listing is the envelope of nearly every reply.
type listing[T any] struct {
	Results []T       `json:"results"`
	Errors  []problem `json:"errors"`
	Paging  paging    `json:"paging"`
}

type paging struct {
	Next struct {
		After jsontext.Value `json:"after"`
	} `json:"next"`
}

func (p paging) after() string { return httpapi.Text(p.Next.After) }

// list is fetch for a listing. Records that do not exist are no failure, but
// any other error in the reply is, since the results would be short.
func list[T any](ctx context.Context, c *connector, req httpapi.Request) (listing[T], error) {
	var l listing[T]
	reply, err := c.fetch(ctx, req, &l)
	if err != nil {
		return l, err
	}
	if l.Results == nil && len(l.Errors) == 0 {
		return l, reply.Unusable("it has no results")
	}
	for _, p := range l.Errors {
		if p.Category != categoryNotFound && p.SubCategory != subCategoryNoLinks {
			fault := p.fault(reply)
			if fault.InDoubt() {
				fault.Kind = connectors.Unavailable
			}
			return l, fault
		}
	}
	return l, nil
}
