"""Naming a class whose own covariance has no inverse, and the cause."""

import numpy as np

from ldastats._core.moments import Moments
from ldastats._core.quadratic import QuadraticFit
from ldastats._core.rows import Array
from ldastats._core.whiten import deviations
from ldastats._data.sample import Sample
from ldastats._messages import LDA_MODEL, listing, plural
from ldastats.estimators.reduction import Space
from ldastats.exceptions import InputError, Option
from ldastats.fitting.training import Training

_INSPECTED_ROWS = 1000


class SingularClass(InputError):
    """A class's covariance has no inverse."""


def varying_columns(moments: Moments) -> Array:
    """Marks the columns that vary within some class."""
    return deviations(np.vstack(moments.roots), moments.n, moments.magnitude) > 0


def check_counts(training: Training) -> None:
    """Refuse a class with no more rows than predictors, before any covariance is factored."""
    predictors = len(training.names)
    too_small = np.flatnonzero(training.counts <= predictors)
    sample = training.source
    if not len(too_small) or not isinstance(sample, Sample):
        return
    # A column that is constant in every class drops out, so this holds only if none is.
    members = np.flatnonzero(sample.codes == training.counts.argmax())
    rows = sample.x[members[:_INSPECTED_ROWS]]
    if deviations(rows - rows[0], len(rows), 4 * np.abs(rows).max(axis=0)).all():
        code = int(too_small[0])
        cause = _too_few(training.counts[code], predictors, "predictors")
        raise _error(training, code, cause, "predictors", is_shrunk=False)


def check_regular(fit: QuadraticFit, space: Space, training: Training, *, is_shrunk: bool) -> None:
    """Name a singular class. A column that is constant in all of them only drops out."""
    varying = varying_columns(space.moments)
    kind = "predictors" if space.components is None else "components"
    for code, whitener in enumerate(fit.whiteners):
        if whitener.rank >= varying.sum():
            continue
        columns = space.names[whitener.constant & varying]
        if training.counts[code] <= varying.sum():
            columns = columns[:0]
            cause = _too_few(training.counts[code], varying.sum(), kind)
        elif len(columns):
            cause = f"column {listing(columns)} is constant within it"
        else:
            columns = space.names[whitener.aliased]
            cause = f"columns {listing(columns)} are collinear within it"
        column = next(iter(columns), None)
        raise _error(training, code, cause, kind, is_shrunk=is_shrunk, column=column)


def _too_few(rows: float, columns: int, kind: str) -> str:
    return f"it has {plural(rows, 'row')}, and needs more than the {columns:,} {kind}"


def _error(
    training: Training,
    code: int,
    cause: str,
    kind: str,
    *,
    is_shrunk: bool,
    column: str | None = None,
) -> SingularClass:
    cure = (Option("shrinkage", 0.1), " or ", Option("pooling", 0.5))
    if is_shrunk or training.counts[code] <= 1:
        cure = (Option("pooling", 0.5), " with ", Option("shrinkage", 0.1))
    return SingularClass(
        f"The covariance of class {listing(training.classes[[code]])} is singular: {cause}.",
        ("Use ", *cure, f", fewer {kind}, or ", LDA_MODEL, "."),
        column=column,
    )
