package app

import (
	"errors"
	"fmt"
)

// The exit statuses, beside 0 for all done.
const (
	ExitFailed     = 1 // could not run, or was stopped
	ExitUsage      = 2
	ExitIncomplete = 3 // finished, with rows not written
)

// ExitError ends sqlsh with a status. Err is nil if all has been said already.
type ExitError struct {
	Status int
	Err    error
}

func (e *ExitError) Error() string {
	if e.Err == nil {
		return fmt.Sprintf("exit status %d", e.Status)
	}
	return e.Err.Error()
}

// Unwrap returns Err.
func (e *ExitError) Unwrap() error { return e.Err }

// Usagef returns the error for a command line that makes no sense.
func Usagef(format string, args ...any) error {
	return &ExitError{ExitUsage, fmt.Errorf(format, args...)}
}

// Exit reports a command's error, if any, and returns the status to exit with.
func (a *App) Exit(err error) int {
	if err == nil {
		return 0
	}
	exit, ok := errors.AsType[*ExitError](err)
	if !ok {
		exit = &ExitError{ExitFailed, err}
	}
	if exit.Err != nil {
		a.Say("sqlsh: %v", err)
	}
	return exit.Status
}
