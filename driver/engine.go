package driver

import (
	"context"
	"errors"
	"strings"

	"github.com/crmbulk/crmbulk/driver/internal/bind"
	"github.com/crmbulk/crmbulk/sqlfront"
)

// engine is a session's SQLite side: queries, computed writes and local tables.
// Its zero value is ready for use.
type engine struct{}

// holds reports whether a written table is the engine's, and not the CRM's.
func (*engine) holds(t sqlfront.Table) bool {
	return strings.EqualFold(t.Schema, "temp") || strings.EqualFold(t.Schema, "local")
}

func (*engine) close() error { return nil }

// compile prepares every statement that needs SQLite.
func (s *Session) compile(_ context.Context, parsed *sqlfront.Statement) (program, error) {
	return nil, bind.At(parsed, "", errors.New("only writes of plain values, by key, are supported"))
}
