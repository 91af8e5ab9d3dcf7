package driver

import (
	"context"
	"errors"
	"iter"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/driver/internal/bind"
	"github.com/crmbulk/crmbulk/driver/internal/query"
	"github.com/crmbulk/crmbulk/sqlfront"
)

// definition runs CREATE, DROP, ALTER, ATTACH and DETACH.
type definition struct {
	session *Session
	parsed  *sqlfront.Statement
}

func (*definition) describe(context.Context) (_, _ []Column, _ error) { return nil, nil, nil }

func (p *definition) run(ctx context.Context, c call) (_ Rows, err error) {
	s, rows := p.session, Rows{}
	statement := query.Statement{SQL: p.parsed.SQLite(), Args: c.args}
	if p.parsed.Kind != sqlfront.Define {
		s.sqlite().Locals.ExpectFiles()
	}
	switch {
	case p.parsed.Kind == sqlfront.Define:
		rows.result.RowsAffected, err = s.sqlite().Define(ctx, statement, p.parsed.Object)
	case !s.client.cfg.AllowLocalFiles:
		// No other statement that reaches SQLite can name a file.
		return Rows{}, bind.At(p.parsed, "", errors.New("SQL may not touch the disk; to attach a file, set Allow Local Files=true"))
	default:
		err = s.sqlite().Attach(ctx, statement)
	}
	return rows, placed(p.parsed, err)
}

// Stage creates or replaces a temporary table with the given rows, all or none,
// and counts them. It gives names to blank and repeated headers. Keep and Clear
// become NULL. A column of plain numbers compares as numbers, and no value
// changes its spelling. The name may not be a CRM table's.
func (s *Session) Stage(ctx context.Context, name string, header []string, rows iter.Seq2[[]connectors.Input, error]) (int64, error) {
	if err := s.usable(); err != nil {
		return 0, err
	}
	return s.sqlite().Load(ctx, name, header, rows)
}

// LocalTables lists the local tables and views, with a schema where they need one.
func (s *Session) LocalTables() []string { return s.sqlite().Locals.Tables() }

// IsLocal reports whether a write to this table would not go to the CRM.
func (s *Session) IsLocal(table sqlfront.Table) bool { return s.engine.holds(table) }
