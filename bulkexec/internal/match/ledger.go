package match

import (
	"encoding/binary"
	"hash/maphash"
	"slices"
	"time"

	"github.com/crmbulk/crmbulk/bulkexec/internal/spool"
	"github.com/crmbulk/crmbulk/connectors"
)

const (
	hashBytes = 8
	pageBytes = 1024 * hashBytes
	// While jobs run, a ledger has several hundred thousand records and is
	// seldom read. Pages beyond this much go to disk, if it takes them.
	ledgerMemory = 256 << 10
)

// Ledger remembers the records that recent requests are known to have written,
// so that a row whose reply was lost cannot take an identical row's record.
type Ledger struct {
	pages    []ledgerPage // oldest first
	inMemory int          // bytes of hashes
	disk     spool.Spool
}

type ledgerPage struct {
	at     time.Time
	hashes []byte // of ids, unless they are stored
	stored spool.Ref
}

// Add notes a record that was written no later than now.
func (l *Ledger) Add(now time.Time, id string) {
	if len(l.pages) == 0 {
		l.pages = []ledgerPage{{at: now}}
	}
	last := &l.pages[len(l.pages)-1]
	if now.Sub(last.at) > 100*time.Millisecond || len(last.hashes) == pageBytes {
		l.pages = append(l.pages, ledgerPage{at: now, hashes: l.seal(last)})
		last = &l.pages[len(l.pages)-1]
	}
	last.hashes = binary.LittleEndian.AppendUint64(last.hashes, maphash.String(seed, id))
	l.inMemory += hashBytes
}

// seal ends a page, and returns the memory for the next.
func (l *Ledger) seal(p *ledgerPage) []byte {
	hashes := p.hashes
	if l.inMemory > ledgerMemory {
		if ref, err := l.disk.Put(string(hashes)); err == nil {
			p.hashes, p.stored, l.inMemory = nil, ref, l.inMemory-len(hashes)
			return hashes[:0]
		}
	}
	return make([]byte, 0, len(hashes))
}

// Forget drops what was added well before t.
func (l *Ledger) Forget(t time.Time) {
	for len(l.pages) > 0 && l.pages[0].at.Add(time.Second).Before(t) {
		l.dropOldest()
	}
}

// Clear forgets everything, and frees the disk.
func (l *Ledger) Clear() {
	for len(l.pages) > 0 {
		l.dropOldest()
	}
}

func (l *Ledger) dropOldest() {
	p := l.pages[0]
	if l.inMemory -= len(p.hashes); p.stored.Valid() {
		l.disk.Drop(p.stored)
	}
	l.pages[0], l.pages = ledgerPage{}, l.pages[1:]
}

// Unexplained returns the records that are not in the ledger.
func (l *Ledger) Unexplained(records []connectors.Record) ([]connectors.Record, error) {
	if len(records) == 0 {
		return nil, nil
	}
	known := make(map[uint64]bool, len(records))
	for _, r := range records {
		known[maphash.String(seed, r.ID)] = false
	}
	for _, p := range l.pages {
		if p.stored.Valid() {
			stored, err := l.disk.Get(p.stored)
			if err != nil {
				return nil, err
			}
			p.hashes = []byte(stored)
		}
		for hash := range slices.Chunk(p.hashes, hashBytes) {
			id := binary.LittleEndian.Uint64(hash)
			if _, asked := known[id]; asked {
				known[id] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(records), func(r connectors.Record) bool { return known[maphash.String(seed, r.ID)] }), nil
}

var seed = maphash.MakeSeed()
