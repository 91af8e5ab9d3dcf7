package benchmark

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// These guard the headline figures at small sizes. They count the model's
// seconds, which do not depend on the machine.

func TestTheModelReproducesTheGuide(t *testing.T) {
	for _, recipe := range recipes {
		r := load{service: dynamics365, op: "insert", rows: 1000, settings: recipe.settings}.run(t)
		assert.InEpsilon(t, recipe.guide, r.took, 0.1, recipe.name)
	}
}

func TestDefaultsAgainstTheBaseline(t *testing.T) {
	for _, c := range []struct {
		load
		gain float64
	}{
		{load{service: dynamics365, op: "insert", rows: 1000}, 2.5},
		{load{service: dynamics365, op: "upsert", rows: 1000, existing: 1}, 1.15},
		{load{service: dynamics365, op: "upsert", rows: 1000}, 2.5},
		{load{service: dynamics365, op: "update", rows: 1000, bad: 0.01}, 0.9},
		{load{service: dynamics365, op: "insert", rows: 1000, bad: 0.01, evenly: true}, 0.9},
		{load{service: dynamics365, op: "insert", rows: 100}, 5},
		{load{service: dynamicsCRM, op: "insert", rows: 1000}, 0.98},
		{load{service: salesforce, op: "insert", rows: 6000}, 6},
		{load{service: hubspot, op: "insert", rows: 3000}, 5},
		{load{service: zoho, op: "insert", rows: 3000}, 6},
	} {
		gain := c.run(t).rate() / c.with(c.baseline).run(t).rate()
		assert.GreaterOrEqual(t, gain, c.gain, "%s of %d rows on %s", c.op, c.rows, c.title)
	}
}

func TestALongLoadKeepsWithinTheExecutionBudget(t *testing.T) {
	l := load{service: dynamics365, op: "insert", rows: 14_000}
	l.org.CostScale = 3 // so that it spans two windows
	r := l.run(t)
	// The order of goroutines decides whether one short throttle comes. Ten in
	// flight throughout earn a wait of minutes.
	assert.Less(t, r.longestWait, time.Minute)
	assert.Greater(t, r.rate(), 0.85*70/3)
	assert.Greater(t, l.with("Batch Degree Of Parallelism=10;").run(t).longestWait, 2*time.Minute)
}

func TestALargeSalesforceLoadAddsJobs(t *testing.T) {
	r := load{service: salesforce, op: "upsert", rows: 45_000}.run(t)
	assert.Positive(t, r.Calls["createJob"])
	assert.Greater(t, r.rate(), 1.1*load{service: salesforce}.limit())
}

func TestSkipUnchangedSendsOnlyTheChangedRows(t *testing.T) {
	for _, s := range services {
		r := load{service: s, op: "upsert", rows: 1000, existing: 1, unchanged: 0.95, settings: "Skip Unchanged=true;"}.run(t)
		assert.InDelta(t, 50, r.RowsSent, 15, s.title)
	}
}

func TestManyCallersWithARowEach(t *testing.T) {
	for _, s := range services {
		l := load{service: s, op: "insert", rows: 600, callers: 60}
		assert.Greater(t, l.run(t).rate(), 0.95*l.with(s.baseline).run(t).rate(), s.title)
	}
}
