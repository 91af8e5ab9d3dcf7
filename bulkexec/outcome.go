package bulkexec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/crmbulk/crmbulk/connectors"
)

// Status is what became of a row.
type Status uint8

// The statuses. Every row gets exactly one.
const (
	// Unknown rows were sent, and the result could not be established.
	Unknown Status = iota
	// Written rows are in the CRM.
	Written
	// Unchanged rows needed no write.
	Unchanged
	// Skipped rows were written by an earlier run, as the journal shows.
	Skipped
	// Rejected rows were refused, by the service or before any request.
	Rejected
	// Unsent rows were not written, through no fault of their own.
	Unsent
)

func (s Status) String() string {
	return [...]string{"unknown", "written", "unchanged", "skipped", "rejected", "unsent"}[s]
}

// Done reports whether the CRM is as the row wanted it.
func (s Status) Done() bool { return s == Written || s == Unchanged || s == Skipped }

// Outcome is what became of one row.
type Outcome struct {
	// Row numbers the rows of a load from 1. Line is what Add was given.
	Row, Line int64
	Table     string
	Op        connectors.Op
	Status    Status
	// ID is the record's id, where it is known. A Rejected row has one only if
	// its record was written and a later step failed.
	ID string
	// Key tells which record an upsert, update or delete meant, such as
	// `email = "ada@example.com"`. Only a row that is not done has it.
	Key string
	// Created is true if the row is known to have made a new record. For an
	// upsert it is always known under Write.Returning, BeforeChange,
	// SkipUnchanged and DryRun.
	Created bool
	// Missing is true of an update or delete that matched no record.
	Missing bool
	// Duplicate is true of a row rejected because another record has its key.
	Duplicate bool
	// Column, Code and Message give the reason for any status but Written.
	Column, Code, Message string
	// Returned holds the values of Plan.Returning, for a row whose record
	// was found.
	Returned []connectors.Value
}

// Reason tells why the row has its status.
func (o Outcome) Reason() string {
	return (&connectors.Fault{Column: o.Column, Code: o.Code, Message: o.Message}).Error()
}

func (o Outcome) String() string {
	s := fmt.Sprintf("row %d", o.Row)
	if o.Line > 0 {
		s += fmt.Sprintf(" (line %d)", o.Line)
	}
	s += " " + o.Status.String()
	if reason := o.Reason(); reason != "" {
		s += ": " + reason
	}
	return s
}

// Counts holds the number of rows with each status.
type Counts struct {
	Written, Unchanged, Skipped, Rejected, Unknown, Unsent int64
	// Created is the part of Written that is known to be new records. Missing
	// is the part of Unchanged and Rejected that matched no record.
	Created, Missing int64
}

// Failed is the number of rows that are not known to be done.
func (c Counts) Failed() int64 { return c.Rejected + c.Unknown + c.Unsent }

// Total is the number of rows.
func (c Counts) Total() int64 { return c.Written + c.Unchanged + c.Skipped + c.Failed() }

func (c *Counts) of(s Status) *int64 {
	return [...]*int64{&c.Unknown, &c.Written, &c.Unchanged, &c.Skipped, &c.Rejected, &c.Unsent}[s]
}

func (c *Counts) add(o *Outcome) {
	*c.of(o.Status)++
	if o.Created && o.Status == Written {
		c.Created++
	}
	if o.Missing {
		c.Missing++
	}
}

// String lists the counts that are not zero, and always the written rows.
func (c Counts) String() string {
	parts := []string{fmt.Sprintf("%d written", c.Written)}
	for _, s := range []Status{Unchanged, Skipped, Rejected, Unknown, Unsent} {
		if n := *c.of(s); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, s))
		}
	}
	return strings.Join(parts, ", ")
}

// Progress is the state of a load at one moment.
type Progress struct {
	Counts
	// Accepted is the number of rows added so far.
	Accepted int64
	// Requests is the number of API calls that the executor has made, for any
	// load, since this one began.
	Requests int64
	// InFlight is the number of requests and jobs under way.
	InFlight int
	// WaitUntil is the end of a wait that the service has imposed, or zero.
	WaitUntil time.Time
}

// LoadError reports a load that stopped, or has rows that are not done.
type LoadError struct {
	Counts
	// Rows lists the first 1,000 rows that are not done, in order.
	Rows []Outcome
	// Cause is why the load stopped early, or nil if it ran to its end.
	Cause error
}

func (e *LoadError) Error() string {
	s := e.String()
	if e.Cause != nil {
		s = fmt.Sprintf("the load stopped: %v; %s", e.Cause, s)
	}
	shown := 0
	for _, o := range e.Rows {
		if o.Status == Unsent && e.Cause != nil {
			continue
		}
		if shown++; shown > 3 {
			return s + "; and more"
		}
		s += "; " + o.String()
	}
	return s
}

// Unwrap returns the Cause.
func (e *LoadError) Unwrap() error { return e.Cause }

// failures keeps the lowest-numbered failed rows, however they arrive.
type failures []Outcome

func (f *failures) add(o Outcome) {
	if *f = append(*f, o); len(*f) == 2*maxListed {
		*f = f.first()
	}
}

func (f failures) first() []Outcome {
	slices.SortFunc(f, func(a, b Outcome) int { return cmp.Compare(a.Row, b.Row) })
	return f[:min(len(f), maxListed)]
}
