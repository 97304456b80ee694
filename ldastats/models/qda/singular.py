"""Naming a class whose own covariance has no inverse, and the cause."""

import numpy as np

from ldastats._core.moments import Moments
from ldastats._core.quadratic import QuadraticFit
from ldastats._core.rows import Array
from ldastats._core.whiten import deviations
from ldastats._data.sample import Sample
from ldastats._messages import LDA_MODEL, listing, plural
from ldastats.exceptions import InputError, Option
from ldastats.fitting.training import Training
from ldastats.models.gaussian.reduction import Space

_INSPECTED_ROWS = 1000


class SingularClass(InputError):
    """A class's covariance has no inverse."""


def varying_columns(moments: Moments) -> Array:
    """Marks the columns that vary within some class."""
    return deviations(np.vstack(moments.roots), moments.n, moments.magnitude) > 0


def check_counts(training: Training, *, is_robust: bool) -> None:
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
        can_pool = _has_rows_to_pool(training, predictors)
        cure = _cure(training.counts[code] <= 1, can_pool, is_robust)
        raise _error(training, code, cause, "predictors", cure)


def check_regular(
    fit: QuadraticFit, space: Space, training: Training, *, is_shrunk: bool, is_robust: bool
) -> None:
    """Name a singular class. A column that is constant in all of them only drops out."""
    varying = varying_columns(space.moments)
    kind = "predictors" if space.components is None else "components"
    for code, whitener in enumerate(fit.whiteners):
        if whitener.rank >= varying.sum():
            continue
        can_pool = _has_rows_to_pool(training, varying.sum())
        columns = space.names[whitener.constant & varying]
        if training.counts[code] <= varying.sum():
            columns = columns[:0]
            cause = _too_few(training.counts[code], varying.sum(), kind)
        elif len(columns):
            cause = f"column {listing(columns)} is constant within it"
        else:
            columns = space.names[whitener.aliased]
            cause = f"columns {listing(columns)} are collinear within it"
            can_pool = False  # they are probably so in every class
        column = next(iter(columns), None)
        cure = _cure(is_shrunk or training.counts[code] <= 1, can_pool, is_robust)
        raise _error(training, code, cause, kind, cure, column)


def _has_rows_to_pool(training: Training, columns: int) -> bool:
    return bool((training.counts - 1).sum() >= columns)


def _too_few(rows: float, columns: int, kind: str) -> str:
    return f"it has {plural(rows, 'row')}, and needs more than the {columns:,} {kind}"


def _cure(needs_both: bool, can_pool: bool, is_robust: bool) -> tuple[str | Option, ...]:
    shrink, pool = Option("shrinkage", 0.1), Option("pooling", 0.5)
    method = (Option("method", "moment"), " with ") if is_robust else ()
    if needs_both:
        return (*method, pool, " with ", shrink)
    return (*method, shrink, " or ", pool) if can_pool else (*method, shrink)


def _error(
    training: Training,
    code: int,
    cause: str,
    kind: str,
    cure: tuple[str | Option, ...],
    column: str | None = None,
) -> SingularClass:
    return SingularClass(
        f"The covariance of class {listing(training.classes[[code]])} is singular: {cause}.",
        ("Use ", *cure, f", fewer {kind}, or ", LDA_MODEL, "."),
        column=column,
    )
