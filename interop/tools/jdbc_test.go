package tools

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const jdbcJar = "/usr/share/java/postgresql.jar"

func (o *org) java(dir, source, urlOptions string, args ...string) (string, error) {
	url := fmt.Sprintf("jdbc:postgresql://127.0.0.1:%s/crm?%s", o.gatewayPort(), urlOptions)
	return o.run(dir, "java", append([]string{"-cp", jdbcJar, o.here(source), url}, args...)...)
}

func runLoadJava(o *org, accounts []Account, urlOptions string, args ...string) error {
	var text strings.Builder
	for _, a := range accounts {
		fmt.Fprintf(&text, "%s\t%s\t%s\t%s\n", a.Number, a.Name, a.Revenue, a.OnHold.Format(time.RFC3339))
	}
	dir := o.t.TempDir()
	require.NoError(o.t, os.WriteFile(filepath.Join(dir, "accounts.tsv"), []byte(text.String()), 0o600))
	_, err := o.java(dir, "Load.java", urlOptions, args...)
	return err
}

func loadWithJDBC(o *org, accounts []Account) error { return runLoadJava(o, accounts, "") }

func TestJDBCRewritesItsBatch(t *testing.T) {
	o := newOrg(t)
	require.NoError(t, runLoadJava(o, accounts(rowCount), "reWriteBatchedInserts=true"))
	o.holds(accounts(rowCount))
	o.nearNative(nativeRequests(t, "INSERT"))
}

// With auto-commit, JDBC ends a batch after every few hundred rows.
func TestJDBCWithAutoCommit(t *testing.T) {
	o := newOrg(t)
	require.NoError(t, runLoadJava(o, accounts(rowCount), "", "autocommit"))
	o.holds(accounts(rowCount))
	t.Logf("%d write requests", o.Counters().Writes)

	err := runLoadJava(newOrg(t), withBadRow(), "", "autocommit")
	require.ErrorContains(t, err, "TOO_LONG")
	assert.Regexp(t, `Batch entry 5,?000 .*'005001'`, err.Error())
}

func TestJDBCTypesAndCatalogue(t *testing.T) {
	printed, err := newOrg(t).java(".", "Types.java", "")
	require.NoError(t, err)
	assert.Equal(t, strings.Repeat("007|9007199254740993|12345678.0123456789|true|2026-01-31|2026-01-31T23:30:05Z\n", 7)+"0A000 true\nname text\n", printed)
}
