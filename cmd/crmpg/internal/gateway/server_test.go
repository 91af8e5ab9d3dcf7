package gateway_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/cmd/crmpg/internal/gateway"
	"github.com/crmbulk/crmbulk/connectors/emulator"
)

func TestThePasswordIsRequiredAndNeverLogged(t *testing.T) {
	f := start(t, "Log Level=2")
	for _, wrong := range []string{"open-sesam", password + "!"} {
		refused(t, second(pgx.Connect(t.Context(), strings.Replace(f.url(""), password, wrong, 1))), "28P01")
	}
	run(t, f.connect(""), insert, "A1", "One")
	assert.Contains(t, f.log.String(), "wrong password")
	assert.NotContains(t, f.log.String(), "open-sesam")
	assert.NotContains(t, f.log.String(), emulator.ClientSecret)
}

func TestListenRefusesUnsafeSettings(t *testing.T) {
	client := start(t, "").client
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		assert.ErrorContains(t, second(gateway.Listen(t.Context(), client, gateway.Config{Address: address, Password: password})), "needs TLS")
	}
	assert.ErrorContains(t, second(gateway.Listen(t.Context(), client, gateway.Config{Address: "127.0.0.1:0"})), "password")
}

func TestWithACertificateEveryClientUsesTLS(t *testing.T) {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	f := start(t, "", func(c *gateway.Config) {
		c.Certificate = &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}
	})
	refused(t, second(pgx.Connect(t.Context(), f.url("sslmode=disable"))), "28000", "TLS")
	assert.Equal(t, "INSERT 0 1", run(t, f.connect("sslmode=require"), insert, "A1", "One"))
}

func TestAMessagePastTheLimitEndsTheConnection(t *testing.T) {
	f := start(t, "")
	conn := f.connect("")
	run(t, conn, "BEGIN; INSERT INTO account (name) VALUES ('One')")
	const size = gateway.MaxMessageBytes + 1
	message := make([]byte, 5+size)
	message[0] = 'B'
	binary.BigEndian.PutUint32(message[1:], 4+size)
	require.NoError(t, second(conn.PgConn().Conn().Write(message)))
	refused(t, second(conn.PgConn().ReceiveMessage(t.Context())), "54000", "64 MiB")
	f.stop()
	assert.Zero(t, f.Count("account"))
}

func TestAMalformedMessageCostsOnlyItsConnection(t *testing.T) {
	f := start(t, "")
	broken, other := f.connect(""), f.connect("")
	bindWithLengthMinusTwo := "B\x00\x00\x00\x0e\x00\x00\x00\x00\x00\x01\xff\xff\xff\xfe"
	require.NoError(t, second(broken.PgConn().Conn().Write([]byte(bindWithLengthMinusTwo))))
	hangUp(t, broken)
	assert.Equal(t, "INSERT 0 1", run(t, other, insert, "A1", "One"))
}

func TestACancelRequestMayAskForTLSFirst(t *testing.T) {
	f := start(t, "")
	conn := f.connect("")
	gate := f.HoldWrites()
	defer gate.Open()
	var running sync.WaitGroup
	var failure error
	running.Go(func() { _, failure = conn.Exec(t.Context(), insert, "A1", "One") })
	require.NoError(t, gate.Wait(t.Context(), 1))

	socket, err := net.Dial("tcp", f.address)
	require.NoError(t, err)
	defer socket.Close()
	wire := pgproto3.NewFrontend(socket, socket)
	wire.Send(&pgproto3.SSLRequest{})
	require.NoError(t, wire.Flush())
	require.NoError(t, second(io.ReadFull(socket, make([]byte, 1))))
	wire.Send(&pgproto3.CancelRequest{ProcessID: conn.PgConn().PID(), SecretKey: conn.PgConn().SecretKey()})
	require.NoError(t, wire.Flush())
	running.Wait()
	refused(t, failure, "57014")
}

func TestConnectionsPastTheLimitAreRefused(t *testing.T) {
	f := start(t, "")
	first := f.connect("sslmode=disable")
	for range gateway.MaxConnections - 1 {
		f.connect("sslmode=disable")
	}
	refused(t, second(pgx.Connect(t.Context(), f.url(""))), "53300")
	hangUp(t, first)
	f.connect("")
}

func TestClientsShareOneGovernor(t *testing.T) {
	f := start(t, "Batch Degree Of Parallelism=2;Batch Chunk Size=10")
	gate := f.HoldWrites()
	var clients sync.WaitGroup
	rows := accounts(160)
	for i := range 4 {
		conn := f.connect("")
		clients.Go(func() { assert.NoError(t, conn.SendBatch(t.Context(), batchOf(rows[i*40:][:40])).Close()) })
	}
	require.NoError(t, gate.Wait(t.Context(), 2))
	gate.Open()
	clients.Wait()
	assert.Equal(t, 160, f.Count("account"))
	assert.Equal(t, 2, f.Counters().PeakWrites)
	assert.Equal(t, 1, f.Counters().Logins)
}
