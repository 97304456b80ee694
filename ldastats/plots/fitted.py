"""What the plots read from a fitted model."""

from typing import Literal, TypeAlias

import numpy as np

from ldastats._core.moments import Moments
from ldastats._core.rows import Array
from ldastats._core.whiten import deviations
from ldastats._data.sample import Sample
from ldastats.exceptions import InputError
from ldastats.fitting.classical import CanonicalAnalysis
from ldastats.fitting.procedure import FitRecord, Fitted
from ldastats.summaries import strength

Weights: TypeAlias = Literal["coefficients", "loadings"]


def record_of(res: object, *, takes_evaluation: bool = False) -> FitRecord:
    """The fit record of some results. Anything else is refused."""
    if isinstance(res, Fitted):
        return res.fit_record
    remedy = "Pass the results of one .fit()."
    if takes_evaluation:
        remedy = "Pass the results of one .fit(), or an evaluation such as .loo()."
    raise InputError(f"This plot is not for a {type(res).__name__}.", remedy)


def training_rows(record: FitRecord) -> Sample:
    """The training rows, which must be in memory."""
    return record.training.source.sample("A plot")


def within_deviations(record: FitRecord) -> Array:
    """Each predictor's within-class standard deviation."""
    class_means = strength.class_means_of(record)
    if class_means is not None and class_means.deviations is not None:
        return class_means.deviations
    moments = record.training.source.moments()
    return deviations(moments.within, moments.df, moments.magnitude)


def axis_count(record: FitRecord) -> int:
    """How many discriminant axes the model has."""
    axes = record.capabilities.axes
    return 0 if axes is None else axes.count


def within_moments(record: FitRecord) -> Moments:
    """The ordinary class statistics, which a saved model keeps in its canonical tables."""
    canonical = record.capabilities.canonical
    if isinstance(canonical, CanonicalAnalysis):
        return canonical.tables.moments
    return record.training.source.moments()


def weights_and_sizes(
    record: FitRecord, coefficients: Array, which: Weights
) -> tuple[Array, Array]:
    """Predictors x axes: the weights asked for, and the sizes that rank the predictors."""
    standardised = within_deviations(record)[:, None] * coefficients
    if which == "coefficients":
        return standardised, np.abs(standardised)
    loadings = within_correlations(record, coefficients)
    ranked = loadings if strength.has_telling_loadings(record) else standardised
    return loadings, np.nan_to_num(np.abs(ranked))


def within_correlations(record: FitRecord, coefficients: Array) -> Array:
    """Predictors x axes: their pooled within-class correlations, or NaN for a constant."""
    moments = within_moments(record)
    root = moments.within
    scores = root @ coefficients
    df = moments.df
    predictor_norms = deviations(root, df, moments.magnitude) * np.sqrt(df)
    norms = np.outer(predictor_norms, np.linalg.norm(scores, axis=0))
    return root.T @ scores / np.where(norms > 0, norms, np.nan)
