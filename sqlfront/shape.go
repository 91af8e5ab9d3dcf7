package sqlfront

import "sync"

// shape is a write with its values and expressions taken out.
type shape struct {
	op           Op
	table, alias Token
	onConflict   bool
	items        []item
}

// part is a piece of a shape that the grammar parses on its own. It knows
// neither KEY, ON CONFLICT's target nor RETURNING, but it knows their lists.
type part uint8

const (
	mainPart part = iota
	keyPart
	returningPart
)

// item is a name, or else text in the grammar's dialect.
type item struct {
	part part
	sql  string // "" for a name
	tok  Token  // the name, or the token to blame for a syntax error
}

// appendKey appends bytes that identify the shape. No statement holds a NUL.
func (s *shape) appendKey(key []byte) []byte {
	key = append(key, byte(s.op))
	if s.onConflict {
		key = append(key, 1)
	}
	key = append(append(key, s.table.Text...), 0)
	key = append(key, s.alias.Text...)
	for i := range s.items {
		if it := &s.items[i]; it.sql != "" {
			key = append(append(key, 0, byte(it.part), 's'), it.sql...)
		} else {
			key = append(append(key, 0, byte(it.part), 'n'), it.tok.Text...)
		}
	}
	return key
}

// shapeCache maps shapes to their parses. It starts afresh when it is full: a
// load uses a few shapes, and parsing one again is cheap.
type shapeCache struct {
	mu     sync.RWMutex
	writes map[string]*Write
	bytes  int
}

const maxCachedBytes = 1 << 20

var shapes shapeCache

func (c *shapeCache) get(key []byte) *Write {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.writes[string(key)]
}

// put stores w, unless another goroutine was first, and returns the stored parse.
func (c *shapeCache) put(key []byte, w *Write) *Write {
	if len(key) > maxCachedBytes {
		return w
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if first := c.writes[string(key)]; first != nil {
		return first
	}
	if c.bytes += len(key); c.writes == nil || c.bytes > maxCachedBytes {
		c.writes, c.bytes = map[string]*Write{}, len(key)
	}
	c.writes[string(key)] = w
	return w
}
