// Package packed holds a row's values in one string. Thousands of rows wait at
// any time, and this form gives the garbage collector nothing to follow, keeps
// none of the caller's memory alive, and goes to disk as it is.
package packed

import (
	"encoding/binary"
	"sync"

	"github.com/crmbulk/crmbulk/connectors"
)

// Values is a list that cannot change. It starts with the place at which each
// value begins and the last one ends, and the values' bytes follow. The zero
// value is no list, which differs from an empty one.
type Values string

const placeBytes = 4

// largestKept keeps a rare large row from holding its memory for the rest of a load.
const largestKept = 1 << 20

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// Of packs values, which together must be well under 4 GiB.
func Of(values []connectors.Value) Values {
	buf := buffers.Get().(*[]byte)
	defer buffers.Put(buf)
	b := append((*buf)[:0], make([]byte, placeBytes*(len(values)+1))...)
	binary.LittleEndian.PutUint32(b, uint32(len(b)))
	for i, v := range values {
		b = append(b, v...)
		binary.LittleEndian.PutUint32(b[placeBytes*(i+1):], uint32(len(b)))
	}
	if cap(b) <= largestKept {
		*buf = b
	}
	return Values(b)
}

// At returns value i, which shares the list's memory.
func (p Values) At(i int) connectors.Value {
	places := binary.LittleEndian.Uint64([]byte(p[placeBytes*i:][:2*placeBytes]))
	return connectors.Value(p[uint32(places) : places>>32])
}

// Pick returns the values at some indexes.
func (p Values) Pick(indexes []int) []connectors.Value {
	picked := make([]connectors.Value, len(indexes))
	for n, i := range indexes {
		picked[n] = p.At(i)
	}
	return picked
}

// All returns every value.
func (p Values) All() []connectors.Value {
	values := make([]connectors.Value, binary.LittleEndian.Uint32([]byte(p[:placeBytes]))/placeBytes-1)
	for i := range values {
		values[i] = p.At(i)
	}
	return values
}
