package conformance

import (
	"errors"
	"fmt"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/driver"
)

func (o *org) client() *driver.Client {
	client, err := driver.ClientOf(o.db)
	require.NoError(o, err)
	return client
}

// stored checks against the emulator's own records that each row has exactly
// one, with the id of its outcome.
func (o *org) stored(t table, rows []row, outcomes []bulkexec.Outcome) {
	o.Helper()
	require.Equal(o, len(rows), o.emu.Count(t.table))
	for i, r := range rows {
		found := o.emu.Find(t.table, t.key, r[0].(string))
		require.Len(o, found, 1)
		require.Equal(o, []any{outcomes[i].ID, r[1]}, []any{found[0][t.id], found[0][t.name]})
	}
}

func methodIsUsed(o *org) {
	method, rows := o.client().Config().BulkMethod, o.rows(o.child, 25, "note")
	o.stored(o.child, rows, o.load(o.child.sql(insert), rows...))
	calls := o.emu.Counters().Calls
	require.Contains(o, calls, o.methods[method])
	require.Equal(o, method == connectors.Single, calls[o.methods[method]] >= len(rows), calls)
}

// rulesReject has the service refuse rows that look fine from outside, in each operation that can be refused.
func rulesReject(o *org) {
	t := o.child
	o.emu.Validate(t.table, func(r emulator.Record) error {
		if r[t.note] == "bad" {
			return errors.New("the note is bad")
		}
		return nil
	})
	rows := o.rows(t, 12, "")
	for round, text := range []string{insert, upsert, "UPDATE {table} SET {name} = $2, {note} = $3 WHERE {key} = $1"} {
		want := o.read(t, t.note)
		bad := map[int]bool{1 + round: true, 11: round < 2}
		if round == 2 {
			rows = rows[:11]
		}
		for i, r := range rows {
			if r[2] = "bad"; !bad[i] {
				r[2], want[fmt.Sprint(i)] = fmt.Sprint("round ", round), fmt.Sprint("round ", round)
			}
		}
		outcomes, err := o.try(t.sql(text), rows...)
		for i, outcome := range outcomes {
			require.Equal(o, bad[i], outcome.Status == bulkexec.Rejected, "%s: row %d: %v", text, i+1, err)
			require.Equal(o, bad[i], outcome.Message != "", outcome)
		}
		o.holds(t, t.note, want)
	}
}

func fewParentsAreFetched(o *org) {
	p, c := o.parent, o.child
	var parents []emulator.Record
	var rows []row
	for i := range 300 {
		parents = append(parents, emulator.Record{p.key: fmt.Sprint("p", i), p.name: fmt.Sprint("Parent ", i)})
	}
	ids, err := o.emu.Seed(p.table, parents...)
	require.NoError(o, err)
	want := values{}
	for i := range 8 {
		rows, want[fmt.Sprint(i)] = append(rows, row{o.key(c, i), fmt.Sprint("p", i*37)}), ids[i*37]
	}
	text := c.sql("INSERT INTO {table} ({key}, {name}, " + o.link + "." + p.key + ") VALUES (?, 'Child', ?)")
	_, err = o.db.Prepare(text) // fetches the metadata, whose rows would count too
	require.NoError(o, err)
	o.emu.ResetCounters()
	o.load(text, rows...)
	require.LessOrEqual(o, o.emu.Counters().RowsRead, 2*len(rows), "the parents, and a job's results")
	o.holds(c, o.linkColumn(), want)
}

func notLogin(r emulator.Request) bool { return r.Kind != emulator.Login }

// survives inserts, upserts and deletes, while a fault strikes the first
// request of each that it matches, and every third up to so many more times.
func (o *org) survives(fault emulator.Fault, more int) {
	o.Helper()
	t, rows := o.child, o.rows(o.child, 25, "note")
	load := func(text string, rows []row) []bulkexec.Outcome {
		first, later, before := fault, fault, o.emu.Counters().Faults
		first.Nth, later.Every, later.Times = 1, 3, more
		o.emu.Inject(first)
		if more > 0 {
			o.emu.Inject(later)
		}
		defer o.emu.ClearFaults()
		outcomes := o.load(t.sql(text), rows...)
		require.Greater(o, o.emu.Counters().Faults, before)
		return outcomes
	}
	o.stored(t, rows, load(insert, rows))
	var keys []row
	for _, r := range rows {
		r[2], keys = "again", append(keys, r[:1])
	}
	load(upsert, rows)
	require.Len(o, o.emu.Find(t.table, t.note, "again"), len(rows))
	load(remove, keys)
	require.Zero(o, o.emu.Count(t.table))
}

func throttling(o *org) {
	o.survives(emulator.Fault{Kind: emulator.Throttle, Match: notLogin, RetryAfter: 7 * time.Second}, 3)
}

func expiredTokens(o *org) {
	o.survives(emulator.Fault{Kind: emulator.ExpireTokens, Match: notLogin}, 0)
	require.Greater(o, o.emu.Counters().Logins, 1)
}

func lostReplies(o *org) { o.survives(emulator.Fault{Kind: emulator.DropReply}, 3) }

func quota(o *org) {
	if o.noDailyQuota {
		o.Skip("the service has no daily quota")
	}
	t, rows := o.child, o.rows(o.child, 25, "note")
	o.load(t.sql(insert), rows[:5]...)
	o.emu.ResetCounters()
	renew := o.emu.Inject(emulator.Fault{Kind: emulator.Quota})
	_, err := o.try(t.sql(insert), rows[5:]...)
	var stopped *bulkexec.LoadError
	require.ErrorAs(o, err, &stopped)
	require.Equal(o, connectors.Quota, connectors.AsFault(stopped.Cause).Kind, err)
	require.Equal(o, bulkexec.Counts{Unsent: 20}, stopped.Counts)
	require.LessOrEqual(o, o.emu.Counters().Writes, 10, "only the requests already under way")

	renew()
	o.load(t.sql(insert), rows[5:]...)
	require.Equal(o, len(rows), o.emu.Count(t.table))
}
