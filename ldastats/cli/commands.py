"""The five commands. Each returns its exit status."""

import shlex
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from ldastats._data.cells import MISSING
from ldastats._io.writing import replacing
from ldastats._messages import plural, warn
from ldastats._render.escape import csv_cell
from ldastats._render.summary import Summary
from ldastats.cli import fitting
from ldastats.cli.arguments import in_flags
from ldastats.cli.progress import progress
from ldastats.exceptions import DataWarning, InputError
from ldastats.models import load

_STATUS = {"PASS": 0, "FAIL": 1, "INCOMPLETE": 3}
_FORMATS = {".html": "html", ".tex": "latex", ".csv": "csv", ".json": "json"}


@contextmanager
def _output(path: str | None) -> Iterator[TextIO]:
    if path is None or path == "-":
        yield sys.stdout
    else:
        with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
            yield file


def _refuse_overwriting(*paths: str | None) -> None:
    """The first paths are inputs and the last are outputs; no two may be one file."""
    files = [Path(path).resolve() for path in paths if path and path != "-"]
    for at, file in enumerate(files):
        if file in files[:at]:
            raise InputError(
                f"{file.name} is named twice, and would be overwritten: choose another name for "
                "the output."
            )


def fit(args: Namespace) -> int:
    _refuse_overwriting(args.file, args.out, args.save)
    with progress() as show:
        res, selection = fitting.fitted(args, show)
        show("Summarising")
        summary: Summary = res.summary(full=args.full)
        if selection:
            summary = summary.combined_with(selection.summary())
        if args.kfold is not None:
            show(f"Validating on {args.kfold} folds")
            summary = summary.combined_with(res.kfold(args.kfold, seed=args.seed or 0).summary())
        if args.save:
            res.save(args.save)
    summary.notes = [in_flags(note) for note in summary.notes]
    form = args.format or _FORMATS.get(Path(args.out or "").suffix.lower(), "text")
    head = '<!DOCTYPE html>\n<meta charset="utf-8">\n' * (form == "html")
    with _output(args.out) as out:
        print(head + getattr(summary, f"as_{form}")().rstrip("\n"), file=out)
    return 0


def _scored(res: Any, frame: pd.DataFrame, args: Namespace) -> pd.DataFrame:
    rule = {"prior": fitting.parse_prior(args.prior), "dimen": args.dimen, "method": args.method}
    costs = args.cost and {(a, b): fitting.number(cost, "--cost") for a, b, cost in args.cost}
    decision = {"costs": costs, "threshold": args.threshold, "abstain": args.abstain}
    parts = [frame[args.keep or []], res.predict(frame, "class", **rule, **decision)]
    which = args.which or ("posterior" if res._has_posteriors else "scores")
    if which != "class":
        parts.append(
            res.predict(frame, which, **rule).add_prefix(
                f"{which.removesuffix('s') if which == 'scores' else which}_"
            )
        )
    return pd.concat(parts, axis=1)


def predict(args: Namespace) -> int:
    _refuse_overwriting(args.saved, args.file, args.out)
    res = load(args.saved, trusted=args.trusted)
    design, args.na = res._schema.design, [*res._schema.reading.marks, *(args.na or ())]
    copied = [name for name in dict.fromkeys(args.keep or ()) if name not in design.inputs]
    texts = {
        v.name: v.levels
        for v in design.variables
        if v.inputs == (v.name,) and v.levels and isinstance(v.levels[0], str)
    }
    as_written = MISSING[1:] if args.format == "csv" else ()
    file = fitting.data_file(args, dict.fromkeys(copied, as_written) | texts)
    rows = fitting.part_rows(file) if file.kind in ("text", "parquet") else None
    done = unscored = 0
    with progress() as show, _output(args.out) as out:
        for at, frame in enumerate(file.parts(rows)):
            fitting.need_columns(args.keep, frame)
            need = [name for name in design.numeric_inputs if name in frame.columns]
            frame = file.with_numbers(frame, need)
            if args.format == "json":
                frame = file.with_labels(frame, copied, alike=False)
            table = _scored(res, frame, args)
            if args.format == "csv":
                text = table.select_dtypes(exclude=["number", "bool", "boolean"]).columns
                table[text] = table[text].astype(object).map(csv_cell)
                table.rename(columns=csv_cell).to_csv(
                    out, header=not at, index=False, lineterminator="\n"
                )
            elif len(table):
                out.write(
                    (",\n" if done else "[")
                    + table.to_json(orient="records", double_precision=15, date_format="iso")[1:-1]
                )
            done += len(frame)
            unscored += design.frame(frame).isna().any(axis=1).sum()
            show(f"Scored {done:,} rows")
        if not done:
            raise InputError(f"{file.name} has no rows to score.")
        out.write("]\n" * (args.format == "json"))
    for note in [
        *file.notes,
        *[f"{plural(unscored, 'row')} with a missing value got no prediction."] * bool(unscored),
    ]:
        warn(DataWarning, note)
    return 0


def _finish(report: Any, args: Namespace) -> int:
    report.save(args.out)
    print(f"{report}\nThe report is {Path(args.out, 'report.html')}")
    return _STATUS[report.verdict]


def audit(args: Namespace) -> int:
    from ldastats import parity

    Path(args.out).mkdir(parents=True, exist_ok=True)
    contrasts = dict(word.rpartition("=")[::2] for word in args.contrasts or ())
    with progress() as show:
        res = fitting.fitted(args, show)[0]
        show("Comparing with R")
        options = {
            "r_model": args.r_model,
            "contrasts": contrasts,
            "include_rows": not args.no_rows,
        }
        report = parity.audit(res, timeout=args.timeout, **options)
    # A report leaves the building, so it names files without their folders.
    short = {path: Path(path).name for path in (args.file, args.r_model) if path} | {
        args.out: "DIR"
    }
    words = (
        flag + sign + short.get(value, value)
        for flag, sign, value in (word.rpartition("=") for word in args.argv)
    )
    report.record["rerun"] = shlex.join(["ldastats", *words])
    return _finish(report, args)


def parity(args: Namespace) -> int:
    from ldastats.parity import run_suite

    Path(args.out).mkdir(parents=True, exist_ok=True)
    with progress() as show:
        report = run_suite(
            recorded=args.recorded, progress=lambda at, n, name: show(f"[{at}/{n}] {name}")
        )
    return _finish(report, args)


def doctor(args: Namespace) -> int:
    from ldastats.parity.doctor import examine

    works, lines = examine()
    print("\n".join(lines))
    return _STATUS["PASS" if works else "INCOMPLETE"]
