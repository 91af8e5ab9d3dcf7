package governor_test

import (
	"bytes"
	"log/slog"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/bulkexec/internal/governor"
	"github.com/crmbulk/crmbulk/connectors"
)

var start = time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC)

func at(seconds float64) time.Time { return start.Add(time.Duration(seconds * float64(time.Second))) }

func TestConcurrencyHalvesOncePerRoundAndRecovers(t *testing.T) {
	var c governor.Concurrency
	round := c.Round()
	for range 10 {
		c.Halve(round, c.Limit(10))
	}
	assert.Equal(t, 5, c.Limit(10), "ten refusals of one round are one event")
	c.Succeeded(round, 10)
	for range 5 {
		assert.Equal(t, 5, c.Limit(10))
		c.Succeeded(c.Round(), 10)
	}
	assert.Equal(t, 6, c.Limit(10))
	for range 5 {
		c.Halve(c.Round(), c.Limit(10))
	}
	assert.Equal(t, 1, c.Limit(10))
	for range 45 {
		c.Succeeded(c.Round(), 10)
	}
	assert.Equal(t, 10, c.Limit(10))
}

func TestWindowHoldsAPlaceUntilTheServiceHasSurelyForgottenIt(t *testing.T) {
	w := governor.Window{Rate: connectors.Rate{Requests: 2, Per: 10 * time.Second}}
	first, _ := w.Take(at(0))
	w.Replied(at(0.1), first, connectors.Usage{})
	second, _ := w.Take(at(1))
	require.NotNil(t, second)
	place, wait := w.Take(at(2))
	assert.Nil(t, place)
	assert.Equal(t, 8100*time.Millisecond, wait, "the first may have arrived as late as its reply")
	place, _ = w.Take(at(10.1))
	assert.NotNil(t, place)
}

func TestWindowLearnsItsRateAndOtherClientsFromReplies(t *testing.T) {
	var w governor.Window
	first, _ := w.Take(at(0))
	w.Replied(at(0), first, connectors.Usage{Rate: connectors.Rate{Requests: 100, Per: 10 * time.Second}, RateLeft: connectors.Known(3)})
	taken := 0
	for place, _ := w.Take(at(1)); place != nil; place, _ = w.Take(at(1)) {
		taken++
	}
	assert.Equal(t, 3, taken)
}

// spend follows a Budget's pace, a second at a time, against servers that each
// grant 1,200 s in 300 s. It returns the pace at each second, and the seconds in
// which the service would have refused.
func spend(servers, others float64, told bool) (paces []float64, refused int) {
	b := governor.NewBudget(connectors.Budget{Time: 1200 * time.Second, Per: 300 * time.Second})
	for s := range 3000 {
		pace := max(1, math.Round(min(10, b.Pace(at(float64(s)), 0, 0))))
		paces = append(paces, pace)
		left := 1200.0
		for _, p := range paces[max(0, len(paces)-300):] {
			left -= (p + others) / servers
		}
		if left < 0 {
			refused++
		}
		b.Charge(at(float64(s+1)), time.Duration(pace)*time.Second, connectors.Reading[time.Duration]{Value: time.Duration(max(left, 0) * float64(time.Second)), Known: told})
	}
	return paces, refused
}

func TestBudgetBurstsAndThenSpendsWhatComesBack(t *testing.T) {
	for name, c := range map[string]struct{ servers, others, want float64 }{
		"alone":          {1, 0, 4},
		"two servers":    {2, 0, 8},
		"another client": {1, 2, 2},
	} {
		paces, refused := spend(c.servers, c.others, true)
		sum := 0.0
		for _, p := range paces[600:] {
			sum += p
		}
		assert.Equal(t, 10.0, paces[15], name)
		assert.InEpsilon(t, c.want, sum/float64(len(paces)-600), 0.1, name)
		assert.Zero(t, refused, name)
	}
	_, refused := spend(1, 0, false)
	assert.Positive(t, refused, "without figures it probes for more servers until it is refused")
}

func TestBudgetLetsALoadThatFitsRunAtFullPace(t *testing.T) {
	b := governor.NewBudget(connectors.Budget{Time: 1200 * time.Second, Per: 300 * time.Second})
	b.Charge(at(50), 500*time.Second, connectors.Reading[time.Duration]{})
	assert.Less(t, b.Pace(at(50), 0, 0), 4.0)
	assert.Greater(t, b.Pace(at(50), 0, 40*time.Second), 10.0)
}

func TestSizerShrinksAtOnceAndGrowsSlowly(t *testing.T) {
	var s governor.Sizer
	s.TooLarge(100)
	s.TooLarge(100)
	assert.Equal(t, 50, s.Rows(100), "requests that were in flight together shrink it once")
	for range 20 {
		s.Succeeded()
	}
	assert.Equal(t, 62, s.Rows(100))
	for range 100 {
		s.Succeeded()
	}
	assert.Equal(t, 62, s.Rows(100), "it is wary near the size that failed")
}

func TestSizerLeavesAllOrNothingRequestsAsRowsGetWorse(t *testing.T) {
	method := func(perRow time.Duration) connectors.Method {
		return connectors.Method{Fixed: 220 * time.Millisecond, PerRow: perRow * time.Millisecond}
	}
	create, update, batch := method(37), method(83), method(110)
	var s governor.Sizer
	assert.Equal(t, 100, s.Trial(create, batch, 100))
	assert.Equal(t, 20, s.Trial(update, batch, 100))
	s.Observe(1000, 0)
	assert.Equal(t, 100, s.Trial(update, batch, 100))
	assert.Equal(t, 100, s.Atomic(create, batch, 100))
	s.Observe(1000, 20)
	assert.InDelta(t, 13, s.Atomic(create, batch, 100), 3)
	assert.Zero(t, s.Atomic(update, batch, 100))
	s.Observe(1000, 500)
	assert.Zero(t, s.Atomic(create, batch, 100))
}

func TestBackoffGrowsToHalfAMinute(t *testing.T) {
	for retry, least := range map[int]time.Duration{1: 250 * time.Millisecond, 3: 2250 * time.Millisecond, 1000: 30 * time.Second} {
		assert.InDelta(t, least*9/8, governor.Backoff(retry), float64(least/8))
	}
}

func TestGovernorFollowsTheHintAndHoldsEveryCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		g := governor.New(connectors.Service{}, governor.Limits{Auto: 10, Workers: 2}, slog.New(slog.NewTextHandler(&log, nil)))
		for hint, want := range map[int]int{48: 20, 4: 8} {
			done, err := g.Admit(t.Context(), connectors.Call{})
			require.NoError(t, err)
			done(connectors.Usage{Parallel: hint})
			assert.Equal(t, want, g.Limit(0))
		}

		round, began := g.Round(), time.Now()
		for range 3 {
			g.Answered(round, &connectors.Fault{Kind: connectors.Throttled, RetryAfter: 300 * time.Second})
		}
		_, err := g.Admit(t.Context(), connectors.Call{Pool: "search"})
		require.NoError(t, err)
		assert.Equal(t, 300*time.Second, time.Since(began))
		assert.Equal(t, 1, strings.Count(log.String(), "WARNING: the service requires a 300s wait"))
	})
}
