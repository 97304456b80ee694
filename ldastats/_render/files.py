"""The formats of a summary, and writing one to a file."""

from collections.abc import Callable
from pathlib import Path

from ldastats._io.writing import PathLike, write_text
from ldastats._messages import listing
from ldastats._render import markup, records, text
from ldastats._render.formats import BINARY_FORMATS, FORMAT_OF_EXTENSION
from ldastats._render.page import Page
from ldastats.exceptions import InputError, Option

_HTML_HEAD = '<!DOCTYPE html>\n<meta charset="utf-8">\n'
_WRITERS: dict[str, Callable[[Page], str]] = {
    "text": text.as_text,
    "html": lambda page: _HTML_HEAD + markup.as_html(page),
    "latex": markup.as_latex,
    "markdown": markup.as_markdown,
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


def file_text(page: Page, kind: str) -> str:
    """The whole content of a text file."""
    if page.digits is not None and kind in ("csv", "json"):
        raise InputError(
            (f"{kind.upper()} holds unrounded numbers, so it takes no ", Option("digits"), "."),
            "Leave it out, or choose another format.",
        )
    return _WRITERS[kind](page).rstrip("\n") + "\n"


def write(page: Page, path: PathLike, kind: str) -> None:
    """Write the whole file, or leave an old one as it was."""
    if kind not in BINARY_FORMATS:
        write_text(path, file_text(page, kind))
    elif kind == "excel":
        from ldastats._render import excel  # each library is slow to import

        excel.write_page(page, path)
    else:
        from ldastats._render import word

        word.write_page(page, path)
