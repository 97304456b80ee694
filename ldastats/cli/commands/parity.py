"""`ldastats parity`."""

from argparse import ArgumentParser, Namespace

from ldastats.cli import flags
from ldastats.cli.commands import Command
from ldastats.cli.reports import prepare_folder, save_report


def add_flags(parser: ArgumentParser) -> None:
    """The flags of `parity`."""
    flags.add_report_folder(parser)
    parser.add_argument(
        "--recorded", action="store_true", help="use R's recorded answers, so that no R is needed"
    )


def run(args: Namespace) -> int:
    """Run the built-in cases, and save the report."""
    from ldastats.parity import run_suite

    prepare_folder(args.out)
    return save_report(run_suite(recorded=args.recorded), args.out)


COMMAND = Command(
    purpose="check this installation against MASS on the built-in cases",
    usage="--out DIR [--recorded]",
    examples=("parity --out report/", "parity --out report/ --recorded"),
    add_flags=add_flags,
    run=run,
)
