package bulkexec

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/crmbulk/crmbulk/connectors"
)

// convert turns a row's inputs into the values of its slots. A fault rejects
// the row; an error is the caller's mistake.
func (e *Executor) convert(ctx context.Context, p *Plan, inputs []connectors.Input) ([]connectors.Value, *connectors.Fault, error) {
	if len(inputs) != len(p.inputs) {
		return nil, nil, fmt.Errorf("a row has %d values for %d columns", len(inputs), len(p.inputs))
	}
	values := make([]connectors.Value, p.width)
	for _, narrowed := range [...]bool{false, true} {
		for i := range p.inputs {
			if in := &p.inputs[i]; in.under >= 0 == narrowed {
				var f *connectors.Fault
				if values[i], f = e.convertValue(ctx, in, inputs[i], values); f != nil {
					return nil, f.On(in.name), nil
				}
			}
		}
	}
	for _, l := range p.links {
		if f := l.start(values); f != nil {
			return nil, f, nil
		}
	}
	for _, m := range p.match {
		if !given(values[m.slot]) || strings.TrimSpace(string(values[m.slot])) == "" {
			return nil, invalid(connectors.CodeBlankKey, m.column.Name, "the key is blank, so the row matches no record; give it a value"), nil
		}
	}
	for _, f := range p.fields {
		if f.rekeys >= 0 && f.link == nil && values[f.slot] == values[f.rekeys] {
			values[f.slot] = keep
		}
	}
	return values, nil, nil
}

func invalid(code, column, format string, args ...any) *connectors.Fault {
	return connectors.Faultf(connectors.Invalid, code, format, args...).On(column)
}

func (e *Executor) convertValue(ctx context.Context, in *input, from connectors.Input, values []connectors.Value) (connectors.Value, *connectors.Fault) {
	if from.Kind == connectors.Keep {
		return keep, nil
	}
	if t := in.column.Type; t != connectors.Choice && t != connectors.MultiChoice {
		return in.format.Convert(in.column, from)
	}
	convert := func(c *connectors.Column) (connectors.Value, *connectors.Fault) {
		if in.under >= 0 && given(values[in.under]) {
			c = c.Under(values[in.under])
		}
		return in.format.Convert(c, from)
	}
	v, f := convert(in.column)
	if f != nil && f.Code == connectors.CodeNotAChoice {
		// The choice may have been added since. If the metadata cannot be
		// fetched again, the fault stands.
		accepts := func(t *connectors.Table) bool {
			if c := t.Column(in.column.Name); c != nil {
				v, f = convert(c)
			}
			return f == nil
		}
		if t, err := e.catalog.Table(ctx, in.table.Name, accepts); err == nil {
			accepts(t)
		}
	}
	return v, f
}

// unfound fills a link's slot until its parent is found.
const unfound connectors.Value = "\xfe"

// start fills the link's slot with what the row does to the lookup.
func (l *link) start(values []connectors.Value) *connectors.Fault {
	out := keep
	for _, k := range l.keys {
		count := 0
		for _, slot := range k.slots {
			if given(values[slot]) {
				count++
			} else if values[slot] == connectors.Null && out == keep {
				out = connectors.Null
			}
		}
		switch {
		case count == 0:
		case count < len(k.slots):
			return invalid(connectors.CodeBlankKey, l.column.Name, "part of the parent's key (%s) is blank", strings.Join(connectors.Names(k.columns), ", "))
		case out == unfound && !l.probe:
			return invalid(connectors.CodeManyParents, l.column.Name, "the row names parents in several tables; leave all but one blank")
		default:
			out = unfound
		}
	}
	values[l.out] = out
	return nil
}

// Mark returns the mark by which a journal knows an inserted row. The error is
// the *connectors.Fault of a row that would be rejected without a request.
func (e *Executor) Mark(ctx context.Context, p *Plan, inputs []connectors.Input) (Mark, error) {
	values, f, err := e.convert(ctx, p, inputs)
	if f != nil {
		err = f
	}
	if err != nil {
		return Mark{}, err
	}
	return p.mark(values), nil
}

func markOrder(inputs []input) []int {
	slots := make([]int, len(inputs))
	for i := range slots {
		slots[i] = i
	}
	slices.SortStableFunc(slots, func(a, b int) int { return cmp.Compare(inputs[a].marked, inputs[b].marked) })
	return slots
}

var markBuffers = sync.Pool{New: func() any { return new([]byte) }}

// mark hashes what a row writes. It does not depend on the order of columns or
// on how values were spelt, so a file that is saved again gives the same marks.
// Journals store marks: this encoding is part of their format.
func (p *Plan) mark(values []connectors.Value) Mark {
	buf := markBuffers.Get().(*[]byte)
	defer markBuffers.Put(buf)
	b := append((*buf)[:0], p.signature...)
	for _, slot := range p.markOrder {
		if v := values[slot]; given(v) || v == connectors.Null && p.Op != connectors.Insert {
			b = append(append(append(append(b, 0xff), p.inputs[slot].marked...), 0xfe), v...)
		}
	}
	*buf = b
	sum := sha256.Sum256(b)
	return Mark(sum[:len(Mark{})])
}

// after returns the mark of a row that follows the row with the given mark.
func (m Mark) after(previous Mark) Mark {
	var both [2 * len(m)]byte
	copy(both[copy(both[:], previous[:]):], m[:])
	sum := sha256.Sum256(both[:])
	return Mark(sum[:len(m)])
}
