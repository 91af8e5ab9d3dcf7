package output

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"time"

	"github.com/crmbulk/crmbulk/driver"
)

// spell gives a value in a form that a load reads back as the same value. NULL is empty.
func spell(value any, t driver.Type) string {
	switch v := value.(type) {
	case nil:
		return ""
	case string:
		return v
	case int64:
		return strconv.FormatInt(v, 10)
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case []byte:
		return `\x` + hex.EncodeToString(v)
	case time.Time:
		switch t {
		case driver.TypeDate:
			return v.Format(time.DateOnly)
		case driver.TypeLocalDateTime:
			return v.Format("2006-01-02T15:04:05.999999999")
		}
		return v.Format(time.RFC3339Nano)
	}
	return fmt.Sprint(value)
}

func isNumber(value any, t driver.Type) bool {
	switch value.(type) {
	case int64, float64:
		return true
	}
	return t == driver.TypeDecimal
}
