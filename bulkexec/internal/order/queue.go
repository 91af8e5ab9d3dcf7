// Package order decides which rows may go, so that running them in parallel
// gives the result of running them one by one.
//
// A row claims a name for every way in which it refers to a record: the key
// that it matches, the keys that it gives a record, the parents that it points
// to. Claims on one name are granted in the order of the rows. Where rows reach
// a table by different keys, equal names no longer cover every shared record:
// Mixed detects that, and Classes joins the names that may mean one record.
package order

import "slices"

// Name is the hash of a key and its value. A collision only makes a row wait.
type Name uint64

// Mode is how a row uses a name. Claims of one mode are granted together,
// unless it is Exclusive.
type Mode uint8

// The modes.
const (
	// Read is the claim of a row that looks up a parent.
	Read Mode = iota
	// Shared is the claim of a row that gives a record a value which others
	// may have too.
	Shared
	// Exclusive is the claim of a row that writes the one record of this name.
	Exclusive
)

// Claim is a row's use of a name.
type Claim struct {
	Name Name
	Mode Mode
}

// Ticket holds the claims of one row. It must not be copied.
type Ticket struct {
	Claims  []Claim
	first   [2]Claim // most rows have no others
	awaited int32
}

// Add adds a claim. Claims of two modes on one name become one that is Exclusive.
func (t *Ticket) Add(name Name, mode Mode) {
	for i, c := range t.Claims {
		if c.Name == name {
			if c.Mode != mode {
				t.Claims[i].Mode = Exclusive
			}
			return
		}
	}
	if t.Claims == nil {
		t.Claims = t.first[:0]
	}
	t.Claims = append(t.Claims, Claim{name, mode})
}

// Queue grants claims. The zero value is empty and ready. It is not safe for
// concurrent use.
type Queue[R interface{ Ticket() *Ticket }] struct {
	held    heldNames
	waiting map[Name][]waiter[R]
	touched holders // keeps the compiler from dropping the reads of Expect
}

type waiter[R any] struct {
	row  R
	mode Mode
}

// Expect has the processor fetch, all together, what Enter or Release will need
// for these rows. It changes no result.
func (q *Queue[R]) Expect(rows []R) {
	if len(q.held.slots) == 0 {
		return
	}
	for _, row := range rows {
		for _, c := range row.Ticket().Claims {
			q.touched += q.held.slots[q.held.home(c.Name)].holders
		}
	}
}

// Enter queues a row behind all earlier ones, and reports whether it may go at
// once. If not, a later Release returns it.
func (q *Queue[R]) Enter(row R) bool {
	if q.waiting == nil {
		q.waiting = map[Name][]waiter[R]{}
	}
	t := row.Ticket()
	for _, c := range t.Claims {
		if h := q.held.get(c.Name); h.admits(c.Mode) && len(q.waiting[c.Name]) == 0 {
			q.held.set(c.Name, h.with(c.Mode))
		} else {
			q.waiting[c.Name] = append(q.waiting[c.Name], waiter[R]{row, c.Mode})
			t.awaited++
		}
	}
	return t.awaited == 0
}

// Release gives up all the claims of a row that could go, and appends to freed
// the rows that may go now.
func (q *Queue[R]) Release(row R, freed []R) []R {
	t := row.Ticket()
	for _, c := range t.Claims {
		freed = q.release(c.Name, freed)
	}
	t.Claims = nil
	return freed
}

// ReleaseReads is Release for the claims of mode Read alone. It lets a parent
// overtake the child that came before it.
func (q *Queue[R]) ReleaseReads(row R, freed []R) []R {
	t := row.Ticket()
	t.Claims = slices.DeleteFunc(t.Claims, func(c Claim) bool {
		if c.Mode == Read {
			freed = q.release(c.Name, freed)
		}
		return c.Mode == Read
	})
	return freed
}

// Claimed reports whether any row holds or awaits the name.
func (q *Queue[R]) Claimed(name Name) bool { return q.held.get(name) != 0 }

func (q *Queue[R]) release(name Name, freed []R) []R {
	h := q.held.get(name).withOneLess()
	if line, ok := q.waiting[name]; ok {
		for len(line) > 0 && h.admits(line[0].mode) {
			next := line[0]
			line[0], line = waiter[R]{}, line[1:]
			h = h.with(next.mode)
			t := next.row.Ticket()
			if t.awaited--; t.awaited == 0 {
				freed = append(freed, next.row)
			}
		}
		if q.waiting[name] = line; len(line) == 0 {
			delete(q.waiting, name)
		}
	}
	q.held.set(name, h)
	return freed
}
