"""From a fitted model and a file to the scored rows."""

from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ldastats._checks import check_fraction
from ldastats._data.design import Design
from ldastats._data.frames import complete_rows
from ldastats._io.files.column_types import ColumnType
from ldastats._io.files.data_file import DataFile, spelt_columns
from ldastats._io.files.typing_rules import types_for_copying, types_for_scoring
from ldastats._messages import listing, plural, warn, warn_of
from ldastats._progress import each_with_progress
from ldastats.cli.flags import Prior, parse_costs, parse_prior, parse_threshold
from ldastats.cli.input_file import open_file
from ldastats.cli.model_inputs import ModelInputs, inputs_in_file
from ldastats.exceptions import DataWarning, InferenceWarning, InputError, Note, UnavailableError
from ldastats.fitting import marginal, typicality
from ldastats.fitting.capabilities import PredictionMethod
from ldastats.fitting.marginal import MARGINALIZE, Missing
from ldastats.fitting.outputs import Which
from ldastats.fitting.ranks import Ranks
from ldastats.inference.decisions import Costs, Threshold
from ldastats.models import load
from ldastats.models.results import Results


@dataclass(frozen=True)
class Unlabelled:
    """Finds them in a `file`, by the types of the columns that the `response` is made from."""

    file: DataFile
    response: Mapping[str, ColumnType]

    def among(self, values: pd.DataFrame) -> np.ndarray:
        """Which rows have no class, in a part whose columns have their types."""
        return values[list(self.response)].isna().any(axis=1).to_numpy(bool)

    def of_stored(self, stored: pd.DataFrame) -> pd.DataFrame:
        """The rows that have no class, of a part as it is stored."""
        return stored[self.among(self.file.typed(stored, self.response))]

    def note(self) -> Note:
        """How many the fit leaves out. A file that has none is refused."""
        count = sum(int(self.among(part).sum()) for part in self.file.parts(self.response))
        if not count:
            raise InputError(
                f"The rows to classify are those with no {listing(self.response)}, and "
                f"{self.file.source.name} has none.",
                "If a mark such as ? stands for an unknown class, give it to --na.",
            )
        return Note(f"Left {plural(count, 'row')} with no class out of the fit, to be classified.")


@dataclass(frozen=True)
class RowOutput:
    """What is written for each row, and the options of `predict`.

    `kept` are the columns to copy, whose text may become numbers with `keep_values`. `na` are the
    marks of a missing value beyond those that the model remembers.
    """

    which: tuple[Which, ...]
    kept: tuple[str, ...]
    keep_values: bool
    missing: Missing
    min_typicality: float | None
    na: tuple[str, ...] = ()
    prior: Prior = None
    dimen: int | None = None
    method: PredictionMethod = "plug-in"
    costs: Costs | None = None
    threshold: Threshold | None = None
    positive: str | None = None
    abstain: float | None = None


@dataclass
class _Tally:
    """The rows so far: all, those that lack a measurement, and those with nothing to score."""

    rows: int = 0
    incomplete: int = 0
    unscored: int = 0

    def add(self, frame: pd.DataFrame, predictions: pd.DataFrame) -> None:
        is_incomplete = ~complete_rows(frame)
        is_unscored = is_incomplete & predictions.iloc[:, -1].isna().to_numpy()
        self.rows += len(frame)
        self.incomplete += int(is_incomplete.sum())
        self.unscored += int(is_unscored.sum())


def predicted_parts(args: Namespace, keep_values: bool) -> Iterator[pd.DataFrame]:
    """The scored rows that the flags of `predict` ask for."""
    results = load(args.saved, trusted=args.trusted)
    usual = _usual_columns(results)
    if args.min_typicality is not None:
        usual += _typicalities_for(results, args.min_typicality)
    scoring = RowOutput(
        which=args.which or usual,
        kept=tuple(dict.fromkeys(args.keep or ())),
        keep_values=keep_values,
        missing=args.missing,
        min_typicality=args.min_typicality,
        na=tuple(args.na or ()),
        prior=parse_prior(args.prior),
        dimen=args.dimen,
        method=args.method,
        costs=parse_costs(args.cost),
        threshold=parse_threshold(args.threshold),
        positive=args.positive,
        abstain=args.abstain,
    )
    file = open_file(args)
    file.part_rows = file.usual_part_rows
    file.keeps_empty_rows = True
    yield from scored_parts(results, file, scoring)
    for note in file.table.notes:  # there is no summary to hold them
        warn(DataWarning, note)


def _usual_columns(results: Results) -> tuple[Which, ...]:
    has_posteriors = results.fit_record.capabilities.scoring.has_posteriors
    return ("posterior",) if has_posteriors else ("scores",)


def _typicalities_for(results: Results, level: float) -> tuple[Which, ...]:
    """The exact typicality if there is one, and that by rank if any decision rests on it."""
    record = results.fit_record
    check_fraction("min_typicality", level)
    uses_ranks = typicality.Typicalities.for_level(record, record.rule(), level).by_rank.any()
    kinds: tuple[Which, ...] = ("rank_typicality",) if uses_ranks else ()
    with suppress(UnavailableError):
        typicality.check_rows(typicality.typicality_of(record, record.rule()))
        kinds = ("typicality", *kinds)
    return kinds


def columns_for_a_case(results: Results) -> tuple[Which, ...]:
    """Posteriors, distances and typicalities. A warning says why any are not exact."""
    record = results.fit_record
    if record.capabilities.typicality is None:
        return _usual_columns(results)
    try:
        typicality.check_rows(typicality.typicality_of(record, record.rule()))
    except UnavailableError as error:
        kinds: tuple[Which, ...] = ("posterior", "distance")
        remedy = "The output has distances alone."
        with suppress(UnavailableError):
            Ranks.of(record)
            kinds, remedy = (*kinds, "rank_typicality"), "The output has typicalities by rank."
        warn_of(InferenceWarning, Note(error.note.problem_parts, remedy))
        return kinds
    return ("posterior", "distance", "typicality")


def scored_parts(
    results: Results, file: DataFile, scoring: RowOutput, only: Unlabelled | None = None
) -> Iterator[pd.DataFrame]:
    """The kept columns and the predictions, of every row or `only` of those with no class."""
    schema = results.fit_record.schema
    kept = list(scoring.kept)
    inputs = inputs_in_file(schema.design, file)
    if scoring.missing == "marginalize":
        marginal.marginal_of(results.fit_record)
        inputs = _inputs_present(inputs, schema.design, file)
    file.check_columns([*inputs.kinds, *kept])
    types = types_for_scoring(file, inputs.kinds, inputs.levels, schema.reading, scoring.na)
    kept_types = types_for_copying(file, kept, scoring.keep_values)
    response_types = {} if only is None else dict(only.response)
    all_types = kept_types | types | response_types
    marks = {name: column_type.marks for name, column_type in all_types.items()}
    as_text = spelt_columns(types | response_types) | set(kept)
    tally = _Tally()
    for part in each_with_progress(file.stored_parts(marks, as_text), "Rows scored", len):
        stored = part if only is None else only.of_stored(part)
        if stored.empty:
            continue
        frame = file.typed(
            stored, types, check_all=scoring.missing == "marginalize" or schema.design.answers_gaps
        )
        predictions = _predictions(results, frame, scoring)
        if only is not None:  # these rows could not otherwise be found in the file
            predictions.insert(0, stored.index.name, stored.index)
        _check_kept(stored[kept], predictions)
        yield pd.concat([file.typed(stored, kept_types), predictions], axis=1)
        tally.add(frame, predictions)
    if not tally.rows:
        raise InputError(f"{file.source.name} has no rows to score.")
    _warn_of_gaps(tally, results, scoring.missing)


def cases_in_file(results: Results, only: Unlabelled, kept: Sequence[str]) -> pd.DataFrame:
    """The measurements of the rows with no class, named by the `kept` columns or by their place."""
    schema, file = results.fit_record.schema, only.file
    inputs = inputs_in_file(schema.design, file)
    file.check_columns(kept)
    types = types_for_scoring(file, inputs.kinds, inputs.levels, schema.reading)
    naming = types_for_copying(file, kept, as_values=False)
    all_types = naming | types | dict(only.response)
    marks = {name: column_type.marks for name, column_type in all_types.items()}
    parts = file.stored_parts(marks, spelt_columns(all_types) | set(kept))
    stored = pd.concat(map(only.of_stored, parts))
    names = [f"{str(stored.index.name).capitalize()} {place}" for place in stored.index]
    if kept:
        names = ["Case " + " ".join(map(str, row)) for row in file.typed(stored, naming).to_numpy()]
    return file.typed(stored, types, check_all=True).set_axis(names)


def _inputs_present(inputs: ModelInputs, design: Design, file: DataFile) -> ModelInputs:
    """The inputs that the file has. A warning names the others, which then count as missing."""
    names = file.table.names
    absent = [name for name in inputs.kinds if name not in names]
    # Without a header, a column that is gone has shifted the others, and nothing says which.
    if len(absent) in (0, len(inputs.kinds)) or file.source.options.no_header:
        return inputs
    marginal.refuse_slips(absent, [name for name in names if name not in design.layout])
    warn(DataWarning, f"{file.source.name} has no {listing(absent)}, so no row's score uses that.")
    kinds = {name: kind for name, kind in inputs.kinds.items() if name in names}
    return ModelInputs(kinds, inputs.levels)


def _predictions(results: Results, frame: pd.DataFrame, scoring: RowOutput) -> pd.DataFrame:
    """The class of each row, the columns that --which asks for, and any list of what was used."""
    predict = partial(
        results.predict,
        frame,
        prior=scoring.prior,
        dimen=scoring.dimen,
        method=scoring.method,
        missing=scoring.missing,
    )
    classes = predict(
        "class",
        costs=scoring.costs,
        threshold=scoring.threshold,
        positive=scoring.positive,
        abstain=scoring.abstain,
        min_typicality=scoring.min_typicality,
    )
    columns = [classes]
    for which in scoring.which:
        if which != "class":
            prefix = "score_" if which == "scores" else f"{which}_"
            columns.append(predict(which).add_prefix(prefix))
    if scoring.missing == "marginalize":
        columns.append(_names_used(results.predict(frame, "used", missing="marginalize")))
    return pd.concat(columns, axis=1)


def _names_used(is_used: pd.DataFrame) -> pd.Series:
    """For each row, the names of the measurements that its score used, if there are any."""
    patterns, pattern_of_row = np.unique(is_used.to_numpy(), axis=0, return_inverse=True)
    texts = np.array(["; ".join(is_used.columns[marks]) or None for marks in patterns], object)
    return pd.Series(texts[pattern_of_row.ravel()], is_used.index, name="used")


def _warn_of_gaps(tally: _Tally, results: Results, missing: Missing) -> None:
    """Say what became of the rows that lack a measurement."""
    partly_measured = tally.incomplete - tally.unscored
    if partly_measured > 0 and missing != "marginalize":
        warn(
            DataWarning,
            "The model filled in, or did without, a missing value in "
            f"{plural(partly_measured, 'row')}.",
        )
    elif partly_measured > 0:
        warn(
            DataWarning,
            f"Scored {plural(partly_measured, 'row')} from only some of the measurements.",
            "The column 'used' names them.",
        )
    if not tally.unscored:
        return
    rows = plural(tally.unscored, "row")
    if missing == "marginalize":
        warn(DataWarning, f"{rows} had no usable measurement, and got no prediction.")
        return
    can_marginalize = callable(results.fit_record.capabilities.marginal)
    remedy = (MARGINALIZE, " scores a row from the measurements that it has.")
    problem = f"{rows} with a missing value got no prediction."
    warn(DataWarning, problem, remedy if can_marginalize else "")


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
