"""The databases that exports are run in."""

import os
import shutil
import sqlite3
from contextlib import closing

import duckdb
import psycopg
import pytest


@pytest.fixture
def databases():
    """A connection for each dialect."""
    address = os.environ.get("LDASTATS_POSTGRES")
    if not address or not shutil.which("soffice"):
        pytest.skip("needs LibreOffice, and a PostgreSQL server: set LDASTATS_POSTGRES")
    with (
        closing(sqlite3.connect(":memory:")) as sqlite,
        duckdb.connect() as duck,
        psycopg.connect(address) as postgres,
    ):
        yield {"sqlite": sqlite, "duckdb": duck, "postgres": postgres}
