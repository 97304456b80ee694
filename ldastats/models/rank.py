"""Saying which columns are constant, collinear or separating, in every model's words alike."""

import numpy as np
import pandas as pd

from ldastats._core.moments import Moments
from ldastats._core.rows import EPS
from ldastats._core.whiten import AnyWhitener, deviations, exhausts
from ldastats._messages import listing, warn
from ldastats.exceptions import InputError, Option, RankWarning, SeparationWarning


def check_within(moments: Moments, names: pd.Index, lenient: bool = False) -> list[str]:
    """Refuse data with no within-class variation, and a column that has none yet separates.

    `lenient` makes the second a warning, and returns it as a note.
    """
    k = len(moments.counts)
    if moments.n <= k:
        raise InputError(
            f"There are {moments.n:g} rows in {k} classes, which leaves none to estimate the "
            "covariance.",
            (
                "Give more rows than classes. Any ",
                Option("freq_weights"),
                " must be counts, not shares.",
            ),
        )
    flat = deviations(moments.within, moments.n, moments.magnitude) == 0
    separating = flat & (np.ptp(moments.centred, axis=0) > 8 * EPS * moments.magnitude)
    fault = (
        f"Column {listing(names[separating])} separates the classes: it is constant within each "
        "and differs between them, so its coefficient would be infinite. It probably encodes the "
        "class."
    )
    if separating.any() and (flat.all() or not lenient):
        raise InputError(
            fault, "Remove it, or classify by it directly.", column=names[separating][0]
        )
    if flat.all():
        raise _all_constant(names)
    if not separating.any():
        return []
    return [warn(SeparationWarning, f"{fault} It is left out.", column=names[separating][0])]


def rank_notes(
    whitener: AnyWhitener, names: pd.Index, wide: bool, where: str, has_tol: bool = False
) -> list[str]:
    """Warn of whatever the whitener cut. `has_tol` says that `tol` and `shrinkage` can help."""
    notes: list[str] = []
    if whitener.constant.any():
        constant = names[whitener.constant]
        problem = f"Column {listing(constant)} is constant, and gets coefficient 0."
        notes.append(warn(RankWarning, problem, column=constant[0]))
    if wide:
        problem = (
            f"There are more predictors ({len(names):,}) than the rows can support: their "
            f"covariance has rank {whitener.rank:,}, and the fit uses that subspace alone."
        )
        shrink = ("Consider ", Option("shrinkage", "auto"), ".")
        notes.append(warn(RankWarning, problem, shrink if has_tol else ""))
    elif whitener.aliased.any():
        aliased = names[whitener.aliased]
        problem = (
            f"Columns {listing(aliased)} are collinear {where} (rank {whitener.rank:,} of "
            f"{len(names):,}), so their separate coefficients are not determined."
        )
        lower = ("Remove one of them, or lower ", Option("tol"), " if they differ slightly.")
        remedy = lower if has_tol else "Remove one of them."
        notes.append(warn(RankWarning, problem, remedy, column=aliased[0]))
    return notes


def total_rank_notes(whitener: AnyWhitener, moments: Moments, names: pd.Index) -> list[str]:
    """`rank_notes` for the models that regress on the predictors, whatever the class."""
    if not whitener.rank:
        raise _all_constant(names)
    wide = bool(whitener.aliased.any()) and exhausts(whitener, moments.n - 1)
    return rank_notes(whitener, names, wide, "over all rows")


def _all_constant(names: pd.Index) -> InputError:
    return InputError(
        f"Every predictor is constant ({listing(names)}).", "Give one that varies.", column=names[0]
    )
