package httpapi_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

func TestEveryByteInEveryPlaceStaysText(t *testing.T) {
	for size := 1; size <= 25; size++ {
		for place := range size {
			for c := range 256 {
				s := []byte(strings.Repeat("a", size))
				s[place] = byte(c)
				quoted, got := httpapi.AppendString(nil, string(s)), ""
				if err := json.Unmarshal(quoted, &got); err != nil || !utf8.Valid(quoted) || got != strings.ToValidUTF8(string(s), "\ufffd") {
					require.Failf(t, "not the same text", "%q is written as %s: %v", s, quoted, err)
				}
			}
		}
	}
}

func TestNamesFollowColumnsThatChangePlaces(t *testing.T) {
	a, b := &connectors.Column{Name: "a"}, &connectors.Column{Name: `b"é`}
	var names httpapi.Names
	text := []byte("[")
	for _, row := range [][]*connectors.Column{{a, b}, {a, b}, {b}, {b, a}} {
		text = append(httpapi.AppendComma(text), '{')
		for i, c := range row {
			text = httpapi.AppendString(names.Append(text, i*50, c), c.Name+"\n")
		}
		text = append(text, '}')
	}
	var rows []map[string]string
	require.NoError(t, json.Unmarshal(append(text, ']'), &rows))
	both := map[string]string{"a": "a\n", b.Name: b.Name + "\n"}
	assert.Equal(t, []map[string]string{both, both, {b.Name: b.Name + "\n"}, both}, rows)
}

type walked struct {
	ID   string `json:"id"`
	OK   bool   `json:"ok"`
	More []int  `json:"more"`
}

// walk reads id and ok in place, and decodes the elements that are not ok.
func walk(text string) (all []walked, err error) {
	w := httpapi.NewWalk([]byte(text))
	for at := range w.Elements() {
		var one walked
		for name := range w.Members() {
			switch string(name) {
			case "id":
				one.ID = string(w.Bytes())
			case "ok":
				one.OK, _ = w.Bool()
			}
		}
		if !one.OK {
			w.Decode(at, &one)
		}
		all = append(all, one)
	}
	return all, w.End()
}

func TestAWalkReadsWhatDecodingWould(t *testing.T) {
	const text = ` [ {"skipped": {"id": ["no"]}, "i\u0064" : "a\"\u00e9", "ok": true} ,
		{"ok": null, "more": [1, 2], "id": null}, null ] `
	all, err := walk(text)
	require.NoError(t, err)
	assert.Equal(t, []walked{{ID: `a"é`, OK: true}, {More: []int{1, 2}}, {}}, all)

	for cut := range len(text) - 1 {
		_, err := walk(text[:cut])
		assert.Error(t, err, "cut at %d", cut)
	}
	for _, wrong := range []string{`{}`, `[1]`, `[{"id": 1}]`, `[{"ok": "true"}]`, `[{"ok": {}}]`, `[{"more": "x"}]`, `[] []`, `[{"x": tru}]`} {
		_, err := walk(wrong)
		assert.Error(t, err, wrong)
	}
}
