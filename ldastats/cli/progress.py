"""One line of progress on a terminal, and nothing in a pipe or a log."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    def show(text: str) -> None:
        if sys.stderr.isatty():
            room = shutil.get_terminal_size().columns - 1
            print(f"\x1b[K{text[:room]}\r", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        show("")
