package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"

	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/interop/internal/loopback"
)

// load is the work that each client of a service is given.
type load struct {
	service
	op      string
	rows    int
	cpu     bool
	speedup float64
}

// task is what a client's process reads from its standard input.
type task struct {
	URL     string  `json:"url"`
	DSN     string  `json:"dsn"`
	Table   string  `json:"table"`
	ID      string  `json:"id"`
	Key     string  `json:"key"`
	Op      string  `json:"op"`
	Setting int     `json:"setting"`
	Speedup float64 `json:"speedup"`
	Instant bool    `json:"instant"`
	// Rows name their records by id for an update or delete, and hold the key otherwise.
	Rows []map[string]any `json:"rows"`
}

// spent is what that process prints: the seconds from before its login to its
// last result. Starting up and reading the task are left out.
type spent struct {
	Wall float64 `json:"wall"`
	CPU  float64 `json:"cpu"`
}

type measurement struct {
	rate float64
	emulator.Counters
}

// measure runs a client in a process of its own, against a new emulator in this one.
func (l load) measure(ctx context.Context, c client) (m measurement, err error) {
	config := emulator.Config{Provider: l.provider}
	if !l.cpu {
		config.Timing, config.Speedup = emulator.Modelled, l.speedup
	}
	emu, err := emulator.New(config)
	if err != nil {
		return m, err
	}
	defer func() { err = errors.Join(err, emu.Close()) }()
	if _, err := emu.Listen("127.0.0.1:0"); err != nil {
		return m, err
	}
	rows, err := l.prepare(emu)
	if err != nil {
		return m, err
	}
	s, err := c.run(ctx, task{emu.URL(), emu.DSN(), l.table, l.id, l.key, l.op, c.setting, l.speedup, l.cpu, rows})
	if err != nil {
		return m, err
	}
	seconds := s.Wall * l.speedup
	if l.cpu {
		seconds = s.CPU
	}
	return measurement{float64(l.rows) / seconds, emu.Counters()}, l.verify(emu, rows)
}

// customTypes, with the key and the name, make 20 columns.
var customTypes = slices.Concat(slices.Repeat([]emulator.Type{emulator.Text}, 12), slices.Repeat([]emulator.Type{emulator.Decimal}, 4),
	slices.Repeat([]emulator.Type{emulator.Boolean}, 2))

// prepare returns the rows, and seeds the records that they need: every second one for an upsert.
func (l load) prepare(emu *emulator.Emulator) (rows []map[string]any, err error) {
	var custom []emulator.Column
	for i := 0; l.cpu && i < len(customTypes); i++ {
		c := emulator.Column{Name: fmt.Sprintf(l.custom, i), Type: customTypes[i]}
		if c.Type == emulator.Decimal {
			c.Scale = 2
		}
		if err := emu.AddColumn(l.table, c); err != nil {
			return nil, err
		}
		custom = append(custom, c)
	}
	byID := l.op == "update" || l.op == "delete"
	var seeds []emulator.Record
	for i := range l.rows {
		key := fmt.Sprint("row-", i)
		row := map[string]any{l.key: key, l.name: fmt.Sprint("Company ", i)}
		for n, c := range custom {
			switch c.Type {
			case emulator.Text:
				row[c.Name] = fmt.Sprintf("Value %d, of row %d", n, i)
			case emulator.Decimal:
				row[c.Name] = float64(i%100_000+n) + 0.25
			default:
				row[c.Name] = (i+n)%2 == 0
			}
		}
		if rows = append(rows, row); byID || l.op == "upsert" && i%2 == 0 {
			seeds = append(seeds, emulator.Record{l.key: key, l.name: fmt.Sprint("Former ", i)})
		}
	}
	ids, err := emu.Seed(l.table, seeds...)
	for i := 0; err == nil && byID && i < len(rows); i++ {
		if delete(rows[i], l.key); l.op == "delete" {
			clear(rows[i])
		}
		rows[i][l.id] = ids[i]
	}
	return rows, err
}

// verify checks the emulator's records, so that no client is fast by doing less.
func (l load) verify(emu *emulator.Emulator, rows []map[string]any) error {
	if l.op == "delete" {
		rows = nil
	}
	records := emu.Records(l.table)
	if len(records) != len(rows) {
		return fmt.Errorf("it left %d records, not %d", len(records), len(rows))
	}
	byName := map[string]emulator.Record{}
	for _, r := range records {
		byName[r[l.name]] = r
	}
	for i, row := range rows {
		record := byName[fmt.Sprint(row[l.name])]
		for _, column := range slices.Sorted(maps.Keys(row)) {
			if want := fmt.Sprint(row[column]); record[column] != want {
				return fmt.Errorf("row %d: %s is %q, not %q", i+1, column, record[column], want)
			}
		}
	}
	return nil
}

func (c client) run(ctx context.Context, t task) (s spent, err error) {
	home, err := os.MkdirTemp("", "peers")
	if err != nil {
		return s, err
	}
	defer os.RemoveAll(home)
	command, err := c.command(ctx, home)
	if err != nil {
		return s, err
	}
	input, err := json.Marshal(t)
	if err != nil {
		return s, err
	}
	var messages bytes.Buffer
	command.Stdin, command.Stderr, command.Dir = bytes.NewReader(input), &messages, home
	output, err := command.Output()
	if err != nil {
		return s, fmt.Errorf("%w: %.2000s", err, &messages)
	}
	return s, json.Unmarshal(output, &s)
}

func (c client) command(ctx context.Context, home string) (*exec.Cmd, error) {
	if c.script != "" {
		return loopback.Node(ctx, home, loopback.Path("peers/"+c.script))
	}
	self, err := os.Executable()
	command := exec.CommandContext(ctx, self)
	command.Env = []string{workerVariable + "=" + c.name, "HOME=" + home}
	return command, err
}
