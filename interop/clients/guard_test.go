package clients

import (
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/interop/internal/loopback"
)

// The forbidden host is a server of the test's own on a second loopback address, so that a broken
// guard still reaches nobody else.
func TestGuardsStopOtherHosts(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.2:0")
	if err != nil {
		t.Skipf("this system has no second loopback address: %v", err)
	}
	var reached atomic.Bool
	other := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) })}}
	other.Start()
	defer other.Close()

	for _, script := range []string{
		`fetch(process.env.URL).catch(() => {})`,
		`require("http").get(process.env.URL).on("error", () => {})`,
		`require("https").get(process.env.URL.replace("http", "https")).on("error", () => {})`,
		`require("dns").promises.lookup("127.0.0.2")`,
	} {
		output, err := node(t, []string{"URL=" + other.URL}, "--eval", script)
		require.Error(t, err, script)
		assert.Equal(t, "guard: refused 127.0.0.2\n", output, script)
	}

	_, err = (&http.Client{Transport: loopback.Transport(func(string) {})}).Get(other.URL)
	require.ErrorContains(t, err, "guard: refused")
	assert.False(t, reached.Load())
}
