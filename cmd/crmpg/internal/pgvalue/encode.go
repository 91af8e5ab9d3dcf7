package pgvalue

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/crmbulk/crmbulk/driver"
)

const wallClock = time.DateTime + ".999999"

// Encodable returns a value of a result column in a form that pgtype can write
// as the column's [OID], in text or binary.
func Encodable(t driver.Type, v any) (any, error) {
	if v == nil {
		return nil, nil
	}
	switch OID(t) {
	case pgtype.TextOID:
		return text(v), nil
	case pgtype.NumericOID:
		var n pgtype.Numeric
		err := n.ScanScientific(text(v))
		return n, err
	case pgtype.TimeOID:
		var clock pgtype.Time
		err := clock.Scan(text(v))
		return clock, err
	case pgtype.TimestamptzOID:
		if at, ok := v.(time.Time); ok {
			return instant(at), nil
		}
	}
	return v, nil
}

func text(v any) string {
	switch v := v.(type) {
	case string:
		return v
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case []byte:
		return `\x` + hex.EncodeToString(v)
	case time.Time:
		return v.UTC().Format(wallClock + "-07")
	}
	return fmt.Sprint(v)
}

// instant ends its text in "+00", as PostgreSQL does. pgtype's "Z" is not read
// by every client.
type instant time.Time

func (i instant) TimestamptzValue() (pgtype.Timestamptz, error) {
	return pgtype.Timestamptz{Time: time.Time(i), Valid: true}, nil
}

func (i instant) TextValue() (pgtype.Text, error) {
	return pgtype.Text{String: text(time.Time(i)), Valid: true}, nil
}
