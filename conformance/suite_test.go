package conformance

import (
	"database/sql"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/connectors/providers"
)

type check struct {
	name string
	run  func(*org)
}

// portable checks also run in users' sandboxes. Each must take every key that
// it writes from o.key, and every id from a record with such a key.
var portable = []check{
	{"operations by key", operationsByKey}, {"operations by id", operationsByID}, {"conflicts", conflicts},
	{"missing records", missingRecords}, {"awkward keys", awkwardKeys}, {"mixed rows", mixedRows}, {"order", order},
	{"text", textStaysText}, {"types", types}, {"blank cells", blankCells},
	{"lookups", lookups}, {"deleted parents", deletedParents}, {"polymorphic lookups", polymorphicLookups}, {"owners", owners},
}

// scripted checks need an emulator.
var scripted = []check{
	{"method", methodIsUsed}, {"no unique key", withoutUniqueKeys}, {"rules", rulesReject}, {"few parents", fewParentsAreFetched},
	{"throttling", throttling}, {"expired tokens", expiredTokens}, {"quota", quota}, {"lost replies", lostReplies},
}

func (c crm) bulkMethods() []connectors.MethodKind { return slices.Sorted(maps.Keys(c.methods)) }

func TestSuite(t *testing.T) {
	for _, c := range crms {
		for _, method := range c.bulkMethods() {
			for _, check := range slices.Concat(portable, scripted) {
				t.Run(c.provider+"/"+string(method)+"/"+check.name, func(t *testing.T) {
					t.Parallel()
					emulated(t, c, instant, "Bulk Method="+string(method), check.run)
				})
			}
		}
	}
}

func TestEveryProviderAndMethodIsListed(t *testing.T) {
	var listed []string
	for _, c := range crms {
		listed = append(listed, c.provider)
		for _, method := range []connectors.MethodKind{connectors.Single, connectors.Batch, connectors.Multiple, connectors.Job} {
			if c.methods[method] == "" {
				emu := start(t, c, instant)
				_, err := emu.Listen("127.0.0.1:0")
				require.NoError(t, err)
				db, err := sql.Open("crmbulk", emu.DSN()+"Bulk Method="+string(method))
				if err == nil {
					_, err = db.Prepare(c.parent.sql(insert))
					require.NoError(t, db.Close())
				}
				require.ErrorContains(t, err, "Bulk Method", "%s has the method %s", c.provider, method)
			}
		}
	}
	require.ElementsMatch(t, providers.Names(), listed)
}

// each runs a test on every provider's emulator.
func each(t *testing.T, config emulator.Config, settings string, test func(*org)) {
	for _, c := range crms {
		t.Run(c.provider, func(t *testing.T) {
			t.Parallel()
			emulated(t, c, config, settings, test)
		})
	}
}

// The defaults mix methods, and modelled timing adds locks, rate limits and a lagging search index.
func TestSuiteWithDefaults(t *testing.T) {
	for _, check := range portable {
		t.Run(check.name, func(t *testing.T) { each(t, modelled, "", check.run) })
	}
}
