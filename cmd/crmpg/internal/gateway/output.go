package gateway

import (
	"io"

	"github.com/jeroenrinzema/psql-wire/pkg/types"
)

const flushAt = 32 << 10

// output buffers the messages to a client, and holds back those that follow a
// write until its rows are known to be written.
type output struct {
	peer    io.Writer
	pending []byte
	holds   []hold
}

// hold marks the reply to a write.
type hold struct {
	offset  int   // in pending
	lastRow int64 // the write's last, by the load's numbering
}

// Write takes one whole message.
func (o *output) Write(message []byte) (int, error) {
	o.pending = append(o.pending, message...)
	if len(o.pending) < flushAt && types.ServerMessage(message[0]) != types.ServerReady {
		return len(message), nil
	}
	return len(message), o.flush()
}

// flush sends the messages, unless some are held.
func (o *output) flush() error {
	if len(o.holds) > 0 || len(o.pending) == 0 {
		return nil
	}
	_, err := o.peer.Write(o.pending)
	if o.pending = o.pending[:0]; cap(o.pending) > 4*flushAt {
		o.pending = nil
	}
	return err
}

// hold keeps back the next message, and all after it.
func (o *output) hold(lastRow int64) {
	o.holds = append(o.holds, hold{len(o.pending), lastRow})
}

// release lets all messages go.
func (o *output) release() { o.holds = nil }

// retract drops the messages from the reply to the write that holds a row, so
// that the error which comes next answers that write. It releases the rest.
func (o *output) retract(row int64) {
	for _, h := range o.holds {
		if h.lastRow >= row {
			o.pending = o.pending[:h.offset]
			break
		}
	}
	o.release()
}
