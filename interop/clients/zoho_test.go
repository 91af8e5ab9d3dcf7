package clients

import (
	"archive/zip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

func TestZohoSDK(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "leads.zip"))
	require.NoError(t, err)
	archive := zip.NewWriter(file)
	entry, err := archive.Create("leads.csv")
	require.NoError(t, err)
	_, err = io.WriteString(entry, "name,email\nGood,good@example.com\nBad,bo@\n")
	require.NoError(t, errors.Join(err, archive.Close(), file.Close()))

	emu := listen(t, emulator.Config{Provider: "zoho"})
	runNode(t, "zoho.mjs", "URL="+emu.URL(), "ZIP="+file.Name())

	widgets := emu.Records("Widgets")
	require.Len(t, widgets, 1)
	assert.Subset(t, widgets[0], emulator.Record{
		"Name": "O'Neil-Å", "Notes": "seen", "Quantity": "8", "In_Stock": "true", "Regions": "North", "Inspected_At": "2026-03-04T09:15:00Z",
	})
	assert.Len(t, emu.Find("Leads", "Email", "good@example.com"), 1)
	assert.Equal(t, 1, emu.Counters().Logins)
}
