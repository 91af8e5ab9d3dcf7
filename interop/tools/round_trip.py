"""Checks psycopg's types, COPY and exceptions. The PG* variables name the gateway."""

import datetime
import decimal
import unittest

import psycopg

COLUMNS = "new_name, new_bigint, new_decimal, new_boolean, new_date, new_datetime"
ROW = (
    "007\t\\N",
    2**53 + 1,
    decimal.Decimal("12345678.0123456789"),
    True,
    datetime.date(2026, 1, 31),
    datetime.datetime(2026, 1, 31, 23, 30, 5, tzinfo=datetime.UTC),
)
check = unittest.TestCase()

with psycopg.connect() as conn:
    for mark in ("%t", "%b"):
        marks = ", ".join([mark] * len(ROW))
        conn.execute(f"INSERT INTO new_sample ({COLUMNS}) VALUES ({marks})", ROW)
    with conn.cursor().copy(f"COPY new_sample ({COLUMNS}) FROM STDIN") as copy:
        copy.write_row(ROW)
    conn.commit()
    for binary in (False, True):
        rows = conn.execute(f"SELECT {COLUMNS} FROM new_sample", binary=binary)
        check.assertEqual(rows.fetchall(), [ROW] * 3)
    check.assertEqual(conn.execute("SELECT 1").fetchone(), (1,))

    with check.assertRaises(psycopg.errors.UndefinedTable):
        conn.execute("SELECT * FROM acount")
    with check.assertRaises(psycopg.errors.InFailedSqlTransaction):
        conn.execute("SELECT 1")
    conn.rollback()

    conn.autocommit = True
    with check.assertRaisesRegex(psycopg.errors.UniqueViolation, "row 3 rejected"):
        conn.cursor().executemany(
            "INSERT INTO account (accountnumber) VALUES (%s)",
            [("A",), ("B",), ("A",), ("C",)],
        )
    check.assertEqual(conn.execute("SELECT count(*) FROM account").fetchone(), (3,))
