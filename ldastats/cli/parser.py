"""The parser of every command. Nothing slow is imported here, or at the top of a command."""

import argparse
from collections.abc import Iterable, Sequence
from typing import NoReturn

from ldastats import __version__
from ldastats.cli.commands import (
    Command,
    audit,
    compare,
    doctor,
    export,
    fit,
    import_model,
    parity,
    predict,
    record,
    rows,
)

COMMANDS: dict[str, Command] = {
    "fit": fit.COMMAND,
    "predict": predict.COMMAND,
    "compare": compare.COMMAND,
    "audit": audit.COMMAND,
    "import": import_model.COMMAND,
    "export": export.COMMAND,
    "record": record.COMMAND,
    "rows": rows.COMMAND,
    "parity": parity.COMMAND,
    "doctor": doctor.COMMAND,
}

_EXIT_STATUS = "exit status: 0 done or PASS, 1 FAIL, 2 bad input, 3 INCOMPLETE"


class _Parser(argparse.ArgumentParser):
    """A parser whose errors are one line."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"ldastats: error: {message}. See {self.prog} --help.\n")


def build_parser(words: Sequence[str]) -> argparse.ArgumentParser:
    """The parser of these words. Only their own command gets its flags, which import the models."""
    first_examples = [command.examples[0] for command in COMMANDS.values()]
    parser = _Parser(
        prog="ldastats",
        description="Discriminant analysis, with proof that it agrees with R.",
        epilog=f"{_examples(first_examples)}\n{_EXIT_STATUS}",
        allow_abbrev=False,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"ldastats {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, command in COMMANDS.items():
        subparser = subparsers.add_parser(
            name,
            help=command.purpose,
            description=f"{command.purpose[0].upper()}{command.purpose[1:]}.",
            usage=f"ldastats {name} {command.usage}",
            epilog=_examples(command.examples),
            allow_abbrev=False,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        subparser.prog = f"ldastats {name}"
        if name in words[:1]:
            command.add_flags(subparser)
    return parser


def _examples(lines: Iterable[str]) -> str:
    """The examples at the end of a help page."""
    return "examples:\n" + "".join(f"  ldastats {line}\n" for line in lines)
