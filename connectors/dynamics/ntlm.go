package dynamics

import (
	"bytes"
	"encoding/base64"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/Azure/go-ntlmssp"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

// ntlm is a transport that logs in with NTLM. That authenticates a connection,
// so each request has a lane, a transport of one connection, to itself.
//
// The library's own transport does not serve. It lets parallel handshakes cross
// connections, and answers a reply lost after the handshake with the first 401,
// which would make a row that was written look as if it was not.
type ntlm struct {
	user, password string
	base           http.RoundTripper
	slots          chan struct{}

	mu   sync.Mutex
	idle []http.RoundTripper
}

func newNTLM(cfg connectors.Config) *ntlm {
	n := &ntlm{user: cfg.User, password: cfg.Password, base: cfg.Transport, slots: make(chan struct{}, httpapi.Connections(cfg))}
	if n.base == nil {
		n.base = httpapi.NewTransport(1)
	}
	return n
}

func (n *ntlm) RoundTrip(req *http.Request) (*http.Response, error) {
	var body []byte
	if req.Body != nil {
		var err error
		body, err = io.ReadAll(req.Body)
		_ = req.Body.Close()
		if err != nil {
			return nil, err
		}
	}
	select {
	case n.slots <- struct{}{}:
	case <-req.Context().Done():
		return nil, req.Context().Err()
	}
	lane := n.take()
	resp, err := n.handshake(func(authorization string) (*http.Response, error) {
		leg := req.Clone(req.Context())
		if len(body) > 0 {
			leg.Body = io.NopCloser(bytes.NewReader(body))
		}
		if authorization != "" {
			leg.Header.Set("Authorization", authorization)
		}
		return lane.RoundTrip(leg)
	})
	if err != nil {
		n.release(lane)
		return nil, err
	}
	resp.Body = laneBody{resp.Body, sync.OnceFunc(func() { n.release(lane) })}
	return resp, nil
}

// handshake sends a request again only after a 401, which says that it did not run.
func (n *ntlm) handshake(send func(authorization string) (*http.Response, error)) (*http.Response, error) {
	resp, err := send("")
	if err != nil || resp.StatusCode != http.StatusUnauthorized {
		return resp, err
	}
	discard(resp)
	scheme := "NTLM"
	if _, ok := offered(resp, scheme); !ok {
		scheme = "Negotiate"
	}
	if _, ok := offered(resp, scheme); !ok {
		return nil, ntlmFault("the server offers no NTLM login; for AD FS, add Client Id")
	}
	message, err := ntlmssp.NewNegotiateMessage("", "")
	if err != nil {
		return nil, ntlmFault(err.Error())
	}
	resp, err = send(scheme + " " + base64.StdEncoding.EncodeToString(message))
	if err != nil || resp.StatusCode != http.StatusUnauthorized {
		return resp, err
	}
	discard(resp)
	encoded, _ := offered(resp, scheme)
	if message, err = base64.StdEncoding.DecodeString(encoded); err == nil {
		message, err = ntlmssp.NewAuthenticateMessage(message, n.user, n.password, nil)
	}
	if err != nil {
		return nil, ntlmFault("the server's NTLM challenge is unusable: " + err.Error())
	}
	resp, err = send(scheme + " " + base64.StdEncoding.EncodeToString(message))
	if err != nil || resp.StatusCode != http.StatusUnauthorized {
		return resp, err
	}
	discard(resp)
	return nil, ntlmFault("the server refused the NTLM login; check User, Password and Domain")
}

func ntlmFault(why string) error {
	return connectors.Faultf(connectors.Denied, httpapi.CodeLogin, "cannot log in to Dynamics CRM: %s", why)
}

// offered finds a scheme among a reply's challenges, and returns its data.
func offered(resp *http.Response, scheme string) (string, bool) {
	for offer := range strings.SplitSeq(strings.Join(resp.Header.Values("WWW-Authenticate"), ","), ",") {
		if name, data, _ := strings.Cut(strings.TrimSpace(offer), " "); strings.EqualFold(name, scheme) {
			return data, true
		}
	}
	return "", false
}

// discard reads a reply to its end, which keeps its connection open.
func discard(resp *http.Response) {
	_, _ = io.CopyN(io.Discard, resp.Body, 1<<20)
	_ = resp.Body.Close()
}

func (n *ntlm) take() http.RoundTripper {
	n.mu.Lock()
	defer n.mu.Unlock()
	if last := len(n.idle) - 1; last >= 0 {
		lane := n.idle[last]
		n.idle = n.idle[:last]
		return lane
	}
	base, ok := n.base.(*http.Transport)
	if !ok {
		return n.base
	}
	lane := base.Clone()
	lane.MaxConnsPerHost = 1
	return lane
}

func (n *ntlm) release(lane http.RoundTripper) {
	n.mu.Lock()
	n.idle = append(n.idle, lane)
	n.mu.Unlock()
	<-n.slots
}

// CloseIdleConnections closes the connection of each lane that is not in use.
func (n *ntlm) CloseIdleConnections() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, lane := range n.idle {
		if t, ok := lane.(interface{ CloseIdleConnections() }); ok {
			t.CloseIdleConnections()
		}
	}
}

// laneBody frees its lane when it is closed.
type laneBody struct {
	io.ReadCloser
	release func()
}

func (b laneBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
