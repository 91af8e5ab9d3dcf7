// Package sqlshtest builds sqlsh for the tests that run it.
package sqlshtest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Main builds sqlsh once, stores its path, and runs a package's tests.
func Main(m *testing.M, path *string) {
	folder, err := os.MkdirTemp("", "sqlsh-test")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(folder)
	*path = filepath.Join(folder, "sqlsh")
	if out, err := exec.Command("go", "build", "-ldflags=-s", "-o", *path, "github.com/crmbulk/crmbulk/cmd/sqlsh").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v: %s", err, out))
	}
	m.Run()
}
