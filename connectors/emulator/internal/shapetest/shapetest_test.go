package shapetest_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/shapetest"
)

func TestDiff(t *testing.T) {
	const recorded = `{"n":1,"rows":[{"id":"a","note":null},{"id":"b","error":true}],"free":{"x":1}}`
	for got, want := range map[string][]string{
		`{"n":2,"rows":[{"id":"c"},{"id":null,"note":3,"error":false}],"free":{"y":""}}`: nil,
		`{"n":"2","rows":[]}`:              {"$.n is a string, recorded as [number]"},
		`{"n":2,"rows":[{"error":true}]}`:  {"$.rows[].id is missing"},
		`{"n":2,"rows":[{"id":"","x":1}]}`: {"$.rows[].x is not in the recording"},
	} {
		differences, err := shapetest.Diff([]byte(recorded), []byte(got), "$.free")
		require.NoError(t, err)
		require.Equal(t, want, differences, got)
	}
}
