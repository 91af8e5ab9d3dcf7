package hubspot_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

const (
	toCompanies = "/crm/associations/2026-03/contacts/companies"
	primary     = `"types":[{"associationCategory":"HUBSPOT_DEFINED","associationTypeId":1}]`
)

func TestAContactHasOnePrimaryCompany(t *testing.T) {
	c := start(t)
	firms := seed(t, c, "companies", emulator.Record{"name": "A"}, emulator.Record{"name": "B"})
	contact := c.Post(contacts, `{"properties":{},"associations":[{"to":{"id":%q},%s}]}`, firms[0], primary).At("id")
	types := func() []string {
		r := c.Post(toCompanies+"/batch/read", `{"inputs":[{"id":%q}]}`, contact)
		return []string{r.At("results.0.to.0.associationTypes.*.typeId"), r.At("results.0.to.1.associationTypes.*.typeId"), c.Records("contacts")[0]["associatedcompanyid"]}
	}
	assert.Equal(t, []string{"1,279", "", firms[0]}, types())

	c.Post(toCompanies+"/batch/associate/default", `{"inputs":[{"from":{"id":%q},"to":{"id":%q}},{"from":{"id":%[1]q},"to":{"id":%[3]q}}]}`, contact, firms[0], firms[1])
	assert.Equal(t, []string{"1,279", "279", firms[0]}, types())

	c.Post(toCompanies+"/batch/create", `{"inputs":[{"from":{"id":%q},"to":{"id":%q},%s}]}`, contact, firms[1], primary)
	assert.Equal(t, []string{"279", "1,279", firms[1]}, types())
	back := c.Post("/crm/v4/associations/0-2/0-1/batch/read", `{"inputs":[{"id":%q}]}`, firms[1])
	assert.Equal(t, "2,280", back.At("results.0.to.0.associationTypes.*.typeId"))

	c.Do("PATCH", contacts+"/"+contact, `{"properties":{"associatedcompanyid":%q}}`, firms[0])
	assert.Equal(t, []string{"1,279", "279", firms[0]}, types())

	c.Post(toCompanies+"/batch/create", `{"inputs":[{"from":{"id":%q},"to":{"id":%q},"types":[{"associationCategory":"USER_DEFINED","associationTypeId":36}]}]}`, contact, firms[0])
	assert.Equal(t, []string{"36,279", "279", ""}, types())

	c.Post(toCompanies+"/batch/archive", `{"inputs":[{"from":{"id":%q},"to":[{"id":%q}]}]}`, contact, firms[0])
	assert.Equal(t, []string{"279", "", ""}, types())
	c.Do("DELETE", companies+"/"+firms[1], "")
	assert.Equal(t, []string{"", "", ""}, types())
}

func TestABadIDFailsDefaultLinksWholeAndLabelledOnesByPair(t *testing.T) {
	c := start(t)
	firm, contact := seed(t, c, "companies", emulator.Record{"name": "A"})[0], seed(t, c, "contacts", emulator.Record{})[0]
	const pairs = `{"inputs":[{"from":{"id":%q},"to":{"id":"7"},%[3]s},{"from":{"id":%[1]q},"to":{"id":%[2]q},%[3]s}]}`
	linked := func() string {
		return c.Post(toCompanies+"/batch/read", `{"inputs":[{"id":%q}]}`, contact).At("results.*.to.*.toObjectId")
	}
	assert.Equal(t, 400, c.Post(toCompanies+"/batch/associate/default", pairs, contact, firm, primary).Status)
	assert.Empty(t, linked())
	assert.Equal(t, "7", c.Post(toCompanies+"/batch/create", pairs, contact, firm, primary).At("errors.*.context.id.*"))
	assert.Equal(t, firm, linked())

	assert.Equal(t, 400, c.Post(contacts+"/batch/create", `{"inputs":[{"properties":{},"associations":[{"to":{"id":"7"},%s}]}]}`, primary).Status)
	assert.Equal(t, 1, c.Count("contacts"))
	assert.Equal(t, "USER_DEFINED", c.Get("/crm/v4/associations/2-1234/companies/labels").At("results.*.category"))
}

func TestLinksArePaged(t *testing.T) {
	c := start(t)
	firm := seed(t, c, "companies", emulator.Record{"name": "A"})[0]
	staff := make([]emulator.Record, 501)
	for i := range staff {
		staff[i] = emulator.Record{"associatedcompanyid": firm}
	}
	ids := seed(t, c, "contacts", staff...)
	const read = "/crm/v4/associations/companies/contacts/batch/read"
	first := c.Post(read, `{"inputs":[{"id":%q}]}`, firm)
	require.Equal(t, ids[:500], first.All("results.0.to.*.toObjectId"))
	assert.Equal(t, ids[500], c.Post(read, `{"inputs":[{"id":%q,"after":%q}]}`, firm, first.At("results.0.paging.next.after")).At("results.0.to.*.toObjectId"))
}
