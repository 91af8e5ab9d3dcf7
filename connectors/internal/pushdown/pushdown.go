// Package pushdown holds what the query languages that look like SQL share
// when they narrow a fetch without losing a record.
package pushdown

import (
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
)

var operators = map[connectors.CondOp]string{
	connectors.NotEqual: "!=", connectors.Less: "<", connectors.LessOrEqual: "<=",
	connectors.Greater: ">", connectors.GreaterOrEqual: ">=",
}

// Operator returns the operator for a comparison other than In, for a service
// that stores date-times in whole seconds and is sent WholeSeconds. It is empty
// where the service might leave out a record that matches. So it is for text,
// which each service folds and sorts in its own way.
func Operator(cond connectors.Cond) string {
	op, v := cond.Op, cond.Values[0]
	switch cond.Column.Type {
	case connectors.Integer, connectors.Date:
	case connectors.Decimal:
		// The caller may compare as floats, which round longer numbers.
		if len(v) > 15 {
			return ""
		}
	case connectors.DateTime:
		switch {
		case WholeSeconds(v) == v:
		case op == connectors.NotEqual:
			return ""
		case op == connectors.Less:
			op = connectors.LessOrEqual
		}
	default:
		return ""
	}
	return operators[op]
}

// WholeSeconds drops the fraction of a date-time.
func WholeSeconds(v connectors.Value) connectors.Value {
	if whole, _, cut := strings.Cut(string(v), "."); cut {
		return connectors.Value(whole + "Z")
	}
	return v
}
