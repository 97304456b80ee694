"""Which predictors a long table should show, and how many."""

import numpy as np

from ldastats._core.rows import EPS, Array
from ldastats._core.whiten import reciprocal
from ldastats.exceptions import UnavailableError
from ldastats.fitting.capabilities import ClassMeans
from ldastats.fitting.classical import CanonicalAnalysis
from ldastats.fitting.procedure import FitRecord
from ldastats.summaries import descriptives

ROWS_OF_A_LONG_TABLE = 20
_ROWS_OF_A_WHOLE_TABLE = 40


def rows_shown(predictors: int, of_a_long_table: int = ROWS_OF_A_LONG_TABLE) -> int:
    """The most rows to display of a table that has one for each predictor."""
    return of_a_long_table if predictors > _ROWS_OF_A_WHOLE_TABLE else _ROWS_OF_A_WHOLE_TABLE


def _between_sd(means: Array, counts: Array) -> Array:
    """The sd of each predictor's class means, with classes weighted by size."""
    shares = counts / counts.sum()
    sd = np.sqrt(shares @ (means - shares @ means) ** 2)
    return np.where(sd > 8 * EPS * np.abs(means).max(axis=0), sd, 0)


def of_means(record: FitRecord) -> Array | None:
    """How far each predictor alone separates the classes, in the order of its F statistic."""
    parts = record.capabilities
    class_means = class_means_of(record)
    if class_means is None:
        return None
    within_sd = class_means.deviations
    if within_sd is None:  # a model read from R keeps no spread, so its coefficients must serve
        return None if parts.axes is None else of_axes(record)
    return _separation(class_means.means, within_sd, record.training.counts)


def _separation(means: Array, within_sd: Array, counts: Array) -> Array:
    """Each predictor's sd between classes over that within them."""
    between_sd = _between_sd(means, counts)
    separates = (within_sd == 0) & (between_sd > 0)
    return np.where(separates, np.inf, between_sd * reciprocal(within_sd))


def units_of(record: FitRecord) -> Array | None:
    """A typical change in each predictor, which makes their coefficients comparable."""
    class_means = class_means_of(record)
    if class_means is None:
        return None
    between_sd = _between_sd(class_means.means, record.training.counts)
    if class_means.deviations is None:
        return between_sd
    return np.where(class_means.deviations > 0, class_means.deviations, between_sd)


def class_means_of(record: FitRecord) -> ClassMeans | None:
    """The model's means and pooled sds, or else those of its rows, if they are known."""
    if record.capabilities.class_means is not None:
        return record.capabilities.class_means
    try:
        means, deviations = descriptives.means_and_deviations(record)
    except UnavailableError:
        return None
    spare_rows = np.maximum(record.training.counts - 1, 0)
    variances = spare_rows @ np.nan_to_num(deviations) ** 2 / (spare_rows.sum() or 1)
    return ClassMeans(means, np.sqrt(variances))


def has_telling_loadings(record: FitRecord) -> bool:
    """Whether the largest loadings mark the predictors that separate the classes.

    They do if the rule inverts the whole covariance, since a loading is then a standardised gap
    between the means. After shrinkage or PCA, or in wide data, they follow chance correlations
    within the classes, and only the coefficients say what the rule uses.
    """
    canonical = record.capabilities.canonical
    return not isinstance(canonical, CanonicalAnalysis) or canonical.tables.has_joint_distribution


def of_axes(record: FitRecord) -> Array | None:
    """Each predictor's standardised coefficients, averaged by the axes' shares of the trace."""
    axes = record.capabilities.axes
    if axes is None or (units := units_of(record)) is None:
        return None
    return units * (np.abs(axes.fit.scaling) @ axes.proportion_of_trace.to_numpy())


def of_slopes(record: FitRecord, slopes: Array) -> Array | None:
    """The widest gap between two classes in each predictor's standardised slopes."""
    units = units_of(record)
    return None if units is None else units * np.ptp(slopes, axis=1)


def after_constant(strengths: Array | None) -> Array | None:
    """The ranks of a table whose first row is the constant, which always leads."""
    return None if strengths is None else np.append(np.inf, strengths)
