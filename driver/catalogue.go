package driver

import (
	"context"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/driver/internal/query"
)

// listed is a table of the catalogue. Its rows function stops when add returns false.
type listed struct {
	table *connectors.Table
	rows  func(c *Client, ctx context.Context, filter []connectors.Cond, add func(...string) bool) error
}

var catalogue = []listed{
	{listedTable("sys_tables", "table_name label"), (*Client).listTables},
	{listedTable("sys_columns", "table_name column_name position# label type max_length# scale# required? creatable? updatable? is_key? targets choices"), (*Client).listColumns},
	{listedTable("sys_limits", "name maximum# remaining#"), (*Client).listLimits},
	{listedTable("sys_last_load", "row# line# table_name operation status id column_name code message"), (*Client).listLastLoad},
}

// listedTable makes a table of text columns, but for integers, marked #, and booleans, marked ?.
func listedTable(name, columns string) *connectors.Table {
	t := &connectors.Table{Name: name}
	for column := range strings.FieldsSeq(columns) {
		kind := map[byte]connectors.Type{'#': connectors.Integer, '?': connectors.Bool}[column[len(column)-1]]
		t.Columns = append(t.Columns, &connectors.Column{Name: strings.TrimRight(column, "#?"), Type: kind})
	}
	return t
}

func findListed(name string) int {
	return slices.IndexFunc(catalogue, func(l listed) bool { return strings.EqualFold(l.table.Name, name) })
}

func inCatalogue(name string) bool { return findListed(name) >= 0 }

func (c *Client) listing(name string) *query.Listing {
	i := findListed(name)
	if i < 0 {
		return nil
	}
	return &query.Listing{Table: catalogue[i].table, Rows: func(ctx context.Context, filter []connectors.Cond) iter.Seq2[[]connectors.Value, error] {
		return func(yield func([]connectors.Value, error) bool) {
			err := catalogue[i].rows(c, ctx, filter, func(cells ...string) bool {
				row := make([]connectors.Value, len(cells))
				for n, cell := range cells {
					row[n] = connectors.Value(cell)
				}
				return yield(row, nil)
			})
			if err != nil {
				yield(nil, err)
			}
		}
	}}
}

// digitsIf spells a number, or NULL if it is not known.
func digitsIf[N int | int64](n N, known bool) string {
	if !known {
		return ""
	}
	return strconv.FormatInt(int64(n), 10)
}

func (c *Client) listTables(ctx context.Context, _ []connectors.Cond, add func(...string) bool) error {
	tables, err := c.Tables(ctx)
	for _, t := range tables {
		if !add(t.Name, t.Label) {
			return nil
		}
	}
	return err
}

// listColumns describes only the tables that the filter lets through, since each costs requests.
func (c *Client) listColumns(ctx context.Context, filter []connectors.Cond, add func(...string) bool) error {
	tables, err := c.Tables(ctx)
	if err != nil {
		return err
	}
	for _, name := range tables {
		if slices.ContainsFunc(filter, func(cond connectors.Cond) bool { return excludes(cond, name.Name) }) {
			continue
		}
		t, err := c.Describe(ctx, name.Name)
		if err != nil && connectors.AsFault(err).Kind == connectors.NotFound {
			continue // It was deleted after it was listed.
		} else if err != nil {
			return err
		}
		for i := range t.Columns {
			if !add(describeColumn(name.Name, t, i)...) {
				return nil
			}
		}
	}
	return nil
}

func excludes(cond connectors.Cond, table string) bool {
	table = strings.ToLower(table)
	lets := func(v connectors.Value) bool {
		s := strings.ToLower(string(v))
		return s == table || cond.Op == connectors.HasPrefix && strings.HasPrefix(table, s)
	}
	return cond.Column.Name == "table_name" && (cond.Op == connectors.In || cond.Op == connectors.HasPrefix) && !slices.ContainsFunc(cond.Values, lets)
}

func describeColumn(name string, t *connectors.Table, i int) []string {
	c := t.Columns[i]
	var targets, choices []string
	for _, target := range c.Targets {
		targets = append(targets, target.Table)
	}
	for _, o := range c.Options {
		if o.Label == o.Value || o.Label == "" {
			choices = append(choices, o.Value)
		} else {
			choices = append(choices, o.Value+"="+o.Label)
		}
	}
	isKey := c == t.ID || slices.ContainsFunc(t.Keys, func(k *connectors.Key) bool { return slices.Contains(k.Columns, c) })
	return []string{
		name, c.Name, strconv.Itoa(i + 1), c.Label, string(sqlTypes[c.Type]),
		digitsIf(c.MaxLength, c.MaxLength > 0), digitsIf(c.Scale, c.Type == connectors.Decimal && c.Scale != connectors.AnyScale),
		strconv.FormatBool(c.Required), strconv.FormatBool(c.Creatable), strconv.FormatBool(c.Updatable), strconv.FormatBool(isKey),
		strings.Join(targets, "; "), strings.Join(choices, "; "),
	}
}

func (c *Client) listLimits(ctx context.Context, _ []connectors.Cond, add func(...string) bool) error {
	limits, err := c.Limits(ctx)
	for _, l := range limits {
		if !add(l.Name, digitsIf(l.Max, l.Max >= 0), digitsIf(l.Remaining, l.Remaining >= 0)) {
			return nil
		}
	}
	return err
}

func (c *Client) listLastLoad(_ context.Context, _ []connectors.Cond, add func(...string) bool) error {
	_, rows := c.LastLoad()
	for _, o := range rows {
		if !add(digitsIf(o.Row, true), digitsIf(o.Line, o.Line > 0), o.Table, o.Op.String(), o.Status.String(), o.ID, o.Column, o.Code, o.Message) {
			break
		}
	}
	return nil
}
