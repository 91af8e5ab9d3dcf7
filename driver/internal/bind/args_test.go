package bind_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/driver/internal/bind"
	"github.com/crmbulk/crmbulk/sqlfront"
)

func TestTheDigitsOfARowOutlastLaterRows(t *testing.T) {
	row := []sqlfront.Value{{Kind: sqlfront.ParamValue, Param: 1}, {Kind: sqlfront.TextValue, Text: "a"}, {Kind: sqlfront.ParamValue}}
	var inputs bind.Inputs
	var got, want []connectors.Input
	for i := range int64(500) {
		got = append(got, inputs.Of(row, []any{i, math.MinInt64 + i})...)
		want = append(want, connectors.IntInput(math.MinInt64+i), connectors.TextInput("a"), connectors.IntInput(i))
	}
	assert.Equal(t, want, got)
}
