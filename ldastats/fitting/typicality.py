"""A fit's typicalities, of new rows and of its own, and the reasons that it may have none."""

import numpy as np

from ldastats._core.rows import Array, Rows, map_rows
from ldastats._core.typicality import Typicality
from ldastats._data.leakage import LEAKED
from ldastats._data.sample import Sample
from ldastats._messages import listing, plural, warn
from ldastats.exceptions import InferenceWarning, Note, Option, Text, UnavailableError
from ldastats.fitting.capabilities import ScoringRule, need
from ldastats.fitting.procedure import FitRecord
from ldastats.fitting.training import check_whole_weights

_NOT_EXACT = "There is no exact typicality"


def not_exact(*cause: str | Option) -> Note:
    """Why a fit has no typicalities."""
    remedy: Text = ("For distances without p-values, use ", Option("which", "distance"), ".")
    return Note((f"{_NOT_EXACT}: its theory does not hold ", *cause, "."), remedy)


def typicality_of(record: FitRecord, rule: ScoringRule) -> Typicality:
    """What gives the fit's typicalities, or an error that says why their theory does not hold."""
    typicality = need(record.capabilities.typicality, "typicalities: only LDA and QDA have them")
    if record.training.selected:
        raise UnavailableError(not_exact("after the predictors were selected on the same rows"))
    if record.no_tests is LEAKED:
        raise UnavailableError(not_exact("for a predictor that has seen the response"))
    if record.schema.grouping is not None:
        raise UnavailableError(not_exact("for training rows that come in groups"))
    if rule.dimen is not None:
        raise UnavailableError(not_exact("on the axes that ", Option("dimen"), " keeps"))
    variables = record.schema.design.variables
    factors = [variable.name for variable in variables if variable.levels is not None]
    if factors:
        raise UnavailableError(not_exact(f"with categories such as {listing(factors)}"))
    return typicality


def check_rows(typicality: Typicality) -> None:
    """Refuse a fit that has too few rows for a covariance of its predictors."""
    if not typicality.has_enough_rows:
        raise UnavailableError(not_exact("where the rows are too few for the predictors"))


def of_block(typicality: Typicality, block: Array) -> Array:
    """The typicalities of a block of new rows."""
    # Checked only now, since a case with fewer measurements may be within reach of a wide fit.
    check_rows(typicality)
    return typicality.of_new(block)


def of_new_rows(typicality: Typicality, x: Rows) -> Array:
    """The typicalities of any number of new rows."""
    classes = len(typicality.moments.counts)
    return map_rows(lambda rows: of_block(typicality, x[rows]), x.shape[0], classes, x.shape[1])


def of_new_sample(typicality: Typicality, sample: Sample) -> Array:
    """The typicalities of new rows whose classes are known."""
    return of_new_rows(typicality, sample.x)


def check_leaving_out(record: FitRecord, typicality: Typicality) -> None:
    """Refuse a fit whose training rows cannot be left out one at a time."""
    check_whole_weights(record.training, "The typicality of a training row")
    check_rows(typicality)


def of_training_rows(typicality: Typicality, sample: Sample) -> Array:
    """The typicalities of some or all of the training rows, each left out of the fit."""
    is_all = np.array_equal(sample.counts, typicality.moments.counts)
    pvalues = typicality.of_training(sample.x, sample.codes, sample.weights, is_all=is_all)
    lacking = sample.index[np.isnan(pvalues).any(axis=1)]
    if len(lacking):
        warn(
            InferenceWarning,
            f"Some typicalities are missing for {plural(len(lacking), 'row')} "
            f"({listing(lacking)}): a class or a covariance rests almost wholly on each.",
            "" if is_all else "A fit to a DataFrame in memory may be able to give them.",
            row=lacking[0],
        )
    return pvalues
