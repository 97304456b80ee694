"""The tables that describe the training data, whatever the model."""

from functools import partial

import numpy as np
import pandas as pd

from ldastats._core.limits import check_dense
from ldastats._core.moments import Moments
from ldastats._core.rows import Array
from ldastats.fitting.procedure import FitRecord
from ldastats.fitting.training import DESCRIPTIVES_TOTAL
from ldastats.inference import descriptives


def means_and_deviations(record: FitRecord) -> tuple[Array, Array]:
    """The training rows' means and sds, each classes x predictors."""
    compute = partial(descriptives.means_and_deviations, record.training.source)
    means, deviations = record.totals.get(DESCRIPTIVES_TOTAL, compute)
    return means, deviations


def by_class(record: FitRecord) -> pd.DataFrame:
    """The count, mean and sd of each predictor in each class."""
    training = record.training
    means, deviations = means_and_deviations(record)
    counts = training.counts.astype(np.int64 if record.schema.whole_weights else float)
    columns = {
        "n": counts.repeat(len(training.names)),
        "mean": means.ravel(),
        "sd": deviations.ravel(),
    }
    codes = np.indices(training.shape).reshape(2, -1)
    index = pd.MultiIndex([training.classes, training.names], codes, names=["class", "predictor"])
    return pd.DataFrame(columns, index, copy=True)


def _plain_moments(record: FitRecord) -> Moments:
    """The rows' own statistics, which some fits keep."""
    class_means = record.capabilities.class_means
    if class_means is not None and class_means.moments is not None:
        return class_means.moments
    source = record.training.source
    if source.statistics is None and not source.has_rows:
        raise source.refuse("A table of correlations")
    return source.moments()


def within_correlations(record: FitRecord) -> pd.DataFrame:
    """Predictors x predictors."""
    names = record.training.names
    check_dense("within_correlations", len(names))
    return pd.DataFrame(descriptives.within_correlations(_plain_moments(record)), names, names)
