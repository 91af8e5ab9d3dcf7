package importer_test

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

func TestAnInsertSendsNoRowTwice(t *testing.T) {
	d := dynamics(t)
	d.write("a.csv", "name,revenue", "Twin,1", "Twin,1", "Bad,lots")
	got, _ := d.load(3, "a.csv", "account")
	assert.Equal(t, counts{Written: 2, Rejected: 1}, got)

	listed := d.run(0, "loads").stdout.String()
	assert.Regexp(t, `1 .*a\.csv.*2 written, 1 rejected`, listed)
	assert.Regexp(t, `4 +rejected +revenue +BAD_VALUE`, d.run(0, "loads", "show", "1").stdout.String())

	d.write("a.csv", "revenue;name", "3;Bad", "1.0;Twin", "1;Twin", "1;Twin")
	got, said := d.load(0, "a.csv", "account")
	assert.Equal(t, counts{Written: 2, Skipped: 2}, got, "only the corrected and the added row")
	assert.Contains(t, said, "an earlier run")

	d.write("a.csv", "name,revenue", "Bad,4", "Twin,1")
	assert.Regexp(t, "edited(?s:.*)--again", d.refused(1, "a.csv", "account"))
	got, _ = d.load(0, "a.csv", "account", "--again")
	assert.Equal(t, counts{Written: 2}, got)

	d.write("a.csv", "name", "Tomorrow")
	got, _ = d.load(0, "a.csv", "account")
	assert.Equal(t, counts{Written: 1}, got, "a file that shares no row is a new load")
	_, said = d.load(0, "a.csv", "account", "--dry-run")
	assert.Contains(t, said, "would skip 1 row")

	id := strings.Fields(strings.Split(d.run(0, "loads").stdout.String(), "\n")[1])[0]
	d.run(0, "loads", "forget", id)
	d.run(1, "loads", "show", id)
	got, _ = d.load(0, "a.csv", "account")
	assert.Equal(t, counts{Written: 1}, got)
	assert.Equal(t, 8, d.org.Count("account"))

	info, err := os.Stat(filepath.Join(d.folder, "state", "crmbulk"))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o700), info.Mode().Perm())
}

func TestARowCorrectedInTheRejectsAndTheOriginalIsInsertedOnce(t *testing.T) {
	t.Parallel()
	for _, order := range [][]string{{"a.csv", "a.rejects.csv"}, {"a.rejects.csv", "a.csv"}} {
		for _, settings := range []string{"", "Load Name=nightly;"} {
			d := newDesk(t, "dynamics365")
			d.settings = settings
			d.write("a.csv", "name,revenue", "Good,1", "Bad,lots")
			d.load(3, "a.csv", "account")
			for _, name := range order {
				d.write(name, strings.Replace(d.read(name), "Bad,lots", "Bad,2", 1))
				d.load(0, name, "account")
			}
			assert.Equal(t, []string{"Good|1", "Bad|2"}, d.values("account", "name", "revenue"))

			d.write(order[1], strings.Replace(d.read(order[1]), "Bad,2", "Bad,3", 1))
			assert.Contains(t, d.refused(1, order[1], "account"), "second record", "corrected in another way")
		}
	}
}

func TestRejectsSentAgainLeaveTheirLoadAlone(t *testing.T) {
	d := dynamics(t)
	d.write("a.csv", "name,revenue", "Good,1", "Bad,lots")
	d.load(3, "a.csv", "account")
	d.write("a.rejects.csv", strings.Replace(d.read("a.rejects.csv"), "Bad,lots", "Bad,2", 1))
	d.load(0, "a.rejects.csv", "account", "--again")
	d.load(0, "a.rejects.csv", "account")
	d.load(3, "a.csv", "account")
	assert.Equal(t, []string{"Good", "Bad"}, d.values("account", "name"))
}

func TestRejectsWaitForTheirImportToEnd(t *testing.T) {
	d := dynamics(t)
	d.settings = "Max Errors=1;"
	d.write("a.csv", "name,revenue", "Bad,lots", "Worse,lots", "Good,1")
	d.load(1, "a.csv", "account")
	d.write("a.rejects.csv", strings.Replace(d.read("a.rejects.csv"), "Bad,lots", "Bad,2", 1))
	assert.Contains(t, d.refused(1, "a.rejects.csv", "account"), "stopped early")
}

func (d *desk) writeNumbered(rows int) (names []string) {
	for i := range rows {
		names = append(names, fmt.Sprint("Company ", i))
	}
	d.write("a.csv", append([]string{d.name}, names...)...)
	return names
}

func TestCtrlCFinishesTheRequestsInFlight(t *testing.T) {
	d := dynamics(t)
	d.settings = "Batch Chunk Size=10;Thread Count=2;"
	names := d.writeNumbered(100)
	gate := d.org.HoldWrites()
	p := d.command("import", "a.csv", "account", "--json")
	p.Stderr = nil
	stderr, err := p.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, p.Start())
	require.NoError(t, gate.Wait(t.Context(), 2))
	assert.Contains(t, d.run(1, "import", "a.csv", "account").stderr.String(), "already running")

	require.NoError(t, p.Process.Signal(os.Interrupt))
	said := ""
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if said += lines.Text(); strings.HasPrefix(lines.Text(), "Stopping") {
			gate.Open()
		}
	}
	_ = p.Wait()
	assert.Equal(t, 1, p.ProcessState.ExitCode())
	assert.Contains(t, said, "Run the same command again")
	assert.Equal(t, counts{Written: 20, Unsent: 80}, p.counts(t))

	got, said := d.load(0, "a.csv", "account")
	assert.Equal(t, counts{Written: 80, Skipped: 20}, got)
	assert.Contains(t, said, "going on where")
	assert.ElementsMatch(t, names, d.values("account", "name"))
}

func TestAnExhaustedQuotaIsResumed(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "salesforce")
	d.settings = "Batch Chunk Size=10;Thread Count=1;"
	names := d.writeNumbered(50)
	d.org.Inject(emulator.Fault{Kind: emulator.Quota, Nth: 3})
	got, _ := d.load(1, "a.csv", d.table)
	assert.Equal(t, counts{Written: 20, Unsent: 30}, got)
	d.load(0, "a.csv", d.table)
	assert.ElementsMatch(t, names, d.values(d.table, d.name))
}

// killUntilDone runs an import again and again, and kills the first runs as a write or
// a read of theirs reaches the service, which then goes on with it.
func (d *desk) killUntilDone(args ...string) {
	const kills = 3
	random := rand.New(rand.NewPCG(1, uint64(len(d.Name()))))
	for run := 0; ; run++ {
		var left atomic.Int64
		left.Store(2 + random.Int64N(6))
		p, started := d.command(append([]string{"import"}, args...)...), make(chan struct{})
		remove := d.org.Inject(emulator.Fault{Match: func(r emulator.Request) bool {
			if run < kills && (r.Kind == emulator.Write || r.Kind == emulator.Read) && left.Add(-1) == 0 {
				<-started
				_ = p.Process.Kill()
			}
			return false
		}})
		require.NoError(d, p.Start())
		close(started)
		_ = p.Wait()
		if remove(); p.ProcessState.Exited() {
			require.Zero(d, p.ProcessState.ExitCode(), p.stderr.String())
			require.Positive(d, run, "the first run was not killed")
			return
		}
	}
}

func TestKilledImportsWriteEveryRowOnce(t *testing.T) {
	onEveryProvider(t, func(d *desk) {
		d.settings = "Batch Chunk Size=10;Thread Count=3;"
		names := d.writeNumbered(300)
		d.killUntilDone("a.csv", d.table)
		assert.ElementsMatch(d, names, d.values(d.table, d.name))
	})
}

func TestKilledJobsAreNotSubmittedAgain(t *testing.T) {
	t.Parallel()
	for _, provider := range []string{"salesforce", "zoho"} {
		d := newDesk(t, provider)
		d.settings = "Bulk Method=job;"
		names := d.writeNumbered(300)
		gate := d.org.HoldWrites()
		p := d.command("import", "a.csv", d.table)
		require.NoError(t, p.Start())
		require.NoError(t, gate.Wait(t.Context(), 1))
		require.NoError(t, p.Process.Kill())
		require.Error(t, p.Wait())
		gate.Open()
		d.load(0, "a.csv", d.table)
		assert.ElementsMatch(t, names, d.values(d.table, d.name), provider)
	}
}
