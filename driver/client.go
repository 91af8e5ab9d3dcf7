package driver

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/providers"
)

// Client is one org's connection: a login, a governor and a metadata cache that
// all its sessions and loads share. It is safe for concurrent use.
type Client struct {
	cfg  Config
	log  *slog.Logger
	exec *bulkexec.Executor

	targets  targetCache
	buffer   *buffer
	journals *journals // nil if loads keep none
	last     atomic.Pointer[Load]
	closed   atomic.Bool

	callbacks sync.Mutex // keeps Config's callbacks to one at a time, across loads
	oneRowRun atomic.Int64
	hint      sync.Once
}

// NewClient checks the settings, and makes no request. The Client must be closed.
func NewClient(cfg Config) (*Client, error) {
	if err := cfg.check(); err != nil {
		return nil, err
	}
	if (cfg.Journal == "") != (cfg.LoadName == "") {
		return nil, errors.New("the settings Journal and Load Name go together: give a file, and the load's name in it")
	}
	c := &Client{cfg: cfg, log: cfg.logger()}
	conn, err := providers.New(cfg.Provider, cfg.connectorConfig(c.log))
	if err != nil {
		return nil, err
	}
	opts, err := cfg.executorOptions(conn, c.log)
	if err == nil {
		c.exec, err = bulkexec.New(conn, opts)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	c.buffer = newBuffer(c)
	if cfg.Journal != "" && !cfg.DryRun {
		c.journals = newJournals(c)
	}
	return c, nil
}

// Close sends the rows that Load Option=Bulk Load has buffered, returns their
// failures, and stops every other load.
func (c *Client) Close() error {
	if c.closed.Swap(true) {
		return nil
	}
	defer c.exec.Close()
	return c.buffer.flush(context.Background())
}

// Config returns the client's settings.
func (c *Client) Config() Config { return c.cfg }

// Service returns the facts that hold for every org of the client's CRM.
func (c *Client) Service() connectors.Service { return c.exec.Connector().Service() }

// Ping logs in and makes one request.
func (c *Client) Ping(ctx context.Context) error {
	_, err := c.exec.Org(ctx)
	return err
}

// Org asks the service which organisation it is.
func (c *Client) Org(ctx context.Context) (connectors.Org, error) { return c.exec.Org(ctx) }

// Limits reports the quotas that the service tells of.
func (c *Client) Limits(ctx context.Context) ([]connectors.Limit, error) { return c.exec.Limits(ctx) }

// Tables lists the CRM's tables.
func (c *Client) Tables(ctx context.Context) ([]connectors.TableName, error) {
	return c.exec.Tables(ctx)
}

// Describe returns a table's metadata, which is cached. Do not change it.
func (c *Client) Describe(ctx context.Context, table string) (*connectors.Table, error) {
	return c.exec.Describe(ctx, table)
}

// Column finds a column. The error for an unknown one suggests the nearest.
func (c *Client) Column(ctx context.Context, table, name string) (*connectors.Table, *connectors.Column, error) {
	return c.exec.Column(ctx, table, name)
}

// Parent finds a column of the table to which a lookup points. The table may
// be left empty where only one fits.
func (c *Client) Parent(ctx context.Context, lookup *connectors.Column, table, column string) (*connectors.Table, *connectors.Column, error) {
	return c.exec.Parent(ctx, lookup, table, column)
}

// Read fetches records, page by page, as [bulkexec.Executor.Read] does.
func (c *Client) Read(ctx context.Context, q *connectors.Query) iter.Seq2[[]connectors.Record, error] {
	return c.exec.Read(ctx, q)
}

// Prepare binds a write to its table, for [Load.Add].
func (c *Client) Prepare(ctx context.Context, w bulkexec.Write) (*bulkexec.Plan, error) {
	return c.exec.Prepare(ctx, w)
}

// Mark returns the hash by which a journal knows an inserted row.
func (c *Client) Mark(ctx context.Context, plan *bulkexec.Plan, row []connectors.Input) (bulkexec.Mark, error) {
	return c.exec.Mark(ctx, plan, row)
}

// Explain estimates how a load of so many rows would be sent.
func (c *Client) Explain(plan *bulkexec.Plan, rows int) bulkexec.Estimate {
	return c.exec.Explain(plan, rows)
}

func (c *Client) writable() error {
	switch {
	case c.closed.Load():
		return ErrClosed
	case c.cfg.ReadOnly:
		return fmt.Errorf("%w, because the setting Read Only is true", ErrReadOnly)
	}
	return nil
}

// noteUnbuffered logs one hint after a long run of one-row calls.
func (c *Client) noteUnbuffered(rows int) {
	const longRun = 50
	if rows != 1 {
		c.oneRowRun.Store(0)
	} else if c.oneRowRun.Add(1) == longRun && c.cfg.LoadOption != Normal {
		c.hint.Do(func() {
			c.log.Warn("hint: these writes each wait for their one row; in a transaction, rows are sent in bulk, many times faster")
		})
	}
}
