"""Writing a summary for other programs, whole and unrounded: CSV and JSON."""

import csv
import io
import json

import pandas as pd

from ldastats._render.document import Document
from ldastats._render.escape import csv_cell, json_ready


def as_csv(document: Document) -> str:
    """Each table under its title, and then the notes."""
    rows: list[list[object]] = []
    for title, frame in document.frames().items():
        rows += [[title], *_csv_rows(frame), []]
    if document.notes:
        rows += [[line] for line in ("Notes", *document.notes)]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(csv_cell, row) for row in rows)
    return text.getvalue()


def _csv_rows(frame: pd.DataFrame) -> list[list[object]]:
    """The headings and the rows, with a column for each level of the index."""
    index_names = [name or "" for name in frame.index.names]
    rows = [[*index_names, *frame.columns]]
    filled = frame.astype(object).where(frame.notna(), "")
    for label, *cells in filled.itertuples(name=None):
        labels = label if len(index_names) > 1 else [label]
        rows.append([*labels, *cells])
    return rows


def as_json(document: Document) -> str:
    """The title, the facts, each table's `index`, `columns` and `data`, and the notes."""
    record = {
        "title": document.title,
        "facts": document.facts,
        "tables": {table.title: table.frame.to_dict("split") for table in document.tables},
        "notes": document.notes,
        # Apart from the tables, so that each of those is still the arguments of a DataFrame.
        "table_notes": {table.title: table.notes for table in document.tables if table.notes},
    }
    return json.dumps(json_ready(record), allow_nan=False, default=str)
