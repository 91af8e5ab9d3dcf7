package benchmark

import (
	"database/sql"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/pprof"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/connectors/emulator"
)

var clientProfile = flag.String("clientprofile", "", "write the client's CPU profile to this file")

// client is a load of 20 columns that runs in a process of its own, so that its
// CPU time and memory are not mixed with the emulator's.
type client struct {
	DSN, Table string
	Columns    []string
	Rows       int
	// Way is "prepared", "literals" for a statement per row, or "one statement".
	Way     string
	Profile string
	// Bare, if set, is the address for a bare client to load in place of crmbulk.
	Bare string
}

const clientVariable = "CRMBULK_BENCHMARK_CLIENT"

func TestMain(m *testing.M) {
	spec := os.Getenv(clientVariable)
	if spec == "" {
		os.Exit(m.Run())
	}
	var c client
	err := json.Unmarshal([]byte(spec), &c)
	if err == nil {
		err = c.main()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func (c *client) open() (*sql.DB, error) {
	if c.Bare != "" {
		return openBare(c), nil
	}
	return sql.Open("crmbulk", c.DSN)
}

// main runs the load, and prints the kernel's account of the process.
func (c *client) main() error {
	runtime.MemProfileRate = 0 // as in a program that links no profiler
	if c.Profile != "" {
		f, err := os.Create(c.Profile)
		if err = errors.Join(err, pprof.StartCPUProfile(f)); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	db, err := c.open()
	if err != nil {
		return err
	}
	defer db.Close()
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	if err := c.write(tx); err != nil {
		return err
	}
	if err := tx.Commit(); err != nil {
		if failed, ok := errors.AsType[*bulkexec.LoadError](err); !ok || failed.Rejected != int64(c.Rows) {
			return err
		}
	}
	status, err := os.ReadFile("/proc/self/status")
	fmt.Print(string(status))
	return err
}

var wideTypes = []emulator.Type{emulator.Text, emulator.Text, emulator.Text, emulator.Integer, emulator.Decimal, emulator.Date}

// widen adds the 18 columns that follow the name and the key, and returns their names.
func (s service) widen(t *testing.T, emu *emulator.Emulator) (names []string) {
	for j := range 18 {
		column := emulator.Column{Name: fmt.Sprintf(s.custom, j), Type: wideTypes[j%len(wideTypes)]}
		if column.Type == emulator.Decimal {
			column.Precision, column.Scale = 12, 2
		}
		require.NoError(t, emu.AddColumn(s.table, column))
		names = append(names, column.Name)
	}
	return names
}

// values fills a row: a name, a key, and then text, integers, decimals and dates.
func values(row []any, i int) {
	n := strconv.Itoa(i)
	row[0], row[1] = "Company "+n, "key-"+n
	var text, count, amount any = "Some text " + n, int64(i), n + ".25"
	for j := range row[2:] {
		switch wideTypes[j%len(wideTypes)] {
		case emulator.Text:
			row[2+j] = text
		case emulator.Integer:
			row[2+j] = count
		case emulator.Decimal:
			row[2+j] = amount
		default:
			row[2+j] = "2026-03-04"
		}
	}
}

func appendLiterals(b []byte, row []any) []byte {
	for j, v := range row {
		b = append(b, "(,"[min(j, 1)])
		if s, ok := v.(string); ok {
			b = append(append(append(b, '\''), s...), '\'')
		} else {
			b = strconv.AppendInt(b, v.(int64), 10)
		}
	}
	return append(b, ')')
}

func (c *client) write(tx *sql.Tx) error {
	head := fmt.Sprintf("INSERT INTO %s (%s) VALUES ", c.Table, strings.Join(c.Columns, ", "))
	stmt, err := tx.Prepare(head + "(?" + strings.Repeat(", ?", len(c.Columns)-1) + ")")
	row, text := make([]any, len(c.Columns)), []byte(head)
	for i := 0; i < c.Rows && err == nil; i++ {
		switch values(row, i); c.Way {
		case "prepared":
			_, err = stmt.Exec(row...)
		case "literals":
			text = appendLiterals(text[:len(head)], row)
			_, err = tx.Exec(string(text))
		default:
			if text = append(appendLiterals(text, row), ','); i == c.Rows-1 {
				_, err = tx.Exec(string(text[:len(text)-1]))
			}
		}
	}
	return err
}

// usage is what a client's process took.
type usage struct {
	cpu, wall time.Duration
	peakMB    float64
}

// trial is a client with the org that it loads.
type trial struct {
	service
	rows                              int
	way                               string
	journal, allRejected, timed, bare bool
}

func (tr trial) run(t *testing.T) usage {
	t.Helper()
	org := emulator.Config{Provider: tr.provider}
	if tr.timed {
		org.Timing = emulator.Modelled
	}
	emu, err := emulator.New(org)
	require.NoError(t, err)
	defer emu.Close()
	_, err = emu.Listen("127.0.0.1:0")
	require.NoError(t, err)
	c := client{DSN: emu.DSN() + "Max Errors=-1;", Table: tr.table, Columns: []string{tr.name, tr.key}, Rows: tr.rows, Way: tr.way, Profile: *clientProfile}
	c.Columns = append(c.Columns, tr.widen(t, emu)...)
	if tr.bare {
		c.Bare = emu.URL()
	}
	if tr.journal {
		c.DSN += fmt.Sprintf("Journal=%q;Load Name=benchmark;", filepath.Join(t.TempDir(), "journal"))
	}
	want := tr.rows
	if tr.allRejected {
		want = 0
		emu.Validate(tr.table, func(emulator.Record) error { return errors.New("no record is allowed") })
	}

	spec, err := json.Marshal(c)
	require.NoError(t, err)
	cmd := exec.Command(os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), clientVariable+"="+string(spec)), os.Stderr
	began := time.Now()
	status, err := cmd.Output()
	u := usage{wall: time.Since(began)}
	require.NoError(t, err)
	require.Equal(t, want, emu.Count(tr.table))
	peak, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)[1]))
	require.NoError(t, err)
	u.cpu, u.peakMB = cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime(), float64(peak)*1024/1e6
	return u
}

func (u usage) rate(rows int) float64 { return float64(rows) / u.cpu.Seconds() }

func TestTableOfClientCost(t *testing.T) {
	needsFlag(t)
	printHeader("Client CPU and memory", "Provider", "Rows per CPU-second", "With a journal", "Peak MB at 100,000 rows", "At 1,000,000", "At 1,000,000 with a journal")
	for _, s := range chosenServices() {
		small := trial{service: s, rows: 100_000, way: "prepared"}
		large, journalled := small, small
		large.rows, journalled.rows, journalled.journal = 1_000_000, 1_000_000, true
		a, b, c := small.run(t), large.run(t), journalled.run(t)
		printRow(s.title, b.rate(large.rows), c.rate(large.rows), a.peakMB, b.peakMB, c.peakMB)
	}
}

func TestTableOfStatements(t *testing.T) {
	needsFlag(t)
	printHeader("Ways to give the rows", "Dynamics 365", "CPU seconds, 10,000 rows", "100,000 rows", "Over prepared", "Peak MB")
	var prepared usage
	for _, way := range []string{"prepared", "literals", "one statement"} {
		small, large := trial{service: dynamics365, rows: 10_000, way: way}.run(t), trial{service: dynamics365, rows: 100_000, way: way}.run(t)
		if way == "prepared" {
			prepared = large
		}
		printRow(way, fmt.Sprintf("%.2f", small.cpu.Seconds()), fmt.Sprintf("%.2f", large.cpu.Seconds()), fmt.Sprintf("%.2fx", large.cpu.Seconds()/prepared.cpu.Seconds()), large.peakMB)
	}
}

func TestTableOfJournalCost(t *testing.T) {
	needsFlag(t)
	printHeader("The journal", "HubSpot", "Without", "With a journal")
	both := func(tr trial) (without, with usage) {
		without = tr.run(t)
		tr.journal = true
		return without, tr.run(t)
	}
	a, b := both(trial{service: hubspot, rows: 20_000, way: "prepared", timed: true})
	printRow("Real seconds for 20,000 modelled rows", fmt.Sprintf("%.2f", a.wall.Seconds()), fmt.Sprintf("%.2f", b.wall.Seconds()))
	for _, rows := range []int{100_000, 1_000_000} {
		a, b := both(trial{service: hubspot, rows: rows, way: "prepared", allRejected: true})
		printRow(fmt.Sprintf("Peak MB, all of %d rows rejected by the service", rows), a.peakMB, b.peakMB)
	}
}
