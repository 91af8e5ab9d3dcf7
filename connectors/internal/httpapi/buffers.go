package httpapi

import (
	"sync"
)

// largestKept keeps a rare large body from holding its memory for long.
const largestKept = 1 << 20

var buffers sync.Pool // of *[]byte

// Buffer returns an empty slice for a Request.Body, often with room from an
// earlier one. See Request.Recycle.
func Buffer() []byte {
	if b, ok := buffers.Get().(*[]byte); ok {
		return (*b)[:0]
	}
	return nil
}

func recycle(b []byte) {
	if cap(b) > 0 && cap(b) <= largestKept {
		buffers.Put(&b)
	}
}

// Recycle gives up the reply's body, and every part of it, for Buffer to hand out.
func (r *Reply) Recycle() {
	recycle(r.Body)
	r.Body = nil
}
