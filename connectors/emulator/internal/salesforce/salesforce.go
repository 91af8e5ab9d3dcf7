// Package salesforce emulates Salesforce's REST API, sObject Collections and Bulk API 2.0.
// Where Salesforce's behaviour is unconfirmed, it takes the reading that is harder on a client.
package salesforce

import (
	"fmt"
	"sync"
	"time"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

// Provider describes the service to the core.
var Provider = core.Provider{
	Name: "salesforce", Slowdown: 0.05, SettleTime: 10 * time.Second,
	Tables: tables, Complete: complete, Open: open,
}

var writeCost = core.Cost{Fixed: 150 * time.Millisecond, PerRow: 3500 * time.Microsecond}

type service struct {
	org *core.Org
	// The records that every org starts with.
	orgID, userID, queueID string

	limits  *limits
	locks   locks
	cursors cursors
	jobs    sync.Map // id to *job
	batches chan struct{}
	schema  schemaClock
}

func open(org *core.Org) (core.Service, error) {
	s := &service{org: org, limits: newLimits(org), batches: make(chan struct{}, maxRunningBatches)}
	return s, org.Store.Do(s.found)
}

func (s *service) DSN(base string) string {
	return fmt.Sprintf("Provider=Salesforce;Url=%s;Client Id=%s;Client Secret=%s;", base, core.ClientID, core.ClientSecret)
}

func (s *service) Seed(tx *core.Tx, t *core.Table, r core.Record) error {
	if given, ok := r["Id"]; !ok {
		r["Id"] = newID(tx, t.Extra[keyPrefix])
	} else if id, valid := fullID(given); !valid || id != given || !isOf(id, t) {
		return fmt.Errorf("%q is not an 18-character id of %s; leave Id out to have one made", given, t.Name)
	}
	s.fillDefaults(t, r)
	derive(t, r)
	if clash := tx.Insert(t, r); clash != nil {
		return clash
	}
	return nil
}

// object finds a table that the API shows, or returns nil.
func (s *service) object(name string) *core.Table {
	if t := s.org.Store.Table(name); t != nil && !t.Hidden {
		return t
	}
	return nil
}
