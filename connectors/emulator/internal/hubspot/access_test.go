package hubspot_test

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/connectors/emulator/internal/jsontest"
)

func startModelled(t *testing.T) jsontest.Client {
	return jsontest.Start(t, emulator.Config{Provider: "hubspot", Timing: emulator.Modelled}, "Bearer emulator")
}

func TestLogin(t *testing.T) {
	c := start(t)
	login := func(refreshToken string) jsontest.Reply {
		return c.With("Content-Type", "application/x-www-form-urlencoded").Post("/oauth/2026-09/token",
			"grant_type=refresh_token&client_id=%s&client_secret=%s&refresh_token=%s", emulator.ClientID, emulator.ClientSecret, refreshToken)
	}
	assert.Equal(t, "BAD_REFRESH_TOKEN", login("dead").At("status"))
	user := c.With("Authorization", "Bearer "+login(emulator.RefreshToken).At("access_token"))
	r := user.Get("/crm/owners/2026-09?email=SALES@example.com")
	assert.Equal(t, "71002", r.At("results.*.id"))
	assert.Empty(t, r.Header.Get("X-HubSpot-RateLimit-Daily"))
	c.ExpireTokens()
	assert.Equal(t, "EXPIRED_AUTHENTICATION", user.Get(contacts).At("category"))
	assert.Equal(t, "INVALID_AUTHENTICATION", c.With("Authorization", "emulator").Get(contacts).At("category"))
}

func TestRateWindows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startModelled(t)
		var calls sync.WaitGroup
		for range 99 {
			calls.Go(func() { c.Get(contacts) })
		}
		calls.Wait()
		assert.Equal(t, "0", c.Get(contacts).Header.Get("X-HubSpot-RateLimit-Remaining"))
		assert.Equal(t, "TEN_SECONDLY_ROLLING", c.Get(contacts).At("policyName"))

		for range 5 {
			r := c.Post(contacts+"/search", `{}`)
			assert.Equal(t, 200, r.Status)
			assert.Empty(t, r.Header.Get("X-HubSpot-RateLimit-Max"))
		}
		assert.Equal(t, "SECONDLY", c.Post(contacts+"/search", `{}`).At("policyName"))

		time.Sleep(10 * time.Second)
		began := time.Now()
		r := c.Post(contacts+"/batch/create", `{"inputs":[%s]}`, jsontest.Repeat(100, `{"properties":{"lastname":"%d"}}`))
		assert.Equal(t, 600*time.Millisecond, time.Since(began))
		assert.Equal(t, "249894", r.Header.Get("X-HubSpot-RateLimit-Daily-Remaining"))
	})
}

func TestQuotaAndLocks(t *testing.T) {
	c := jsontest.Start(t, emulator.Config{Provider: "hubspot", DailyQuota: 1}, "Bearer emulator")
	c.Inject(emulator.Fault{Kind: emulator.Lock})
	assert.Equal(t, 423, c.Post(contacts, `{"properties":{}}`).Status)
	assert.Zero(t, c.Count("contacts"))
	assert.Equal(t, "DAILY", c.Get(contacts).At("policyName"))
}
