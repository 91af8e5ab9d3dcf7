package packed_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/crmbulk/crmbulk/bulkexec/internal/packed"
	"github.com/crmbulk/crmbulk/connectors"
)

func TestValuesComeBackAsTheyWere(t *testing.T) {
	long := connectors.Value(strings.Repeat("é", 70_000))
	lists := [][]connectors.Value{{}, {connectors.Null}, {"a", connectors.Null, "\xff", long, "\x00\x00\x00\x00", connectors.Null}}
	var all []packed.Values
	for _, values := range lists {
		all = append(all, packed.Of(values))
	}
	for i, values := range lists {
		assert.NotZero(t, all[i])
		assert.Equal(t, values, all[i].All())
	}
	assert.Equal(t, []connectors.Value{long, "a"}, all[2].Pick([]int{3, 0}))
}
