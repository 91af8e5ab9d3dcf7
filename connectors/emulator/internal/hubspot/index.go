package hubspot

import (
	"time"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

const (
	indexLag = 10 * time.Second
	// maxRemembered bounds the searches whose matches are kept for their later pages.
	maxRemembered = 8
)

// searchIndex is what search sees: each record as it was a lag ago.
type searchIndex struct {
	lag time.Duration
	// stale holds the states that recent writes replaced, oldest first; nil for a record not yet made.
	stale map[recordKey][]core.Record
	due   []dueWrite // oldest first
	// matches holds the ids that recent searches found, until anything changes.
	matches map[string][]string
}

type recordKey struct{ table, id string }

type dueWrite struct {
	recordKey
	at time.Time
}

func (x *searchIndex) changed() { x.matches = nil }

func (x *searchIndex) wrote(t *core.Table, id string, before core.Record) {
	x.changed()
	if x.lag == 0 {
		return
	}
	if x.catchUp(); x.stale == nil {
		x.stale = map[recordKey][]core.Record{}
	}
	key := recordKey{t.Name, id}
	x.stale[key], x.due = append(x.stale[key], before), append(x.due, dueWrite{key, time.Now().Add(x.lag)})
}

func (x *searchIndex) catchUp() {
	for now := time.Now(); len(x.due) > 0 && !x.due[0].at.After(now); x.due = x.due[1:] {
		key := x.due[0].recordKey
		if x.stale[key] = x.stale[key][1:]; len(x.stale[key]) == 0 {
			delete(x.stale, key)
		}
		x.changed()
	}
}

// view returns a stored record as search sees it, which is nil if it is too new.
func (x *searchIndex) view(t *core.Table, r core.Record) core.Record {
	if states := x.stale[recordKey{t.Name, r[propID]}]; len(states) > 0 {
		return states[0]
	}
	return r
}

// outdated lists the records that search sees with older values.
func (x *searchIndex) outdated(t *core.Table) (ids []string) {
	for key, states := range x.stale {
		if key.table == t.Name && states[0] != nil {
			ids = append(ids, key.id)
		}
	}
	return ids
}

func (x *searchIndex) remember(search string, ids []string) {
	if x.matches == nil || len(x.matches) == maxRemembered {
		x.matches = map[string][]string{}
	}
	x.matches[search] = ids
}
