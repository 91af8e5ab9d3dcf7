package driver_test

import (
	"database/sql"
	"encoding/json"
	"math"
	"math/big"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/driver"
	"github.com/crmbulk/crmbulk/sqlfront"
)

func TestEachSpellingHasItsTrueMeaning(t *testing.T) {
	const into = " INTO account (accountnumber, name, fax) "
	const values = "VALUES ('old', 'n', 'f'), ('new', 'n', 'f') "
	for text, want := range map[string]struct {
		name, fax string // of the record that exists
		affected  int
	}{
		"UPSERT" + into + values:                                                                                      {"n", "f", 2},
		"UPSERT" + into + "KEY (ACCOUNTNUMBER) " + values:                                                             {"n", "f", 2},
		"INSERT IGNORE" + into + values:                                                                               {"was", "was", 1},
		"INSERT" + into + values + "ON CONFLICT DO NOTHING":                                                           {"was", "was", 1},
		"INSERT" + into + values + "ON CONFLICT (accountnumber) DO NOTHING":                                           {"was", "was", 1},
		"INSERT" + into + values + "ON CONFLICT (accountnumber) DO UPDATE SET name = excluded.name":                   {"n", "was", 2},
		"INSERT" + into + values + "ON CONFLICT (accountnumber) DO UPDATE SET name = excluded.fax, fax = 'again'":     {"f", "again", 2},
		"INSERT" + into + values + "ON CONFLICT (accountnumber) DO UPDATE SET accountnumber = excluded.accountnumber": {"was", "was", 2},
		"INSERT" + into + values + "ON DUPLICATE KEY UPDATE fax = VALUES(fax)":                                        {"was", "f", 2},
		"INSERT" + into + values + "ON DUPLICATE KEY UPDATE fax = NULL":                                               {"was", "", 2},
	} {
		t.Run(text, func(t *testing.T) {
			onDynamics(t, "", func(t *testing.T, o *org) {
				_, err := o.Seed("account", emulator.Record{"accountnumber": "old", "name": "was", "fax": "was"})
				require.NoError(t, err)
				assert.Equal(t, want.affected, o.exec(o.db, text))
				old, created := o.account("old"), o.account("new")
				assert.Equal(t, []string{want.name, want.fax, "n", "f"}, []string{old["name"], old["fax"], created["name"], created["fax"]})
			})
		})
	}
}

func TestUpdateAndDeleteByKey(t *testing.T) {
	onDynamics(t, "", func(t *testing.T, o *org) {
		o.load(4)
		id := o.account("A0")["accountid"]
		assert.Equal(t, 1, o.exec(o.db, "UPDATE account SET name = $2, accountnumber = 'B' WHERE accountid = $1", id, "new"))
		assert.Equal(t, "new", o.account("B")["name"])
		assert.Equal(t, 2, o.exec(o.db, "UPDATE account SET fax = '1' WHERE accountnumber IN ('A1', 'a1', 'A2', 'none')"))
		tx := o.begin()
		assert.Equal(t, 1, o.exec(tx, "DELETE FROM account WHERE accountid IN (?, ?)", id, id))
		require.NoError(t, tx.Commit())
		assert.Equal(t, 3, o.Count("account"))

		_, err := o.db.Exec("DELETE FROM account WHERE accountnumber = ?", "")
		assert.Equal(t, connectors.CodeBlankKey, loadError(t, err).Rows[0].Code)
	})
}

func TestStatementErrorsNameThePlaceAndTheCure(t *testing.T) {
	onDynamics(t, "", func(t *testing.T, o *org) {
		for text, want := range map[string]string{
			"INSERT INTO acount (name) VALUES (?)":                             `^line 1, column 13: .*"account"`,
			"INSERT INTO account (name,\n  telefone1) VALUES (?, ?)":           `^line 2, column 3: .*"telephone1"`,
			"INSERT INTO account (name, createdon) VALUES (?, ?)":              `^line 1, column 28: .*overriddencreatedon`,
			"UPSERT INTO account (name) VALUES (?)":                            `^line 1, column 13: .*accountnumber`,
			"UPSERT INTO account (name) KEY (accountnumber) VALUES (?)":        `^line 1, column 33: .*not among`,
			"INSERT INTO account (name) VALUES (?) RETURNING acountid":         `^line 1, column 49: .*"accountid"`,
			"DELETE FROM account WHERE acountnumber = ?":                       `^line 1, column 27: .*"accountnumber"`,
			"INSERT INTO account (name) VALUES (?) RETURNING ownerid.fullname": `^line 1, column 49: `,
		} {
			_, err := o.db.Prepare(text)
			var place *sqlfront.Error
			if assert.ErrorAs(t, err, &place, text) {
				assert.Regexp(t, want, err.Error())
			}
		}
	})
}

// hundredths is a decimal type that has only database/sql's Decompose.
type hundredths uint8

func (h hundredths) Decompose([]byte) (form byte, negative bool, coefficient []byte, exponent int32) {
	return 0, true, []byte{byte(h)}, -2
}

func TestArguments(t *testing.T) {
	type code string
	onDynamics(t, "", func(t *testing.T, o *org) {
		for _, c := range []struct {
			column string
			arg    any
			want   string
		}{
			{"new_memo", uint64(math.MaxUint64), "18446744073709551615"},
			{"new_memo", new(code("044")), "044"},
			{"new_memo", (*string)(nil), ""},
			{"new_memo", (*decimal.Decimal)(nil), ""},
			{"new_memo", []byte(nil), ""},
			{"new_memo", sql.NullString{}, ""},
			{"new_bigint", big.NewInt(9007199254740993), "9007199254740993"},
			{"new_integer", sql.Null[int8]{V: 7, Valid: true}, "7"},
			{"new_decimal", decimal.RequireFromString("99999999999.0000000001"), "99999999999.0000000001"},
			{"new_decimal", hundredths(125), "-1.25"},
			{"new_decimal", json.Number("15e-1"), "1.5"},
			{"new_decimal", big.NewRat(1, 8), "0.125"},
			{"new_decimal", float32(0.1), "0.1"},
			{"new_money", math.Nextafter(0.3, 1), "0.3"},
			{"new_boolean", true, "true"},
			{"new_choice", "Green", "100000001"},
			{"new_datetime", time.Date(2026, 3, 4, 1, 0, 0, 0, time.FixedZone("", 7200)), "2026-03-03T23:00:00Z"},
		} {
			var id string
			require.NoError(t, o.db.QueryRow("INSERT INTO new_sample ("+c.column+") VALUES (?) RETURNING new_sampleid", c.arg).Scan(&id), "%T", c.arg)
			assert.Equal(t, c.want, o.only("new_sample", "new_sampleid", id)[c.column], "%T", c.arg)
		}
		for _, bad := range []any{math.NaN(), math.Inf(1), struct{}{}, big.NewRat(1, 3)} {
			_, err := o.db.Exec("INSERT INTO new_sample (new_decimal) VALUES (?)", bad)
			assert.Error(t, err, "%v", bad)
		}
	})
}

func TestNamedParameters(t *testing.T) {
	onDynamics(t, "", func(t *testing.T, o *org) {
		const text = "INSERT INTO account (accountnumber, name, fax) VALUES (:number, :name, :number)"
		o.exec(o.db, text, sql.Named("name", "Acme"), sql.Named("number", "A"))
		o.exec(o.db, text, "B", "by position")
		assert.Equal(t, "Acme", o.account("A")["name"])
		assert.Equal(t, "B", o.account("B")["fax"])

		number := sql.Named("number", "C")
		for want, args := range map[string][]any{
			`no argument is named "name"`: {number},
			"no parameter named city":     {number, sql.Named("name", "x"), sql.Named("city", "x")},
			"name all or none":            {number, "x"},
			"two arguments":               {number, number},
			"takes 2 arguments":           {1, 2, 3},
		} {
			_, err := o.db.Exec(text, args...)
			assert.ErrorContains(t, err, want)
		}
	})
}

func TestNativeSession(t *testing.T) {
	onDynamics(t, "Load Option=Bulk Load", func(t *testing.T, o *org) {
		var lines []int64
		s := o.client().NewSession(driver.SessionOptions{OnOutcome: func(o bulkexec.Outcome) { lines = append(lines, o.Line) }})
		defer s.Close()
		s.UpsertBy("Account", "accountnumber")
		parsed, err := s.Parse("INSERT INTO account (accountnumber, revenue) VALUES ($2, $1) RETURNING accountid AS id")
		require.NoError(t, err)
		st, err := s.PrepareParsed(t.Context(), parsed, 42)
		require.NoError(t, err)
		params, columns, err := st.Describe(t.Context())
		require.NoError(t, err)
		assert.Equal(t, []driver.Type{driver.TypeDecimal, driver.TypeText, driver.TypeID}, []driver.Type{params[0].Type, params[1].Type, columns[0].Type})
		assert.Equal(t, "id", columns[0].Name)

		result, err := st.Exec(t.Context(), 1, "A")
		require.NoError(t, err)
		assert.Equal(t, int64(1), result.Counts.Written, "only database/sql buffers outside a transaction")

		require.NoError(t, s.Begin(driver.TxOptions{}))
		result, err = st.Exec(t.Context(), 2, "A")
		require.NoError(t, err)
		assert.True(t, result.Buffered)
		progress, _ := s.Progress()
		assert.Equal(t, int64(1), progress.Accepted)
		_, err = s.Commit(t.Context())
		require.NoError(t, err)
		assert.Equal(t, "2", o.account("A")["revenue"])
		assert.Equal(t, []int64{42, 42}, lines)

		s.UpsertBy("account")
		_, err = s.Exec(t.Context(), parsed.Text, 3, "A")
		assert.Equal(t, int64(1), loadError(t, err).Rejected, "a plain insert again")
		require.NoError(t, s.Close())
		_, err = st.Exec(t.Context(), 4, "A")
		assert.ErrorIs(t, err, driver.ErrClosed)
	})
}

func TestMisspeltSchemaChangesNoRecord(t *testing.T) {
	onDynamics(t, "", func(t *testing.T, o *org) {
		o.exec(o.db, "INSERT INTO sales.account (accountnumber, name) VALUES ('A', 'Acme')")
		for _, text := range []string{"DELETE FROM locl.account", "DELETE FROM locl.account WHERE accountnumber = 'A'", "UPDATE locl.account SET name = name || '!'"} {
			_, err := o.db.Exec(text)
			assert.ErrorContains(t, err, `no database is attached as "locl"`, text)
		}
		assert.Equal(t, "Acme", o.account("A")["name"])
		assert.Equal(t, 1, o.exec(o.db, "DELETE FROM Public.account WHERE accountnumber = 'A'"))
	})
}
