package bulkexec

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
)

// Prepare binds a Write to its table. It fails for an unknown or read-only
// column, or a key that is missing or unclear.
func (e *Executor) Prepare(ctx context.Context, w Write) (*Plan, error) {
	names := slices.Clone(w.Returning)
	for _, param := range w.Params {
		names = append(names, param.Column)
	}
	t, err := e.describeWith(ctx, w.Table, names...)
	if err != nil {
		return nil, err
	}
	if t.Unwritable != "" {
		return nil, fmt.Errorf("cannot write to %s: %s", t.Name, t.Unwritable)
	}
	b := binder{e: e, Plan: &Plan{Table: t, Op: w.Op, width: len(w.Params), newID: -1, keepExisting: w.KeepExisting}}
	for i, param := range w.Params {
		if err := b.addParam(ctx, i, param); err != nil {
			return nil, &ParamError{i, err}
		}
	}
	for _, name := range w.Returning {
		c, err := column(t, name)
		if err != nil {
			return nil, err
		}
		b.Returning = append(b.Returning, c)
	}
	if err := b.chooseKey(); err != nil {
		return nil, err
	}
	if err := b.finish(); err != nil {
		return nil, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.checkMethods(t, w.Op); err != nil {
		return nil, err
	}
	if e.steers(b.Plan) {
		b.steering = b.fields
	}
	if err := e.watch(b.Plan); err != nil {
		return nil, err
	}
	return b.Plan, nil
}

// binder builds a Plan.
type binder struct {
	e *Executor
	*Plan
	bound []bound
}

// bound is a field with the first Param that gave it.
type bound struct {
	field
	param int
}

func (b *binder) addParam(ctx context.Context, slot int, param Param) error {
	c, err := column(b.Table, param.Column)
	if err != nil {
		return err
	}
	in := input{table: b.Table, column: c, name: c.Name, marked: c.Name, format: b.e.opts.Format, under: -1}
	if param.Format != nil {
		in.format = *param.Format
	}
	f := field{column: c, slot: slot, role: param.Role, rekeys: -1}
	if param.ParentColumn == "" {
		b.inputs = append(b.inputs, in)
		return b.addField(f, slot)
	}

	f.column = b.Table.Lookup(param.Column)
	target, err := b.e.target(ctx, f.column, param.ParentTable, param.ParentColumn)
	if err != nil {
		return err
	}
	if in.table, in.column, err = b.e.Column(ctx, target.Table, param.ParentColumn); err != nil {
		return err
	}
	in.name, in.marked = param.Column+"."+in.column.Name, in.table.Name+":"+f.column.Name+"."+in.column.Name
	b.inputs = append(b.inputs, in)
	same := func(o bound) bool { return o.column == f.column && o.role == f.role && o.link != nil }
	if i := slices.IndexFunc(b.bound, same); i >= 0 {
		return b.bound[i].link.add(target, in, slot)
	}
	b.addLink(&f)
	return errors.Join(f.link.add(target, in, slot), b.addField(f, slot))
}

func (b *binder) addLink(f *field) {
	f.link = &link{column: f.column, out: b.width}
	f.slot, b.width, b.links = b.width, b.width+2, append(b.links, f.link)
}

// add makes a parent's column part of the key for its table.
func (l *link) add(target *connectors.Target, in input, slot int) error {
	i := slices.IndexFunc(l.keys, func(k *parentKey) bool { return k.target == target })
	if i < 0 {
		i, l.keys = len(l.keys), append(l.keys, &parentKey{target: target, table: in.table})
	}
	k := l.keys[i]
	if slices.Contains(connectors.Names(k.columns), in.column.Name) {
		return fmt.Errorf("%s is named twice", in.name)
	}
	// Keys list their columns in one order, however they were written.
	at, _ := slices.BinarySearch(connectors.Names(k.columns), in.column.Name)
	k.columns, k.slots = slices.Insert(k.columns, at, in.column), slices.Insert(k.slots, at, slot)
	return nil
}

func (b *binder) addField(f field, param int) error {
	for _, o := range b.bound {
		clash := o.role == f.role || o.writes(connectors.Update) && f.writes(connectors.Update) ||
			b.Op <= connectors.Upsert && o.writes(connectors.Insert) && f.writes(connectors.Insert)
		if o.column == f.column && clash {
			return fmt.Errorf("%s is named twice", f.column.Name)
		}
	}
	b.bound = append(b.bound, bound{f, param})
	return nil
}

func (b *binder) columns(role Role) (columns []*connectors.Column) {
	for _, f := range b.bound {
		if f.role == role {
			columns = append(columns, f.column)
		}
	}
	return columns
}

// chooseKey settles which fields find the record.
func (b *binder) chooseKey() error {
	if b.Op == connectors.Insert {
		return nil
	}
	columns := b.columns(Match)
	if len(columns) == 0 {
		var err error
		b.anyClash = b.keepExisting
		if columns, err = b.inferKey(); err != nil {
			if b.keepExisting {
				b.Op = connectors.Insert
				return nil
			}
			return err
		}
		for i, f := range b.bound {
			if slices.Contains(columns, f.column) && f.role != OnUpdate {
				b.bound[i].role = Match
			}
		}
	}
	if b.key = b.Table.Key(columns...); b.key != nil {
		columns = b.key.Columns
	}
	for _, c := range columns {
		f := b.bound[slices.IndexFunc(b.bound, func(f bound) bool { return f.column == c && f.role == Match })]
		if c.WriteOnly || f.link != nil && len(f.link.keys) > 1 {
			return &ParamError{f.param, fmt.Errorf("%s cannot be part of a key in this way", c.Name)}
		}
		b.match = append(b.match, f.field)
	}
	return nil
}

func (b *binder) inferKey() ([]*connectors.Column, error) {
	present := append(b.columns(Set), b.columns(OnCreate)...)
	if slices.Contains(present, b.Table.ID) {
		return []*connectors.Column{b.Table.ID}, nil
	}
	all, usable := []string{b.Table.ID.Name}, []string(nil)
	var columns []*connectors.Column
	for _, k := range b.Table.Keys {
		all = append(all, k.String())
		if k.Unique && !slices.ContainsFunc(k.Columns, func(c *connectors.Column) bool { return !slices.Contains(present, c) }) {
			columns, usable = k.Columns, append(usable, k.String())
		}
	}
	switch len(usable) {
	case 1:
		return columns, nil
	case 0:
		return nil, fmt.Errorf("cannot tell how to find records of %s: no unique key is among the columns; name the key, such as (%s)", b.Table.Name, strings.Join(all, ") or ("))
	default:
		return nil, fmt.Errorf("cannot tell how to find records of %s: several keys are among the columns; name the key, (%s)", b.Table.Name, strings.Join(usable, ") or ("))
	}
}

// finish checks that each field may be written, and completes the plan.
func (b *binder) finish() error {
	for _, f := range b.bound {
		if err := b.place(f.field); err != nil {
			return &ParamError{f.param, err}
		}
	}
	suppliesIDs := b.Table.NewID != nil && (b.newID >= 0 || b.Op == connectors.Upsert && b.key == nil)
	for i := range b.fields {
		f := &b.fields[i]
		if f.column.Type == connectors.Lookup && f.link == nil && f.role != Match {
			// A parent given by id is looked up to learn its table, to check a
			// dry run, or because a later row may be about to create it.
			toSelf := slices.ContainsFunc(f.column.Targets, func(t connectors.Target) bool { return t.Table == b.Table.Name })
			if f.column.NeedsTarget && len(f.column.Targets) > 1 || b.e.opts.DryRun || suppliesIDs && toSelf {
				b.probe(f)
			}
		}
		if f.rekeys >= 0 && f.link == nil {
			b.rekeying = append(b.rekeying, *f)
		}
		if !f.column.Creatable || f.column.NotNull {
			b.guarded = append(b.guarded, *f)
		}
	}
	b.signature = fmt.Appendf(nil, "%s %s %v", strings.ToLower(b.Table.Name), b.Op, b.key)
	if b.keepExisting && b.Op != connectors.Insert {
		b.signature = append(b.signature, " keep"...)
	}
	for i := range b.inputs {
		in := &b.inputs[i]
		in.screen = in.format.Screen(in.column)
		if in.table == b.Table && in.column.OptionsUnder != "" {
			in.under = slices.IndexFunc(b.inputs, func(o input) bool { return o.name == in.column.OptionsUnder })
		}
	}
	b.markOrder = sortedSlots(b.inputs, func(in *input) string { return in.marked })
	b.convertOrder = sortedSlots(b.inputs, func(in *input) int { return min(in.under, 0) })
	return nil
}

func (b *binder) probe(f *field) {
	slot := f.slot
	if len(f.column.Targets) == 0 {
		return
	}
	b.addLink(f)
	f.link.probe = true
	for i := range f.column.Targets {
		f.link.keys = append(f.link.keys, &parentKey{target: &f.column.Targets[i], slots: []int{slot}})
	}
}

// place adds a field to those that are written, if it is to be and may be.
func (b *binder) place(f field) error {
	c := f.column
	creates := b.Op <= connectors.Upsert
	switch {
	case f.role == Match:
		if creates && c != b.Table.ID {
			b.fields = append(b.fields, f)
		}
		return nil
	case b.Op == connectors.Delete:
		return fmt.Errorf("a delete takes only its key, and %s is not part of it", c.Name)
	case c == b.Table.ID && creates && f.role != OnUpdate && b.Table.NewID != nil:
		b.newID = f.slot
		return nil
	case b.keepExisting && f.role == OnUpdate:
		return nil
	case b.keepExisting, b.Op == connectors.Upsert && f.role == Set && !c.Updatable:
		f.role = OnCreate
	}
	mayCreate, mayUpdate := c.Creatable && creates && f.role != OnUpdate, c.Updatable && b.Op != connectors.Insert && f.role != OnCreate
	if c == b.Table.ID || !mayCreate && !mayUpdate {
		return readOnly(b.Table, c)
	}
	for _, m := range b.match {
		if m.column == c {
			f.rekeys = m.slot
		}
	}
	b.fields = append(b.fields, f)
	return nil
}

func readOnly(t *connectors.Table, c *connectors.Column) error {
	what := "is read-only"
	switch {
	case c == t.ID:
	case c.Creatable:
		what = "can be set only when a record is created"
	case c.Updatable:
		what = "cannot be set when a record is created"
	}
	advice := c.Advice
	if advice == "" {
		advice = "leave it out"
	}
	return fmt.Errorf("%s.%s %s; %s", t.Name, c.Name, what, advice)
}
