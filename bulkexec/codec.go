package bulkexec

import (
	"encoding/binary"
	"slices"

	"github.com/crmbulk/crmbulk/bulkexec/internal/order"
)

// codec turns rows of one load into a few bytes each, and back. The bytes never
// leave the process. It takes the rows for which plain holds.
type codec struct {
	plans   []*Plan
	data    []byte
	reading bool
}

// plain reports whether nothing but its load's list and its chunk can point to a
// row that is being sent, and it has no part that a codec would lose.
func (r *row) plain() bool { return r.past == nil && r.kept == nil }

// write appends a row to b.
func (c *codec) write(b []byte, r *row) []byte {
	plan := slices.Index(c.plans, r.plan)
	if plan < 0 {
		plan, c.plans = len(c.plans), append(c.plans, r.plan)
	}
	c.data, c.reading = b, false
	c.row(r, &plan)
	b, c.data = c.data, nil
	return b
}

// read fills r from the start of b, and returns the rest.
func (c *codec) read(b []byte, r *row) []byte {
	var plan int
	c.data, c.reading = b, true
	c.row(r, &plan)
	r.plan, b, c.data = c.plans[plan], c.data, nil
	return b
}

// row lists the parts of a row once, for both directions.
func (c *codec) row(r *row, plan *int) {
	journalled, claims := r.journal != nil, len(r.ticket.Claims)
	codeFlags(c, &journalled, &r.byKey, &r.entered, &r.applied, &r.findFirst, &r.created, &r.reported)
	codeNumbers(c, plan, &claims)
	codeNumbers(c, &r.number, &r.line)
	codeNumbers(c, &r.statement, &r.spooled.File, &r.spooled.At, &r.spooled.Size)
	codeNumbers(c, &r.locks[0], &r.locks[1])
	codeNumbers(c, &r.step, &r.steps, &r.tableClaims)
	codeNumbers(c, &r.size)
	codeNumbers(c, &r.stage)
	codeNumbers(c, &r.op)
	codeText(c, &r.id)
	codeText(c, &r.values)
	for i := range claims {
		if c.reading {
			var claim order.Claim
			c.claim(&claim)
			r.ticket.Add(claim.Name, claim.Mode)
		} else {
			c.claim(&r.ticket.Claims[i])
		}
	}
	if !journalled {
		return
	}
	if c.reading {
		r.journal = new(journalRef)
		c.data = c.data[copy(r.journal.mark[:], c.data):]
	} else {
		c.data = append(c.data, r.journal.mark[:]...)
	}
	codeNumbers(c, &r.journal.ref, &r.journal.nth)
}

func (c *codec) claim(claim *order.Claim) {
	codeNumbers(c, &claim.Name)
	codeNumbers(c, &claim.Mode)
}

func codeNumbers[N ~int | ~int32 | ~int64 | ~uint8 | ~uint32 | ~uint64](c *codec, numbers ...*N) {
	for _, n := range numbers {
		if c.reading {
			value, size := binary.Uvarint(c.data)
			*n, c.data = N(value), c.data[size:]
		} else {
			c.data = binary.AppendUvarint(c.data, uint64(*n))
		}
	}
}

func codeFlags(c *codec, flags ...*bool) {
	bits := 0
	for i, flag := range flags {
		if *flag {
			bits |= 1 << i
		}
	}
	if codeNumbers(c, &bits); c.reading {
		for i, flag := range flags {
			*flag = bits>>i&1 == 1
		}
	}
}

func codeText[S ~string](c *codec, s *S) {
	size := len(*s)
	if codeNumbers(c, &size); c.reading {
		*s, c.data = S(c.data[:size]), c.data[size:]
	} else {
		c.data = append(c.data, *s...)
	}
}
