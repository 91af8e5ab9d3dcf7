package bulkexec

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/bulkexec/internal/order"
	"github.com/crmbulk/crmbulk/bulkexec/internal/packed"
	"github.com/crmbulk/crmbulk/bulkexec/internal/spool"
	"github.com/crmbulk/crmbulk/connectors"
)

func TestACodecKeepsEveryPartOfARow(t *testing.T) {
	full := &row{
		form: form{values: packed.Of([]connectors.Value{"a"}), id: "id", op: connectors.Delete, byKey: true},
		plan: &Plan{width: 1}, number: 1 << 40, line: -1, spooled: spool.Ref{File: 1, At: 1 << 31, Size: 3},
		journal: &journalRef{ref: 4, mark: Mark{0: 5, 15: 6}, nth: 7}, locks: [2]parentLock{8, 1<<32 - 1}, size: 9, statement: 10,
		stage: sending, step: 11, steps: 12, tableClaims: 13, entered: true, applied: true, findFirst: true, created: true, reported: true,
	}
	full.ticket.Add(1<<64-1, order.Exclusive)
	full.ticket.Add(14, order.Shared)

	// A new field must be added to this row, and so to the codec, or to this list.
	notKept := []string{"load", "prev", "next", "past", "kept"}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[row]()) {
		if reflect.ValueOf(full).Elem().FieldByIndex(field.Index).IsZero() {
			assert.Contains(t, notKept, field.Name)
		}
	}

	var c codec
	rows := []*row{full, {plan: &Plan{width: 2}}, full}
	var data []byte
	for _, r := range rows {
		data = c.write(data, r)
	}
	for _, want := range rows {
		got := new(row)
		data = c.read(data, got)
		require.Equal(t, want, got)
		require.Same(t, want.plan, got.plan)
	}
	assert.Empty(t, data)
}
