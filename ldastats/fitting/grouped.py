"""What changes in a fit's capabilities when its rows come in groups, and are not independent."""

from dataclasses import replace
from functools import partial

import numpy as np

from ldastats._core.rows import Array
from ldastats._data.groups import Grouping
from ldastats._messages import PERMUTATION_TEST, listing
from ldastats.exceptions import Note, Option, UnavailableError
from ldastats.fitting.capabilities import Capabilities
from ldastats.fitting.classical import CanonicalAnalysis, CovarianceTests, ResidualChecks
from ldastats.fitting.standard_errors import SummedCovariance
from ldastats.fitting.training import Totals, Training
from ldastats.inference import group_jackknife
from ldastats.inference.log_odds import LogOdds, Uncertainty

DEPENDENT_ROWS = Note(
    "The rows come in groups, so p-values and standard errors that assume independent rows are "
    "left out. Any that are shown come from the jackknife over groups.",
    (
        "Use ",
        PERMUTATION_TEST,
        " to test whether the classes differ.",
    ),
)

_NOT_COUNTS = Note(
    "The weights are not whole numbers, so the checks of covariances, normality and outliers have "
    "no p-values."
)
_FEW_GROUPS = 20
_NO_EXACT_LIMITS = Note(
    "Exact intervals assume independent rows, and these come in groups.",
    ("Use ", Option("method", "wald"), ", which takes the jackknife over groups."),
)


def allowing_for_groups(parts: Capabilities, training: Training, totals: Totals) -> Capabilities:
    """The parts with standard errors from the jackknife over groups, and no tests of the rows."""
    grouping = training.schema.grouping
    if grouping is None:
        return parts if training.schema.whole_weights else _without_checks(parts, _NOT_COUNTS)
    if parts.log_odds is not None:
        parts = replace(parts, log_odds=_jackknifed(parts.log_odds, grouping, training, totals))
    if isinstance(parts.canonical, CanonicalAnalysis):
        parts = replace(parts, canonical=replace(parts.canonical, dependent_rows=DEPENDENT_ROWS))
    return _without_checks(parts, DEPENDENT_ROWS)


def _without_checks(parts: Capabilities, reason: Note) -> Capabilities:
    """The parts with no p-values for the checks of the model's assumptions."""
    if isinstance(parts.covariance_tests, CovarianceTests):
        tests = replace(parts.covariance_tests, dependent_rows=reason)
        parts = replace(parts, covariance_tests=tests)
    if isinstance(parts.residuals, ResidualChecks):
        parts = replace(parts, residuals=replace(parts.residuals, dependent_rows=reason))
    return parts


def _jackknifed(
    log_odds: LogOdds, grouping: Grouping, training: Training, totals: Totals
) -> LogOdds:
    # Where sizes are unequal, the variance rests mostly on the few large groups.
    df = max(grouping.effective - 1, 1)
    df = int(df) if df % 1 == 0 else df
    grouped = replace(
        log_odds, df=df, df_resid=df, exact_limits=_NO_EXACT_LIMITS, cov_type="jackknife"
    )
    if isinstance(log_odds.uncertainty, Note):
        return grouped
    of_independent_rows = log_odds.uncertainty

    def uncertainty() -> Uncertainty:
        of_all = partial(_jackknife, log_odds, training)
        return SummedCovariance.in_place_of(
            of_independent_rows(), training, totals, log_odds.baseline, of_all
        )

    return replace(
        grouped, uncertainty=uncertainty, group_count=grouping.count, caveats=_caveats(grouping)
    )


def _caveats(grouping: Grouping) -> tuple[Note, ...]:
    if grouping.count >= _FEW_GROUPS:
        return ()
    problem = (
        f"The standard errors rest on only {grouping.count} groups of {grouping.name!r}, so they "
        "are rough, and so are the tests and intervals."
    )
    return (Note(problem, column=grouping.name),)


def _jackknife(log_odds: LogOdds, training: Training) -> Array:
    """The covariance of the coefficients on (1, whitened x), or an error that says why not."""
    sample = training.source.sample("The jackknife over groups")
    groups = sample.groups
    if groups is None or log_odds.without_groups is None:
        raise UnavailableError(f"{group_jackknife.UNDEFINED} for this model.")
    has_class = groups.class_counts(sample.codes, sample.k, sample.weights) > 0
    lone = np.flatnonzero(has_class.sum(axis=0) < 2)
    if len(lone):
        only_group = groups.labels[has_class[:, lone[0]]].tolist()
        raise UnavailableError(
            f"{group_jackknife.UNDEFINED}, since class {listing(training.classes[lone[:1]])} is in "
            f"the one group {listing(only_group)}.",
            "It needs at least two groups of each class.",
            column=groups.labels.name,
        )
    return group_jackknife.covariance(log_odds.without_groups(sample, groups), groups.count)
