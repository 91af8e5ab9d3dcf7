package script

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/app"
	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/output"
	"github.com/crmbulk/crmbulk/sqlfront"
)

// source is a text that is being run.
type source struct {
	name string // empty for what was typed
	// lone means that the text is one statement, which is not gathered into a load.
	lone bool
	// opening tells a typed statement from the others of its transaction, whose rows
	// are reported together.
	opening string

	ranTo     int // the line of the last piece that ran
	skipped   []skipped
	localRows int64
}

// skipped counts one kind of a dump's housekeeping.
type skipped struct {
	kind             string
	count, firstLine int
}

func (s *source) at(line int) string {
	if s.name == "" {
		return fmt.Sprintf("line %d", line)
	}
	return fmt.Sprintf("%s, line %d", s.name, line)
}

func opening(statement string) string {
	const most = 60
	return "[" + app.Safe(text.Snip(strings.Join(strings.Fields(statement), " "), most, "…")) + "] "
}

// isDumpGuard knows the lines with which pg_dump limits what psql may do.
func isDumpGuard(command string) bool {
	return strings.HasPrefix(command, `\restrict `) || strings.HasPrefix(command, `\unrestrict `)
}

// housekeepingKind is a statement's first keyword, or the function that it calls.
func housekeepingKind(statement string) string {
	for t := range sqlfront.Tokens(statement) {
		if !t.Is("SELECT") && !t.Is("pg_catalog") && !t.Is(".") {
			return t.Text
		}
	}
	return statement
}

func (s *source) skip(kind string, line int) {
	i := slices.IndexFunc(s.skipped, func(k skipped) bool { return k.kind == kind })
	if i < 0 {
		i, s.skipped = len(s.skipped), append(s.skipped, skipped{kind: kind, firstLine: line})
	}
	s.skipped[i].count++
}

// sayNotes tells what the text did not do to the CRM.
func (s *source) sayNotes(say func(string, ...any)) {
	if s.localRows > 0 {
		say("%s changed in local tables", output.Count(s.localRows, "row"))
	}
	var kinds []string
	for _, k := range s.skipped {
		if k.count == 1 {
			kinds = append(kinds, fmt.Sprintf("%s (line %d)", k.kind, k.firstLine))
		} else {
			kinds = append(kinds, fmt.Sprintf("%d × %s (from line %d)", k.count, k.kind, k.firstLine))
		}
	}
	if kinds != nil {
		say("skipped, as they mean nothing to a CRM: %s", strings.Join(kinds, ", "))
	}
}

// placedError is a failure that names its place in a source.
type placedError struct {
	text  string
	cause error
}

func (e *placedError) Error() string { return e.text }
func (e *placedError) Unwrap() error { return e.cause }

// place adds its place to the failure of a piece, and points at it if it can.
func (s *source) place(piece sqlfront.Piece, err error) error {
	_, placed := errors.AsType[*placedError](err)
	_, stopped := errors.AsType[*stoppedError](err)
	if err == nil || placed || stopped || errors.Is(err, ErrQuit) {
		return err
	}
	if errors.Is(err, context.Canceled) {
		return errInterrupted
	}
	inner, ok := errors.AsType[*sqlfront.Error](err)
	switch {
	case ok && inner.Offset <= len(piece.Text):
		located := s.placeInText(piece.Locate(inner))
		return &placedError{located.Error() + "\n" + excerpt(piece.Text, inner.Offset), err}
	case s.lone:
		return err
	}
	return &placedError{s.at(piece.Line) + ": " + err.Error(), err}
}

// placeInText spells an error whose position counts from the start of the source.
func (s *source) placeInText(err error) error {
	e, ok := errors.AsType[*sqlfront.Error](err)
	if !ok {
		return err
	}
	return &placedError{fmt.Sprintf("%s, column %d: %s", s.at(e.Line), e.Column, app.Safe(e.Message)), err}
}

// stopped adds how far a script got, where the error does not tell.
func (s *source) stopped(err error, early bool) error {
	_, placed := errors.AsType[*placedError](err)
	switch {
	case err == nil || !early || s.lone || errors.Is(err, ErrQuit):
		return err
	case placed && s.ranTo == 0:
		return err
	case placed:
		return &placedError{fmt.Sprintf("%v\n%s ran up to this statement, and no further", err, s.title()), err}
	case s.ranTo == 0:
		return err
	}
	return &placedError{fmt.Sprintf("%v; %s stopped after the statement on line %d", err, s.title(), s.ranTo), err}
}

func (s *source) title() string {
	if s.name == "" {
		return "the script"
	}
	return s.name
}

// excerpt shows the surroundings of an offset, above a caret.
func excerpt(statement string, offset int) string {
	const most = 36 // characters on each side
	before, after := statement[:offset], statement[offset:]
	before = before[strings.LastIndexAny(before, "\r\n")+1:]
	if end := strings.IndexAny(after, "\r\n"); end >= 0 {
		after = after[:end]
	}
	if runes := []rune(before); len(runes) > most {
		before = "…" + string(runes[len(runes)-most:])
	}
	if runes := []rune(after); len(runes) > most {
		after = string(runes[:most]) + "…"
	}
	show := func(s string) string { return app.Safe(strings.ReplaceAll(s, "\t", " ")) }
	return fmt.Sprintf("  %s%s\n  %*s^", show(before), show(after), text.StringWidth(show(before)), "")
}
