package driver

import (
	"context"
	"database/sql"
	sqldriver "database/sql/driver"
	"errors"
	"io"

	"github.com/crmbulk/crmbulk/driver/internal/query"
)

func init() { sql.Register("crmbulk", Driver{}) }

var (
	_ sqldriver.DriverContext = Driver{}
	_ sqldriver.Connector     = (*Connector)(nil)
	_ io.Closer               = (*Connector)(nil)
)

// Driver is the database/sql driver.
type Driver struct {
	client *Client // of the Connector that returned it
}

// OpenConnector parses a connection string, and makes no request.
func (Driver) OpenConnector(dsn string) (sqldriver.Connector, error) {
	cfg, err := ParseDSN(dsn)
	if err != nil {
		return nil, err
	}
	connector, err := NewConnector(cfg)
	if err != nil {
		return nil, err
	}
	return connector, nil
}

// Open returns a connection with a Client of its own. database/sql calls
// OpenConnector instead, so that its connections share one.
func (Driver) Open(dsn string) (sqldriver.Conn, error) {
	cfg, err := ParseDSN(dsn)
	if err != nil {
		return nil, err
	}
	client, err := NewClient(cfg)
	if err != nil {
		return nil, err
	}
	return &conn{session: client.NewSession(SessionOptions{}), ownsClient: true}, nil
}

// Connector makes the connections of one sql.DB, which share a Client.
type Connector struct {
	client *Client
	// locals are shared as well, since the pool picks the connection for a statement.
	locals *query.Locals
}

// NewConnector returns a connector for sql.OpenDB. It makes no request.
func NewConnector(cfg Config) (*Connector, error) {
	client, err := NewClient(cfg)
	if err != nil {
		return nil, err
	}
	return &Connector{client, query.NewLocals()}, nil
}

// Connect returns a new connection. It makes no request.
func (c *Connector) Connect(context.Context) (sqldriver.Conn, error) {
	s := c.client.NewSession(SessionOptions{})
	s.engine.Locals, s.engine.sharesLocals = c.locals, true
	return &conn{session: s}, nil
}

// Driver returns the driver.
func (c *Connector) Driver() sqldriver.Driver { return Driver{c.client} }

// Close closes the Client. DB.Close calls it.
func (c *Connector) Close() error { return errors.Join(c.client.Close(), c.locals.Close()) }

var errOtherDriver = errors.New("the database was not opened with the crmbulk driver")

// ClientOf returns the Client behind db, which db closes.
func ClientOf(db *sql.DB) (*Client, error) {
	if d, ok := db.Driver().(Driver); ok && d.client != nil {
		return d.client, nil
	}
	return nil, errOtherDriver
}

// WithSession calls f with the Session behind c. f must not keep it.
func WithSession(c *sql.Conn, f func(*Session) error) error {
	return c.Raw(func(raw any) error {
		if ours, ok := raw.(*conn); ok {
			return f(ours.session)
		}
		return errOtherDriver
	})
}
