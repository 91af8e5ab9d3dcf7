package connectors

import (
	"context"
	"io"
	"time"
)

// Op is a kind of write.
type Op uint8

// The kinds of write.
const (
	Insert Op = iota
	Upsert
	Update
	Delete
)

func (o Op) String() string { return [...]string{"insert", "upsert", "update", "delete"}[o] }

// Request is one write request. No two of its rows mean the same record.
type Request struct {
	Table *Table
	Op    Op
	// Key is how the rows name their records. It is nil for an insert, and
	// when they are named by id.
	Key *Key
	// Step is empty for a row's first request. Otherwise it is a Step's Name,
	// Op is Update and Key is nil.
	Step   string
	Method Method
	Rows   []Row
}

// Row is one record's part in a Request. Rows of one request may set
// different columns.
type Row struct {
	// ID is the record's id where the request has no Key. An insert has one
	// exactly when the table has NewID.
	ID string
	// Key holds a value, never NULL, for each of the request's Key.Columns.
	Key []Value
	// Fields never holds the id. It holds a key column only if the row changes it.
	Fields []Field
}

// Field is a column with the value to write. Lookups hold the parent's id:
// the executor has already found parents that users named by key.
type Field struct {
	Column *Column
	Value  Value
	// Target is the parent's table, where the executor knows it. It always
	// does for a column that has one target or NeedsTarget, unless Value is NULL.
	Target *Target
}

// Step is a request that a row needs after its first, such as closing an
// opportunity or linking a contact to a company.
type Step struct {
	// Name is the connector's word for the kind of request. Steps of one name
	// travel together.
	Name   string
	Fields []Field
	// Unless, if set, has the executor read the record first, and skip the
	// step when Unless returns true for the current values of Reads. It lets a
	// step be repeated that the service would refuse the second time.
	Reads  []*Column
	Unless func(current []Value) bool
	// Keeps lists columns that the step would wipe. They are read with Reads
	// before the first of the row's steps that lists them, and those that have
	// a value are added to the Fields of each such step.
	Keeps []*Column
}

// State is what became of one row of a request.
type State uint8

// The states. The zero value is the one that assumes the least.
const (
	// InDoubt means that the row may or may not have been written.
	InDoubt State = iota
	// Applied means that the row was written.
	Applied
	// Refused means that the row was not written, for the reason in Fault.
	// The fault's kind decides whether it is sent again.
	Refused
	// NotRun means that the row was not written, through no fault of its own.
	NotRun
)

// Result is the answer for one row.
type Result struct {
	State State
	// ID is the record's id, if the reply has it.
	ID string
	// Created is true if the reply says that an upsert made a new record.
	Created bool
	// Fault is set for a Refused row, and may explain the other failures.
	Fault *Fault
}

// MethodKind is a value of the Bulk Method setting.
type MethodKind string

// The kinds of method.
const (
	Single   MethodKind = "single"
	Batch    MethodKind = "batch"
	Multiple MethodKind = "multiple"
	Job      MethodKind = "job"
)

// Method is one way to send rows.
type Method struct {
	Kind MethodKind
	// Name is the service's word for it, such as CreateMultiple.
	Name string
	// Rows is the usual size of a request, and MaxRows the service's limit.
	Rows, MaxRows int
	// MaxBytes bounds the summed length of a request's values and column names.
	MaxBytes int
	// Atomic means that one bad row may fail the request: see the fault Sunk.
	Atomic bool
	// Parallel is the most jobs worth running at once. Only a Job has it.
	Parallel int
	// OnRequest keeps a Job for users who ask for it, whatever the rows.
	OnRequest bool
	// Fixed and PerRow estimate how long a request takes. The executor uses
	// them only to compare one service's methods.
	Fixed, PerRow time.Duration
	// Cost returns the API calls or credits that a request of so many rows spends.
	Cost func(rows int) int
	// Fit, if set, tells whether the method can carry a row. Nil means FitsWell.
	Fit func(t *Table, op Op, key *Key, row Row) Fit
}

// Fit is how well a method suits a row.
type Fit uint8

// The degrees of fit.
const (
	// FitsWell lets the executor choose the method by itself.
	FitsWell Fit = iota
	// FitsOnRequest keeps the method for users who ask for it.
	FitsOnRequest
	// DoesNotFit means that the method would change the result. The row goes
	// by the next method, even if the user asked for this one.
	DoesNotFit
)

// JobRunner is a Connector whose service takes rows as asynchronous jobs. Jobs
// are large and many run at once, so no step that waits for the service is
// given the rows.
type JobRunner interface {
	// PackJob lays rows out as a job's file. It makes no request.
	PackJob(rows *JobRows, scratch Scratch) (*JobFile, error)
	// UploadJob hands over the file, and returns a handle for StartJob. No row
	// is written yet, so a failure can be retried. If the handle is also the
	// job's id, isID is true and StartJob is safe to repeat.
	UploadJob(ctx context.Context, file *JobFile) (handle string, isID bool, err error)
	// StartJob sets the job going and returns its id.
	StartJob(ctx context.Context, file *JobFile, handle string) (id string, err error)
	// PollJob reports whether the job has ended, in whatever way. A job that
	// was uploaded and never started gives a fault of kind NotFound.
	PollJob(ctx context.Context, id string) (ended bool, err error)
	// JobResults fetches what an ended job tells of so many rows.
	JobResults(ctx context.Context, id string, rows int, scratch Scratch) (JobReport, error)
}

// Scratch keeps a text that is too large for memory: all that write writes. It
// can be read until the job has started, or until its JobReport has answered.
type Scratch func(write func(io.Writer) error) (*io.SectionReader, error)

// JobRows is the Request of a job. It makes each row as it is asked for, and may
// be used only during the call that it is given to.
type JobRows struct {
	Table *Table
	Op    Op
	Key   *Key
	Count int
	// Row returns a row. The next call reuses its slices.
	Row func(i int) Row
}

// JobFile holds rows as a job takes them.
type JobFile struct {
	Table *Table
	Op    Op
	Key   *Key
	// Columns are those of Data, in its order.
	Columns []*Column
	Data    *io.SectionReader
}

// JobReport answers for each row of an ended job, as Send does, and makes no
// request. The rows may be fewer than were uploaded, and in another order.
type JobReport func(rows *JobRows) ([]Result, error)
