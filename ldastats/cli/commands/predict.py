"""`ldastats predict`."""

from argparse import ArgumentParser, Namespace

from ldastats.cli import flags, output
from ldastats.cli.commands import Command


def add_flags(parser: ArgumentParser) -> None:
    """The flags of `predict`."""
    parser.add_argument(
        "saved", metavar="MODEL", help="from ldastats fit --save, or save() in Python"
    )
    parser.add_argument("file", metavar="FILE", help="rows to score; - is standard input")
    flags.add_scored_row_flags(parser, "posterior, or scores")
    parser.add_argument(
        "--missing",
        choices=("propagate", "marginalize"),
        default="propagate",
        help="a row with a missing value gets no prediction (default), or is scored from the rest",
    )
    parser.add_argument(
        "--prior", nargs="+", metavar="P", help="equal, LABEL=P ..., or numbers in class order"
    )
    parser.add_argument(
        "--dimen", type=flags.whole_number, metavar="N", help="use the first N axes"
    )
    parser.add_argument(
        "--method",
        choices=("plug-in", "predictive", "debiased", "bayes", "unbiased"),
        default="plug-in",
    )
    flags.add_rule_flags(parser)
    parser.add_argument("--positive", metavar="LABEL", help="the class that --threshold is for")
    parser.add_argument(
        "--trusted", action="store_true", help="let the model's formula run code of its own"
    )
    parser.add_argument(
        "--format", choices=output.ROW_FORMATS, help="default: by --out's extension, else csv"
    )
    parser.add_argument("--out", metavar="FILE", help="write here, not to standard output")
    flags.add_file_flags(parser)


def run(args: Namespace) -> int:
    """Score the file's rows, and write them as they come."""
    from ldastats.cli.rows import write_rows
    from ldastats.cli.scoring import predicted_parts

    row_format = output.choose_format(args.format, args.out, output.ROW_FORMATS)
    output.refuse_overwriting([args.saved, args.file], [args.out])
    with output.opened(args.out) as file:
        write_rows(predicted_parts(args, keep_values=row_format == "json"), row_format, file)
    return 0


COMMAND = Command(
    purpose="score rows with a saved model",
    usage="MODEL FILE [options]",
    examples=(
        "predict model.json new.csv --keep id --out scored.csv",
        "predict model.json - --threshold 0.2 < new.csv",
        "predict model.json case.csv --missing marginalize --which posterior,distance,typicality",
    ),
    add_flags=add_flags,
    run=run,
)
