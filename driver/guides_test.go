package driver_test

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/driver"
)

// modelled is quick enough never to spend the service's execution budget.
var modelled = emulator.Config{Provider: "dynamics365", Timing: emulator.Modelled, CostScale: 0.1}

func TestRequestsPerFlush(t *testing.T) {
	for size, requests := range map[int]int{100: 1, 500: 5, 1000: 10, 5000: 50} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			on(t, modelled, fmt.Sprint("Job Submission Mode=Sequential;Loader Batch Size=", size), func(t *testing.T, o *org) {
				tx := o.begin()
				o.insert(tx, size+1)
				time.Sleep(time.Minute)
				assert.Equal(t, slices.Repeat([]int{100}, requests), o.WriteSizes())
				assert.Equal(t, min(requests, 10), o.Counters().PeakWrites)
				require.NoError(t, tx.Commit())
			})
		})
	}
}

func TestBulkLoadFillsItsFlushesThoughTheTimerFires(t *testing.T) {
	on(t, modelled, "Load Option=Bulk Load;Job Submission Mode=Sequential;Loader Batch Size=200", func(t *testing.T, o *org) {
		o.insert(o.db, 1000)
		o.exec(o.db, "FLUSH")
		assert.Equal(t, slices.Repeat([]int{100}, 10), o.WriteSizes())
	})
}

func TestWorkers(t *testing.T) {
	for mode, peak := range map[string]int{"Parallel": 20, "Sequential": 10} {
		on(t, modelled, "Workers=2;Batch Chunk Size=10;Loader Batch Size=100;Job Submission Mode="+mode, func(t *testing.T, o *org) {
			o.load(400)
			assert.Equal(t, peak, o.Counters().PeakWrites, mode)
			assert.Empty(t, o.log())
		})
	}
	onDynamics(t, "Workers=3", func(t *testing.T, o *org) { assert.Contains(t, o.log(), "more than 20") })
}

func TestThreadCountAndUseBulkAPI(t *testing.T) {
	for settings, want := range map[string]struct{ size, requests, peak int }{
		"Use Bulk API=true":                      {200, 2, 2},
		"Use Bulk API=false":                     {1, 400, 20},
		"Use Bulk API=true;Use Bulk Mode=false;": {1, 40, 1},
	} {
		on(t, modelled, "Thread Count=20;"+settings, func(t *testing.T, o *org) {
			o.load(want.size * want.requests)
			assert.Equal(t, slices.Repeat([]int{want.size}, want.requests), o.WriteSizes(), settings)
			assert.Equal(t, want.peak, o.Counters().PeakWrites, settings)
		})
	}
}

func TestThrottlingHalvesTheConcurrency(t *testing.T) {
	onDynamics(t, "Batch Chunk Size=10", func(t *testing.T, o *org) {
		o.Inject(emulator.Fault{Kind: emulator.Throttle, Times: 10, RetryAfter: 5 * time.Second})
		gate := o.HoldWrites()
		tx := o.begin()
		o.insert(tx, 300)
		done := make(chan error)
		go func() { done <- tx.Commit() }()
		synctest.Wait()
		o.ClearFaults()
		time.Sleep(time.Minute)
		assert.Equal(t, 5, gate.Held(), "after %d throttles", o.Counters().Throttles)
		gate.Open()
		require.NoError(t, <-done)
		assert.Equal(t, 300, o.Count("account"))
	})
}

func TestSettingsThatCannotBeHonoured(t *testing.T) {
	const dynamics = "Provider=Dynamics365;Url=http://127.0.0.1:1;Access Token=token;"
	const salesforce = "Provider=Salesforce;Url=http://127.0.0.1:1;Access Token=token;"
	for dsn, want := range map[string]string{
		dynamics + "Use Bulk API=false;Bulk Method=batch":  "contradict",
		salesforce + "Use Bulk API=false;Bulk Method=job":  "contradict",
		salesforce + "Use Bulk API=true;Bulk Method=batch": "contradict",
		dynamics + "Batch Chunk Size=1001":                 "at most 1000",
		salesforce + "Batch Chunk Size=201":                "at most 200",
		dynamics + "Bulk Method=job":                       "no bulk jobs",
		dynamics + "Allow Duplicates=true":                 "Allow Duplicates",
		dynamics + "Journal=loads.db":                      "Load Name",
	} {
		cfg, err := driver.ParseDSN(dsn)
		require.NoError(t, err)
		_, err = driver.NewConnector(cfg)
		assert.ErrorContains(t, err, want, dsn)
	}
}
