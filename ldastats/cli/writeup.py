"""The flags of `fit` that write the analysis up."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from ldastats.exceptions import InputError

if TYPE_CHECKING:
    from ldastats.models.results import Results
    from ldastats.resampling.permutation import PermutationTest


def add_flags(parser: ArgumentParser) -> None:
    """The flags that ask for a write-up."""
    group = parser.add_argument_group("write-up")
    group.add_argument(
        "--report", metavar="FILE", help="write the analysis up in APA's style: .docx or .html"
    )
    group.add_argument("--title", help="its title")
    group.add_argument(
        "--positive", metavar="CLASS", help="its event (default: of two, not the baseline)"
    )


def check_flags(args: Namespace) -> None:
    """Refuse a file of another kind before the fit, and a flag that would have no effect."""
    from ldastats import writeup

    if args.report is not None:
        writeup.check_path(args.report)
        return
    for name in ("title", "positive"):
        if getattr(args, name) is not None:
            raise InputError(f"--{name} is for a write-up.", "Add --report, or leave it out.")


def write(results: "Results", test: "PermutationTest | None", args: Namespace) -> None:
    """Write the file that --report names."""
    results.report(
        args.report, title=args.title, positive=args.positive, digits=args.digits, permutation=test
    )
