package clients

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

// TestMain guards the default transport, which some clients use whatever they are given.
func TestMain(m *testing.M) {
	http.DefaultTransport = guarded(func(address string) { panic("guard: refused " + address) })
	m.Run()
}

// guarded returns a transport that reaches 127.0.0.1 only, and looks up no name.
func guarded(refused func(address string)) http.RoundTripper {
	return &http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		if host, _, _ := net.SplitHostPort(address); host != "127.0.0.1" {
			refused(address)
			return nil, fmt.Errorf("guard: refused %s", address)
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}}
}

// listen starts an emulator on loopback for the length of the test.
func listen(t *testing.T, config emulator.Config) *emulator.Emulator {
	t.Helper()
	emu, err := emulator.New(config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, emu.Close()) })
	_, err = emu.Listen("127.0.0.1:0")
	require.NoError(t, err)
	return emu
}

// node runs node behind the guard, with an empty home and none of the caller's proxies or logins.
// The environment holds the emulator's credentials, and env's NAME=value pairs.
func node(t *testing.T, env []string, args ...string) (output string, err error) {
	t.Helper()
	require.DirExists(t, "../node_modules", "run `npm ci` in interop first")
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, "node", append([]string{"--require", "./guard.cjs"}, args...)...)
	command.Env = append([]string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(),
		"CLIENT_ID=" + emulator.ClientID, "CLIENT_SECRET=" + emulator.ClientSecret, "REFRESH_TOKEN=" + emulator.RefreshToken,
	}, env...)
	text, err := command.CombinedOutput()
	return string(text), err
}

// runNode runs a script of this folder, which must succeed, and returns what it printed.
func runNode(t *testing.T, script string, env ...string) string {
	t.Helper()
	output, err := node(t, env, script)
	require.NoError(t, err, output)
	return output
}
