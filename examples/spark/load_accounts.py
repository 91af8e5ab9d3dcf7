"""Upserts a CSV file of accounts through crmpg, with Spark's stock JDBC source.

Arguments: the file, and the gateway's JDBC URL. PGPASSWORD holds its password.
"""

import os
import sys

from pyspark.sql import SparkSession

path, url = sys.argv[1:]
spark = SparkSession.builder.appName("load-accounts").getOrCreate()
accounts = spark.read.csv(
    path,
    schema="accountnumber STRING, name STRING,"
    " revenue DECIMAL(19, 4), lastonholdtime TIMESTAMP",
    header=True,
    enforceSchema=False,
    escape='"',
    multiLine=True,
    mode="FAILFAST",
)

# A CRM cannot undo a failed task's rows, so its next attempt must upsert them.
accounts.repartition(4, "accountnumber").write.jdbc(
    url,
    "account",
    mode="append",
    properties={
        "driver": "org.postgresql.Driver",
        "user": "spark",
        "password": os.environ["PGPASSWORD"],
        "options": "-c crmbulk.upsert=account(accountnumber)",
    },
)
