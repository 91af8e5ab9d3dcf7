package reliability_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/driver"
)

// The upsert logs in, fetches metadata, and reads, since a name is no key.
const upsertByName = "UPSERT INTO {table} ({name}) KEY ({name}) VALUES ('Acme')"

func TestUnusableRepliesAreErrors(t *testing.T) {
	faults := []emulator.Fault{
		{Kind: emulator.Reply, Body: "<html>Please log in</html>", Header: http.Header{"Content-Type": {"text/html"}}},
		{Kind: emulator.HalfReply}, {Kind: emulator.CutReply}, {Kind: emulator.BadGateway}, {Kind: emulator.Hang}, {Kind: emulator.EndlessReply},
	}
	for _, kind := range []emulator.RequestKind{emulator.Login, emulator.Metadata, emulator.Read} {
		for _, fault := range faults {
			t.Run(string(kind)+"/"+string(fault.Kind), func(t *testing.T) {
				eachProvider(t, func(t *testing.T, p provider) {
					if fault.Kind == emulator.EndlessReply && p.name != "salesforce" && !*long {
						t.Skip("each endless reply is 128 MiB; use -long")
					}
					o := newOrg(t, p, emulator.Instant)
					fault.Match = func(r emulator.Request) bool { return r.Kind == kind }
					o.Inject(fault)
					_, err := o.start("Max Batch Retries=0;").Exec(o.sql(upsertByName))
					require.Error(t, err)
					assert.NotContains(t, err.Error(), emulator.ClientSecret)
					o.requireAccounts()
				})
			})
		}
	}
}

func TestAnEndlessReplyToAWriteIsALostOne(t *testing.T) {
	bubble(t, "zoho", func(t *testing.T) {
		o := newOrg(t, providerNamed("zoho"), emulator.Instant)
		o.Inject(emulator.Fault{Kind: emulator.EndlessReply, Nth: 1})
		require.NoError(t, o.start("").load(t.Context(), o.inserts("Acme")))
		o.requireAccounts("Acme")
	})
}

// This test uses real connections, and a second server as the foreign host.
func TestNothingFollowsALinkToAForeignHost(t *testing.T) {
	var visits atomic.Int32
	foreign := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { visits.Add(1) }))
	defer foreign.Close()
	link := foreign.URL + "/services/data/v60.0/query/more"
	pages := map[string]string{
		"dynamics":   `{"value":[],"@odata.nextLink":"` + link + `"}`,
		"salesforce": `{"totalSize":1,"done":false,"records":[],"nextRecordsUrl":"` + link + `"}`,
	}
	for _, p := range providers {
		faults := map[string]emulator.Fault{}
		for _, kind := range []emulator.RequestKind{emulator.Login, emulator.Metadata, emulator.Read, emulator.Write} {
			faults["redirect of "+string(kind)] = emulator.Fault{
				Kind: emulator.Reply, Status: http.StatusTemporaryRedirect, Header: http.Header{"Location": {link}},
				Match: func(r emulator.Request) bool { return r.Kind == kind },
			}
		}
		for prefix, page := range pages {
			if strings.HasPrefix(p.name, prefix) {
				faults["paging link"] = emulator.Fault{Kind: emulator.Reply, Body: page, Match: func(r emulator.Request) bool { return r.Kind == emulator.Read }}
			}
		}
		for what, fault := range faults {
			t.Run(p.name+"/"+what, func(t *testing.T) {
				emu, err := emulator.New(emulator.Config{Provider: p.name})
				require.NoError(t, err)
				defer emu.Close()
				_, err = emu.Listen("127.0.0.1:0")
				require.NoError(t, err)
				emu.Inject(fault)
				cfg, err := driver.ParseDSN(emu.DSN() + "Max Batch Retries=0;")
				require.NoError(t, err)
				client, err := driver.NewClient(cfg)
				require.NoError(t, err)
				defer client.Close()
				session := client.NewSession(driver.SessionOptions{})
				defer session.Close()

				_, err = session.Exec(t.Context(), (&org{provider: p}).sql(upsertByName))
				require.Error(t, err)
				require.NotZero(t, emu.Counters().Faults)
				require.Zero(t, visits.Load())
			})
		}
	}
}

// A trigger's message may quote the session's token.
func TestATokenInARowsErrorIsHidden(t *testing.T) {
	for _, provider := range providers {
		for _, method := range provider.methods {
			bubble(t, provider.name+"/"+method, func(t *testing.T) {
				o := newOrg(t, provider, emulator.Instant)
				var token atomic.Value
				o.through = func(next http.RoundTripper) http.RoundTripper {
					return roundTripper(func(r *http.Request) (*http.Response, error) {
						if _, sent, ok := strings.Cut(r.Header.Get("Authorization"), " "); ok {
							token.Store(sent)
						}
						return next.RoundTrip(r)
					})
				}
				o.Validate(o.tables[accounts].name, func(r emulator.Record) error {
					if r[o.tables[accounts].columns[key]] == "k2" {
						return fmt.Errorf("session %s is not allowed", token.Load())
					}
					return nil
				})
				p := o.start("Bulk Method=" + method + ";")
				require.Error(t, p.load(t.Context(), o.upserts(3, "x")))
				rejected := p.take()[1]
				require.Equal(t, bulkexec.Rejected, rejected.Status)
				assert.NotContains(t, rejected.String(), token.Load())
			})
		}
	}
}
