// Command peers runs the same loads through crmbulk and other people's clients,
// against the emulator, and prints a Markdown table. Run it with -h.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
)

func main() {
	serveAsWorker()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout)
	if stop(); err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "peers:", err)
		os.Exit(1)
	}
}

var operations = []string{"insert", "upsert", "update", "delete"}

func run(ctx context.Context, args []string, out io.Writer) error {
	var all []string
	for _, s := range services {
		all = append(all, s.provider)
	}
	flags := flag.NewFlagSet("peers", flag.ContinueOnError)
	cpu := flags.Bool("cpu", false, "measure rows per second of client CPU, with 20 columns and an instant emulator")
	providerList := flags.String("providers", strings.Join(all, ","), "the services")
	opList := flags.String("ops", "insert", "any of "+strings.Join(operations, ","))
	sizeList := flags.String("rows", "20000", "the sizes of the loads, such as 1000,20000")
	speedup := flags.Float64("speedup", 5, "divides the modelled durations of Dynamics 365; the other services run at real speed")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 || !(*speedup >= 1) {
		return errors.New("it takes only flags, and a -speedup of 1 or more")
	}
	providers, err := choose("-providers", *providerList, all)
	if err != nil {
		return err
	}
	ops, err := choose("-ops", *opList, operations)
	if err != nil {
		return err
	}
	var loads []load
	for _, provider := range providers {
		for _, op := range ops {
			for size := range strings.SplitSeq(*sizeList, ",") {
				l := load{service: services[slices.Index(all, provider)], op: op, cpu: *cpu, speedup: 1}
				if l.rows, err = strconv.Atoi(size); err != nil || l.rows < 1 {
					return fmt.Errorf("-rows takes positive numbers, not %q", size)
				}
				if l.slow && !l.cpu {
					l.speedup = *speedup
				}
				loads = append(loads, l)
			}
		}
	}
	return report(ctx, loads, out)
}

func choose(name, list string, known []string) ([]string, error) {
	chosen := strings.Split(strings.ToLower(list), ",")
	for _, c := range chosen {
		if !slices.Contains(known, c) {
			return nil, fmt.Errorf("%s takes %s, not %q", name, strings.Join(known, ", "), c)
		}
	}
	return chosen, nil
}

// report prints each line as soon as it is measured. A client that fails gets
// no figure, and the others still run.
func report(ctx context.Context, loads []load, out io.Writer) (failures error) {
	unit := "Rows/s (modelled)"
	if loads[0].cpu {
		unit = "Rows per second of client CPU"
	}
	fmt.Fprintf(out, "| Service | Load | Client | Used as | %s | crmbulk's rate ÷ this | Requests | Throttled |\n|---|---|---|---|--:|--:|--:|--:|\n", unit)
	for _, l := range loads {
		var ours float64
		for _, c := range append([]client{crmbulk}, l.peers...) {
			m, err := l.measure(ctx, c)
			figures := "failed | | |"
			switch {
			case ctx.Err() != nil:
				return ctx.Err()
			case err != nil:
				failures = errors.Join(failures, fmt.Errorf("%s, %s of %d rows: %w", c.name, l.op, l.rows, err))
			default:
				if c == crmbulk {
					ours = m.rate
				}
				figures = fmt.Sprintf("%.0f | %.2f | %d | %d", m.rate, ours/m.rate, m.Requests, m.Throttles)
			}
			fmt.Fprintf(out, "| %s | %s %d | %s | %s | %s |\n", l.title, l.op, l.rows, c.name, c.way, figures)
		}
	}
	return failures
}
