package salesforce

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

const (
	batchRows         = 10_000
	maxRunningBatches = 15
	maxHeaderChars    = 32_000
)

// start closes an ingest job, whose lock the caller holds.
func (s *service) start(j *job, fault core.FaultKind) {
	if fault == core.Lock || fault == core.Deadlock {
		j.fault = fault
	}
	s.launch(j, s.load)
}

func (s *service) load(j *job) error {
	file := cmp.Or(j.upload, &upload{})
	if file.err != nil {
		return file.err
	}
	if len(file.rows) == 0 {
		return errors.New("InvalidBatch : No records to process")
	}
	t := s.object(j.Object)
	columns, err := s.readHeader(t, operation(j.Operation), file.header)
	if err != nil {
		return err
	}
	j.mu.Lock()
	j.done = make([]bool, (len(file.rows)+maxCollection-1)/maxCollection)
	j.mu.Unlock()

	var batches errgroup.Group
	for from := 0; from < len(file.rows); from += batchRows {
		batches.Go(func() error {
			s.batches <- struct{}{}
			defer func() { <-s.batches }()
			if s.limits.batches.Take(1) > 0 {
				return errors.New("ExceededQuota : ApiBatchItems Limit exceeded")
			}
			for at := from; at < min(from+batchRows, len(file.rows)); at += maxCollection {
				if goOn, err := s.loadChunk(j, t, columns, at); !goOn {
					return err
				}
			}
			return nil
		})
	}
	return batches.Wait()
}

// loadChunk runs one transaction of a batch, and reports whether the job goes on.
func (s *service) loadChunk(j *job, t *core.Table, columns []heading, from int) (goOn bool, err error) {
	w := &write{op: operation(j.Operation), key: t.Column(j.ExternalID), assign: j.AssignmentRuleID != ""}
	var echoes [][]string
	for _, line := range j.upload.rows[from:min(from+maxCollection, len(j.upload.rows))] {
		cells := j.cells(line)
		w.rows, echoes = append(w.rows, readCells(t, columns, cells)), append(echoes, cells)
	}
	release, err := s.lockParents([]*write{w}, j.fault)
	defer release()
	cost := time.Duration(len(w.rows)) * jobCost.PerRow
	if err != nil || !s.org.Work(cost) {
		return false, err
	}
	err = s.transact(func(tx transaction) {
		j.mu.Lock()
		defer j.mu.Unlock()
		if goOn = !j.ended(); !goOn {
			return
		}
		s.apply(tx, w)
		for i, r := range w.rows {
			if r.err == nil {
				j.lines = append(j.lines, j.quote(append([]string{r.id, strconv.FormatBool(r.created)}, echoes[i]...)...))
			} else {
				reason := fmt.Sprintf("%s:%s:%s--", r.err.Code, r.err.Message, strings.Join(append(slices.Clip(r.err.Fields), ""), " "))
				j.failed = append(j.failed, j.quote(append([]string{r.refused, reason}, echoes[i]...)...))
			}
		}
		j.done[from/maxCollection], j.processed, j.busy = true, j.processed+len(w.rows), j.busy+cost
	})
	return goOn && err == nil, err
}

// heading is one column of a file: a field, or the key of a parent if lookup is set.
type heading struct {
	column *core.Column
	lookup *core.Column
	parent *core.Table
}

func (s *service) readHeader(t *core.Table, op operation, names []string) (columns []heading, err error) {
	if len(strings.Join(names, ",")) > maxHeaderChars {
		return nil, unparsable(fmt.Sprintf("Exceeded max size limit of %d characters for the header.", maxHeaderChars))
	}
	for _, name := range names {
		h := s.readHeading(t, name)
		switch {
		case h.column == nil:
			return nil, fmt.Errorf("InvalidBatch : Field name not found : %s", name)
		case isWhole(h.column) || typeOf(h.column) == "base64":
			return nil, fmt.Errorf("InvalidBatch : Field of type %s is not supported : %s", typeOf(h.column), name)
		case slices.Contains(columns, h):
			return nil, fmt.Errorf("InvalidBatch : Duplicate field name : %s", name)
		case op.deletes() && h.column != t.Column("Id"):
			return nil, fmt.Errorf("InvalidBatch : The '%s' batch must contain only 'Id'", op)
		}
		columns = append(columns, h)
	}
	return columns, nil
}

// readHeading reads Field, Relationship.Key or, for a lookup with several targets and no other,
// Object:Relationship.Key. The column is nil if the name is none of these.
func (s *service) readHeading(t *core.Table, name string) (h heading) {
	via, key, isParent := strings.Cut(name, ".")
	if !isParent {
		return heading{column: t.Column(name)}
	}
	target, rest, typed := strings.Cut(via, ":")
	if typed {
		via = rest
	}
	if h.lookup = related(t, via); h.lookup == nil || typed != (len(h.lookup.Targets) > 1) {
		return h
	}
	if !typed {
		target = h.lookup.Targets[0]
	}
	if h.parent = s.object(target); h.parent != nil && slices.Contains(h.lookup.Targets, h.parent.Name) {
		h.column = h.parent.Column(key)
	}
	return h
}

// readCells parses a row, and turns its cells into their echoes: the values as Salesforce understood
// them. An empty cell leaves its field alone, and #N/A clears it.
func readCells(t *core.Table, columns []heading, cells []string) *row {
	r := &row{table: t}
	for i, h := range columns {
		c, cell, value := h.column, cells[i], ""
		if cell == "" {
			continue
		}
		if cell != "#N/A" {
			var ok bool
			if value, ok = parse(c, cell); !ok {
				r.fail(reject("INVALID_FIELD", "Failed to deserialize field at col %d. Due to, '%s' is not a valid value for the type %s", i, cell, types[c.Type].soap).on(c.Name))
				continue
			}
		}
		if cells[i] = format(c, value, csvDateTime); c.Type == core.DateTime && value != "" {
			cells[i] = format(c, cell, csvDateTime) // the echo keeps the milliseconds that the record loses
		}
		if h.lookup == nil {
			r.set(c, value)
		} else {
			r.parents = append(r.parents, parentKey{h.lookup, h.parent, c, value})
		}
	}
	return r
}
