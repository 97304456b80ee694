"""The one comparison: every element of every quantity, aligned by label and by sign."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._messages import listing
from ldastats.parity.job import NO_CLASS, Answers
from ldastats.parity.tolerances import QUANTITIES, TIE

PASS, FAIL, LIMITATION, NOT_RUN = "pass", "fail", "MASS limitation", "not run"
_TIED_AXES = 1e-6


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
        if self.quantity.endswith("class") and self.error:
            return 0.0
        return digits(self.error)


def digits(error: float) -> float:
    return float(np.clip(-np.log10(max(error, 1e-16)), 0, 16))


def align_axes(ours: Answers, theirs: Answers, sd: pd.Series) -> tuple[Answers, list[str]]:
    """Flip each axis, or turn axes of tied singular values, onto the other side's."""
    if "scaling" not in ours or "scaling" not in theirs:
        return ours, []
    a, b, svd = ours["scaling"], theirs["scaling"], theirs["svd"].to_numpy()[:, 0]
    if not a.size or a.shape != b.shape or set(a.index) != set(b.index):
        return ours, []
    unit = sd.reindex(a.index).fillna(1).to_numpy()[:, None]
    overlap = (unit * a.to_numpy()).T @ (unit * b.loc[a.index].to_numpy())
    turn, said = np.eye(len(svd)), []
    for group in np.split(
        np.arange(len(svd)), np.flatnonzero(svd[1:] < svd[:-1] * (1 - _TIED_AXES)) + 1
    ):
        block = np.ix_(group, group)
        u, _, vt = np.linalg.svd(np.nan_to_num(overlap[block]))
        turn[block] = u @ vt
        if len(group) > 1:
            said.append(
                f"{', '.join(a.columns[group])} have tied singular values: compared as a subspace."
            )
        elif turn[block] < 0:
            said.append(f"The sign of {a.columns[group[0]]}, which is arbitrary, was reversed.")
    turned = dict(ours)
    for name in ours.keys() & {"scaling", "scores"}:
        frame, r = ours[name], ours[name].shape[1]
        turned[name] = pd.DataFrame(frame.to_numpy() @ turn[:r, :r], frame.index, frame.columns)
    return turned, said


def _scale(name: str, theirs: Answers, sd: pd.Series) -> Array | float:
    frame = theirs[name]
    size = np.abs(np.nan_to_num(frame.to_numpy(), posinf=0, neginf=0))

    def unit(names: pd.Index) -> Array:
        return sd.where(sd > 0).reindex(names).fillna(1).to_numpy()

    if name == "means":
        return np.maximum(size, unit(frame.columns))
    if name == "scaling":
        spread = unit(frame.index)[:, None]
        return (size * spread).max(axis=0) / spread
    if name == "params":
        spread, slopes = unit(frame.index[1:])[:, None], size[1:]
        reach = theirs["means"].abs().max()[frame.index[1:]].to_numpy()
        const = max(1, size[0].max(), (reach @ slopes).max())
        return np.vstack([const, max(1, (slopes * spread).max()) / spread])
    if name == "covariances":
        p = frame.shape[1]
        sds = np.sqrt(np.diagonal(size.reshape(-1, p, p), axis1=1, axis2=2))
        return (sds[:, :, None] * sds[:, None]).reshape(-1, p)
    return np.maximum(size, 1) if name in ("svd", "ldet", "scores", "log_odds") else 1.0


def _label_problem(a: pd.DataFrame, b: pd.DataFrame) -> str:
    if isinstance(b.index, pd.RangeIndex) and len(a) != len(b):
        return f"Python has {len(a):,} rows and the reference {len(b):,}."
    for x, y in ((a.index, b.index), (a.columns, b.columns)):
        if not x.equals(y) and set(x) != set(y):
            sides = (("Python", x.difference(y)), ("the reference", y.difference(x)))
            return " ".join(
                f"Only {side} has {listing(only, 4)}." for side, only in sides if len(only)
            )
    return ""


def changed_decisions(ours: Answers, theirs: Answers, prefix: str = "") -> tuple[Array, Array]:
    """The rows whose class differs: really, and only by a tie in the reference."""
    a, b = (side[prefix + "class"].to_numpy()[:, 0] for side in (ours, theirs))
    frame = theirs[prefix + "posterior"]
    posterior = frame.to_numpy()
    # A class beside a missing posterior is a random label, not a decision.
    rows = np.flatnonzero(a != np.where(np.isnan(posterior).any(axis=1), NO_CLASS, b))
    at = frame.columns.get_indexer(a[rows])
    tie = (at >= 0) & (posterior[rows, at] >= (1 - TIE) * posterior[rows].max(axis=1))
    return rows[~tie], rows[tie]


def _decisions(name: str, ours: Answers, theirs: Answers) -> Check:
    changed, ties = changed_decisions(ours, theirs, name.removesuffix("class"))
    note = f"{len(ties):,} differ only by a tie that MASS broke at random." if len(ties) else ""
    count = len(ours[name])
    if not len(changed):
        return Check(name, PASS, 0, count, 0, note=note)
    row = int(changed[0])
    a, b = ours[name].iat[row, 0], theirs[name].iat[row, 0]
    return Check(name, FAIL, 0, count, len(changed), row=row, ours=a, theirs=b, note=note)


def _check(name: str, ours: Answers, theirs: Answers, sd: pd.Series, limit: float) -> Check:
    frame = theirs[name]
    if problem := _label_problem(ours[name], frame):
        return Check(name, FAIL, limit, error=np.inf, note=problem)
    if isinstance(frame.index, pd.RangeIndex) and not len(frame):
        return Check(name, NOT_RUN, limit, note="There are no rows to score: exog is empty.")
    if name.endswith("class"):
        return _decisions(name, ours, theirs)
    a = ours[name].reindex(index=frame.index, columns=frame.columns).to_numpy(float)
    b = frame.to_numpy(float)
    if not b.size:
        return Check(name, PASS, limit, 0, 0)
    used = np.ones(b.shape, bool)
    with np.errstate(invalid="ignore", divide="ignore"):
        if name == "log_odds":
            top = np.nan_to_num(b, nan=-np.inf).argmax(axis=1)[:, None]
            a, b = (side - np.take_along_axis(side, top, 1) for side in (a, b))
            used = ~np.isnan(b)
        same = (a == b) | (np.isnan(a) & np.isnan(b)) | ~used
        gap = np.where(same, 0, np.nan_to_num(np.abs(a - b), nan=np.inf, posinf=np.inf))
        errors = np.where(same, 0, gap / _scale(name, theirs, sd))
        relative = np.where(same | (b == 0), 0, np.nan_to_num(gap / np.abs(b), nan=np.inf)).max()
    i, j = np.unravel_index(errors.argmax(), errors.shape)
    row = int(i) if isinstance(frame.index, pd.RangeIndex) else frame.index[i]
    status = PASS if errors[i, j] <= limit else FAIL
    worst = (row, frame.columns[j], float(a[i, j]), float(b[i, j]))
    return Check(
        name,
        status,
        limit,
        int(used.sum()),
        float(errors[i, j]),
        float(gap.max()),
        float(relative),
        *worst,
    )


def compare(
    ours: Answers, theirs: Answers, sd: pd.Series, limits: Mapping[str, float]
) -> dict[str, Check]:
    """Check each quantity that both sides have. `sd` is each predictor's within-class sd."""
    ours = align_axes(ours, theirs, sd)[0]
    shared = (name for name in QUANTITIES if name in ours and name in theirs)
    return {name: _check(name, ours, theirs, sd, limits[name]) for name in shared}


def failures(checks: Mapping[str, Check]) -> list[Check]:
    return [check for check in checks.values() if check.status == FAIL]


def worst_error(checks: Mapping[str, Check]) -> float:
    """The largest error among the numeric quantities."""
    return max((c.error for c in checks.values() if c.limit and c.status != NOT_RUN), default=0.0)
