package dynamics_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/emulator"
)

func TestEveryLogin(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	require.NoError(t, err)
	cert, err := x509.ParseCertificate(der)
	require.NoError(t, err)
	both := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})) +
		string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))

	for name, cfg := range map[string]connectors.Config{
		"dynamics365 secret":      {ClientID: emulator.ClientID, ClientSecret: emulator.ClientSecret},
		"dynamics365 certificate": {ClientID: emulator.ClientID, Certificate: both},
		"dynamics365 refresh":     {ClientID: emulator.ClientID, ClientSecret: emulator.ClientSecret, RefreshToken: emulator.RefreshToken},
		"dynamicscrm AD FS":       {ClientID: emulator.ClientID, User: emulator.User, Password: emulator.Password},
		"dynamicscrm NTLM":        {User: emulator.User, Password: emulator.Password},
	} {
		t.Run(name, func(t *testing.T) {
			provider, _, _ := strings.Cut(name, " ")
			emu := startEmulator(t, emulator.Config{Provider: provider, Certificate: cert})
			_, err := emu.Listen("127.0.0.1:0")
			require.NoError(t, err)
			o := connect(t, emu, provider, cfg)
			account := o.describe("account")
			emu.ExpireTokens()
			insert := func() error {
				_, err := o.Send(t.Context(), &connectors.Request{Table: account, Rows: []connectors.Row{{ID: account.NewID(), Fields: fields(account, "name", "A")}}})
				return err
			}
			var wg sync.WaitGroup
			for range 8 {
				wg.Go(func() { assert.NoError(t, insert()) })
			}
			wg.Wait()
			assert.Equal(t, 8, emu.Count("account"))

			o = connect(t, emu, provider, cfg)
			if cfg.RefreshToken == "" { // which may have been rotated
				emu.Inject(emulator.Fault{Kind: emulator.DropReply})
				account = o.describe("account")
				assert.True(t, faultOf(t, insert()).InDoubt())
				assert.Equal(t, 9, emu.Count("account"))
			}

			if cfg.ClientID != "" {
				cfg.ClientID = "another-app"
			} else {
				cfg.Password = "another-password"
			}
			_, err = connect(t, emu, provider, cfg).Org(t.Context())
			assert.Equal(t, connectors.Denied, faultOf(t, err).Kind)
			assert.ErrorContains(t, err, "cannot log in")
		})
	}
}

func TestEveryColumnTypeRoundTrips(t *testing.T) {
	eachMethod(t, func(t *testing.T, o org, kind connectors.MethodKind) {
		sample := o.describe("new_sample")
		choices := sample.Column("new_choices").Options
		two := []string{choices[0].Value, choices[1].Value}
		slices.Sort(two)
		pairs := []string{
			"new_name", `044 'é"\😀`, "new_memo", "a\r\n--b", "new_integer", "115056052", "new_bigint", "9007199254740993",
			"new_decimal", "-0.01", "new_double", "1.5", "new_money", "922337203685.47", "new_boolean", "true",
			"new_choice", sample.Column("new_choice").Options[1].Value, "new_choices", strings.Join(two, ";"),
			"new_date", "2025-03-09", "new_datetime", "2025-03-09T14:05:00Z", "new_wallclock", "2025-03-09T09:00:00", "new_guid", id3,
			"new_regionid", o.seed("new_region", emulator.Record{"new_name": "North"})[0],
			"new_customerid", o.seed("contact", emulator.Record{"lastname": "Lee"})[0],
		}
		set := fields(sample, pairs...)
		customer := &set[len(set)-1]
		customer.Target = &customer.Column.Targets[slices.IndexFunc(customer.Column.Targets, func(t connectors.Target) bool { return t.Table == "contact" })]
		var names []string
		var want []connectors.Value
		var cleared []connectors.Field
		for _, f := range set {
			names, want, cleared = append(names, f.Column.Name), append(want, f.Value), append(cleared, connectors.Field{Column: f.Column})
		}

		id := sample.NewID()
		o.write(kind, sample, connectors.Insert, id, set)
		assert.Equal(t, want, o.read(sample, id, names...))
		for _, f := range set {
			for _, values := range [][]connectors.Value{{f.Value}, {f.Value, f.Value}} {
				page, err := o.Read(t.Context(), &connectors.Query{Table: sample, Filter: []connectors.Cond{{Column: f.Column, Values: values}}}, "")
				require.NoError(t, err, f.Column.Name)
				assert.Len(t, page.Records, 1, f.Column.Name)
			}
		}
		o.write(kind, sample, connectors.Update, id, cleared)
		assert.Equal(t, make([]connectors.Value, len(names)), o.read(sample, id, names...))
		o.write(kind, sample, connectors.Delete, id, nil)
		assert.Zero(t, o.emu.Count("new_sample"))
	})
}

func TestUpsertOfANewKeyMakesOneRecord(t *testing.T) {
	eachMethod(t, func(t *testing.T, o org, kind connectors.MethodKind) {
		account := o.describe("account")
		req := connectors.Request{Table: account, Op: connectors.Upsert, Key: account.Key(account.Column("accountnumber"))}
		for _, name := range []string{"first", "second"} {
			row := connectors.Row{Key: []connectors.Value{`O'B, é (x="1")`}, Fields: fields(account, "name", name)}
			require.True(t, o.Addresses(account, req.Op, req.Key, row))
			require.Equal(t, connectors.Result{State: connectors.Applied}, o.send(kind, req, row))
		}
		records := o.emu.Records("account")
		require.Len(t, records, 1)
		assert.Equal(t, []string{`O'B, é (x="1")`, "second"}, []string{records[0]["accountnumber"], records[0]["name"]})
	})
}

func TestStatesOwnersAndCreationDates(t *testing.T) {
	eachMethod(t, func(t *testing.T, o org, kind connectors.MethodKind) {
		contact := o.describe("contact")
		id, team := contact.NewID(), o.seed("team", emulator.Record{"name": "East"})[0]
		set := fields(contact, "ownerid", team, "lastname", "Lee", "statecode", "1", "overriddencreatedon", "2019-05-01T08:00:00Z")
		set[0].Target = &set[0].Column.Targets[1]
		o.write(kind, contact, connectors.Insert, id, set)
		assert.Equal(t, []connectors.Value{"1", "2", "2019-05-01T08:00:00Z", connectors.Value(team)}, o.read(contact, id, "statecode", "statuscode", "createdon", "ownerid"))

		deal := o.describe("opportunity")
		id, op := deal.NewID(), connectors.Insert
		for _, status := range []string{"3", "3", "5", "4", "2"} {
			o.write(kind, deal, op, id, fields(deal, "name", "Deal", "statuscode", status, "actualvalue", "9.5", "actualclosedate", "2024-12-31"))
			assert.Equal(t, []connectors.Value{connectors.Value(status), "9.5", "2024-12-31"}, o.read(deal, id, "statuscode", "actualvalue", "actualclosedate"))
			op = connectors.Upsert
		}
	})
}

func TestAMissingRecordIsToldFromAMissingParent(t *testing.T) {
	eachMethod(t, func(t *testing.T, o org, kind connectors.MethodKind) {
		account := o.describe("account")
		id := o.seed("account", emulator.Record{"name": "A"})[0]
		fault := func(op connectors.Op, id string, pairs ...string) *connectors.Fault {
			result := o.send(kind, connectors.Request{Table: account, Op: op}, connectors.Row{ID: id, Fields: fields(account, pairs...)})
			require.Equal(t, connectors.Refused, result.State)
			return result.Fault
		}
		assert.Equal(t, connectors.NotFound, fault(connectors.Update, id1, "parentaccountid", id).Kind)
		assert.Equal(t, connectors.NotFound, fault(connectors.Delete, id1).Kind)
		assert.Equal(t, connectors.Duplicate, fault(connectors.Insert, id, "name", "B").Kind)
		orphan := fault(connectors.Update, id, "parentaccountid", id1)
		assert.Equal(t, []any{connectors.Invalid, "parentaccountid"}, []any{orphan.Kind, orphan.Column})
		assert.Equal(t, "address1_county", fault(connectors.Update, id, "name", "A", "address1_county", strings.Repeat("x", 51)).Column)
	})
}

func TestCatalogueAndPaging(t *testing.T) {
	emu := startEmulator(t, emulator.Config{Provider: "dynamics365"})
	o := connect(t, emu, "dynamics365", connectors.Config{AccessToken: emulator.AccessToken, Transport: emu.Transport()})
	names, err := o.Tables(t.Context())
	require.NoError(t, err)
	require.Contains(t, names, connectors.TableName{Name: "account", Label: "Account"})
	for _, name := range names {
		assert.Equal(t, name.Name == "new_reading", o.describe(name.Name).Unwritable != "", name.Name)
	}
	_, err = o.Describe(t.Context(), "acount")
	assert.Equal(t, connectors.NotFound, faultOf(t, err).Kind)
	limits, err := o.Limits(t.Context())
	require.NoError(t, err)
	assert.Contains(t, limits, connectors.Limit{Name: "advised requests at once", Max: 48, Remaining: -1})

	account := o.describe("account")
	want := o.seed("account", slices.Repeat([]emulator.Record{{"name": "50% & more"}}, 7)...)
	q := &connectors.Query{Table: account, Limit: 3, Filter: []connectors.Cond{
		{Column: account.Column("name"), Op: connectors.HasPrefix, Values: []connectors.Value{"50% &"}},
		{Column: account.Column("fax"), Op: connectors.IsNull},
	}}
	var got []string
	for cursor, pages := "", 0; pages == 0 || cursor != ""; pages++ {
		page, err := o.Read(t.Context(), q, cursor)
		require.NoError(t, err)
		require.LessOrEqual(t, len(page.Records), 3)
		for _, r := range page.Records {
			got = append(got, r.ID)
		}
		cursor = page.Next
	}
	assert.ElementsMatch(t, want, got)
}
