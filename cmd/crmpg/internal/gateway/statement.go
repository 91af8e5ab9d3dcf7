package gateway

import (
	"context"

	"github.com/jeroenrinzema/psql-wire/pkg/types"

	"github.com/crmbulk/crmbulk/cmd/crmpg/internal/pgsql"
	"github.com/crmbulk/crmbulk/driver"
	"github.com/crmbulk/crmbulk/sqlfront"
)

// statement is a prepared statement, of either protocol.
type statement struct {
	params, columns []driver.Column
	role            role
	// run sends any rows, and returns the tag of CommandComplete, or "" for an
	// empty statement.
	run func(call) (tag string, err error)
}

// role says how a statement stands to a batch and a transaction.
type role uint8

const (
	barrier role = iota // ends a batch before it runs
	joins               // may be part of a batch
	ends                // ends a transaction, even a failed one
)

// call is one run of a statement.
type call struct {
	wire  context.Context // holds psql-wire's session
	args  []any
	reply interface {
		Row(values []any) error
		Complete(tag string) error
	}
	// goesOn reports whether more statements come before the client waits.
	goesOn func() bool
}

func (c *conn) execute(st *statement, k call) error {
	if c.state == failed && st.role != ends {
		return errFailedTransaction
	}
	if err := c.context().Err(); err != nil {
		return err
	}
	if st.role == barrier {
		if err := c.endBatch(); err != nil {
			return err
		}
	}
	tag, err := st.run(k)
	switch {
	case err != nil:
		return err
	case tag == "":
		return c.send(types.ServerEmptyQuery)
	}
	return k.reply.Complete(tag)
}

// prepare reads one statement. The outcomes of its rows carry line.
func (c *conn) prepare(text string, line int64) (*statement, error) {
	command, err := pgsql.Parse(text)
	if err != nil {
		return nil, err
	}
	if command != nil {
		return c.command(command), nil
	}
	if text, err = pgsql.Translate(text, c.settings.get); err != nil {
		return nil, err
	}
	parsed, err := c.session.Parse(text)
	if err != nil {
		return nil, err
	}
	switch parsed.Kind {
	case sqlfront.Empty:
		return &statement{role: joins, run: func(call) (string, error) { return "", nil }}, nil
	case sqlfront.Begin:
		return &statement{role: joins, run: func(call) (string, error) { return "BEGIN", c.begin(parsed.ReadOnly) }}, nil
	case sqlfront.Commit:
		return &statement{role: ends, run: func(call) (string, error) { return c.commit() }}, nil
	case sqlfront.Rollback:
		return &statement{role: ends, run: func(call) (string, error) { return "ROLLBACK", c.rollback() }}, nil
	}
	if c.state == failed {
		return nil, errFailedTransaction
	}
	return c.driverStatement(parsed, line)
}
