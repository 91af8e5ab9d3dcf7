"""Loads accounts.csv with executemany. The PG* variables name the gateway."""

import csv

import psycopg

with open("accounts.csv", encoding="utf-8", newline="") as file:
    rows = list(csv.reader(file))[1:]

with psycopg.connect() as conn:
    conn.cursor().executemany(
        "INSERT INTO account (accountnumber, name, revenue, lastonholdtime)"
        " VALUES (%s, %s, %s, %s)",
        rows,
    )
