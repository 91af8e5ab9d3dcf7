package gateway

import (
	"context"
	"runtime"

	wire "github.com/jeroenrinzema/psql-wire"
	"github.com/jeroenrinzema/psql-wire/codes"
	pgerr "github.com/jeroenrinzema/psql-wire/errors"
	"github.com/jeroenrinzema/psql-wire/pkg/types"

	"github.com/crmbulk/crmbulk/cmd/crmpg/internal/pgvalue"
	"github.com/crmbulk/crmbulk/driver"
	"github.com/crmbulk/crmbulk/sqlfront"
)

// maxParams is the most that the protocol can count.
const maxParams = 65535

// onParse answers a Query or a Parse message.
func (c *conn) onParse(q wire.Query) (wire.PreparedStatements, error) {
	if q.SimpleQuery {
		// As one statement, since psql-wire would prepare them all before it runs the first.
		return wire.Prepared(wire.NewStatement(func(wctx context.Context, _ wire.DataWriter, _ []wire.Parameter) error {
			return c.simpleQuery(wctx, q.Query)
		})), nil
	}
	st, err := c.prepare(q.Query, 0)
	if err != nil {
		return nil, err
	}
	oids, err := c.paramTypes(st.params, q.ParameterOIDs)
	if err != nil {
		return nil, err
	}
	return wire.Prepared(wire.NewStatement(func(wctx context.Context, w wire.DataWriter, params []wire.Parameter) error {
		growStack()
		args, err := c.arguments(oids, params)
		if err != nil {
			return err
		}
		return c.execute(st, call{wire: wctx, args: args, reply: w, goesOn: c.batchGoesOn})
	}, wire.WithParameters(oids), wire.WithColumns(wireColumns(st.columns)))), nil
}

// portals outlive their statements, up to the end of the transaction. JDBC goes
// on fetching from one after it has parsed another statement of the same name.
type portals struct{ wire.DefaultPortalCache }

func (*portals) DeleteByStatement(context.Context, *wire.Statement) error { return nil }

// growStack gives the coroutine that psql-wire starts for each Execute the stack
// that a write needs. One copy of a stack that is nearly empty costs far less
// than several on the way down.
//
//go:noinline
func growStack() {
	var frame [12 << 10]byte
	runtime.KeepAlive(&frame)
}

// paramTypes takes the types that the client declared, and the columns' for the rest.
func (c *conn) paramTypes(params []driver.Column, declared []uint32) ([]uint32, error) {
	if len(params) > maxParams {
		return nil, refusal(codes.ProgramLimitExceeded, "a statement may have %d parameters, and this one has %d", maxParams, len(params))
	}
	oids := make([]uint32, len(params))
	copy(oids, declared)
	for i, param := range params {
		if oids[i] == 0 {
			oids[i] = pgvalue.ParamOID(param.Type)
		} else if err := pgvalue.Check(c.types, oids[i]); err != nil {
			return nil, refusal(codes.FeatureNotSupported, "parameter $%d: %v", i+1, err)
		}
	}
	return oids, nil
}

func (c *conn) arguments(oids []uint32, params []wire.Parameter) (_ []any, err error) {
	if len(params) != len(oids) {
		return nil, refusal(codes.ProtocolViolation, "the statement takes %d parameters, and got %d", len(oids), len(params))
	}
	args := make([]any, len(params))
	for i, p := range params {
		switch {
		case p.Value() == nil:
		case p.Format() == wire.TextFormat:
			args[i] = pgvalue.DecodeText(c.types, oids[i], string(p.Value()))
		default:
			if args[i], err = pgvalue.DecodeBinary(c.types, c.zone, oids[i], string(p.Value())); err != nil {
				return nil, refusal(codes.InvalidBinaryRepresentation, "parameter $%d: %v", i+1, err)
			}
		}
	}
	return args, nil
}

func wireColumns(columns []driver.Column) (out wire.Columns) {
	for _, column := range columns {
		out = append(out, wire.Column{Name: column.Name, Oid: pgvalue.OID(column.Type), Width: -1})
	}
	return out
}

// simpleQuery runs the statements of a Query message, whose writes are one batch.
func (c *conn) simpleQuery(wctx context.Context, text string) error {
	pieces, err := sqlfront.Split(text)
	if err != nil {
		return err
	}
	if len(pieces) == 0 {
		return c.send(types.ServerEmptyQuery)
	}
	for i, piece := range pieces {
		var line int64
		if len(pieces) > 1 {
			line = int64(piece.Line)
		}
		st, err := c.prepare(piece.Text, line)
		if err != nil {
			// Locate keeps the message, and not the cause.
			return pgerr.WithCode(piece.Locate(err), sqlState(err))
		}
		if len(st.params) > 0 {
			return refusal(codes.UndefinedParameter, "the statement has parameters, and a simple query cannot give them values")
		}
		reply := &simpleReply{conn: c, wire: wctx, columns: wireColumns(st.columns)}
		if err := c.execute(st, call{wire: wctx, reply: reply, goesOn: func() bool { return i+1 < len(pieces) }}); err != nil {
			return err
		}
	}
	return nil
}

// simpleReply describes its columns before the first row, in text format.
type simpleReply struct {
	conn      *conn
	wire      context.Context
	columns   wire.Columns
	described bool
}

func (r *simpleReply) describe() error {
	if r.described {
		return nil
	}
	r.described = true
	return r.columns.Define(r.wire, r.conn.writer, nil)
}

func (r *simpleReply) Row(values []any) error {
	if err := r.describe(); err != nil {
		return err
	}
	return r.columns.Write(r.wire, nil, r.conn.writer, values)
}

func (r *simpleReply) Complete(tag string) error {
	if err := r.describe(); err != nil {
		return err
	}
	return r.conn.send(types.ServerCommandComplete, tag)
}
