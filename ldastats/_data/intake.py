"""Keeping the usable rows of aligned data: missing values, weights and finite numbers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypeAlias, cast, get_args

import numpy as np
import pandas as pd

from ldastats._checks import check_choice
from ldastats._core.limits import check_total_weight
from ldastats._core.moments import take
from ldastats._core.rows import Array, Rows, blocks
from ldastats._data.alignment import Aligned
from ldastats._data.columns import check_columns
from ldastats._data.formula import Plan, Variable
from ldastats._data.frames import gaps_of, is_number, name_row, rows_if_numeric
from ldastats._data.levels import Factor, as_numbers, factorize
from ldastats._data.sample import fingerprint
from ldastats._messages import plural
from ldastats.exceptions import InputError, Option

_ROUNDING = 1e-12
MissingPolicy: TypeAlias = Literal["raise", "drop", "mean"]
WeightKind: TypeAlias = Literal["none", "whole", "fractional"]

_SQUARABLE = 1e140


class Role(NamedTuple):
    """Something that can be missing in a row: how a message opens on it, and its column."""

    title: str
    column: str | None


@dataclass(frozen=True)
class Attrition:
    """The rows that were not usable. `gaps` counts each column's missing values.

    `squared_weights` is the sum of those of the usable rows, or 0 if it is not known.
    """

    dropped: int = 0
    weightless: int = 0
    weights: WeightKind = "none"
    gaps: Counter[Role] = field(default_factory=Counter)
    squared_weights: float = 0.0

    def merge(self, other: "Attrition") -> "Attrition":
        """The counts of both sets of rows together."""
        return Attrition(
            self.dropped + other.dropped,
            self.weightless + other.weightless,
            max(self.weights, other.weights, key=get_args(WeightKind).index),
            self.gaps + other.gaps,
            self.squared_weights + other.squared_weights,
        )


class Scanned(NamedTuple):
    """An all-numeric frame as a matrix, and its fingerprint."""

    x: Rows
    probe: Array


@dataclass(frozen=True)
class Batch:
    """Complete rows with positive weights.

    `kept` marks them among the rows that were given. `scanned` is there if the matrix is already
    known.
    """

    response: Factor
    response_variable: Variable
    frame: pd.DataFrame
    weights: Array | None
    kept: Array
    dropped: pd.Index
    attrition: Attrition
    scanned: Scanned | None = None
    groups: Factor | None = None


def missing_policy(missing: str) -> MissingPolicy:
    """Check the option `missing`. statsmodels' "none" refuses missing values too."""
    check_choice("missing", missing, ("raise", "drop", "mean", "none"))
    return "raise" if missing == "none" else cast("MissingPolicy", missing)


def checked_weights(aligned: Aligned) -> Array | None:
    """The frequency weights, with NaN where one is missing."""
    column = aligned.partners.get("freq_weights")
    if column is None:
        return None
    if pd.api.types.infer_dtype(column) in ("decimal", "integer", "floating"):
        column = as_numbers(column, "freq_weights")
    if not is_number(column.dtype):
        raise InputError((Option("freq_weights"), f" must be numbers, not {column.dtype}."))
    weights = column.to_numpy(dtype=float, na_value=np.nan, copy=True)
    impossible = np.flatnonzero((weights < 0) | np.isinf(weights))
    if len(impossible):
        first, index = impossible[0], aligned.frame.index
        raise InputError(
            (Option("freq_weights"), f" is {weights[first]:g} at {name_row(index, first)}."),
            "A weight says how often its row occurs: make it finite and not negative.",
            row=index[first],
        )
    whole = np.round(weights)
    if np.allclose(weights, whole, _ROUNDING, 0, equal_nan=True):  # as counts from shares are
        weights = whole
    with np.errstate(over="ignore"):
        check_total_weight(np.nansum(weights))
    return weights


def _weight_kind(weights: Array | None) -> WeightKind:
    if weights is None:
        return "none"
    return "whole" if (weights == np.round(weights)).all() else "fractional"


def usable_rows(
    aligned: Aligned, missing: MissingPolicy, plan: Plan | None = None, *, training: bool = True
) -> Batch:
    """Keep the complete rows. With a `plan`, only its columns count and the response is one."""
    frame = aligned.frame
    labels = aligned.partners.get("endog")
    if plan is not None:
        check_columns(plan.all_inputs, frame.columns)
        frame = frame[list(plan.all_inputs)]
    elif labels is None:
        raise InputError((Option("endog"), " is None."), "Pass the class of each row.")
    holes: dict[Role, Array] = {}
    if labels is not None:
        name = "y" if labels.name is None else str(labels.name)
        response = factorize(labels, name)
        holes[Role(f"The response {name!r}", name)] = response.codes < 0
    weights = checked_weights(aligned)
    if weights is not None:
        holes[Role("The weight", None)] = np.isnan(weights)
    groups = _groups(aligned)
    if groups is not None:
        holes[Role("The group", groups.levels.name)] = groups.codes < 0
    scanned = _scan(frame) if plan is None and training else None
    if scanned is None or not np.isfinite(scanned.probe).all():
        holes |= _holes_in(frame)
    incomplete = _incomplete_rows(holes, frame.index, missing)
    weightless = np.zeros(len(frame), bool) if weights is None else (weights == 0) & ~incomplete
    dropped = frame.index[np.flatnonzero(incomplete)]
    kept = ~(incomplete | weightless)
    if not kept.all():
        frame = frame[kept].infer_objects()
        weights = take(weights, kept)
        groups = _groups(aligned, kept)
        scanned = None
        if labels is not None:
            response = factorize(labels[kept], name)
    if labels is None:
        assert plan is not None
        variable, response = _computed_response(plan, frame, weights, training)
    else:
        variable = Variable.of_column(name)
    gaps = Counter({role: int(hole.sum()) for role, hole in holes.items() if len(dropped)})
    squares = float(len(frame) if weights is None else weights @ weights)
    attrition = Attrition(len(dropped), int(weightless.sum()), _weight_kind(weights), gaps, squares)
    return Batch(response, variable, frame, weights, kept, dropped, attrition, scanned, groups)


def _groups(aligned: Aligned, kept: Array | slice = slice(None)) -> Factor | None:
    column = aligned.partners.get("groups")
    if column is None:
        return None
    return factorize(column.iloc[kept], "groups" if column.name is None else str(column.name))


def _scan(frame: pd.DataFrame) -> Scanned | None:
    """The fingerprint is needed anyway, and shows missing values much faster than pandas."""
    x = rows_if_numeric(frame) if frame.size else None
    return None if x is None else Scanned(x, fingerprint(x))


def _holes_in(frame: pd.DataFrame) -> dict[Role, Array]:
    return {Role(f"Column {name!r}", name): rows for name, rows in gaps_of(frame).items()}


def _computed_response(
    plan: Plan, frame: pd.DataFrame, weights: Array | None, training: bool
) -> tuple[Variable, Factor]:
    variable = plan.response
    assert variable is not None
    if not len(frame):
        return variable, factorize(pd.Series([], dtype=object), variable.name)
    if training:
        variable, value = variable.learn(frame, weights, plan.context)
        variable = replace(variable, rowwise=variable.is_rowwise(frame, plan.context))
    else:
        value = variable.evaluate(frame, plan.context)
    if isinstance(value, np.ndarray):
        raise InputError(f"The response {variable.name} must be one column of classes.")
    response = value if isinstance(value, Factor) else factorize(value, variable.name)
    role = Role(f"The response {variable.name}", variable.inputs[0])
    undefined = np.flatnonzero(response.codes < 0)
    if len(undefined):
        raise InputError(
            f"{role.title} is undefined at {name_row(frame.index, undefined[0])}.",
            "Correct or remove that row.",
            column=role.column,
            row=frame.index[undefined[0]],
        )
    return variable, response


def _incomplete_rows(holes: dict[Role, Array], index: pd.Index, missing: MissingPolicy) -> Array:
    incomplete = np.zeros(len(index), bool)
    for role, hole in holes.items():
        if missing == "raise" and hole.any():
            first = int(hole.argmax())
            raise InputError(
                f"{role.title} is missing at {name_row(index, first)} "
                f"({plural(hole.sum(), 'row')} in all).",
                ("Fill it in, or drop such rows with ", Option("missing", "drop"), "."),
                column=role.column,
                row=index[first],
            )
        incomplete |= hole
    return incomplete


def check_finite(x: Rows, probe: Array, names: Sequence[str], index: pd.Index) -> None:
    """Name the first value that is infinite, undefined, or too large or small to square."""
    size = np.abs(probe).max(axis=0)
    is_doubtful = ~(size < _SQUARABLE) | ((size > 0) & (size < 1 / _SQUARABLE))
    for position in np.flatnonzero(is_doubtful).tolist():
        column = np.concatenate([x[rows][:, position] for rows in blocks(*x.shape)])
        undefined = np.flatnonzero(~np.isfinite(column))
        if len(undefined):
            raise not_finite(names[position], column[undefined[0]], index, undefined[0])
        raise InputError(
            f"Column {names[position]!r} has values around {np.abs(column).max():.0e}, whose "
            "squares are beyond floating point.",
            "Change its units to rescale it.",
            column=names[position],
        )


def not_finite(name: str, value: float, index: pd.Index, position: int | np.integer) -> InputError:
    """The error for a predictor that is infinite or undefined in some row."""
    kind = "infinite" if np.isinf(value) else "undefined"
    remedy = "Correct or remove that row."
    if "cut(" in name:
        remedy = "Give cut() breaks that cover every row, with include.lowest=TRUE or -Inf and Inf."
    return InputError(
        f"Column {name!r} is {kind} ({value}) at {name_row(index, position)}.",
        remedy,
        column=name,
        row=index[position],
    )
