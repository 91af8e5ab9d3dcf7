package main_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type jobState struct {
	ID, State         string
	Processed, Failed int
}

func (u *user) job(status int, args ...string) jobState {
	u.Helper()
	out, _ := u.run(status, append(append([]string{"job"}, args...), "--format", "json")...)
	var jobs []jobState
	require.NoError(u, json.Unmarshal([]byte(out), &jobs), out)
	require.Len(u, jobs, 1)
	return jobs[0]
}

func TestJobWritesAndSavesItsRows(t *testing.T) {
	u := newUser(t, "salesforce")
	u.write("a.csv", "\ufeffExternal_Id__c;Name\r", "1;=SUM(A1)\r", "2;\"a;\"\"b\"\"\"\r", "3;\r")
	create := []string{"create", "--object", "Account", "--action", "upsert", "--external-id-field", "External_Id__c", "--file", "a.csv"}
	job := u.job(3, append(create, "--line-ending", "CRLF", "--succeeded", "ok.csv", "--failed", "bad.csv", "--unprocessed", "rest.csv")...)
	assert.Equal(t, jobState{job.ID, "JobComplete", 3, 1}, job)
	assert.Equal(t, []string{"=SUM(A1)", `a;"b"`}, u.column("Account", "Name"))
	assert.Contains(t, u.read("ok.csv"), `;"'=SUM(A1)"`+"\r\n")
	assert.Contains(t, u.read("bad.csv"), "REQUIRED_FIELD_MISSING")
	assert.Contains(t, u.read("rest.csv"), "External_Id__c")

	assert.Equal(t, job, u.job(0, "status", job.ID))
	out, _ := u.run(3, "job", "results", job.ID)
	assert.Equal(t, u.read("bad.csv"), out)

	before := u.org.Counters().Writes
	require.Positive(t, before)
	for want, flags := range map[string][]string{
		"exists already": {"--failed", "a.csv"}, "is a semicolon": {"--column-delimiter", "COMMA", "--failed", "new.csv"},
	} {
		_, said := u.run(1, append(append([]string{"job"}, create...), flags...)...)
		assert.Contains(t, said, want)
	}
	assert.Equal(t, before, u.org.Counters().Writes)
	assert.NoFileExists(t, filepath.Join(u.folder, "new.csv"))
}

func TestJobTakesFilesAsPeopleSaveThem(t *testing.T) {
	u := newUser(t, "salesforce")
	create := []string{"create", "--object", "Account", "--action", "upsert", "--external-id-field", "External_Id__c", "--file", "-", "--wait"}
	for _, text := range []string{
		"Accounts, 2026\n\n External_Id__c , name ,\r\n1, \"Acme, Inc\",\n,,\n  \r2,\"Zo\u00eb\r\nLtd\",\n",
		"External_Id__c^Name\n1^Acme, Inc\n2^\"Zo\u00eb\r\nLtd\"",
		"\"sf__Id\",\"sf__Error\",External_Id__c,Name\n\"\",\"X:y\",1,\"Acme, Inc\"\n,,2,\"Zo\u00eb\r\nLtd\"\n",
	} {
		u.stdin = text
		assert.Equal(t, 2, u.job(0, create...).Processed)
		assert.ElementsMatch(t, []string{"Acme, Inc", "Zo\u00eb\r\nLtd"}, u.column("Account", "Name"))
	}
	for text, want := range map[string]string{
		"External_Id__c,Name\n3,Acme\n4,Acme, Inc\n":                     "line 3: the row has 3 cells",
		"External_Id__c,,Name\n3,x,Acme\n":                               "line 2 has a value in column 2",
		"External_Id__c,Name\n3,Zo\xeb\n":                                "--encoding",
		"External_Id__c;Name;AnnualRevenue\n3;A;25.000\n4;B;1.200.000\n": "line 3: AnnualRevenue has both",
		"External_Id__c,Name\n":                                          "no row",
		"External_Id__c,Nane\n3,Acme\n":                                  "Field name not found : Nane",
	} {
		u.stdin = text
		_, said := u.run(1, append([]string{"job"}, create...)...)
		assert.Contains(t, said, want)
	}
	assert.Equal(t, 2, u.org.Count("Account"))
}

func TestQueriedRowsLoadBackUnchanged(t *testing.T) {
	u := newUser(t, "salesforce")
	u.run(0, "-c", "INSERT INTO Account (Name, Phone) VALUES ('''=x', '+1 555')")
	u.job(0, "create", "--action", "query", "--query", "SELECT Name, Phone FROM Account", "--column-delimiter", "pipe", "--rows", "rows.csv")
	assert.Equal(t, "\"Name\"|\"Phone\"\n\"''=x\"|\"'+1 555\"\n", u.read("rows.csv"))

	u.stdin = u.read("rows.csv")
	require.NoError(t, u.org.Delete("Account", u.column("Account", "Id")[0]))
	job := u.job(0, "create", "--object", "Account", "--action", "insert", "--file", "-")
	assert.Equal(t, "JobComplete", u.job(0, "status", "--wait", job.ID).State)
	assert.Equal(t, []string{"+1 555"}, u.column("Account", "Phone"))
	assert.Equal(t, []string{"'=x"}, u.column("Account", "Name"))
}

func TestAbortedJobKeepsItsUnprocessedRows(t *testing.T) {
	u := newUser(t, "salesforce")
	u.write("a.csv", "Name", "Acme")
	gate := u.org.HoldWrites() // One write uploads the file, and the next starts the job.
	create := u.command("job", "create", "--object", "Account", "--action", "insert", "--file", "a.csv")
	require.NoError(t, create.Start())
	require.NoError(t, gate.Wait(t.Context(), 1))
	gate.Release(1)
	require.NoError(t, gate.Wait(t.Context(), 1))
	job := u.job(0, "abort", regexp.MustCompile(`750\w{15}`).FindString(fmt.Sprint(u.org.Log())))
	assert.Equal(t, "Aborted", job.State)
	gate.Open()
	require.NoError(t, create.Wait())
	u.job(1, "results", job.ID, "--unprocessed", "rest.csv")
	assert.Contains(t, u.read("rest.csv"), "Acme")

	_, said := u.run(1, "job", "status", "750000000000000AAA")
	assert.Contains(t, said, "no job")
	_, said = u.run(1, "--emulator", "zoho", "job", "status", job.ID)
	assert.Contains(t, said, "does not run a file as a job")
}
