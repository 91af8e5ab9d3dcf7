// Package shapetest compares an emulator's JSON reply with a real service's
// recorded one: the same keys in the same places, holding the same kinds of value.
package shapetest

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Recorded returns a recorded reply of a service, and skips the test where the recordings are not at hand.
func Recorded(t testing.TB, service, file string) []byte {
	t.Helper()
	shared := os.Getenv("CRMBULK_SHARED")
	if shared == "" {
		t.Skip("set CRMBULK_SHARED to the folder that holds services/recorded")
	}
	body, err := os.ReadFile(filepath.Join(shared, "services", "recorded", service, file))
	require.NoError(t, err)
	return body
}

// Same fails the test for each difference that [Diff] finds.
func Same(t testing.TB, recorded, got []byte, free ...string) {
	t.Helper()
	differences, err := Diff(recorded, got, free...)
	require.NoError(t, err)
	assert.Empty(t, differences, "the reply's shape differs from the recorded one")
}

// Diff lists where got departs from the shape of recorded. The elements of a
// recorded array pool their shapes: a key that all of them have is required, and
// one that none has is an error. Null stands for any kind, on either side.
// Paths in free, written as in "$.results[].properties", are not looked into.
func Diff(recorded, got []byte, free ...string) ([]string, error) {
	var want, have any
	if err := json.Unmarshal(recorded, &want); err != nil {
		return nil, fmt.Errorf("recorded reply: %w", err)
	}
	if err := json.Unmarshal(got, &have); err != nil {
		return nil, fmt.Errorf("reply %.200q: %w", got, err)
	}
	var s shape
	s.learn(want)
	found := map[string]bool{}
	s.check("$", have, free, found)
	return slices.Sorted(maps.Keys(found)), nil
}

// shape sums up every value that the recording holds at one path.
type shape struct {
	values, objects int
	kinds           []string
	keys            map[string]*shape
	element         *shape
}

func (s *shape) learn(v any) {
	s.values++
	if k := kind(v); v != nil && !slices.Contains(s.kinds, k) {
		s.kinds = append(s.kinds, k)
	}
	switch v := v.(type) {
	case map[string]any:
		if s.objects++; s.keys == nil {
			s.keys = map[string]*shape{}
		}
		for key, member := range v {
			if s.keys[key] == nil {
				s.keys[key] = &shape{}
			}
			s.keys[key].learn(member)
		}
	case []any:
		for _, element := range v {
			if s.element == nil {
				s.element = &shape{}
			}
			s.element.learn(element)
		}
	}
}

func (s *shape) check(path string, v any, free []string, found map[string]bool) {
	if s == nil || v == nil || len(s.kinds) == 0 || slices.Contains(free, path) {
		return
	}
	if !slices.Contains(s.kinds, kind(v)) {
		found[fmt.Sprintf("%s is a %s, recorded as %v", path, kind(v), s.kinds)] = true
		return
	}
	switch v := v.(type) {
	case map[string]any:
		for key, member := range s.keys {
			if _, ok := v[key]; !ok && member.values == s.objects && !slices.Contains(free, path+"."+key) {
				found[path+"."+key+" is missing"] = true
			}
		}
		for key, member := range v {
			if s.keys[key] == nil && !slices.Contains(free, path+"."+key) {
				found[path+"."+key+" is not in the recording"] = true
			}
			s.keys[key].check(path+"."+key, member, free, found)
		}
	case []any:
		for _, element := range v {
			s.element.check(path+"[]", element, free, found)
		}
	}
}

func kind(v any) string {
	switch v.(type) {
	case map[string]any:
		return "map"
	case []any:
		return "list"
	case float64:
		return "number"
	}
	return fmt.Sprintf("%T", v)
}
