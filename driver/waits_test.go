package driver_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

func TestRollbackWithdrawsRequestsThatWaitForTheRateWindow(t *testing.T) {
	on(t, emulator.Config{Provider: "hubspot", Timing: emulator.Modelled}, "Batch Chunk Size=1;Loader Batch Size=200", func(t *testing.T, o *org) {
		tx := o.begin()
		for i := range 200 {
			o.exec(tx, "INSERT INTO companies (name) VALUES (?)", fmt.Sprint("Company ", i))
		}
		<-time.After(8 * time.Second) // by now the window is full, and ten requests wait for it
		written, began := o.Count("companies"), time.Now()
		assert.Error(t, tx.Rollback())
		assert.Zero(t, time.Since(began))
		assert.Equal(t, written, o.Count("companies"))
		assert.Equal(t, map[string]int{"written": written, "unsent": 200 - written}, o.statuses())
	})
}

func TestAWaitOfHoursStopsTheLoad(t *testing.T) {
	onDynamics(t, "", func(t *testing.T, o *org) {
		o.Inject(emulator.Fault{Kind: emulator.Throttle, RetryAfter: 24 * time.Hour})
		began := time.Now()
		_, err := o.db.Exec(accountRows(300, "Acme"))
		assert.ErrorContains(t, loadError(t, err).Cause, "a wait of 24 hours")
		assert.Equal(t, map[string]int{"unsent": 300}, o.statuses())
		assert.Zero(t, time.Since(began))
	})
}
