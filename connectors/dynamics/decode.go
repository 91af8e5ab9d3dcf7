package dynamics

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

// canonical returns the Value of a property.
func canonical(c *connectors.Column, raw jsontext.Value) (connectors.Value, error) {
	text := httpapi.Text(raw)
	if text == "" {
		return connectors.Null, nil
	}
	switch c.Type {
	case connectors.Integer, connectors.Decimal:
		text = plainNumber(text)
	case connectors.ID, connectors.Lookup:
		text = strings.ToLower(text)
	case connectors.MultiChoice:
		values := strings.Split(strings.ReplaceAll(text, " ", ""), ",")
		slices.Sort(values)
		text = strings.Join(values, ";")
	case connectors.Date:
		text, _, _ = strings.Cut(text, "T")
	case connectors.DateTime, connectors.WallClock:
		text = moment(c.Type, text)
	}
	if text == "" {
		return connectors.Null, fmt.Errorf("%s does not hold a %s", c.Name, c.Type)
	}
	return connectors.Value(text), nil
}

// moment returns nothing for text that is not a date and time.
func moment(typ connectors.Type, text string) string {
	const clock = "2006-01-02T15:04:05"
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		if t, err = time.Parse(clock, text); err != nil {
			return ""
		}
	}
	layout := clock
	if t.Nanosecond() >= int(time.Millisecond) {
		layout += ".000"
	}
	if typ == connectors.WallClock {
		return t.Format(layout)
	}
	return t.UTC().Format(layout) + "Z"
}

func number(raw jsontext.Value) string { return plainNumber(httpapi.Text(raw)) }

// plainNumber drops a number's exponent and trailing zeros. It returns nothing
// for text that is not a number which a column could hold.
func plainNumber(text string) string {
	d, err := decimal.NewFromString(text)
	if err != nil || d.Exponent() > 400 || d.Exponent() < -400 {
		return ""
	}
	return d.String()
}
