"""The one comparison: every element of every quantity, aligned by label and by sign."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._messages import listing
from ldastats.parity.engine.answers import Answers, decisions_of
from ldastats.parity.engine.policy import Policy
from ldastats.parity.engine.tolerances import QUANTITIES, TIE

PASS = "pass"
FAIL = "fail"
LIMITATION = "MASS limitation"
NOT_RUN = "not run"

_TIED_AXES = 1e-6
_LIMITS_IN_A_TIE = 100
_ON_CANONICAL_AXES = ("raw", "standardized", "structure", "centroids")
_ABSOLUTE = ("counts", "prior", "posterior", "loo_posterior", "structure")


@dataclass(frozen=True)
class Check:
    """One quantity's result. `error` is the worst scaled difference, at `row` and `column`."""

    quantity: str
    status: str
    limit: float
    values: int = 0
    error: float = np.nan
    absolute: float = np.nan
    relative: float = np.nan
    row: int | str = ""
    column: str = ""
    ours: float | str = ""
    theirs: float | str = ""
    note: str = ""
    witness: str = ""

    @property
    def digits(self) -> float:
        """Agreeing digits, from 0 to the 16 of double precision."""
        is_count = QUANTITIES[self.quantity].limit == 0
        return 0.0 if is_count and self.error else digits(self.error)


def digits(error: float) -> float:
    """The digits that an error of this size leaves agreeing."""
    return float(np.clip(-np.log10(max(error, 1e-16)), 0, 16))


def failures(checks: Mapping[str, Check]) -> list[Check]:
    """The checks that failed."""
    return [check for check in checks.values() if check.status == FAIL]


def worst_error(checks: Mapping[str, Check]) -> float:
    """The largest error among the numeric quantities."""
    errors = [check.error for check in checks.values() if check.limit and check.status != NOT_RUN]
    return max(errors, default=0.0)


def _tied_groups(values: Array) -> list[Array]:
    return np.split(
        np.arange(len(values)), np.flatnonzero(values[1:] < values[:-1] * (1 - _TIED_AXES)) + 1
    )


def _turn(
    ours: pd.DataFrame, theirs: pd.DataFrame, unit: Array, sizes: Array
) -> tuple[Array, list[str]]:
    """The flips and rotations that take our axes onto theirs, and a sentence on each."""
    overlap = (unit * ours.to_numpy()).T @ (unit * theirs.loc[ours.index].to_numpy())
    turn = np.eye(len(sizes))
    sentences = []
    for group in _tied_groups(sizes):
        block = np.ix_(group, group)
        left, _, right = np.linalg.svd(np.nan_to_num(overlap[block]))
        turn[block] = left @ right
        names = ", ".join(ours.columns[group])
        if len(group) > 1:
            sentences.append(f"{names} have tied singular values: compared as a subspace.")
        elif turn[block] < 0:
            sentences.append(f"The sign of {names}, which is arbitrary, was reversed.")
    return turn, sentences


def align_axes(ours: Answers, theirs: Answers, sd: pd.Series) -> tuple[Answers, list[str]]:
    """Flip each axis, or turn axes of tied size, onto the other side's."""
    turned = dict(ours)
    sentences: list[str] = []
    for guide, sizes, followers in (
        ("scaling", "svd", ("scaling", "scores")),
        ("raw", "canonical", _ON_CANONICAL_AXES),
    ):
        if guide not in ours or guide not in theirs or sizes not in theirs:
            continue
        mine, other = ours[guide], theirs[guide]
        if not mine.size or mine.shape != other.shape or set(mine.index) != set(other.index):
            continue
        unit = sd.reindex(mine.index).fillna(1).to_numpy()[:, None]
        turn, said_of_axes = _turn(mine, other, unit, theirs[sizes].to_numpy()[:, 0])
        sentences += said_of_axes
        for name in ours.keys() & set(followers):
            frame = ours[name]
            used = frame.shape[1]
            cells = frame.to_numpy() @ turn[:used, :used]
            turned[name] = pd.DataFrame(cells, frame.index, frame.columns)
    return turned, sentences


def _label_problem(ours: pd.DataFrame, theirs: pd.DataFrame) -> str:
    if isinstance(theirs.index, pd.RangeIndex) and len(ours) != len(theirs):
        return f"Python has {len(ours):,} rows and the reference {len(theirs):,}."
    for mine, other in ((ours.index, theirs.index), (ours.columns, theirs.columns)):
        if not mine.equals(other) and set(mine) != set(other):
            sides = {"Python": mine.difference(other), "the reference": other.difference(mine)}
            return " ".join(
                f"Only {side} has {listing(only, 4)}." for side, only in sides.items() if len(only)
            )
    return ""


class RowVerdicts(NamedTuple):
    """For each row: whether its numbers differ, whether its decision does, and any mere tie."""

    numbers: Array
    decisions: Array
    ties: Array

    @property
    def differs(self) -> Array:
        """Marks the rows that differ in any way that counts."""
        return self.numbers | self.decisions


@dataclass(frozen=True)
class Yardstick:
    """How differences are measured.

    `sd` is each predictor's within-class sd. Log-odds may break their limit where the posteriors
    agree within `slack`, which is for a side whose tiny posteriors are not accurate.
    """

    sd: pd.Series
    limits: Mapping[str, float]
    slack: float = 0.0
    policy: Policy = field(default_factory=Policy)

    def compare(self, ours: Answers, theirs: Answers) -> dict[str, Check]:
        """Check each quantity that both sides have."""
        ours = align_axes(ours, theirs, self.sd)[0]
        shared = [name for name in QUANTITIES if name in ours and name in theirs]
        return {name: self._check(name, ours, theirs) for name in shared}

    def _check(self, name: str, ours: Answers, theirs: Answers) -> Check:
        frame = theirs[name]
        limit = self.limits[name]
        by_row = isinstance(frame.index, pd.RangeIndex)
        problem = _label_problem(ours[name], frame)
        if problem:
            return Check(name, FAIL, limit, error=np.inf, note=problem)
        if by_row and not len(frame):
            return Check(name, NOT_RUN, limit, note="There are no rows to score: exog is empty.")
        if name.endswith("class"):
            return self._check_decisions(name, ours, theirs)
        if not frame.size:
            return Check(name, PASS, limit, 0, 0)
        mine, other, gaps, errors, used = self._errors(name, ours, theirs)
        with np.errstate(invalid="ignore", divide="ignore"):
            relative = np.where((gaps == 0) | (other == 0), 0, gaps / np.abs(other))
        row, column = np.unravel_index(errors.argmax(), errors.shape)
        return Check(
            quantity=name,
            status=PASS if errors[row, column] <= limit else FAIL,
            limit=limit,
            values=int(used.sum()),
            error=float(errors[row, column]),
            absolute=float(gaps.max()),
            relative=float(np.nan_to_num(relative, nan=np.inf, posinf=np.inf).max()),
            row=int(row) if by_row else frame.index[row],
            column=frame.columns[column],
            ours=float(mine[row, column]),
            theirs=float(other[row, column]),
        )

    def _errors(self, name: str, ours: Answers, theirs: Answers) -> tuple[Array, ...]:
        """Both sides' cells, their gaps, the scaled errors, and marks of the cells compared."""
        frame = theirs[name]
        mine = ours[name].reindex(index=frame.index, columns=frame.columns).to_numpy(float)
        other = frame.to_numpy(float)
        used = np.ones(other.shape, bool)
        is_within_slack = np.zeros(other.shape, bool)
        with np.errstate(invalid="ignore", divide="ignore"):
            if name == "log_odds":
                if self.slack:
                    ours_chance = np.nan_to_num(np.exp(mine))
                    is_within_slack = np.abs(ours_chance - np.exp(other)) <= self.slack
                likeliest = np.nan_to_num(other, nan=-np.inf).argmax(axis=1)[:, None]
                mine = mine - np.take_along_axis(mine, likeliest, 1)
                other = other - np.take_along_axis(other, likeliest, 1)
                used = ~np.isnan(other)
            is_same = (mine == other) | (np.isnan(mine) & np.isnan(other)) | ~used
            gaps = np.where(
                is_same, 0, np.nan_to_num(np.abs(mine - other), nan=np.inf, posinf=np.inf)
            )
            errors = np.where(is_same, 0, gaps / self._scale(name, theirs))
        is_in_a_tail = is_within_slack & ~(errors <= self.limits[name])
        gaps[is_in_a_tail] = errors[is_in_a_tail] = 0
        return mine, other, gaps, errors, used

    def _units(self, names: pd.Index) -> Array:
        return self.sd.where(self.sd > 0).reindex(names).fillna(1).to_numpy()

    def _scale(self, name: str, theirs: Answers) -> Array | float:
        """What a difference is divided by, as `QUANTITIES` describes it."""
        if name in _ABSOLUTE:
            return 1.0
        frame = theirs[name]
        size = np.abs(np.nan_to_num(frame.to_numpy(float), posinf=0, neginf=0))
        if name == "means":
            return np.maximum(size, self._units(frame.columns))
        if name in ("scaling", "raw"):
            sd = self._units(frame.index)[:, None]
            return (size * sd).max(axis=0) / sd
        if name == "components":
            return size
        if name == "precisions":
            variances = self._units(frame.index)[:, None] ** 2
            return (size * variances).max(axis=0) / variances
        if name == "params":
            predictors = frame.index[1:]
            sd = self._units(predictors)[:, None]
            reach = (
                theirs["means"].abs().max()[predictors].to_numpy()
                if "means" in theirs
                else sd[:, 0]
            )
            intercept = max(1, size[0].max(), (reach @ size[1:]).max())
            return np.vstack([intercept, max(1, (size[1:] * sd).max()) / sd])
        if name == "covariances":
            side = frame.shape[1]
            sds = np.sqrt(np.diagonal(size.reshape(-1, side, side), axis1=1, axis2=2))
            return (sds[:, :, None] * sds[:, None]).reshape(-1, side)
        return np.maximum(size, 1)

    def _changed(
        self, ours: Answers, theirs: Answers, prefix: str, margin: Array | float
    ) -> tuple[Array, Array]:
        """Marks of the rows whose class differs: really, and only by a tie in the reference."""
        mine = ours[prefix + "class"].to_numpy()[:, 0]
        other = decisions_of(theirs, prefix)
        differs = mine != other
        is_tie = np.zeros(len(mine), bool)
        if prefix + "posterior" in theirs and differs.any():
            rows = np.flatnonzero(differs)
            policy = Policy() if prefix else self.policy
            posterior = theirs[prefix + "posterior"].iloc[rows]
            margins = np.broadcast_to(margin, len(mine))[rows]
            is_tie[rows] = policy.could_decide(posterior, mine[rows], margins)
            is_tie[rows] &= policy.could_decide(posterior, other[rows], margins)
        return differs & ~is_tie, is_tie

    @property
    def _tie(self) -> float:
        """MASS breaks near ties at random. A production rule leaves only those of rounding."""
        return (
            TIE if self.policy.is_plain else min(TIE, _LIMITS_IN_A_TIE * self.limits["posterior"])
        )

    def _check_decisions(self, name: str, ours: Answers, theirs: Answers) -> Check:
        prefix = name.removesuffix("class")
        changed, ties = self._changed(ours, theirs, prefix, TIE if prefix else self._tie)
        note = (
            f"{ties.sum():,} differ only by a tie, which MASS breaks at random."
            if ties.any()
            else ""
        )
        if not changed.any():
            return Check(name, PASS, 0, len(changed), 0, note=note)
        row = int(changed.argmax())
        return Check(
            quantity=name,
            status=FAIL,
            limit=0,
            values=len(changed),
            error=int(changed.sum()),
            row=row,
            ours=ours[name].iat[row, 0],
            theirs=decisions_of(theirs, prefix)[row],
            note=note,
        )

    def by_row(self, ours: Answers, theirs: Answers, widening: Array | None = None) -> RowVerdicts:
        """Each row's verdict. `widening` multiplies each row's limits, for generated rows."""
        rows = len(theirs["class"])
        factor = np.ones(rows) if widening is None else widening
        names = ["posterior", "log_odds"] if "posterior" in theirs else ["scores"]
        numbers = np.zeros(rows, bool)
        for name in (name for name in names if name in ours and name in theirs):
            errors = self._errors(name, ours, theirs)[3].max(axis=1, initial=0)
            if name == "log_odds" and self.slack and widening is not None:
                gaps = self._errors("posterior", ours, theirs)[2].max(axis=1, initial=0)
                errors[gaps <= self.slack * factor] = 0
            numbers |= errors > self.limits[name] * factor
        # A generated row is put next to a boundary, where a difference within the limit decides.
        margin = self._tie + 8 * self.limits["posterior"] * factor * (widening is not None)
        return RowVerdicts(numbers, *self._changed(ours, theirs, "", margin))
