package catalog_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/bulkexec/internal/catalog"
	"github.com/crmbulk/crmbulk/connectors"
)

type service struct {
	connectors.Connector
	describes int
}

func (s *service) Describe(_ context.Context, name string) (*connectors.Table, error) {
	s.describes++
	return &connectors.Table{Name: name}, nil
}

func TestATableIsFetchedAgainAtMostOnceAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &service{}
		c := catalog.New(s, func(ctx context.Context, call func(context.Context) error) error { return call(ctx) })
		describes := func(name string, suffices bool) int {
			_, err := c.Table(t.Context(), name, func(*connectors.Table) bool { return suffices })
			require.NoError(t, err)
			return s.describes
		}
		assert.Equal(t, []int{1, 1, 2, 2}, []int{describes("a", true), describes("A", true), describes("a", false), describes("a", false)})
		time.Sleep(time.Minute)
		assert.Equal(t, []int{2, 3}, []int{describes("a", true), describes("a", false)})
	})
}
