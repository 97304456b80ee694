"""The rows that `fit` holds out for a test: some of its own file's, or another file's."""

from argparse import Namespace
from dataclasses import dataclass

import pandas as pd

from ldastats._data.columns import ColumnKind
from ldastats._data.schema import Schema
from ldastats._io.files.typing_rules import types_for_scoring
from ldastats._messages import listing
from ldastats.cli.flags import parse_pairs
from ldastats.cli.input_file import open_file
from ldastats.cli.model_inputs import inputs_in_file
from ldastats.exceptions import InputError


@dataclass(frozen=True)
class HeldOutRows:
    """Those in which a `column` has a `value`."""

    column: str
    value: str

    @classmethod
    def of(cls, args: Namespace) -> "HeldOutRows | None":
        """What --test-rows says, if it was given."""
        if getattr(args, "test_rows", None) is None:
            return None
        ((column, value),) = parse_pairs([args.test_rows], "--test-rows").items()
        return cls(column, value)

    def split(self, frame: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The rows to fit, and the rows to test."""
        parts = frame[self.column]
        if parts.isna().any():
            raise InputError(
                f"Column {self.column!r} is empty in {parts.index.name or 'row'} "
                f"{parts.index[parts.isna()][0]}, so --test-rows cannot tell what that row is for.",
                "Fill it in.",
                column=self.column,
            )
        labels = parts.drop_duplicates().tolist()
        is_held_out = parts.isin([label for label in labels if self._names(label)])
        if is_held_out.all() or not is_held_out.any():
            raise InputError(
                f"{'Every' if is_held_out.any() else 'No'} row has {self.value!r} in column "
                f"{self.column!r}, whose values are {listing(labels)}.",
                "Give --test-rows a value that only the held-out rows have.",
                column=self.column,
            )
        return frame[~is_held_out], frame[is_held_out]

    def _names(self, label: object) -> bool:
        if isinstance(label, bool):
            return self.value.lower() == str(label).lower()
        if isinstance(label, int | float):
            return bool(pd.to_numeric(self.value, errors="coerce") == label)
        return self.value == str(label)


def read_test_file(args: Namespace, schema: Schema, training: pd.DataFrame) -> pd.DataFrame:
    """The file of --test, with each column typed as it was in the `training` rows."""
    file = open_file(Namespace(**vars(args) | {"file": args.test}))
    inputs = inputs_in_file(schema.design, file)
    kinds, levels = dict(inputs.kinds), dict(inputs.levels)
    groups = [args.groups] if args.groups in file.table.names else []
    for name in (*schema.response.inputs, *groups, *filter(None, [args.weights])):
        kinds.setdefault(name, _kind_of(training[name]))
        if kinds[name] == "text":
            levels.setdefault(name, list(map(str, training[name].dropna().unique())))
    try:
        file.check_columns(list(kinds))
    except InputError as error:
        raise InputError(error.note.after(f"In {file.source.name}:")) from None
    parts = list(
        file.parts(
            types_for_scoring(file, kinds, levels, schema.reading),
            check_all=schema.design.answers_gaps,
        )
    )
    if not sum(map(len, parts)):
        raise InputError(f"{file.source.name} has no rows to test.", "Check the file of --test.")
    return pd.concat(parts)


def _kind_of(column: pd.Series) -> ColumnKind:
    values = pd.Series(column.dropna().unique().tolist())
    if pd.api.types.is_bool_dtype(values):
        return "logical"
    return "number" if pd.api.types.is_numeric_dtype(values) else "text"
