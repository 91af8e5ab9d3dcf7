package bulkexec

import (
	"slices"

	"github.com/crmbulk/crmbulk/connectors"
)

// clash refuses a row, unless another record holds its unique value and the
// plan's rows give such values up. An earlier row may then not have freed it
// yet, so the row is put aside and tried again.
func (e *Executor) clash(r *row, f *connectors.Fault) {
	l := r.load
	if f.Kind != connectors.Duplicate || !r.plan.freesValues() || l.in[deferred] >= maxListed {
		e.refuse(r, f)
		return
	}
	if l.cause != nil { // as if it had been put aside just before
		e.giveUp(r, l.stopFault())
		return
	}
	r.history().fault = f
	e.move(r, deferred)
	l.deferred, e.needy[l] = append(l.deferred, r), true
}

// freesValues reports whether one of the plan's rows may give up a unique value
// that another takes.
func (p *Plan) freesValues() bool {
	a := p.footprint.access[p.state]
	return a.Frees&a.Takes != 0
}

// retryDeferred sends again the rows that were put aside, if anything has been
// written since their last try. It refuses those that no earlier row can
// help any more, and reports whether it moved any row.
func (l *Load) retryDeferred() bool {
	rows := l.deferred
	l.deferred = nil
	slices.SortFunc(rows, byNumber)
	helper := l.first // the first row that may still free a value
	for helper != nil && (helper.stage == deferred || helper.stage == parked) {
		helper = helper.next
	}
	moved, retried := false, false
	for _, r := range rows {
		switch h := r.past; {
		case r.stage != deferred:
		case h.writesSeen != l.writes:
			h.writesSeen, moved, retried = l.writes, true, true
			l.e.reroute(r)
		case !retried && (helper == nil || helper.number > r.number):
			moved = true
			l.endClash(r)
		default:
			l.deferred = append(l.deferred, r)
		}
	}
	if !moved && len(l.deferred) > 0 && l.in[parked] > 0 && l.e.lingering == 0 {
		// The helper may wait for a later parent, which waits for this row.
		l.endClash(l.deferred[0])
		return true
	}
	return moved
}

// endClash refuses a row that was put aside. It is only unsent if an earlier row
// that might have freed its value is unknown or unsent.
func (l *Load) endClash(r *row) {
	table := r.plan.state
	for p, earlier := range l.unsettled {
		if earlier.number < r.number && p.footprint.access[table].Frees&r.plan.footprint.access[table].Takes != 0 {
			l.e.giveUp(r, earlier.fault())
			return
		}
	}
	l.e.refuse(r, r.past.fault)
}

func byNumber(a, b *row) int { return int(a.number - b.number) }
