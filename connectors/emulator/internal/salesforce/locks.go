package salesforce

import (
	"cmp"
	"sync"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

// locks counts, for each record, the rows of running requests and batches that hold it.
type locks struct {
	mu   sync.Mutex
	held map[string]int
}

// claim is what a row needs while its request runs: its parents, old and new, and its own record.
type claim struct {
	row     *row
	own     string
	parents []string
}

func lockError(id string) *rowError {
	return reject("UNABLE_TO_LOCK_ROW", "unable to obtain exclusive access to this record or 1 records: %s", id)
}

// failScripted fails every row under a Lock or a Deadlock fault, the latter inside a trigger's error.
func (s *service) failScripted(w *write, fault core.FaultKind) {
	if fault != core.Lock && fault != core.Deadlock {
		return
	}
	for _, r := range w.rows {
		err := lockError(cmp.Or(r.id, s.userID))
		if fault == core.Deadlock {
			err = reject("CANNOT_INSERT_UPDATE_ACTIVATE_ENTITY", "RollUp: execution of AfterUpdate\n\ncaused by: System.DmlException: Update failed. "+
				"First exception on row 0; first error: %s, %s: []\n\nTrigger.RollUp: line 7, column 1", err.Code, err.Message)
		}
		r.fail(err)
	}
}

// lockParents fails the rows whose parent is held elsewhere, and holds the others' until release.
func (s *service) lockParents(writes []*write, fault core.FaultKind) (release func(), err error) {
	if len(writes) == 0 {
		return func() {}, nil
	}
	var claims []claim
	err = s.transact(func(tx transaction) {
		v := s.resolver(tx)
		for _, w := range writes {
			s.failScripted(w, fault)
			for _, r := range w.rows {
				if r.err != nil {
					continue
				}
				if t, err := v.resolve(w, r); err == nil {
					claims = append(claims, claimOf(r, t))
				}
			}
		}
	})
	return s.locks.take(claims), err
}

func claimOf(r *row, t target) claim {
	c := claim{row: r, own: t.existing["Id"]}
	for _, a := range t.values {
		if a.value != "" && has(a.column, locksParent) {
			c.parents = append(c.parents, a.value)
		}
	}
	for name, value := range t.existing {
		if column := r.table.Column(name); column != nil && has(column, locksParent) {
			c.parents = append(c.parents, value)
		}
	}
	return c
}

func (l *locks) take(claims []claim) (release func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var taken []string
	for _, c := range claims {
		for _, id := range c.parents {
			if l.held[id] > 0 {
				c.row.fail(lockError(id))
			}
		}
		if c.row.err == nil {
			if taken = append(taken, c.parents...); c.own != "" {
				taken = append(taken, c.own)
			}
		}
	}
	if l.held == nil {
		l.held = map[string]int{}
	}
	for _, id := range taken {
		l.held[id]++
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, id := range taken {
			if l.held[id]--; l.held[id] == 0 {
				delete(l.held, id)
			}
		}
	}
}
