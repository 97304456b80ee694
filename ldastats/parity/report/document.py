"""A report, and its rendering as HTML, Markdown, JSON and CSV."""

import json
import re
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from ldastats._io.writing import PathLike, replacing
from ldastats._messages import plural
from ldastats._render.escape import csv_cell, json_ready, markdown
from ldastats.parity.engine.comparison import LIMITATION, digits
from ldastats.parity.engine.tolerances import QUANTITIES
from ldastats.parity.report.attention import number


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"


class Report:
    """The outcome of an audit or of the built-in suite.

    Attributes
    ----------
    record : dict
        Everything in the report, as ``report.json`` holds it.
    """

    differences = pd.DataFrame()  # older pickles have none

    def __init__(self, record: dict[str, Any], differences: pd.DataFrame | None = None) -> None:
        self.record = json_ready(record)
        self.differences = pd.DataFrame() if differences is None else differences

    def __bool__(self) -> bool:
        return self.verdict == "PASS"

    @property
    def verdict(self) -> str:
        """One of "PASS", "FAIL" and "INCOMPLETE"."""
        return str(self.record["verdict"])

    def _render(self, name: str, **options: Any) -> str:
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("ldastats.parity.report"),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            **options,
        )
        environment.filters |= {
            "number": number,
            "md": markdown,
            "fenced": _fenced,
            "plural": plural,
        }
        titles = {key: quantity.title for key, quantity in QUANTITIES.items()}
        environment.filters |= {"titled": titles.__getitem__, "digits": digits}
        return environment.get_template(name).render(r=self.record, titles=titles)

    def as_html(self) -> str:
        """A self-contained page."""
        return self._render("report.html.j2", autoescape=True)

    def as_markdown(self) -> str:
        return self._render("report.md.j2")

    def as_json(self) -> str:
        return json.dumps(self.record, allow_nan=False) + "\n"

    def save(self, folder: PathLike) -> None:
        """Write report.html, report.md and report.json. If one fails, no old file is replaced."""
        texts = {"html": self.as_html(), "md": self.as_markdown(), "json": self.as_json()}
        texts = {f"report.{suffix}": text for suffix, text in texts.items()}
        if len(self.differences):
            safe = self.differences.map(csv_cell).rename(columns=csv_cell)
            texts["differences.csv"] = safe.to_csv(index=False, lineterminator="\n")
        Path(folder).mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            for name, text in texts.items():
                stack.enter_context(replacing(Path(folder, name))).write_text(
                    text, encoding="utf-8"
                )

    def __repr__(self) -> str:
        r = self.record
        totals = ", ".join(f"{count:,} {status}" for status, count in r["totals"].items() if count)
        lines = [r["headline"], f"Checks: {totals}."]
        if r["worst"]:
            aside = ", limitations aside" * bool(r["totals"][LIMITATION])
            error = number(r["worst"]["error"])
            lines[-1] += f" Largest error{aside}: {error} ({r['worst']['quantity']})."
        if r["changed_decisions"] is not None:
            lines[-1] += f" Changed decisions: {r['changed_decisions']:,}."
        return "\n".join([*lines, *(f"- {item}" for item in r["attention"][:20])])
