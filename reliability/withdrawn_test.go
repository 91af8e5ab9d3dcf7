package reliability_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/connectors/emulator"
)

// HubSpot takes about 100 calls in ten seconds, so the later of these requests
// have their slots and their intents, and wait for the next window.
const pastTheWindow = "Batch Chunk Size=1;Batch Degree Of Parallelism=40;"

func TestRequestsThatWaitForTheirTurnAreWithdrawn(t *testing.T) {
	for _, ending := range []string{"rollback", "crash"} {
		bubble(t, ending, func(t *testing.T) {
			j, names := newOrg(t, providerNamed("hubspot"), emulator.Modelled).journalled(pastTheWindow), numbered(220)
			p := j.start()
			if ending == "crash" {
				ended, _ := j.crash(p, j.inserts(names...), func() { time.Sleep(8 * time.Second) })
				require.False(t, ended)
			} else {
				tx, err := p.Begin()
				require.NoError(t, err)
				for _, e := range j.inserts(names...) {
					_, err = tx.Exec(e.text, e.args...)
					require.NoError(t, err)
				}
				ctx, cancel := context.WithTimeout(t.Context(), 8*time.Second)
				defer cancel()
				_, err = tx.ExecContext(ctx, "FLUSH")
				require.Error(t, err)
				written := len(j.values(id))
				require.Error(t, tx.Rollback())
				require.NoError(t, p.Close())
				j.requireAccounts(names[:written]...)
			}
			written := len(j.values(id))
			require.Less(t, written, len(names))
			j.requireRun(j.inserts(names...), tally{bulkexec.Skipped: written, bulkexec.Written: len(names) - written})
			j.requireAccounts(names...)
		})
	}
}

// Once the window is full, calls gather in requests that wait for the next.
func TestACallThatEndsTakesItsRowOutOfASharedRequestThatWaits(t *testing.T) {
	bubble(t, "hubspot", func(t *testing.T) {
		o, names := newOrg(t, providerNamed("hubspot"), emulator.Modelled), numbered(600)
		db, errs := o.start("Batch Chunk Size=2;Batch Degree Of Parallelism=40;"), make([]error, len(names))
		require.NoError(t, db.load(t.Context(), o.inserts("First")))
		var calls sync.WaitGroup
		for i, e := range o.inserts(names...) {
			calls.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), []time.Duration{time.Hour, 7 * time.Second}[i%2])
				defer cancel()
				_, errs[i] = db.ExecContext(ctx, e.text, e.args...)
			})
		}
		calls.Wait()
		written := []string{"First"}
		for i, err := range errs {
			if err == nil {
				written = append(written, names[i])
			} else {
				assert.Equal(t, 1, i%2, err)
				assert.Equal(t, bulkexec.Counts{Unsent: 1}, counts(t, err))
			}
		}
		assert.Less(t, len(written), len(names))
		o.requireAccounts(written...)
	})
}
