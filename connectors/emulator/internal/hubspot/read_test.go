package hubspot_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/connectors/emulator/internal/jsontest"
)

func seedCompanies(t testing.TB, c jsontest.Client, n int) []string {
	records := make([]emulator.Record, n)
	for i := range records {
		records[i] = emulator.Record{"name": "Same", "external_id": fmt.Sprint("K", i)}
	}
	return seed(t, c, "companies", records...)
}

func listAll(c jsontest.Client) (ids []string) {
	for link := c.URL() + companies + "?limit=100"; link != ""; {
		r := c.Get("%s", strings.TrimPrefix(link, c.URL()))
		ids, link = append(ids, r.All("results.*.id")...), r.At("paging.next.link")
	}
	return ids
}

func searchAll(c jsontest.Client) (ids []string) {
	for last := "0"; ; last = ids[len(ids)-1] {
		page := c.Post(companies+"/search", `{"limit":200,"sorts":[{"propertyName":"hs_object_id","direction":"ASCENDING"}],"filterGroups":[{"filters":[
			{"propertyName":"name","operator":"HAS_PROPERTY"},{"propertyName":"hs_object_id","operator":"GT","value":%q}]}]}`, last).All("results.*.id")
		if len(page) == 0 {
			return ids
		}
		ids = append(ids, page...)
	}
}

func TestPagingReadsEachRecordOnce(t *testing.T) {
	c := start(t)
	ids := seedCompanies(t, c, 450)
	assert.Equal(t, ids, listAll(c))
	assert.Equal(t, ids, searchAll(c))
	assert.Equal(t, ids[400:], c.Post(companies+"/search", `{"limit":200,"after":"400"}`).All("results.*.id"))
	assert.Equal(t, 400, c.Get(companies+"?limit=101").Status)

	searchAll(c)
	require.NoError(t, c.Update("companies", ids[0], emulator.Record{"name": ""}))
	assert.Equal(t, ids[1:], searchAll(c))
}

func TestSearchFilters(t *testing.T) {
	c := start(t)
	seed(t, c, "widgets",
		emulator.Record{"name": "Alpha One", "price": "9", "color": "red", "regions": "north;south", "released_on": "2031-04-09"},
		emulator.Record{"name": "Beta", "price": "10.5"})
	for filter, want := range map[string]string{
		`"name","operator":"EQ","value":"BETA"`:                       "Beta",
		`"name","operator":"IN","values":["beta"]`:                    "Beta",
		`"name","operator":"IN","values":["Beta"]`:                    "",
		`"name","operator":"CONTAINS_TOKEN","value":"on*"`:            "Alpha One",
		`"color","operator":"EQ","value":"RED"`:                       "",
		`"color","operator":"NEQ","value":"red"`:                      "Beta",
		`"color","operator":"NOT_HAS_PROPERTY"`:                       "Beta",
		`"regions","operator":"EQ","value":"south"`:                   "Alpha One",
		`"price","operator":"GT","value":"9"`:                         "Beta",
		`"price","operator":"BETWEEN","value":"9","highValue":"10.5"`: "Beta,Alpha One",
		`"released_on","operator":"GTE","value":"1933459200000"`:      "Alpha One",
	} {
		r := c.Post(widgets+"/search", `{"properties":["name"],"sorts":["-price"],"filterGroups":[{"filters":[{"propertyName":%s}]}]}`, filter)
		require.Equal(t, 200, r.Status, filter)
		assert.Equal(t, want, r.At("results.*.properties.name"), filter)
	}
}

func TestSearchLimits(t *testing.T) {
	c := start(t)
	filters := func(n int) string {
		return `{"filters":[` + jsontest.Repeat(n, `{"propertyName":"name","operator":"EQ","value":"%d"}`) + `]}`
	}
	groups := func(n, size int) string {
		return `"filterGroups":[` + strings.Repeat(filters(size)+",", n-1) + filters(size) + `]`
	}
	in := func(n int) string {
		return `"filterGroups":[{"filters":[{"propertyName":"name","operator":"IN","values":[` + jsontest.Repeat(n, `"%d"`) + `]}]}]`
	}
	for _, edge := range [][2]string{
		{groups(5, 1), groups(6, 1)}, {groups(1, 6), groups(1, 7)}, {groups(3, 6), groups(4, 5)}, {in(100), in(101)},
		{`"limit":200`, `"limit":201`}, {`"limit":200,"after":"9800"`, `"limit":200,"after":"9801"`},
		{`"sorts":["name"]`, `"sorts":["name","city"]`},
		{`"query":"` + strings.Repeat("x", 2988) + `"`, `"query":"` + strings.Repeat("x", 2989) + `"`},
	} {
		assert.Equal(t, 200, c.Post(companies+"/search", "{%s}", edge[0]).Status, "%.80s", edge[0])
		assert.Equal(t, 400, c.Post(companies+"/search", "{%s}", edge[1]).Status, "%.80s", edge[1])
	}
}

func TestSearchLagsWhereReadsDoNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startModelled(t)
		found := func(name string) string {
			return c.Post(companies+"/search", `{"filterGroups":[{"filters":[{"propertyName":"name","operator":"EQ","value":%q}]}]}`, name).At("total")
		}
		id := c.Post(companies, `{"properties":{"name":"Old"}}`).At("id")
		time.Sleep(9 * time.Second)
		assert.Equal(t, "0", found("Old"))
		c.Do("PATCH", companies+"/"+id, `{"properties":{"name":"New"}}`)
		assert.Equal(t, "New", c.Get("%s/%s", companies, id).At("properties.name"))
		time.Sleep(time.Second)
		assert.Equal(t, "1 0", found("Old")+" "+found("New"))
		time.Sleep(9 * time.Second)
		assert.Equal(t, "0 1", found("Old")+" "+found("New"))
	})
}

func BenchmarkReads(b *testing.B) {
	for _, rows := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			c := start(b)
			seedCompanies(b, c, rows)
			for name, read := range map[string]func(jsontest.Client) []string{"list": listAll, "search": searchAll} {
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						require.Len(b, read(c), rows)
					}
				})
			}
			b.Run("100 keys", func(b *testing.B) {
				for b.Loop() {
					require.Equal(b, 200, c.Post(companies+"/batch/read", `{"idProperty":"external_id","inputs":[%s]}`, jsontest.Repeat(100, `{"id":"K9%d"}`)).Status)
				}
			})
		})
	}
}
