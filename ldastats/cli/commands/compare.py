"""`ldastats compare`."""

import re
from argparse import ArgumentParser, Namespace

from ldastats.cli import flags, model_flags, output
from ldastats.cli.commands import Command


def _measure_name(word: str) -> str:
    """A measure as Python names it. Here a hyphen may stand for a space, as in log-loss."""
    return re.sub(r"[-_](?=.)", " ", word.lower())


def add_flags(parser: ArgumentParser) -> None:
    """The flags of `compare`."""
    flags.add_data_flags(parser)
    group = parser.add_argument_group("comparison")
    group.add_argument(
        "--measure",
        nargs="+",
        action="extend",
        type=_measure_name,
        metavar="NAME",
        help="such as auc, sensitivity, brier or calibration-slope (default: error)",
    )
    group.add_argument(
        "--positive",
        metavar="CLASS",
        help="the class to set against the rest (default: of two, not the baseline)",
    )
    group.add_argument(
        "--kfold",
        type=flags.whole_number,
        metavar="N",
        help="the number of folds, which are the same for every model (default: 10)",
    )
    flags.add_file_flags(parser)
    flags.add_summary_flags(parser.add_argument_group("output"))
    model_flags.add_flags(parser, several=True)
    parser.set_defaults(chunk_rows=None, stepwise=None)


def run(args: Namespace) -> int:
    """Fit each model to the same rows, and write a table for each measure."""
    from ldastats.cli.comparing import comparison

    summary_format = output.summary_format(args.format, args.out)
    output.refuse_overwriting([args.file], [args.out])
    summary = comparison(args)
    output.write_summary(summary, args.out, summary_format, args.digits)
    return 0


COMMAND = Command(
    purpose="compare several kinds of model on the same rows",
    usage=f"{flags.DATA_USAGE} [options]",
    examples=(
        "compare --example breast_cancer --models lda qda --measure auc",
        "compare loans.csv --response status --measure sensitivity brier --positive default",
    ),
    add_flags=add_flags,
    run=run,
)
