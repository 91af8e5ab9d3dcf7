// Package catalog caches a service's metadata, for the tables that are used.
package catalog

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/internal/suggest"
)

// refetchEvery is how often a table may be fetched again because it lacked a
// name or a choice.
const refetchEvery = time.Minute

// Caller runs a call to the service, with its retries.
type Caller func(ctx context.Context, call func(context.Context) error) error

// Catalog is the metadata cache. It is safe for concurrent use.
type Catalog struct {
	conn connectors.Connector
	call Caller
	list cached[[]connectors.TableName]

	mu     sync.Mutex
	tables map[string]*cached[*connectors.Table]
}

// New returns an empty Catalog.
func New(conn connectors.Connector, call Caller) *Catalog {
	c := &Catalog{conn: conn, call: call, tables: map[string]*cached[*connectors.Table]{}}
	c.list.turn = make(chan struct{}, 1)
	return c
}

// cached is a value that one caller at a time may fetch. Its lock is a channel,
// so that waiting for it can be cancelled.
type cached[T any] struct {
	turn      chan struct{}
	value     T
	valid     bool
	refetched time.Time
}

// get returns the value, fetching it if there is none yet, or if it does not
// suffice and was not refetched within the last minute.
func (c *cached[T]) get(ctx context.Context, call Caller, fetch func(context.Context) (T, error), suffices func(T) bool) (value T, err error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return value, ctx.Err()
	}
	if c.valid && (suffices(c.value) || time.Since(c.refetched) < refetchEvery) {
		return c.value, nil
	}
	err = call(ctx, func(ctx context.Context) (err error) {
		value, err = fetch(ctx)
		return err
	})
	if err != nil {
		return value, err
	}
	if c.valid || !suffices(value) {
		c.refetched = time.Now()
	}
	c.value, c.valid = value, true
	return value, nil
}

// Tables lists the tables, as they were at most a minute ago.
func (c *Catalog) Tables(ctx context.Context) ([]connectors.TableName, error) {
	return c.list.get(ctx, c.call, c.conn.Tables, func([]connectors.TableName) bool { return false })
}

// Table returns a table's metadata. If the cached version does not suffice, it
// is fetched again, at most once a minute. The result may still not suffice.
func (c *Catalog) Table(ctx context.Context, name string, suffices func(*connectors.Table) bool) (*connectors.Table, error) {
	key := strings.ToLower(name)
	c.mu.Lock()
	entry := c.tables[key]
	if entry == nil {
		entry = &cached[*connectors.Table]{turn: make(chan struct{}, 1)}
		c.tables[key] = entry
	}
	c.mu.Unlock()

	describe := func(ctx context.Context) (*connectors.Table, error) { return c.conn.Describe(ctx, name) }
	t, err := entry.get(ctx, c.call, describe, suffices)
	if err != nil && connectors.AsFault(err).Kind == connectors.NotFound {
		c.mu.Lock()
		delete(c.tables, key)
		c.mu.Unlock()
		return nil, c.unknown(ctx, name, err)
	}
	return t, err
}

func (c *Catalog) unknown(ctx context.Context, name string, cause error) error {
	// The list only improves the message, so failing to get it does not matter.
	tables, _ := c.Tables(ctx)
	names := make([]string, len(tables))
	for i, t := range tables {
		names[i] = t.Name
	}
	return &connectors.Fault{
		Kind:    connectors.NotFound,
		Message: fmt.Sprintf("%s has no table %q%s", c.conn.Service().Name, name, suggest.Hint(name, names)),
		Err:     cause,
	}
}
