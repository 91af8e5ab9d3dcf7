package bind

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/internal/suggest"
	"github.com/crmbulk/crmbulk/sqlfront"
)

// Number is an exact number: digits, perhaps with a point and an exponent.
type Number string

// decomposer is database/sql's interface for decimal types.
type decomposer interface {
	Decompose(buf []byte) (form byte, negative bool, coefficient []byte, exponent int32)
}

// Argument returns a caller's value as nil, int64, float64, bool, string,
// []byte, time.Time or Number.
func Argument(v any) (any, error) {
	switch v.(type) {
	case nil, string, int64, float64, bool, time.Time, Number:
		return v, nil
	}
	rv := reflect.ValueOf(v)
	if kind := rv.Kind(); (kind == reflect.Pointer || kind == reflect.Slice) && rv.IsNil() {
		if _, decides := v.(driver.Valuer); !decides {
			return nil, nil
		}
	}
	switch v := v.(type) {
	case int:
		return int64(v), nil
	case json.Number:
		return Number(v), nil
	case *big.Int:
		return Number(v.String()), nil
	case *big.Float:
		return Number(v.Text('f', -1)), nil
	case *big.Rat:
		if places, exact := v.FloatPrec(); exact {
			return Number(v.FloatString(places)), nil
		}
		return nil, fmt.Errorf("the fraction %s has no exact decimal form; round it first", v)
	case driver.Valuer:
		return valued(v, rv)
	case decomposer:
		return decomposed(v)
	}
	switch rv.Kind() {
	case reflect.Pointer:
		return Argument(rv.Elem().Interface())
	case reflect.Uint, reflect.Uint64:
		if rv.Uint() > math.MaxInt64 {
			return Number(strconv.FormatUint(rv.Uint(), 10)), nil
		}
	case reflect.Float32:
		// Widening would turn 0.1 into 0.10000000149011612.
		return strconv.ParseFloat(strconv.FormatFloat(rv.Float(), 'g', -1, 32), 64)
	}
	return driver.DefaultParameterConverter.ConvertValue(v)
}

func valued(v driver.Valuer, rv reflect.Value) (any, error) {
	// A nil pointer cannot be asked if the method belongs to what it points to.
	if rv.Kind() == reflect.Pointer && rv.IsNil() && rv.Type().Elem().Implements(reflect.TypeFor[driver.Valuer]()) {
		return nil, nil
	}
	value, err := v.Value()
	if err != nil {
		return nil, err
	}
	if _, again := value.(driver.Valuer); again {
		return nil, fmt.Errorf("the Value method of %T returns another Valuer", v)
	}
	return Argument(value)
}

func decomposed(d decomposer) (any, error) {
	form, negative, coefficient, exponent := d.Decompose(nil)
	if form != 0 {
		return nil, errors.New("the decimal is not a finite number")
	}
	digits := new(big.Int).SetBytes(coefficient)
	if negative {
		digits.Neg(digits)
	}
	return Number(decimal.NewFromBigInt(digits, exponent).String()), nil
}

// Arguments converts the arguments of a native call, and puts them in order.
func Arguments(params []string, args []any) (_ []any, err error) {
	named := make([]driver.NamedValue, len(args))
	for i, arg := range args {
		if n, ok := arg.(sql.NamedArg); ok {
			named[i].Name, arg = n.Name, n.Value
		}
		if named[i].Value, err = Argument(arg); err != nil {
			return nil, fmt.Errorf("argument %d: %w", i+1, err)
		}
	}
	return Order(make([]any, 0, len(params)), params, named)
}

// Order appends the value for each parameter to dst, which is empty. Arguments
// go by name or by position, and not by both.
func Order(dst []any, params []string, args []driver.NamedValue) ([]any, error) {
	if slices.ContainsFunc(args, func(a driver.NamedValue) bool { return a.Name != "" }) {
		return byName(dst, params, args)
	}
	if len(args) != len(params) {
		return dst, fmt.Errorf("the statement takes %d arguments, and got %d", len(params), len(args))
	}
	for i := range args {
		dst = append(dst, args[i].Value)
	}
	return dst, nil
}

func byName(dst []any, params []string, args []driver.NamedValue) ([]any, error) {
	unused := make(map[string]driver.Value, len(args))
	for i, a := range args {
		if a.Name == "" {
			return dst, fmt.Errorf("argument %d has no name, and others have; name all or none", i+1)
		}
		if _, twice := unused[a.Name]; twice {
			return dst, fmt.Errorf("two arguments are named %q", a.Name)
		}
		unused[a.Name] = a.Value
	}
	for _, name := range params {
		v, ok := unused[name]
		switch {
		case name == "":
			return dst, errors.New("the arguments have names, and the statement's parameters have none; write them as :name")
		case !ok:
			return dst, fmt.Errorf("no argument is named %q%s", name, suggest.Hint(name, slices.Sorted(maps.Keys(unused))))
		}
		dst = append(dst, v)
		delete(unused, name)
	}
	if len(unused) > 0 {
		return dst, fmt.Errorf("the statement has no parameter named %s", strings.Join(slices.Sorted(maps.Keys(unused)), " or "))
	}
	return dst, nil
}

// Input returns the Input for a value that Argument returned. It shares no
// memory that the caller can change.
func Input(v any) connectors.Input {
	switch v := v.(type) {
	case nil:
		return connectors.Input{Kind: connectors.Clear}
	case string:
		return connectors.TextInput(v)
	case int64:
		return connectors.IntInput(v)
	case float64:
		return connectors.FloatInput(v)
	case bool:
		return connectors.BoolInput(v)
	case time.Time:
		return connectors.TimeInput(v)
	case []byte:
		return connectors.TextInput(string(v))
	case Number:
		return connectors.Input{Kind: connectors.Number, Text: string(v)}
	}
	panic(fmt.Sprintf("bind: %T did not come from Argument", v))
}

var literalKinds = [...]connectors.InputKind{
	sqlfront.NullValue: connectors.Clear, sqlfront.TextValue: connectors.Written, sqlfront.NumberValue: connectors.Number,
	sqlfront.BoolValue: connectors.Truth, sqlfront.BlobValue: connectors.Written, sqlfront.DefaultValue: connectors.Keep,
}

func inputOf(v sqlfront.Value, args []any) connectors.Input {
	if v.Kind == sqlfront.ParamValue {
		return Input(args[v.Param])
	}
	return connectors.Input{Kind: literalKinds[v.Kind], Text: v.Text}
}

// Inputs makes the inputs of row after row. The zero value is ready.
type Inputs struct {
	row []connectors.Input
	// digits holds the text of many integers, which spares each an allocation.
	digits strings.Builder
}

// Of returns the Input for each literal and parameter of a row. The next call
// reuses the slice.
func (in *Inputs) Of(row []sqlfront.Value, args []any) []connectors.Input {
	inputs := slices.Grow(in.row[:0], len(row))[:len(row)]
	for i := range row {
		v := &row[i]
		if v.Kind != sqlfront.ParamValue {
			inputs[i] = inputOf(*v, args)
			continue
		}
		switch arg := args[v.Param].(type) {
		case string:
			inputs[i] = connectors.TextInput(arg)
		case int64:
			inputs[i] = connectors.Input{Kind: connectors.Number, Text: in.spell(arg)}
		default:
			inputs[i] = Input(arg)
		}
	}
	in.row = inputs
	return inputs
}

func (in *Inputs) spell(n int64) string {
	var longest [len("-9223372036854775808")]byte
	if in.digits.Cap()-in.digits.Len() < len(longest) {
		in.digits.Reset()
		in.digits.Grow(1024)
	}
	from := in.digits.Len()
	in.digits.Write(strconv.AppendInt(longest[:0], n, 10))
	return in.digits.String()[from:]
}
