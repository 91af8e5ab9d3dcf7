package tools

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// python is Debian's, which sees its package python3-psycopg.
const python = "/usr/bin/python3"

func loadWithPsycopg(o *org, accounts []Account) error {
	_, err := o.run(o.save(accounts), python, o.here("load.py"))
	return err
}

func TestPsycopgTypesAndErrors(t *testing.T) {
	_, err := newOrg(t).run(".", python, "round_trip.py")
	require.NoError(t, err)
}
