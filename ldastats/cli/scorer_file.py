"""The .sql or .py file that `audit --scorer` runs."""

import sqlite3
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

import pandas as pd

from ldastats.exceptions import InputError
from ldastats.export.sql import USUAL_TABLE, settings_in
from ldastats.parity.deployed import python_scorer, sql_scorer


@contextmanager
def opened(args: Namespace) -> Iterator[Callable[[pd.DataFrame], pd.DataFrame]]:
    """The file as a scorer. An exported query states its own dialect and table."""
    extension = Path(args.scorer).suffix.lower()
    if extension == ".py" and not args.trusted:
        raise InputError(
            f"{args.scorer} is code, and can do anything that you can.", "Pass --trusted."
        )
    if extension == ".py":
        yield python_scorer(args.scorer)
        return
    if extension != ".sql":
        raise InputError(f"--scorer takes a .sql or a .py file, not {args.scorer}.")
    try:
        query = Path(args.scorer).read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{args.scorer} is not UTF-8.", "Save it so.") from None
    stated = settings_in(query)
    dialect = args.dialect or stated.dialect or ("postgres" if args.database else "sqlite")
    table = args.table or stated.table or USUAL_TABLE
    with closing(_connect(dialect, args.database)) as connection:
        yield sql_scorer(query, connection, table, args.id)


def _connect(dialect: str, address: str | None) -> sqlite3.Connection:
    """An embedded database is empty, and its query can reach no file."""
    if (dialect == "postgres") != (address is not None):
        raise InputError(
            "A query for PostgreSQL needs --database, and no other takes it.",
            "Give a server's address, as in --database postgresql://host/name, or change "
            "--dialect.",
        )
    if dialect == "postgres":
        driver = _driver("psycopg")
        try:
            return driver.connect(address)
        except driver.Error as error:
            raise InputError(f"The server of --database refused: {error}") from None
    if dialect == "duckdb":
        return _driver("duckdb").connect(config={"enable_external_access": False})
    connection = sqlite3.connect(":memory:")
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    return connection


def _driver(name: str) -> ModuleType:
    if not find_spec(name):
        raise InputError(f"This database needs {name}.", 'Run pip install ".[sql]".')
    return import_module(name)
