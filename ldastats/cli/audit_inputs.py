"""From the flags of `audit`, `record` and `rows` to the rows that are scored, and their scores."""

import math
from argparse import Namespace
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

from ldastats._data.columns import ColumnKind
from ldastats._data.containers import as_frame
from ldastats._data.levels import as_value
from ldastats._data.reading import Reading
from ldastats._io.files.cells import spelling
from ldastats._io.files.column_types import ColumnType
from ldastats._io.files.data_file import DataFile, spelt_columns
from ldastats._io.files.typing_rules import types_for_copying, types_for_scoring
from ldastats._io.writing import replacing, text_output
from ldastats._messages import listing, plural, warn
from ldastats._render.escape import csv_cell
from ldastats.cli.model_inputs import ModelInputs, inputs_in_file
from ldastats.cli.rows import write_rows
from ldastats.exceptions import DataWarning, InputError
from ldastats.models.results import Results
from ldastats.parity.options import AuditOptions
from ldastats.parity.references.saved import columns_read

# The first column of the file that `ldastats rows` writes.
SEARCH_ROW = "search_row"
_KINDS_IN_R: dict[str, ColumnKind] = {
    "numeric": "number",
    "integer": "number",
    "logical": "logical",
    "factor": "text",
    "ordered": "text",
    "character": "text",
}


def with_rows(
    options: AuditOptions, file: DataFile, args: Namespace, results: Results | None = None
) -> AuditOptions:
    """The options with the file's rows: the columns that either side reads, and any classes."""
    table = file.table
    response = getattr(args, "response", None)
    excluded = args.exclude or ()
    file.check_columns([*excluded, *([response] if response else ())])
    unused = {*excluded, *table.set_aside, response}
    candidates = [name for name in table.names if name not in unused]
    in_r = _inputs_in_r(options, candidates)
    inputs = ModelInputs(dict.fromkeys(candidates), {}) if in_r is None else in_r
    reading = Reading()
    if results is not None:
        reading = results.fit_record.schema.reading
        own = _inputs_of_results(results, file, options, response)
        # Only a function of the user's own can read a column that nothing has named.
        if in_r is None and options.r_predict is None:
            inputs = own
        inputs = ModelInputs(inputs.kinds | own.kinds, inputs.levels | own.levels)
    if SEARCH_ROW in table.names and getattr(args, "scores", None):
        return replace(options, exog=_read_search_file(args.file, inputs))
    if response:
        inputs = ModelInputs({response: None} | inputs.kinds, inputs.levels)
    rows = _read(file, inputs, reading, args.na or ())
    if not response:
        return replace(options, exog=rows)
    return replace(options, endog=rows[response], exog=rows.drop(columns=response))


def check_search_file(path: str) -> None:
    """Refuse a name that the rows of a search cannot be written to."""
    if Path(path).suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"The rows cannot be written to {path}.", "End it in .csv or .parquet.")
    if _is_parquet(path) and not find_spec("pyarrow"):
        raise InputError("Parquet needs the files extra.", 'Run pip install ".[files]".')


def _is_parquet(path: str) -> bool:
    return Path(path).suffix.lower() == ".parquet"


def write_search_file(rows: pd.DataFrame, path: str) -> None:
    """Write the rows of a search, after a column that numbers them."""
    numbered = pd.concat([pd.Series(rows.index + 1, name=SEARCH_ROW), rows], axis=1)
    if _is_parquet(path):
        with replacing(path) as scratch:
            numbered.to_parquet(scratch, index=False)
        return
    for name, column in rows.items():
        for cell in (name, *(column.dropna().unique() if column.dtype.kind == "O" else ())):
            if csv_cell(cell) != cell:
                raise InputError(
                    f"A spreadsheet would run {cell!r} as a formula, and escaped it would be "
                    "another text.",
                    "Write the rows to a .parquet file.",
                    column=str(name),
                )
    with text_output(path) as file:
        write_rows([numbered], "csv", file)


def _read_search_file(path: str, inputs: ModelInputs) -> pd.DataFrame:
    """The rows of a search as they were written. Their spaces and odd spellings are meant."""
    if _is_parquet(path):
        return pd.read_parquet(path).drop(columns=SEARCH_ROW)
    rows = pd.read_csv(path, dtype=object, keep_default_na=False, na_values="")
    for name, column in rows.items():
        if inputs.kinds.get(name) != "text":
            rows[name] = column.map(as_value, na_action="ignore").infer_objects()
    return rows.drop(columns=SEARCH_ROW)


def _inputs_in_r(options: AuditOptions, candidates: Sequence[str]) -> ModelInputs | None:
    """The columns that the R model reads, with its own types, if it can say which they are."""
    if options.r_model is None:
        return None
    columns = columns_read(options.saved_model(), candidates)
    if columns is None:
        return None
    return ModelInputs(
        kinds={column.source: _KINDS_IN_R.get(column.kind) for column in columns},
        levels={column.source: list(column.levels) for column in columns},
    )


def _inputs_of_results(
    results: Results, file: DataFile, options: AuditOptions, response: str | None
) -> ModelInputs:
    """A saved model's inputs under the file's names, with its response if the file has that."""
    schema = results.fit_record.schema
    inputs = inputs_in_file(schema.design, file)
    rename = options.rename or {}
    names = {
        name: name if name in file.table.names else rename.get(name, name) for name in inputs.kinds
    }
    kinds = {names[name]: kind for name, kind in inputs.kinds.items()}
    levels = {names[name]: each for name, each in inputs.levels.items() if name in names}
    if response is None and options.r_model is None:  # R is to fit these rows again
        kinds |= {name: None for name in schema.response.inputs if name in file.table.names}
        response = schema.response.name if schema.response.name in kinds else None
    if response is not None and all(isinstance(label, str) for label in schema.classes):
        kinds[response] = "text"
        levels[response] = list(map(str, schema.classes))
    return ModelInputs(kinds, levels)


def _types(
    file: DataFile, inputs: ModelInputs, reading: Reading, na: Sequence[str]
) -> dict[str, ColumnType]:
    """Each column is judged alone, or the gaps in one would hide the cells of the others."""
    types: dict[str, ColumnType] = {}
    for name, kind in inputs.kinds.items():
        types |= types_for_scoring(file, {name: kind}, inputs.levels, reading, na)
    return types


def _read(file: DataFile, inputs: ModelInputs, reading: Reading, na: Sequence[str]) -> pd.DataFrame:
    """These columns of the whole file, in its order."""
    file.check_columns(list(inputs.kinds))
    (rows,) = file.parts(_types(file, inputs, reading, na), check_all=True)
    if rows.empty:
        raise InputError(f"{file.source.name} has no rows to score.")
    for note in file.table.notes:
        warn(DataWarning, note)
    return rows[[name for name in file.table.names if name in rows]].reset_index(drop=True)


def read_scores(args: Namespace, file: DataFile, options: AuditOptions) -> pd.DataFrame:
    """The scores of each of the rows, which were read from `file`."""
    rows = as_frame(options.exog)
    scored = file if args.scores == args.file else DataFile(args.scores)
    if SEARCH_ROW in file.table.names and SEARCH_ROW in scored.table.names:
        args.id = args.id or SEARCH_ROW
    names, copies = _score_columns(
        scored, file, {args.id, *(args.exclude or ())}, {*rows, args.response}
    )
    types = _types(scored, ModelInputs(dict.fromkeys(names), {}), Reading(), args.na or ())
    types |= types_for_copying(scored, copies, as_values=True)
    if args.id:
        types |= types_for_copying(scored, [args.id], as_values=False)
    (scores,) = scored.parts(types)
    if args.id:
        scores = _by_id(scores, file, types_for_copying(file, [args.id], as_values=False))
    elif len(scores) != len(rows):  # a line with nothing on it may be a row with no prediction
        (stored,) = scored.table.parts(list(types), spelt_columns(types), None)
        if len(stored) != len(rows):
            raise InputError(
                f"{scored.source.name} has {plural(len(scores), 'row')}, and {file.source.name} "
                f"has {len(rows):,}.",
                "Give a row of scores for each row, in order, or pair them with --id.",
            )
        scores = scored.typed(stored, types)
    scores = scores.reset_index(drop=True)
    _check_copies(scores[copies], file)
    return scores[names]


def _score_columns(
    scored: DataFile, file: DataFile, unused: Collection[str | None], inputs: Collection[str | None]
) -> tuple[list[str], list[str]]:
    """The columns that may be scores, and those that seem to be copied from the rows."""
    names = [name for name in scored.table.names if name not in (*scored.table.set_aside, *unused)]
    own = [name for name in names if name not in file.table.names]
    own = own or [name for name in names if name not in inputs]
    if not own:
        raise InputError(
            f"{scored.source.name} has no column of scores.",
            "Give a column of posteriors for each class, or one column of classes.",
        )
    scored.check_columns(own)
    return own, [] if scored is file else [name for name in names if name not in own]


def _is_same_cell(copy: object, original: object) -> bool:
    """Whether two cells are the same, but for the digits that another system may have dropped."""
    one, other = (
        np.nan if pd.isna(cell) else as_value(str(cell).strip()) for cell in (copy, original)
    )
    if isinstance(one, str) or isinstance(other, str):
        return one == other
    return math.isclose(one, other, rel_tol=1e-6) or (math.isnan(one) and math.isnan(other))


def _check_copies(copies: pd.DataFrame, file: DataFile) -> None:
    """Refuse a column that has the name of one of the rows' own and other values."""
    for name, copy in copies.items():
        (original,) = file.parts(types_for_copying(file, [name], as_values=True))
        is_same = np.array([*map(_is_same_cell, copy, original[name])])
        if not is_same.all():
            raise InputError(
                f"Column {name!r} of the scores is in {file.source.name} too, and is no copy of "
                f"it: they first differ in row {is_same.argmin() + 1}.",
                "If it holds the predictions, give it another name, such as predicted. If the "
                "rows are in another order, pair them with --id. Otherwise take it out.",
                column=name,
            )


def _by_id(scores: pd.DataFrame, file: DataFile, id_type: Mapping[str, ColumnType]) -> pd.DataFrame:
    """The scores in the order of the file's rows. Each row must have exactly one."""
    (name,) = id_type
    (ids,) = file.parts(id_type)
    wanted = pd.Index(ids[name].map(spelling, na_action="ignore"))
    given = pd.Index(scores[name].map(spelling, na_action="ignore"))
    for index in (wanted, given):
        if index.hasnans or not index.is_unique:
            raise InputError(
                f"Column {name!r} has gaps or repeats, so it cannot pair the rows with the scores.",
                "Give --id a column that names each row once.",
                column=name,
            )
    absent = wanted.difference(given, sort=False)
    if len(absent):
        raise InputError(
            f"There are no scores for {name} {listing(absent)}.",
            "Give a row of scores for each row. Where there is no prediction, leave it empty.",
            column=name,
        )
    if len(given) > len(wanted):
        spare = plural(len(given) - len(wanted), "row")
        warn(DataWarning, f"The audit left out {spare} of scores that {file.source.name} lacks.")
    return scores.drop(columns=name).iloc[given.get_indexer(wanted)].reset_index(drop=True)
