package dynamics

import (
	"cmp"
	"slices"

	"github.com/crmbulk/crmbulk/connectors"
)

const (
	stateColumn  = "statecode"
	statusColumn = "statuscode"
	// openState is the state of every new record.
	openState connectors.Value = "0"
)

// The names of steps, besides those of the closings' actions.
const (
	stepState = "state"
	// stepClear is followed by a navigation property.
	stepClear = "clear "
)

// closing is an action that takes a record to a state that no update may set.
type closing struct {
	table string
	state connectors.Value
	// status is the state's stock default.
	status connectors.Value
	// action takes an activity, in parameter, whose lookup names the record.
	action, parameter, lookup string
}

var closings = []closing{
	{"opportunity", "1", "3", "WinOpportunity", "OpportunityClose", "opportunityid"},
	{"opportunity", "2", "4", "LoseOpportunity", "OpportunityClose", "opportunityid"},
	{"incident", "1", "5", "CloseIncident", "IncidentResolution", "incidentid"},
}

// closeProperties maps the columns that closing an opportunity overwrites to
// the properties of the activity that it takes them from.
var closeProperties = map[string]string{"actualvalue": "actualrevenue", "actualclosedate": "actualend"}

func isStateColumn(name string) bool { return name == stateColumn || name == statusColumn }

func isState(f connectors.Field) bool { return isStateColumn(f.Column.Name) }

func (c *connector) Steps(t *connectors.Table, op connectors.Op, fields []connectors.Field) ([]connectors.Field, []connectors.Step, error) {
	if !slices.ContainsFunc(fields, func(f connectors.Field) bool { return isState(f) || clearsLookup(f) }) {
		return fields, nil, nil
	}
	var later []connectors.Step
	var want standing
	first := make([]connectors.Field, 0, len(fields)+1)
	for _, f := range fields {
		switch {
		case f.Column.Name == stateColumn:
			want.state = f.Value
		case f.Column.Name == statusColumn:
			want.status = f.Value
		case !clearsLookup(f) || (op == connectors.Update && c.online):
			first = append(first, f)
		case op != connectors.Insert:
			later = append(later, clearSteps(f.Column)...)
		}
	}
	if want == (standing{}) {
		if op == connectors.Update && slices.ContainsFunc(fields, isState) {
			return nil, nil, connectors.Faultf(connectors.Invalid, connectors.CodeRequired,
				"the column cannot be cleared; give it a value, or give statecode for that state's default status").On(statusColumn)
		}
		return first, later, nil
	}
	if err := want.complete(t); err != nil {
		return nil, nil, err
	}

	i := slices.IndexFunc(closings, func(cl closing) bool { return cl.table == t.Name && cl.state == want.state })
	switch {
	case i >= 0:
		later = append(later, closings[i].steps(t, op, want, first)...)
	case op == connectors.Update:
		first = append(first, want.fields(t)...)
	case op == connectors.Insert && want.state == openState:
		first = append(first, standing{status: want.status}.fields(t)...)
	default:
		// A create ignores statecode, and refuses the status of an inactive state.
		later = append(later, connectors.Step{Name: stepState, Fields: want.fields(t)})
	}
	return first, later, nil
}

// navigations lists a lookup's navigation properties. Users and teams share one.
func navigations(c *connectors.Column) []string {
	names := make([]string, len(c.Targets))
	for i, target := range c.Targets {
		names[i] = target.Wire
	}
	return slices.Compact(names)
}

// clearSteps removes a lookup's reference, in the way that every server takes.
// Only the navigation property of the present parent is sure to do that, and
// a read does not tell which it is.
func clearSteps(c *connectors.Column) []connectors.Step {
	names := navigations(c)
	steps := make([]connectors.Step, len(names))
	for i, name := range names {
		steps[i] = connectors.Step{Name: stepClear + name, Fields: []connectors.Field{{Column: c}}}
		if i > 0 {
			steps[i].Reads = []*connectors.Column{c}
			steps[i].Unless = func(now []connectors.Value) bool { return now[0] == connectors.Null }
		}
	}
	return steps
}

// standing is a state and a status. Either may be left open.
type standing struct{ state, status connectors.Value }

// complete adds the state that the status implies.
func (s *standing) complete(t *connectors.Table) error {
	status := t.Column(statusColumn)
	if status == nil || t.Column(stateColumn) == nil {
		return nil
	}
	for _, o := range status.Options {
		if o.Value != string(s.status) || o.Under == "" {
			continue
		}
		if s.state = cmp.Or(s.state, connectors.Value(o.Under)); string(s.state) != o.Under {
			return connectors.Faultf(connectors.Invalid, connectors.CodeNotAChoice,
				"status %s (%s) belongs to statecode %s, not %s", o.Value, o.Label, o.Under, s.state).On(statusColumn)
		}
	}
	return nil
}

func (s standing) fields(t *connectors.Table) []connectors.Field {
	var fields []connectors.Field
	if s.state != connectors.Null {
		fields = append(fields, connectors.Field{Column: t.Column(stateColumn), Value: s.state})
	}
	if s.status != connectors.Null {
		fields = append(fields, connectors.Field{Column: t.Column(statusColumn), Value: s.status})
	}
	return fields
}

// steps closes a record. The service refuses to close one twice, so a record
// that is closed as wanted is left alone, and one closed otherwise is reopened.
func (cl closing) steps(t *connectors.Table, op connectors.Op, want standing, others []connectors.Field) []connectors.Step {
	status := t.Column(statusColumn)
	reads := []*connectors.Column{t.Column(stateColumn), status}
	reached := func(now []connectors.Value) bool {
		return now[0] == want.state && (want.status == connectors.Null || now[1] == want.status)
	}
	usual := cl.status
	if i := slices.IndexFunc(status.Options, func(o connectors.Option) bool { return o.Under == string(cl.state) }); i >= 0 {
		usual = connectors.Value(status.Options[i].Value)
	}
	closeStep := connectors.Step{Name: cl.action, Fields: standing{cl.state, cmp.Or(want.status, usual)}.fields(t), Reads: reads, Unless: reached}
	for _, f := range others {
		if closeProperties[f.Column.Name] != "" && f.Value != connectors.Null {
			closeStep.Fields = append(closeStep.Fields, f)
		}
	}
	if op == connectors.Insert {
		return []connectors.Step{closeStep}
	}
	for _, c := range t.Columns {
		if closeProperties[c.Name] != "" && !slices.ContainsFunc(others, func(f connectors.Field) bool { return f.Column == c }) {
			closeStep.Keeps = append(closeStep.Keeps, c)
		}
	}
	reopen := connectors.Step{
		Name: stepState, Fields: standing{state: openState}.fields(t), Reads: reads, Keeps: closeStep.Keeps,
		Unless: func(now []connectors.Value) bool { return now[0] == openState || reached(now) },
	}
	return []connectors.Step{reopen, closeStep}
}
