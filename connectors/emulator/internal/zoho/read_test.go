package zoho_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/connectors/emulator/internal/jsontest"
)

func query(c jsontest.Client, text string) jsontest.Reply {
	return c.Post("/crm/v8/coql", `{"select_query":%q}`, text)
}

func seedLeads(t testing.TB, c jsontest.Client, n int) []string {
	records := make([]emulator.Record, n)
	for i := range records {
		records[i] = emulator.Record{"Last_Name": "L", "External_Id": fmt.Sprint("K", i)}
	}
	return seed(t, c, "Leads", records...)
}

func TestQueries(t *testing.T) {
	c := start(t)
	account := seed(t, c, "Accounts", emulator.Record{"Account_Name": "Acme", "Phone": "123"})[0]
	ids := seed(t, c, "Widgets",
		emulator.Record{"Name": "O'Neil", "Price": "9", "Color": "Blue", "In_Stock": "true", "Account": account, "Inspected_At": "2026-03-04T09:15:00Z"},
		emulator.Record{"Name": "B", "Price": "10.5", "Color": "Red", "Regions": "North;East"},
		emulator.Record{"Name": "C"})
	for where, want := range map[string]string{
		`Name = 'o''neil'`:                                    "O'Neil",
		`Name IN ('c', 'b')`:                                  "B,C",
		`Name not like '%neil'`:                               "B,C",
		`Color != 'Red'`:                                      "O'Neil",
		`Color = 'Deep Blue'`:                                 "O'Neil",
		`Color is null`:                                       "C",
		`Regions = 'East'`:                                    "B",
		`In_Stock = 'false'`:                                  "B,C",
		`Price = 10.50`:                                       "B",
		`Price between 9 and 11 order by Price desc`:          "B,O'Neil",
		`Inspected_At >= '2026-03-04T14:45:00+05:30'`:         "O'Neil",
		`Account.Phone = '123'`:                               "O'Neil",
		`Account = ` + account:                                "O'Neil",
		`((Name = 'B' or Name = 'C') and Price is not null)`:  "B",
		`Name = 'C' or Price < 10`:                            "O'Neil,C",
		`id >= ` + ids[1] + ` order by id desc`:               "C,B",
		`id > 0 and Owner.email is not null limit 1 offset 1`: "B",
		`'Name' is not null limit 2, 1`:                       "C",
	} {
		r := query(c, "select Name from Widgets where "+where)
		assert.Equal(t, want, r.At("data.*.Name"), "%s: %s", where, r.Body)
	}
	r := query(c, "select Color, Account, Account.Phone from Widgets where Price = 9")
	assert.JSONEq(t, fmt.Sprintf(`{"id":%q,"Color":"Blue","Account":{"id":%q,"name":"Acme"},"Account.Phone":"123"}`, ids[0], account), r.At("data.0"))
	assert.Equal(t, 204, query(c, "select Name from Widgets where Name = 'none'").Status)
}

func TestQueriesThatAreRefused(t *testing.T) {
	c := start(t)
	const from = "select Name from Widgets where "
	conditions := func(n int) string { return strings.Repeat("(", n-1) + "id > 0" + strings.Repeat(" and id > 0)", n-1) }
	for text, want := range map[string]string{
		"select Name from Widgets":                            "SYNTAX_ERROR",
		"select * from Widgets where id > 0":                  "SYNTAX_ERROR",
		"select External from Widgets where id > 0":           "SYNTAX_ERROR",
		"select Name, Name from Widgets where id > 0":         "DUPLICATE_DATA",
		"select name from Widgets where id > 0":               "INVALID_QUERY",
		"select Name from widgets where id > 0":               "INVALID_MODULE",
		from + "id > 0 and id > 1 and id > 2":                 "SYNTAX_ERROR",
		from + `Name = 'a\b'`:                                 "SYNTAX_ERROR",
		from + "Name = 'open":                                 "SYNTAX_ERROR",
		from + "Name > 'a'":                                   "INVALID_QUERY",
		from + "Notes is null":                                "INVALID_QUERY",
		from + "In_Stock != 'true'":                           "INVALID_QUERY",
		from + "Inspected_At > '2026-03-04T09:15:00'":         "INVALID_QUERY",
		from + "Account.Parent_Account.Owner.id = 1":          "LIMIT_EXCEEDED",
		from + "id > 0 limit 2001":                            "LIMIT_EXCEEDED",
		from + "id > 0 limit 2000 offset 98001":               "LIMIT_EXCEEDED",
		from + "id > 0 limit 2000 offset 98000":               "",
		from + "id in (" + jsontest.Repeat(101, "%d") + ")":   "LIMIT_EXCEEDED",
		from + "id in (" + jsontest.Repeat(100, "'%d'") + ")": "",
		from + conditions(26):                                 "LIMIT_EXCEEDED",
		from + conditions(25):                                 "",
	} {
		assert.Equal(t, want, query(c, text).At("code"), "%.100s", text)
	}
}

func queryAll(c jsontest.Client) (ids []string) {
	for last := "0"; ; last = ids[len(ids)-1] {
		page := query(c, "select Last_Name from Leads where id > "+last+" order by id asc limit 2000").All("data.*.id")
		if len(page) == 0 {
			return ids
		}
		ids = append(ids, page...)
	}
}

func TestPagingReadsEachRecordOnce(t *testing.T) {
	c := start(t)
	const get = leads + "?fields=Last_Name"
	assert.Equal(t, 204, c.Get(get).Status)
	ids := seedLeads(t, c, 2100)
	assert.Equal(t, ids, queryAll(c))

	first := c.Get(get)
	read, token := first.All("data.*.id"), first.At("info.next_page_token")
	assert.Equal(t, "TOKEN_BOUND_DATA_MISMATCH", c.Get(get+",Email&page_token=%s", token).At("code"))
	assert.Equal(t, 400, c.Get(get+"&page=2&page_token=%s", token).Status)
	for token != "null" {
		r := c.Get(get+"&page_token=%s", token)
		require.Equal(t, 200, r.Status)
		read, token = append(read, r.All("data.*.id")...), r.At("info.next_page_token")
	}
	slices.Reverse(read)
	assert.Equal(t, ids, read)

	assert.Equal(t, ids[299], c.Get(get+"&page=10").At("data.0.id"))
	assert.Equal(t, "DISCRETE_PAGINATION_LIMIT_EXCEEDED", c.Get(get+"&page=11").At("code"))
	assert.Equal(t, "REQUIRED_PARAM_MISSING", c.Get(leads).At("code"))
	assert.Equal(t, "LIMIT_EXCEEDED", c.Get(leads+"?fields=%s", jsontest.Repeat(51, "f%d")).At("code"))
	assert.Equal(t, ids[5], c.Get(get+"&ids=7,%s", ids[5]).At("data.*.id"))
}

func BenchmarkReads(b *testing.B) {
	for _, rows := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			c := start(b)
			seedLeads(b, c, rows)
			b.Run("all", func(b *testing.B) {
				for b.Loop() {
					require.Len(b, queryAll(c), rows)
				}
			})
			b.Run("100 keys", func(b *testing.B) {
				for b.Loop() {
					require.Equal(b, 200, query(c, "select Last_Name from Leads where External_Id in ("+jsontest.Repeat(100, "'K9%d'")+")").Status)
				}
			})
		})
	}
}
