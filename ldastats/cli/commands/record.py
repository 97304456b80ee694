"""`ldastats record`."""

from argparse import ArgumentParser, Namespace

from ldastats.cli import flags, output, r_flags
from ldastats.cli.commands import Command
from ldastats.exceptions import InputError


def add_flags(parser: ArgumentParser) -> None:
    """The flags of `record`."""
    parser.add_argument("file", metavar="FILE", help="rows that show each column's range")
    parser.add_argument("--out", metavar="REFERENCE.json", required=True, help="the recording")
    parser.add_argument(
        "--include-rows", action="store_true", help="put the file's own rows in the recording too"
    )
    flags.add_list(parser, "--exclude", "columns to leave out, such as ids")
    r_flags.add_r_model_flags(parser, required=True)
    flags.add_file_flags(parser)


def run(args: Namespace) -> int:
    """Have R score generated rows, and write them with its answers."""
    from ldastats._messages import plural
    from ldastats.cli.audit_inputs import with_rows
    from ldastats.cli.input_file import open_file
    from ldastats.parity.options import AuditOptions
    from ldastats.parity.regression import record_r_model

    if args.out == "-":
        raise InputError("A recording is a file to commit.", "Give --out its name.")
    output.refuse_overwriting([args.file, args.r_model], [args.out])
    options = AuditOptions(
        **r_flags.r_model_options(args),  # type: ignore[arg-type]
        include_rows=args.include_rows,
    )
    count = record_r_model(args.out, with_rows(options, open_file(args), args))
    yours = "all" if args.include_rows else "none"
    print(f"{args.out} has R's answers for {plural(count, 'generated row')}, and {yours} of yours.")
    return 0


COMMAND = Command(
    purpose="record an R model's answers, for tests that need no R",
    usage="FILE --r-model FIT.rds --out REFERENCE.json [options]",
    examples=(
        "record data.csv --r-model fit.rds --out reference.json",
        "record data.csv --r-model fit.rds --labels 0=No 1=Yes --threshold 0.2 --out pinned.json",
    ),
    add_flags=add_flags,
    run=run,
)
