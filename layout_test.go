package crmbulk

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/crmbulk/crmbulk/"

func goTool(t *testing.T, env []string, args ...string) string {
	t.Helper()
	cmd := exec.Command("go", args...)
	var stderr strings.Builder
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), &stderr
	out, err := cmd.Output()
	require.NoError(t, err, stderr.String())
	return strings.TrimSpace(string(out))
}

// layer returns the part of the product that a package belongs to.
func layer(path string) string {
	if strings.HasPrefix(path, "connectors/emulator") {
		return "emulator"
	}
	first, _, _ := strings.Cut(path, "/")
	return first
}

func TestImportsRunOneWay(t *testing.T) {
	mayImport := map[string][]string{
		"cmd":        {"driver", "bulkexec", "connectors", "sqlfront", "emulator"},
		"driver":     {"bulkexec", "connectors", "sqlfront"},
		"bulkexec":   {"connectors"},
		"connectors": {},
		"sqlfront":   {},
		"emulator":   {}, // so that it cannot share a mistake with the connectors
		"internal":   {},
	}
	checked := 0
	for line := range strings.Lines(goTool(t, nil, "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")) {
		paths := strings.Fields(line)
		from := strings.TrimPrefix(paths[0], module)
		allowed, isProduct := mayImport[layer(from)]
		if !isProduct || strings.HasSuffix(from, "test") {
			continue
		}
		for _, path := range paths[1:] {
			if to, ours := strings.CutPrefix(path, module); ours && layer(to) != layer(from) && layer(to) != "internal" {
				assert.Contains(t, allowed, layer(to), "%s imports %s", from, to)
				checked++
			}
			if layer(from) == "bulkexec" {
				assert.NotContains(t, path, module+"connectors/", "the executor knows no provider")
			}
		}
	}
	assert.Positive(t, checked)
}

func TestTheDriverLinksNothingThatOnlyCommandsNeed(t *testing.T) {
	deps := strings.Fields(goTool(t, nil, "list", "-deps", "./driver"))
	assert.Contains(t, deps, module+"bulkexec")
	for _, unwanted := range []string{"/emulator", "cobra", "readline", "mpb", "go-pretty", "excelize", "psql-wire", "pgx", "testify"} {
		assert.False(t, slices.ContainsFunc(deps, func(path string) bool { return strings.Contains(path, unwanted) }), unwanted)
	}
}

func TestTheExecutorWorksWithoutDatabaseSQL(t *testing.T) {
	assert.NotContains(t, strings.Fields(goTool(t, nil, "list", "-deps", "./bulkexec")), "database/sql")
}
