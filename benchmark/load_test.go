package benchmark

import (
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/driver"
)

// service is a provider with the table that its loads write.
type service struct {
	provider, title      string
	table, id, key, name string
	// custom is the pattern of a custom column's name.
	custom string
	// baseline holds the settings of the guides' best recipe.
	baseline string
}

const (
	tenBatches = "Job Submission Mode=Sequential;Bulk Method=batch;Batch Degree Of Parallelism=10;"
	oneBatch   = "Job Submission Mode=Sequential;Bulk Method=batch;Batch Degree Of Parallelism=1;"
)

var (
	dynamics365 = service{"dynamics365", "Dynamics 365", "account", "accountid", "new_externalid", "name", "new_c%d", tenBatches}
	dynamicsCRM = service{"dynamicscrm", "Dynamics CRM", "account", "accountid", "new_externalid", "name", "new_c%d", tenBatches}
	salesforce  = service{"salesforce", "Salesforce", "Account", "Id", "External_Id__c", "Name", "C%d__c", oneBatch}
	hubspot     = service{"hubspot", "HubSpot", "companies", "hs_object_id", "external_id", "name", "c%d", oneBatch}
	zoho        = service{"zoho", "Zoho", "Accounts", "id", "External_Id", "Account_Name", "C%d", oneBatch}
	services    = []service{dynamics365, dynamicsCRM, salesforce, hubspot, zoho}
)

// load describes one measurement.
type load struct {
	service
	op       string // insert, upsert, update or delete
	rows     int
	settings string
	// wide gives an insert or upsert 20 columns, and not two.
	wide bool
	// bad is the share of rows that the service rejects, at seeded places.
	bad float64
	// evenly spaces them out instead, so that every full request has one.
	evenly bool
	// existing is the share of an upsert's rows that have a record, and
	// unchanged the share of those that it already matches.
	existing, unchanged float64
	org                 emulator.Config
	// callers, if set, is how many goroutines write a row a call, outside a transaction.
	callers int
	// rival, if set, is a load that another client of the same user runs meanwhile.
	rival *load
}

func (l load) with(settings string) load {
	l.settings += settings
	return l
}

type result struct {
	rows        int
	took        time.Duration
	longestWait time.Duration
	emulator.Counters
}

func (r result) rate() float64 { return float64(r.rows) / r.took.Seconds() }

// run times a load from before its login to its last outcome, and checks it.
func (l load) run(t *testing.T) (r result) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		l.org.Provider, l.org.Timing = l.provider, emulator.Modelled
		emu, err := emulator.New(l.org)
		require.NoError(t, err)
		defer emu.Close()
		emu.Validate(l.table, func(record emulator.Record) error {
			if strings.HasPrefix(record[l.name], "Bad") {
				return errors.New("the name is not allowed")
			}
			return nil
		})
		var rival sync.WaitGroup
		if l.rival != nil {
			statement, args, _ := l.rival.prepare(t, emu, "rival")
			rival.Go(func() { l.rival.write(t, emu, statement, args) })
		}
		statement, args, bad := l.prepare(t, emu, "row")
		began := time.Now()
		counts, longest := l.write(t, emu, statement, args)
		r = result{l.rows, time.Since(began), longest, emu.Counters()}
		require.Equal(t, [2]int{l.rows - bad, bad}, [2]int{int(counts.Written + counts.Unchanged), int(counts.Rejected)}, "done and rejected rows")
		rival.Wait()
	})
	return r
}

// prepare seeds the records that the load needs, and returns its statement, the
// arguments of each row and the number of bad rows.
func (l load) prepare(t *testing.T, emu *emulator.Emulator, prefix string) (statement string, args [][]any, bad int) {
	random := rand.New(rand.NewPCG(1, uint64(l.rows)))
	isBad := make([]bool, l.rows)
	bad = int(l.bad * float64(l.rows))
	for n, i := range random.Perm(l.rows)[:bad] {
		if l.evenly {
			i = n * l.rows / bad
		}
		isBad[i] = true
	}
	var seeds []emulator.Record
	for i := range l.rows {
		key, name := fmt.Sprintf("%s-%d", prefix, i), fmt.Sprintf("Company %s %d", prefix, i)
		old := "Former " + name
		if random.Float64() < l.unchanged {
			old = name
		}
		if l.op == "update" || l.op == "delete" || random.Float64() < l.existing {
			seeds = append(seeds, emulator.Record{l.key: key, l.name: old})
		}
		if isBad[i] {
			name = "Bad " + name
		}
		args = append(args, []any{name, key})
	}
	ids, err := emu.Seed(l.table, seeds...)
	require.NoError(t, err)
	switch l.op {
	case "update":
		for i := range args {
			args[i][1] = ids[i]
		}
		return fmt.Sprintf("UPDATE %s SET %s = ? WHERE %s = ?", l.table, l.name, l.id), args, bad
	case "delete":
		for i := range args {
			if args[i] = []any{ids[i]}; isBad[i] { // a bad delete is of a record that is gone
				require.NoError(t, emu.Delete(l.table, ids[i]))
			}
		}
		return fmt.Sprintf("DELETE FROM %s WHERE %s = ?", l.table, l.id), args, bad
	}
	columns := []string{l.name, l.key}
	if l.wide {
		columns = append(columns, l.widen(t, emu)...)
		for i, named := range args {
			args[i] = make([]any, len(columns))
			values(args[i], i)
			copy(args[i], named)
		}
	}
	return fmt.Sprintf("%s INTO %s (%s) VALUES (?%s)", l.op, l.table, strings.Join(columns, ", "), strings.Repeat(", ?", len(columns)-1)), args, bad
}

// write runs the rows on a connection of their own, as a rule in one transaction.
func (l load) write(t *testing.T, emu *emulator.Emulator, statement string, args [][]any) (counts bulkexec.Counts, longestWait time.Duration) {
	cfg, err := driver.ParseDSN(emu.DSN() + "Max Errors=-1;" + l.settings)
	require.NoError(t, err)
	cfg.Transport, cfg.Logger = emu.Transport(), slog.New(slog.DiscardHandler)
	last := time.Now()
	if l.callers == 0 {
		cfg.OnProgress = func(p bulkexec.Progress) {
			counts, longestWait, last = p.Counts, max(longestWait, time.Since(last)), time.Now()
		}
	}
	connector, err := driver.NewConnector(cfg)
	require.NoError(t, err)
	db := sql.OpenDB(connector)
	defer db.Close()
	if l.callers > 0 {
		return bulkexec.Counts{Written: l.callAtOnce(t, db, statement, args)}, 0
	}
	tx, err := db.Begin()
	require.NoError(t, err)
	stmt, err := tx.Prepare(statement)
	require.NoError(t, err)
	for _, row := range args {
		if _, err := stmt.Exec(row...); err != nil {
			require.NoError(t, err)
		}
	}
	if err := tx.Commit(); err != nil {
		var failed *bulkexec.LoadError
		require.ErrorAs(t, err, &failed)
		require.NoError(t, failed.Cause)
	}
	return counts, longestWait
}

// callAtOnce deals the rows out to the callers, and returns how many they wrote.
func (l load) callAtOnce(t *testing.T, db *sql.DB, statement string, args [][]any) int64 {
	var written atomic.Int64
	var callers sync.WaitGroup
	for first := range l.callers {
		callers.Go(func() {
			for i := first; i < len(args); i += l.callers {
				if _, err := db.Exec(statement, args[i]...); assert.NoError(t, err) {
					written.Add(1)
				}
			}
		})
	}
	callers.Wait()
	return written.Load()
}
