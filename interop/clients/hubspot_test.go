package clients

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

func TestHubSpotAPIClient(t *testing.T) {
	emu := listen(t, emulator.Config{Provider: "hubspot"})
	runNode(t, "hubspot.cjs", "URL="+emu.URL())

	contacts := emu.Records("contacts")
	require.Len(t, contacts, 1)
	assert.Subset(t, contacts[0], emulator.Record{
		"email": "zoe@example.com", "lastname": "O'Neil-Å", "city": "Oslo", "hubspot_owner_id": "71002",
		"associatedcompanyid": emu.Records("companies")[0]["hs_object_id"],
	})
	assert.Equal(t, "north;west", emu.Records("widgets")[0]["regions"])
}
