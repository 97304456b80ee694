"""The command line: arguments in, library calls out."""

import os
import sys
import warnings
from collections.abc import Sequence

from ldastats.cli.arguments import build_parser, in_flags
from ldastats.exceptions import LDAStatsError

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0 done or PASS, 1 FAIL, 2 bad input, 3 INCOMPLETE."""
    argv = list(sys.argv[1:] if argv is None else argv)
    args = build_parser().parse_args(argv)
    args.argv = argv
    try:
        # Imported only now: pandas and statsmodels would keep --help waiting.
        from ldastats.cli import commands

        with warnings.catch_warnings():
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = lambda message, *_, **__: _say("warning", str(message))
            status: int = getattr(commands, args.command)(args)
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # the reader, such as `head`, has what it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except LDAStatsError as error:
        _say("error", str(error))
    except OSError as error:
        _say("error", f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except UnicodeEncodeError:
        _say(
            "error", "This terminal cannot show some of the names: use --out, or set PYTHONUTF8=1."
        )
    except MemoryError:
        _say("error", "There is not enough memory: try --chunk-rows 100000, or fewer predictors.")
    except KeyboardInterrupt:
        return 130
    return 2


def _say(kind: str, message: str) -> None:
    print(f"ldastats: {kind}: {in_flags(message)}", file=sys.stderr)
