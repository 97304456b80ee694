"""Saying which columns are constant, collinear or separating, in every model's words alike."""

import numpy as np
import pandas as pd

from ldastats._core.moments import Moments
from ldastats._core.rows import EPS
from ldastats._core.whiten import AnyWhitener, deviations
from ldastats._messages import listing, warn
from ldastats.exceptions import InputError, RankWarning, SeparationWarning


def check_within(moments: Moments, names: pd.Index, lenient: bool = False) -> list[str]:
    """Refuse data with no within-class variation, and a column that has none yet separates.

    `lenient` makes the second a warning, and returns it as a note.
    """
    k = len(moments.counts)
    if moments.n <= k:
        raise InputError(
            f"There are {moments.n:g} rows in {k} classes, which leaves none to estimate the "
            "covariance. Give more rows than classes; freq_weights must be counts, not shares."
        )
    flat = deviations(moments.within, moments.n, moments.magnitude) == 0
    separating = flat & (np.ptp(moments.centred, axis=0) > 8 * EPS * moments.magnitude)
    fault = (
        f"Column {listing(names[separating])} separates the classes: it is constant within each "
        "and differs between them, so its coefficient would be infinite. It probably encodes the "
        "class."
    )
    if separating.any() and (flat.all() or not lenient):
        raise InputError(f"{fault} Remove it, or classify by it directly.")
    if flat.all():
        raise _all_constant(names)
    return [warn(SeparationWarning, f"{fault} It is left out.")] if separating.any() else []


def rank_notes(
    whitener: AnyWhitener, names: pd.Index, wide: bool, where: str, remedy: str = ""
) -> list[str]:
    """Warn of whatever the whitener cut."""
    messages = []
    if whitener.constant.any():
        messages.append(
            f"Column {listing(names[whitener.constant])} is constant, and gets coefficient 0."
        )
    if wide:
        messages.append(
            f"There are more predictors ({len(names):,}) than the rows can support: their "
            f"covariance has rank {whitener.rank:,}, and the fit uses that subspace alone. {remedy}"
        )
    elif whitener.aliased.any():
        messages.append(
            f"Columns {listing(names[whitener.aliased])} are collinear {where} (rank "
            f"{whitener.rank:,} of {len(names):,}), so their separate coefficients are not "
            "determined. Remove one of them"
            + (", or lower tol if they differ slightly." if remedy else ".")
        )
    return [warn(RankWarning, message.strip()) for message in messages]


def total_rank_notes(whitener: AnyWhitener, moments: Moments, names: pd.Index) -> list[str]:
    """`rank_notes` for the models that regress on the predictors, whatever the class."""
    if not whitener.rank:
        raise _all_constant(names)
    wide = bool(whitener.aliased.any()) and whitener.rank >= moments.n - 1
    return rank_notes(whitener, names, wide, "over all rows")


def _all_constant(names: pd.Index) -> InputError:
    return InputError(f"Every predictor is constant ({listing(names)}): give one that varies.")
