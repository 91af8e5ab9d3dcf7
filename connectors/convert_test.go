package connectors_test

import (
	"errors"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	c "github.com/crmbulk/crmbulk/connectors"
)

// converts checks written values. A wanted text that starts with ! is a fault's code.
func converts(t *testing.T, f c.Format, column c.Column, cases map[string]string) {
	t.Helper()
	column.Name = "col"
	for in, want := range cases {
		v, fault := f.Convert(&column, c.TextInput(in))
		got := string(v)
		if fault != nil {
			got = "!" + fault.Code
			assert.Equal(t, c.Invalid, fault.Kind)
			assert.Equal(t, "col", fault.Column)
			assert.Less(t, len(fault.Message), 400)
		}
		assert.Equal(t, want, got, "%.60q", in)
	}
}

const (
	bad        = "!" + c.CodeBadValue
	outOfRange = "!" + c.CodeOutOfRange
	noChoice   = "!" + c.CodeNotAChoice
	tooLong    = "!" + c.CodeTooLong
)

func TestConvertText(t *testing.T) {
	converts(t, c.Format{}, c.Column{MaxLength: 4}, map[string]string{
		"044": "044", " a ": " a ", " ": " ", "": "", "éééé": "éééé", "😀😀😀": "😀😀😀", "abcde": tooLong, "a\xff": bad,
	})
	converts(t, c.Format{}, c.Column{MaxLength: 4, LengthInUTF16: true}, map[string]string{"😀😀": "😀😀", "😀😀a": tooLong})
	converts(t, c.Format{}, c.Column{}, map[string]string{strings.Repeat("x", c.MaxValueBytes+1): tooLong})
	lower := func(s string) (string, error) {
		if s == "?" {
			return "", errors.New("no")
		}
		return strings.ToLower(s), nil
	}
	converts(t, c.Format{}, c.Column{Normalize: lower}, map[string]string{"Ab": "Ab", "?": bad})
	converts(t, c.Format{}, c.Column{Type: c.Lookup, Normalize: lower}, map[string]string{" Ab ": "ab", "?": bad, " ": ""})
}

func TestConvertBool(t *testing.T) {
	column := c.Column{Type: c.Bool, Options: []c.Option{{Value: "true", Label: "Do Not Allow"}, {Value: "0", Label: "Allow"}}}
	converts(t, c.Format{}, column, map[string]string{
		"YES": "true", " y": "true", "1": "true", "On": "true", "T": "true", "do not allow": "true",
		"No": "false", "0": "false", "off": "false", "FALSE": "false", "allow": "false", "2": bad, "maybe": bad,
		"WAHR": "true", "VRAI": "true", "FALSCH": "false", "Faux": "false", "": "",
	})
	converts(t, c.Format{}, c.Column{Type: c.Bool, NotNull: true}, map[string]string{"": "false", " ": "false"})
}

func TestConvertNumber(t *testing.T) {
	number := c.Column{Type: c.Decimal, Scale: c.AnyScale}
	converts(t, c.Format{}, number, map[string]string{
		"115056052": "115056052", "007": "7", "-0.0": "0", "1.50": "1.5", ".5": "0.5", "5.": "5", "+5": "5", "1.234": "1.234",
		"12345678901234567890.123456789": "12345678901234567890.123456789",
		"1,234.5":                        "1234.5", "1.234,5": "1234.5", "12,5": "12.5", "1,234,567": "1234567", "1.234.567": "1234567",
		"0,123": "0.123", "1234,567": "1234.567", "1 234,567": "1234.567", "1\u00a0234": "1234", "1'234.50": "1234.5", "12,34,567": "1234567",
		"$1,200.00": "1200", "12,50 €": "12.5", "-$5": "-5", "$-5": "-5", "($5.10)": "-5.1", "$(5)": "-5", "−3": "-3", "3-": "-3", "CHF 5": "5", "R$ 5,10": "5.1",
		"1.5e3": "1500", "1,5E-03": "0.0015", "1,234e3": "1234",
		"1,234": "!" + c.CodeDecimalMark, "$12,345": "!" + c.CodeDecimalMark,
		"1e999999999999999999999": outOfRange, "1e-500": outOfRange, strings.Repeat("9", 500): outOfRange,
		"1,23,4": bad, "1.2.3": bad, "12%": bad, "5k": bad, "5 M€": bad, "50¢": bad, "--5": bad, "(-5)": bad, "(5": bad, "12.-": bad,
		"NaN": bad, "-": bad, ".": bad, "1 2": bad, "0x10": bad, "1e": bad, "2026-03-04": bad, "1,234 567": bad,
	})
	converts(t, c.Format{DecimalMark: ','}, number, map[string]string{"1,234": "1.234", "1.234": "1234", "1.5": bad, "1,234.5": bad, "7": "7"})
	converts(t, c.Format{DecimalMark: '.'}, number, map[string]string{"1,234": "1234", "1.234": "1.234", "12,5": bad})
	converts(t, c.Format{}, c.Column{Type: c.Decimal, Scale: 2, Min: "-10.5", Max: "100"}, map[string]string{
		"1.230": "1.23", "1.234": bad, "100": "100", "100.01": outOfRange, "99.99": "99.99", "-10.5": "-10.5", "-10.51": outOfRange, "-9": "-9", "-11": outOfRange,
	})
	converts(t, c.Format{}, c.Column{Type: c.Integer, Scale: c.AnyScale}, map[string]string{"5.0": "5", "5.5": bad, "1e3": "1000"})
}

func TestConvertTypedInputs(t *testing.T) {
	money := &c.Column{Type: c.Decimal, Scale: 2}
	morning := c.TimeInput(time.Date(2022, 3, 25, 1, 0, 0, 5e8, time.FixedZone("", 9*3600)))
	for _, tc := range []struct {
		column *c.Column
		in     c.Input
		want   c.Value
	}{
		{money, c.FloatInput(0.30000000000000004), "0.3"},
		{money, c.FloatInput(-9.995), "-10"},
		{money, c.FloatInput(-0.001), "0"},
		{money, c.Input{Kind: c.Number, Text: "1.25"}, "1.25"},
		{money, c.Input{Kind: c.Clear}, c.Null},
		{&c.Column{Type: c.Integer}, c.FloatInput(2.5), "3"},
		{&c.Column{Type: c.Bool}, c.IntInput(0), "false"},
		{&c.Column{}, c.IntInput(44), "44"},
		{&c.Column{Type: c.Date}, morning, "2022-03-25"},
		{&c.Column{Type: c.DateTime}, morning, "2022-03-24T16:00:00Z"},
		{&c.Column{Type: c.WallClock, Scale: 3}, morning, "2022-03-25T01:00:00.500"},
		{&c.Column{Type: c.TimeOfDay}, morning, "01:00:00"},
	} {
		got, fault := c.Format{DecimalMark: ','}.Convert(tc.column, tc.in)
		assert.Nil(t, fault)
		assert.Equal(t, tc.want, got)
	}
	_, fault := c.Format{}.Convert(money, c.Input{Kind: c.Number, Text: "1.255"})
	assert.ErrorContains(t, fault, "decimal places than the column's 2")
}

func TestNumbersAgreeWithDecimalLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		number := rapid.StringMatching(`-?[0-9]{1,4}(\.[0-9]{1,4})?(e[+-]?[0-9])?`)
		in, most := number.Draw(t, "in"), decimal.RequireFromString(number.Draw(t, "max"))
		want := decimal.RequireFromString(in)
		got, fault := c.Format{}.Convert(&c.Column{Type: c.Decimal, Scale: c.AnyScale, Max: most.String()}, c.TextInput(in))
		require.Equal(t, want.GreaterThan(most), fault != nil)
		if fault == nil {
			require.Equal(t, want.String(), string(got))
		}
	})
}

func TestConvertDate(t *testing.T) {
	const day, needsOrder = "2026-03-04", "!" + c.CodeDateOrder
	date := c.Column{Type: c.Date, Min: "1753-01-01"}
	converts(t, c.Format{}, date, map[string]string{
		day: day, "2026/3/4": day, "20260304": day, "4 Mar 2026": day, "March 4, 2026": day, "04-Mar-26": day, "04MAR2026": day, "2026-Mar-04": day,
		"Wednesday, 4th of March 2026": day, "2026年3月4日": day, "2026-03-04T23:30:00-08:00": day, "2026-03-04 +02": day, "Mar. 4, 2026 at 3 PM": day,
		"4-Sept-55": "1955-09-04", "2024-02-29": "2024-02-29", "1600-01-01": outOfRange,
		"03/04/2026": needsOrder, "03.04.2026": needsOrder, "13/04/2026": needsOrder,
		"2026-02-30": bad, "2026-13-01": bad, "31/31/2026": bad, "March 2026": bad, "46085": bad, "4 Foo 2026": bad, "2026-03-045": bad, "2026-03-04 x": bad, "10:00": bad,
	})
	converts(t, c.Format{DateOrder: "DMY"}, date, map[string]string{"04/03/2026": day, "4.3.26 10:00": day, "03/13/2026": bad, day: day})
	converts(t, c.Format{DateOrder: "MDY"}, date, map[string]string{"03/04/2026": day, "13/03/2026": bad, "4 Mar 2026": day})
}

func TestConvertTime(t *testing.T) {
	zone := func(name string) c.Format {
		z, err := time.LoadLocation(name)
		require.NoError(t, err)
		return c.Format{Zone: z}
	}
	const noon = "2026-03-04T12:00:00Z"
	instant := c.Column{Type: c.DateTime, Scale: 3}
	converts(t, zone("Europe/Berlin"), instant, map[string]string{
		noon: noon, "2026-03-04 13:00": noon, "2026-03-04 14:00:00+02": noon, "2026-03-04T08:30:00-0330": noon, "20260304T120000Z": noon,
		"4 Mar 2026 1:00\u202fPM": noon, "Wed, 04 Mar 2026 12:00:00 GMT": noon, "2026-03-04 13:00:00 +0100 CET": noon,
		"2026-03-04 12:00 am UTC": "2026-03-04T00:00:00Z", "2026-03-04": "2026-03-03T23:00:00Z",
		"2026-03-04T12:00:00.123999Z": "2026-03-04T12:00:00.123Z", "2026-03-04T12:00:00.000Z": noon, "0001-01-01T00:00:00+01:00": outOfRange,
		"2026-03-29 02:30": bad, "2026-03-04 25:00": bad, "2026-03-04 13:00 PM": bad, "2026-03-04 12:00 CST": bad, "2026-03-04 12": bad, "2026-03-04 12:00+99": bad,
	})
	converts(t, zone("America/Santiago"), instant, map[string]string{"2022-09-11": "2022-09-11T04:00:00Z"})
	converts(t, zone("Asia/Tokyo"), c.Column{Type: c.Date}, map[string]string{"2022-03-25T09:00:00": "2022-03-25", "2022-03-25T01:00:00": "2022-03-25"})
	converts(t, c.Format{}, c.Column{Type: c.DateTime, Scale: 3, Min: noon}, map[string]string{"2026-03-04 12:00:00.5": "2026-03-04T12:00:00.500Z", "2026-03-04 11:59": outOfRange})
	converts(t, c.Format{}, c.Column{Type: c.TimeOfDay}, map[string]string{"9:05": "09:05:00", "2 pm": "14:00:00", "10:00:00.9Z": "10:00:00", "2026-03-04": bad, "9": bad})
}

func TestConvertChoice(t *testing.T) {
	options := []c.Option{{Value: "r", Label: "Red"}, {Value: "b", Label: "Blue"}, {Value: "rb", Label: "Red, Blue"}, {Value: "g", Label: "Green"}, {Value: "x", Label: "r"}}
	converts(t, c.Format{}, c.Column{Type: c.Choice, Options: options}, map[string]string{"r": "r", " BLUE ": "b", "G": "g", "R": noChoice, "teal": noChoice})
	converts(t, c.Format{}, c.Column{Type: c.MultiChoice, Options: options}, map[string]string{
		"b;r": "b;r", "Red; blue;red;": "b;r", ";g": "g", "green, Blue": "b;g", "Red, Blue": "rb", "Green,Red,Blue": noChoice, "r;teal": noChoice,
	})
	converts(t, c.Format{}, c.Column{Type: c.MultiChoice, Options: options, OpenOptions: true}, map[string]string{"teal;Red": "r;teal", "Acme, Inc": "Acme, Inc", "g,b": "b;g"})

	stage := &c.Column{Type: c.Choice, OptionsUnder: "pipeline", Options: []c.Option{{Value: "1", Label: "Won", Under: "a"}, {Value: "2", Label: "Won", Under: "b"}}}
	converts(t, c.Format{}, *stage.Under("b"), map[string]string{"won": "2", "1": noChoice})
	_, fault := c.Format{}.Convert(stage.Under(c.Null), c.TextInput("Won"))
	assert.ErrorContains(t, fault, "Won (1), Won (2); write the value, or give pipeline")
}

func TestCanonical(t *testing.T) {
	for _, tc := range []struct {
		typ        c.Type
		wire, want string
	}{
		{c.Decimal, "1.15056052E8", "115056052"}, {c.Decimal, "1.2340", "1.234"}, {c.Integer, "5.0", "5"}, {c.Bool, "True", "true"},
		{c.DateTime, "2026-03-04T12:00:00.120+0000", "2026-03-04T12:00:00.120Z"}, {c.DateTime, "2026-03-04T13:00:00+01:00", "2026-03-04T12:00:00Z"},
		{c.DateTime, "1933509900000", "2031-04-09T14:05:00Z"}, {c.Date, "-86400000", "1969-12-31"}, {c.Date, "2026-03-04T00:00:00Z", "2026-03-04"},
		{c.WallClock, "2026-03-04T12:00:00Z", "2026-03-04T12:00:00"}, {c.TimeOfDay, "12:00:00.000Z", "12:00:00"},
		{c.MultiChoice, "b;a", "a;b"}, {c.Choice, "retired", "retired"}, {c.Text, " long ", " long "}, {c.Date, "", ""},
	} {
		got, err := (&c.Column{Type: tc.typ, MaxLength: 1, Max: "0"}).Canonical(tc.wire)
		require.NoError(t, err, tc.wire)
		assert.Equal(t, tc.want, string(got))
	}
	for _, typ := range []c.Type{c.Bool, c.Decimal, c.Date} {
		_, err := (&c.Column{Type: typ}).Canonical("soon")
		assert.Error(t, err)
	}
}

func TestEvidence(t *testing.T) {
	for in, want := range map[string]c.Evidence{
		"03/04/2026": c.EitherOrder, "13.04.2026 10:00": c.DayFirst, "4/13/26": c.MonthFirst, "2026-03-04": c.NoEvidence, "31/02/2026": c.NoEvidence, "": c.NoEvidence,
	} {
		assert.Equal(t, want, (&c.Column{Type: c.Date}).Evidence(in), in)
		assert.Equal(t, c.NoEvidence, (&c.Column{}).Evidence(in))
	}
	for in, want := range map[string]c.Evidence{
		"1,234": c.EitherMark, "1.234": c.EitherMark, "12.5": c.DecimalPoint, "1,234,567": c.DecimalPoint, "€12,5": c.DecimalComma, "1.234.567": c.DecimalComma, "12": c.NoEvidence, "a.b": c.NoEvidence,
	} {
		assert.Equal(t, want, (&c.Column{Type: c.Decimal}).Evidence(in), in)
	}
}

var canonicalValues = map[c.Type]string{
	c.Text: "Ann", c.Bool: "true", c.Integer: "-12", c.Decimal: "0.25", c.Date: "2026-03-04", c.DateTime: "2026-03-04T12:00:00.120Z",
	c.WallClock: "2026-03-04T12:00:00", c.TimeOfDay: "12:00:00", c.Choice: "b", c.MultiChoice: "a;b", c.Lookup: "17",
}

func columnOf(typ c.Type) *c.Column {
	return &c.Column{Type: typ, Scale: 3, Options: []c.Option{{Value: "a"}, {Value: "b"}}}
}

func TestCanonicalInputIsNotCopied(t *testing.T) {
	for typ, s := range canonicalValues {
		column := columnOf(typ)
		var got c.Value
		assert.Zero(t, testing.AllocsPerRun(5, func() { got, _ = c.Format{}.Convert(column, c.TextInput(s)) }), typ)
		assert.Equal(t, s, string(got))
	}
}

func TestConvertedValuesConvertToThemselves(t *testing.T) {
	pieces := []string{"2026", "03", "4", "12", "0", "123", "-", "/", ".", ",", ":", " ", "T", "Z", "+", "e", "Mar", "pm", "(", ")", "€", ";", "a", "2026-03-04", "12:30"}
	rapid.Check(t, func(t *rapid.T) {
		in := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 8).Draw(t, "pieces"), "")
		for typ := range canonicalValues {
			if v, fault := (c.Format{DateOrder: "DMY"}).Convert(columnOf(typ), c.TextInput(in)); fault == nil {
				again, fault := c.Format{}.Convert(columnOf(typ), c.TextInput(string(v)))
				require.Nil(t, fault)
				require.Equal(t, v, again)
			}
		}
	})
}

func BenchmarkConvert(b *testing.B) {
	for typ, s := range canonicalValues {
		column := columnOf(typ)
		b.Run(typ.String(), func(b *testing.B) {
			for b.Loop() {
				_, _ = c.Format{}.Convert(column, c.TextInput(s))
			}
		})
	}
}
