package app

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/driver"
)

// Connection is a driver client, with the emulator behind it, if any. It must be closed.
type Connection struct {
	*driver.Client
	emulator *emulator.Emulator
}

// ConnectionString returns the value of --dsn, or else of CRMBULK_DSN.
func (a *App) ConnectionString() string { return cmp.Or(a.DSN, os.Getenv("CRMBULK_DSN")) }

// Connect makes a client from the flags or CRMBULK_DSN, with no request. Adjust, which
// may be nil, can change its settings first.
func (a *App) Connect(adjust func(*driver.Config)) (_ *Connection, err error) {
	c, dsn := &Connection{}, a.ConnectionString()
	providers := strings.Join(emulator.Providers(), ", ")
	switch {
	case a.Emulator != "" && a.DSN != "":
		return nil, Usagef("give --dsn or --emulator, not both")
	case a.Emulator != "" && !slices.Contains(emulator.Providers(), strings.ToLower(a.Emulator)):
		return nil, Usagef("--emulator is one of %s, not %q", providers, a.Emulator)
	case a.Emulator != "":
		if c.emulator, err = emulator.New(emulator.Config{Provider: a.Emulator}); err != nil {
			return nil, err
		}
		defer func() {
			if err != nil {
				_ = c.emulator.Close()
			}
		}()
		dsn = c.emulator.DSN()
	case dsn == "":
		return nil, Usagef("no CRM is named; give a connection string with --dsn or CRMBULK_DSN, or try without a CRM: --emulator with one of %s", providers)
	}
	config, err := driver.ParseDSN(dsn)
	if err != nil {
		return nil, err
	}
	// Files are allowed unless the user says no: the last of two equal keys wins.
	if lenient, err := driver.ParseDSN("Allow Local Files=true;" + dsn); err == nil {
		config = lenient
	}
	config.Logger = slog.New(logLines{app: a})
	if c.emulator != nil {
		config.Transport = c.emulator.Transport()
	}
	if adjust != nil {
		adjust(&config)
	}
	if c.Client, err = driver.NewClient(config); err != nil {
		return nil, err
	}
	return c, nil
}

// Close closes the client and ends the emulator.
func (c *Connection) Close() error {
	err := c.Client.Close()
	if c.emulator != nil {
		err = errors.Join(err, c.emulator.Close())
	}
	return err
}

// logLines shows the driver's log as plain lines. The driver chooses the levels.
type logLines struct {
	app   *App
	attrs string
}

func (l logLines) Enabled(context.Context, slog.Level) bool { return true }

func (l logLines) Handle(_ context.Context, r slog.Record) error {
	line := r.Message + l.attrs
	r.Attrs(func(a slog.Attr) bool {
		line += " " + a.String()
		return true
	})
	l.app.Say("%s", Safe(line))
	return nil
}

func (l logLines) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, a := range attrs {
		l.attrs += " " + a.String()
	}
	return l
}

func (l logLines) WithGroup(string) slog.Handler { return l }
