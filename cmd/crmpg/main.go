// Command crmpg serves a CRM over PostgreSQL's protocol, so that tools in any
// language get the driver's bulk path. Its first line of output is the address
// on which it listens.
package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/crmbulk/crmbulk/cmd/crmpg/internal/gateway"
	"github.com/crmbulk/crmbulk/driver"
)

const exitFailed, exitUsage = 1, 2

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal does not wait for the requests in flight.
	context.AfterFunc(ctx, stop)
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

type options struct {
	dsn, listen, upsert string
	certFile, keyFile   string
	password            string
}

// run serves until the context ends, and returns the exit status.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	var o options
	status := exitUsage
	command := &cobra.Command{
		Use:   "crmpg [--dsn DSN] [--listen ADDRESS]",
		Short: "Serve a CRM over PostgreSQL's protocol. Clients log in with the password in CRMPG_PASSWORD",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				// Not quoted: it may be part of a connection string.
				return errors.New("unexpected argument; give the connection string in CRMBULK_DSN, or in quotes after --dsn")
			}
			return nil
		},
		SilenceUsage: true, SilenceErrors: true,
		RunE: func(*cobra.Command, []string) error {
			o.dsn, o.password = cmp.Or(o.dsn, os.Getenv("CRMBULK_DSN")), os.Getenv("CRMPG_PASSWORD")
			if err := o.check(); err != nil {
				return err
			}
			status = exitFailed
			return o.serve(ctx, stdout, stderr)
		},
	}
	flags := command.Flags()
	flags.StringVar(&o.dsn, "dsn", "", "the CRM's connection `string` (default $CRMBULK_DSN)")
	flags.StringVar(&o.listen, "listen", "127.0.0.1:5433", "the `address` to serve on; any but a loopback one needs TLS")
	flags.StringVar(&o.certFile, "tls-cert", "", "a PEM `file` with the server's certificate; every client must then use TLS")
	flags.StringVar(&o.keyFile, "tls-key", "", "a PEM `file` with the certificate's private key")
	flags.StringVar(&o.upsert, "upsert", "", "turn plain INSERT and COPY into upserts by these `keys`, as in 'account(accountnumber)'")
	command.SetArgs(append([]string{}, args...))
	command.SetOut(stdout)
	if err := command.Execute(); err != nil {
		fmt.Fprintln(stderr, "crmpg:", err)
		return status
	}
	return 0
}

func (o *options) check() error {
	switch {
	case o.dsn == "":
		return errors.New("no connection string: set CRMBULK_DSN or --dsn. To try the gateway, use the one that `crmemu --provider dynamics365` prints, or `sqlsh --emulator dynamics365` for a shell")
	case o.password == "":
		return errors.New("set CRMPG_PASSWORD to the password that clients must give")
	case (o.certFile == "") != (o.keyFile == ""):
		return errors.New("--tls-cert and --tls-key go together")
	}
	return nil
}

func (o *options) serve(ctx context.Context, stdout, stderr io.Writer) (err error) {
	crm, err := driver.ParseDSN(o.dsn)
	if err != nil {
		return err
	}
	// The connection string's Log Level does the filtering.
	crm.Logger = slog.New(slog.NewTextHandler(stderr, &slog.HandlerOptions{Level: slog.LevelDebug}))
	config := gateway.Config{Address: o.listen, Password: o.password, Upsert: o.upsert, Logger: crm.Logger}
	if o.certFile != "" {
		pair, err := tls.LoadX509KeyPair(o.certFile, o.keyFile)
		if err != nil {
			return fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		config.Certificate = &pair
	}
	client, err := driver.NewClient(crm)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, client.Close()) }()
	server, err := gateway.Listen(ctx, client, config)
	if err != nil {
		return err
	}
	fmt.Fprintln(stdout, server.Addr())
	fmt.Fprintf(stderr, "Serving %s to PostgreSQL clients at %s. Ctrl-C stops it.\n", crm.Provider, server.Addr())
	if crm.DryRun {
		fmt.Fprintln(stderr, "Dry Run is on: clients see success, and nothing is written.")
	}
	return server.Serve(ctx)
}
