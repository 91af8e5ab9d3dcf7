package gateway

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/jeroenrinzema/psql-wire/codes"
	"github.com/jeroenrinzema/psql-wire/pkg/types"

	"github.com/crmbulk/crmbulk/cmd/crmpg/internal/pgcopy"
	"github.com/crmbulk/crmbulk/cmd/crmpg/internal/pgsql"
	"github.com/crmbulk/crmbulk/cmd/crmpg/internal/pgvalue"
	"github.com/crmbulk/crmbulk/driver"
	"github.com/crmbulk/crmbulk/sqlfront"
)

// copyIn runs COPY FROM STDIN as one INSERT whose rows come from the stream.
func (c *conn) copyIn(cp pgsql.Copy) (tag string, err error) {
	var into *copyTarget
	if len(cp.Targets) == 0 && !cp.Header {
		return "", refusal(codes.FeatureNotSupported, "a CRM's columns have no order: list them, as in COPY %s (a, b) FROM STDIN, or add HEADER", cp.Table)
	}
	if len(cp.Targets) > 0 {
		// A wrong name is refused before the client sends its data.
		if into, err = c.copyTarget(cp.Table, cp.Targets); err != nil {
			return "", err
		}
	}
	if err := c.askForData(cp); err != nil {
		return "", err
	}
	data, err := pgcopy.NewReader(&copyStream{conn: c}, cp.Options)
	if err != nil || len(data.Columns) == 0 {
		return "COPY 0", err
	}
	if into == nil {
		for _, name := range data.Columns {
			cp.Targets = append(cp.Targets, sqlfront.QuoteName(name))
		}
		if into, err = c.copyTarget(cp.Table, cp.Targets); err != nil {
			return "", fmt.Errorf("the header does not fit %s; list the columns after the table's name, and check DELIMITER: %w", cp.Table, err)
		}
	}
	if err := c.beginBatch(); err != nil {
		return "", err
	}
	result, err := into.stmt.ExecEach(c.context(), func(yield func([]any, error) bool) {
		args := make([]any, len(into.params))
		for row := 1; ; row++ {
			fields, err := data.Read()
			if errors.Is(err, io.EOF) {
				return
			}
			if err == nil {
				err = c.copyArguments(args, into.params, fields, cp.Format, row)
			}
			if !yield(args, err) {
				return
			}
		}
	})
	if err != nil {
		return "", err
	}
	return "COPY " + strconv.FormatInt(result.RowsAffected, 10), c.endBatch()
}

type copyTarget struct {
	stmt   *driver.Stmt
	params []driver.Column
}

func (c *conn) copyTarget(table string, columns []string) (*copyTarget, error) {
	parsed, err := c.session.Parse(fmt.Sprintf("INSERT INTO %s (%s) VALUES (?%s)", table, strings.Join(columns, ", "), strings.Repeat(", ?", len(columns)-1)))
	if err != nil {
		return nil, err
	}
	var t copyTarget
	if t.stmt, err = c.prepareParsed(parsed, 0); err != nil {
		return nil, err
	}
	t.params, _, err = t.stmt.Describe(c.context())
	return &t, err
}

func (c *conn) askForData(cp pgsql.Copy) error {
	var format byte
	if cp.Format == pgcopy.Binary {
		format = 1
	}
	c.writer.Start(types.ServerCopyInResponse)
	c.writer.AddByte(format)
	c.writer.AddInt16(int16(len(cp.Targets)))
	for range cp.Targets {
		c.writer.AddInt16(int16(format))
	}
	return c.writer.End()
}

func (c *conn) copyArguments(args []any, params []driver.Column, fields []pgcopy.Field, format pgcopy.Format, row int) (err error) {
	for i, field := range fields {
		switch {
		case field.Null:
			args[i] = nil
		case format != pgcopy.Binary:
			args[i] = field.Data
		default:
			if args[i], err = pgvalue.DecodeBinary(c.types, c.zone, pgvalue.OID(params[i].Type), field.Data); err != nil {
				return refusal(codes.InvalidBinaryRepresentation, "COPY data, row %d, field %d: %v", row, i+1, err)
			}
		}
	}
	return nil
}

// copyStream joins the CopyData messages. Only CopyDone gives io.EOF, so a lost
// connection never passes for the end of the data.
type copyStream struct {
	conn   *conn
	inData bool // the current message is CopyData
}

func (s *copyStream) Read(p []byte) (int, error) {
	reader := s.conn.reader
	for !s.inData || len(reader.Msg) == 0 {
		kind, _, err := reader.ReadTypedMsg()
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return 0, fatal(refusal(codes.ConnectionFailure, "COPY was cut off: %w", err))
		}
		switch s.inData = kind == types.ClientCopyData; kind {
		case types.ClientCopyData, types.ClientFlush, types.ClientSync:
		case types.ClientCopyDone:
			return 0, io.EOF
		case types.ClientCopyFail:
			reason, _ := reader.GetString()
			return 0, refusal(codes.QueryCanceled, "the client gave up the COPY: %s", reason)
		default:
			return 0, fatal(refusal(codes.ProtocolViolation, "a message of type %q came during COPY", byte(kind)))
		}
	}
	n := copy(p, reader.Msg)
	reader.Msg = reader.Msg[n:]
	return n, nil
}
