package conformance

import (
	"bytes"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

const skipUnchanged = "Skip Unchanged=true"

// differs upserts values into one column of a record, one after the other. Each
// must be sent the first time, without the columns beside it, and not the second.
func (o *org) differs(t table, column string, values ...any) {
	o.Helper()
	const steady = "Steady"
	key := o.key(t, fmt.Sprint("differs", len(o.keys[t])))
	o.load(t.sql(insert), row{key, steady + key, nil})
	var resent atomic.Bool
	defer o.emu.Inject(emulator.Fault{Kind: emulator.Throttle, Match: func(r emulator.Request) bool {
		if bytes.Contains(r.Body, []byte(steady)) {
			resent.Store(true)
		}
		return false
	}})()
	write := t.sql("UPSERT INTO {table} ({key}, {name}, " + column + ") KEY ({key}) VALUES (?, ?, ?)")
	for _, v := range values {
		want := "written"
		if spelling, ok := v.(same); ok {
			v, want = spelling.value, "unchanged"
		}
		for _, want := range []string{want, "unchanged"} {
			before := o.emu.Counters().Writes
			outcomes, err := o.try(write, row{key, steady + key, v})
			assert.Equal(o, want, statuses(outcomes), "%s = %v: %v", column, v, err)
			assert.Equal(o, want == "written", o.emu.Counters().Writes > before, "a request for %s = %v", column, v)
		}
	}
	assert.False(o, resent.Load(), "an unchanged column went with %s", column)
}

// same is another spelling of the value that a column holds.
type same struct{ value any }

func TestSkipUnchangedTypes(t *testing.T) {
	each(t, instant, skipUnchanged, func(o *org) {
		for _, v := range o.values {
			switch v.want {
			case "false": // a new record may hold it already
				o.differs(o.typed, v.column, true, v.give)
			case "true":
				o.differs(o.typed, v.column, v.give, same{1}, nil)
			default:
				o.differs(o.typed, v.column, same{nil}, v.give, same{v.want}, nil)
			}
			if strings.Contains(v.want, ";") {
				first, second, _ := strings.Cut(v.give.(string), ";")
				o.differs(o.typed, v.column, v.give, same{second + ";" + first}, first)
			}
			if v.give == breakfast && strings.Contains(v.want, "T") {
				o.differs(o.typed, v.column, breakfast, same{breakfast.UTC()}, breakfast.Add(1500*time.Millisecond), breakfast.Add(3*time.Second+123456789))
			}
		}
		o.differs(o.typed, o.typed.note, same{""}, "text", "Text", "044", "44", prose, "two\nlines", "two\r\nlines and more", " padded ", "", same{nil})
	})
}

func TestSkipUnchangedLookups(t *testing.T) {
	each(t, instant, skipUnchanged, func(o *org) {
		p := o.parent
		one, two := o.key(p, "one"), o.key(p, "two")
		parents := o.load(p.sql(insert), row{one, one, nil}, row{two, two, nil})
		o.differs(o.child, o.link+"."+p.key, same{nil}, one, same{strings.ToUpper(one)}, two, nil)
		o.differs(o.child, o.linkColumn(), parents[0].ID, parents[1].ID, nil)
		o.differs(p, o.ownerEmail, o.ownerAddress, same{strings.ToUpper(o.ownerAddress)})
		if o.either != nil {
			var ids []any
			for _, target := range o.either.targets {
				key := o.key(target, "target")
				id := o.load(target.sql(insert), row{key, key, nil})[0].ID
				ids = append(ids, id, same{strings.ToUpper(id)})
				o.differs(o.either.of, target.table+":"+o.either.column+"."+target.key, key, nil)
			}
			o.differs(o.either.of, o.either.column, ids...)
		}
	})
}

func TestSkipUnchangedState(t *testing.T) {
	for _, c := range []crm{dynamics365, dynamicsCRM} {
		emulated(t, c, instant, skipUnchanged, func(o *org) {
			o.differs(o.child, "statecode", same{"Active"}, "Inactive", same{1}, 0)
			deals := table{"opportunity", "opportunityid", "new_externalid", "name", "description"}
			o.differs(deals, "statuscode", "On Hold", "Won", "Out-Sold", "Canceled", "In Progress")

			both := deals.sql("UPSERT INTO {table} ({key}, {name}, statecode, statuscode) KEY ({key}) VALUES ('both', 'Deal', ?, ?)")
			for _, step := range [][3]string{{"Lost", "Canceled", "2/4"}, {"Lost", "Out-Sold", "2/5"}, {"Open", "On Hold", "0/2"}} {
				require.Equal(o, "written", statuses(o.load(both, row{step[0], step[1]})))
				require.Equal(o, "unchanged", statuses(o.load(both, row{step[0], step[1]})))
				require.Equal(o, step[2], o.state(deals, "both"))
			}
			outcomes, _ := o.try(both, row{"Won", "On Hold"})
			require.Equal(o, "rejected", statuses(outcomes), "a status that the record has, and the state does not")
		})
	}
}
