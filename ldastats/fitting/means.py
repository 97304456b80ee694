"""Whether the class means differ, without assuming equal covariances. It needs no model."""

from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

from ldastats._core.limits import TooLarge, check_dense
from ldastats._core.rows import Array
from ldastats._core.whiten import reciprocal, whiten
from ldastats._messages import listing
from ldastats.exceptions import Note, UnavailableError
from ldastats.fitting.grouped import DEPENDENT_ROWS
from ldastats.fitting.procedure import FitRecord
from ldastats.fitting.training import SKEWNESS_TOTAL, WELCH_JAMES_TOTAL, Training
from ldastats.inference import assumptions

_ROWS_FOR_A_PREDICTOR = 3
_MOST_SKEWNESS_FOR_A_ROW = 0.05
_DECISIVE = 1e-4
_USUAL_LEVEL = 0.05
_BY_ACCURACY = "Judge the model by its validated accuracy."
_SMALL_CLASS = Note(
    "A class is small for so many predictors, and the Welch-James test then rejects too readily.",
    _BY_ACCURACY,
)
_SKEWED = Note(
    "The predictors are skewed for so small a class, and the Welch-James test then rejects too "
    "readily.",
    _BY_ACCURACY,
)
_COLLINEAR = 1e-7
_FIELDS = ("F", "df1", "df2", "p")


def _singular(classes: pd.Index) -> UnavailableError:
    return UnavailableError(
        f"There is no Welch-James test, since the covariance of class {listing(classes)} is "
        "singular.",
        _BY_ACCURACY,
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


def _squared_skewness(training: Training) -> float:
    """The mean over the predictors of their squared skewness within classes."""
    sample = training.source.sample("The skewness")
    cubes = np.zeros(training.shape[1])
    for code in range(sample.k):
        members = sample.rows(np.flatnonzero(sample.codes == code))
        x, weights = members.x[:], members.frequencies
        residuals = x - np.average(x, 0, weights)
        cubes += (
            weights @ (residuals * reciprocal(np.average(residuals**2, 0, weights) ** 0.5)) ** 3
        )
    return float(np.mean((cubes / training.counts.sum()) ** 2))


def doubt_about(record: FitRecord, test: pd.Series) -> Note | None:
    """Why the test does not keep its level on these data, if it does not."""
    counts = record.training.counts * record.schema.worth
    rank = test["df1"] / (len(counts) - 1)
    if counts.min() < _ROWS_FOR_A_PREDICTOR * rank + len(counts):
        return _SMALL_CLASS
    # Skewness cancels between two classes of one size, and cannot explain a decisive p-value.
    is_balanced = len(counts) == 2 and counts.max() < 1.5 * counts.min()
    if is_balanced or not _DECISIVE < test["p"] < _USUAL_LEVEL:
        return None
    with suppress(UnavailableError):
        skewness = record.totals.get(SKEWNESS_TOTAL, partial(_squared_skewness, record.training))
        if skewness > _MOST_SKEWNESS_FOR_A_ROW * counts.min():
            return _SKEWED
    return None


def no_test() -> pd.Series:
    """What stands for `welch_james` where there is none."""
    return pd.Series(np.nan, _FIELDS, name="Welch-James")
