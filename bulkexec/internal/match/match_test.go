package match_test

import (
	"context"
	"iter"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/bulkexec/internal/match"
	"github.com/crmbulk/crmbulk/connectors"
)

var (
	last, first = &connectors.Column{Name: "last"}, &connectors.Column{Name: "first"}
	created     = &connectors.Column{Name: "created", Type: connectors.DateTime}
	columns     = []*connectors.Column{last, first, created}
	noon        = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
)

func record(id string, lastName, firstName connectors.Value, at time.Duration) connectors.Record {
	return connectors.Record{ID: id, Values: []connectors.Value{lastName, firstName, connectors.Value(noon.Add(at).Format(time.RFC3339))}}
}

func sent(lastName, firstName connectors.Value) match.Sent {
	return match.Sent{Fields: []connectors.Field{{Column: last, Value: lastName}, {Column: first, Value: firstName}}, Stamp: created, Since: noon}
}

func TestEachRecordGoesToOneRow(t *testing.T) {
	evidence := match.NewEvidence(columns, []connectors.Record{
		record("old", "Smith", "", -time.Hour), record("bob", "Smith", "Bob", 0), record("bob", "Smith", "Bob", 0), record("plain", "Smith", "", 0),
	})
	assert.Equal(t, []string{"plain", "", "bob"}, evidence.Assign([]match.Sent{sent("Smith", ""), sent("Smith", ""), sent("Smith", "Bob")}))
	assert.Empty(t, evidence.Suspect(sent("Smith", ""), match.Witness{}))
}

func TestAnAlteredRecordResemblesItsRow(t *testing.T) {
	evidence := match.NewEvidence(columns, []connectors.Record{record("altered", "SMITH", "Bob.", 0)})
	assert.Equal(t, []string{""}, evidence.Assign([]match.Sent{sent("Smith", "Bob")}))
	witness := func(lastName, firstName connectors.Value) match.Witness {
		return match.NewWitness(sent("Okafor", "Ada").Fields, nil, columns, record("known", lastName, firstName, 0))
	}
	assert.Equal(t, "altered", evidence.Suspect(sent("Smith", "Bob"), witness("Okafor", "Ada")))
	assert.Empty(t, evidence.Suspect(sent("Jones", "Ann"), witness("Okafor", "Ada")))
	assert.Empty(t, evidence.Suspect(sent("Jones", "Ann"), witness("Okafor", "masked")))
	assert.Equal(t, "altered", evidence.Suspect(sent("Jones", "Ann"), witness("masked", "masked")))
	assert.Equal(t, "altered", evidence.Suspect(sent("Jones", "Ann"), match.Witness{}))
	assert.Equal(t, "altered", evidence.Suspect(sent("Jones", ""), witness("Okafor", "Ada")))
}

func TestAnotherUsersRecordIsNoSuspect(t *testing.T) {
	by := &connectors.Column{Name: "by"}
	read := []*connectors.Column{last, by}
	made := func(id string, user connectors.Value) connectors.Record {
		return connectors.Record{ID: id, Values: []connectors.Value{"masked", user}}
	}
	row := match.Sent{Fields: []connectors.Field{{Column: last, Value: "Smith"}}}
	witness := match.NewWitness(row.Fields, by, read, made("known", "us"))
	evidence := match.NewEvidence(read, []connectors.Record{made("theirs", "them"), made("ours", "us")})
	assert.Equal(t, "ours", evidence.Suspect(row, witness))
	row.Fields = append(row.Fields, connectors.Field{Column: by, Value: "them"})
	assert.Equal(t, "theirs", evidence.Suspect(row, witness))
}

func TestTheLedgerExplainsRecordsUntilItForgets(t *testing.T) {
	const each = 50_000 // more than it holds in memory
	for _, dir := range []string{t.TempDir(), filepath.Join(t.TempDir(), "missing")} {
		t.Setenv("TMPDIR", dir)
		var ledger match.Ledger
		unexplained := func(records []connectors.Record) []connectors.Record {
			records, err := ledger.Unexplained(records)
			require.NoError(t, err)
			return records
		}
		records := []connectors.Record{{ID: "stranger"}}
		for i := range 2 * each {
			records = append(records, connectors.Record{ID: strconv.Itoa(i)})
			ledger.Add(noon.Add(time.Duration(i/each)*time.Minute), strconv.Itoa(i))
		}
		assert.Equal(t, records[:1], unexplained(records))
		ledger.Forget(noon.Add(time.Minute))
		assert.Equal(t, records[:1+each], unexplained(records))
		ledger.Clear()
		assert.Equal(t, records, unexplained(records))
	}
}

func TestFindIgnoresCaseRepeatsAndStrangers(t *testing.T) {
	read := func(context.Context, *connectors.Query) iter.Seq2[[]connectors.Record, error] {
		page := []connectors.Record{record("1", "SMITH", "Bob", 0), record("2", "Smith", "Ann", 0), record("3", "Jones", "Bob", 0)}
		return func(yield func([]connectors.Record, error) bool) { yield(append(page, page...), nil) }
	}
	found, err := match.Find(t.Context(), read, &connectors.Table{}, columns[:2], [][]connectors.Value{{"smith", "bob"}, {"Jones", "Ann"}}, nil)
	require.NoError(t, err)
	require.Len(t, found[0], 1)
	assert.Equal(t, "1", found[0][0].ID)
	assert.Empty(t, found[1])
}
