package httpapi

import (
	"bytes"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/crmbulk/crmbulk/connectors"
)

const hidden = "[hidden]"

// secrets holds what must reach no message, in each spelling that a server
// might echo.
type secrets struct {
	mu sync.RWMutex
	// all is sorted longest first, so that a secret inside another spoils neither.
	all []string
	// issued lists the spellings that logins made, oldest first.
	issued []string
}

func spellings(values []string) []string {
	var all []string
	for _, v := range values {
		// Hiding every "a" would give the secret away, and ruin the message.
		if len(v) >= 4 {
			quoted := AppendString(nil, v)
			all = append(all, slices.Compact([]string{v, string(quoted[1 : len(quoted)-1]), url.QueryEscape(v)})...)
		}
	}
	return all
}

// keep adds secrets for good.
func (s *secrets) keep(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all = append(s.all, spellings(values)...)
	slices.SortFunc(s.all, func(a, b string) int { return len(b) - len(a) })
}

// issue adds secrets that a login made, and forgets those of long ago.
func (s *secrets) issue(values ...string) {
	const most = 32
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, v := range spellings(values) {
		if slices.Contains(s.all, v) {
			continue
		}
		s.all, s.issued = append(s.all, v), append(s.issued, v)
		if len(s.issued) > most {
			s.all = slices.DeleteFunc(s.all, func(old string) bool { return old == s.issued[0] })
			s.issued = s.issued[1:]
		}
	}
	slices.SortFunc(s.all, func(a, b string) int { return len(b) - len(a) })
}

// scrubBody hides the secrets that are too long to be in a body by chance.
func (s *secrets) scrubBody(body []byte) []byte {
	if s == nil {
		return body
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, secret := range s.all {
		if len(secret) >= 16 && bytes.Contains(body, []byte(secret)) {
			body = bytes.ReplaceAll(body, []byte(secret), []byte(hidden))
		}
	}
	return body
}

// Scrub hides every secret of the settings and of recent logins in text.
func (c *Client) Scrub(text string) string {
	c.secrets.mu.RLock()
	defer c.secrets.mu.RUnlock()
	for _, secret := range c.secrets.all {
		text = strings.ReplaceAll(text, secret, hidden)
	}
	return text
}

// Faultf is connectors.Faultf for a message that may quote a secret.
func (c *Client) Faultf(kind connectors.FaultKind, code, format string, args ...any) *connectors.Fault {
	return &connectors.Fault{Kind: kind, Code: code, Message: c.Scrub(fmt.Sprintf(format, args...))}
}
