"""Pairing Python's columns with those that a saved R model reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._data.columns import check_columns
from ldastats._data.design import Design
from ldastats._data.levels import locate
from ldastats._messages import listing
from ldastats.exceptions import Note, Option
from ldastats.parity.engine.domain import ColumnHint, date_form
from ldastats.parity.engine.sides import Subject
from ldastats.parity.references.columns import column_payload, kind_of_dates, match_names
from ldastats.parity.references.replies import Reply


@dataclass(frozen=True)
class Input:
    """A column that R reads: its name, kind and levels there, and the column of ours that it is."""

    name: str
    kind: str = ""
    levels: tuple[str, ...] = ()
    source: str = ""

    def read_from(self, source: str, rows: pd.DataFrame) -> "Input":
        """The input, fed by one of our columns. R may not have said what kind of dates it takes."""
        form = date_form(rows[source]) if source in rows else ""
        is_unsaid = (self.kind == "time" and form) or (not self.kind and form not in ("", "text"))
        kind = kind_of_dates(rows[source]) if is_unsaid else self.kind
        return replace(self, source=source, kind="" if kind == "time" else kind)


@dataclass(frozen=True)
class Feed:
    """Makes R's columns from Python's rows. With a `design`, its predictors can be among them."""

    inputs: tuple[Input, ...]
    design: Design | None = None

    def __call__(self, rows: pd.DataFrame) -> dict[str, object]:
        available = rows
        if self.design is not None:
            available = predictors_of(self.design, rows).assign(**dict(rows.items()))
        return {
            each.name: column_payload(available[each.source], each.kind, each.levels)
            for each in self.inputs
        }

    def doubtful(self, rows: pd.DataFrame) -> Array:
        """Marks the rows that R may refuse, for a gap or for a level that it does not know."""
        is_doubtful = np.zeros(len(rows), bool)
        for each in self.of_only(rows).inputs:
            codes, distinct = pd.factorize(rows[each.source])
            is_unknown = (
                locate(distinct, each.levels) < 0 if each.levels else np.zeros(len(distinct), bool)
            )
            is_doubtful |= np.append(is_unknown, True)[codes]
        return is_doubtful

    def of_only(self, rows: pd.DataFrame) -> "Feed":
        """The feed of whichever of its columns these rows have."""
        return replace(self, inputs=tuple(each for each in self.inputs if each.source in rows))

    def hints(self) -> dict[str, ColumnHint]:
        """What R knows of each of Python's columns that it reads."""
        hints = dict.fromkeys(self.design.inputs_among(()) if self.design else (), ColumnHint())
        return hints | {
            each.source: ColumnHint(each.levels, each.kind == "integer") for each in self.inputs
        }


def predictors_of(design: Design, rows: pd.DataFrame) -> pd.DataFrame:
    """The subject's own predictors for some rows."""
    return pd.DataFrame(design.matrix(design.frame(rows))[:], rows.index, design.names)


def described_inputs(
    description: Reply, columns: Sequence[str], rename: Mapping[str, str]
) -> list[Input]:
    """The columns that R's model reads from rows that have these `columns`."""
    inputs = description["inputs"]
    names = inputs["names"] or ()
    if not names:  # a matrix without column names
        names = [str(number + 1) for number in range(int(inputs["width"][0]))]
    kinds = inputs.get("kinds") or [""] * len(names)
    levels = inputs.get("levels") or [()] * len(names)
    optional = np.asarray(inputs.get("optional", np.zeros(len(names))), bool)
    present = match_names(names, columns, rename)
    return [
        Input(name, kind, tuple(each or ()))
        for name, kind, each, is_optional in zip(names, kinds, levels, optional, strict=True)
        if name in present or not is_optional
    ]


def _is_by_position(inputs: Sequence[Input], subject: Subject, matched: Mapping[str, str]) -> bool:
    """Whether one side has no names for its columns, so that only their order can pair them."""
    is_matrix = not any(each.kind for each in inputs)
    return not subject.has_names or (is_matrix and not matched)


def feed_for(
    rename: Mapping[str, str], inputs: list[Input], subject: Subject
) -> tuple[Feed | None, str]:
    """What feeds R, and any note on how. If a column cannot be found, the note says so."""
    assert subject.rows is not None
    columns = list(subject.rows.columns)
    check_columns(rename, [*columns, *(subject.design.names if subject.design else ())])
    wanted = [each.name for each in inputs]
    predictors = [
        name for name in (subject.design.names if subject.design else ()) if name not in columns
    ]
    matched = match_names(wanted, [*predictors, *columns], rename)
    note = ""
    in_order = list(subject.design.names) if subject.design else list(subject.inputs or columns)
    if len(in_order) == len(wanted) and not rename and _is_by_position(inputs, subject, matched):
        matched = dict(zip(wanted, in_order, strict=True))
        note = f"R's columns were paired with {listing(in_order)} by position."
    absent = [name for name in wanted if name not in matched]
    if absent:
        return None, Note(
            f"R scored no rows: its model needs column {listing(absent)}, and the rows have "
            f"{listing(columns, 12)}.",
            ("If a column has another name in R, say so with ", Option("rename"), "."),
        )
    uses_predictors = not set(matched.values()) <= set(columns)
    fed = tuple(each.read_from(matched[each.name], subject.rows) for each in inputs)
    return Feed(fed, subject.design if uses_predictors else None), note
