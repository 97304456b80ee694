"""From the flags of `fit` and `audit` to a fitted model."""

import inspect
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import count
from typing import Any

import pandas as pd

from ldastats import datasets, models
from ldastats._data.columns import missing_columns
from ldastats._data.files import DataFile, LateText
from ldastats._data.formula import Plan, inputs_of, parse
from ldastats._data.reading import Reading
from ldastats._messages import listing, warn
from ldastats.cli.arguments import FILE_OPTIONS, FIT_OPTIONS, MODELS
from ldastats.exceptions import DataWarning, InputError

_LARGE_BYTES = 200_000_000
_PART_CELLS = 2_000_000


def data_file(args: Namespace, labels: dict[str, Any]) -> DataFile:
    options = {name: value for name in FILE_OPTIONS if (value := getattr(args, name)) is not None}
    return DataFile(args.file, labels=labels, **options)


def part_rows(file: DataFile) -> int:
    """Rows to read at a time, so that a part has a few million cells."""
    return max(_PART_CELLS // max(next(file.parts(10), pd.DataFrame()).shape[1], 1), 1000)


def need_columns(names: Any, frame: pd.DataFrame) -> None:
    if absent := [name for name in names or () if name not in frame.columns]:
        raise missing_columns(absent, list(frame.columns))


def number(text: str, flag: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{flag} needs a number, not {text!r}.") from None


def parse_prior(words: list[str] | None) -> Any:
    if words is None or words == ["equal"]:
        return words and "equal"
    if len(words) == 1:
        words = words[0].split(",")
    if all("=" in word for word in words):
        return {
            word.rpartition("=")[0]: number(word.rpartition("=")[2], "--prior") for word in words
        }
    return [number(word, "--prior") for word in words]


def _plan(args: Namespace, frame: pd.DataFrame) -> Plan:
    columns, response = list(frame.columns), args.response or datasets.RESPONSES.get(args.example)
    reserved = [*(args.exclude or ()), *filter(None, [args.weights])]
    need_columns([*reserved, *(args.predictors or ()), *(args.categorical or ())], frame)
    if args.formula:
        if args.response or args.predictors:
            raise InputError(
                "--formula names the response and the predictors: leave out --response and "
                "--predictors."
            )
        return parse(args.formula, columns, {}, reserved)
    if response is None:
        raise InputError(
            f"Name the column of classes with --response, one of {listing(columns, 12)}; or give "
            "--formula."
        )
    need_columns([response], frame)
    if response in (args.predictors or ()):
        raise InputError(f"{response!r} is the response: take it out of --predictors.")
    names = [
        name
        for name in dict.fromkeys(args.predictors or columns)
        if name not in (response, *reserved)
    ]
    return Plan.of_columns(names, response)


def _counters(frame: pd.DataFrame, plan: Plan) -> list[str]:
    """Warn of a numeric id: in sorted rows it would pass for a good predictor."""
    numeric = frame.head(1000)[list(inputs_of(plan.variables))].select_dtypes("number")
    counters = numeric.columns[(numeric.diff() == 1).mean() > 0.8]
    if not len(counters):
        return []
    message = (
        f"Column {listing(counters)} counts the rows, like an id, yet is a predictor: leave it out "
        "with --exclude."
    )
    return [warn(DataWarning, message)]


def _lone_rows(res: Any) -> list[str]:
    """Warn of a class with one row: in a file it is usually a slip, or a row of totals."""
    if not len(lone := res.classes[res.counts == 1]):
        return []
    message = f"Class {listing(lone)} has only one row: remove it if it is a total or a misprint."
    return [warn(DataWarning, message)]


def _fit_options(args: Namespace, kind: Any) -> dict[str, Any]:
    options = {
        name: value for name in FIT_OPTIONS if (value := getattr(args, name, None)) is not None
    }
    if getattr(args, "kfold", None) and args.method != "mve":
        options.pop("seed", None)
    if options.get("shrinkage", "auto") != "auto":
        options["shrinkage"] = number(options["shrinkage"], "--shrinkage")
    allowed = {
        *inspect.signature(kind.fit).parameters,
        *filter(lambda name: hasattr(kind, name), ["stepwise"]),
    }
    for name in [*options, *["stepwise"] * bool(getattr(args, "stepwise", None))]:
        if name not in allowed:
            raise InputError(
                f"--{name.replace('_', '-')} does not apply to --model {args.model}: leave it out."
            )
    return options


def _streamed_rows(args: Namespace, file: DataFile) -> int:
    """How many rows to read at a time, or 0 for all at once."""
    asked = getattr(args, "chunk_rows", 0)
    possible = (
        args.model not in ("logit", "perceptron")
        and args.method not in ("t", "mve")
        and not getattr(args, "kfold", 0)
    )
    if asked and not (possible and file.kind in ("text", "parquet")):
        raise InputError(
            "--chunk-rows is for text and Parquet files. The logit, the perceptron, robust methods "
            "and --kfold need every row at once: leave it out."
        )
    if asked is None and possible and file.kind in ("text", "parquet") and file.size > _LARGE_BYTES:
        return part_rows(file)
    return asked or 0


def fitted(args: Namespace, show: Callable[[str], None]) -> tuple[Any, Any]:
    """The results, and the stepwise selection if one was asked for."""
    kind, prior = getattr(models, MODELS[args.model]), parse_prior(args.prior)
    options = _fit_options(args, kind)
    response = args.response or (args.formula or "").partition("~")[0].strip(" `")
    labels = dict.fromkeys(filter(None, [response, *(args.categorical or ())]), args.not_na or ())
    file = None if args.example else data_file(args, labels)
    given = [name for name in (*FILE_OPTIONS, "not_na") if getattr(args, name) is not None]
    if file is None and given:
        flag = given[0].replace("_", "-")
        raise InputError(f"--{flag} is for a file, not for --example: leave it out.")
    rows = _streamed_rows(args, file) if file else 0
    show("Reading")
    first = (
        datasets.load(args.example)
        if file is None
        else next(file.parts(rows or None), pd.DataFrame())
    )
    plan, passes = _plan(args, first), count(1)
    notes = (
        _counters(first, plan)
        if not (args.predictors or args.formula) or "." in (args.formula or "").split()
        else []
    )

    def chunk(frame: pd.DataFrame) -> tuple[Any, ...]:
        if file is not None:
            frame = file.with_labels(frame, filter(frame.columns.__contains__, labels), alike=True)
        frame = frame.astype(dict.fromkeys(args.categorical or (), "category"))
        if file is not None:
            frame = file.with_numbers(frame, {*inputs_of(plan.variables), args.weights} - {None})
        return None, frame, frame[args.weights] if args.weights else None

    def parts() -> Iterator[tuple[Any, ...]]:
        assert file is not None
        number = next(passes)
        for at, frame in enumerate(file.parts(rows)):
            show(f"Pass {number} over the file: {at * rows + len(frame):,} rows")
            yield chunk(frame)

    show("Fitting")
    model = None if rows else kind._of(*kind._read(*chunk(first), args.missing, plan), prior)
    while model is None:
        with suppress(LateText):
            model = kind._from_parts(parts, plan, prior, args.missing)
    selection = model.stepwise(args.stepwise) if getattr(args, "stepwise", None) else None
    res = (selection.model if selection else model).fit(**options)
    res._notes += [*notes, *_lone_rows(res), *(file.notes if file else ())]
    if args.na:
        res._schema = replace(res._schema, reading=Reading(tuple(args.na)))
        res._notes.append(f"Read {listing(args.na)} as missing.")
    return res, selection
