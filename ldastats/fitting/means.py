"""Whether the class means differ, without assuming equal covariances. It needs no model."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

from ldastats._core.limits import TooLarge, check_dense
from ldastats._core.rows import Array
from ldastats._core.whiten import whiten
from ldastats._messages import listing
from ldastats.exceptions import Note, UnavailableError
from ldastats.fitting.grouped import DEPENDENT_ROWS
from ldastats.fitting.procedure import FitRecord
from ldastats.fitting.training import WELCH_JAMES_TOTAL, Training
from ldastats.inference import assumptions

_ROWS_FOR_A_PREDICTOR = 3
_COLLINEAR = 1e-7
_FIELDS = ("F", "df1", "df2", "p")


def _singular(classes: pd.Index) -> UnavailableError:
    return UnavailableError(
        f"There is no Welch-James test, since the covariance of class {listing(classes)} is "
        "singular.",
        "Judge the model by its validated accuracy.",
    )


def _statistic(training: Training) -> Array:
    classes, predictors = training.shape
    worth = training.schema.worth
    counts = training.counts * worth
    if counts.sum() <= predictors:
        raise _singular(training.classes)
    try:
        check_dense("A covariance for each class", predictors, classes)
    except TooLarge as error:
        raise UnavailableError(error.note) from None
    moments = training.source.moments(by_class=True).reweighted(worth)
    # A direction in which no class varies, but their means do, leaves every class singular.
    basis = whiten(moments.total, moments.n, moments.magnitude, _COLLINEAR).matrix
    pooled = whiten(moments.within, moments.n, moments.magnitude, _COLLINEAR)
    if pooled.rank < max(basis.shape[1], 1):
        raise _singular(training.classes)
    is_singular = np.isnan(assumptions.logdets_of(moments, pooled.matrix))
    if is_singular.any():
        raise _singular(training.classes[is_singular])
    roots = [pooled.apply(root) for root in moments.roots]
    covariances = np.array([root.T @ root for root in roots]) / (counts - 1)[:, None, None]
    return assumptions.welch_james(pooled.apply(moments.centred), covariances, counts)


def welch_james(record: FitRecord) -> pd.Series | Note:
    """Johansen's test, with its F, df1, df2 and p; or why there is none."""
    if record.schema.grouping is not None:
        return DEPENDENT_ROWS
    if record.no_tests is not None:
        return record.no_tests
    try:
        test = record.totals.get(WELCH_JAMES_TOTAL, partial(_statistic, record.training))
    except UnavailableError as error:
        return error.note
    return pd.Series([*test, stats.f.sf(*test)], _FIELDS, name="Welch-James")


def is_reliable(record: FitRecord, test: pd.Series) -> bool:
    """Whether every class is large enough, beside the predictors, for it to keep its level."""
    counts = record.training.counts * record.schema.worth
    rank = test["df1"] / (len(counts) - 1)
    return bool(counts.min() >= _ROWS_FOR_A_PREDICTOR * rank + len(counts))


def no_test() -> pd.Series:
    """What stands for `welch_james` where there is none."""
    return pd.Series(np.nan, _FIELDS, name="Welch-James")
