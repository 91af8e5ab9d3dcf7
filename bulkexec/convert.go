package bulkexec

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/crmbulk/crmbulk/bulkexec/internal/packed"
	"github.com/crmbulk/crmbulk/connectors"
)

// convert turns a row's inputs into the values of its slots. A fault rejects
// the row; an error is the caller's mistake.
func (e *Executor) convert(ctx context.Context, p *Plan, inputs []connectors.Input) (packed.Values, *connectors.Fault, error) {
	if len(inputs) != len(p.inputs) {
		return "", nil, fmt.Errorf("a row has %d values for %d columns", len(inputs), len(p.inputs))
	}
	var onStack [64]connectors.Value
	values := slices.Grow(onStack[:0], p.width)[:p.width]
	if f := e.fillSlots(ctx, p, inputs, values); f != nil {
		return "", f, nil
	}
	return packed.Of(values), nil, nil
}

func (e *Executor) fillSlots(ctx context.Context, p *Plan, inputs []connectors.Input, values []connectors.Value) (f *connectors.Fault) {
	size := 0
	for _, i := range p.convertOrder {
		v := connectors.Value(inputs[i].Text)
		if !p.inputs[i].screen.Passes(inputs[i]) {
			if v, f = e.convertOne(ctx, &p.inputs[i], inputs[i], values); f != nil {
				return f.On(p.inputs[i].name)
			}
		}
		if values[i], size = v, size+len(v); size > maxRowBytes {
			return invalid(connectors.CodeTooLong, p.inputs[i].name, "with this value the row has over %d MiB; write its long values in separate statements", maxRowBytes>>20)
		}
	}
	for _, l := range p.links {
		if f := l.start(values); f != nil {
			return f
		}
	}
	for _, m := range p.match {
		if !given(values[m.slot]) || strings.TrimSpace(string(values[m.slot])) == "" {
			return invalid(connectors.CodeBlankKey, m.column.Name, "the key is blank, so the row matches no record; give it a value")
		}
	}
	for _, f := range p.rekeying {
		if values[f.slot] == values[f.rekeys] {
			values[f.slot] = keep
		}
	}
	return nil
}

// asGiven keeps of a rejected row's inputs as much as its outcome's Key shows.
func asGiven(inputs []connectors.Input) packed.Values {
	values := make([]connectors.Value, len(inputs))
	for i, in := range inputs {
		values[i] = connectors.Value(in.Text[:min(len(in.Text), shownRunes*utf8.UTFMax)])
	}
	return packed.Of(values)
}

func invalid(code, column, format string, args ...any) *connectors.Fault {
	return connectors.Faultf(connectors.Invalid, code, format, args...).On(column)
}

// convertOne converts an input, given the values of those before it.
func (e *Executor) convertOne(ctx context.Context, in *input, from connectors.Input, values []connectors.Value) (connectors.Value, *connectors.Fault) {
	switch {
	case from.Kind == connectors.Keep:
		return keep, nil
	case in.column.Type != connectors.Choice && in.column.Type != connectors.MultiChoice:
		return in.format.Convert(in.column, from)
	case in.under >= 0:
		return e.convertChoice(ctx, in, from, values[in.under])
	}
	return e.convertChoice(ctx, in, from, keep)
}

func (e *Executor) convertChoice(ctx context.Context, in *input, from connectors.Input, under connectors.Value) (connectors.Value, *connectors.Fault) {
	convert := func(c *connectors.Column) (connectors.Value, *connectors.Fault) {
		if given(under) {
			c = c.Under(under)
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

// sortedSlots returns the slots of the inputs, in the order of their ranks.
func sortedSlots[R cmp.Ordered](inputs []input, rank func(*input) R) []int {
	slots := make([]int, len(inputs))
	for i := range slots {
		slots[i] = i
	}
	slices.SortStableFunc(slots, func(a, b int) int { return cmp.Compare(rank(&inputs[a]), rank(&inputs[b])) })
	return slots
}

var markBuffers = sync.Pool{New: func() any { return new([]byte) }}

// mark hashes what a row writes. It does not depend on the order of columns or
// on how values were spelt, so a file that is saved again gives the same marks.
// Journals store marks: this encoding is part of their format.
func (p *Plan) mark(values packed.Values) Mark {
	buf := markBuffers.Get().(*[]byte)
	defer markBuffers.Put(buf)
	b := append((*buf)[:0], p.signature...)
	for _, slot := range p.markOrder {
		if v := values.At(slot); given(v) || v == connectors.Null && p.Op != connectors.Insert {
			b = append(append(append(append(b, 0xff), p.inputs[slot].marked...), 0xfe), v...)
		}
	}
	if cap(b) <= maxFlushBytes { // or one huge row would hold its memory for the rest of the load
		*buf = b
	}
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
