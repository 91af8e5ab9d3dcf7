package salesforce_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

type page struct {
	TotalSize      int
	Done           bool
	NextRecordsURL string
	Records        []struct{ ID, Name string }
}

func TestFiltersAndOrder(t *testing.T) {
	o := start(t)
	account := o.seed("Account", emulator.Record{"Name": "Parent"})[0]
	ids := o.seed("Sample__c",
		emulator.Record{"Name": "a", "Text__c": `O'Ünï\`, "Number__c": "10", "Code__c": "K", "Account__c": account, "Checkbox__c": "true"},
		emulator.Record{"Name": "b", "Text__c": "50%_off", "Number__c": "9.5", "Code__c": "k", "Date_Time__c": "2026-03-09T12:00:00Z"},
		emulator.Record{"Name": "c", "Date__c": "2026-03-09", "Multi_Picklist__c": "red;blue"})
	for clause, want := range map[string]string{
		`WHERE text__c = 'o\'ün\u00ef\\'`:                           "a",
		`WHERE Code__c IN ('k', 'z')`:                               "b",
		`WHERE Text__c = null`:                                      "c",
		`WHERE Text__c != '50%_off'`:                                "ac",
		`WHERE Text__c NOT IN ('50%_off') AND Text__c != null`:      "a",
		`WHERE Text__c LIKE '__\%\_O%'`:                             "b",
		`WHERE Text__c LIKE '%\\'`:                                  "a",
		`WHERE (NOT Text__c LIKE '5%') AND (Name='c' OR Name='b')`:  "c",
		`WHERE Name = 'c' OR Number__c > 9.75`:                      "ac",
		`WHERE Number__c = 10.0`:                                    "a",
		`WHERE Checkbox__c = null`:                                  "bc",
		`WHERE Date__c <= 2026-03-09`:                               "c",
		`WHERE Date_Time__c = 2026-03-09T14:00:00+02:00`:            "b",
		`WHERE Date_Time__c < 2026-03-09T12:00:00.001Z`:             "b",
		`WHERE Multi_Picklist__c INCLUDES ('blue;red')`:             "c",
		`WHERE Account__r.Name = 'parent'`:                          "a",
		`WHERE Account__r.Owner.Alias = null`:                       "bc",
		`WHERE Owner.Type = 'User' AND Id > '` + ids[1] + `'`:       "c",
		`WHERE Id >= '` + ids[1][:15] + `' ORDER BY Id DESC`:        "cb",
		`WHERE Id IN ('` + ids[2] + `','` + ids[0] + `') LIMIT 1`:   "a",
		`ORDER BY Number__c`:                                        "cba",
		`ORDER BY Number__c DESC NULLS LAST, Name LIMIT 2 OFFSET 1`: "bc",
		`LIMIT 0`: "",
	} {
		var names string
		for _, r := range decode[page](o.query("select Name from sample__c " + clause)).Records {
			names += r.Name
		}
		assert.Equal(t, want, names, clause)
	}
	assert.JSONEq(t, `{"totalSize":2,"done":true,"records":[]}`, o.query("SELECT COUNT() FROM Sample__c WHERE Number__c > 0").body)
	nested := o.query("SELECT account__r.name, Account__r.Site FROM Sample__c").body
	assert.Contains(t, nested, `"Account__r":{"attributes":{"type":"Account","url":"`+root+`sobjects/Account/`+account+`"},"Name":"Parent","Site":null}`)
	assert.Contains(t, nested, `"Account__r":null`)
}

func TestBadQueries(t *testing.T) {
	o := start(t)
	const where = "SELECT Id FROM Contact WHERE "
	for soql, code := range map[string]string{
		"":                                          "MALFORMED_QUERY",
		"SELECT * FROM Contact":                     "MALFORMED_QUERY",
		"SELECT FIELDS(ALL) FROM Contact":           "MALFORMED_QUERY",
		"SELECT Id, id FROM Contact":                "INVALID_FIELD",
		"SELECT Nope FROM Contact":                  "INVALID_FIELD",
		"SELECT Owner.External_Id__c FROM Lead":     "INVALID_FIELD",
		"SELECT Id FROM Setup":                      "INVALID_TYPE",
		"SELECT Id FROM Contact OFFSET 2001":        "NUMBER_OUTSIDE_VALID_RANGE",
		where + `Title = 'O''Neil'`:                 "MALFORMED_QUERY",
		where + `Title = 'a\%'`:                     "MALFORMED_QUERY",
		where + "Title = 'a\nb'":                    "MALFORMED_QUERY",
		where + "Title IN ()":                       "MALFORMED_QUERY",
		where + "Title IS NULL":                     "MALFORMED_QUERY",
		where + "Title='a' AND Fax='b' OR Fax='c'":  "MALFORMED_QUERY",
		where + "Title='a' AND NOT Fax='b'":         "MALFORMED_QUERY",
		where + "Description = 'a'":                 "INVALID_FIELD",
		where + "Title = 5":                         "INVALID_FIELD",
		where + "Birthdate = '2026-03-09'":          "INVALID_FIELD",
		where + "CreatedDate > 2026-03-09":          "INVALID_FIELD",
		where + "Id = 'abc'":                        "INVALID_QUERY_FILTER_OPERATOR",
		where + strings.Repeat("(", 500) + "Id = 1": "QUERY_TOO_COMPLICATED",
	} {
		assert.Equal(t, "400 "+code, o.query(soql).refusal(), soql)
	}
	assert.Equal(t, 414, o.query(where+strings.Repeat(" ", 16384)).status)
	assert.Equal(t, 431, o.query(where+strings.Repeat(" ", 16300)).status)
}

func (o *org) seedAccounts(n int) []string {
	return o.seed("Account", numbered(n, func(i int) emulator.Record {
		return emulator.Record{"Name": fmt.Sprint("Account ", i), "External_Id__c": fmt.Sprint("k", i)}
	})...)
}

func (o *org) readAll(soql string) (ids []string, pages int) {
	for p := decode[page](o.query(soql)); ; p = decode[page](o.do("GET", p.NextRecordsURL, "")) {
		for _, r := range p.Records {
			ids = append(ids, r.ID)
		}
		if pages++; p.Done {
			require.Len(o.t, ids, p.TotalSize)
			return ids, pages
		}
	}
}

func TestPaging(t *testing.T) {
	o := start(t)
	seeded := o.seedAccounts(2100)
	ids, pages := o.readAll("SELECT Id FROM Account WHERE Name != 'Account 0'")
	assert.Equal(t, seeded[1:], ids)
	assert.Equal(t, 2, pages)
	assert.Len(t, decode[page](o.do("GET", "query?q=SELECT+Id+FROM+Account", "", "Sforce-Query-Options", "batchSize=200")).Records, 200)
	assert.Equal(t, "400 INVALID_QUERY_LOCATOR", o.do("GET", "query/01gx-2000", "").refusal())
}

func BenchmarkMillionRows(b *testing.B) {
	o := inMemory(b, emulator.Config{})
	o.seedAccounts(1_000_000)
	for name, soql := range map[string]string{
		"keys": "SELECT Id FROM Account WHERE External_Id__c IN ('k1','k500000','k999999')",
		"all":  "SELECT Id, Name FROM Account",
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				o.readAll(soql)
			}
		})
	}
}
