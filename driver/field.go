package driver

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// field ties a setting's text to its place in a Config. Empty text stands for
// the zero value, and so for the default.
type field struct {
	takes  string // the values that parse accepts, in words
	parse  func(c *Config, text string) bool
	format func(c *Config) string
}

func newField[T comparable](at func(*Config) *T, takes string, parse func(string) (T, bool), format func(T) string) field {
	var zero T
	return field{
		takes: takes,
		parse: func(c *Config, text string) (ok bool) {
			if *at(c), ok = zero, true; text != "" {
				*at(c), ok = parse(text)
			}
			return ok
		},
		format: func(c *Config) string {
			if v := *at(c); v != zero {
				return format(v)
			}
			return ""
		},
	}
}

// optional is newField for a setting whose default is not its zero value.
func optional[T any](at func(*Config) **T, takes string, parse func(string) (T, bool), format func(T) string) field {
	return newField(at, takes,
		func(text string) (*T, bool) { v, ok := parse(text); return &v, ok },
		func(v *T) string { return format(*v) })
}

func textField(at func(*Config) *string) field {
	return newField(at, "text", func(s string) (string, bool) { return s, true }, func(s string) string { return s })
}

const trueOrFalse = "true or false"

func parseBool(text string) (v, ok bool) {
	word := strings.ToLower(text)
	v = slices.Contains([]string{"true", "yes", "on", "1"}, word)
	return v, v || slices.Contains([]string{"false", "no", "off", "0"}, word)
}

func boolField(at func(*Config) *bool) field {
	return newField(at, trueOrFalse, parseBool, strconv.FormatBool)
}

func between(least, most int) (takes string, parse func(string) (int, bool)) {
	return fmt.Sprintf("a whole number from %d to %d", least, most), func(text string) (int, bool) {
		n, err := strconv.Atoi(text)
		return n, err == nil && least <= n && n <= most
	}
}

func intField(at func(*Config) *int, least, most int) field {
	takes, parse := between(least, most)
	return newField(at, takes, parse, strconv.Itoa)
}

func optionalIntField(at func(*Config) **int, least, most int) field {
	takes, parse := between(least, most)
	return optional(at, takes, parse, strconv.Itoa)
}

// secondsField reads a number of seconds. A written 0, where allowed, becomes
// the shortest duration, since the zero value stands for the default.
func secondsField(at func(*Config) *time.Duration, zeroAllowed bool) field {
	const day = 86400
	takes := fmt.Sprintf("a number of seconds above 0, up to %d", day)
	if zeroAllowed {
		takes = fmt.Sprintf("a number of seconds from 0 to %d", day)
	}
	return newField(at, takes,
		func(text string) (time.Duration, bool) {
			s, err := strconv.ParseFloat(text, 64)
			return max(1, time.Duration(math.Round(s*1e9))), err == nil && s <= day && (s > 0 || s == 0 && zeroAllowed)
		},
		func(d time.Duration) string { return strconv.FormatFloat(d.Seconds(), 'f', -1, 64) })
}

// choiceField reads one of names, which stand for values in the same order.
func choiceField[T comparable](at func(*Config) *T, names []string, values []T) field {
	takes := strings.Join(names, ", ")
	if last := strings.LastIndex(takes, ", "); last >= 0 {
		takes = takes[:last] + " or " + takes[last+2:]
	}
	return newField(at, takes,
		func(text string) (v T, ok bool) {
			i := slices.IndexFunc(names, func(name string) bool { return fold(name) == fold(text) })
			if i < 0 {
				return v, false
			}
			return values[i], true
		},
		func(v T) string {
			if i := slices.Index(values, v); i >= 0 {
				return names[i]
			}
			return fmt.Sprint(v)
		})
}

func zoneField(at func(*Config) **time.Location) field {
	return newField(at, "a name such as Europe/Berlin, or an offset such as +01:00",
		func(text string) (*time.Location, bool) {
			if t, err := time.Parse("-07:00", text); err == nil {
				_, offset := t.Zone()
				return time.FixedZone(text, offset), true
			}
			zone, err := time.LoadLocation(text)
			return zone, err == nil
		},
		(*time.Location).String)
}

var folder = strings.NewReplacer(" ", "", "_", "")

// fold returns the form in which keys and choices are compared.
func fold(s string) string { return strings.ToLower(folder.Replace(s)) }
