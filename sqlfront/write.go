package sqlfront

import "sync"

// scratch holds the buffers that a parse needs only while it runs.
type scratch struct {
	items []item
	set   []span
	key   []byte
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// parseWrite fills in s from the write at the cursor.
func (s *Statement) parseWrite(c cursor, with span, computed bool) *Error {
	buf := scratches.Get().(*scratch)
	o := outline{cursor: c, shape: shape{items: buf.items[:0]}, set: buf.set[:0], with: with, computed: computed}
	defer func() {
		buf.items, buf.set = o.items, o.set
		scratches.Put(buf)
	}()
	if o.write(); o.err != nil {
		return s.refuseWrite(&o)
	}
	buf.key = o.appendKey(buf.key[:0])
	if s.Write = shapes.get(buf.key); s.Write == nil {
		own := o // keeps o off the heap when the shape is known
		g := grammar{outline: &own}
		if g.parseShape(); g.err != nil {
			return s.refuseWrite(&own)
		}
		if g.notKey {
			return s.parseWrite(c, with, true)
		}
		write := g.write
		s.Write = shapes.put(buf.key, &write)
	}
	s.Constants = o.constants
	if o.computed {
		source := o.source
		source.Alias = o.alias.Value()
		s.Kind, s.Source = ComputedWrite, &source
		return nil
	}
	s.Kind, s.Rows = DirectWrite, o.plain
	return nil
}

// refuseWrite returns the outline's error, with the statement attached if SQLite
// might still run it on a local table.
func (s *Statement) refuseWrite(o *outline) *Error {
	err := o.failure()
	if o.op == Upsert || o.table.Kind == EOF {
		return err
	}
	c := newCursor(s.Text, s.start)
	table := c.tableName(o.table)
	if c.render(len(s.Text)); c.err == nil {
		err.Local = &Statement{Kind: LocalWrite, Text: s.Text, Params: c.params.list(), Write: &Write{Op: o.op, Table: table}, start: s.start}
	}
	return err
}

// Computed returns a DirectWrite as a ComputedWrite. It serves an UPDATE or
// DELETE whose WHERE columns turn out to be no key of the table.
func (s *Statement) Computed() (*Statement, error) {
	if s.Kind != DirectWrite {
		return s, nil
	}
	computed := &Statement{Text: s.Text, Params: s.Params, start: s.start}
	if err := computed.parseWrite(newCursor(s.Text, s.start), span{}, true); err != nil {
		return nil, err
	}
	return computed, nil
}
