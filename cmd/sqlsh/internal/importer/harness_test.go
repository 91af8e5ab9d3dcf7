package importer_test

import (
	"encoding/csv"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/sqlshtest"
	"github.com/crmbulk/crmbulk/connectors/emulator"
)

var sqlsh string

func TestMain(m *testing.M) { sqlshtest.Main(m, &sqlsh) }

// companies names a provider's table of companies, and some of its columns.
type companies struct{ table, key, name, revenue, description string }

var companiesOf = map[string]companies{
	"dynamics365": {"account", "new_externalid", "name", "revenue", "description"},
	"dynamicscrm": {"account", "new_externalid", "name", "revenue", "description"},
	"salesforce":  {"Account", "External_Id__c", "Name", "AnnualRevenue", "Description"},
	"hubspot":     {"companies", "external_id", "name", "annualrevenue", "description"},
	"zoho":        {"Accounts", "External_Id", "Account_Name", "Annual_Revenue", "Description"},
}

// desk is a user's folder, and the org that they work on.
type desk struct {
	testing.TB
	companies
	org    *emulator.Emulator
	folder string
	// settings are added to the connection string.
	settings, stdin string
}

func newDesk(t testing.TB, provider string) *desk {
	org, err := emulator.New(emulator.Config{Provider: provider})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, org.Close()) })
	_, err = org.Listen("127.0.0.1:0")
	require.NoError(t, err)
	return &desk{TB: t, companies: companiesOf[provider], org: org, folder: t.TempDir()}
}

func dynamics(t *testing.T) *desk {
	t.Parallel()
	return newDesk(t, "dynamics365")
}

func onEveryProvider(t *testing.T, test func(*desk)) {
	t.Parallel()
	for _, provider := range emulator.Providers() {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			test(newDesk(t, provider))
		})
	}
}

func (d *desk) write(name string, lines ...string) {
	require.NoError(d, os.WriteFile(filepath.Join(d.folder, name), []byte(strings.Join(lines, "\n")+"\n"), 0o600))
}

func (d *desk) read(name string) string {
	b, err := os.ReadFile(filepath.Join(d.folder, name))
	require.NoError(d, err)
	return string(b)
}

func (d *desk) readCSV(name string) [][]string {
	r := csv.NewReader(strings.NewReader(strings.TrimPrefix(d.read(name), "\ufeff")))
	r.FieldsPerRecord = -1
	rows, err := r.ReadAll()
	require.NoError(d, err)
	return rows
}

// process is a run of sqlsh.
type process struct {
	*exec.Cmd
	stdout, stderr strings.Builder
}

func (d *desk) command(args ...string) *process {
	p := &process{Cmd: exec.Command(sqlsh, args...)}
	p.Dir, p.Stdin, p.Stdout, p.Stderr = d.folder, strings.NewReader(d.stdin), &p.stdout, &p.stderr
	p.Env = append(os.Environ(), "CRMBULK_DSN="+d.org.DSN()+d.settings, "XDG_STATE_HOME="+filepath.Join(d.folder, "state"))
	return p
}

// run runs sqlsh, which must end with the given status.
func (d *desk) run(status int, args ...string) *process {
	d.Helper()
	p := d.command(args...)
	_ = p.Run()
	require.Equal(d, status, p.ProcessState.ExitCode(), p.stderr.String())
	return p
}

// counts are those that --json prints.
type counts struct{ Written, Unchanged, Skipped, Rejected, Unknown, Unsent int }

func (p *process) counts(t testing.TB) (c counts) {
	require.NoError(t, json.Unmarshal([]byte(p.stdout.String()), &c), p.stderr.String())
	return c
}

// load runs an import, and returns its counts and messages.
func (d *desk) load(status int, args ...string) (counts, string) {
	d.Helper()
	p := d.run(status, append([]string{"import", "--json"}, args...)...)
	return p.counts(d), p.stderr.String()
}

// refused runs an import that must stop before any write, and returns its messages.
func (d *desk) refused(status int, args ...string) string {
	d.Helper()
	before := d.org.Counters().Writes
	p := d.run(status, append([]string{"import"}, args...)...)
	require.Equal(d, before, d.org.Counters().Writes)
	return p.stderr.String()
}

// values spells some columns of each record, with | between them.
func (d *desk) values(table string, columns ...string) (rows []string) {
	for _, record := range d.org.Records(table) {
		var cells []string
		for _, c := range columns {
			cells = append(cells, record[c])
		}
		rows = append(rows, strings.Join(cells, "|"))
	}
	return rows
}

func (d *desk) seed(records ...emulator.Record) []string {
	ids, err := d.org.Seed(d.table, records...)
	require.NoError(d, err)
	return ids
}

func absolute(t testing.TB, path string) string {
	path, err := filepath.Abs(path)
	require.NoError(t, err)
	return path
}
