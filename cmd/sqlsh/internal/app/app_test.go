package app_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/app"
)

func TestSafe(t *testing.T) {
	assert.Equal(t, `Köln \x1b[2J\r\n\u009b\u202e`+"\uFFFD", app.Safe("Köln \x1b[2J\r\n\u009b\u202e\x9b"))
	assert.Equal(t, "a\\a\nb", app.SafeLines("a\a\nb"))
}

func TestExit(t *testing.T) {
	var said strings.Builder
	a := &app.App{Stderr: &said}
	assert.Equal(t, 0, a.Exit(nil))
	assert.Equal(t, 3, a.Exit(&app.ExitError{Status: app.ExitIncomplete}))
	assert.Equal(t, 2, a.Exit(fmt.Errorf("wrapped: %w", app.Usagef("no"))))
	assert.Equal(t, 1, a.Exit(errors.New("\x1b")))
	assert.Equal(t, "sqlsh: wrapped: no\nsqlsh: \\x1b\n", said.String())
}

func TestConnectNeverFallsBackToAnEmulator(t *testing.T) {
	t.Setenv("CRMBULK_DSN", "")
	_, err := app.New().Connect(nil)
	assert.ErrorContains(t, err, "--emulator")
}
