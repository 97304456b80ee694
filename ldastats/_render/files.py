"""The formats of a summary, and writing one to a file."""

from collections.abc import Callable
from pathlib import Path

from ldastats._io.writing import PathLike, write_text
from ldastats._messages import listing
from ldastats._render import html, latex, markdown, records, text
from ldastats._render.document import Document
from ldastats._render.formats import BINARY_FORMATS, FORMAT_OF_EXTENSION
from ldastats.exceptions import InputError, Option

_WRITERS: dict[str, Callable[[Document], str]] = {
    "text": text.as_text,
    "html": html.as_page,
    "latex": latex.as_latex,
    "markdown": markdown.as_markdown,
    "csv": records.as_csv,
    "json": records.as_json,
}


def format_of(path: PathLike) -> str:
    """The format that a file's extension promises."""
    extension = Path(path).suffix.lower()
    if extension not in FORMAT_OF_EXTENSION:
        raise InputError(
            f"A summary cannot be saved as {Path(path).name!r}.",
            f"End the name in one of {listing(FORMAT_OF_EXTENSION, 20)}.",
        )
    return FORMAT_OF_EXTENSION[extension]


def file_text(document: Document, kind: str) -> str:
    """The whole content of a text file."""
    if document.digits is not None and kind in ("csv", "json"):
        raise InputError(
            (f"{kind.upper()} holds unrounded numbers, so it takes no ", Option("digits"), "."),
            "Leave it out, or choose another format.",
        )
    return _WRITERS[kind](document).rstrip("\n") + "\n"


def write(document: Document, path: PathLike, kind: str) -> None:
    """Write the whole file, or leave an old one as it was."""
    if kind not in BINARY_FORMATS:
        write_text(path, file_text(document, kind))
    elif kind == "excel":
        from ldastats._render import excel  # each library is slow to import

        excel.write(document, path)
    else:
        from ldastats._render import word

        word.write(document, path)
