package gateway

import (
	"context"
	"errors"

	wire "github.com/jeroenrinzema/psql-wire"
	"github.com/jeroenrinzema/psql-wire/codes"

	"github.com/crmbulk/crmbulk/cmd/crmpg/internal/pgsql"
	"github.com/crmbulk/crmbulk/driver"
)

// command prepares a statement that the gateway runs itself.
func (c *conn) command(command pgsql.Command) *statement {
	st := &statement{}
	switch command := command.(type) {
	case pgsql.Copy:
		st.run = func(call) (string, error) { return c.copyIn(command) }
	case pgsql.Set:
		st.run = func(call) (string, error) { return c.set(command) }
	case pgsql.Show:
		st.columns = []driver.Column{{Name: command.Name, Type: driver.TypeText}}
		st.run = func(k call) (string, error) {
			value, known := c.settings.get(command.Name)
			if !known {
				return "", unknownSetting(command.Name)
			}
			return "SHOW", k.reply.Row([]any{value})
		}
	case pgsql.Deallocate:
		st.role, st.run = joins, func(k call) (string, error) { return deallocate(k.wire, command.Name) }
	case pgsql.Discard:
		st.run = func(k call) (string, error) { return "DISCARD ALL", c.discard(k.wire) }
	}
	return st
}

func deallocate(wctx context.Context, name string) (tag string, _ error) {
	session, _ := wire.GetSession(wctx)
	if name == "" {
		session.Statements.Close()
		return "DEALLOCATE ALL", nil
	}
	return "DEALLOCATE", session.Statements.Delete(wctx, name)
}

// discard makes the connection as new, for the next user of a pool.
func (c *conn) discard(wctx context.Context) error {
	if c.state != autocommit {
		return refusal(codes.ActiveSQLTransaction, "DISCARD ALL cannot run inside a transaction")
	}
	_, _ = deallocate(wctx, "")
	old := c.session
	c.session = c.server.client.NewSession(driver.SessionOptions{})
	_, err := c.set(pgsql.Set{Name: "all", Reset: true})
	return errors.Join(err, old.Close())
}
