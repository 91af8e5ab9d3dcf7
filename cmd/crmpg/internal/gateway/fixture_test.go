package gateway_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/cmd/crmpg/internal/gateway"
	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/driver"
)

const (
	password = "open-sesame"
	insert   = "INSERT INTO account (accountnumber, name) VALUES ($1, $2)"
)

// fixture is a gateway to an emulator that refuses the name "bad".
type fixture struct {
	*emulator.Emulator
	t       testing.TB
	client  *driver.Client
	address string
	log     logBuffer
	// stop ends the gateway, and waits for it.
	stop func()
}

type logBuffer struct {
	sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.Lock()
	defer b.Unlock()
	return b.text.String()
}

func start(t testing.TB, settings string, changes ...func(*gateway.Config)) *fixture {
	t.Helper()
	emu, err := emulator.New(emulator.Config{Provider: "dynamics365"})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, emu.Close()) })
	emu.Validate("account", func(r emulator.Record) error {
		if r["name"] == "bad" {
			return errors.New("no bad names")
		}
		return nil
	})
	f := &fixture{Emulator: emu, t: t}
	crm, err := driver.ParseDSN(emu.DSN() + settings)
	require.NoError(t, err)
	crm.Transport, crm.Logger = emu.Transport(), slog.New(slog.NewTextHandler(&f.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	f.client, err = driver.NewClient(crm)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, f.client.Close()) })

	config := gateway.Config{Address: "127.0.0.1:0", Password: password, Logger: crm.Logger}
	for _, change := range changes {
		change(&config)
	}
	ctx, cancel := context.WithCancel(context.Background())
	server, err := gateway.Listen(ctx, f.client, config)
	require.NoError(t, err)
	var serving sync.WaitGroup
	serving.Go(func() { assert.NoError(t, server.Serve(ctx)) })
	f.address, f.stop = server.Addr().String(), func() { cancel(); serving.Wait() }
	t.Cleanup(f.stop)
	return f
}

func (f *fixture) url(query string) string {
	return fmt.Sprintf("postgres://ada:%s@%s/crm?%s", password, f.address, query)
}

func (f *fixture) connect(query string) *pgx.Conn {
	f.t.Helper()
	conn, err := pgx.Connect(f.t.Context(), f.url(query))
	require.NoError(f.t, err)
	f.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// names maps each account's number to its name.
func (f *fixture) names() map[string]string {
	names := map[string]string{}
	for _, r := range f.Records("account") {
		names[r["accountnumber"]] = r["name"]
	}
	return names
}

// accounts returns n rows for insert. Those at the given places, from 1, are refused.
func accounts(n int, bad ...int) [][]any {
	rows := make([][]any, n)
	for i := range rows {
		rows[i] = []any{fmt.Sprint("A", i+1), fmt.Sprint("Account ", i+1)}
	}
	for _, i := range bad {
		rows[i-1][1] = "bad"
	}
	return rows
}

func batchOf(rows [][]any) *pgx.Batch {
	var b pgx.Batch
	for _, row := range rows {
		b.Queue(insert, row...)
	}
	return &b
}

func run(t *testing.T, conn *pgx.Conn, sql string, args ...any) string {
	t.Helper()
	tag, err := conn.Exec(t.Context(), sql, args...)
	require.NoError(t, err, sql)
	return tag.String()
}

// refused checks an error's SQLSTATE, and parts of its message.
func refused(t *testing.T, err error, state string, parts ...string) {
	t.Helper()
	var pg *pgconn.PgError
	require.ErrorAs(t, err, &pg)
	assert.Equal(t, state, pg.Code, pg.Message)
	for _, part := range parts {
		assert.Contains(t, pg.Message, part)
	}
}

func second[T any](_ T, err error) error { return err }

// hangUp ends the client's side without a word, and waits for the gateway to end its own.
func hangUp(t *testing.T, conn *pgx.Conn) {
	t.Helper()
	socket := conn.PgConn().Conn().(*net.TCPConn)
	require.NoError(t, socket.CloseWrite())
	require.NoError(t, second(io.Copy(io.Discard, socket)))
}
