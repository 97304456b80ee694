"""Standard output and standard error: encodings, messages and progress."""

import errno
import io
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ldastats._progress import is_terminal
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
    """One line on standard error, in place of any progress."""
    show_progress("")
    print(f"ldastats: {kind}: {with_flags(message)}", file=sys.stderr)


def show_progress(text: str) -> None:
    """One line of progress on a terminal, and nothing in a pipe or a log."""
    if is_terminal(sys.stderr):
        # Spaces erase the last text: older Windows consoles print escape codes as they are.
        room = shutil.get_terminal_size().columns - 1
        print(text[:room].ljust(room), end="\r", file=sys.stderr, flush=True)


@contextmanager
def progress_line() -> Iterator[None]:
    """A block that may show progress, which is erased at its end."""
    try:
        yield
    finally:
        show_progress("")
