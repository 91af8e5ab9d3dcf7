package driver

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/driver/internal/bind"
	"github.com/crmbulk/crmbulk/sqlfront"
)

// Session runs SQL, as one connection does. It has at most one transaction, and
// local tables: its own or, under database/sql, those of its sql.DB.
// Only Progress and Stop are safe for concurrent use.
type Session struct {
	client *Client
	opts   SessionOptions
	engine engine

	tx         *transaction // nil outside one
	running    atomic.Pointer[Load]
	upsertKeys map[string][]string // by the table's name in lower case
	recent     *Stmt               // the last write by Exec or Query, which loops repeat
	inputs     bind.Inputs
	closed     bool
}

// SessionOptions hold callbacks for one session's loads, under the rules of
// [bulkexec.LoadOptions]. Those of the Config are called as well.
type SessionOptions struct {
	OnOutcome  func(bulkexec.Outcome)
	OnProgress func(bulkexec.Progress)
}

// NewSession returns a session, which must be closed. It makes no request.
func (c *Client) NewSession(opts SessionOptions) *Session { return &Session{client: c, opts: opts} }

// Client returns the session's client.
func (s *Session) Client() *Client { return s.client }

// Close rolls back an open transaction, logs that, and drops its own local tables.
func (s *Session) Close() (err error) {
	if s.closed {
		return nil
	}
	if s.tx != nil {
		var counts bulkexec.Counts
		counts, err = s.Rollback(context.Background())
		s.client.log.Warn("a connection was closed or returned to its pool inside BEGIN, and is rolled back", "rows", counts.String())
	}
	s.closed = true
	return errors.Join(err, s.engine.close())
}

func (s *Session) usable() error {
	if s.closed || s.client.closed.Load() {
		return ErrClosed
	}
	return nil
}

// Progress reports on the session's running load, if it has one.
func (s *Session) Progress() (p bulkexec.Progress, running bool) {
	if load := s.running.Load(); load != nil {
		return load.Progress(), true
	}
	return p, false
}

// Stop drops the unsent rows of the session's running load, and lets the
// requests in flight finish. It reports whether a load was running.
func (s *Session) Stop(cause error) (running bool) {
	load := s.running.Load()
	if load != nil {
		load.Stop(cause)
	}
	return load != nil
}

// UpsertBy turns each plain INSERT into a table that is prepared from now on
// into an upsert by the given columns, so that a tool which can only insert may
// repeat its work. With no columns, INSERT inserts again.
func (s *Session) UpsertBy(table string, key ...string) {
	if s.upsertKeys == nil {
		s.upsertKeys = map[string][]string{}
	}
	s.upsertKeys[strings.ToLower(table)] = append([]string(nil), key...)
	s.recent = nil
}

// Exec runs a statement, and discards any rows.
func (s *Session) Exec(ctx context.Context, text string, args ...any) (Result, error) {
	st, err := s.statement(ctx, text)
	if err != nil {
		return Result{}, err
	}
	return st.Exec(ctx, args...)
}

// Query runs a statement, and returns its rows, which must be closed.
func (s *Session) Query(ctx context.Context, text string, args ...any) (*Rows, error) {
	st, err := s.statement(ctx, text)
	if err != nil {
		return nil, err
	}
	return st.Query(ctx, args...)
}

// statement is Prepare for a statement that is run once.
func (s *Session) statement(ctx context.Context, text string) (*Stmt, error) {
	const longestKept = 64 << 10
	if s.recent != nil && s.recent.parsed.Text == text && !s.engine.holds(s.recent.parsed.Write.Table) {
		return s.recent, nil
	}
	st, err := s.Prepare(ctx, text)
	if s.recent = nil; err == nil && len(text) <= longestKept {
		if _, direct := st.program.(*directWrite); direct {
			s.recent = st
		}
	}
	return st, err
}

// Parse is [sqlfront.Parse], except that a write to one of the session's local
// tables may use all of SQLite's syntax.
func (s *Session) Parse(text string) (*sqlfront.Statement, error) {
	parsed, err := sqlfront.Parse(text)
	if e, ok := errors.AsType[*sqlfront.Error](err); ok && e.Local != nil && s.engine.holds(e.Local.Write.Table) {
		return e.Local, nil
	}
	return parsed, err
}

// Prepare parses a statement and checks it against the CRM's metadata.
func (s *Session) Prepare(ctx context.Context, text string) (*Stmt, error) {
	parsed, err := s.Parse(text)
	if err != nil {
		return nil, err
	}
	return s.PrepareParsed(ctx, parsed, 0)
}

// PrepareParsed is Prepare for a parsed statement. The outcomes of its rows
// carry line, its place in a script.
func (s *Session) PrepareParsed(ctx context.Context, parsed *sqlfront.Statement, line int64) (*Stmt, error) {
	if err := s.usable(); err != nil {
		return nil, err
	}
	p, err := s.program(ctx, parsed)
	if err != nil {
		return nil, err
	}
	return &Stmt{session: s, parsed: parsed, line: line, program: p}, nil
}

func (s *Session) program(ctx context.Context, parsed *sqlfront.Statement) (program, error) {
	if parsed.Write != nil && s.engine.holds(parsed.Write.Table) {
		return s.compile(ctx, parsed)
	}
	if err := checkSchema(parsed); err != nil {
		return nil, err
	}
	switch parsed.Kind {
	case sqlfront.Empty, sqlfront.Housekeeping, sqlfront.Begin, sqlfront.Commit, sqlfront.Rollback, sqlfront.Flush:
		return control{s}, nil
	case sqlfront.DirectWrite:
		if err := s.client.writable(); err != nil {
			return nil, err
		}
		target, err := s.direct(ctx, parsed)
		if err != nil {
			return nil, err
		}
		if target != nil {
			return &directWrite{session: s, parsed: parsed, target: target}, nil
		}
		if parsed, err = parsed.Computed(); err != nil {
			return nil, err
		}
	}
	return s.compile(ctx, parsed)
}
