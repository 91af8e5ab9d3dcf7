package main

import (
	"bufio"
	"context"
	"io"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

func listen(t *testing.T) *emulator.Emulator {
	emu, err := emulator.New(emulator.Config{Provider: "salesforce"})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, emu.Close()) })
	_, err = emu.Listen("127.0.0.1:0")
	require.NoError(t, err)
	return emu
}

func TestServesUntilStopped(t *testing.T) {
	emu := listen(t)
	t.Setenv("CRMBULK_DSN", emu.DSN())
	t.Setenv("CRMPG_PASSWORD", "secret")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	out, stdout := io.Pipe()
	status := make(chan int, 1)
	go func() {
		status <- run(ctx, []string{"--listen", "127.0.0.1:0", "--upsert", "Account(External_Id__c)"}, stdout, t.Output())
		stdout.Close()
	}()
	address, err := bufio.NewReader(out).ReadString('\n')
	require.NoError(t, err)
	conn, err := pgx.Connect(ctx, "postgres://ada:secret@"+strings.TrimSpace(address)+"/crm")
	require.NoError(t, err)
	for _, name := range []string{"One", "Again"} {
		_, err = conn.Exec(ctx, "INSERT INTO Account (External_Id__c, Name) VALUES ('A1', $1)", name)
		require.NoError(t, err)
	}
	stop()
	assert.Zero(t, <-status)
	require.Equal(t, 1, emu.Count("Account"))
	assert.Equal(t, "Again", emu.Records("Account")[0]["Name"])
}

func TestRefusals(t *testing.T) {
	dsn := listen(t).DSN()
	for _, c := range []struct {
		password string
		args     []string
		status   int
		want     string
	}{
		{"secret", nil, exitUsage, "CRMBULK_DSN"},
		{"", []string{"--dsn", dsn}, exitUsage, "CRMPG_PASSWORD"},
		{"secret", []string{dsn}, exitUsage, "unexpected argument"},
		{"secret", []string{"--dsn", dsn, "--tls-cert", "a.pem"}, exitUsage, "--tls-key"},
		{"secret", []string{"--dsn", dsn, "--listen", ":0"}, exitFailed, "needs TLS"},
		{"secret", []string{"--dsn", dsn, "--upsert", "Account(Externl_Id__c)"}, exitFailed, "External_Id__c"},
	} {
		t.Setenv("CRMBULK_DSN", "")
		t.Setenv("CRMPG_PASSWORD", c.password)
		var stderr strings.Builder
		assert.Equal(t, c.status, run(t.Context(), c.args, io.Discard, &stderr))
		assert.Contains(t, stderr.String(), c.want)
		assert.NotContains(t, stderr.String(), emulator.ClientSecret)
	}
}
