"""Scorers of what is deployed outside Python's tables: a query in its database, or a file."""

import importlib.util
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd

from ldastats.exceptions import InputError, Option
from ldastats.export.sql import USUAL_TABLE, quoted, settings_in
from ldastats.parity.subjects.plain import TextScorer

# Every other id is this large, so a query is found out if it filters by id or reads a real table.
_LARGE_ID = 1_900_000_001
_LARGEST_INTEGER = 2**31
_TEXTS_AND_COMMENTS = re.compile(
    r"""(?<!\w)[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|"[^"]*"|(\$\w*\$).*?\1|--[^\n\r]*|/\*.*?\*/""",
    re.DOTALL,
)
_ONE_SELECT = re.compile(r"[\s(]*(select|with|from)\b[^;]*[;\s]*", re.IGNORECASE)
_SAVEPOINT = "ldastats_audit"
_FRACTIONS = ("floating", "mixed-integer-float", "decimal")
_SQL_TYPES = {
    "boolean": "BOOLEAN",
    "integer": "BIGINT",
    "date": "DATE",
    **dict.fromkeys(("datetime", "datetime64"), "TIMESTAMP"),
    **dict.fromkeys(_FRACTIONS, "DOUBLE PRECISION"),
}
_PANDAS_TYPES = {"BOOLEAN": "boolean", "BIGINT": "Int64", "DOUBLE PRECISION": "Float64"}
_ENGINES = {
    "sqlite3": "SQLite",
    "duckdb": "DuckDB",
    "psycopg": "PostgreSQL",
    "psycopg2": "PostgreSQL",
}


class Cursor(Protocol):
    """The part of a DB-API cursor that is used."""

    @property
    def description(self) -> Sequence[Sequence[object]] | None:
        """The columns of the result."""

    def execute(self, statement: str, /) -> object:
        """Run one statement."""

    def executemany(self, statement: str, rows: list[tuple[object, ...]], /) -> object:
        """Run it for each row."""

    def fetchall(self) -> Sequence[Sequence[object]]:
        """The rows of the result."""

    def close(self) -> None:
        """Let go of it."""


class Connection(Protocol):
    """A DB-API connection."""

    def cursor(self) -> Cursor:
        """A new cursor."""


@dataclass(frozen=True)
class _Database:
    """Where a query runs. The search for constants does not look in here, and so finds no password.

    `types` keeps each column's latest, for a batch in which it is all gaps. `is_whole` says
    which held only whole numbers in the first batch, and so may be integers in the real table.
    """

    connection: Connection
    table: str
    id: str | None
    types: dict[str, str] = field(default_factory=dict)
    is_whole: dict[str, bool] = field(default_factory=dict)


def sql_scorer(
    query: str, connection: Connection, table: str = USUAL_TABLE, id: str | None = None
) -> Callable[[pd.DataFrame], pd.DataFrame]:
    """Make a scorer of a query, so that an audit's whole search runs inside the real database.

    Each call puts its rows in a temporary table that hides any other of that name, runs the query,
    and rolls both back. Your own tables and pending changes stay as they are.

    Parameters
    ----------
    query : str
        One SELECT that reads `table`, with no schema before that name. It gives posteriors or
        classes, in columns such as "posterior_yes" and "predicted".
    connection : DB-API connection
        Of ``sqlite3``, ``duckdb`` or ``psycopg``, or another that has temporary tables.
    table : str
        The name that the query reads.
    id : str, optional
        A column that the query copies. It is filled with small and large numbers, which pair the
        answers with the rows, so a row that the query leaves out has no answer. Without it, they
        pair by order.

    Returns
    -------
    function
        From a DataFrame of rows to the query's answers, for `audit` and `assert_matches`.

    Examples
    --------
    >>> import sqlite3
    >>> import pandas as pd
    >>> from ldastats import parity
    >>> query = "SELECT id, 1 / (1 + exp(-x)) AS posterior_yes FROM applicants"
    >>> scorer = parity.sql_scorer(query, sqlite3.connect(":memory:"), "applicants", id="id")
    >>> scorer(pd.DataFrame({"x": [0.0]}))
       posterior_yes
    0            0.5
    """
    if not isinstance(query, str) or query.lower().endswith(".sql"):
        raise InputError("The query must be its text, not a file's name.", "Read the file first.")
    if not _ONE_SELECT.fullmatch(_TEXTS_AND_COMMENTS.sub(" ", query.lstrip("\ufeff"))):
        raise InputError("The query must be one SELECT, and nothing else.", "Take out the rest.")
    engine = _ENGINES.get(_driver(connection), _driver(connection))
    title = f"a SQL query in {engine}"
    return TextScorer.of(title, query, _score_by_query, query, _Database(connection, table, id))


def _driver(connection: object) -> str:
    packages = [kind.__module__.partition(".")[0].lstrip("_") for kind in type(connection).__mro__]
    return next((name for name in packages if name in _ENGINES), packages[0])


@contextmanager
def _undone(connection: Connection) -> Iterator[Cursor]:
    """A cursor whose work is rolled back, within any transaction that the user has open."""
    cursor = connection.cursor()
    try:
        cursor.execute(f"SAVEPOINT {_SAVEPOINT}")
        endings = [f"ROLLBACK TO SAVEPOINT {_SAVEPOINT}", f"RELEASE SAVEPOINT {_SAVEPOINT}"]
    except (
        Exception
    ):  # each driver has its own: there is no transaction, or there are no savepoints
        cursor.execute("BEGIN")
        endings = ["ROLLBACK"]
    try:
        yield cursor
    finally:
        for statement in endings:
            cursor.execute(statement)
        cursor.close()


def _score_by_query(query: str, database: _Database, rows: pd.DataFrame) -> pd.DataFrame:
    connection, table, id, types = database.connection, database.table, database.id, database.types
    count, is_small = np.divmod(np.arange(len(rows)), 2)
    ids = pd.Index(np.where(is_small, count, _LARGE_ID + count))
    # An exported query says which columns it only copies, and the rows need not have those.
    copied = [name for name in settings_in(query).keep if name not in rows]
    cells = rows.rename(columns=str).assign(**dict.fromkeys([*copied, *filter(None, [id])], ids))
    for name, column in cells.items():
        if isinstance(column.dtype, pd.DatetimeTZDtype):
            cells[name] = column.dt.tz_convert(None)
        contents = pd.api.types.infer_dtype(column.dropna().astype(object))
        if contents in _FRACTIONS:
            numbers = column.dropna().astype(float)
            is_whole = bool(((numbers % 1 == 0) & (numbers.abs() < _LARGEST_INTEGER)).all())
            if database.is_whole.setdefault(name, is_whole) and is_whole:
                contents, cells[name] = "integer", column.astype(float).astype("Int64")
        if contents != "empty" or name not in types:
            types[name] = _SQL_TYPES.get(contents, "TEXT")
    with _undone(connection) as cursor:
        _load(cursor, _driver(connection), table, cells, types)
        cursor.execute(query)
        names = [str(column[0]) for column in cursor.description or ()]
        answers = pd.DataFrame(list(map(tuple, cursor.fetchall())), columns=names, dtype=object)
    if id in names:
        answers = _paired(answers, str(id), ids, table)
    if len(answers) != len(rows):
        raise InputError(
            f"The query gave {len(answers):,} rows for {len(rows):,}.",
            ("Have it copy a column, and name that as ", Option("id"), "."),
        )
    return _typed(answers.drop(columns=copied, errors="ignore")).set_axis(rows.index)


def _load(
    cursor: Cursor, driver: str, table: str, cells: pd.DataFrame, types: Mapping[str, str]
) -> None:
    columns = ", ".join(f"{quoted(name)} {types[name]}" for name in cells)
    cursor.execute(f"CREATE TEMPORARY TABLE {quoted(table)} ({columns})")
    plain = cells.astype(object).where(cells.notna(), None)
    for name in (name for name in cells if types[name] in ("TEXT", "DATE", "TIMESTAMP")):
        plain[name] = pd.Series(
            [None if cell is None else str(cell) for cell in plain[name]], plain.index, object
        )
    if driver == "duckdb":  # which takes a millisecond for each row that is inserted alone
        typed = plain.astype(
            {name: _PANDAS_TYPES.get(types[name], object) for name in cells}
        ).set_axis(range(cells.shape[1]), axis=1)
        cursor.register(_SAVEPOINT, typed)  # type: ignore[attr-defined]
        cursor.execute(f"INSERT INTO temp.{quoted(table)} SELECT * FROM {_SAVEPOINT}")
        return
    uses_percent = "format" in getattr(sys.modules.get(driver), "paramstyle", "qmark")
    target = quoted(table).replace("%", "%%") if uses_percent else quoted(table)
    marks = ", ".join(["%s" if uses_percent else "?"] * cells.shape[1])
    records = [
        tuple(each.item() if isinstance(each, np.generic) else each for each in row)
        for row in plain.to_numpy()
    ]
    cursor.executemany(f"INSERT INTO {target} VALUES ({marks})", records)


def _paired(answers: pd.DataFrame, id: str, ids: pd.Index, table: str) -> pd.DataFrame:
    found = pd.Index(pd.to_numeric(answers[id], errors="coerce"))
    if not found.isin(ids).all() or not found.is_unique:
        raise InputError(
            f"The query's {id!r} has repeats, or values that were not among the rows.",
            f"Have it give one row for each of {table!r}, with no schema before that name.",
            column=id,
        )
    return answers.drop(columns=id).set_axis(found).reindex(ids)


def _typed(answers: pd.DataFrame) -> pd.DataFrame:
    """Numbers as numbers, also where they are decimals or all gaps."""
    for place, (_, column) in enumerate(answers.items()):
        if pd.api.types.infer_dtype(column.dropna()) in ("empty", "integer", *_FRACTIONS):
            answers.isetitem(place, column.astype(float))
    return answers


def python_scorer(path: str) -> Callable[[pd.DataFrame], pd.DataFrame]:
    """Run a file that defines `predict(row: dict) -> dict`, and make a scorer of that."""
    specification = importlib.util.spec_from_loader("ldastats_audited", None, origin=path)
    assert specification is not None
    module = sys.modules[specification.name] = importlib.util.module_from_spec(specification)
    module.__file__ = path
    source = Path(path).read_bytes()
    try:
        exec(compile(source, path, "exec"), vars(module))
        predict = module.predict
    except Exception as error:  # the user's own code can raise anything
        problem = f"{path} raised {type(error).__name__}: {error}."
        raise InputError(problem, "It must define predict(row: dict) -> dict.") from error
    title = f"the Python file {Path(path).name}"
    copied = tuple(getattr(module, "KEPT", ()))
    return TextScorer.of(title, source.decode(errors="replace"), _score_by_row, predict, copied)


def _score_by_row(
    predict: Callable[[dict[str, object]], Mapping[str, object]],
    copied: Sequence[str],
    rows: pd.DataFrame,
) -> pd.DataFrame:
    records = rows.astype(object).where(rows.notna(), None).to_dict("records")
    answers = [predict(dict.fromkeys(copied) | row) or {} for row in records]
    return _typed(pd.DataFrame(answers, rows.index, dtype=object).drop(columns=list(copied)))
