package gateway

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"encoding/binary"
	"math"
	"net"
	"time"

	wire "github.com/jeroenrinzema/psql-wire"
	"github.com/jeroenrinzema/psql-wire/codes"
	"github.com/jeroenrinzema/psql-wire/pkg/buffer"
)

type connKey struct{}

func connOf(ctx context.Context) *conn { return ctx.Value(connKey{}).(*conn) }

// login checks the password, and puts a new conn in the context.
func (s *Server) login(ctx context.Context, writer *buffer.Writer, reader *buffer.Reader) (context.Context, error) {
	peer := writer.Writer.(net.Conn)
	if _, secure := peer.(*tls.Conn); !secure && s.config.Certificate != nil {
		// Before the client is asked for its password.
		err := fatal(refusal(codes.InvalidAuthorizationSpecification, "this gateway needs TLS; connect with sslmode=verify-full"))
		_ = wire.WriteUnterminatedError(writer, err)
		return ctx, err
	}
	ctx, err := wire.ClearTextPassword(s.checkPassword)(ctx, writer, reader)
	if err != nil {
		return ctx, err
	}
	return context.WithValue(ctx, connKey{}, newConn(s, reader, writer)), peer.SetDeadline(time.Time{})
}

func (s *Server) checkPassword(ctx context.Context, _, _, password string) (context.Context, bool, error) {
	// Hashes have one length, so the time tells nothing of the password's.
	given, wanted := sha256.Sum256([]byte(password)), sha256.Sum256([]byte(s.config.Password))
	right := subtle.ConstantTimeCompare(given[:], wanted[:]) == 1
	if !right {
		s.config.Logger.Warn("wrong password", "client", wire.RemoteAddress(ctx))
	}
	return ctx, right, nil
}

// register gives a connection the key that cancels its statements. Past
// MaxConnections it gets none.
func (s *Server) register(c *conn) (id, secret int32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c.id == 0 && len(s.conns) < MaxConnections {
		if s.lastID = s.lastID%math.MaxInt32 + 1; s.conns[s.lastID] == nil {
			var random [4]byte
			_, _ = rand.Read(random[:])
			c.id, c.secret = s.lastID, int32(binary.BigEndian.Uint32(random[:]))
			s.conns[c.id] = c
		}
	}
	return c.id, c.secret
}

func (s *Server) unregister(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, c.id)
}

func (s *Server) cancel(_ context.Context, id, secret int32) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.conns[id]; c != nil && subtle.ConstantTimeEq(c.secret, secret) == 1 {
		if cancel := c.cancel.Load(); cancel != nil {
			(*cancel)()
		}
	}
	return nil
}
