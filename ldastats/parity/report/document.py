"""A report, and its rendering as HTML, Markdown, JSON and CSV."""

import json
import re
from collections.abc import Mapping
from contextlib import ExitStack
from hashlib import sha256
from pathlib import Path

import pandas as pd

from ldastats._io.writing import PathLike, replacing
from ldastats._messages import plural
from ldastats._render import html, markdown
from ldastats._render.document import Document
from ldastats._render.escape import csv_cell, json_ready
from ldastats.exceptions import InputError
from ldastats.parity.engine.comparison import LIMITATION
from ldastats.parity.report.attention import number
from ldastats.parity.report.cases import Json
from ldastats.parity.report.layout.page import document_of, tally

_DIFFERENCES = "differences.csv"
# A report's files, and how each begins.
FILES = {
    "report.html": rb"<!DOCTYPE html>.*?<title>(PASS|FAIL|INCOMPLETE).*?ldastats \w+ report",
    "report.md": rb"# (PASS|FAIL|INCOMPLETE)[^\n]*\s+ldastats \w+ report",
    "report.json": rb'{\s*"format": "ldastats report"',
    _DIFFERENCES: rb"source,row,(index,)?Python class,R class",
}
_IDENTIFIER_LENGTH = 12
_MOST_ITEMS = 20
_SAID_IF_ANY = {
    "unanswered": "answered by neither side",
    "unsettled": "not compared",
    "unsteady": "changed when scored again",
}


def _on_rows(source: str, counts: Json) -> str:
    parts = [f"{counts['compared']:,} compared"]
    if counts["compared"]:
        parts.append(f"{counts['differing']:,} differing")
    parts += [f"{counts[key]:,} {words}" for key, words in _SAID_IF_ANY.items() if counts.get(key)]
    return f"{plural(counts['total'], f'{source} row')}: {', '.join(parts)}."


def _in_figures(record: Json) -> list[str]:
    """The lines under a printed headline. An audit leads with its rows, if it counted them."""
    unit, counts = tally(record)
    rows = record["cases"][0].get("rows") if record["kind"] == "audit" else None
    sentences = []
    if rows is None:
        totals = [f"{counts[status]:,} {status}" for status in record["totals"] if counts[status]]
        sentences.append(f"{unit}: {', '.join(totals)}.")
    worst = record["worst"]
    if worst and (rows is None or worst["error"] != "inf"):
        aside = ", limitations aside" if counts[LIMITATION] else ""
        sentences.append(f"Largest error{aside}: {number(worst['error'])} ({worst['quantity']}).")
    if record["changed_decisions"] is not None:
        sentences.append(f"Changed decisions: {record['changed_decisions']:,}.")
    lines = [_on_rows(source, each) for source, each in (rows or {}).items()]
    if sentences and any(
        (rows or {}).get(each, {}).get("differing") for each in ("generated", "altered")
    ):
        sentences.insert(0, "Of the given rows alone:")
    return [*lines, " ".join(sentences)] if sentences else lines


def check_folder(folder: PathLike) -> None:
    """Refuse a folder in which a report would replace or remove a file that is no report's."""
    for name, opening in FILES.items():
        path = Path(folder, name)
        if path.is_file() and not re.match(opening, path.read_bytes(), re.DOTALL):
            raise InputError(
                f"{path} is not from an earlier report, and this one would replace it.",
                "Move it, or choose another folder.",
            )


class Report:
    """The outcome of an audit or of the built-in suite. It is true only if it is a PASS.

    Parameters
    ----------
    record : mapping
        The content of a ``report.json``. `audit` and `run_suite` make reports for you.
    differences : DataFrame, optional
        The rows on which the two sides differ.

    Attributes
    ----------
    record : dict
        Everything in the report, as ``report.json`` holds it.
    differences : DataFrame
        Every row on which the sides differ, given or generated, with both sides' answers. Without
        `include_rows`, a given row has only its position and its two classes.

    Notes
    -----
    In R: the nearest is the result of ``all.equal``.

    Examples
    --------
    >>> from ldastats import LDA, datasets, parity
    >>> report = parity.audit(LDA.from_formula("Species ~ .", datasets.load("iris")).fit())
    >>> report.record["kind"], len(report.differences)
    ('audit', 0)
    """

    differences = pd.DataFrame()  # older pickles have none

    def __init__(
        self, record: Mapping[str, object], differences: pd.DataFrame | None = None
    ) -> None:
        self.record: Json = json_ready(record)
        self.differences = pd.DataFrame() if differences is None else differences

    def __bool__(self) -> bool:
        return self.verdict == "PASS"

    @property
    def verdict(self) -> str:
        """One of "PASS", "FAIL" and "INCOMPLETE"."""
        return str(self.record["verdict"])

    def _document(self, *, is_plain: bool) -> Document:
        identifier = sha256(self.as_json().encode()).hexdigest()[:_IDENTIFIER_LENGTH]
        return document_of(self.record, identifier, len(self.differences), is_plain=is_plain)

    def as_html(self) -> str:
        """The report as a self-contained page, which a browser prints to PDF.

        Returns
        -------
        str
            The text of ``report.html``.

        Examples
        --------
        >>> from ldastats import LDA, datasets, parity
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> "<h1>Iris</h1>" in parity.audit(res, title="Iris").as_html()
        True
        """
        return html.as_page(self._document(is_plain=False))

    def as_markdown(self) -> str:
        """The report as Markdown, without its pictures.

        Returns
        -------
        str
            The text of ``report.md``.

        Examples
        --------
        >>> from ldastats import LDA, datasets, parity
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> "## What needs attention" in parity.audit(res).as_markdown()
        True
        """
        return markdown.as_markdown(self._document(is_plain=True))

    def as_json(self) -> str:
        """The `record` as strict JSON, in which infinity is text and a missing number is null.

        Returns
        -------
        str
            The text of ``report.json``. Its SHA-256 starts with the number printed on each page.

        Examples
        --------
        >>> import json
        >>> from ldastats import LDA, datasets, parity
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> json.loads(parity.audit(res).as_json())["format"]
        'ldastats report'
        """
        return json.dumps(self.record, allow_nan=False) + "\n"

    def _differences_as_csv(self) -> str:
        safe = self.differences.map(csv_cell).rename(columns=csv_cell)
        # With this ending, a cell that holds either of its characters is quoted.
        return str(safe.to_csv(index=False, lineterminator="\r\n"))

    def save(self, folder: PathLike) -> None:
        """Write report.html, report.md, report.json and, if any row differs, differences.csv.

        They replace those of an earlier report. A file of one of these names that is no report's
        is an error. If one cannot be written, no old file is replaced.

        Parameters
        ----------
        folder : path
            It is made if need be.

        Examples
        --------
        >>> import os, tempfile
        >>> from ldastats import LDA, datasets, parity
        >>> report = parity.audit(LDA.from_formula("Species ~ .", datasets.load("iris")).fit())
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     report.save(folder)
        ...     sorted(os.listdir(folder))
        ['report.html', 'report.json', 'report.md']
        """
        check_folder(folder)
        texts = {
            "report.html": self.as_html(),
            "report.md": self.as_markdown(),
            "report.json": self.as_json(),
        }
        if len(self.differences):
            texts[_DIFFERENCES] = self._differences_as_csv()
        Path(folder).mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            for name, text in texts.items():
                scratch = stack.enter_context(replacing(Path(folder, name)))
                scratch.write_text(text, encoding="utf-8", newline="")
        if _DIFFERENCES not in texts:
            Path(folder, _DIFFERENCES).unlink(missing_ok=True)

    def __repr__(self) -> str:
        record = self.record
        items = [f"- {item}" for item in record["attention"][:_MOST_ITEMS]]
        return "\n".join([record["headline"], *_in_figures(record), *items])
