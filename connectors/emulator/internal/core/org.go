// Package core holds what the emulated services share: the store, tokens, the cost model,
// scripted faults and counters. It knows no service's wire format.
//
// Everything here works inside testing/synctest: waits are on channels and timers, and no lock is
// held across one.
package core

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// The credentials that every service accepts.
const (
	StaticToken  = "emulator" // never expires
	ClientID     = "emulator-client"
	ClientSecret = "emulator-secret"
	RefreshToken = "emulator-refresh"
	User         = "loader@example.com"
	Password     = "emulator-password"
)

// Provider describes one service.
type Provider struct {
	Name       string        // in lower case, as in crmemu --provider
	Slowdown   float64       // the share by which each other running request slows a request
	SettleTime time.Duration // how long a modelled request may run on after its reply is lost
	Tables     func() []Table
	// Complete gives a table its id and system columns, and its columns their default sizes, or
	// refuses what the service would. It sees every table that is not hidden, again on each change.
	Complete func(*Table) error
	// Open is called once the tables are defined. A data file may hold records already.
	Open func(*Org) (Service, error)
}

// Service is one running service.
type Service interface {
	// Serve answers one request: authenticate, Exchange.Begin, check limits, Exchange.Work, write.
	Serve(*Exchange) Response
	// Refuse words a scripted Throttle, ServerError or Quota, which is in Exchange.Fault.
	Refuse(*Exchange) Response
	// DSN returns the connection string, without Settle Time, for a base such as http://127.0.0.1:80.
	DSN(base string) string
	// Seed gives r an id if it has none, defaults and audit stamps, and inserts it unchecked.
	Seed(tx *Tx, t *Table, r Record) error
}

// Settings are the choices of emulator.Config that services read.
type Settings struct {
	Modelled             bool    // false: no delays, rate windows or daily quotas
	Speedup              float64 // above 0
	CostScale            float64 // above 0
	CreateMultiplePerRow time.Duration
	WebServers           int // above 0
	Hint                 int
	NoBudgetHeaders      bool
	DailyQuota           int           // above 0: replaces the service's, and holds under either timing
	TokenLifetime        time.Duration // above 0: replaces the service's
	Certificate          *x509.Certificate
}

// Org is one emulated organisation: the shared parts, and the service on top of them.
type Org struct {
	Settings
	Store   *Store
	Tokens  Tokens
	Service Service

	provider  Provider
	processor processor
	script    script
	meter     meter
	closing   chan struct{}
	running   sync.WaitGroup
	defining  sync.Mutex // keeps two changes to one table from losing each other

	mu     sync.Mutex
	closed bool
	rules  map[string][]func(Record) error
}

// Open starts a service on a data file, or in memory if the path is empty.
func Open(p Provider, path string, settings Settings) (*Org, error) {
	store, err := OpenStore(path, p.Name)
	if err != nil {
		return nil, err
	}
	o := &Org{Settings: settings, Store: store, provider: p, closing: make(chan struct{}), rules: map[string][]func(Record) error{}}
	o.processor.slowdown, o.Tokens.lifetime = p.Slowdown, settings.TokenLifetime
	for _, t := range p.Tables() {
		err = errors.Join(err, o.AddTable(t))
	}
	if err == nil {
		o.Service, err = p.Open(o)
	}
	if err != nil {
		return nil, errors.Join(err, o.Close())
	}
	return o, nil
}

// Close cuts every wait short, waits for the goroutines that the org started, and closes the store.
func (o *Org) Close() error {
	o.mu.Lock()
	if !o.closed {
		o.closed = true
		close(o.closing)
	}
	o.mu.Unlock()
	o.running.Wait()
	o.processor.stop()
	return o.Store.Close()
}

// Go runs work, such as a bulk job, in a goroutine that Close waits for. It reports false, and
// runs nothing, once the org is closing.
func (o *Org) Go(work func()) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.closed {
		o.running.Go(work)
	}
	return !o.closed
}

// Closing is closed when Close is called.
func (o *Org) Closing() <-chan struct{} { return o.closing }

// SettleTime is how long a request may still run after its reply is lost.
func (o *Org) SettleTime() time.Duration {
	if !o.Modelled {
		return 500 * time.Millisecond
	}
	return max(500*time.Millisecond, o.Real(time.Duration(float64(o.provider.SettleTime)*max(1, o.CostScale))))
}

// AddTable defines a table. If it exists, it gains the columns and keys that it lacks.
func (o *Org) AddTable(t Table) error {
	o.defining.Lock()
	defer o.defining.Unlock()
	merged := t.Clone()
	if old := o.Store.Table(t.Name); old != nil {
		merged = old.Clone()
		merged.Ensure(t.Clone().Columns...)
		for _, key := range t.Keys {
			if !slices.ContainsFunc(merged.Keys, func(have []string) bool { return slices.Equal(have, key) }) {
				merged.Keys = append(merged.Keys, key)
			}
		}
	}
	return o.define(merged)
}

// AlterTable changes a table's definition.
func (o *Org) AlterTable(name string, change func(*Table) error) error {
	o.defining.Lock()
	defer o.defining.Unlock()
	old := o.Store.Table(name)
	if old == nil {
		return fmt.Errorf("there is no table %q", name)
	}
	t := old.Clone()
	if err := change(&t); err != nil {
		return fmt.Errorf("table %q: %w", name, err)
	}
	return o.define(t)
}

func (o *Org) define(t Table) error {
	if !t.Hidden {
		t.Label = cmp.Or(t.Label, t.Name)
		if err := o.provider.Complete(&t); err != nil {
			return fmt.Errorf("table %q: %w", t.Name, err)
		}
	}
	return o.Store.Define(t)
}

// AddRule adds to the org's automation on a table: a rule may change the record or refuse it.
func (o *Org) AddRule(t *Table, rule func(Record) error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.rules[t.Name] = append(o.rules[t.Name], rule)
}

// Automate runs the table's rules on a record as it is about to be saved, whole and with its id.
// They may change r. An error's text is the message with which the service rejects the row.
func (o *Org) Automate(t *Table, r Record) error {
	o.mu.Lock()
	rules := o.rules[t.Name]
	o.mu.Unlock()
	if len(rules) == 0 {
		return nil
	}
	seen := r.Public()
	for _, rule := range rules {
		if err := rule(seen); err != nil {
			return err
		}
	}
	seen[t.IDColumn] = r[t.IDColumn]
	maps.DeleteFunc(seen, func(name, value string) bool { return value == "" && r[name] != "" })
	maps.DeleteFunc(r, func(name, _ string) bool { return !strings.HasPrefix(name, "$") })
	maps.Copy(r, seen)
	return nil
}
