package driver

import (
	"context"
	"strings"
	"sync"

	"github.com/crmbulk/crmbulk/driver/internal/bind"
	"github.com/crmbulk/crmbulk/sqlfront"
)

// directWrite runs a write of plain values, which needs no engine.
type directWrite struct {
	session *Session
	parsed  *sqlfront.Statement
	target  *bind.Target
}

func (p *directWrite) describe(context.Context) (params, columns []Column, err error) {
	params = make([]Column, len(p.parsed.Params))
	for param, column := range p.target.Params(p.parsed) {
		if params[param].Source == nil {
			params[param] = columnOf("", column)
		}
	}
	return params, returningColumns(p.target), nil
}

func (p *directWrite) run(ctx context.Context, c call) (Rows, error) {
	rows := p.target.Distinct(p.parsed.Rows, c.args)
	return p.session.write(ctx, &batch{call: c, target: p.target, count: len(rows), values: rows, inputs: &p.session.inputs})
}

// bind binds a write to its CRM table.
func (s *Session) bind(ctx context.Context, parsed *sqlfront.Statement) (*bind.Target, error) {
	return bind.Write(ctx, s.client.exec, parsed, s.upsertKey(parsed.Write))
}

func (s *Session) upsertKey(w *sqlfront.Write) []string {
	if s.upsertKeys == nil || w.Op != sqlfront.Insert || w.Conflict != nil {
		return nil
	}
	return s.upsertKeys[strings.ToLower(w.Table.Name)]
}

// direct is bind for a DirectWrite, through the client's cache. The Target is
// nil for an update or delete whose WHERE is not exactly a key of the table.
func (s *Session) direct(ctx context.Context, parsed *sqlfront.Statement) (*bind.Target, error) {
	shape := targetShape{parsed.Write, strings.Join(s.upsertKey(parsed.Write), "\x00")}
	if target := s.client.targets.get(shape); target != nil {
		return target, nil
	}
	if byKey, err := bind.ByKey(ctx, s.client.exec, parsed); !byKey {
		return nil, err
	}
	target, err := s.bind(ctx, parsed)
	if err == nil {
		s.client.targets.put(shape, target)
	}
	return target, err
}

// targetShape is what direct writes have in common that share a Target.
type targetShape struct {
	write     *sqlfront.Write
	upsertKey string
}

// targetCache starts afresh when it is full: a load uses a few shapes, and
// binding one again needs no request.
type targetCache struct {
	mu      sync.RWMutex
	targets map[targetShape]*bind.Target
}

func (c *targetCache) get(shape targetShape) *bind.Target {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.targets[shape]
}

func (c *targetCache) put(shape targetShape, target *bind.Target) {
	const most = 1024
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.targets == nil || len(c.targets) >= most {
		c.targets = map[targetShape]*bind.Target{}
	}
	c.targets[shape] = target
}
