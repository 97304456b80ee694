"""`ldastats rows`."""

from argparse import ArgumentParser, Namespace

from ldastats.cli import flags, output, r_flags
from ldastats.cli.commands import Command


def add_flags(parser: ArgumentParser) -> None:
    """The flags of `rows`."""
    parser.add_argument("file", metavar="FILE", help="rows that show each column's range")
    parser.add_argument(
        "--out", metavar="ROWS.csv", required=True, help="the file to write: .csv or .parquet"
    )
    flags.add_list(parser, "--exclude", "columns to leave out, such as ids")
    r_flags.add_r_model_flags(parser, required=True)
    flags.add_file_flags(parser)


def run(args: Namespace) -> int:
    """Write the rows of an audit's search, for another system to score."""
    from ldastats._messages import plural
    from ldastats.cli.audit_inputs import check_search_file, with_rows, write_search_file
    from ldastats.cli.input_file import open_file
    from ldastats.parity.elsewhere import rows_for
    from ldastats.parity.options import AuditOptions

    check_search_file(args.out)
    output.refuse_overwriting([args.file, args.r_model], [args.out])
    options = AuditOptions(**r_flags.r_model_options(args))  # type: ignore[arg-type]
    rows = rows_for(with_rows(options, open_file(args), args))
    write_search_file(rows, args.out)
    print(
        f"{args.out} has {plural(len(rows), 'generated row')}, and none of yours. Score them all, "
        "and audit that file as it is, with --scores."
    )
    return 0


COMMAND = Command(
    purpose="write the rows of an audit's search, to be scored in SAS or a warehouse",
    usage="FILE --r-model FIT.rds --out ROWS.csv [options]",
    examples=(
        "rows data.csv --r-model fit.rds --out rows.csv",
        "rows data.csv --r-model fit.rds --valid age=18:120 home=OWN,RENT --out rows.csv",
    ),
    add_flags=add_flags,
    run=run,
)
