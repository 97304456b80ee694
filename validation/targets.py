"""Running an export for real: in three databases, a bare Python, and LibreOffice."""

import json
import pickle
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd

from ldastats import parity
from ldastats.exceptions import InputError
from tests.support import quiet

BARE_PYTHON = """
import json, pickle, runpy, sys
predict = runpy.run_path(sys.argv[1])["predict"]
json.dump([predict(row) for row in pickle.load(sys.stdin.buffer)], sys.stdout)
"""


def records(rows):
    """Each row in Python's own types."""
    plain = rows.astype(object).where(rows.notna(), None).to_dict("records")
    return [
        {
            name: cell.to_pydatetime() if isinstance(cell, pd.Timestamp) else cell
            for name, cell in row.items()
        }
        for row in plain
    ]


def by_predict(results, rows, **rule):
    """What `predict` gives, with nothing for each row that it refuses."""
    try:
        with quiet():
            posteriors = results.predict(rows).add_prefix("posterior_")
            return posteriors.assign(
                predicted=results.predict(rows, "class", **rule).astype(object)
            )
    except InputError:
        if len(rows) == 1:
            names = [f"posterior_{label}" for label in results.classes]
            return pd.DataFrame(np.nan, rows.index, names).assign(predicted=None)
        halves = rows.iloc[: len(rows) // 2], rows.iloc[len(rows) // 2 :]
        return pd.concat([by_predict(results, half, **rule) for half in halves])


def in_database(results, rows, folder, dialect, connection, **rule):
    results.export(folder / "score.sql", dialect=dialect, table="new rows", keep=["row id"], **rule)
    query = (folder / "score.sql").read_bytes().decode()
    return parity.sql_scorer(query, connection, "new rows", "row id")(rows)


def in_python(results, rows, folder, **rule):
    results.export(folder / "score.py", **rule)
    command = [sys.executable, "-I", "-S", "-c", BARE_PYTHON, folder / "score.py"]
    done = subprocess.run(command, input=pickle.dumps(records(rows)), capture_output=True)
    assert not done.returncode, done.stderr.decode()
    return pd.DataFrame(json.loads(done.stdout), rows.index, dtype=object)


def pasted(results, rows, path, **rule):
    """Export a workbook, and paste the rows in. The unused ones are cut, to save time."""
    results.export(path, **rule)
    book = openpyxl.load_workbook(path)
    sheet = book["Calculator"]
    assert len(rows) < sheet.max_row
    for name in ("Calculator", "Working"):
        book[name].delete_rows(len(rows) + 2, 1000)
    for heading in sheet[1]:
        for number, row in enumerate(records(rows) if heading.value in rows else (), 2):
            cell = sheet.cell(number, heading.column, row[heading.value])
            if isinstance(cell.value, str):
                cell.data_type = "s"
    book.save(path)
    return path


def recalculated(paths):
    """The calculator of each workbook, as LibreOffice works it out."""
    folder = paths[0].parent / "recalculated"
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", folder, *paths]
    subprocess.run(command, check=True, capture_output=True)
    books = [openpyxl.load_workbook(folder / path.name, data_only=True) for path in paths]
    tables = [list(book["Calculator"].values) for book in books]
    return [pd.DataFrame(rows, columns=heading, dtype=object) for heading, *rows in tables]


def check_agreement(found, expected, what):
    """The same posteriors to 1e-9, the same classes, and the same rows with neither."""
    found = found.iloc[: len(expected)].map(lambda cell: np.nan if cell in ("", None) else cell)
    posteriors = expected.columns.drop("predicted")
    np.testing.assert_allclose(
        found[posteriors].astype(float), expected[posteriors], 0, 1e-9, err_msg=what
    )
    classes = [
        each["predicted"].astype(object).where(each["predicted"].notna(), None).tolist()
        for each in (found, expected)
    ]
    assert classes[0] == classes[1], what
