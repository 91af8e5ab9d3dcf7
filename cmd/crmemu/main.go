// Command crmemu serves an emulated CRM on a loopback address. Its first line of output is a
// connection string for that emulator.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

const exitFailed, exitUsage = 1, 2

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	status := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}

type options struct {
	emulator.Config
	listen, tables string
}

// run serves until the context ends, and returns the exit status.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	var o options
	status := exitUsage
	command := &cobra.Command{
		Use:   "crmemu --provider PROVIDER",
		Short: "Serve an emulated CRM on a loopback address, and print its connection string",
		Args:  cobra.NoArgs, SilenceUsage: true, SilenceErrors: true,
		RunE: func(*cobra.Command, []string) error {
			if err := o.check(); err != nil {
				return err
			}
			status = exitFailed
			return o.serve(ctx, stdout, stderr)
		},
	}
	flags := command.Flags()
	flags.StringVar(&o.Provider, "provider", "", "the service: "+strings.Join(emulator.Providers(), ", "))
	flags.StringVar(&o.listen, "listen", "127.0.0.1:0", "the loopback `address` to serve on; port 0 picks a free one")
	flags.StringVar(&o.DataFile, "data", "", "a SQLite `file` that keeps tables and records between runs")
	flags.StringVar(&o.tables, "tables", "", "a JSON `file` of your own tables and columns")
	flags.StringVar((*string)(&o.Timing), "timing", string(emulator.Instant), "instant, or modelled for the service's delays and limits")
	flags.Float64Var(&o.Speedup, "speedup", 1, "divide every modelled duration by `N`")
	command.SetArgs(append([]string{}, args...))
	command.SetOut(stdout)
	if err := command.Execute(); err != nil {
		fmt.Fprintln(stderr, "crmemu:", strings.TrimPrefix(err.Error(), "emulator: "))
		return status
	}
	return 0
}

func (o *options) check() error {
	switch {
	case !slices.Contains(emulator.Providers(), strings.ToLower(o.Provider)):
		return fmt.Errorf("--provider must be one of %s", strings.Join(emulator.Providers(), ", "))
	case o.Timing != emulator.Instant && o.Timing != emulator.Modelled:
		return errors.New("--timing must be instant or modelled")
	case o.Speedup <= 0 || math.IsNaN(o.Speedup):
		return errors.New("--speedup must be above 0")
	case o.Speedup != 1 && o.Timing == emulator.Instant:
		return errors.New("--speedup needs --timing modelled")
	}
	return nil
}

func (o *options) serve(ctx context.Context, stdout, stderr io.Writer) (err error) {
	emu, err := emulator.New(o.Config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, emu.Close()) }()
	if o.tables != "" {
		if err := addTables(emu, o.tables); err != nil {
			return fmt.Errorf("--tables %s: %w", o.tables, err)
		}
	}
	url, err := emu.Listen(o.listen)
	if err != nil {
		return err
	}
	fmt.Fprintln(stdout, emu.DSN())
	fmt.Fprintf(stderr, "Serving %s at %s with %s timing. Ctrl-C stops it.\n", o.Provider, url, o.Timing)
	<-ctx.Done()
	c := emu.Counters()
	fmt.Fprintf(stderr, "Served %d requests: %d writes of %d rows, %d reads, %d throttled.\n", c.Requests, c.Writes, c.RowsSent, c.Reads, c.Throttles)
	return nil
}
