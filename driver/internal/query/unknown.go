package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/internal/suggest"
)

// unknownColumn explains a name that SQLite did not find. It returns errStale
// if the CRM has gained the column since its metadata was cached.
func (p *plan) unknownColumn(ctx context.Context, name string) error {
	name = strings.Trim(name, "`\"")
	qualifier, last, isPath := strings.Cut(name, ".")
	if !isPath {
		last = name
	}
	var names, tables []string
	var cause error
	for _, sc := range p.scopes {
		for _, it := range sc.items {
			if isPath && !strings.EqualFold(it.alias, qualifier) {
				continue
			}
			if st := it.stage; st != nil && st.listing == nil && !strings.Contains(last, ".") {
				_, c, err := p.engine.CRM.Column(ctx, it.name, last)
				if c != nil && st.table.Column(last) == nil {
					return errStale
				}
				cause = cmp.Or(cause, err)
			}
			if columns := p.columnsOf(ctx, it); columns != nil && !hasName(tables, it.name) {
				names, tables = append(names, columns...), append(tables, it.name)
			}
		}
	}
	switch {
	case len(tables) == 1 && cause != nil:
		return notFound(last, cause)
	case tables == nil && isPath:
		return notFound(qualifier, fmt.Errorf("there is no column %q: %q is no table, alias or lookup here%s", name, qualifier, suggest.Hint(qualifier, p.qualifiers())))
	}
	names = slices.DeleteFunc(names, func(n string) bool { return strings.EqualFold(n, last) })
	return notFound(last, fmt.Errorf("there is no column %q here%s", name, suggest.Hint(last, names)))
}

func notFound(name string, err error) error {
	if _, ok := errors.AsType[*connectors.Fault](err); !ok {
		err = &connectors.Fault{Kind: connectors.NotFound, Message: err.Error(), Err: err}
	}
	return &Error{name, err}
}

func (p *plan) qualifiers() (names []string) {
	for _, st := range p.stages {
		names = append(names, st.item.alias)
		for _, c := range st.table.Columns {
			if c.Type == connectors.Lookup {
				names = append(append(names, c.Name), c.Aliases...)
			}
		}
	}
	return names
}

// columnsOf lists the columns of a table, and nothing for any other item.
func (p *plan) columnsOf(ctx context.Context, it *item) (names []string) {
	if it.stage != nil {
		return it.stage.table.ColumnNames()
	}
	if it.table != "" {
		names, _, _ = p.db.header(ctx, "SELECT * FROM "+it.table, nil)
	}
	return names
}

var (
	namedRefusal = regexp.MustCompile(`^(?:near "(.*)": syntax error|(?:no such \w+|ambiguous column name): (.*))$`)
	stageName    = regexp.MustCompile(stageSchema + `\.(?:s\d+\.)?`)
)

// refusal puts an error of SQLite's in the user's terms.
func (p *plan) refusal(ctx context.Context, err error) error {
	message := stageName.ReplaceAllString(err.Error(), "")
	if name, ok := strings.CutPrefix(message, "no such column: "); ok {
		return p.unknownColumn(ctx, name)
	}
	name := ""
	if m := namedRefusal.FindStringSubmatch(message); m != nil {
		name = m[1] + m[2][strings.LastIndexByte(m[2], '.')+1:]
	}
	if strings.HasPrefix(message, "no such table") {
		return &Error{name, p.engine.Locals.hint(name, errors.New(message))}
	}
	return &Error{name, errors.New(message)}
}
