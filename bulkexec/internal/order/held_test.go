package order

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestHeldNamesActAsAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	names := make([]Name, 3000)
	for i := range names {
		// A tenth of them crowd at the two ends of the table, where searches wrap around.
		if names[i] = Name(random.Uint64()); i%10 == 0 {
			names[i] = Name(int64(names[i]) >> 12)
		}
	}
	var table heldNames
	want := map[Name]holders{}
	for _, percentSet := range []int{90, 50, 0, 30, 0} {
		for range 30_000 {
			name, h := names[random.IntN(len(names))], holders(0)
			if random.IntN(100) < percentSet {
				h = want[name].with(Shared)
			}
			table.set(name, h)
			if want[name] = h; h == 0 {
				delete(want, name)
			}
		}
		require.Equal(t, len(want), table.count)
		for _, name := range names {
			require.Equal(t, want[name], table.get(name))
		}
	}
	require.Less(t, len(table.slots), len(names)/2, "the memory of a large load comes back")
}
