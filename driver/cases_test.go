package driver_test

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/connectors/emulator"
)

// These inputs have broken other loaders.

func TestBadDateBetweenGoodRows(t *testing.T) {
	onDynamics(t, "", func(t *testing.T, o *org) {
		_, err := o.db.Exec("INSERT INTO contact (lastname, birthdate) VALUES ('1', '2026-02-28'), ('2', '2026-02-30'), ('3', '2026-03-01')")
		assert.Equal(t, "birthdate", loadError(t, err).Rows[0].Column)
		require.Len(t, o.outcomes, 3)
		for _, outcome := range o.outcomes {
			if assert.Equal(t, outcome.Row == 2, outcome.Status == bulkexec.Rejected); outcome.Row != 2 {
				assert.Equal(t, o.only("contact", "lastname", fmt.Sprint(outcome.Row))["contactid"], outcome.ID)
			}
		}
	})
}

// size is the number of rows of a case: as reported if CRMBULK_FULL_SIZE is set.
func size(quick, reported int) int {
	if os.Getenv("CRMBULK_FULL_SIZE") != "" {
		return reported
	}
	return quick
}

func TestFiftyBadUpdatesAreAllListed(t *testing.T) {
	onDynamics(t, "", func(t *testing.T, o *org) {
		n := size(1000, 100_000)
		ids, err := o.Seed("account", slices.Repeat([]emulator.Record{{"name": "old"}}, n)...)
		require.NoError(t, err)
		o.Validate("account", func(r emulator.Record) error {
			if r["name"] == "bad" {
				return errors.New("a plug-in says no")
			}
			return nil
		})
		tx := o.begin()
		var bad, listed []int64
		for i, id := range ids {
			name := "new"
			if i%(n/50) == 7 {
				name, bad = "bad", append(bad, int64(i+1))
			}
			o.exec(tx, "UPDATE account SET name = ? WHERE accountid = ?", name, id)
		}
		for _, row := range loadError(t, tx.Commit()).Rows {
			listed = append(listed, row.Row)
		}
		assert.Equal(t, bad, listed)
		assert.Len(t, o.Find("account", "name", "new"), n-50)
	})
}

func TestTimeOutsShrinkChunksAndDuplicateNothing(t *testing.T) {
	onDynamics(t, "Timeout=10", func(t *testing.T, o *org) {
		o.Inject(emulator.Fault{Kind: emulator.Slow, Delay: 20 * time.Second, Match: func(r emulator.Request) bool { return r.Kind == emulator.Write && r.Rows > 50 }})
		n := size(1500, 30_000)
		tx := o.begin()
		for range n {
			o.exec(tx, "INSERT INTO account (name) VALUES ('the same')")
		}
		require.NoError(t, tx.Commit())
		time.Sleep(time.Hour)
		assert.Equal(t, n, o.Count("account"))
		sizes := o.WriteSizes()
		assert.Equal(t, 100, sizes[0])
		assert.LessOrEqual(t, sizes[len(sizes)-1], 50)
	})
}

// misreported commits the first bulk insert, and answers it with an SQL time-out.
type misreported struct {
	http.RoundTripper
	struck atomic.Bool
}

func (m *misreported) RoundTrip(r *http.Request) (*http.Response, error) {
	reply, err := m.RoundTripper.RoundTrip(r)
	if err == nil && strings.HasSuffix(r.URL.Path, "CreateMultiple") && !m.struck.Swap(true) {
		err = reply.Body.Close()
		reply.StatusCode = http.StatusInternalServerError
		reply.Body = io.NopCloser(strings.NewReader(`{"error":{"code":"0x80044151","message":"SQL timeout expired."}}`))
	}
	return reply, err
}

func TestInsertThatCommitsDespiteAnErrorIsWritten(t *testing.T) {
	onDynamics(t, "", func(t *testing.T, o *org) {
		o.exec(o.db, insertAccount, "taken", "Acme")
		cfg := o.config("Batch Chunk Size=100")
		cfg.Transport = &misreported{RoundTripper: cfg.Transport}
		assert.Equal(t, 8, o.exec(o.open(cfg), accountRows(8, "Acme")))

		cfg.Transport = &misreported{RoundTripper: o.Transport()}
		_, err := o.open(cfg).Exec("INSERT INTO account (accountnumber) VALUES ('taken'), ('free')")
		assert.ErrorContains(t, loadError(t, err), "1 written, 1 rejected")
		assert.Equal(t, 10, o.Count("account"))
	})
}

func TestDateKeepsItsDay(t *testing.T) {
	onDynamics(t, "Time Zone=+09:00;Date Order=DMY", func(t *testing.T, o *org) {
		tokyo := time.FixedZone("Tokyo", 9*3600)
		o.exec(o.db, "INSERT INTO contact (birthdate) VALUES ('2022-03-25T09:00:00'), ('25/03/2022'), (?)", time.Date(2022, 3, 25, 1, 0, 0, 0, tokyo))
		assert.Len(t, o.Find("contact", "birthdate", "2022-03-25"), 3)
	})
}

func TestNullClearsAndDefaultKeepsByEveryMethod(t *testing.T) {
	for _, method := range []string{"single", "batch", "multiple"} {
		onDynamics(t, "Batch Chunk Size=100;Bulk Method="+method, func(t *testing.T, o *org) {
			o.exec(o.db, accountRows(2, "was"))
			o.exec(o.db, "UPSERT INTO account (accountnumber, name, fax) VALUES ('A0', NULL, '1'), ('A1', DEFAULT, '1')")
			assert.Equal(t, []string{"", "was"}, []string{o.account("A0")["name"], o.account("A1")["name"]}, method)
		})
	}
}

func TestOnlyTheNamedParentsAreFetched(t *testing.T) {
	onDynamics(t, "", func(t *testing.T, o *org) {
		o.load(100)
		o.ResetCounters()
		tx := o.begin()
		for i := range 8 {
			o.exec(tx, "INSERT INTO contact (lastname, account:parentcustomerid.accountnumber) VALUES ('x', ?)", fmt.Sprint("A", i))
		}
		require.NoError(t, tx.Commit())
		assert.Equal(t, 8, o.Count("contact"))
		reads := slices.DeleteFunc(o.Log(), func(r emulator.Request) bool { return r.Kind != emulator.Read })
		require.Len(t, reads, 1)
		assert.Equal(t, 8, reads[0].Rows)
	})
}

func TestUpsertByAwkwardKeysTwice(t *testing.T) {
	onDynamics(t, "", func(t *testing.T, o *org) {
		keys := []string{"plain", "abc/def", "o'neil & co", "50%+x?#"}
		for _, name := range []string{"first", "second"} {
			for _, key := range keys {
				o.exec(o.db, "UPSERT INTO account (accountnumber, name) VALUES (?, ?)", key, name)
				assert.Equal(t, name, o.account(key)["name"])
			}
		}
	})
}

func TestCustomLookupIsCleared(t *testing.T) {
	onDynamics(t, "", func(t *testing.T, o *org) {
		o.exec(o.db, "INSERT INTO new_region (new_name) VALUES ('North')")
		rows := o.query("INSERT INTO new_sample (new_name, new_regionid.new_name) VALUES ('s', 'North') RETURNING new_sampleid, new_regionid")
		require.NotNil(t, rows[0][1])
		assert.Equal(t, [][]any{{nil}}, o.query("UPDATE new_sample SET new_regionid = NULL WHERE new_sampleid = ? RETURNING new_regionid", rows[0][0]))
	})
}

func TestInactiveContactEndsInactive(t *testing.T) {
	onDynamics(t, "", func(t *testing.T, o *org) {
		o.exec(o.db, "INSERT INTO contact (lastname, statecode) VALUES ('Gone', 'Inactive')")
		assert.Equal(t, "1", o.only("contact", "lastname", "Gone")["statecode"])
	})
}

func TestRealCompanies(t *testing.T) {
	shared := os.Getenv("CRMBULK_SHARED")
	if shared == "" {
		t.Skip("set CRMBULK_SHARED to the folder that holds data/sp500.csv")
	}
	data, err := os.ReadFile(filepath.Join(shared, "data", "sp500.csv"))
	require.NoError(t, err)
	records, err := csv.NewReader(strings.NewReader(string(data))).ReadAll()
	require.NoError(t, err)
	type company struct{ Symbol, Name, Industry string }
	var companies []company
	for _, r := range records[1:] {
		companies = append(companies, company{r[0], r[1], r[3]})
	}
	const text = "UPSERT INTO account (accountnumber, name, address1_county) KEY (accountnumber) VALUES (:symbol, :name, :industry)"

	onDynamics(t, "", func(t *testing.T, o *org) {
		check := func(err error) {
			failed := loadError(t, err)
			assert.Equal(t, []int64{499, 4}, []int64{failed.Written, failed.Rejected})
			for _, row := range failed.Rows {
				assert.Regexp(t, "^address1_county: .* holds 50", row.Reason())
			}
			assert.Equal(t, 499, o.Count("account"))
			assert.Equal(t, "Estée Lauder Companies (The)", o.account("EL")["name"])
		}
		tx := o.begin()
		stmt, err := tx.Prepare(text)
		require.NoError(t, err)
		for _, c := range companies {
			_, err := stmt.Exec(c.Symbol, c.Name, c.Industry)
			require.NoError(t, err)
		}
		check(tx.Commit())

		db := sqlx.NewDb(o.db, "crmbulk")
		txx := db.MustBegin()
		for _, c := range companies {
			_, err := txx.NamedExec(text, c)
			require.NoError(t, err)
		}
		check(txx.Commit())
		_, err = db.NamedExec(text, companies)
		check(err)
	})
}
