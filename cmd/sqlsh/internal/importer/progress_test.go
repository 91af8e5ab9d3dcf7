package importer

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/crmbulk/crmbulk/bulkexec"
)

func TestDescribeProgress(t *testing.T) {
	start := time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC)
	now := start.Add(10 * time.Second)
	p := bulkexec.Progress{Counts: bulkexec.Counts{Written: 98, Rejected: 2, Skipped: 300}, InFlight: 4}
	assert.Equal(t, "400/1000 rows, 2 failed, 10/s, 1m0s left, 4 in flight", describeProgress(p, 1000, start, now))
	p.WaitUntil = now.Add(299 * time.Second)
	assert.Equal(t, "400/1000 rows, 2 failed, throttled: going on in 4m59s", describeProgress(p, 1000, start, now))
}
