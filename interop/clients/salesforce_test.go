package clients

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"testing"

	"github.com/k-capehart/go-salesforce/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

func TestJsforce(t *testing.T) {
	t.Parallel()
	emu := listen(t, emulator.Config{Provider: "salesforce"})
	assert.Contains(t, runNode(t, "jsforce.cjs", "URL="+emu.URL()), "done")
	assert.Equal(t, []int{1, 2100}, []int{emu.Count("Account"), emu.Count("Contact")})
	assert.Subset(t, emu.Counters().Calls, map[string]int{"token": 2, "upsert": 1, "uploadJob": 1, "queryMore": 1})
}

func goSalesforce(t *testing.T, emu *emulator.Emulator, creds salesforce.Creds) *salesforce.Salesforce {
	t.Helper()
	creds.Domain = emu.URL()
	client, err := salesforce.Init(creds, salesforce.WithRoundTripper(http.DefaultTransport))
	require.NoError(t, err)
	return client
}

func TestGoSalesforceLogsIn(t *testing.T) {
	t.Parallel()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	emu := listen(t, emulator.Config{Provider: "salesforce", Certificate: &x509.Certificate{PublicKey: key.Public()}})
	for _, creds := range []salesforce.Creds{
		{AccessToken: emulator.AccessToken},
		{ConsumerKey: emulator.ClientID, ConsumerSecret: emulator.ClientSecret},
		{ConsumerKey: emulator.ClientID, Username: emulator.User, ConsumerRSAPem: string(keyPEM)},
	} {
		client := goSalesforce(t, emu, creds)
		emu.ExpireTokens()
		var orgs []struct{ Name string }
		require.NoError(t, client.Query("SELECT Name FROM Organization", &orgs))
		assert.Len(t, orgs, 1)
	}
	assert.Equal(t, 4, emu.Counters().Logins, "each of the two flows logs in again after a 401")
}

type row = map[string]any

func TestGoSalesforceWrites(t *testing.T) {
	t.Parallel()
	emu := listen(t, emulator.Config{Provider: "salesforce"})
	client := goSalesforce(t, emu, salesforce.Creds{AccessToken: emulator.AccessToken})
	succeeded := func(results salesforce.SalesforceResults, err error) (ok []bool) {
		t.Helper()
		require.NoError(t, err)
		for _, r := range results.Results {
			ok = append(ok, r.Success)
		}
		return ok
	}
	const key, name = "External_Id__c", `O'Brien & "Søn", Ltd`

	one, err := client.InsertOne("Account", row{"Name": "One", key: "1"})
	require.NoError(t, err)
	require.NoError(t, client.UpdateOne("Account", row{"Id": one.Id, "Site": "Oslo"}))
	assert.Equal(t, []bool{true, false}, succeeded(client.InsertCollection("Account", []row{{"Name": name, key: "2"}, {key: "no name"}}, 200)))
	assert.Equal(t, []bool{true, true}, succeeded(client.UpsertCollection("Account", key, []row{{key: "2", "Site": "Rome"}, {key: "3", "Name": "Three"}}, 200)))
	assert.Equal(t, []bool{true, false}, succeeded(client.UpsertComposite("Account", key, []row{{key: "4", "Name": "Four"}, {key: "5"}}, 1, false)))
	assert.Equal(t, []bool{true}, succeeded(client.DeleteCollection("Account", []row{{"Id": one.Id}}, 200)))
	assert.Equal(t, []bool{true}, succeeded(client.DeleteComposite("Account", []row{{"Id": emu.Find("Account", key, "4")[0]["Id"]}}, 200, false)))

	jobs, err := client.UpsertBulk("Account", key, []row{{key: "3", "NumberOfEmployees": 12}, {key: "2", "NumberOfEmployees": "many"}}, 100, true)
	require.NoError(t, err)
	job, err := client.GetJobResults(jobs[0])
	require.NoError(t, err)
	require.Equal(t, []int{1, 1}, []int{len(job.SuccessfulRecords), len(job.FailedRecords)})
	assert.Contains(t, job.FailedRecords[0]["sf__Error"], "INVALID_FIELD")

	type account struct {
		Name, Site        string
		NumberOfEmployees int
	}
	var accounts []account
	require.NoError(t, client.Query("SELECT Name, Site, NumberOfEmployees FROM Account ORDER BY Name", &accounts))
	assert.Equal(t, []account{{name, "Rome", 0}, {"Three", "", 12}}, accounts)

	pages, err := client.QueryBulkIterator("SELECT Name, Site FROM Account")
	require.NoError(t, err)
	require.True(t, pages.Next())
	require.NoError(t, pages.Decode(&accounts))
	assert.ElementsMatch(t, []account{{Name: name, Site: "Rome"}, {Name: "Three"}}, accounts)
}
