package gateway

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgtype"
	wire "github.com/jeroenrinzema/psql-wire"
	"github.com/jeroenrinzema/psql-wire/codes"
	"github.com/jeroenrinzema/psql-wire/pkg/buffer"
	"github.com/jeroenrinzema/psql-wire/pkg/types"

	"github.com/crmbulk/crmbulk/driver"
)

// conn is one client's connection. Other goroutines touch only id, secret and cancel.
type conn struct {
	server     *Server
	id, secret int32
	cancel     atomic.Pointer[context.CancelFunc]

	reader *buffer.Reader // takes messages from in
	writer *buffer.Writer // puts messages into out
	in     *bufio.Reader
	out    *output
	types  *pgtype.Map
	zone   *time.Location // the gateway's Time Zone

	lifetime context.Context // the server's
	round    context.Context // see context
	idle     bool            // nothing has run since ReadyForQuery

	session  *driver.Session
	settings settings
	state    txState
	// batchRows counts the rows of the open batch.
	batchRows int64
	// batchRefused is true once the batch is known to end in an error, and
	// replies that the error makes void have been dropped.
	batchRefused bool
}

// newConn puts its own buffers under psql-wire's reader and writer, which would
// make a system call for each reply.
func newConn(s *Server, reader *buffer.Reader, writer *buffer.Writer) *conn {
	c := &conn{server: s, reader: reader, writer: writer, out: &output{peer: writer.Writer}, idle: true}
	c.in = bufio.NewReaderSize(flushFirst{reader.Buffer, c.out}, 64<<10)
	reader.Buffer, reader.MaxMessageSize = c.in, MaxMessageBytes
	writer.Writer, writer.ErrorSanitizer = c.out, c.onError
	return c
}

// flushFirst sends the replies so far before it waits for the client.
type flushFirst struct {
	in  io.Reader
	out *output
}

func (f flushFirst) Read(p []byte) (int, error) {
	if err := f.out.flush(); err != nil {
		return 0, err
	}
	return f.in.Read(p)
}

// open starts the session, with the settings of the client's startup message.
func (c *conn) open(lifetime, wctx context.Context) error {
	c.lifetime, c.types = lifetime, wire.TypeMap(wctx)
	c.zone = cmp.Or(c.server.client.Config().TimeZone, time.UTC)
	c.session = c.server.client.NewSession(driver.SessionOptions{})
	err := refusal(codes.TooManyConnections, "the gateway takes at most %d connections", MaxConnections)
	if c.id != 0 {
		err = c.startup(wire.ClientParameters(wctx))
	}
	if err != nil {
		_ = wire.WriteUnterminatedError(c.writer, fatal(err))
		c.close()
	}
	return err
}

func (c *conn) close() {
	_ = c.out.flush()
	// The session logs what its rollback could not undo.
	_ = c.session.Close()
	c.server.unregister(c)
	if cancel := c.cancel.Load(); cancel != nil {
		(*cancel)()
	}
}

// context is what a cancel request ends. One that came while the connection was
// idle is forgotten.
func (c *conn) context() context.Context {
	if c.round == nil || c.idle && c.round.Err() != nil {
		ctx, cancel := context.WithCancel(c.lifetime)
		c.round = ctx
		c.cancel.Store(&cancel)
	}
	c.idle = false
	return c.round
}

// onReady comes before each ReadyForQuery, so no batch outlasts one.
func (c *conn) onReady() types.ServerStatus {
	if err := c.endBatch(); err != nil {
		_ = wire.WriteUnterminatedError(c.writer, err)
	}
	c.idle = true
	switch c.state {
	case explicit:
		return types.ServerTransactionBlock
	case failed:
		return types.ServerTransactionFailed
	}
	return types.ServerIdle
}

// onFlush must write its own error, because psql-wire would drop the client.
func (c *conn) onFlush(wctx context.Context) error {
	if err := c.endBatch(); err != nil {
		session, _ := wire.GetSession(wctx)
		return session.WriteError(wctx, c.writer, err)
	}
	return c.out.flush()
}

// batchGoesOn reports whether the client sends more before it waits for a reply.
// It waits only after a Sync or a Flush, so the next message is sure to come.
func (c *conn) batchGoesOn() bool {
	next, err := c.in.Peek(1)
	return err != nil || types.ClientMessage(next[0]) != types.ClientSync && types.ClientMessage(next[0]) != types.ClientFlush
}

// send sends a message that consists of strings.
func (c *conn) send(kind types.ServerMessage, texts ...string) error {
	c.writer.Start(kind)
	for _, text := range texts {
		c.writer.AddString(text)
		c.writer.AddNullTerminate()
	}
	return c.writer.End()
}
