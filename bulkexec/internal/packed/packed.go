// Package packed holds a row's values in one string. Thousands of rows wait at
// any time, and this form gives the garbage collector nothing to follow, keeps
// none of the caller's memory alive, and goes to disk as it is.
package packed

import (
	"encoding/binary"
	"unsafe"

	"github.com/crmbulk/crmbulk/connectors"
)

// Values is a list that cannot change. It starts with the place at which each
// value begins and the last one ends, and the values' bytes follow. The zero
// value is no list, which differs from an empty one.
type Values string

const placeBytes = 4

// Of packs values, which together must be well under 4 GiB.
func Of(values []connectors.Value) Values {
	at := placeBytes * (len(values) + 1)
	size := at
	for _, v := range values {
		size += len(v)
	}
	b := make([]byte, size)
	binary.LittleEndian.PutUint32(b, uint32(at))
	for i, v := range values {
		at += copy(b[at:], v)
		binary.LittleEndian.PutUint32(b[placeBytes*(i+1):], uint32(at))
	}
	return Values(unsafe.String(&b[0], size)) // nothing else has b
}

// At returns value i, which shares the list's memory.
func (p Values) At(i int) connectors.Value {
	places := binary.LittleEndian.Uint64([]byte(p[placeBytes*i:][:2*placeBytes]))
	return connectors.Value(p[uint32(places) : places>>32])
}

// Touch reads a byte of each cache line at the start of the list. A row that has
// waited is in no cache, and a short loop over many rows has the processor fetch
// them together, in a fraction of the time. The caller must store the result, or
// the compiler drops the reads.
func (p Values) Touch() (sum byte) {
	for i := 0; i < min(len(p), 512); i += 64 {
		sum += p[i]
	}
	return sum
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
