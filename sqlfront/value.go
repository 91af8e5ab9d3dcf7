package sqlfront

import (
	"encoding/hex"
	"regexp"
	"strings"
)

// value reads a literal or parameter with any sign, casts and parentheses. If
// something else comes next it reports false, and the cursor is anywhere.
func (c *cursor) value() (Value, bool) {
	switch {
	case c.tok.Kind != Symbol:
		return c.literal()
	case c.accept("("):
		v, ok := c.value()
		if !ok || !c.accept(")") {
			return v, false
		}
		return c.casts(v), true
	case c.tok.Is("-") || c.tok.Is("+"):
		sign := c.tok
		if c.next(); c.tok.Kind != Number {
			return Value{}, false
		}
		v := Value{Kind: NumberValue, Text: c.tok.Text}
		if sign.Is("-") {
			v.Text = "-" + v.Text
		}
		c.next()
		return c.casts(v), true
	}
	return Value{}, false
}

// literal reads an unsigned literal or a parameter, with its casts. If something
// else comes next it reports false and does not move.
func (c *cursor) literal() (v Value, ok bool) {
	switch t := c.tok; t.Kind {
	case String:
		v.Kind = TextValue
		if v.Text, ok = decodeString(t.Text); !ok {
			c.fail("an escape in this string does not give valid text")
		}
	case Number:
		v = Value{Kind: NumberValue, Text: t.Text}
	case Param:
		v = Value{Kind: ParamValue, Param: c.param}
	case Blob:
		bytes, err := hex.DecodeString(t.Text[2 : len(t.Text)-1])
		if err != nil {
			c.fail("X'...' takes pairs of hexadecimal digits")
		}
		v = Value{Kind: BlobValue, Text: string(bytes)}
	case Word:
		switch {
		case t.Is("NULL"):
		case t.Is("TRUE"):
			v = Value{Kind: BoolValue, Text: "true"}
		case t.Is("FALSE"):
			v = Value{Kind: BoolValue, Text: "false"}
		default:
			return c.typedLiteral()
		}
	default:
		return v, false
	}
	c.next()
	return c.casts(v), true
}

// typedLiteral reads DATE '...' and CAST('...' AS date), and their relatives.
// SQLite has no such types, and would cast '2026-01-31' to the number 2026.
func (c *cursor) typedLiteral() (Value, bool) {
	if !c.tok.isAny("DATE", "TIME", "TIMESTAMP", "TIMESTAMPTZ", "UUID", "CAST") {
		return Value{}, false
	}
	mark := *c
	if !c.accept("CAST", "(") {
		if family := c.typeName(); c.tok.Kind == String {
			v, _ := c.literal()
			return c.convert(v, family, mark.tok.Offset), true
		}
	} else if v, ok := c.literal(); ok && c.accept("AS") {
		if family := c.typeName(); (family == dateType || family == spelledType) && c.accept(")") {
			return c.casts(c.convert(v, family, mark.tok.Offset)), true
		}
	}
	*c = mark
	return Value{}, false
}

type typeFamily uint8

const (
	unknownType typeFamily = iota
	textType
	spelledType // carried as text, and read by the column's type
	dateType
	integerType
	decimalType
	boolType
)

var typeFamilies = map[string]typeFamily{
	"text": textType, "varchar": textType, "character": textType, "bpchar": textType, "name": textType,
	"citext": textType, "unknown": textType,
	"timestamp": spelledType, "timestamptz": spelledType, "datetime": spelledType, "time": spelledType,
	"uuid": spelledType, "json": spelledType, "jsonb": spelledType,
	"date": dateType,
	"int":  integerType, "int2": integerType, "int4": integerType, "int8": integerType,
	"integer": integerType, "smallint": integerType, "bigint": integerType,
	"numeric": decimalType, "decimal": decimalType, "real": decimalType, "double": decimalType,
	"float": decimalType, "float4": decimalType, "float8": decimalType,
	"bool": boolType, "boolean": boolType,
}

func (c *cursor) typeName() typeFamily {
	c.accept("pg_catalog", ".")
	if !c.tok.IsName() {
		return unknownType
	}
	family := typeFamilies[strings.ToLower(c.tok.Value())]
	c.next()
	_ = c.acceptAny("VARYING", "PRECISION") || c.accept("WITH", "TIME", "ZONE") || c.accept("WITHOUT", "TIME", "ZONE")
	return family
}

func (c *cursor) casts(v Value) Value {
	for c.tok.Is("::") {
		offset := c.tok.Offset
		c.next()
		family := c.typeName()
		if family == unknownType || c.tok.Is("(") {
			c.failAt(offset, "this cast is not supported; remove it, since the column's type decides how a value is read")
		}
		v = c.convert(v, family, offset)
	}
	return v
}

var (
	integerText = regexp.MustCompile(`^[-+]?\d+$`)
	decimalText = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	dayAndMore  = regexp.MustCompile(`^\d{4}-\d\d-\d\d[ T]`)
	boolTexts   = map[string]string{
		"t": "true", "true": "true", "y": "true", "yes": "true", "on": "true", "1": "true",
		"f": "false", "false": "false", "n": "false", "no": "false", "off": "false", "0": "false",
	}
)

// convert applies a cast, and refuses one that would have to round or guess.
func (c *cursor) convert(v Value, family typeFamily, offset int) Value {
	if v.Kind == NullValue || v.Kind == ParamValue {
		return v
	}
	out, ok := Value{Kind: TextValue, Text: v.Text}, true
	switch family {
	case dateType:
		if dayAndMore.MatchString(v.Text) {
			out.Text = v.Text[:len("2006-01-02")]
		}
	case integerType:
		out, ok = Value{Kind: NumberValue, Text: strings.TrimPrefix(v.Text, "+")}, integerText.MatchString(v.Text)
	case decimalType:
		out, ok = Value{Kind: NumberValue, Text: strings.TrimPrefix(v.Text, "+")}, decimalText.MatchString(v.Text)
	case boolType:
		out.Kind = BoolValue
		out.Text, ok = boolTexts[strings.ToLower(v.Text)]
	}
	if !ok || v.Kind == BlobValue {
		c.failAt(offset, "the value is not of the type that it is cast to")
	}
	return out
}
