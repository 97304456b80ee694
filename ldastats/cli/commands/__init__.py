"""One module for each command. Each imports what is slow only when it runs, to keep --help fast."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import dataclass

STATUS_OF_VERDICT = {"PASS": 0, "FAIL": 1, "INCOMPLETE": 3}


@dataclass(frozen=True)
class Command:
    """A command's help, its flags, and the function that runs it and gives the exit status."""

    purpose: str
    usage: str
    examples: tuple[str, ...]
    add_flags: Callable[[ArgumentParser], None]
    run: Callable[[Namespace], int]
