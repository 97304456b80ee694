"""From the flags of `predict` to the scored rows."""

from argparse import Namespace
from collections.abc import Iterator

import pandas as pd

from ldastats._data.reading import Reading
from ldastats._io.files.data_file import DataFile, spelt_columns
from ldastats._io.files.typing_rules import types_for_copying, types_for_scoring
from ldastats._messages import listing, plural, warn
from ldastats.cli.console import show_progress
from ldastats.cli.flags import parse_costs, parse_prior, parse_threshold
from ldastats.cli.input_file import open_file
from ldastats.cli.model_inputs import inputs_in_file
from ldastats.exceptions import DataWarning, InputError
from ldastats.fitting.predictor import Which
from ldastats.models import load
from ldastats.models.results import Results


def scored_parts(args: Namespace, keep_values: bool) -> Iterator[pd.DataFrame]:
    """The kept columns and the predictions. With `keep_values`, kept text may become numbers."""
    results = load(args.saved, trusted=args.trusted)
    kept = list(dict.fromkeys(args.keep or ()))
    file = open_file(args)
    schema = results.fit_record.schema
    inputs = inputs_in_file(schema.design, file)
    file.check_columns([*inputs.kinds, *kept])
    file.part_rows = file.usual_part_rows
    check_thousands(args, file, schema.reading)
    types = types_for_scoring(file, inputs.kinds, inputs.levels, schema.reading, args.na or ())
    kept_types = types_for_copying(file, kept, keep_values)
    marks = {name: column_type.marks for name, column_type in (kept_types | types).items()}
    rows = 0
    unscored = 0
    for stored in file.stored_parts(marks, spelt_columns(types) | set(kept)):
        if stored.empty:
            continue
        frame = file.typed(stored, types)
        predictions = _predictions(results, frame, args)
        _check_kept(stored[kept], predictions)
        yield pd.concat([file.typed(stored, kept_types), predictions], axis=1)
        rows += len(frame)
        unscored += int(frame.isna().any(axis=1).sum())
        show_progress(f"Scored {rows:,} rows")
    if not rows:
        raise InputError(f"{file.source.name} has no rows to score.")
    for note in file.table.notes:  # there is no summary to hold them
        warn(DataWarning, note)
    if unscored:
        warn(DataWarning, f"{plural(unscored, 'row')} with a missing value got no prediction.")


def _predictions(results: Results, frame: pd.DataFrame, args: Namespace) -> pd.DataFrame:
    """The class of each row, and the columns that --which asks for."""
    prior = parse_prior(args.prior)
    classes = results.predict(
        frame,
        "class",
        prior=prior,
        dimen=args.dimen,
        method=args.method,
        costs=parse_costs(args.cost),
        threshold=parse_threshold(args.threshold),
        abstain=args.abstain,
    )
    has_posteriors = results.fit_record.capabilities.scoring.has_posteriors
    which: Which = args.which or ("posterior" if has_posteriors else "scores")
    if which == "class":
        return classes.to_frame()
    values = results.predict(frame, which, prior=prior, dimen=args.dimen, method=args.method)
    prefix = "score_" if which == "scores" else f"{which}_"
    return pd.concat([classes, values.add_prefix(prefix)], axis=1)


def check_thousands(args: Namespace, file: DataFile, reading: Reading) -> None:
    """Warn if 1.500 was fifteen hundred in the fit, and is about to be one and a half."""
    is_stated = args.thousands is not None or args.decimal is not None
    has_points = file.source.kind == "text" and file.table.number_style.decimal == "."
    if reading.thousands == "." and has_points and not is_stated:
        warn(
            DataWarning,
            "A point grouped thousands in the model's file, and is read as a decimal mark here.",
            "Say which it is, with --thousands . or --decimal .",
        )


def _check_kept(kept: pd.DataFrame, predictions: pd.DataFrame) -> None:
    """Refuse a kept column that the output cannot hold."""
    taken = kept.columns.intersection(predictions.columns)
    if not taken.empty:
        raise InputError(
            f"The output has a column {listing(taken)} of its own.",
            "Rename that column in the file, or leave it out of --keep.",
            column=taken[0],
        )
    for name, column in kept.items():
        first = column.dropna().head(1).tolist()
        if first and (isinstance(first[0], bytes) or not pd.api.types.is_scalar(first[0])):
            raise InputError(
                f"Column {name!r} holds bytes, lists or records, which cannot be copied as text.",
                "Leave it out of --keep.",
                column=str(name),
            )
