package bulkexec

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/bulkexec/internal/packed"
	"github.com/crmbulk/crmbulk/connectors"
)

func TestARowOverTheLimitIsRejectedAtTheValueThatPassesIt(t *testing.T) {
	p := &Plan{width: maxRowBytes/connectors.MaxValueBytes + 2}
	for i := range p.width {
		p.inputs = append(p.inputs, input{column: &connectors.Column{}, name: fmt.Sprint("c", i+1)})
		p.convertOrder = append(p.convertOrder, i)
	}
	largest := connectors.TextInput(strings.Repeat("a", connectors.MaxValueBytes))
	_, fault, err := new(Executor).convert(t.Context(), p, slices.Repeat([]connectors.Input{largest}, p.width))
	require.NoError(t, err)
	require.NotNil(t, fault)
	assert.Equal(t, [2]string{"c17", connectors.CodeTooLong}, [2]string{fault.Column, fault.Code})
}

func TestAnIDDoesNotKeepItsRowInMemory(t *testing.T) {
	values := packed.Of([]connectors.Value{"id", "text"})
	id := (&Plan{Op: connectors.Update, match: []field{{slot: 0}}}).newForm(values).id
	assert.Equal(t, "id", id)
	assert.NotSame(t, unsafe.StringData(string(values.At(0))), unsafe.StringData(id))
}
