package main

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func file(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "tables.json")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// request starts the command, sends it one request, and stops it.
func request(t *testing.T, args []string, method, path, body string) string {
	ctx, stop := context.WithCancel(t.Context())
	output, stdout := io.Pipe()
	status := make(chan int, 1)
	go func() {
		defer stdout.Close()
		status <- run(ctx, args, stdout, t.Output())
	}()
	defer func() {
		stop()
		require.Zero(t, <-status)
	}()
	dsn, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	r, err := http.NewRequest(method, regexp.MustCompile(`;Url=([^;]+)`).FindStringSubmatch(dsn)[1]+"/api/data/v9.2/"+path, strings.NewReader(body))
	require.NoError(t, err)
	r.Header = http.Header{"Authorization": {"Bearer emulator"}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(r)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return string(text)
}

func TestOwnTablesSurviveARestart(t *testing.T) {
	tables := file(t, "\ufeff"+`[
		{"name": "acme_part", "keys": [["acme_code", "acme_binid"]], "columns": [
			{"Name": "acme_code", "type": "Text"}, {"name": "acme_BinId", "type": "lookup", "targets": ["acme_bin"]}]},
		{"name": "acme_bin", "columns": []}]`)
	args := []string{"--provider", "dynamics365", "--data", filepath.Join(t.TempDir(), "org.db")}
	require.Empty(t, request(t, append(args, "--tables", tables), "POST", "acme_parts", `{"acme_code":"K-1"}`))
	require.Contains(t, request(t, args, "GET", "acme_parts?$select=acme_code,_acme_binid_value", ""), `"acme_code":"K-1"`)
	require.Contains(t, request(t, append(args, "--tables", tables), "GET", "EntityDefinitions(LogicalName='acme_part')/Keys", ""), `["acme_code","acme_binid"]`)
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		args    string
		status  int
		message string
	}{
		{"", exitUsage, "--provider must be one of dynamics365"},
		{"--provider dynamics365 --timing slow", exitUsage, "instant or modelled"},
		{"--provider dynamics365 --speedup 5", exitUsage, "needs --timing modelled"},
		{"--provider dynamics365 --listen :0", exitFailed, "loopback"},
		{"--provider dynamics365 --data " + file(t, strings.Repeat("not SQLite", 20)), exitFailed, "not a database"},
		{"--provider dynamics365 --tables " + file(t, `[{"name":"a","colums":[]}]`), exitFailed, `"colums"`},
		{"--provider dynamics365 --tables " + file(t, `[{"name":"a","columns":[{"name":"b","type":"txt"}]}]`), exitFailed, `column "b": type "txt" is none of`},
	} {
		var stderr bytes.Buffer
		require.Equal(t, c.status, run(t.Context(), strings.Fields(c.args), io.Discard, &stderr), c.args)
		require.Contains(t, stderr.String(), c.message)
	}
}
