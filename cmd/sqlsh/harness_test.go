package main_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/sqlshtest"
	"github.com/crmbulk/crmbulk/connectors/emulator"
)

var sqlsh string

func TestMain(m *testing.M) { sqlshtest.Main(m, &sqlsh) }

// user has a folder, and an org to work on.
type user struct {
	testing.TB
	org    *emulator.Emulator
	folder string
	// settings are added to the connection string.
	settings, stdin string
}

func newUser(t testing.TB, provider string) *user {
	if t, ok := t.(*testing.T); ok {
		t.Parallel()
	}
	org, err := emulator.New(emulator.Config{Provider: provider})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, org.Close()) })
	_, err = org.Listen("127.0.0.1:0")
	require.NoError(t, err)
	return &user{TB: t, org: org, folder: t.TempDir()}
}

func (u *user) write(name string, lines ...string) {
	require.NoError(u, os.WriteFile(filepath.Join(u.folder, name), []byte(strings.Join(lines, "\n")+"\n"), 0o600))
}

func (u *user) read(name string) string {
	b, err := os.ReadFile(filepath.Join(u.folder, name))
	require.NoError(u, err)
	return string(b)
}

func (u *user) command(args ...string) *exec.Cmd {
	c := exec.CommandContext(u.Context(), sqlsh, args...)
	c.Dir = u.folder
	c.Env = []string{"CRMBULK_DSN=" + u.org.DSN() + u.settings, "XDG_STATE_HOME=" + u.folder, "HOME=" + u.folder, "INPUTRC=" + os.DevNull, "TERM=xterm"}
	return c
}

// run runs sqlsh, which must end with the given status.
func (u *user) run(status int, args ...string) (stdout, stderr string) {
	u.Helper()
	return u.finish(status, u.command(args...))
}

func (u *user) finish(status int, c *exec.Cmd) (stdout, stderr string) {
	u.Helper()
	var out, messages strings.Builder
	c.Stdin, c.Stdout, c.Stderr = strings.NewReader(u.stdin), &out, &messages
	_ = c.Run()
	require.Equal(u, status, c.ProcessState.ExitCode(), messages.String())
	return out.String(), messages.String()
}

// column returns one column of a table, sorted.
func (u *user) column(table, name string) (values []string) {
	for _, record := range u.org.Records(table) {
		values = append(values, record[name])
	}
	slices.Sort(values)
	return values
}

func (u *user) seedAccounts(n int) {
	records := make([]emulator.Record, n)
	for i := range records {
		records[i] = emulator.Record{"name": fmt.Sprintf("Firm %05d", i)}
	}
	_, err := u.org.Seed("account", records...)
	require.NoError(u, err)
}

// inserts returns a script that has one INSERT on each line.
func inserts(n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, "INSERT INTO account (name, accountnumber, revenue) VALUES ('Firm %06d', 'N%d', %d.50);\n", i+1, i, i)
	}
	return b.String()
}
