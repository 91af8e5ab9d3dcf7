package journal

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/connectors"
)

// An entry is stored as its 16-byte mark, then these numbers as varints: ref,
// line, state, op, ordered (0 or 1), first sent and last sent (Unix milliseconds,
// or 0), and then these texts, each after its length: table, id, job, column, code.

var errDamaged = errors.New("the journal is damaged; forget the load, or name a new file")

func appendEntry(b []byte, e *bulkexec.Entry) []byte {
	ordered := int64(0)
	if e.Ordered {
		ordered = 1
	}
	b = append(b, e.Mark[:]...)
	for _, n := range [...]int64{e.Ref, e.Line, int64(e.State), int64(e.Op), ordered, millis(e.FirstSent), millis(e.LastSent)} {
		b = binary.AppendVarint(b, n)
	}
	for _, s := range [...]string{e.Table, e.ID, e.Job, e.Column, e.Code} {
		b = append(binary.AppendVarint(b, int64(len(s))), s...)
	}
	return b
}

func decodeEntries(b []byte) (entries []bulkexec.Entry, err error) {
	text, at := string(b), 0
	number := func() int64 {
		n, size := binary.Varint(b[at:])
		if size <= 0 {
			err = errDamaged
			return 0
		}
		at += size
		return n
	}
	for at < len(b) && err == nil {
		var e bulkexec.Entry
		at += copy(e.Mark[:], b[at:])
		e.Ref, e.Line = number(), number()
		state, op := number(), number()
		if state < 0 || state > int64(bulkexec.EntryUnsent) || op < 0 || op > int64(connectors.Delete) {
			return nil, errDamaged
		}
		e.State, e.Op, e.Ordered = bulkexec.EntryState(state), connectors.Op(op), number() == 1
		e.FirstSent, e.LastSent = instant(number()), instant(number())
		for _, s := range [...]*string{&e.Table, &e.ID, &e.Job, &e.Column, &e.Code} {
			size := number()
			if size < 0 || size > int64(len(b)-at) {
				return nil, errDamaged
			}
			*s, at = text[at:at+int(size)], at+int(size)
		}
		entries = append(entries, e)
	}
	return entries, err
}

func millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

func instant(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms)
}
