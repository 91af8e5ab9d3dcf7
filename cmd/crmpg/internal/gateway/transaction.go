package gateway

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/jeroenrinzema/psql-wire/codes"
	"github.com/jeroenrinzema/psql-wire/pkg/buffer"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/driver"
)

type txState uint8

const (
	autocommit txState = iota
	// batch is a load that the gateway opened, for writes that come together
	// outside a transaction. Their replies are held until it ends.
	batch
	explicit
	// failed is an explicit transaction after an error. Its load has ended.
	failed
)

// maxHeldBytes is the size of held replies at which a batch waits for its rows.
const maxHeldBytes = 4 << 20

var errFailedTransaction = refusal(codes.InFailedSQLTransaction, "current transaction is aborted, commands ignored until end of transaction block")

// beginBatch makes sure that the writes which follow are buffered.
func (c *conn) beginBatch() error {
	if c.state != autocommit {
		return nil
	}
	c.state, c.batchRows, c.batchRefused = batch, 0, false
	return c.session.Begin(driver.TxOptions{})
}

// holdReply comes between a write and its reply.
func (c *conn) holdReply(result driver.Result) error {
	if c.state != batch || !result.Buffered {
		return nil
	}
	if len(c.out.pending) > maxHeldBytes {
		// A rejected row must not cost the rows to come, so its error waits for the batch's end.
		err := c.session.Flush(c.context())
		if load, ofRows := errors.AsType[*bulkexec.LoadError](err); err != nil && (!ofRows || load.Cause != nil) {
			return err
		}
		c.batchRefused = err != nil
		c.out.retract(firstNotDone(bulkexec.Counts{}, err))
		if err := c.out.flush(); err != nil {
			return err
		}
	}
	c.batchRows += result.RowsAffected
	c.out.hold(c.batchRows)
	return nil
}

// endBatch waits for the rows of any batch.
func (c *conn) endBatch() error {
	if c.state != batch {
		return nil
	}
	c.state = autocommit
	counts, err := c.session.Commit(c.context())
	c.out.retract(firstNotDone(counts, err))
	return err
}

// firstNotDone returns the number of the first row of an ended load that is not
// known to be in the CRM.
func firstNotDone(counts bulkexec.Counts, err error) int64 {
	if load, ok := errors.AsType[*bulkexec.LoadError](err); ok && len(load.Rows) > 0 {
		return load.Rows[0].Row
	}
	if counts.Failed() > 0 || err != nil && counts.Total() == 0 {
		return 0
	}
	return math.MaxInt64
}

// begin, like PostgreSQL, takes the batch so far into the transaction, and lets
// a second BEGIN pass.
func (c *conn) begin(readOnly bool) (err error) {
	if readOnly || c.batchRefused {
		if err := c.endBatch(); err != nil {
			return err
		}
	}
	if c.state == autocommit {
		err = c.session.Begin(driver.TxOptions{ReadOnly: readOnly})
	}
	c.state = explicit
	c.out.release()
	return err
}

func (c *conn) commit() (tag string, err error) {
	switch c.state {
	case failed:
		c.state = autocommit
		return "ROLLBACK", nil
	case explicit:
		c.state = autocommit
		_, err = c.session.Commit(c.context())
		return "COMMIT", err
	}
	return "COMMIT", c.endBatch()
}

// rollback fails if rows were written that no error has told of yet.
func (c *conn) rollback() (err error) {
	if c.state == batch && c.batchRefused {
		return c.endBatch()
	}
	if c.session.InTransaction() {
		_, err = c.session.Rollback(c.context())
	}
	c.state = autocommit
	c.out.release()
	return err
}

// onError sees every error on its way to the client, psql-wire's own too. As in
// PostgreSQL, any of them ends the open load and fails a transaction.
func (c *conn) onError(err error) error {
	if size, ok := buffer.UnwrapMessageSizeExceeded(err); ok {
		// psql-wire does not know which message it skipped, so it cannot go on.
		c.in.Reset(strings.NewReader(""))
		err = fatal(refusal(codes.ProgramLimitExceeded, "a message has %d bytes, and the limit is %d MiB; send fewer rows in each statement, or use COPY", size.Size, MaxMessageBytes>>20))
	}
	if !c.session.InTransaction() {
		if load, ok := errors.AsType[*bulkexec.LoadError](err); ok {
			// The client may have gone.
			c.server.config.Logger.Warn("a load ended in an error", "connection", c.id, "rows", load.String())
		}
		return report(err)
	}
	counts, remains := c.session.Rollback(c.context())
	c.out.retract(firstNotDone(counts, remains))
	if c.state == explicit {
		c.state = failed
	} else {
		c.state = autocommit
	}
	if remains != nil {
		err = fmt.Errorf("%w. A CRM cannot undo a write, and in all the load ended with %s", err, counts)
	}
	return report(err)
}
