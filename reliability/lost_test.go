package reliability_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/connectors/emulator"
)

// inserts returns a keyless insert of each name.
func (o *org) inserts(names ...string) (script []exec) {
	text := o.sql("INSERT INTO {table} ({name}) VALUES (?)")
	for _, name := range names {
		script = append(script, exec{text, []any{name}})
	}
	return script
}

func numbered(n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf("Account %05d", i)
	}
	return names
}

// requireAccounts waits for late requests, and checks the accounts' names.
func (o *org) requireAccounts(names ...string) {
	o.t.Helper()
	time.Sleep(quiet)
	found := o.values(name)
	require.Equal(o.t, len(names), len(found), "records")
	require.Equal(o.t, slices.Sorted(slices.Values(names)), slices.Sorted(slices.Values(found)))
}

// requireOwnRecords checks that each row was written, to a record of its own.
func (o *org) requireOwnRecords(outcomes []bulkexec.Outcome) {
	o.t.Helper()
	var ids []string
	for _, outcome := range outcomes {
		ids = append(ids, outcome.ID)
	}
	require.Equal(o.t, slices.Sorted(slices.Values(o.values(id))), slices.Sorted(slices.Values(ids)))
}

func counts(t *testing.T, err error) bulkexec.Counts {
	t.Helper()
	var failed *bulkexec.LoadError
	require.ErrorAs(t, err, &failed)
	return failed.Counts
}

func TestEverySeventhReplyLost(t *testing.T) {
	for _, p := range providers {
		for _, method := range p.methods {
			bubble(t, p.name+"/"+method, func(t *testing.T) {
				o, names := newOrg(t, p, emulator.Instant), numbered(5000)
				lost := emulator.Fault{Kind: emulator.DropReply, Every: 7}
				if method == "job" { // these rows make one job
					lost.Nth = 1
				}
				if method == "single" && !*long {
					names = names[:250]
				}
				o.Inject(lost)
				program := o.start("Bulk Method=" + method + ";")
				require.NoError(t, program.load(t.Context(), o.inserts(names...)))
				assert.NotZero(t, o.Counters().Faults)
				o.requireAccounts(names...)
				o.requireOwnRecords(program.take())
			})
		}
	}
}

// losses are the ways in which a write gets no usable reply.
var losses = []emulator.Fault{
	{Kind: emulator.DropReply}, {Kind: emulator.CutReply}, {Kind: emulator.HalfReply}, {Kind: emulator.BadGateway},
	{Kind: emulator.CommitLate, Delay: settleTime - time.Second}, {Kind: emulator.Slow, Delay: timeout + settleTime - time.Second},
	{Kind: emulator.DropRequest}, {Kind: emulator.Hang}, {Kind: emulator.Reply, Body: "<html>Welcome</html>"},
}

// With modelled timing, HubSpot's search is ten seconds behind.
func TestIdenticalRowsAfterEveryKindOfLoss(t *testing.T) {
	names := []string{"Twin", "Twin", "Twin", "Only", "Twin", "Twin", "Other", "Twin"}
	for _, fault := range losses {
		t.Run(string(fault.Kind), func(t *testing.T) {
			eachProvider(t, func(t *testing.T, p provider) {
				o := newOrg(t, p, emulator.Modelled)
				_, err := o.Seed(p.tables[accounts].name, emulator.Record{p.tables[accounts].columns[name]: "Twin"})
				require.NoError(t, err)
				time.Sleep(time.Minute)
				fault.Every, fault.Times = 2, 3
				o.Inject(fault)
				require.NoError(t, o.start("Batch Chunk Size=2;").load(t.Context(), o.inserts(names...)))
				o.requireAccounts(append(names, "Twin")...)
			})
		})
	}
}

// HubSpot and Zoho let no row set its creation date.
func TestBackdatedRowsAreFoundByAnotherStamp(t *testing.T) {
	for provider, stamp := range map[string]string{"dynamics365": "overriddencreatedon", "salesforce": "CreatedDate"} {
		for _, kind := range []emulator.FaultKind{emulator.DropReply, emulator.DropRequest} {
			bubble(t, provider+"/"+string(kind), func(t *testing.T) {
				o := newOrg(t, providerNamed(provider), emulator.Modelled)
				if provider == "salesforce" {
					require.NoError(t, o.Update("Setup", "org", emulator.Record{"SetAuditFields": "true"}))
				}
				o.Inject(emulator.Fault{Kind: kind, Nth: 1})
				_, err := o.start("").Exec(o.sql("INSERT INTO {table} ({name}, "+stamp+") VALUES ('Old', ?)"), time.Date(1995, 3, 4, 5, 6, 7, 0, time.UTC))
				require.NoError(t, err)
				o.requireAccounts("Old")
			})
		}
	}
}

func TestARecordAlteredByATriggerIsNotDoubled(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		o, c := newOrg(t, p, emulator.Modelled), p.tables[accounts].columns
		o.Trigger(p.tables[accounts].name, func(r emulator.Record) { r[c[name]] = "Ltd " + r[c[name]] })
		o.Inject(emulator.Fault{Kind: emulator.DropReply, Nth: 1})
		err := o.start("").load(t.Context(), []exec{
			{o.sql("INSERT INTO {table} ({name}, {tag}) VALUES ('Acme', 't1')"), nil},
		})
		if strings.HasPrefix(p.name, "dynamics") { // the row has its own id
			require.NoError(t, err)
		} else {
			require.Equal(t, bulkexec.Counts{Unknown: 1}, counts(t, err))
			require.ErrorContains(t, err, o.values(id)[0], "the message names the record to look at")
		}
		o.requireAccounts("Ltd Acme")
	})
}

func TestALateRequestCannotUndoALaterWrite(t *testing.T) {
	firsts := map[string]string{
		"update": "UPDATE {table} SET {name} = 'First' WHERE {key} = 'k'",
		"upsert": "UPSERT INTO {table} ({key}, {name}) VALUES ('k', 'First')",
	}
	for what, first := range firsts {
		t.Run(what, func(t *testing.T) {
			eachProvider(t, func(t *testing.T, p provider) {
				o := newOrg(t, p, emulator.Instant)
				db := o.start("")
				_, err := db.Exec(o.sql("INSERT INTO {table} ({key}, {name}) VALUES ('k', 'New')"))
				require.NoError(t, err)
				o.Inject(emulator.Fault{Kind: emulator.CommitLate, Nth: 1, Delay: settleTime - time.Second})
				_, err = db.Exec(o.sql(first))
				require.NoError(t, err)
				_, err = db.Exec(o.sql("UPDATE {table} SET {name} = 'Second' WHERE {id} = ?"), o.values(id)[0])
				require.NoError(t, err)
				o.requireAccounts("Second")
			})
		})
	}
}

func TestALateInsertCannotBringBackADeletedRecord(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		o := newOrg(t, p, emulator.Instant)
		db := o.start("")
		o.Inject(emulator.Fault{Kind: emulator.CommitLate, Nth: 1, Delay: settleTime - time.Second})
		require.NoError(t, db.load(t.Context(), o.inserts("Brief")))
		_, err := db.Exec(o.sql("DELETE FROM {table} WHERE {id} = ?"), db.take()[0].ID)
		require.NoError(t, err)
		o.requireAccounts()
	})
}

func TestAWriteThatMakesItsOwnRepeatFailIsWritten(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		o, saves := newOrg(t, p, emulator.Instant), 0
		o.Validate(p.tables[accounts].name, func(emulator.Record) error {
			if saves++; saves > 2 {
				return fmt.Errorf("the record is closed")
			}
			return nil
		})
		db := o.start("")
		require.NoError(t, db.load(t.Context(), o.inserts("Open")))
		o.Inject(emulator.Fault{Kind: emulator.DropReply, Nth: 1})
		_, err := db.Exec(o.sql("UPDATE {table} SET {name} = 'Closed' WHERE {id} = ?"), o.values(id)[0])
		require.NoError(t, err)
		o.requireAccounts("Closed")
	})
}

func TestAFailedRowNamesItsKey(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		o := newOrg(t, p, emulator.Instant)
		db := o.start("")
		_, err := db.Exec(o.sql("UPSERT INTO {table} ({key}, {name}, {note}) VALUES ('a', 'A', 'x'), ('b', 'B', 'bad'), ('c', 'C', 'far too long a note')"))
		require.Error(t, err)
		var keys []string
		for _, outcome := range db.take() {
			keys = append(keys, outcome.Key)
		}
		assert.Equal(t, []string{"", o.sql(`{key} = "b"`), o.sql(`{key} = "c"`)}, keys)
	})
}

func TestRequestsThatTimeOutShrink(t *testing.T) {
	for _, provider := range []string{"dynamics365", "salesforce"} {
		bubble(t, provider, func(t *testing.T) {
			o, names := newOrg(t, providerNamed(provider), emulator.Instant), numbered(30_000)
			if provider != "dynamics365" && !*long {
				names = names[:6000]
			}
			o.Inject(emulator.Fault{Kind: emulator.Slow, Delay: timeout + 5*time.Second, Match: func(r emulator.Request) bool {
				return r.Kind == emulator.Write && r.Rows > 60
			}})
			require.NoError(t, o.start("Batch Chunk Size=200;Bulk Method=batch;").load(t.Context(), o.inserts(names...)))
			o.requireAccounts(names...)
			sizes := o.WriteSizes()
			assert.Equal(t, 200, sizes[0])
			assert.Less(t, o.Counters().Faults*3, len(sizes), "most requests are small enough")
		})
	}
}

// Calls share requests, and some give up while theirs is under way.
func TestConcurrentCallsGetTheirOwnOutcomes(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		o, names := newOrg(t, p, emulator.Modelled), numbered(120)
		o.Inject(emulator.Fault{Kind: emulator.DropReply, Every: 3})
		db, errs := o.start("Batch Degree Of Parallelism=2;"), make([]error, len(names))
		require.NoError(t, db.load(t.Context(), o.inserts("First")))
		var calls sync.WaitGroup
		for i, e := range o.inserts(names...) {
			calls.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), []time.Duration{time.Hour, time.Duration(i) * 10 * time.Millisecond}[i%2])
				defer cancel()
				_, errs[i] = db.ExecContext(ctx, e.text, e.args...)
			})
		}
		calls.Wait()
		time.Sleep(quiet)
		for i, err := range errs {
			records := len(o.Find(p.tables[accounts].name, p.tables[accounts].columns[name], names[i]))
			switch {
			case i%2 == 0 || err == nil:
				require.NoError(t, err)
				require.Equal(t, 1, records)
			case strings.Contains(err.Error(), "1 unknown"):
				require.LessOrEqual(t, records, 1)
			default:
				require.Zero(t, records, err)
			}
		}
	})
}

func TestARecordWithNoneOfItsValuesLeftIsNotDoubled(t *testing.T) {
	for _, provider := range []string{"salesforce", "hubspot", "zoho"} {
		for _, before := range []int{0, 1} { // rows that show what the trigger does
			bubble(t, fmt.Sprint(provider, "/", before), func(t *testing.T) {
				o := newOrg(t, providerNamed(provider), emulator.Modelled)
				c, db := o.tables[accounts].columns, o.start("")
				o.Trigger(o.tables[accounts].name, func(r emulator.Record) { r[c[name]], r[c[tag]], r[c[note]] = "Masked", "masked", "m" })
				insert := o.sql("INSERT INTO {table} ({name}, {tag}, {note}) VALUES (?, ?, 'x')")
				require.NoError(t, db.load(t.Context(), slices.Repeat([]exec{{insert, []any{"Early", "t0"}}}, before)))
				o.Inject(emulator.Fault{Kind: emulator.DropReply, Nth: 1})
				require.Equal(t, bulkexec.Counts{Unknown: 1}, counts(t, db.load(t.Context(), []exec{{insert, []any{"Acme", "t1"}}})))
				o.requireAccounts(slices.Repeat([]string{"Masked"}, before+1)...)
			})
		}
	}
}

func TestAnUnrelatedNewRecordLeavesNoRowUnknown(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		o, c := newOrg(t, p, emulator.Modelled), p.tables[accounts].columns
		db, insert := o.start(""), o.sql("INSERT INTO {table} ({name}, {tag}) VALUES (?, ?)")
		require.NoError(t, db.load(t.Context(), []exec{{insert, []any{"Early", "t0"}}}))
		o.Inject(emulator.Fault{Kind: emulator.DropRequest, Nth: 1})
		time.AfterFunc(5*time.Second, func() {
			_, err := o.Seed(p.tables[accounts].name, emulator.Record{c[name]: "Stranger", c[tag]: "other"})
			assert.NoError(t, err)
		})
		require.NoError(t, db.load(t.Context(), []exec{{insert, []any{"Acme", "t1"}}}))
		o.requireAccounts("Early", "Stranger", "Acme")
	})
}
