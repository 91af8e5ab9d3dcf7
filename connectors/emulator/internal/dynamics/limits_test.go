package dynamics_test

import (
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

// These tests read a synctest clock, so their durations are exact and take no real time.

func (o *org) insertBatches(batches, rows int) time.Duration {
	body, start := frame("b", slices.Repeat([]string{o.part("POST", "new_regions", `{}`)}, rows)...), time.Now()
	var all sync.WaitGroup
	for range batches {
		all.Go(func() { o.batch(body) })
	}
	all.Wait()
	return time.Since(start)
}

func TestCostModel(t *testing.T) {
	for want, c := range map[time.Duration]emulator.Config{
		26367 * time.Millisecond:     {Provider: "dynamics365"},
		26367 * time.Millisecond / 4: {Provider: "dynamics365", Speedup: 4},
		26367 * time.Millisecond * 3: {Provider: "dynamics365", CostScale: 3},
		28552500 * time.Microsecond:  {Provider: "dynamicscrm"},
	} {
		synctest.Test(t, func(t *testing.T) {
			c.Timing = emulator.Modelled
			require.Equal(t, want, inMemory(t, c).insertBatches(10, 100).Round(time.Microsecond))
		})
	}
}

func TestWorkSpeedsUpWhenOtherWorkEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := inMemory(t, emulator.Config{Provider: "dynamics365", Timing: emulator.Modelled})
		go o.insertBatches(1, 1)
		// 330 ms of the 1,320 ms are shared, and stretched by 15%.
		require.Equal(t, 1369500*time.Microsecond, o.insertBatches(1, 10).Round(time.Microsecond))
	})
}

func TestExecutionBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := inMemory(t, emulator.Config{Provider: "dynamics365", Timing: emulator.Modelled})
		require.Equal(t, "1,199.90", o.get("WhoAmI").header.Get("x-ms-ratelimit-time-remaining-xrm-requests"))
		o.insertBatches(50, 30) // 50 requests of 29.4 s each
		r := o.get("WhoAmI")
		r.refused(429, "0x80072321")
		require.Equal(t, "300", r.header.Get("Retry-After"))
		<-time.After(300 * time.Second)
		require.Equal(t, "48", o.get("WhoAmI").is(200).header.Get("x-ms-dop-hint"))
	})
}

func TestRequestLimitIsPerWebServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := inMemory(t, emulator.Config{Provider: "dynamics365", Timing: emulator.Modelled, CostScale: 0.01, WebServers: 2})
		for range 6000 {
			o.get("WhoAmI", "Cookie: ARRAffinity=0")
		}
		o.get("WhoAmI", "Cookie: ARRAffinity=0").refused(429, "0x80072322")
		o.get("WhoAmI", "Cookie: ARRAffinity=1").is(200)
		require.Equal(t, 1, o.Counters().Throttles)
	})
}

func TestConcurrencyLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := inMemory(t, emulator.Config{Provider: "dynamics365"})
		gate := o.HoldWrites()
		go o.insertBatches(52, 1)
		require.NoError(t, gate.Wait(t.Context(), 52))
		o.get("WhoAmI").refused(429, "0x80072326")
		gate.Release(2)
		synctest.Wait()
		require.Equal(t, 2, o.Count("new_region"))
		gate.Open()
		synctest.Wait()
		require.Equal(t, 52, o.Count("new_region"))
		require.Equal(t, 52, o.Counters().PeakWrites)
	})
}
