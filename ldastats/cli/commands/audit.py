"""`ldastats audit`."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ldastats.cli import flags
from ldastats.cli.commands import Command
from ldastats.cli.console import progress_line, show_progress
from ldastats.cli.reports import prepare_folder, save_report


def add_flags(parser: ArgumentParser) -> None:
    """The flags of `audit`."""
    flags.add_data_flags(parser)
    flags.add_model_flags(parser, ("lda", "qda"))
    flags.add_file_flags(parser)
    parser.set_defaults(chunk_rows=0, kfold=None, stepwise=None)
    group = parser.add_argument_group("audit")
    flags.add_report_folder(group)
    group.add_argument(
        "--r-model", metavar="FIT.rds", help="compare with this saved model, from someone you trust"
    )
    group.add_argument(
        "--contrasts",
        nargs="+",
        metavar="COL=NAME",
        help="the saved model's, such as f=contr.sum, if an error asks",
    )
    group.add_argument(
        "--no-rows", action="store_true", help="leave all row data out of the report"
    )
    group.add_argument(
        "--timeout", type=float, default=600, metavar="SECONDS", help="allowed to R (default: 600)"
    )


def run(args: Namespace) -> int:
    """Fit the model, compare it with R, and save the report."""
    from ldastats import parity
    from ldastats.cli.fitting import fit_model

    prepare_folder(args.out, inputs=[args.file, args.r_model])
    contrasts = {}
    for word in args.contrasts or ():
        column, _, contrast = word.rpartition("=")
        contrasts[column] = contrast
    with progress_line():
        results = fit_model(args).results
        show_progress("Comparing with R")
        report = parity.audit(
            results,
            r_model=args.r_model,
            contrasts=contrasts,
            include_rows=not args.no_rows,
            timeout=args.timeout,
        )
    report.record["rerun"] = _command_without_folders(args)
    return save_report(report, args.out)


def _command_without_folders(args: Namespace) -> str:
    """The command as a report gives it. A report is passed on, so it names no one's folders."""
    short_names = {path: Path(path).name for path in (args.file, args.r_model) if path}
    short_names[args.out] = "DIR"
    words = ["ldastats"]
    for word in args.argv:
        flag, sign, value = word.partition("=") if word.startswith("--") else ("", "", word)
        words.append(flag + sign + short_names.get(value, value))
    return shlex.join(words)


COMMAND = Command(
    purpose="fit a model and compare it with MASS in R",
    usage=f"{flags.DATA_USAGE} --out DIR [options]",
    examples=(
        "audit data.csv --response Class --out audit/",
        'audit data.csv --formula "y ~ x + f" --r-model fit.rds --out audit/',
    ),
    add_flags=add_flags,
    run=run,
)
