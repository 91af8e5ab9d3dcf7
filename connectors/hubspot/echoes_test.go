package hubspot

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEchoesAreEmptied(t *testing.T) {
	lean := withoutEchoes(nil, []byte(`{"results":[{"id":"1","properties":{"a":"x","b":null}},{"properties":{"a":"}"},"id":"2"}]}`))
	assert.JSONEq(t, `{"results":[{"id":"1","properties":{}},{"properties":{"a":"}"},"id":"2"}]}`, string(lean))
}

func TestNoValueMakesEmptyingEchoesTouchAnythingElse(t *testing.T) {
	type result struct {
		Before     string         `json:"before"`
		Properties map[string]any `json:"properties"`
		After      string         `json:"after"`
	}
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "b", " ", `"`, `\`, "{", "}", `"properties":{`, `"},"after":"forged"`}
	text := func() string {
		var s strings.Builder
		for range random.IntN(3) {
			s.WriteString(pieces[random.IntN(len(pieces))])
		}
		return s.String()
	}
	for range 5000 {
		sent := []result{{text(), map[string]any{text(): text()}, text()}, {text(), map[string]any{"a": text()}, text()}}
		if random.IntN(4) == 0 {
			sent[0].Properties["nested"] = map[string]any{"a": text()}
		}
		body, err := json.Marshal(sent)
		require.NoError(t, err)
		var got []result
		require.NoError(t, json.Unmarshal(withoutEchoes(nil, body), &got), string(body))
		require.Len(t, got, len(sent))
		for i := range got {
			if len(got[i].Properties) == 0 {
				got[i].Properties = sent[i].Properties
			}
		}
		require.Equal(t, sent, got)
	}
}
