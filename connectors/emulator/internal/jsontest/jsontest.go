// Package jsontest lets tests call an emulator with raw JSON and look into the replies.
package jsontest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

// Client calls one emulator.
type Client struct {
	*emulator.Emulator
	t      testing.TB
	http   *http.Client
	header map[string]string
}

// Start opens an emulator until the test ends. An instant one is called over TCP; a modelled one
// in memory, so that it can run under testing/synctest.
func Start(t testing.TB, config emulator.Config, authorization string) Client {
	t.Helper()
	emu, err := emulator.New(config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, emu.Close()) })
	transport := emu.Transport()
	if config.Timing != emulator.Modelled {
		_, err = emu.Listen("127.0.0.1:0")
		require.NoError(t, err)
		transport = &http.Transport{}
	}
	return Client{emu, t, &http.Client{Transport: transport}, map[string]string{"Authorization": authorization, "Content-Type": "application/json"}}
}

// With returns a client that also sends the header.
func (c Client) With(name, value string) Client {
	c.header = maps.Clone(c.header)
	c.header[name] = value
	return c
}

// Reply is a whole answer.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

// Get calls a path, which is a format.
func (c Client) Get(path string, args ...any) Reply {
	c.t.Helper()
	return c.Do(http.MethodGet, fmt.Sprintf(path, args...), "")
}

// Post sends a body, which is a format.
func (c Client) Post(path, body string, args ...any) Reply {
	c.t.Helper()
	return c.Do(http.MethodPost, path, body, args...)
}

// Do is Post for any method.
func (c Client) Do(method, path, body string, args ...any) Reply {
	c.t.Helper()
	request, err := http.NewRequest(method, c.URL()+path, strings.NewReader(fmt.Sprintf(body, args...)))
	require.NoError(c.t, err)
	for name, value := range c.header {
		request.Header.Set(name, value)
	}
	response, err := c.http.Do(request)
	require.NoError(c.t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	return Reply{response.StatusCode, response.Header, content}
}

// All returns the values at a path such as "results.*.id" or "data.0": strings as they are, and
// the rest as JSON.
func (r Reply) All(path string) (values []string) {
	var root any
	decoder := json.NewDecoder(bytes.NewReader(r.Body))
	if decoder.UseNumber(); decoder.Decode(&root) != nil {
		return nil
	}
	for _, node := range walk(root, strings.Split(path, ".")) {
		text, isString := node.(string)
		if !isString {
			encoded, _ := json.Marshal(node) // it was decoded from JSON
			text = string(encoded)
		}
		values = append(values, text)
	}
	return values
}

// At is All, joined by commas.
func (r Reply) At(path string) string { return strings.Join(r.All(path), ",") }

func walk(node any, path []string) (found []any) {
	if len(path) == 0 {
		return []any{node}
	}
	switch node := node.(type) {
	case map[string]any:
		if member, ok := node[path[0]]; ok {
			return walk(member, path[1:])
		}
	case []any:
		for i, element := range node {
			if path[0] == "*" || path[0] == strconv.Itoa(i) {
				found = append(found, walk(element, path[1:])...)
			}
		}
	}
	return found
}

// Repeat returns n copies of a format, each given its number from 0, joined by commas.
func Repeat(n int, format string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ",")
}
