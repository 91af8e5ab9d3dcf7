package tools

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

func loadWithSpark(o *org, accounts []Account) error {
	url := fmt.Sprintf("jdbc:postgresql://127.0.0.1:%s/crm", o.gatewayPort())
	_, err := o.run(o.save(accounts), o.here("../../examples/spark/run-local"), "accounts.csv", url)
	return err
}

func TestSpark(t *testing.T) {
	o := newOrg(t)
	require.NoError(t, loadWithSpark(o, accounts(rowCount)))
	o.holds(accounts(rowCount))
	o.nearNative(nativeRequests(t, "UPSERT"))
	t.Logf("at most %d at once", o.Counters().PeakWrites)
	assert.LessOrEqual(t, o.Counters().PeakWrites, 10, "the partitions share one governor")
}

func TestSparkRetriesATaskWithoutDuplicates(t *testing.T) {
	o, all := newOrg(t), accounts(rowCount)
	// A late request is refused, once. Its task fails with most of its rows written.
	o.Inject(emulator.Fault{
		Kind: emulator.Reply, Status: 403, Body: `{"error":{"code":"0x80040220","message":"not now"}}`, Times: 1,
		Match: func(r emulator.Request) bool {
			return r.Kind == emulator.Write && strings.Contains(string(r.Body), all[9000].Number)
		},
	})
	require.NoError(t, loadWithSpark(o, all))
	o.holds(all)
	counters := o.Counters()
	assert.Equal(t, 1, counters.Faults)
	assert.Greater(t, counters.RowsSent, rowCount+500, "the second attempt sent rows that the first had written")
	t.Logf("%d write requests, of %d rows", counters.Writes, counters.RowsSent)
}

func TestSparkWithABadRow(t *testing.T) {
	o := newOrg(t)
	err := loadWithSpark(o, withBadRow())
	require.Error(t, err)
	assert.Regexp(t, `row \d+ rejected: .*\bname\b.*TOO_LONG`, err.Error())
	assert.Empty(t, o.Find("account", "accountnumber", withBadRow()[badRow-1].Number))
}
