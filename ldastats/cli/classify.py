"""The flags of `fit` that classify the file's rows that have no class."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from ldastats.cli import flags, output
from ldastats.exceptions import InputError

if TYPE_CHECKING:
    from ldastats.cli.scoring import Unlabelled
    from ldastats.models.results import Results


def add_flags(parser: ArgumentParser) -> None:
    """--classify, and the flags of `predict` that go with it."""
    group = parser.add_argument_group("rows with no class")
    group.add_argument(
        "--classify", metavar="OUT", help="classify them, and write them here as csv, tsv or json"
    )
    flags.add_scored_row_flags(group, "posterior,distance,typicality, if the model has them")


def check_flags(args: Namespace) -> None:
    """Refuse flags that would do nothing, before any work is done."""
    if args.classify is None:
        names = ["which", "min_typicality"] + ["keep"] * (args.case_report is None)
        given = [flags.flag_of(name) for name in names if getattr(args, name) is not None]
        if args.missing == "marginalize" and args.case_report is None:
            given.append("--missing marginalize")
        if given:
            raise InputError(
                f"{given[0]} is for the rows that --classify scores.",
                "Add --classify OUT, or leave it out.",
            )
    for name in ("classify", "case_report"):
        if args.example and getattr(args, name):
            problem = f"{flags.flag_of(name)} is for a file, not for --example."
            raise InputError(problem, "Leave it out.")
    if args.classify is None:
        return
    if args.classify == "-" and args.out in (None, "-"):
        raise InputError(
            "The summary and the classified rows cannot share standard output.",
            "Name a file for --classify or for --out.",
        )
    _row_format(args)


def write(results: "Results", unlabelled: "Unlabelled", args: Namespace) -> None:
    """Classify the rows, and write them as they come."""
    from ldastats.cli.rows import write_rows
    from ldastats.cli.scoring import RowOutput, columns_for_a_case, scored_parts

    row_format = _row_format(args)
    scoring = RowOutput(
        which=args.which or columns_for_a_case(results),
        kept=tuple(dict.fromkeys(args.keep or ())),
        keep_values=row_format == "json",
        missing="marginalize" if args.missing == "marginalize" else "propagate",
        min_typicality=args.min_typicality,
        costs=flags.parse_costs(args.cost),
        threshold=flags.threshold_of(args),
        abstain=args.abstain,
    )
    with output.opened(args.classify) as file:
        write_rows(scored_parts(results, unlabelled.file, scoring, unlabelled), row_format, file)


def _row_format(args: Namespace) -> str:
    """The format that the name of OUT promises. --format is the summary's."""
    return output.choose_format(None, args.classify, output.ROW_FORMATS, has_flag=False)
