package query

import (
	"context"
	"fmt"
	"hash/maphash"
	"io"
	"iter"
	"regexp"
	"slices"

	"github.com/crmbulk/crmbulk/connectors"
)

// Result is a statement's complete answer. It depends on no table any more.
type Result struct {
	Columns []Column
	// Rows counts the rows of the answer, and Changed those of a local table
	// that the statement wrote.
	Rows    int
	Changed int64
	Reads   []Read

	spool  spool
	taken  int
	digits *digits
}

// Next fills values with the next row, in the Go types of the columns, or returns io.EOF.
func (r *Result) Next(values []any) error {
	if r.taken == r.Rows {
		return io.EOF
	}
	r.taken++
	if err := r.spool.read(values); err != nil {
		return err
	}
	for i, v := range values {
		values[i] = r.digits.value(&r.Columns[i], v)
	}
	return nil
}

// Inputs yields the rows as values to write. It reuses the slice.
func (r *Result) Inputs() iter.Seq2[[]connectors.Input, error] {
	return func(yield func([]connectors.Input, error) bool) {
		values, inputs := make([]any, len(r.Columns)), make([]connectors.Input, len(r.Columns))
		for r.taken < r.Rows {
			r.taken++
			err := r.spool.read(values)
			for i, v := range values {
				inputs[i] = r.digits.input(&r.Columns[i], v)
			}
			if !yield(inputs, err) || err != nil {
				return
			}
		}
	}
}

// Close removes the temporary file, if there is one.
func (r *Result) Close() { r.spool.close() }

var repeatedName = regexp.MustCompile(`^(.*):\d+$`)

// header describes the query's columns, under distinct names.
func (p *plan) header(ctx context.Context) ([]Column, error) {
	names, declared, err := p.db.header(ctx, p.sql(), p.bound)
	if err != nil {
		return nil, p.refusal(ctx, err)
	}
	return p.resultColumns(names, declared), nil
}

func (p *plan) describe(ctx context.Context) ([]Column, error) {
	if p.target != nil {
		return nil, nil
	}
	// LIMIT refuses the NULL that stands for an argument.
	for i, param := range p.params {
		if param.Type == typeInteger {
			p.bound[i] = int64(0)
		}
	}
	columns, err := p.header(ctx)
	for i, c := range columns {
		m := repeatedName.FindStringSubmatch(c.Name)
		if m != nil && slices.ContainsFunc(columns[:i], func(c Column) bool { return compareText(c.Name, m[1]) == 0 }) {
			columns[i].Name = m[1]
		}
	}
	return columns, err
}

func (p *plan) resultColumns(names, declared []string) []Column {
	columns := make([]Column, len(names))
	for i, name := range names {
		columns[i] = p.resultColumn(name, declared[i])
	}
	p.infer(columns)
	return columns
}

func (p *plan) run(ctx context.Context) (*Result, error) {
	r := &Result{Reads: p.reads, digits: p.digits}
	if p.target == nil {
		return r, p.collect(ctx, r)
	}
	return r, p.db.atomically(func() (err error) {
		if err = p.collect(ctx, r); err != nil {
			return err
		}
		r.Changed, err = p.wrote(ctx, p.target.schema)
		return err
	})
}

// wrote completes a write to a local table, and counts its rows.
func (p *plan) wrote(ctx context.Context, schema string) (changed int64, err error) {
	_, _, err = p.db.query(ctx, "SELECT changes()", nil, func(row []any) error {
		changed, _ = row[0].(int64)
		return nil
	})
	if err != nil {
		return 0, err
	}
	return changed, p.digits.save(ctx, p.db, schema)
}

// collect spools the statement's rows.
func (p *plan) collect(ctx context.Context, r *Result) error {
	var seen []observed
	var records recordSet
	_, _, err := p.db.stream(ctx, p.sql(), p.bound, func(names, declared []string) {
		r.Columns, seen = p.resultColumns(names, declared), make([]observed, len(names))
	}, func(row []any) error {
		if p.PerRecord && len(p.top.items) > 1 {
			if first, err := records.add(row); !first {
				return err
			}
		}
		for i, v := range row {
			seen[i].note(&r.Columns[i], v, p.digits)
		}
		r.Rows++
		return r.spool.write(row)
	})
	for i, o := range seen {
		o.settle(&r.Columns[i])
	}
	return err
}

// observed is what a column's values turned out to be.
type observed struct {
	misfit                               bool
	integers, floats, long, texts, blobs bool
}

func (o *observed) note(c *Column, v any, d *digits) {
	switch v := v.(type) {
	case nil:
		return
	case int64:
		o.integers = true
	case float64:
		o.floats, o.long = true, o.long || d.exact[v] != ""
	case string:
		o.texts = true
	default:
		o.blobs = true
	}
	o.misfit = o.misfit || !c.holds(v)
}

// settle gives a column the type of its values, if they are not of its own.
func (o observed) settle(c *Column) {
	if !o.misfit {
		return
	}
	c.Type, c.Source = "", nil
	switch numbers := o.integers || o.floats; {
	case o.blobs && !o.texts && !numbers:
		c.Type = typeBlob
	case o.blobs || o.texts && numbers:
	case o.texts:
		c.Type = typeText
	case o.long:
		c.Type = typeDecimal
	case o.floats:
		c.Type = typeReal
	default:
		c.Type = typeInteger
	}
}

// recordSet remembers the values that a join gave each record.
type recordSet struct {
	seed    maphash.Seed
	hashes  map[string]uint64
	scratch []byte
}

// add reports whether the row is the first for its record.
func (s *recordSet) add(row []any) (first bool, err error) {
	if s.hashes == nil {
		s.seed, s.hashes = maphash.MakeSeed(), map[string]uint64{}
	}
	id, isRecord := row[len(row)-1].(string)
	s.scratch = appendValues(s.scratch[:0], row)
	hash := maphash.Bytes(s.seed, s.scratch)
	before, again := s.hashes[id]
	if isRecord && again && before != hash {
		return false, &Error{Err: fmt.Errorf("several rows of FROM match record %s and give it different values, so nothing was written; make the match unique", id)}
	}
	s.hashes[id] = hash
	return isRecord && !again, nil
}
