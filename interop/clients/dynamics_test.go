package clients

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

func TestDynamicsWebAPI(t *testing.T) {
	t.Parallel()
	emu := listen(t, emulator.Config{Provider: "dynamics365"})
	assert.Contains(t, runNode(t, "dynamics.cjs", "URL="+emu.URL()), "done")
	assert.Equal(t, []int{1, 6}, []int{emu.Count("account"), emu.Count("contact")})
}
