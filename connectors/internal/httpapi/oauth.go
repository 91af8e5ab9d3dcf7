package httpapi

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/crmbulk/crmbulk/connectors"
)

// grant is the reply of a token endpoint.
type grant struct {
	Access      string         `json:"access_token"`
	Refresh     string         `json:"refresh_token"`
	ExpiresIn   jsontext.Value `json:"expires_in"`
	InstanceURL string         `json:"instance_url"`
	APIDomain   string         `json:"api_domain"`

	Error       jsontext.Value `json:"error"`
	Description string         `json:"error_description"`
	Status      jsontext.Value `json:"status"`
	Message     string         `json:"message"`
}

// PostToken posts a form to an OAuth token endpoint, without its empty fields.
// Any reply that lacks a token is a failure, whatever its status. The fault's
// Code is then the endpoint's own, such as invalid_grant.
func (c *Client) PostToken(ctx context.Context, tokenURL string, form url.Values) (Token, error) {
	token, _, err := c.postToken(ctx, tokenURL, form)
	return token, err
}

// Refresh is PostToken for the refresh-token flow. It adds grant_type and the
// newest refresh token to the form, and keeps the next one, in the Token File
// too if there is one.
func (c *Client) Refresh(ctx context.Context, tokenURL string, form url.Values) (Token, error) {
	current, err := c.refresh.load()
	if err != nil {
		return Token{}, err
	}
	c.secrets.issue(current)
	full := url.Values{"grant_type": {"refresh_token"}, "refresh_token": {current}}
	maps.Copy(full, form)
	token, next, err := c.postToken(ctx, tokenURL, full)
	if err != nil {
		return Token{}, err
	}
	return token, c.refresh.store(cmp.Or(next, current))
}

func (c *Client) postToken(ctx context.Context, tokenURL string, form url.Values) (token Token, refresh string, err error) {
	form = maps.Clone(form)
	maps.DeleteFunc(form, func(name string, _ []string) bool { return form.Get(name) == "" })
	c.secrets.issue(form.Get("assertion"), form.Get("client_assertion"))
	header := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Accept": {"application/json"}}
	start := time.Now()
	reply, err := c.exchange(ctx, &Request{Method: http.MethodPost, Body: []byte(form.Encode())}, tokenURL, header)
	if err != nil {
		return Token{}, "", err
	}
	var g grant
	err = Unmarshal(reply.Body, &g)
	if err != nil || g.Access == "" {
		return Token{}, "", refusal(reply, g)
	}
	c.secrets.issue(g.Refresh)
	token = Token{Access: g.Access, BaseURL: cmp.Or(g.InstanceURL, g.APIDomain)}
	if seconds, err := strconv.ParseInt(Text(g.ExpiresIn), 10, 32); err == nil {
		token.Expiry = start.Add(time.Duration(seconds) * time.Second)
	}
	return token, g.Refresh, nil
}

func refusal(reply *Reply, g grant) *connectors.Fault {
	kind := connectors.Denied
	if reply.Status >= 500 || reply.Status == http.StatusTooManyRequests || reply.Status == http.StatusRequestTimeout {
		kind = connectors.Unavailable
	}
	code := cmp.Or(Text(g.Error), Text(g.Status))
	switch {
	case code != "":
		// Later lines hold trace ids.
		cause, _, _ := strings.Cut(cmp.Or(g.Description, g.Message, "the token endpoint answered "+code), "\n")
		return reply.Fault(kind, code, strings.TrimSpace(cause))
	case reply.OK() && !reply.isHTML():
		// Half a reply may hold a token that nobody has seen yet, so it is not quoted.
		if !jsontext.Value(reply.Body).IsValid() {
			kind = connectors.Unavailable
		}
		return reply.Fault(kind, CodeLogin, "the token endpoint's reply holds no access token")
	}
	return reply.Fault(kind, CodeLogin, "the token endpoint answered "+strconv.Itoa(reply.Status)+" with "+reply.excerpt())
}
