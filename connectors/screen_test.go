package connectors_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	c "github.com/crmbulk/crmbulk/connectors"
)

func TestAScreenPassesOnlyWhatConvertsToItself(t *testing.T) {
	noSpaces := func(s string) (string, error) {
		if strings.Contains(s, " ") {
			return "", errors.New("it has a space")
		}
		return strings.ToLower(s), nil
	}
	columns := []*c.Column{
		{Type: c.Text}, {Type: c.Text, MaxLength: 3}, {Type: c.Text, Normalize: noSpaces}, {Type: c.Bool}, {Type: c.DateTime},
		{Type: c.Date}, {Type: c.Date, Min: "1753-01-01", Max: "2026-03-04"},
	}
	for _, bounds := range [][2]string{{}, {"0", "100"}, {"-9", "99.5"}, {"1", "9"}, {"1.5", ""}, {"12", "5000"}, {"", "0.5"}, {"-500", "-200"}} {
		for _, scale := range []int{c.AnyScale, 0, 2} {
			columns = append(columns, &c.Column{Type: c.Integer, Scale: scale, Min: bounds[0], Max: bounds[1]}, &c.Column{Type: c.Decimal, Scale: scale, Min: bounds[0], Max: bounds[1]})
		}
	}
	texts := []string{"1752-12-31", "1753-01-01", "2026-03-04", "2026-03-05", "2026-02-29", "2026-13-01", "0000-01-01", "2026-3-04 ", "2026-03-0x"}
	for before := range 18 {
		for after := range 10 {
			texts = append(texts, strings.Repeat("a", before)+"\x80"+strings.Repeat("a", after))
		}
	}
	pieces := []string{"", "0", "1", "99", "5", ".", ",", "-", "e", " ", "é", "\xc3", strings.Repeat("7", 29)}
	for i := range len(pieces) * len(pieces) * len(pieces) * len(pieces) {
		text := ""
		for ; i > 0; i /= len(pieces) {
			text += pieces[i%len(pieces)]
		}
		texts = append(texts, text)
	}
	for _, f := range []c.Format{{}, {DecimalMark: ','}} {
		for _, column := range columns {
			screen := f.Screen(column)
			for _, text := range texts {
				for _, kind := range []c.InputKind{c.Clear, c.Written, c.Number, c.Computed} {
					if in := (c.Input{Kind: kind, Text: text}); screen.Passes(in) {
						if v, fault := f.Convert(column, in); fault != nil || string(v) != text {
							require.Failf(t, "passed", "%q for %+v is %q, %v", text, *column, v, fault)
						}
					}
				}
			}
		}
	}
}

func TestAScreenPassesTheUsualValues(t *testing.T) {
	for text, column := range map[string]*c.Column{
		"Müller":     {Type: c.Text, MaxLength: 100},
		"123456":     {Type: c.Integer, Min: "-2147483648", Max: "2147483647"},
		"1234.25":    {Type: c.Decimal, Scale: 2, Min: "0"},
		"2026-03-04": {Type: c.Date, Min: "1753-01-01"},
	} {
		screen := c.Format{}.Screen(column)
		assert.True(t, screen.Passes(c.TextInput(text)), text)
		assert.False(t, new(c.Screen).Passes(c.TextInput(text)), text)
	}
}
