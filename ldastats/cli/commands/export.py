"""`ldastats export`."""

from argparse import ArgumentParser, Namespace

from ldastats.cli import flags, output
from ldastats.cli.commands import Command


def add_flags(parser: ArgumentParser) -> None:
    """The flags of `export`."""
    parser.add_argument(
        "saved", metavar="MODEL", help="from ldastats fit --save, or ldastats import"
    )
    parser.add_argument("--out", metavar="FILE", required=True, help="a .sql, .py or .xlsx file")
    flags.add_query_flags(parser, "default: sqlite", "default: scoring_rows")
    flags.add_list(parser, "--keep", "input columns to copy, such as an id")
    flags.add_rule_flags(parser.add_argument_group("the production rule"))
    parser.add_argument("--positive", metavar="LABEL", help="the class that --threshold is for")


def run(args: Namespace) -> int:
    """Write the model out."""
    from ldastats.inference.decisions import named_threshold
    from ldastats.models import load

    output.refuse_overwriting([args.saved], [args.out])
    load(args.saved).export(
        args.out,
        dialect=args.dialect,
        table=args.table,
        keep=args.keep or (),
        threshold=named_threshold(flags.parse_threshold(args.threshold), args.positive),
        costs=flags.parse_costs(args.cost),
        abstain=args.abstain,
    )
    print(f"Wrote {args.out}.")
    return 0


COMMAND = Command(
    purpose="write a saved model as SQL, Python or a workbook",
    usage="MODEL --out FILE [options]",
    examples=(
        "export model.json --out score.sql --dialect postgres --table applicants --keep id",
        "export model.json --out score.py --threshold default=0.2",
        "export model.json --out score.xlsx",
    ),
    add_flags=add_flags,
    run=run,
)
