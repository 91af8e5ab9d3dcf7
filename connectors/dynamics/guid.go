package dynamics

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
)

// lastStamp is the latest id's millisecond, followed by a 16-bit counter.
var lastStamp atomic.Uint64

// newID makes ids that rise in SQL Server's order, so that inserts append to
// the table's index. That order goes by the last group first, then the fourth.
func newID() string {
	var stamp uint64
	for {
		last := lastStamp.Load()
		// Reading the clock would take half the time, and only orders the ids of different runs.
		if stamp = last + 1; stamp%64 == 0 || last == 0 {
			stamp = max(stamp, uint64(time.Now().UnixMilli())<<16)
		}
		if lastStamp.CompareAndSwap(last, stamp) {
			break
		}
	}
	var id uuid.UUID
	binary.BigEndian.PutUint64(id[:8], rand.Uint64())
	binary.BigEndian.PutUint64(id[8:], stamp<<48|stamp>>16)
	return id.String()
}

// normalizeGUID takes a GUID in either case, with or without braces and hyphens.
func normalizeGUID(s string) (string, error) {
	if isGUID(s) {
		return s, nil
	}
	s = strings.TrimSpace(s)
	if strings.HasPrefix(s, "{") && strings.HasSuffix(s, "}") {
		s = s[1 : len(s)-1]
	}
	id, err := uuid.Parse(s)
	// The parser does not look at what surrounds a GUID of 38 characters.
	if err != nil || len(s) == 38 {
		return "", errors.New("not a GUID such as 6f1c2a9e-03b4-4d57-9a10-5c8e7d2b4f61")
	}
	return id.String(), nil
}

// isGUID reports whether s is a GUID in its normal spelling.
func isGUID(s string) bool {
	if len(s) != 36 {
		return false
	}
	for i := range len(s) {
		if i == 8 || i == 13 || i == 18 || i == 23 {
			if s[i] != '-' {
				return false
			}
		} else if c := s[i]; (c < '0' || c > '9') && (c < 'a' || c > 'f') {
			return false
		}
	}
	return true
}
