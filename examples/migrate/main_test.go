package main

import (
	"database/sql"
	_ "embed"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

//go:embed sample.sql
var sample string

func TestMigrateTwice(t *testing.T) {
	file := filepath.Join(t.TempDir(), "old.db")
	old, err := sql.Open("sqlite3", file)
	require.NoError(t, err)
	_, err = old.Exec(sample)
	require.NoError(t, err)
	require.NoError(t, old.Close())

	for _, provider := range emulator.Providers() {
		t.Run(provider, func(t *testing.T) {
			emu, err := emulator.New(emulator.Config{Provider: provider})
			require.NoError(t, err)
			defer emu.Close()
			_, err = emu.Listen("127.0.0.1:0")
			require.NoError(t, err)

			for range 2 {
				var out strings.Builder
				require.NoError(t, migrate(t.Context(), emu.DSN(), file, &out))
				assert.Equal(t, "companies: 3 of 3\npeople: 4 of 4\n", out.String())
			}
			own := names[provider]
			assert.Equal(t, 4, emu.Count(own[2]))
			assert.Equal(t, 3, emu.Count(own[0]))
			assert.Len(t, emu.Find(own[0], own[1], "O'Neil & Sons"), 1)
		})
	}
}
