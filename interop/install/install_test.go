package install

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/crmbulk/crmbulk"

// run returns a command's output and exit status.
func run(t *testing.T, dir string, command ...string) (string, int) {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	require.NotNil(t, cmd.ProcessState, "%v", err)
	return strings.TrimSpace(string(out)), cmd.ProcessState.ExitCode()
}

func succeed(t *testing.T, dir string, command ...string) string {
	t.Helper()
	out, status := run(t, dir, command...)
	require.Zero(t, status, "%v: %s", command, out)
	return out
}

// TestInstalledFromGit uses the last commit, not the working tree.
func TestInstalledFromGit(t *testing.T) {
	shared := os.Getenv("CRMBULK_SHARED")
	if shared == "" {
		t.Skip("set CRMBULK_SHARED to the folder that holds data/sp500.csv")
	}
	companies, err := filepath.Abs(filepath.Join(shared, "data", "sp500.csv"))
	require.NoError(t, err)
	bin, project, elsewhere := t.TempDir(), t.TempDir(), t.TempDir()
	commit := succeed(t, ".", "git", "rev-parse", "HEAD")
	for name, value := range map[string]string{
		"GOBIN": bin, "GOPRIVATE": module, "XDG_STATE_HOME": t.TempDir(),
		// Git may reach nothing but this repository, under the module's URL.
		"GIT_ALLOW_PROTOCOL": "file",
		"GIT_CONFIG_COUNT":   "1",
		"GIT_CONFIG_KEY_0":   "url.file://" + succeed(t, ".", "git", "rev-parse", "--show-toplevel") + ".insteadOf",
		"GIT_CONFIG_VALUE_0": "https://" + module,
	} {
		t.Setenv(name, value)
	}
	succeed(t, elsewhere, "go", "install", module+"/cmd/...@"+commit)

	server := exec.CommandContext(t.Context(), filepath.Join(bin, "crmemu"), "--provider", "dynamics365")
	server.Dir = elsewhere
	stdout, err := server.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // the test's context has killed it
	dsn, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	t.Setenv("CRMBULK_DSN", strings.TrimSpace(dsn))

	t.Run("commands", func(t *testing.T) {
		sqlsh := filepath.Join(bin, "sqlsh")
		for range 2 {
			out, status := run(t, elsewhere, sqlsh, "import", companies, "account", "--key", "accountnumber", "--json",
				"--map", "Symbol=accountnumber", "--map", "Security=name", "--map", "GICS Sub-Industry=address1_county")
			assert.Equal(t, 3, status)
			assert.Contains(t, out, `"written":499`)
			assert.Contains(t, out, `"rejected":4`)
		}
		assert.Equal(t, "n\n499", succeed(t, elsewhere, sqlsh, "--format", "csv", "-c", "SELECT count(*) AS n FROM account"))
		assert.Contains(t, succeed(t, elsewhere, filepath.Join(bin, "crmpg"), "--help"), "CRMPG_PASSWORD")
	})

	require.NoError(t, os.CopyFS(project, os.DirFS("testdata/sp500")))
	succeed(t, project, "go", "mod", "init", "example.com/sp500")
	succeed(t, project, "go", "get", module+"/driver@"+commit)
	for cgo, count := range map[string]string{"1": "count: 499 <nil>", "0": "CGO_ENABLED"} {
		t.Run("program with CGO_ENABLED="+cgo, func(t *testing.T) {
			t.Setenv("CGO_ENABLED", cgo)
			out := succeed(t, project, "go", "run", ".", companies)
			assert.Contains(t, out, "database/sql: 499 written, 4 rejected")
			assert.Contains(t, out, "sqlx: 499 written, 4 rejected")
			assert.Contains(t, out, count)
		})
	}
}
