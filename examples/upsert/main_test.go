package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

func TestTwoRunsLeaveTheGoodRowsOnce(t *testing.T) {
	emu, err := emulator.New(emulator.Config{Provider: "dynamics365"})
	require.NoError(t, err)
	defer emu.Close()
	_, err = emu.Listen("127.0.0.1:0")
	require.NoError(t, err)

	for range 2 {
		var out strings.Builder
		require.NoError(t, load(emu.DSN(), &out))
		assert.Contains(t, out.String(), "2 written, 1 rejected\nA-101: revenue: \"about a million\" is not a number")
	}
	assert.Equal(t, 2, emu.Count("account"))
	assert.Equal(t, "1250000.5", emu.Find("account", "accountnumber", "A-100")[0]["revenue"])
}
