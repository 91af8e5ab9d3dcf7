package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

func TestMain(m *testing.M) {
	serveAsWorker()
	m.Run()
}

// run fails unless the emulator ends with exactly the records of the load.
func TestEveryClientDoesEveryLoad(t *testing.T) {
	for _, s := range services {
		t.Run(s.provider, func(t *testing.T) {
			t.Parallel()
			var table strings.Builder
			require.NoError(t, run(t.Context(), []string{"-cpu", "-rows", "210", "-providers", s.provider, "-ops", strings.Join(operations, ",")}, &table))
			require.Equal(t, len(operations)*(1+len(s.peers)), strings.Count(table.String(), "| "+s.title+" |"), table.String())
		})
	}
}

func TestModelledRun(t *testing.T) {
	t.Parallel()
	var table strings.Builder
	require.NoError(t, run(t.Context(), []string{"-rows", "210", "-providers", "dynamics365,hubspot", "-speedup", "50"}, &table))
	require.Contains(t, table.String(), "| HubSpot | insert 210 | @hubspot/api-client |")
}

func TestAClientThatSkipsWorkGetsNoFigure(t *testing.T) {
	for _, op := range operations {
		l := load{service: services[0], op: op, rows: 4}
		emu, err := emulator.New(emulator.Config{Provider: l.provider})
		require.NoError(t, err)
		rows, err := l.prepare(emu)
		require.NoError(t, err)
		require.Error(t, l.verify(emu, rows), op)
		require.NoError(t, emu.Close())
	}
}
