"""Standard output and standard error: encodings and messages."""

import errno
import io
import sys
from contextlib import suppress

from ldastats._progress import print_above_bars
from ldastats.cli.wording import with_flags
from ldastats.exceptions import Note

_NO_ROOM = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)


def prepare_output() -> None:
    """Write UTF-8 to a file or a pipe. A terminal keeps its encoding, and escapes what it lacks."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")


def is_closed_pipe(error: OSError) -> bool:
    """Whether the reader of the output has gone. Windows calls that an invalid argument."""
    if isinstance(error, BrokenPipeError):
        return True
    return sys.platform == "win32" and error.errno == errno.EINVAL and error.filename is None


def failure(error: OSError) -> str:
    """What the system refused, and what to do if it was for want of room."""
    if error.errno not in _NO_ROOM:
        return f"{error.filename}: {error.strerror}." if error.filename else str(error)
    if error.filename:
        return f"{error.filename}: {error.strerror}. Make room, or write it to another disk."
    return (
        f"The output, or a temporary file, could not be written: {error.strerror}. Make room, or "
        "set TMPDIR to a folder that has some."
    )


def abandon_output() -> None:
    """Close a broken standard output now, or Python would complain of it on exit."""
    try:
        sys.stdout.flush()
    except OSError:
        with suppress(OSError):
            sys.stdout.close()


def print_error(message: str) -> None:
    """Say why the command stopped."""
    _print_message("error", message)


class WarningPrinter:
    """Prints each warning once, however many passes over the data give it."""

    def __init__(self) -> None:
        self._printed: set[str] = set()

    def __call__(self, note: Note) -> None:
        if note not in self._printed:
            self._printed.add(note)
            _print_message("warning", note)


def _print_message(kind: str, message: str) -> None:
    """One line on standard error, with any options as flags."""
    print_above_bars(f"ldastats: {kind}: {with_flags(message)}")
