package clients

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/interop/internal/loopback"
)

func TestMain(m *testing.M) {
	loopback.GuardDefaultTransport()
	m.Run()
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

// node runs node behind the guard, with an empty home, and env's NAME=value pairs.
func node(t *testing.T, env []string, args ...string) (output string, err error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	command, err := loopback.Node(ctx, t.TempDir(), args...)
	require.NoError(t, err)
	command.Env = append(command.Env, env...)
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
