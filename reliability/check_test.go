package reliability_test

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/connectors"
)

// event is a row of one run of a load, with what the driver said of it.
type event struct {
	*row
	bulkexec.Outcome
	run *run
}

// run is one run of a load.
type run struct {
	// resumes is true if the run before it had the same rows and journal.
	resumes bool
	// after is the CRM as a run with a journal left it.
	after *world
}

func (e event) String() string {
	return fmt.Sprintf("%-90s -> %s id=%s", e.row, e.Outcome, e.ID)
}

// partial reports whether the row's record was written, and a later step was not.
func (e event) partial() bool {
	return e.Status == bulkexec.Rejected && (e.ID != "" || strings.HasPrefix(e.Message, "the record was written"))
}

// checker holds outcomes against the model.
type checker struct {
	start, final *world
	events       []event
	// faulty is true if faults were scripted.
	faulty bool
}

// check looks for a way in which the unknown rows may have gone that makes the
// model agree with every outcome and with the CRM. The records' histories
// nearly always tell, so it only tries overturning up to three of their answers.
func (c *checker) check() error {
	err := c.replay()
	var unknown []int
	for i, e := range c.events {
		if err != nil && e.Status == bulkexec.Unknown {
			unknown = append(unknown, i)
		}
	}
	for n, i := range unknown {
		for m, j := range unknown[n:] {
			for _, k := range unknown[n+m:] {
				if c.replay(i, j, k) == nil {
					return nil
				}
			}
		}
	}
	return err
}

// memory is what earlier runs of a load did, for one row or for identical inserts.
type memory struct{ known, unknown, partial []*record }

func (c *checker) replay(overturned ...int) error {
	w := c.start.clone()
	var current *run
	var earlier, now map[any]*memory
	for i, e := range c.events {
		if e.run != current {
			if current = e.run; !current.resumes {
				earlier, now = nil, nil
			}
			for who, m := range earlier { // what the last run did not get to
				if now[who] == nil {
					now[who] = &memory{}
				}
				n := now[who]
				n.known, n.unknown, n.partial = append(n.known, m.known...), append(n.unknown, m.unknown...), append(n.partial, m.partial...)
			}
			earlier, now = now, map[any]*memory{}
		}
		var who any = e.row
		if e.op == connectors.Insert {
			who = e.values[tag]
		}
		if now[who] == nil {
			now[who] = &memory{}
		}
		recalled, err := recall(w, e, earlier[who], now[who])
		if err == nil && !recalled {
			err = c.step(w, i, now[who], slices.Contains(overturned, i))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", strings.Join(strings.Fields(e.String()), " "), err)
		}
	}
	return compare(w, c.final)
}

// recall explains an outcome by what earlier runs did, if they did anything.
func recall(w *world, e event, earlier, now *memory) (bool, error) {
	move := func(from, to *[]*record) (bool, error) {
		r := (*from)[0]
		*from, *to = (*from)[1:], append(*to, r)
		if e.Status == bulkexec.Written && e.op != connectors.Insert && e.op != connectors.Delete && !r.gone {
			if effect := w.predict(e.row); effect.refusal == "" && effect.target == r {
				w.apply(e.row, effect) // it may have been sent again
			}
		}
		return true, nil
	}
	if earlier == nil {
		earlier = &memory{}
	}
	switch skipped := e.Status == bulkexec.Skipped; {
	case skipped && len(earlier.known) > 0:
		return move(&earlier.known, &now.known)
	case e.Status.Done() && len(earlier.unknown) > 0:
		return move(&earlier.unknown, &now.known)
	case e.Status.Done() && len(earlier.partial) > 0:
		return move(&earlier.partial, &now.known)
	case skipped:
		return false, errors.New("no earlier run did this row")
	case e.Status == bulkexec.Unknown && len(earlier.known) > 0:
		return move(&earlier.known, &now.known)
	case e.Status == bulkexec.Unknown && len(earlier.unknown) > 0:
		return move(&earlier.unknown, &now.unknown)
	case (e.Status == bulkexec.Unknown || e.partial()) && len(earlier.partial) > 0:
		return move(&earlier.partial, &now.partial)
	case e.Status == bulkexec.Rejected && len(earlier.unknown) > 0:
		if !e.partial() {
			return false, errors.New("an earlier run wrote this row")
		}
		return move(&earlier.unknown, &now.partial)
	}
	return false, nil
}

// locked matches the reason of a row that met a lock on every try.
var locked = regexp.MustCompile(`(?i)lock|Sql Number: (1205|-2)`)

// step runs one row through the model, as its outcome says it went.
func (c *checker) step(w *world, i int, m *memory, overturned bool) error {
	e := c.events[i]
	effect := w.predict(e.row)
	// Where a link is a later step, a wrong id fails only that step.
	if e.parentBy == id && (e.Status == bulkexec.Unknown || e.partial()) {
		effect.refusal = strings.TrimPrefix(effect.refusal, noParent)
	}
	if effect.refusal == duplicate && c.freedLater(i) {
		if e.Status == bulkexec.Rejected && e.ID == "" {
			return nil
		}
		effect.refusal = ""
	}
	switch e.Status {
	case bulkexec.Unsent:
		return nil
	case bulkexec.Unknown:
		if effect.refusal == "" && c.seemsApplied(w, i, effect) != overturned {
			r, _ := w.apply(e.row, effect)
			r.loose, m.unknown = true, append(m.unknown, r)
		}
		return nil
	case bulkexec.Rejected:
		switch {
		case e.partial() && effect.refusal == "":
			r, _ := w.apply(e.row, effect)
			r.loose, r.values[id], m.partial = true, cmp.Or(e.ID, r.values[id]), append(m.partial, r)
		case effect.parent != nil && effect.parent == effect.target: // some services refuse that
		case c.faulty && locked.MatchString(e.Reason()), strings.Contains(e.Message, "earlier run rejected"):
		case effect.refusal == "":
			return errors.New("one by one, it would have been written")
		}
		return nil
	}

	switch unchanged := e.Status == bulkexec.Unchanged; {
	case unchanged && (e.Missing && strings.HasPrefix(effect.refusal, missing) || strings.HasSuffix(effect.refusal, exists)),
		// After a lost reply, or with children deleted before their parents,
		// a delete cannot tell who removed the record.
		e.op == connectors.Delete && effect.refusal == missing && (c.faulty || e.run.resumes || e.table == contacts):
		if m.known = append(m.known, &record{gone: true}); e.ID != "" && effect.target != nil {
			effect.target.values[id] = e.ID
		}
		return nil
	case effect.refusal != "":
		return fmt.Errorf("one by one, it would have been refused: %s", effect.refusal)
	}
	r, changed := w.apply(e.row, effect)
	if m.known = append(m.known, r); changed && e.Status == bulkexec.Unchanged {
		return errors.New("one by one, it would have changed a record")
	}
	if e.ID != "" && r.values[id] != "" && r.values[id] != e.ID {
		return fmt.Errorf("one by one, it would have gone to record %s", r.values[id])
	}
	if e.ID != "" {
		r.values[id] = e.ID
	}
	return nil
}

// freedLater reports whether a later row of the same kind may give up the unique
// value that a row wants. The row may then get it: see docs/reliability.md.
func (c *checker) freedLater(i int) bool {
	e := c.events[i]
	return slices.ContainsFunc(c.events[i+1:], func(o event) bool {
		same := (o.run == e.run || e.Status == bulkexec.Unknown) && o.table == e.table && o.op != connectors.Insert && o.op != connectors.Delete && e.op != connectors.Insert && o.by == e.by
		frees := slices.ContainsFunc(o.sets, func(c column) bool { return c != o.by && (c == key || c == code) })
		return same && frees && o.Status != bulkexec.Unsent
	})
}

// seemsApplied tells from the records' histories whether an unknown row was written.
func (c *checker) seemsApplied(w *world, i int, effect effect) bool {
	e, seen := c.events[i], c.final
	sentLater := slices.ContainsFunc(c.events[i+1:], func(o event) bool { return o.row == e.row && o.Status != bulkexec.Unsent })
	landedLate := !sentLater && e.op == connectors.Insert && c.final.count(e.table, e.values[tag]) > 0
	if e.run.after != nil && e.run != c.events[len(c.events)-1].run && !landedLate { // late requests count for the last run
		seen = e.run.after
	}
	if e.op == connectors.Delete {
		return !slices.ContainsFunc(seen.tables[e.table], func(r *record) bool { return sameRecord(effect.target, r) })
	}
	expected := w.count(e.table, e.values[tag])
	for _, o := range c.events[i+1:] {
		if o.run == e.run && o.values[tag] == e.values[tag] && (o.Status == bulkexec.Written || o.partial()) {
			expected++
		}
	}
	return seen.count(e.table, e.values[tag]) > expected
}

func sameRecord(modelled, real *record) bool {
	if modelled.values[id] != "" {
		return modelled.values[id] == real.values[id]
	}
	return strings.HasPrefix(real.values[history]+"/", modelled.values[history]+"/")
}

// compare pairs every record of the model with one of the CRM that is like it.
func compare(model, real *world) error {
	twins := map[*record]*record{}
	for t := range model.tables {
		unpaired := slices.Clone(real.tables[t])
		// Those with ids choose first.
		for _, r := range slices.SortedStableFunc(slices.Values(model.tables[t]), func(a, b *record) int { return len(b.values[id]) - len(a.values[id]) }) {
			i := slices.IndexFunc(unpaired, func(o *record) bool {
				want := r.values
				if want[id] == "" {
					want[id] = o.values[id]
				}
				if r.loose {
					want[state] = o.values[state]
				}
				return want == o.values
			})
			if i < 0 {
				return fmt.Errorf("the CRM lacks the record %q", r.values)
			}
			twins[r] = unpaired[i]
			unpaired = slices.Delete(unpaired, i, i+1)
		}
		if len(unpaired) > 0 {
			return fmt.Errorf("the CRM has a duplicate, or a record that no row accounts for: %q", unpaired[0].values)
		}
	}
	for r, twin := range twins {
		if !r.loose && twins[r.parent] != twin.parent {
			return fmt.Errorf("record %q has the wrong parent", twin.values)
		}
	}
	return nil
}
