"""Where a command's output goes, and in which format."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from ldastats._io.writing import refuse_overwriting as refuse_overwriting
from ldastats._io.writing import text_output
from ldastats._render.formats import BINARY_FORMATS, FORMAT_OF_EXTENSION, FORMATS
from ldastats.cli.wording import as_flag
from ldastats.exceptions import InputError

if TYPE_CHECKING:
    from ldastats._render.summary import Summary

ROW_FORMATS = ("csv", "tsv", "json")

_FORMAT_OF_EXTENSION = {
    **{extension: kind for extension, kind in FORMAT_OF_EXTENSION.items() if kind != "text"},
    ".tsv": "tsv",
}

# Each promises a format that no command writes. Any other, such as .txt or .log, promises none.
_OTHER_EXTENSIONS = {
    *(".doc", ".odt", ".pdf", ".ppt", ".pptx", ".ps", ".rtf"),
    *(".ods", ".xls", ".xlsb", ".xlsm"),
    *(".arrow", ".avro", ".feather", ".h5", ".hdf5", ".ipc", ".orc", ".parquet", ".pq"),
    *(".db", ".duckdb", ".mat", ".npy", ".npz", ".pickle", ".pkl", ".sqlite"),
    *(".dta", ".rda", ".rdata", ".rds", ".sas7bdat", ".sav", ".xpt", ".zsav"),
    *(".ipynb", ".jsonl", ".ndjson", ".toml", ".xml", ".yaml", ".yml"),
    *(".eps", ".gif", ".jpeg", ".jpg", ".png", ".svg", ".tif", ".tiff"),
    *(".7z", ".bz2", ".gz", ".tar", ".xz", ".zip", ".zst"),
}


def choose_format(
    asked: str | None, path: str | None, formats: Sequence[str], *, has_flag: bool = True
) -> str:
    """The format that --format names, else the one that --out promises, else the first."""
    if asked is not None:
        return asked
    extension = Path(path or "").suffix.lower()
    promised = _FORMAT_OF_EXTENSION.get(extension)
    if promised is not None and promised in formats:
        return promised
    if promised is None and extension not in _OTHER_EXTENSIONS:
        return formats[0]
    possible = [name for name, kind in _FORMAT_OF_EXTENSION.items() if kind in formats]
    other_way = ", or choose with --format" if has_flag else ""
    raise InputError(
        f"This command cannot write a {extension} file.",
        f"End the name in {', '.join(possible)} or .txt{other_way}.",
    )


def summary_format(asked: str | None, path: str | None) -> str:
    """The format of a summary, which must suit where it goes."""
    chosen = choose_format(asked, path, FORMATS)
    if chosen in BINARY_FORMATS and path in (None, "-"):
        raise InputError(f"--format {chosen} needs a file.", "Name one with --out.")
    return chosen


def write_summary(summary: "Summary", path: str | None, kind: str, digits: int | None) -> None:
    """Write a summary in the format `kind`, with its options worded as flags."""
    from ldastats._render import files

    document = summary.worded(as_flag).document.rounded(digits)
    if path is not None and kind in BINARY_FORMATS:
        files.write(document, path, kind)
    else:
        text = files.file_text(document, kind)
        with opened(path) as file:
            file.write(text)


@contextmanager
def opened(path: str | None) -> Iterator[TextIO]:
    """The file that --out names, or standard output."""
    if path is None or path == "-":
        yield sys.stdout
    else:
        with text_output(path) as file:
            yield file
