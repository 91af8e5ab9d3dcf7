package match

import (
	"hash/maphash"
	"slices"
	"time"

	"github.com/crmbulk/crmbulk/connectors"
)

// Ledger remembers the records that recent requests are known to have written,
// so that a row whose reply was lost cannot take an identical row's record.
type Ledger struct {
	pages []ledgerPage // oldest first
}

type ledgerPage struct {
	at  time.Time
	ids []uint64
}

// Add notes a record that was written no later than now.
func (l *Ledger) Add(now time.Time, id string) {
	last := len(l.pages) - 1
	if last < 0 || now.Sub(l.pages[last].at) > 100*time.Millisecond || len(l.pages[last].ids) == 1024 {
		page := ledgerPage{at: now}
		if last >= 0 {
			page.ids = make([]uint64, 0, len(l.pages[last].ids))
		}
		l.pages, last = append(l.pages, page), last+1
	}
	l.pages[last].ids = append(l.pages[last].ids, maphash.String(seed, id))
}

// Forget drops what was added well before t.
func (l *Ledger) Forget(t time.Time) {
	for len(l.pages) > 0 && l.pages[0].at.Add(time.Second).Before(t) {
		l.pages[0], l.pages = ledgerPage{}, l.pages[1:]
	}
}

// Unexplained returns the records that are not in the ledger.
func (l *Ledger) Unexplained(records []connectors.Record) []connectors.Record {
	known := make(map[uint64]bool, len(records))
	for _, r := range records {
		known[maphash.String(seed, r.ID)] = false
	}
	for _, page := range l.pages {
		for _, id := range page.ids {
			if _, asked := known[id]; asked {
				known[id] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(records), func(r connectors.Record) bool { return known[maphash.String(seed, r.ID)] })
}

var seed = maphash.MakeSeed()
