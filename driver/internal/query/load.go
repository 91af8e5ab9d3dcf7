package query

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
)

// Load creates or replaces a temporary table with the given rows, all or none.
func (e *Engine) Load(ctx context.Context, name string, header []string, rows iter.Seq2[[]connectors.Input, error]) (count int64, err error) {
	if name == "" || len(header) == 0 {
		return 0, errors.New("a local table needs a name and at least one column")
	}
	if _, isView := e.Locals.view(temp, name); isView {
		return 0, fmt.Errorf("%s is a view; drop it first, or choose another name", name)
	}
	if err := e.checkFree(ctx, name); err != nil {
		return 0, err
	}
	// The columns' types are known only after the last row.
	var held spool
	defer held.close()
	shapes, values := make([]shape, len(header)), make([]any, len(header))
	for row, err := range rows {
		if err = errors.Join(err, ctx.Err()); err != nil {
			return 0, err
		}
		if count++; len(row) > len(header) {
			return 0, fmt.Errorf("row %d has %d values, and there are %d columns", count, len(row), len(header))
		}
		clear(values)
		for i, in := range row {
			values[i] = shapes[i].note(in)
		}
		if err := held.write(values); err != nil {
			return 0, err
		}
	}

	table, names := "temp."+quote(name), distinct(header)
	definitions := make([]string, len(names))
	for i, n := range names {
		definitions[i] = quote(n) + " " + shapes[i].declaration()
	}
	return count, e.redefining(ctx, func(d *db) error {
		return d.atomically(func() error {
			if err := d.exec(ctx, "DROP TABLE IF EXISTS "+table+"; CREATE TABLE "+table+" ("+strings.Join(definitions, ", ")+")"); err != nil {
				return err
			}
			into := d.inserter(table, names)
			defer into.close()
			for range count {
				if err := errors.Join(held.read(values), ctx.Err()); err != nil {
					return err
				}
				if err := into.add(values); err != nil {
					return err
				}
			}
			return into.flush()
		})
	})
}

// distinct names the columns of a header that has blanks or repeats.
func distinct(header []string) (names []string) {
	for i, base := range header {
		if base = strings.TrimSpace(base); base == "" {
			base = fmt.Sprint("column", i+1)
		}
		name := base
		for n := 2; hasName(names, name); n++ {
			name = fmt.Sprint(base, "_", n)
		}
		names = append(names, name)
	}
	return names
}

// shape is what the values of a loaded column have been. The column is numeric
// only if that changes the spelling of none of them.
type shape struct {
	truths, integers, fractions bool
	// spelt means numbers that a float would respell, such as 12.50.
	spelt, texts bool
}

// note returns the value to store.
func (s *shape) note(in connectors.Input) any {
	text := in.Text
	switch digits := strings.TrimPrefix(text, "-"); {
	case in.Kind == connectors.Keep || in.Kind == connectors.Clear || text == "":
		return nil
	case in.Kind == connectors.Truth:
		s.truths = true
		if text == "true" {
			return int64(1)
		}
		return int64(0)
	case !isPlainNumber(text) || len(digits) > 1 && digits[0] == '0' && digits[1] != '.' || text == "-0":
		s.texts = true
	case len(digits) > floatDigits || strings.Contains(text, ".") && strings.HasSuffix(text, "0"):
		s.spelt = true
	case isInteger(text):
		s.integers = true
	default:
		s.fractions = true
	}
	return text
}

func (s shape) declaration() string {
	switch {
	case s == shape{truths: true}:
		return "BOOLEAN INT"
	case s.texts || s.truths || s == shape{}:
		return "TEXT COLLATE crm_text"
	case s.spelt:
		return "TEXT COLLATE crm_digits"
	case s.fractions:
		return "DECIMAL REAL"
	}
	return "INTEGER"
}
