package order_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/bulkexec/internal/order"
)

type row struct{ ticket order.Ticket }

func (r *row) Ticket() *order.Ticket { return &r.ticket }

func conflict(a, b *row) bool {
	for _, x := range a.ticket.Claims {
		for _, y := range b.ticket.Claims {
			if x.Name == y.Name && (x.Mode != y.Mode || x.Mode == order.Exclusive) {
				return true
			}
		}
	}
	return false
}

func TestARowGoesExactlyWhenNoEarlierOneConflicts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var q order.Queue[*row]
	var entered, going []*row
	for range 3000 {
		if len(going) == 0 || len(entered) < 20 && random.IntN(2) == 0 {
			r := &row{}
			for range random.IntN(4) {
				r.ticket.Add(order.Name(random.IntN(6)), order.Mode(random.IntN(3)))
			}
			if entered = append(entered, r); q.Enter(r) {
				going = append(going, r)
			}
		} else {
			done := going[random.IntN(len(going))]
			is := func(r *row) bool { return r == done }
			entered, going = slices.DeleteFunc(entered, is), q.Release(done, slices.DeleteFunc(going, is))
		}
		for i, r := range entered {
			held := slices.ContainsFunc(entered[:i], func(earlier *row) bool { return conflict(earlier, r) })
			require.Equal(t, !held, slices.Contains(going, r))
		}
	}
}

func TestMixed(t *testing.T) {
	const key, other = 1, 2
	for name, c := range map[string]struct {
		accesses      []order.Access
		mixed, serial bool
	}{
		"one key":                {accesses: []order.Access{{Matches: key}, {Reads: key}, {Takes: key}}},
		"one two-key upsert":     {accesses: []order.Access{{Matches: key, Frees: other, Takes: other}}},
		"two keys":               {accesses: []order.Access{{Matches: key}, {Matches: other}}, mixed: true},
		"a parent is renamed":    {accesses: []order.Access{{Matches: key, Frees: other}, {Reads: other}}, mixed: true},
		"half of a parent's key": {accesses: []order.Access{{Matches: key, Blind: other}, {Reads: other}}, mixed: true, serial: true},
	} {
		mixed, serial := order.Mixed(c.accesses)
		assert.Equal(t, [2]bool{c.mixed, c.serial}, [2]bool{mixed, serial}, name)
	}
}

func TestClassesAreTransitive(t *testing.T) {
	classes := order.Classes{}
	classes.Join(1, 2)
	classes.Join(3, 4)
	assert.NotEqual(t, classes.Of(1), classes.Of(4))
	classes.Join(2, 3)
	assert.Equal(t, classes.Of(1), classes.Of(4))
}
