package gateway

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jeroenrinzema/psql-wire/codes"
	pgerr "github.com/jeroenrinzema/psql-wire/errors"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/cmd/crmpg/internal/pgcopy"
	"github.com/crmbulk/crmbulk/cmd/crmpg/internal/pgsql"
	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/driver"
	"github.com/crmbulk/crmbulk/sqlfront"
)

// maxDetailRows is how many rows an error's DETAIL lists.
const maxDetailRows = 100

func refusal(code codes.Code, format string, args ...any) error {
	return pgerr.WithCode(fmt.Errorf(format, args...), code)
}

func fatal(err error) error { return pgerr.WithSeverity(err, pgerr.LevelFatal) }

// report gives an error its SQLSTATE, and the list of its rows.
func report(err error) error {
	out := pgerr.WithSeverity(refusal(sqlState(err), "%s", printable(err.Error())), pgerr.GetSeverity(err))
	if load, ok := errors.AsType[*bulkexec.LoadError](err); ok {
		var lines []string
		for _, row := range load.Rows {
			if len(lines) < maxDetailRows && (row.Status != bulkexec.Unsent || load.Cause == nil) {
				lines = append(lines, printable(row.String()))
			}
		}
		if len(lines) > 1 {
			out = pgerr.WithDetail(out, strings.Join(lines, "\n"))
		}
	}
	return out
}

// printable keeps a value that an error quotes from ending the message's field,
// as a zero byte would, and from steering a terminal.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' || 0x7f <= r && r < 0xa0 {
			return ' '
		}
		return r
	}, s)
}

func sqlState(err error) codes.Code {
	if code := pgerr.GetCode(err); code != codes.Uncategorized {
		return code
	}
	load, isLoad := errors.AsType[*bulkexec.LoadError](err)
	fault, isFault := errors.AsType[*connectors.Fault](err)
	_, isData := errors.AsType[*pgcopy.Error](err)
	_, isSQL := errors.AsType[*sqlfront.Error](err)
	switch {
	case errors.Is(err, context.Canceled):
		return codes.QueryCanceled
	case errors.Is(err, pgsql.ErrNoCatalog):
		return codes.FeatureNotSupported
	case errors.Is(err, driver.ErrReadOnly):
		return codes.ReadOnlySQLTransaction
	case errors.Is(err, driver.ErrRolledBack):
		return codes.InvalidTransactionTermination
	case isLoad && load.Unknown > 0:
		return codes.StatementCompletionUnknown
	case errors.Is(err, bulkexec.ErrNoColumn):
		return codes.UndefinedColumn
	case isFault:
		return faultState(fault)
	case isLoad:
		return loadState(load)
	case isData:
		return codes.BadCopyFileFormat
	case isSQL:
		return codes.Syntax
	}
	return codes.DataException
}

func faultState(f *connectors.Fault) codes.Code {
	switch f.Kind {
	case connectors.NotFound:
		return codes.UndefinedTable
	case connectors.Invalid:
		return codes.SyntaxErrorOrAccessRuleViolation
	case connectors.Denied:
		return codes.InsufficientPrivilege
	case connectors.Quota, connectors.Throttled:
		return codes.ConfigurationLimitExceeded
	}
	return codes.System
}

var rowStates = map[string]codes.Code{
	connectors.CodeTooLong:     codes.StringDataRightTruncation,
	connectors.CodeOutOfRange:  codes.NumericValueOutOfRange,
	connectors.CodeBadValue:    codes.InvalidTextRepresentation,
	connectors.CodeNotAChoice:  codes.InvalidTextRepresentation,
	connectors.CodeDecimalMark: codes.InvalidTextRepresentation,
	connectors.CodeDateOrder:   codes.InvalidDatetimeFormat,
	connectors.CodeRequired:    codes.NotNullViolation,
	connectors.CodeBlankKey:    codes.NotNullViolation,
	connectors.CodeNoRecord:    codes.NoDataFound,
	connectors.CodeManyRecords: codes.CardinalityViolation,
	connectors.CodeManyParents: codes.CardinalityViolation,
	connectors.CodeNoParent:    codes.ForeignKeyViolation,
}

// loadState is that of the first rejected row.
func loadState(load *bulkexec.LoadError) codes.Code {
	for _, row := range load.Rows {
		switch state, local := rowStates[row.Code]; {
		case row.Status != bulkexec.Rejected:
		case local:
			return state
		case row.Duplicate:
			return codes.UniqueViolation
		case row.Missing:
			return codes.NoDataFound
		default:
			return codes.CheckViolation
		}
	}
	return codes.System
}
