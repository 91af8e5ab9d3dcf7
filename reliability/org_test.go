package reliability_test

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/driver"
)

// column is a column that every provider's two tables have, under some name.
type column int

const (
	id      column = iota
	key            // unique
	code           // unique
	name           // required, and not unique
	tag            // which row wrote the record last
	note           // may be cleared; the service refuses more than one letter
	parent         // an account, for both tables
	state          // Dynamics only: an inactive state takes a second request
	history        // kept by a trigger: every tag that the record has had
	columns
)

const (
	accounts = iota
	contacts
)

type table struct {
	name    string
	columns [columns]string
}

type provider struct {
	name    string
	tables  [2]table
	methods []string
	// cascades is true if deleting an account deletes its contacts.
	cascades bool
	// takesIDs is true if an insert may give its record's id.
	takesIDs bool
}

func dynamics(name string, methods ...string) provider {
	return provider{name, [2]table{
		{"account", [...]string{"accountid", "new_externalid", "new_code", "name", "new_tag", "new_note", "parentaccountid", "statecode", "new_history"}},
		{"contact", [...]string{"contactid", "new_externalid", "new_code", "lastname", "new_tag", "new_note", "parentcustomerid", "statecode", "new_history"}},
	}, methods, true, true}
}

var providers = []provider{
	dynamics("dynamics365", "multiple", "batch", "single"),
	dynamics("dynamicscrm", "batch", "single"),
	{"salesforce", [2]table{
		{"Account", [...]string{"Id", "External_Id__c", "Code__c", "Name", "Tag__c", "Note__c", "ParentId", "", "History__c"}},
		{"Contact", [...]string{"Id", "External_Id__c", "Code__c", "LastName", "Tag__c", "Note__c", "AccountId", "", "History__c"}},
	}, []string{"batch", "job", "single"}, true, false},
	{"hubspot", [2]table{
		{"companies", [...]string{"hs_object_id", "external_id", "code", "name", "tag", "note", "associated_parent_company", "", "history"}},
		{"contacts", [...]string{"hs_object_id", "external_id", "code", "lastname", "tag", "note", "associated_company", "", "history"}},
	}, []string{"batch", "single"}, false, false},
	{"zoho", [2]table{
		{"Accounts", [...]string{"id", "External_Id", "Code", "Account_Name", "Row_Tag", "Note", "Parent_Account", "", "History"}},
		{"Contacts", [...]string{"id", "External_Id", "Code", "Last_Name", "Row_Tag", "Note", "Account_Name", "", "History"}},
	}, []string{"batch", "job", "single"}, false, false},
}

func providerNamed(name string) provider {
	return providers[slices.IndexFunc(providers, func(p provider) bool { return p.name == name })]
}

// eachProvider runs a test for every provider, under a fake clock. The test
// also fails if it deadlocks or leaves a goroutine behind.
func eachProvider(t *testing.T, test func(*testing.T, provider)) {
	for _, p := range providers {
		bubble(t, p.name, func(t *testing.T) { test(t, p) })
	}
}

func bubble(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

// The timings of every connection. A scripted delay stays below settleTime.
const (
	timeout    = 20 * time.Second
	settleTime = 30 * time.Second
	// quiet is long enough for every request and job to end.
	quiet = 20 * time.Minute
)

// org is an emulator with the columns above.
type org struct {
	*emulator.Emulator
	provider
	t *testing.T
	// through, if set, stands between the driver and the emulator.
	through func(http.RoundTripper) http.RoundTripper
}

func newOrg(t *testing.T, p provider, timing emulator.Timing) *org {
	return newOrgWith(t, p, emulator.Config{Timing: timing})
}

func newOrgWith(t *testing.T, p provider, cfg emulator.Config) *org {
	cfg.Provider = p.name
	emu, err := emulator.New(cfg)
	require.NoError(t, err)
	t.Cleanup(func() {
		time.Sleep(quiet)
		require.NoError(t, emu.Close())
	})
	for _, table := range p.tables {
		c := table.columns
		require.NoError(t, emu.AddTable(emulator.Table{Name: table.name, Columns: []emulator.Column{
			{Name: c[code], Type: emulator.Text, Length: 40, Unique: true},
			{Name: c[tag], Type: emulator.Text, Length: 40},
			{Name: c[note], Type: emulator.Text, Length: 10},
			{Name: c[history], Type: emulator.LongText, Length: 30000},
		}}))
		emu.Validate(table.name, func(r emulator.Record) error {
			if len(r[c[note]]) > 1 {
				return errors.New("the note is bad")
			}
			return nil
		})
		emu.Trigger(table.name, func(r emulator.Record) { r[c[history]] = extend(r[c[history]], r[c[tag]]) })
	}
	return &org{Emulator: emu, provider: p, t: t}
}

// extend adds a tag to a history. Writing one row twice in a row leaves no trace.
func extend(history, tag string) string {
	if strings.HasSuffix(history, "/"+tag) {
		return history
	}
	return history + "/" + tag
}

// sql spells a statement for the provider: {table} and {name} and so on stand
// for the names of the accounts and their columns.
func (o *org) sql(text string) string {
	t := o.tables[accounts]
	c := t.columns
	return strings.NewReplacer("{table}", t.name, "{id}", c[id], "{key}", c[key], "{name}", c[name], "{tag}", c[tag], "{note}", c[note]).Replace(text)
}

// values lists a column of every account.
func (o *org) values(c column) (values []string) {
	t := o.tables[accounts]
	for _, r := range o.Records(t.name) {
		values = append(values, r[t.columns[c]])
	}
	return values
}

// program stands for one process that uses the driver.
type program struct {
	*sql.DB
	next http.RoundTripper
	dead atomic.Bool

	mu       sync.Mutex
	outcomes []bulkexec.Outcome
	latency  *rand.Rand
}

func (o *org) start(settings string) *program {
	cfg, err := driver.ParseDSN(o.DSN() + settings)
	require.NoError(o.t, err)
	cfg.Timeout, cfg.SettleTime = timeout, settleTime
	p := &program{next: o.Transport(), latency: rand.New(rand.NewPCG(1, uint64(time.Now().UnixNano())))}
	if o.through != nil {
		p.next = o.through(p.next)
	}
	cfg.Transport, cfg.Logger = p, slog.New(slog.DiscardHandler)
	cfg.OnOutcome = func(outcome bulkexec.Outcome) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if !p.dead.Load() {
			p.outcomes = append(p.outcomes, outcome)
		}
	}
	connector, err := driver.NewConnector(cfg)
	require.NoError(o.t, err)
	p.DB = sql.OpenDB(connector)
	o.t.Cleanup(func() { _ = p.Close() })
	return p
}

var errRefused = &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}

// RoundTrip delays each request and each reply, so that they overtake one
// another. A dead program reaches nothing.
func (p *program) RoundTrip(r *http.Request) (*http.Response, error) {
	p.mu.Lock()
	there, back := p.latency.IntN(200), p.latency.IntN(200)
	p.mu.Unlock()
	delay := func(ms int) {
		select {
		case <-time.After(time.Duration(ms) * time.Millisecond):
		case <-r.Context().Done():
		}
	}
	if delay(there); p.dead.Load() {
		return nil, errRefused
	}
	defer delay(back)
	return p.next.RoundTrip(r)
}

// take returns the outcomes since the last call, by row.
func (p *program) take() []bulkexec.Outcome {
	p.mu.Lock()
	defer p.mu.Unlock()
	outcomes := p.outcomes
	p.outcomes = nil
	slices.SortStableFunc(outcomes, func(a, b bulkexec.Outcome) int { return int(a.Row - b.Row) })
	return outcomes
}

// exec is a statement with its arguments.
type exec struct {
	text string
	args []any
}

// load runs statements as one transaction.
func (p *program) load(ctx context.Context, script []exec) error {
	tx, err := p.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	for _, e := range script {
		if _, err := tx.ExecContext(ctx, e.text, e.args...); err != nil {
			return errors.Join(err, tx.Rollback())
		}
	}
	return tx.Commit()
}

// idle waits for a transaction that database/sql rolls back in the background.
func (p *program) idle() {
	for synctest.Wait(); p.Stats().InUse > 0; synctest.Wait() {
		time.Sleep(100 * time.Millisecond)
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }
