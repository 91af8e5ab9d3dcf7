package core

import (
	"cmp"
	"crypto/rand"
	"sync"
	"time"
)

// TokenState is what a service makes of an access token.
type TokenState int

// The states of a token.
const (
	TokenUnknown TokenState = iota
	TokenExpired
	TokenValid
)

// Tokens issues and checks access tokens. All of them are one user's. Speedup does not shorten them.
type Tokens struct {
	lifetime time.Duration

	mu     sync.Mutex
	expiry map[string]time.Time
}

// Issue returns a new token and its lifetime: the service's usual one, unless the settings replace it.
func (t *Tokens) Issue(usual time.Duration) (token string, lifetime time.Duration) {
	token, lifetime = "emu-"+rand.Text(), cmp.Or(t.lifetime, usual)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.expiry == nil {
		t.expiry = map[string]time.Time{}
	}
	t.expiry[token] = time.Now().Add(lifetime)
	return token, lifetime
}

// Check returns a token's state and when it expires, which is the zero time for StaticToken.
func (t *Tokens) Check(token string) (TokenState, time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	expiry, known := t.expiry[token]
	switch {
	case token == StaticToken || time.Now().Before(expiry):
		return TokenValid, expiry
	case known:
		return TokenExpired, expiry
	}
	return TokenUnknown, expiry
}

// Revoke forgets a token.
func (t *Tokens) Revoke(token string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.expiry, token)
}

// ExpireAll ends every token issued so far.
func (t *Tokens) ExpireAll() {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	for token, expiry := range t.expiry {
		if expiry.After(now) {
			t.expiry[token] = now
		}
	}
}
