package driver

import (
	"fmt"
	"io"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/driver/internal/bind"
)

// maxReturned bounds the values of a RETURNING clause. They are held in memory,
// because the statement must fail before it yields a row if any is not written.
const maxReturned = 5_000_000

// returning puts the values of a statement's outcomes back in the order of its rows.
type returning struct {
	target   *bind.Target
	first    int64                // the load's number for the statement's first row
	rows     [][]connectors.Value // nil where a row affected no record
	done     int
	affected int64
}

func newReturning(target *bind.Target, rows int) (*returning, error) {
	if columns := len(target.Returning); rows > maxReturned/columns {
		return nil, fmt.Errorf("RETURNING would hold %d rows of %d columns, and the limit is %d values; return fewer columns, or split the statement", rows, columns, maxReturned)
	}
	return &returning{target: target, first: 1, rows: make([][]connectors.Value, rows)}, nil
}

func returningColumns(target *bind.Target) (columns []Column) {
	for i, name := range target.Returning {
		columns = append(columns, columnOf(name, target.Plan.Returning[i]))
	}
	return columns
}

func (r *returning) take(o *bulkexec.Outcome) {
	i := o.Row - r.first
	if i < 0 || i >= int64(len(r.rows)) || !o.Status.Done() {
		return
	}
	r.done++
	if o.Missing || o.Status == bulkexec.Unchanged && r.target.KeepExisting {
		return
	}
	if o.Status != bulkexec.Skipped {
		r.affected++
	}
	if r.rows[i] = o.Returned; o.Returned != nil {
		return
	}
	// There was no record to read, as in a dry run. Callers match rows to their
	// input by position, so the row keeps its place.
	plan := r.target.Plan
	r.rows[i] = make([]connectors.Value, len(plan.Returning))
	for j, c := range plan.Returning {
		if c.Name == plan.Table.ID.Name {
			r.rows[i][j] = connectors.Value(o.ID)
		}
	}
}

func (r *returning) next(values []any) (err error) {
	for len(r.rows) > 0 && r.rows[0] == nil {
		r.rows = r.rows[1:]
	}
	if len(r.rows) == 0 {
		return io.EOF
	}
	for i, v := range r.rows[0] {
		if values[i], err = goValue(r.target.Plan.Returning[i], v); err != nil {
			return err
		}
	}
	r.rows = r.rows[1:]
	return nil
}

func (r *returning) close() error {
	r.rows = nil
	return nil
}
