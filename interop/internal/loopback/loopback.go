// Package loopback keeps other people's clients, whose defaults name real
// services, from reaching any host but 127.0.0.1.
package loopback

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

// Transport reaches 127.0.0.1 only, and looks up no name. It tells refused of any other address.
func Transport(refused func(address string)) http.RoundTripper {
	return &http.Transport{MaxIdleConnsPerHost: 100, DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		if host, _, _ := net.SplitHostPort(address); host != "127.0.0.1" {
			refused(address)
			return nil, fmt.Errorf("guard: refused %s", address)
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}}
}

// GuardDefaultTransport covers the clients that use http.DefaultTransport whatever they are given.
func GuardDefaultTransport() {
	http.DefaultTransport = Transport(func(address string) { panic("guard: refused " + address) })
}

// Path returns the place of a file of the interop module.
func Path(name string) string {
	_, here, _, _ := runtime.Caller(0)
	return filepath.Join(here, "../../..", name)
}

// Node returns a command that runs node behind the guard, with none of the caller's
// proxies or logins. Its environment holds home, and the emulator's credentials.
func Node(ctx context.Context, home string, args ...string) (*exec.Cmd, error) {
	if _, err := os.Stat(Path("node_modules")); err != nil {
		return nil, fmt.Errorf("run `npm ci` in interop first: %w", err)
	}
	command := exec.CommandContext(ctx, "node", append([]string{"--require", Path("clients/guard.cjs")}, args...)...)
	command.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home,
		"CLIENT_ID=" + emulator.ClientID, "CLIENT_SECRET=" + emulator.ClientSecret, "REFRESH_TOKEN=" + emulator.RefreshToken,
	}
	return command, nil
}
