"""A write-up as one HTML file, which holds its own style and pictures."""

from base64 import b64encode
from collections.abc import Sequence
from itertools import groupby

import jinja2

from ldastats._io.writing import PathLike, write_text
from ldastats._render.rich import runs_of
from ldastats._render.table import printable
from ldastats.writeup.document import Document


def _spans(headings: Sequence[str]) -> list[tuple[str, int]]:
    """Each run of the same heading, with its length."""
    return [(heading, len(list(run))) for heading, run in groupby(headings)]


def write(document: Document, path: PathLike) -> None:
    """Write the whole file, or leave an old one as it was."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ldastats.writeup"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        autoescape=True,
    )
    environment.filters |= {
        "runs": runs_of,
        "printable": printable,
        "spans": _spans,
        "base64": lambda content: b64encode(content).decode("ascii"),
    }
    write_text(path, environment.get_template("report.html.j2").render(document=document))
