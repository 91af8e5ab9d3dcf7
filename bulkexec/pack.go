package bulkexec

import (
	"slices"

	"github.com/crmbulk/crmbulk/connectors"
)

// packing is the memory of a request, which serves for one after another.
type packing struct {
	forms  []form
	rows   []connectors.Row
	fields []connectors.Field
	keys   []connectors.Value
}

// gatherForms gets the chunk's rows with their values, from disk if need be.
func (e *Executor) gatherForms(c *chunk, p *packing) error {
	p.forms = slices.Grow(p.forms[:0], len(c.rows))
	for _, r := range c.rows {
		values, err := e.loadValues(r)
		if err != nil {
			return &connectors.Fault{Kind: connectors.Denied, Message: err.Error(), Err: err}
		}
		f := r.form
		f.values = values
		p.forms = append(p.forms, f)
	}
	return nil
}

// pack builds the request for a chunk from its forms. It does not need the mutex.
func (e *Executor) pack(c *chunk, p *packing) *connectors.Request {
	var width, keyWidth int
	for _, r := range c.rows {
		width, keyWidth = width+len(r.plan.fields), keyWidth+len(r.plan.match)
	}
	p.rows, p.fields, p.keys = slices.Grow(p.rows[:0], len(c.rows)), slices.Grow(p.fields[:0], width), slices.Grow(p.keys[:0], keyWidth)
	fields, keys := p.fields[:width], p.keys[:keyWidth]
	for i, r := range c.rows {
		n, k := len(r.plan.fields), len(r.plan.match)
		_, _, row, _, _ := e.request(r, &p.forms[i], connectors.Row{Fields: fields[:0:n], Key: keys[:0:k]}) // route has seen it succeed
		p.rows, fields, keys = append(p.rows, row), fields[n:], keys[k:]
	}
	return &connectors.Request{Table: c.set.table, Op: c.set.op, Step: c.set.step, Key: c.key, Method: *c.method, Rows: p.rows}
}

// jobRowsOf is pack for a job.
func (e *Executor) jobRowsOf(c *chunk, forms []form) *connectors.JobRows {
	rows := &connectors.JobRows{Table: c.set.table, Op: c.set.op, Key: c.key, Count: len(forms)}
	for i := range forms {
		rows.Bytes += len(forms[i].values) + len(forms[i].id)
	}
	var last connectors.Row
	rows.Row = func(i int) connectors.Row {
		_, _, last, _, _ = e.request(c.rows[i], &forms[i], last)
		return last
	}
	return rows
}
