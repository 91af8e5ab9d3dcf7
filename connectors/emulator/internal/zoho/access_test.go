package zoho_test

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/connectors/emulator/internal/jsontest"
)

const refresh = "grant_type=refresh_token&refresh_token=" + emulator.RefreshToken

func startModelled(t *testing.T) jsontest.Client {
	return jsontest.Start(t, emulator.Config{Provider: "zoho", Timing: emulator.Modelled}, authorization)
}

func login(c jsontest.Client, grant string) jsontest.Reply {
	return c.With("Content-Type", "application/x-www-form-urlencoded").
		Post("/oauth/v2/token", "client_id=%s&client_secret=%s&%s", emulator.ClientID, emulator.ClientSecret, grant)
}

func insert(c jsontest.Client, n int) jsontest.Reply {
	return c.Post(leads, `{"data":[%s]}`, jsontest.Repeat(n, `{"Last_Name":"%d"}`))
}

func TestLogin(t *testing.T) {
	c := start(t)
	dead := login(c, refresh+"x")
	assert.Equal(t, 200, dead.Status)
	assert.Equal(t, "invalid_code", dead.At("error"))
	const own = "grant_type=client_credentials&scope=ZohoCRM.modules.ALL"
	assert.Equal(t, "missing_org_info", login(c, own).At("error"))

	token := login(c, own+"&soid=ZohoCRM."+c.Get("/crm/v8/org").At("org.0.zgid")).At("access_token")
	assert.Equal(t, "AUTHENTICATION_FAILURE", c.With("Authorization", "Bearer "+token).Get("/crm/v8/users").At("code"))
	user := c.With("Authorization", "Zoho-oauthtoken "+token)
	for range 14 {
		login(c, refresh)
	}
	assert.Equal(t, emulator.User, user.Get("/crm/v8/users?type=CurrentUser").At("users.*.email"))
	login(c, refresh)
	assert.Equal(t, "INVALID_TOKEN", user.Get("/crm/v8/users").At("code"), "the sixteenth token evicts the first")
}

func TestLoginThrottleAndCost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startModelled(t)
		for range 10 {
			assert.Equal(t, c.URL(), login(c, refresh).At("api_domain"))
		}
		assert.Equal(t, "Access Denied", login(c, refresh).At("error"))
		time.Sleep(10 * time.Minute)
		assert.NotEmpty(t, login(c, refresh).At("access_token"))

		began := time.Now()
		insert(c, 100)
		assert.Equal(t, 800*time.Millisecond, time.Since(began))
	})
}

func TestCredits(t *testing.T) {
	c := jsontest.Start(t, emulator.Config{Provider: "zoho", DailyQuota: 24}, authorization)
	const left = "X-API-CREDITS-REMAINING"
	assert.Empty(t, insert(c, 100).Header.Get(left))
	assert.Equal(t, "12", insert(c, 11).Header.Get(left))
	assert.Equal(t, "9", query(c, "select Email from Leads where id = 1 limit 1001").Header.Get(left))
	r := insert(c, 91)
	assert.Equal(t, 429, r.Status)
	assert.Contains(t, string(r.Body), "past 24 hours")
	assert.Equal(t, 111, c.Count("Leads"))
	assert.Equal(t, 15, c.Counters().Credits)
}

func TestTwentyCallsAtOnceTenOfThemHeavy(t *testing.T) {
	c := start(t)
	gate := c.HoldWrites()
	var calls sync.WaitGroup
	hold := func(rows, total int) {
		for range 10 {
			calls.Go(func() { insert(c, rows) })
		}
		require.NoError(t, gate.Wait(t.Context(), total))
	}
	hold(11, 10)
	assert.Contains(t, insert(c, 11).At("message"), "concurrent")
	assert.Equal(t, 429, query(c, "select Email from Leads where id = 1").Status)
	assert.Equal(t, 200, c.Get("/crm/v8/settings/modules").Status)
	hold(10, 20)
	assert.Equal(t, 429, c.Get("/crm/v8/settings/modules").Status)
	gate.Open()
	calls.Wait()
	assert.Equal(t, 210, c.Count("Leads"))
	assert.Equal(t, 201, insert(c, 11).Status)
}
