package connectors

import (
	"errors"
	"fmt"
	"time"
)

// FaultKind says what a failure means for the rows concerned. After any kind
// but Lost and TimedOut, they were surely not written.
type FaultKind uint8

// The kinds of fault. The zero value is the one that assumes the least.
const (
	// Lost means that no usable reply came: the request may have been applied,
	// and may still be running.
	Lost FaultKind = iota
	// TimedOut is Lost because the reply took too long. Chunks then shrink.
	TimedOut
	// Invalid is a row or a query that the service will always refuse.
	Invalid
	// NotFound means that the record, table or job does not exist. A missing
	// parent is Invalid.
	NotFound
	// Duplicate means that another record holds the row's id or a unique value.
	Duplicate
	// Sunk means that a bad row failed a whole Atomic request. With one row
	// in the request, connectors report that row's own fault instead.
	Sunk
	// TooBig is a request that may succeed with fewer rows.
	TooBig
	// Locked is a clash with another request, worth resending with fewer at once.
	Locked
	// Throttled is the service asking for a slower pace.
	Throttled
	// Unavailable is a passing failure, such as a refused connection.
	Unavailable
	// Quota means that the day's allowance or the org's storage is used up.
	Quota
	// Denied is a failed login, a missing permission, or anything else that
	// every further request would meet too.
	Denied
	// Unfit is the service refusing a method as such. The method's Fit now
	// says so too, so the rows may be sent again by another.
	Unfit
)

// Fault is a failure, of a request or of one row. It never holds a secret.
type Fault struct {
	Kind FaultKind
	// Code is the service's own code, or one of the local codes below.
	Code    string
	Message string
	// Column names the column at fault, if known.
	Column string
	// Status is the HTTP status, if there was one.
	Status int
	// RetryAfter is how long the service asked every request to wait.
	RetryAfter time.Duration
	// Suspects are the rows of a Sunk request that its message points to.
	Suspects []int
	// Err is the underlying error, if any.
	Err error
}

// Codes of faults that are found without asking the service to write.
const (
	CodeTooLong     = "TOO_LONG"
	CodeOutOfRange  = "OUT_OF_RANGE"
	CodeBadValue    = "BAD_VALUE"
	CodeNotAChoice  = "NOT_A_CHOICE"
	CodeDateOrder   = "AMBIGUOUS_DATE"
	CodeDecimalMark = "AMBIGUOUS_NUMBER"
	CodeRequired    = "REQUIRED"
	CodeBlankKey    = "BLANK_KEY"
	CodeNoRecord    = "NO_RECORD"
	CodeManyRecords = "SEVERAL_RECORDS"
	CodeNoParent    = "NO_PARENT"
	CodeManyParents = "SEVERAL_PARENTS"
)

// Faultf makes a Fault with a formatted message.
func Faultf(kind FaultKind, code, format string, args ...any) *Fault {
	return &Fault{Kind: kind, Code: code, Message: fmt.Sprintf(format, args...)}
}

// On sets the fault's column, and returns the fault.
func (f *Fault) On(column string) *Fault {
	f.Column = column
	return f
}

func (f *Fault) Error() string {
	s := f.Message
	if f.Column != "" {
		s = f.Column + ": " + s
	}
	if f.Code != "" {
		s += " (" + f.Code + ")"
	}
	return s
}

// Unwrap returns the underlying error.
func (f *Fault) Unwrap() error { return f.Err }

// InDoubt reports whether the request may have been applied all the same.
func (f *Fault) InDoubt() bool { return f.Kind == Lost || f.Kind == TimedOut }

// AsFault returns the Fault in err. Any other error becomes a Lost one.
func AsFault(err error) *Fault {
	if f, ok := errors.AsType[*Fault](err); ok {
		return f
	}
	return &Fault{Kind: Lost, Message: err.Error(), Err: err}
}
