package tools

import (
	"bufio"
	"context"
	"database/sql"
	"encoding/csv"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
	_ "github.com/crmbulk/crmbulk/driver"
)

const password = "open-sesame"

// crmpg is the path of the built gateway.
var crmpg string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "crmpg")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	crmpg = filepath.Join(dir, "crmpg")
	if output, err := exec.Command("go", "build", "-C", "../..", "-o", crmpg, "./cmd/crmpg").CombinedOutput(); err != nil {
		log.Panicf("building crmpg: %v\n%s", err, output)
	}
	m.Run()
}

// org is an emulated Dynamics 365, with the ways to reach it.
type org struct {
	*emulator.Emulator
	t    *testing.T
	port string // the gateway's, once it runs
}

func newOrg(t *testing.T) *org {
	t.Helper()
	emu, err := emulator.New(emulator.Config{Provider: "dynamics365"})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, emu.Close()) })
	_, err = emu.Listen("127.0.0.1:0")
	require.NoError(t, err)
	return &org{Emulator: emu, t: t}
}

func (o *org) db() *sql.DB {
	db, err := sql.Open("crmbulk", o.DSN())
	require.NoError(o.t, err)
	o.t.Cleanup(func() { assert.NoError(o.t, db.Close()) })
	return db
}

// gatewayPort starts crmpg, if it is not running.
func (o *org) gatewayPort() string {
	if o.port != "" {
		return o.port
	}
	gateway := exec.Command(crmpg, "--listen", "127.0.0.1:0")
	gateway.Env, gateway.Stderr = []string{"CRMBULK_DSN=" + o.DSN(), "CRMPG_PASSWORD=" + password}, o.t.Output()
	stdout, err := gateway.StdoutPipe()
	require.NoError(o.t, err)
	require.NoError(o.t, gateway.Start())
	o.t.Cleanup(func() {
		assert.NoError(o.t, gateway.Process.Signal(os.Interrupt))
		assert.NoError(o.t, gateway.Wait())
	})
	address, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(o.t, err)
	_, o.port, err = net.SplitHostPort(strings.TrimSpace(address))
	require.NoError(o.t, err)
	return o.port
}

// run runs a client of the gateway in dir, with an empty home and none of the
// caller's settings. An error holds all that the client printed.
func (o *org) run(dir, program string, args ...string) (stdout string, _ error) {
	o.t.Helper()
	path, err := exec.LookPath(program)
	require.NoError(o.t, err, "interop/run installs it")
	ctx, cancel := context.WithTimeout(o.t.Context(), 5*time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, path, args...)
	command.Env = []string{
		"PATH=" + filepath.Dir(path) + ":" + os.Getenv("PATH"), "HOME=" + o.t.TempDir(), "LANG=C.UTF-8", "TZ=Asia/Kolkata",
		"PGHOST=127.0.0.1", "PGPORT=" + o.gatewayPort(), "PGUSER=loader", "PGDATABASE=crm", "PGPASSWORD=" + password,
	}
	var stderr strings.Builder
	command.Dir, command.Stderr, command.WaitDelay = dir, &stderr, 10*time.Second
	output, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", program, err, output, &stderr)
	}
	return string(output), err
}

// here returns the full path of a file that is named from this folder.
func (o *org) here(name string) string {
	path, err := filepath.Abs(name)
	require.NoError(o.t, err)
	return path
}

// save writes accounts.csv into a new folder, which it returns.
func (o *org) save(accounts []Account) (dir string) {
	rows := [][]string{{"accountnumber", "name", "revenue", "lastonholdtime"}}
	for _, a := range accounts {
		rows = append(rows, []string{a.Number, a.Name, a.Revenue, a.OnHold.Format(time.RFC3339)})
	}
	var text strings.Builder
	require.NoError(o.t, csv.NewWriter(&text).WriteAll(rows))
	dir = o.t.TempDir()
	require.NoError(o.t, os.WriteFile(filepath.Join(dir, "accounts.csv"), []byte(text.String()), 0o600))
	return dir
}
