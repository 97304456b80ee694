"""Rows that lack some measurements: which they have, and the model of those alone.

A Gaussian's marginal keeps the means, variances and covariances of the columns that are present.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._data.containers import TableLike, as_frame, has_names
from ldastats._data.design import Design
from ldastats._data.sample import Source
from ldastats._messages import listing, plural
from ldastats.exceptions import InputError, Note, Option, UnavailableError
from ldastats.fitting.capabilities import Marginal, ScoringRule, need
from ldastats.fitting.procedure import FitRecord

Missing: TypeAlias = Literal["propagate", "marginalize"]

MARGINALIZE = Option("missing", "marginalize")
_ALIKE = 0.8  # how near two names must be for one to look like a slip


def marginal_of(record: FitRecord) -> Marginal:
    """What gives the estimate for some predictors, or an error that says why nothing does."""
    marginal = record.capabilities.marginal
    if marginal is None:
        raise UnavailableError(
            (MARGINALIZE, " is for LDA and QDA, which model the predictors themselves."),
            "Fit one of those, or fit this model to the measurements that the rows have.",
        )
    return need(marginal)


def check_request(record: FitRecord, which: str, rule: ScoringRule) -> None:
    """Refuse what cannot be had from only some of the measurements."""
    marginal_of(record)
    if which in ("scores", "canonical") or rule.dimen is not None:
        option = Option("which", which) if rule.dimen is None else Option("dimen")
        raise InputError(
            (option, " cannot be used with ", MARGINALIZE, ": the axes need every measurement."),
            "For axes, fit the model to the measurements that the rows have.",
        )


def without_rows(record: FitRecord) -> FitRecord:
    """The same model, which no longer holds its training rows."""
    training = replace(record.training, source=Source(Note("a model for scoring keeps none.")))
    return FitRecord(record.procedure, training, record.estimate, (), training)


def with_predictors(record: FitRecord, keep: Sequence[int]) -> FitRecord:
    """The marginal model of some predictors."""
    design = record.schema.design.select(keep)
    source = record.training.source.select(design, keep)
    training = replace(record.training, schema=replace(record.schema, design=design), source=source)
    candidates = replace(training, selected=False)
    return FitRecord(record.procedure, training, marginal_of(record)(keep), (), candidates)


def input_frame(design: Design, rows: TableLike) -> pd.DataFrame:
    """The input columns of new rows, where a column that is absent is missing throughout."""
    if isinstance(rows, pd.Series) and rows.index.isin(design.inputs).any():
        rows = rows.to_frame().T
    if not has_names(rows):
        return design.frame(rows)
    frame = design.with_defaults(as_frame(rows))
    absent = [name for name in design.inputs if name not in frame.columns]
    if len(absent) in (0, len(design.inputs_among(()))):
        return design.frame(rows)
    refuse_slips(absent, [name for name in frame.columns if name not in design.layout])
    return frame.reindex(columns=list(design.inputs))


def refuse_slips(absent: Sequence[str], unused: Sequence[str]) -> None:
    """Refuse to do without a measurement that may be there under another spelling."""
    for name in absent:
        for other in unused:
            if _may_be_one_name(name, other):
                raise InputError(
                    f"The data have no column {name!r}, but have {other!r}, which the model does "
                    "not use.",
                    f"If that is the measurement, rename it {name!r}. If not, add an empty "
                    f"column {name!r}.",
                    column=name,
                )


def _may_be_one_name(name: str, other: str) -> bool:
    """Whether they differ only in case, punctuation, a unit at the end, or a letter or two."""
    ours, theirs = _words(name), _words(other)
    our_numbers, their_numbers = (
        [int(word) for word in words if word.isdecimal()] for words in (ours, theirs)
    )
    if our_numbers and their_numbers and our_numbers[0] != their_numbers[0]:
        return False  # length1 and length2 are two measurements
    shared = min(len(ours), len(theirs))
    if shared and ours[:shared] == theirs[:shared]:
        return True
    return SequenceMatcher(None, "".join(ours), "".join(theirs)).ratio() >= _ALIKE


def _words(name: str) -> list[str]:
    """The runs of letters and of digits in a name, without case or leading zeros."""
    words = re.findall(r"[^\W\d_]+|\d+", unicodedata.normalize("NFKC", name).casefold())
    return [word.lstrip("0") or "0" for word in words]


def inputs_of_predictors(design: Design) -> list[set[str]]:
    """The input columns that each predictor is computed from."""
    if not design.variables:
        return [{name} for name in design.names]
    return [
        {name for part in parts for name in design.variables[part.variable].inputs}
        for parts in design.columns
    ]


def patterns(record: FitRecord, frame: pd.DataFrame) -> Iterator[tuple[list[int], Array]]:
    """The predictors that some rows have, and those rows' positions, for each pattern of gaps.

    Rows that have no predictor that varied in the fit are left out.
    """
    needs = inputs_of_predictors(record.schema.design)
    class_means = record.capabilities.class_means
    assert class_means is not None and class_means.deviations is not None
    varies = class_means.deviations > 0
    is_present = frame.notna().to_numpy(bool)
    packed = pd.DataFrame(np.packbits(is_present, axis=1))
    for rows in packed.groupby(list(packed.columns), sort=False).indices.values():
        positions = np.asarray(rows)
        present = set(frame.columns[is_present[positions[0]]])
        keep = [position for position, inputs in enumerate(needs) if inputs <= present]
        if varies[keep].any():
            yield keep, positions


def used(record: FitRecord, missing: Missing, rows: TableLike) -> pd.DataFrame:
    """For each row, whether each input column goes into its prediction."""
    design = record.schema.design
    frame = design.frame(rows) if missing == "propagate" else input_frame(design, rows)
    is_used = np.zeros(frame.shape, bool)
    if missing == "propagate":
        is_known = frame.notna().to_numpy(bool)
        is_scored = (is_known | frame.columns.isin(list(design.fills))).all(axis=1)
        is_used[is_scored] = is_known[is_scored]
    else:
        for keep, positions in patterns(record, frame):
            is_used[positions] = frame.columns.isin(design.select(keep).inputs)
    return pd.DataFrame(is_used, frame.index, pd.Index(design.inputs))


def notes_on_gaps(frame: pd.DataFrame, unscored: int) -> tuple[Note, ...]:
    """What was missing from the rows, of which `unscored` had nothing to go on."""
    is_missing = frame.isna()
    partly_measured = int(is_missing.any(axis=1).sum()) - unscored
    notes = []
    if partly_measured > 0:
        lacking = listing(frame.columns[is_missing.any()])
        problem = f"Scored {plural(partly_measured, 'row')} without one or more of {lacking}."
        notes.append(Note(problem, (Option("which", "used"), " says what each row's score used.")))
    if unscored:
        notes.append(Note(f"{plural(unscored, 'row')} had no usable measurement, and no score."))
    return tuple(notes)
