package connectors_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/crmbulk/crmbulk/connectors"
)

func TestLookupPrefersALookupsAlias(t *testing.T) {
	text, city := &connectors.Column{Name: "company"}, &connectors.Column{Name: "city"}
	link := &connectors.Column{Name: "associated_company", Aliases: []string{"company"}, Type: connectors.Lookup}
	table := &connectors.Table{Columns: []*connectors.Column{text, city, link}}
	assert.Same(t, text, table.Column("Company"))
	assert.Same(t, link, table.Lookup("Company"))
	assert.Same(t, city, table.Lookup("city"))
	assert.Nil(t, table.Lookup("country"))
}
