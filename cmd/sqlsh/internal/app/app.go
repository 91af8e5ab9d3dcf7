// Package app holds what the commands of sqlsh share: their streams, the way to a
// CRM, exit statuses and the user's state folder.
package app

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"
)

// App is one run of sqlsh.
type App struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// DSN and Emulator are the values of --dsn and --emulator.
	DSN, Emulator string
}

// New returns an App on the process's own streams.
func New() *App { return &App{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr} }

// AddFlags adds --dsn and --emulator.
func (a *App) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&a.DSN, "dsn", "", "connection `string` (default $CRMBULK_DSN)")
	flags.StringVar(&a.Emulator, "emulator", "", "use a new, empty emulator of this `provider` in place of a CRM")
}

// Say writes a line to standard error, made safe for a terminal.
func (a *App) Say(format string, args ...any) {
	fmt.Fprintln(a.Stderr, SafeLines(fmt.Sprintf(format, args...)))
}

// StatePath returns the path of a file in the user's state folder, which it creates,
// readable by the user alone.
func StatePath(name string) (string, error) {
	base := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(base) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("there is no folder for journals and history (%w); set XDG_STATE_HOME", err)
		}
		base = filepath.Join(home, ".local", "state")
	}
	folder := filepath.Join(base, "crmbulk")
	err := os.MkdirAll(folder, 0o700)
	if err == nil {
		err = os.Chmod(folder, 0o700)
	}
	if err != nil {
		return "", fmt.Errorf("%w; set XDG_STATE_HOME to a folder that can be written to", err)
	}
	return filepath.Join(folder, name), nil
}
