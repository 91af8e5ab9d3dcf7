package pgvalue

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgtype"
)

// DecodeText turns a parameter in text format into an argument for the driver.
// Text stays text, and is read by its column's type, unless the type says more.
func DecodeText(m *pgtype.Map, oid uint32, text string) any {
	switch oid {
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return n
		}
	case pgtype.NumericOID:
		if _, err := strconv.ParseFloat(text, 64); err == nil {
			return json.Number(text)
		}
	case pgtype.Float4OID, pgtype.Float8OID:
		if f, err := strconv.ParseFloat(text, 64); err == nil {
			return f
		}
	case pgtype.UUIDOID:
		// psycopg leaves out the hyphens.
		var id pgtype.UUID
		if id.Scan(text) == nil {
			return id.String()
		}
	case pgtype.BoolOID:
		if b, err := strconv.ParseBool(text); err == nil {
			return b
		}
	case pgtype.DateOID:
		// JDBC writes a day with its zone: "2026-01-31 +01".
		if day := len(time.DateOnly); len(text) > day+1 && text[day] == ' ' && (text[day+1] == '+' || text[day+1] == '-') {
			return text[:day]
		}
	case pgtype.ByteaOID:
		if b, err := scan[[]byte](m, oid, pgtype.TextFormatCode, text); err == nil {
			return b
		}
	}
	return text
}

// DecodeBinary turns a value in binary format into an argument for the driver.
// An instant comes without its offset, so zone decides its day and its wall clock.
func DecodeBinary(m *pgtype.Map, zone *time.Location, oid uint32, data string) (any, error) {
	const format = pgtype.BinaryFormatCode
	switch oid {
	case 0, pgtype.UnknownOID, pgtype.TextOID, pgtype.VarcharOID, pgtype.BPCharOID, pgtype.NameOID, pgtype.JSONOID:
		return data, nil
	case pgtype.ByteaOID:
		return []byte(data), nil
	case pgtype.BoolOID:
		return scan[bool](m, oid, format, data)
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		return scan[int64](m, oid, format, data)
	case pgtype.Float4OID:
		return scan[float32](m, oid, format, data)
	case pgtype.Float8OID:
		return scan[float64](m, oid, format, data)
	case pgtype.NumericOID:
		digits, err := scan[string](m, oid, format, data)
		return json.Number(digits), err
	case pgtype.UUIDOID, pgtype.JSONBOID:
		return scan[string](m, oid, format, data)
	case pgtype.TimestamptzOID:
		t, err := scan[time.Time](m, oid, format, data)
		return t.In(zone), err
	// These three have no zone, which only text can say.
	case pgtype.DateOID:
		t, err := scan[time.Time](m, oid, format, data)
		return t.Format(time.DateOnly), err
	case pgtype.TimestampOID:
		t, err := scan[time.Time](m, oid, format, data)
		return t.Format(wallClock), err
	case pgtype.TimeOID:
		t, err := scan[time.Time](m, oid, format, data)
		return t.Format(time.TimeOnly + ".999999"), err
	}
	return nil, errors.New("no column takes its type; send it as text")
}

// Check refuses a parameter type whose text would be stored as it is spelt, such
// as an array's braces.
func Check(m *pgtype.Map, oid uint32) error {
	if t, ok := m.TypeForOID(oid); ok {
		if _, array := t.Codec.(*pgtype.ArrayCodec); array {
			return fmt.Errorf("arrays (%s) are not supported; send one value each, or choices as text joined by \";\"", t.Name)
		}
	}
	return nil
}

func scan[T any](m *pgtype.Map, oid uint32, format int16, data string) (value T, err error) {
	err = m.Scan(oid, format, []byte(data), &value)
	return value, err
}
