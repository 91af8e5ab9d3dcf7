package httpapi

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/crmbulk/crmbulk/connectors"
)

// Token is an access token.
type Token struct {
	Access string
	// Expiry is zero if unknown. The token then serves until a 401.
	Expiry time.Time
	// BaseURL is the instance_url or api_domain that came with the token.
	BaseURL string
}

// Login gets a new token. The Client runs one at a time. It may call the
// Client's Probe, PostToken and Refresh, but not Do.
type Login func(ctx context.Context, c *Client) (Token, error)

// tokens shares one token among all requests.
type tokens struct {
	// login is nil if the token cannot be renewed.
	login Login

	mu      sync.Mutex // never held across I/O
	current *Token
	renewAt time.Time
	flight  *flight
}

// flight is a login under way. Its err is set before done is closed.
type flight struct {
	done chan struct{}
	err  error
}

// Supplied reports whether cfg gives tokens without the service's own flow.
func Supplied(cfg connectors.Config) bool {
	return cfg.TokenSource != nil || cfg.TokenCommand != "" || cfg.AccessToken != ""
}

func (c *Client) chooseLogin(cfg connectors.Config) (err error) {
	c.tokens.login = c.service.Login
	switch {
	case cfg.TokenSource != nil:
		c.tokens.login = func(context.Context, *Client) (Token, error) {
			t, err := cfg.TokenSource.Token()
			if err != nil {
				return Token{}, fmt.Errorf("the token source failed: %w", err)
			}
			return Token{Access: t.AccessToken, Expiry: t.Expiry}, nil
		}
	case cfg.TokenCommand != "":
		c.tokens.login, err = commandLogin(cfg.TokenCommand)
	case cfg.AccessToken != "":
		access := strings.TrimPrefix(strings.TrimSpace(cfg.AccessToken), c.service.Scheme+" ")
		if !isToken(access) {
			return errors.New("the Access Token holds a space or a line break; copy it again")
		}
		c.secrets.keep(access)
		c.tokens.current = &Token{Access: access}
	case c.tokens.login == nil:
		return fmt.Errorf("%s needs a login: set Access Token or Token Command", c.service.Name)
	}
	return err
}

// isToken reports whether s can stand in an Authorization header.
func isToken(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool { return r <= ' ' || r > '~' })
}

// token returns a token that is good now. Callers that need a new one share
// one login and its failure, so that a wrong password is tried once.
func (c *Client) token(ctx context.Context) (*Token, error) {
	if c.service.Transport != nil {
		return &Token{}, nil
	}
	t := &c.tokens
	for {
		t.mu.Lock()
		now, current, f := time.Now(), t.current, t.flight
		valid := current != nil && (current.Expiry.IsZero() || now.Before(current.Expiry))
		if valid && (f != nil || current.Expiry.IsZero() || now.Before(t.renewAt)) {
			t.mu.Unlock()
			return current, nil
		}
		if f == nil {
			t.flight = &flight{done: make(chan struct{})}
			t.mu.Unlock()
			return c.renew(ctx)
		}
		t.mu.Unlock()
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-f.done:
			if f.err != nil {
				return nil, c.loginFault(f.err)
			}
		}
	}
}

// renew runs the login of the flight that the caller has just opened.
func (c *Client) renew(ctx context.Context) (*Token, error) {
	t := &c.tokens
	token, err := t.login(ctx, c)
	c.secrets.issue(token.Access)
	now := time.Now()
	if err == nil && !isToken(token.Access) {
		err = errors.New("the login gave no usable access token")
	}
	if !token.Expiry.After(now) {
		// The clocks disagree, so the service decides.
		token.Expiry = time.Time{}
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	f := t.flight
	t.flight = nil
	defer close(f.done)
	switch {
	case err == nil:
		t.current = &token
		t.renewAt = token.Expiry.Add(-min(token.Expiry.Sub(now)/4, 5*time.Minute))
	case ctx.Err() != nil:
		// The others still want a token, and one of them takes over.
		return nil, ctx.Err()
	case t.current != nil && now.Before(t.current.Expiry):
		// An early renewal may fail without harm.
		t.renewAt = now.Add(30 * time.Second)
	default:
		f.err = err
		return nil, c.loginFault(err)
	}
	return t.current, nil
}

// loginFault is never in doubt, since the request that wanted the token did not leave.
func (c *Client) loginFault(err error) *connectors.Fault {
	f := connectors.Fault{Kind: connectors.Denied, Code: CodeLogin, Message: err.Error()}
	if cause, ok := errors.AsType[*connectors.Fault](err); ok {
		f = *cause
		switch f.Kind {
		case connectors.Lost, connectors.TimedOut, connectors.Throttled, connectors.Unavailable:
			f.Kind = connectors.Unavailable
		default:
			f.Kind = connectors.Denied
		}
	}
	f.Message = "cannot log in to " + c.service.Name + ": " + c.Scrub(f.Message)
	return &f
}

// drop forgets a token that the service refused, and reports whether another
// can be had.
func (t *tokens) drop(refused *Token) bool {
	if t.login == nil {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.current == refused {
		t.current = nil
	}
	return true
}
