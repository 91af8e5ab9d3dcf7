package bulkexec

import (
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
	"time"

	"github.com/crmbulk/crmbulk/bulkexec/internal/match"
	"github.com/crmbulk/crmbulk/bulkexec/internal/order"
	"github.com/crmbulk/crmbulk/connectors"
)

// maxWays is the most keys by which statements can reach one table.
const maxWays = 64

// tableState is what the executor knows of a table beyond its metadata.
type tableState struct {
	name string
	// ways are the keys that matter: the id, the unique keys, and every other
	// that a statement has matched or looked up by.
	ways []*way
	// users are the plans with entered rows that write or look up records here.
	users     map[*Plan]bool
	lastWrite time.Time
	// abandoned is true if a load has ended while rows that free unique values
	// were in flight. Later loads cannot put a clash aside for those, so they wait.
	abandoned bool
	// deletions is claimed by deletes here and by the rows that they may affect,
	// reinsertions by deletes and by the inserts that an earlier run has done.
	deletions, reinsertions order.Name

	// These serve to read rows back after a lost reply.
	chunks      map[*chunk]bool // under way
	ledger      match.Ledger
	doubted     []*row
	unsure      map[*row]bool // those, the ones since sent again, and those of an earlier run
	reconciling bool
	poked       bool      // reconcile is to look again at once
	inserted    insertion // the latest, which shows what the service makes of our rows
	// resumed keeps the ledger whole while rows of an earlier run are on their way.
	resumed time.Time
}

// insertion is a row that is known to have made a record.
type insertion struct {
	plan *Plan
	form form
}

// way is a key by which records of a table are named.
type way struct {
	table   *tableState
	id      string
	columns []string // sorted
	unique  bool
	// opaque is true if part of the key is a parent named by its own key, so
	// that other statements cannot tell which record it means.
	opaque  bool
	bit     order.Keys
	seed    maphash.Seed
	parents map[order.Name]parent
}

func (w *way) name(text string) order.Name { return order.Name(maphash.String(w.seed, text)) }

func (e *Executor) table(name string) *tableState {
	key := strings.ToLower(name)
	t := e.tables[key]
	if t == nil {
		t = &tableState{name: name, users: map[*Plan]bool{}, chunks: map[*chunk]bool{}, unsure: map[*row]bool{}}
		// All tables' ids share a seed, since a lookup need not say which table it means.
		t.ways = []*way{{table: t, unique: true, bit: 1, seed: e.idSeed}}
		t.deletions = t.ways[0].name("\xffdelete " + key)
		t.reinsertions = t.ways[0].name("\xffinsert " + key)
		e.tables[key] = t
	}
	return t
}

// way returns the way made of these columns of t, adding it if it is new. Via
// describes the parents' keys that stand in for lookups among them.
func (e *Executor) way(t *connectors.Table, columns []*connectors.Column, via string) (*way, error) {
	state := e.table(t.Name)
	names := connectors.Names(columns)
	if slices.Sort(names); len(names) == 1 && names[0] == t.ID.Name {
		return state.ways[0], nil
	}
	id := strings.Join(names, ",") + via
	if i := slices.IndexFunc(state.ways, func(w *way) bool { return w.id == id }); i >= 0 {
		return state.ways[i], nil
	}
	if len(state.ways) == maxWays {
		return nil, fmt.Errorf("%s has been matched by %d different keys, which is the limit for one connection", t.Name, maxWays)
	}
	unique := slices.ContainsFunc(t.Keys, func(k *connectors.Key) bool {
		return k.Unique && slices.Equal(slices.Sorted(slices.Values(connectors.Names(k.Columns))), names)
	})
	w := &way{table: state, id: id, columns: names, unique: unique, opaque: via != "", bit: 1 << len(state.ways), seed: maphash.MakeSeed()}
	state.ways = append(state.ways, w)
	return w, nil
}

// watch makes the keys that a new plan uses matter to every later row.
func (e *Executor) watch(p *Plan) (err error) {
	p.state = e.table(p.Table.Name)
	for _, k := range p.Table.Keys {
		if k.Unique {
			if _, err := e.way(p.Table, k.Columns, ""); err != nil {
				return err
			}
		}
	}
	for _, l := range p.links {
		for _, k := range l.keys {
			if k.table == nil {
				k.way = e.table(k.target.Table).ways[0]
			} else if k.way, err = e.way(k.table, k.columns, ""); err != nil {
				return err
			}
		}
	}
	if len(p.match) == 0 {
		return nil
	}
	via := ""
	for _, f := range p.match {
		if f.link != nil {
			via += " " + f.link.keys[0].target.Table + "." + f.link.keys[0].way.id
		}
	}
	p.matchWay, err = e.way(p.Table, p.KeyColumns(), via)
	return err
}
