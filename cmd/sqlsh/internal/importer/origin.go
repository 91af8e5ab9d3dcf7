package importer

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/crmbulk/crmbulk/bulkexec/journal"
)

// origin is what the rejects and results of an insert say of their load. Importing such a
// file goes on with that load, so a row that is corrected both there and in the original
// is inserted once.
type origin struct {
	load uint64
	// outside counts the rows that the load had inserted, other than those in the file.
	// It is unfinished if the run stopped early.
	outside int64
}

const (
	// The letter keeps a spreadsheet from taking the cell for a number or a date.
	originFormat = "L%x/%d"
	unfinished   = -1
)

func (o origin) String() string { return fmt.Sprintf(originFormat, o.load, o.outside) }

func (r *run) loadID(key journal.Key) (id uint64) {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", key.Org, key.Name, r.plan.Table.Name))
	for _, b := range sum[:6] {
		id = id<<8 | uint64(b)
	}
	return id
}

// origin returns the one that the file's rows name, or nil.
func (f *feed) origin() (found *origin, err error) {
	column := slices.Index(f.file.Header, loadHeader)
	if column < 0 {
		return nil, nil
	}
	for row, err := range f.file.Rows() {
		if err != nil {
			return nil, err
		}
		var o origin
		if _, err := fmt.Sscanf(row.Cells[column].Text, originFormat, &o.load, &o.outside); err != nil {
			continue
		} else if found != nil && *found != o {
			return nil, fmt.Errorf("%s, line %d: the rows are the rejects of several runs, which may share some; import each file alone, or remove the column %s", f.file.Name, row.Line, loadHeader)
		}
		found = &o
	}
	return found, nil
}

// join gives an insert the key of the load that its file names, if the journal knows it.
// With --again the file becomes a load of its own, and the other keeps its memory.
func (r *run) join(p *past, path string) error {
	from, err := r.feed.origin()
	if from == nil {
		return err
	}
	p.key.Name += fmt.Sprintf(" (rows of %s)", from)
	if r.opts.again {
		return nil
	}
	loads, err := journal.List(path)
	if err != nil || slices.ContainsFunc(loads, func(s journal.Summary) bool { return s.Key == p.key }) {
		return err
	}
	if i := slices.IndexFunc(loads, func(s journal.Summary) bool { return s.Org == p.key.Org && r.loadID(s.Key) == from.load }); i >= 0 {
		p.key, p.joined = loads[i].Key, from
	}
	return nil
}

// admit refuses new rows from a file whose load has changed since the file was written.
func (o *origin) admit(c journal.Comparison, file, load string) error {
	switch {
	case c.New == 0:
	case o.outside == unfinished:
		return fmt.Errorf(`%s comes from an import that stopped early (%s), so nothing was written.
Run that import to its end: it tries these rows again, and saves all its rejects in a new file`, file, load)
	case c.Gone > o.outside || c.Gone+c.Shared < o.outside:
		return fmt.Errorf(`the load (%s) has inserted other rows since %s was saved. The file has %s not sent before, which may be the same, corrected in another way.
That would make a second record, so nothing was written. You can
  - use the rejects of the load's latest run, if it left any, or
  - insert every row of this file with --again`, load, file, plural(c.New, "row"))
	}
	return nil
}
