"""The command line: arguments in, library calls out."""

import sys
from collections.abc import Sequence

from ldastats._messages import warnings_sent_to
from ldastats.cli import console
from ldastats.cli.parser import COMMANDS, build_parser
from ldastats.exceptions import LDAStatsError

__all__ = ["main"]

_BAD_INPUT = 2
_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command.

    Parameters
    ----------
    argv : sequence of str, optional
        The words after ``ldastats``. The default is those of this process.

    Returns
    -------
    int
        The exit status: 0 for done or PASS, 1 for FAIL, 2 for bad input and 3 for INCOMPLETE.

    Examples
    --------
    >>> main(["fit", "--example", "iris", "--format", "json"])
    {"title": "Linear Discriminant Analysis...
    0
    """
    words = list(sys.argv[1:] if argv is None else argv)
    args = build_parser(words).parse_args(words)
    args.argv = words
    console.prepare_output()
    try:
        with warnings_sent_to(console.WarningPrinter()):
            status = COMMANDS[args.command].run(args)
        sys.stdout.flush()
        return status
    except LDAStatsError as error:
        console.print_error(error.note)
    except OSError as error:
        console.abandon_output()
        if console.is_closed_pipe(error):  # the reader, such as `head`, has what it wants
            return 0
        console.print_error(console.failure(error))
    except MemoryError:
        console.print_error(
            "There is not enough memory. Try --chunk-rows 100000, or fewer predictors."
        )
    except KeyboardInterrupt:
        return _INTERRUPTED
    return _BAD_INPUT
