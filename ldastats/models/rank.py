"""Saying which columns are constant, collinear or separating, in the same words for every model."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ldastats._core.factoring import triangle
from ldastats._core.moments import Moments
from ldastats._core.rows import EPS, Array
from ldastats._core.whiten import AnyWhitener, deviations, exhausts
from ldastats._data.design import Design
from ldastats._messages import listing, warn
from ldastats.exceptions import InputError, Option, RankWarning, SeparationWarning, Text

_SLIGHT_SPREAD = 1e-3


def check_rows(moments: Moments) -> None:
    """Refuse data that have no more rows than classes."""
    classes = len(moments.counts)
    if moments.n <= classes:
        raise InputError(
            f"There are {moments.n:g} rows in {classes} classes, which leaves none to estimate "
            "the covariance.",
            ("Give more rows than classes. Any ", Option("freq_weights"), " must be counts."),
        )


def check_within(
    moments: Moments, names: pd.Index, design: Design | None = None, *, lenient: bool = False
) -> Moments:
    """Refuse data with no within-class variation, and a column that has none yet separates.

    `lenient` gives such a column a slight spread instead, so that it decides wherever it can.
    `design` names their sources. Returns the statistics to fit.
    """
    check_rows(moments)
    is_flat = deviations(moments.within, moments.n, moments.magnitude) == 0
    separates = is_flat & (np.ptp(moments.centred, axis=0) > 8 * EPS * moments.magnitude)
    if not separates.any():
        if is_flat.all():
            raise all_constant(names)
        return moments
    columns = names[separates]
    problem = (
        f"Column {listing(columns)} separates the classes: it is constant within each and "
        "differs between them, so its coefficient would be infinite. It probably encodes the "
        "class."
    )
    if not lenient:
        inputs = design.select(np.flatnonzero(separates).tolist()).inputs if design else columns
        leave_out = Option("exclude", advice=f"Leave out {listing(inputs)}")
        raise InputError(problem, (leave_out, ", or classify by it directly."), column=columns[0])
    outcome = f"It decides, with an sd of {_SLIGHT_SPREAD:g} times its least step between classes."
    warn(SeparationWarning, f"{problem} {outcome}", column=columns[0])
    spread = np.zeros((len(columns), len(names)))
    spread[:, separates] = np.diag(_slight_spreads(moments)[separates])
    rows = moments.counts if len(moments.roots) > 1 else [moments.n]
    pairs = zip(moments.roots, rows, strict=True)
    return replace(moments, roots=tuple(triangle(root, n**0.5 * spread) for root, n in pairs))


def _slight_spreads(moments: Moments) -> Array:
    """The sd that each column is given if it has none."""
    steps = np.diff(np.sort(moments.centred, axis=0), axis=0)
    is_step = steps > 8 * EPS * moments.magnitude
    return _SLIGHT_SPREAD * steps.min(axis=0, where=is_step, initial=np.inf)


def was_given_spread(moments: Moments) -> bool:
    """Whether these are statistics in which `check_within` gave some column its spread."""
    sd = deviations(np.vstack(moments.roots), moments.n, moments.magnitude)
    return bool(np.isclose(sd, _slight_spreads(moments), rtol=1e-9, atol=0).any())


def warn_of_rank(
    whitener: AnyWhitener, names: pd.Index, where: str, *, wide: bool, has_tol: bool = False
) -> None:
    """Warn of whatever the whitener cut. `has_tol` says that `tol` and `shrinkage` can help."""
    if whitener.constant.any():
        constant = names[whitener.constant]
        problem = f"Column {listing(constant)} is constant, and gets coefficient 0."
        if len(constant) > 1:
            problem = f"Each of columns {listing(constant)} is constant, and gets coefficient 0."
        warn(RankWarning, problem, column=constant[0])
    if wide:
        problem = (
            f"There are more predictors ({len(names):,}) than the rows can support: their "
            f"covariance has rank {whitener.rank:,}, and the fit uses that subspace alone."
        )
        cures = ("Consider ", Option("shrinkage", "auto"), " or ", Option("pca", "cv"), ".")
        warn(RankWarning, problem, cures if has_tol else "")
    elif whitener.aliased.any():
        aliased = names[whitener.aliased]
        problem = (
            f"Columns {listing(aliased)} are collinear {where} (rank {whitener.rank:,} of "
            f"{len(names):,}), so their separate coefficients are not determined."
        )
        remedy: Text = "Remove one of them."
        if has_tol:
            remedy = ("Remove one of them, or lower ", Option("tol"), " if they differ slightly.")
        warn(RankWarning, problem, remedy, column=aliased[0])


def warn_of_total_rank(whitener: AnyWhitener, moments: Moments, names: pd.Index) -> None:
    """`warn_of_rank` for the models that regress on the predictors, whatever the class."""
    if not whitener.rank:
        raise all_constant(names)
    wide = bool(whitener.aliased.any()) and exhausts(whitener, moments.n - 1)
    warn_of_rank(whitener, names, "over all rows", wide=wide)


def all_constant(names: pd.Index) -> InputError:
    """The error for data in which nothing varies."""
    return InputError(
        f"Every predictor is constant ({listing(names)}).", "Give one that varies.", column=names[0]
    )
