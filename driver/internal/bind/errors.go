package bind

import (
	"context"
	"errors"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/sqlfront"
)

// placed is an error of a statement, with its place and its cause.
type placed struct {
	place *sqlfront.Error
	cause error
}

func (e *placed) Error() string   { return e.place.Error() }
func (e *placed) Unwrap() []error { return []error{e.place, e.cause} }

// At points err at the first use of name in s, or else at its start. A failure
// that is not the statement's, such as a login's, comes back as it is.
func At(s *sqlfront.Statement, name string, err error) error {
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if f, ok := errors.AsType[*connectors.Fault](err); ok && f.Kind != connectors.Invalid && f.Kind != connectors.NotFound {
		return err
	}
	return &placed{&sqlfront.Error{Pos: s.Find(name), Message: err.Error()}, err}
}
