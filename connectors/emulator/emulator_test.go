package emulator_test

import (
	"context"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

func start(t *testing.T, c emulator.Config) *emulator.Emulator {
	c.Provider = "Dynamics365"
	emu, err := emulator.New(c)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, emu.Close()) })
	return emu
}

// create inserts an account, and says what the client saw.
func create(ctx context.Context, emu *emulator.Emulator, transport http.RoundTripper) string {
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, emu.URL()+"/api/data/v9.2/accounts", strings.NewReader(`{}`))
	request.Header = http.Header{"Authorization": {"Bearer emulator"}, "Content-Type": {"application/json"}, "Prefer": {"return=representation"}}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return "no reply"
	}
	defer response.Body.Close()
	switch body, err := io.ReadAll(io.LimitReader(response.Body, 1<<20)); {
	case err != nil:
		return "broken body"
	case len(body) == 1<<20:
		return "endless body"
	case response.StatusCode == http.StatusCreated && !strings.HasSuffix(string(body), "}"):
		return "half a body"
	}
	return response.Status
}

func TestFaultsLookAlikeOverHTTPAndInMemory(t *testing.T) {
	emu := start(t, emulator.Config{})
	_, err := emu.Listen("127.0.0.1:0")
	require.NoError(t, err)
	for _, c := range []struct {
		kind    emulator.FaultKind
		seen    string
		written int
	}{
		{emulator.Throttle, "429 Too Many Requests", 0},
		{emulator.Quota, "429 Too Many Requests", 0},
		{emulator.ServerError, "503 Service Unavailable", 0},
		{emulator.Lock, "500 Internal Server Error", 0},
		{emulator.Reply, "200 OK", 0},
		{emulator.DropRequest, "no reply", 0},
		{emulator.DropReply, "no reply", 1},
		{emulator.CutReply, "broken body", 1},
		{emulator.HalfReply, "half a body", 1},
		{emulator.BadGateway, "502 Bad Gateway", 1},
		{emulator.EndlessReply, "endless body", 1},
	} {
		for _, transport := range []http.RoundTripper{&http.Transport{}, emu.Transport()} {
			before, remove := emu.Count("account"), emu.Inject(emulator.Fault{Kind: c.kind})
			require.Equal(t, c.seen, create(t.Context(), emu, transport), c.kind)
			require.Equal(t, c.written, emu.Count("account")-before, c.kind)
			remove()
		}
	}
}

func TestFaultsPickTheirRequests(t *testing.T) {
	emu := start(t, emulator.Config{})
	emu.Inject(emulator.Fault{Kind: emulator.Throttle, Nth: 1})
	emu.Inject(emulator.Fault{Kind: emulator.ServerError, Every: 2, Times: 2})
	emu.Inject(emulator.Fault{Kind: emulator.Hang, Match: func(r emulator.Request) bool { return r.Table == "contact" }})
	var statuses []int
	for i := range 6 {
		create(t.Context(), emu, emu.Transport())
		statuses = append(statuses, emu.Log()[i].Status)
	}
	require.Equal(t, []int{429, 503, 201, 503, 201, 201}, statuses)
	require.Equal(t, emulator.Counters{Requests: 6, Writes: 6, RowsSent: 6, RowsRead: 3, Throttles: 1, Faults: 3, Credits: 3,
		PeakConcurrency: 1, PeakWrites: 1, Calls: map[string]int{"Create": 6}}, emu.Counters())
}

func TestTheServiceWorksOnAfterTheClientHasGone(t *testing.T) {
	for kind, written := range map[emulator.FaultKind]int{emulator.Slow: 1, emulator.CommitLate: 1, emulator.Hang: 0} {
		synctest.Test(t, func(t *testing.T) {
			emu := start(t, emulator.Config{})
			emu.Inject(emulator.Fault{Kind: kind, Delay: time.Minute})
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			require.Equal(t, "no reply", create(ctx, emu, emu.Transport()))
			require.Zero(t, emu.Count("account"))
			<-time.After(time.Hour)
			require.Equal(t, written, emu.Count("account"), kind)
		})
	}
}

func TestCloseEndsEveryWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		emu := start(t, emulator.Config{Timing: emulator.Modelled})
		emu.Inject(emulator.Fault{Kind: emulator.Hang, Nth: 1})
		for i := range 3 { // one hangs, one works, one is at the gate
			if i == 2 {
				emu.HoldWrites()
			}
			go create(context.Background(), emu, emu.Transport())
			synctest.Wait()
		}
		require.NoError(t, emu.Close())
		require.Equal(t, "no reply", create(t.Context(), emu, emu.Transport()))
	})
}

func TestOwnTablesAndRecordsPersist(t *testing.T) {
	c := emulator.Config{DataFile: filepath.Join(t.TempDir(), "org.db")}
	emu := start(t, c)
	require.NoError(t, emu.AddTable(emulator.Table{Name: "acme_part", Columns: []emulator.Column{{Name: "acme_code", Type: emulator.Text, Unique: true}}}))
	require.NoError(t, emu.AddColumn("acme_part", emulator.Column{Name: "acme_size", Type: emulator.Picklist}))
	require.NoError(t, emu.AddChoice("acme_part", "acme_size", emulator.Choice{Value: "1", Label: "Small"}))
	require.ErrorContains(t, emu.AddColumn("acme_part", emulator.Column{Name: "acme_code", Type: emulator.Text}), "twice")
	require.ErrorContains(t, emu.AddColumn("acme_part", emulator.Column{Name: "acme_x", Type: emulator.Lookup, Targets: []string{"nowhere"}}), "not a table")
	ids, err := emu.Seed("acme_part", emulator.Record{"acme_code": "K"}, emulator.Record{})
	require.NoError(t, err)
	require.NoError(t, emu.Update("acme_part", ids[0], emulator.Record{"acme_size": "1"}))
	require.NoError(t, emu.Delete("acme_part", ids[1]))
	tables, records := emu.Tables(), emu.Records("acme_part")
	require.NoError(t, emu.Close())

	emu = start(t, c)
	require.Equal(t, tables, emu.Tables())
	_, err = emu.Seed("acme_part", emulator.Record{"acme_code": "L"}, emulator.Record{"acme_code": "k"})
	require.ErrorContains(t, err, "record 2: another record has the same acme_code")
	require.Equal(t, records, emu.Records("acme_part"))
	require.Equal(t, "1", records[0]["acme_size"])
}

func TestEveryProviderStarts(t *testing.T) {
	for _, provider := range emulator.Providers() {
		emu, err := emulator.New(emulator.Config{Provider: provider})
		require.NoError(t, err)
		require.Regexp(t, `^Provider=(?i:`+provider+`);.*;Settle Time=0\.5;$`, emu.DSN())
		_, err = emu.Listen(":0")
		require.ErrorContains(t, err, "loopback")
		require.NoError(t, emu.Close())
	}
}
