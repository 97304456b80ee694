"""`ldastats audit`."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from ldastats.cli import flags, model_flags, r_flags
from ldastats.cli.commands import Command
from ldastats.cli.reports import prepare_folder, save_report
from ldastats.cli.wording import as_flag
from ldastats.exceptions import InputError

if TYPE_CHECKING:
    from ldastats.parity.options import AuditOptions
    from ldastats.parity.subjects import Scorer

_OF_A_FIT = (
    *("example", "predictors", "formula", "categorical", "not_na", "weights", "missing"),
    *("model", "prior", "seed", "groups", "no_weights", "no_check_totals"),
)
_INPUT_FILES = ("file", "saved", "scores", "scorer", "r_model", "recording")


def add_flags(parser: ArgumentParser) -> None:
    """The flags of `audit`."""
    flags.add_data_flags(parser, required=False)
    group = parser.add_argument_group("what is audited (default: a model fitted to FILE)")
    subject = group.add_mutually_exclusive_group()
    subject.add_argument("--saved", metavar="MODEL", help="a saved model, on the rows of FILE")
    subject.add_argument(
        "--scores", metavar="SCORES", help="a file of posteriors or classes for the rows of FILE"
    )
    subject.add_argument(
        "--scorer", metavar="CODE", help="a .sql query, or with --trusted a .py file, to be run"
    )
    group.add_argument(
        "--id", metavar="COL", help="pairs FILE's rows with the scores (default: their order)"
    )
    flags.add_query_flags(group, "default: the export's, else sqlite", "default: the export's")
    group.add_argument("--database", metavar="URL", help="the PostgreSQL server to run it on")
    r_flags.add_r_model_flags(parser, required=False)
    group = parser.add_argument_group("audit")
    flags.add_report_folder(group)
    group.add_argument(
        "--recording", metavar="REFERENCE.json", help="compare with this, in place of live R"
    )
    group.add_argument(
        "--no-probe", action="store_true", help="do not search for a difference on generated rows"
    )
    flags.add_list(group, "--tolerances", "other limits, such as posterior=1e-6", "NAME=LIMIT")
    group.add_argument("--title", help="the model's name, for the top of the report")
    group.add_argument(
        "--notes", action="append", metavar="TEXT", help="a remark for the report; may be repeated"
    )
    rows = group.add_mutually_exclusive_group()
    rows.add_argument(
        "--include-rows", action="store_true", help="put the values of FILE's rows in the report"
    )
    rows.add_argument(
        "--no-rows", action="store_true", help="name those rows only by position (the default)"
    )
    flags.add_file_flags(parser)
    model_flags.add_flags(parser)
    # With no default, it shows whether --model or --missing was typed where nothing is fitted.
    parser.set_defaults(chunk_rows=0, stepwise=None, model=None, missing=None)


def run(args: Namespace) -> int:
    """Compare a fit, a saved model or some scores with R, and save the report."""
    from ldastats.parity.auditing import run_audit

    _check_flags(args)
    options = _options(args)
    prepare_folder(args.out, inputs=[getattr(args, name) for name in _INPUT_FILES])
    if args.scorer:
        from ldastats.cli import scorer_file
        from ldastats.cli.audit_inputs import with_rows
        from ldastats.cli.input_file import open_file

        with scorer_file.opened(args) as scorer:
            options = with_rows(options, open_file(args), args)
            return save_report(run_audit(scorer, options), args.out)
    subject, options = _subject(args, options)
    return save_report(run_audit(subject, options), args.out)


def _check_flags(args: Namespace) -> None:
    """Refuse a flag that would have no effect, and ask for one that is needed."""
    is_query = str(args.scorer).lower().endswith(".sql")
    for name in ("dialect", "table", "database"):
        if getattr(args, name) is not None and not is_query:
            raise InputError(f"--{name} is for a .sql file of --scorer.", "Leave it out.")
    if args.id and not (args.scores or is_query):
        raise InputError("--id pairs the rows with --scores.", "Give that too, or leave it out.")
    if args.trusted and not (args.saved or args.scorer or args.r_model):
        raise InputError("--trusted is for --saved or --r-model.", "Give one, or leave it out.")
    if (args.scores or args.scorer) and not (args.r_model or args.recording):
        what = "a file of scores" if args.scores else "a scorer"
        raise InputError(f"R cannot fit {what} again.", "Name its model with --r-model.")
    if not (args.file or args.example or (args.saved and args.recording)):
        raise InputError("An audit needs rows.", "Name a FILE, or an --example to fit.")
    typed = [name for name in _OF_A_FIT if getattr(args, name) is not None]
    typed += model_flags.given(args)
    given = [name for name in ("saved", "scores", "scorer") if getattr(args, name)]
    if typed and given:
        raise InputError(
            f"{flags.flag_of(typed[0])} describes a fit, and --{given[0]} is audited as it is.",
            "Leave it out.",
        )


def _options(args: Namespace) -> "AuditOptions":
    """The options of the audit, as yet without its rows."""
    from ldastats.parity.options import AuditOptions

    limits = flags.parse_pairs(args.tolerances, "--tolerances")
    return AuditOptions(
        **r_flags.r_model_options(args),  # type: ignore[arg-type]
        recording=args.recording,
        probe=not args.no_probe,
        tolerances={
            name: flags.parse_number(text, "--tolerances") for name, text in limits.items()
        },
        include_rows=args.include_rows,
        title=args.title,
        notes=tuple(args.notes or ()),
        command=_command_to_rerun(args),
        word=as_flag,
    )


def _subject(args: Namespace, options: "AuditOptions") -> tuple["Scorer", "AuditOptions"]:
    """What is audited, and the options with the rows that it is audited on."""
    from ldastats.cli.audit_inputs import read_scores, with_rows
    from ldastats.cli.fitting import fit_model
    from ldastats.cli.input_file import open_file
    from ldastats.models import load

    if args.saved:
        results = load(args.saved, trusted=args.trusted)
        return results, with_rows(options, open_file(args), args, results) if args.file else options
    if args.scores:
        file = open_file(args)
        options = with_rows(options, file, args)
        return read_scores(args, file, options), options
    args.model = args.model or "lda"
    args.missing = args.missing or "drop"
    return fit_model(args).results, options


def _command_to_rerun(args: Namespace) -> str:
    """The command as it was typed. A report is passed on, so it names no one's own folders."""
    paths = [getattr(args, name) for name in (*_INPUT_FILES, "out")]
    short_names = {path: _without_own_folders(path) for path in paths if path}
    short_names[args.database] = "URL"  # which may hold a password
    words = ["ldastats"]
    for word in args.argv:
        flag, sign, value = word.partition("=") if word.startswith("--") else ("", "", word)
        words.append(flag + sign + short_names.get(value, value))
    return shlex.join(words)


def _without_own_folders(text: str) -> str:
    """A path from the current folder, or else the file's name alone."""
    path = Path(text)
    if not path.is_absolute():
        return text
    here = Path.cwd()
    is_below = path.is_relative_to(here) and here != Path(here.anchor)
    return str(path.relative_to(here)) if is_below else path.name


COMMAND = Command(
    purpose="compare a fit, a saved model, a query or a file of scores with R",
    usage="FILE (--response COL | --saved MODEL | --scorer CODE | --scores SCORES) --out DIR ...",
    examples=(
        "audit data.csv --response Class --out audit/",
        'audit data.csv --formula "y ~ x + f" --r-model fit.rds --out audit/',
        "audit new.csv --saved model.json --r-model fit.rds --threshold 0.2 --out audit/",
        "audit new.csv --scorer score.sql --r-model fit.rds --out audit/",
        "audit new.csv --scores from_sql.csv --id customer --r-model fit.rds --out audit/",
    ),
    add_flags=add_flags,
    run=run,
)
