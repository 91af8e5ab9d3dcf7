package driver

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/crmbulk/crmbulk/driver/internal/bind"
	"github.com/crmbulk/crmbulk/driver/internal/query"
	"github.com/crmbulk/crmbulk/sqlfront"
)

// computedWrite runs a write whose rows SQLite computes, all before the first is sent.
type computedWrite struct {
	session *Session
	parsed  *sqlfront.Statement
	target  *bind.Target
	source  query.Statement // without its arguments
}

func (s *Session) computed(ctx context.Context, parsed *sqlfront.Statement) (*computedWrite, error) {
	if err := s.client.writable(); err != nil {
		return nil, err
	}
	target, err := s.bind(ctx, parsed)
	if err != nil {
		return nil, err
	}
	p := &computedWrite{session: s, parsed: parsed, target: target, source: query.Statement{SQL: parsed.Source.Query}}
	if op := parsed.Write.Op; op == sqlfront.Update || op == sqlfront.Delete {
		p.source = query.Statement{SQL: p.selectRecords(), PerRecord: true}
	}
	return p, nil
}

// selectRecords returns the query for an update's new values, and the record's id.
func (p *computedWrite) selectRecords() string {
	source, table := p.parsed.Source, p.parsed.Write.Table.Name
	alias := sqlfront.QuoteName(cmp.Or(source.Alias, table))
	results := append(slices.Clone(source.Set), alias+"."+sqlfront.QuoteName(p.target.Plan.Table.ID.Name))
	sql := fmt.Sprintf("%s SELECT %s FROM crm.%s AS %s", source.With, strings.Join(results, ", "), sqlfront.QuoteName(table), alias)
	if source.From != "" {
		sql += ", " + apart(source.From)
	}
	if source.Where != "" {
		sql += " WHERE (" + source.Where + ")"
	}
	return sql
}

// apart puts a FROM clause in parentheses if its joins would otherwise take in the table before it.
func apart(from string) string {
	for t := range sqlfront.Tokens(from) {
		if slices.ContainsFunc([]string{"USING", "NATURAL", "RIGHT", "FULL"}, t.Is) {
			return "(" + from + ")"
		}
	}
	return from
}

func (p *computedWrite) statement(args []any) query.Statement {
	s := p.source
	s.Args, s.Written = args, true
	return s
}

func (p *computedWrite) describe(ctx context.Context) (params, columns []Column, err error) {
	in, out, err := p.session.sqlite().Describe(ctx, p.statement(make([]any, len(p.parsed.Params))))
	if err != nil {
		return nil, nil, placed(p.parsed, err)
	}
	params = columnsOf(in)
	for i, value := range p.parsed.Source.Set {
		if n, err := strconv.Atoi(strings.TrimPrefix(value, "?")); err == nil && value[0] == '?' {
			params[n-1] = columnOf("", p.target.Plan.Column(i))
		}
	}
	return params, returningColumns(p.target), p.checkWidth(len(out))
}

func (p *computedWrite) checkWidth(values int) error {
	if columns := len(p.parsed.Write.Columns); !p.source.PerRecord && values != columns {
		return bind.At(p.parsed, "", fmt.Errorf("the statement lists %d columns, and its query gives %d values", columns, values))
	}
	return nil
}

// rows computes the statement's rows. The Result must be closed.
func (p *computedWrite) rows(ctx context.Context, args []any) (*query.Result, error) {
	result, err := p.session.sqlite().Run(ctx, p.statement(args))
	if err != nil {
		return nil, placed(p.parsed, err)
	}
	// A table behind * may have changed since the statement was prepared.
	if err := p.checkWidth(len(result.Columns)); err != nil {
		result.Close()
		return nil, err
	}
	return result, nil
}

func (p *computedWrite) run(ctx context.Context, c call) (Rows, error) {
	if err := p.session.writable(); err != nil {
		return Rows{}, err
	}
	result, err := p.rows(ctx, c.args)
	if err != nil {
		return Rows{}, err
	}
	defer result.Close()
	c.parsed = p.parsed
	return p.session.write(ctx, &batch{call: c, target: p.target, count: result.Rows, source: result.Inputs()})
}
