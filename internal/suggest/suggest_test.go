package suggest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/crmbulk/crmbulk/internal/suggest"
)

func TestNearest(t *testing.T) {
	names := []string{"Email", "name", "telephone1", "telephone2", "id"}
	for typed, want := range map[string]string{
		"emial":     "Email",
		"NAEM":      "name",
		"telephone": "telephone1",
		"Founded":   "",
		"x":         "",
		"":          "",
	} {
		got, ok := suggest.Nearest(typed, names)
		assert.Equal(t, want, got, typed)
		assert.Equal(t, want != "", ok, typed)
	}
	assert.Equal(t, `; did you mean "Email"?`, suggest.Hint("emial", names))
	assert.Empty(t, suggest.Hint("Founded", names))
}
