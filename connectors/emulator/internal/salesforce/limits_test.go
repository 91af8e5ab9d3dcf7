package salesforce_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

func child(key string) string {
	return fmt.Sprintf(`"LastName":"C","Account":{"External_Id__c":%q}`, key)
}

func TestARunningRequestOrBatchHoldsItsRowsParents(t *testing.T) {
	bubble(t, emulator.Modelled, func(t *testing.T, o *org) {
		o.seedAccounts(2)
		var first sync.WaitGroup
		first.Go(func() { assert.Equal(t, "ok ok", o.insert("Contact", child("k0"), child("k0")).outcomes()) })
		synctest.Wait()
		assert.Equal(t, "UNABLE_TO_LOCK_ROW ok", o.insert("Contact", child("k0"), child("k1")).outcomes())
		first.Wait()
		existing := `"id":"` + o.insert("Contact", child("k0")).results()[0].ID + `","Title":"t"`

		o.submit(`"object":"Contact","operation":"insert"`, "LastName,Account.External_Id__c\nD,k0")
		time.Sleep(9001 * time.Millisecond)
		assert.Equal(t, "UNABLE_TO_LOCK_ROW", o.update("Contact", existing).outcomes())
		assert.Equal(t, "ok", o.update("Contact", existing).outcomes())
	})
}

func TestScriptedFaults(t *testing.T) {
	o := start(t)
	strike := func(kind emulator.FaultKind) reply {
		defer o.Inject(emulator.Fault{Kind: kind})()
		return o.insert("Account", `"Name":"A"`)
	}
	assert.Equal(t, "UNABLE_TO_LOCK_ROW", strike(emulator.Lock).outcomes())
	wrapped := strike(emulator.Deadlock).results()[0].Errors[0]
	assert.Equal(t, "CANNOT_INSERT_UPDATE_ACTIVATE_ENTITY", wrapped.StatusCode)
	assert.Contains(t, wrapped.Message, "UNABLE_TO_LOCK_ROW, unable to obtain exclusive access")
	assert.Contains(t, strike(emulator.Throttle).body, "ConcurrentRequests")
	assert.Contains(t, strike(emulator.Quota).body, "TotalRequests")
	assert.Equal(t, 503, strike(emulator.ServerError).status)
	assert.Zero(t, o.Count("Account"))
}

func TestDailyQuota(t *testing.T) {
	o := listening(t, emulator.Config{DailyQuota: 2})
	assert.Contains(t, o.do("GET", "limits", "").body, `"DailyApiRequests":{"Max":2,"Remaining":1}`)
	assert.Equal(t, "api-usage=2/2", o.insert("Account", `"Name":"A"`).header.Get("Sforce-Limit-Info"))
	refused := o.insert("Account", `"Name":"B"`)
	assert.Equal(t, "403 REQUEST_LIMIT_EXCEEDED", refused.refusal())
	assert.Contains(t, refused.body, "TotalRequests Limit exceeded.")
	assert.Contains(t, o.do("GET", "/services/data/", "").body, `{"label":"Spring '26","url":"/services/data/v66.0","version":"66.0"}]`)
}

func TestOnlyLongRequestsCountAgainstConcurrency(t *testing.T) {
	bubble(t, emulator.Modelled, func(t *testing.T, o *org) {
		gate := o.HoldWrites()
		var held sync.WaitGroup
		for range 25 {
			held.Go(func() { o.insert("Account", `"Name":"A"`) })
		}
		time.Sleep(19 * time.Second)
		assert.Equal(t, 200, o.do("GET", "limits", "").status)
		time.Sleep(time.Second)
		assert.Contains(t, o.do("GET", "limits", "").body, "ConcurrentRequests")
		gate.Open()
		held.Wait()
		assert.Equal(t, 200, o.do("GET", "limits", "").status)
	})
}

func TestACollectionCostsTheSameWhetherOrNotItParses(t *testing.T) {
	bubble(t, emulator.Modelled, func(t *testing.T, o *org) {
		for _, member := range []string{`"Name":"A"`, `"Name":1`} {
			began := time.Now()
			o.insert("Account", slices.Repeat([]string{member}, 200)...)
			assert.Equal(t, 850*time.Millisecond, time.Since(began))
		}
	})
}
