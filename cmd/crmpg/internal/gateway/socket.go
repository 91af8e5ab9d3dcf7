package gateway

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"time"

	"github.com/jeroenrinzema/psql-wire/pkg/types"
)

// sockets accepts connections that end with its context.
type sockets struct {
	net.Listener
	ctx    context.Context
	config *Config
}

func (l *sockets) Accept() (net.Conn, error) {
	for {
		raw, err := l.Listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return nil, err
		}
		if err != nil {
			// Running out of file descriptors must not end the loads under way.
			l.config.Logger.Warn("cannot accept a connection", "error", err)
			time.Sleep(time.Second)
			continue
		}
		_ = raw.SetDeadline(time.Now().Add(loginTimeout))
		return &socket{Conn: raw, config: l.config, release: context.AfterFunc(l.ctx, func() { _ = raw.Close() })}, nil
	}
}

type socket struct {
	net.Conn
	config  *Config
	release func() bool
	started bool
}

// Read declines a request for TLS where there is none. psql-wire would do that
// too, but then drop a cancel request that follows, as libpq 17 sends them.
func (s *socket) Read(p []byte) (int, error) {
	const headSize = 8 // a length and a code
	if s.started || s.config.Certificate != nil {
		return s.Conn.Read(p)
	}
	s.started = true
	n, err := io.ReadFull(s.Conn, p[:headSize])
	if err != nil || types.Version(binary.BigEndian.Uint32(p[4:])) != types.VersionSSLRequest {
		return n, err
	}
	if _, err := s.Write([]byte{'N'}); err != nil {
		return 0, err
	}
	return s.Conn.Read(p)
}

// Close is what psql-wire defers in each connection's goroutine, and so the one
// place that can keep a panic there, as on a negative length, from ending the
// other clients' loads.
func (s *socket) Close() error {
	if cause := recover(); cause != nil {
		s.config.Logger.Error("dropped a connection after a panic", "client", s.RemoteAddr(), "cause", cause)
	}
	s.release()
	return s.Conn.Close()
}
