package reliability_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/connectors/emulator"
)

// HubSpot keeps one association for a pair, so a circle would let the last
// statement here remove both companies' links.
func TestHubSpotCompaniesCannotBeEachOthersParent(t *testing.T) {
	bubble(t, "hubspot", func(t *testing.T) {
		o := newOrg(t, providerNamed("hubspot"), emulator.Instant)
		db := o.start("")
		link := func(child string, parent any) exec {
			return exec{"UPDATE companies SET parent_company.external_id = ? WHERE external_id = ?", []any{parent, child}}
		}
		parents := func() map[string]string {
			found := map[string]string{}
			for _, r := range o.snapshot().tables[accounts] {
				if r.parent != nil {
					found[r.values[key]] = r.parent.values[key]
				}
			}
			return found
		}
		_, err := db.Exec("INSERT INTO companies (external_id, name) VALUES ('a', 'A'), ('b', 'B')")
		require.NoError(t, err)

		err = db.load(t.Context(), []exec{link("a", "b"), link("b", "a"), link("b", nil)})
		assert.Equal(t, bulkexec.Counts{Written: 2, Rejected: 1}, counts(t, err))
		assert.ErrorContains(t, err, "each other's parent")
		assert.Equal(t, map[string]string{"a": "b"}, parents())

		require.NoError(t, db.load(t.Context(), []exec{link("a", nil), link("b", "a")}))
		assert.Equal(t, map[string]string{"b": "a"}, parents())
	})
}
