// Package gateway serves a driver.Client over PostgreSQL's protocol. psql-wire
// runs the handshake and the message loop, and each connection is one
// driver.Session.
package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	wire "github.com/jeroenrinzema/psql-wire"
	"github.com/jeroenrinzema/psql-wire/pkg/types"

	"github.com/crmbulk/crmbulk/driver"
)

// The limits past which a client is refused.
const (
	MaxMessageBytes = 64 << 20
	MaxConnections  = 1000
	// Before its login, a client gets little memory and time.
	maxLoginBytes = 16 << 10
	loginTimeout  = 30 * time.Second
)

// Config holds a server's settings.
type Config struct {
	Address  string
	Password string
	// Certificate, if set, makes every client use TLS.
	Certificate *tls.Certificate
	// Upsert is each connection's first value of the setting crmbulk.upsert.
	Upsert string
	Logger *slog.Logger
}

// Server is a gateway to one org.
type Server struct {
	config   Config
	client   *driver.Client
	listener net.Listener

	mu     sync.Mutex
	conns  map[int32]*conn // by the process id that a cancel request names
	lastID int32
}

// Listen checks the settings and the CRM's login, and binds the address. Serve
// must follow.
func Listen(ctx context.Context, client *driver.Client, config Config) (*Server, error) {
	address, err := net.ResolveTCPAddr("tcp", config.Address)
	switch {
	case err != nil:
		return nil, err
	case config.Password == "":
		return nil, errors.New("a password is required")
	case !address.IP.IsLoopback() && config.Certificate == nil:
		return nil, fmt.Errorf("%q is not a loopback address, so it needs TLS: give --tls-cert and --tls-key", config.Address)
	}
	if err := client.Ping(ctx); err != nil {
		return nil, err
	}
	if _, err := upsertKeys(ctx, client, config.Upsert); err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, err
	}
	return &Server{config: config, client: client, listener: listener, conns: map[int32]*conn{}}, nil
}

// Addr returns the address that the server listens on.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// Serve serves until ctx ends. It then drops every client, and returns once
// their transactions are rolled back.
func (s *Server) Serve(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(ctx, func() { _ = s.listener.Close() })
	options := []wire.OptionFn{
		// The library's log would hold statements and their values.
		wire.Logger(slog.New(slog.DiscardHandler)),
		wire.MessageBufferSize(maxLoginBytes),
		wire.SessionAuthStrategy(s.login),
		wire.BackendKeyData(func(wctx context.Context) (id, secret int32) { return s.register(connOf(wctx)) }),
		wire.CancelRequest(s.cancel),
		wire.Portals(func() wire.PortalCache { return &portals{} }),
		wire.SessionMiddleware(func(wctx context.Context) (context.Context, error) { return wctx, connOf(wctx).open(ctx, wctx) }),
		wire.CloseConn(func(wctx context.Context) error { connOf(wctx).close(); return nil }),
		wire.FlushConn(func(wctx context.Context) error { return connOf(wctx).onFlush(wctx) }),
		wire.TxStatus(func(wctx context.Context) types.ServerStatus { return connOf(wctx).onReady() }),
	}
	if s.config.Certificate != nil {
		options = append(options, wire.TLSConfig(&tls.Config{Certificates: []tls.Certificate{*s.config.Certificate}, MinVersion: tls.VersionTLS12}))
	}
	server, err := wire.NewServer(func(wctx context.Context, q wire.Query) (wire.PreparedStatements, error) {
		return connOf(wctx).onParse(q)
	}, options...)
	if err != nil {
		return err
	}
	err = server.Serve(&sockets{Listener: s.listener, ctx: ctx, config: &s.config})
	stop()
	server.Wait()
	// With an ended context, since it would wait for ever on a command that panicked.
	_ = server.Shutdown(ctx)
	return err
}
