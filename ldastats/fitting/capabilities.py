"""The parts that a fitted model holds or lacks. Its tables, plots and attributes come from them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from scipy import stats

from ldastats._core.components import Components
from ldastats._core.leave_out import LeaveOut, LeavePairOut
from ldastats._core.linear import Scorer
from ldastats._core.moments import Moments
from ldastats._core.rows import Array
from ldastats._core.rules import ScoreRule
from ldastats._core.typicality import Typicality
from ldastats.exceptions import InputError, Note, Option, UnavailableError
from ldastats.fitting.axes import Axes, Projection
from ldastats.fitting.classical import CanonicalAnalysis, CovarianceTests, ResidualChecks
from ldastats.inference.log_odds import LogOdds

T = TypeVar("T")
PredictionMethod: TypeAlias = Literal["plug-in", "predictive", "debiased", "bayes", "unbiased"]
# Takes `dimen` to what gives rows' squared distances from each class.
Distances: TypeAlias = Callable[[int | None], Scorer]
# Takes the positions of some predictors to the estimate, of the model's own type, for those alone.
Marginal: TypeAlias = Callable[[Sequence[int]], object]


@dataclass(frozen=True)
class ScoringRule:
    """The options of `predict` that change the class scores."""

    prior: Array
    dimen: int | None = None
    method: PredictionMethod = "plug-in"


@dataclass(frozen=True)
class Scoring:
    """Class scores by the plug-in rule alone. A model that has other rules overrides the methods.

    With `has_posteriors`, the scores are log posteriors up to a constant for each row.
    """

    plug_in: Callable[[Array], Scorer]
    classes: pd.Index
    has_posteriors: bool = True

    def check(self, rule: ScoringRule) -> None:
        """Refuse a rule that this model does not have."""
        if rule.dimen is not None:
            raise InputError(("This model takes no ", Option("dimen"), "."), "Leave it out.")
        if rule.method != "plug-in":
            raise InputError(("This model takes no ", Option("method"), "."), "Leave it out.")

    def class_scores(self, rule: ScoringRule) -> Scorer:
        """Takes a block of rows to a score for each class."""
        return self.plug_in(rule.prior)

    def own_scores(self, rule: ScoringRule) -> tuple[Scorer, pd.Index]:
        """What `predict` calls scores, and the labels of their columns."""
        return self.class_scores(rule), self.classes


@dataclass(frozen=True)
class ClassMeans:
    """Classes x predictors, with each predictor's within-class sd if that is known.

    `columns` is anything else that the table of classes should show. `moments` are the rows' own
    statistics, if the fit keeps them, and `components` any principal ones that it was fitted to.
    """

    means: Array
    deviations: Array | None = None
    columns: Mapping[str, Array] = field(default_factory=dict)
    moments: Moments | None = None
    components: Components | None = None


@dataclass(frozen=True)
class LeavingOut:
    """Leave-one-out from class statistics.

    `closed_form` makes the shortcut, if there is one. `refit` takes the statistics of the other
    rows to their plug-in rule, or to None if no model exists without the row. `pairs` makes the
    shortcut for two rows at a time.
    """

    closed_form: Callable[[], LeaveOut] | None
    refit: Callable[[Moments], Scorer | None]
    pairs: Callable[[], LeavePairOut] | None = None


@dataclass(frozen=True)
class Likelihood:
    """The log-likelihood of a fit, and that of intercepts alone, which have `df` fewer terms.

    If it has no maximum, `runaways` takes a base class to the terms x classes that grow for ever.
    """

    value: float
    null_value: float
    df: int
    has_maximum: bool
    runaways: Callable[[int], Array]

    @property
    def ratio(self) -> float:
        """The likelihood-ratio statistic."""
        return 2 * (self.value - self.null_value)

    def p_value(self, worth: float) -> float:
        """That of `ratio`, given the schema's `worth`, or NaN if there is no maximum."""
        return float(stats.chi2.sf(self.ratio * worth, self.df)) if self.has_maximum else np.nan

    @property
    def pseudo_r_squared(self) -> float:
        """McFadden's."""
        return 1 - self.value / self.null_value


@dataclass(frozen=True)
class Markers:
    """A model's own measure of its predictors: a `table` with a row for each, and what it `means`.

    `sizes` rank them. If it `is_sparse`, those of size 0 play no part in the rule.
    """

    title: str
    table: pd.DataFrame
    sizes: Array
    means: str
    is_sparse: bool = False

    def leading(self, most: int | None = None) -> Array:
        """The positions of the predictors in use, the strongest first."""
        order = np.argsort(-self.sizes, kind="stable")
        return order[self.sizes[order] > 0][:most] if self.is_sparse else order[:most]


@dataclass(frozen=True)
class Capabilities:
    """What a fitted model can give.

    Each part but `scoring` is there, or is None if it has no meaning for this kind of model, or is
    a `Note` that says why this particular fit lacks it. `summary_totals` is a shortcut: it
    takes in one pass some of the `Totals` that a summary would take one by one.
    """

    scoring: Scoring
    rule: Callable[[Array], ScoreRule] | None = None  # takes the priors
    projection: Projection | None = None  # for a model that has no `axes`
    markers: Markers | None = None
    likelihood: Likelihood | None = None
    class_means: ClassMeans | None = None
    axes: Axes | None = None
    log_odds: LogOdds | None = None
    classification_functions: Callable[[], pd.DataFrame] | Note | None = None
    canonical: CanonicalAnalysis | Note | None = None
    covariance_tests: CovarianceTests | Note | None = None
    residuals: ResidualChecks | Note | None = None
    leaving_out: LeavingOut | None = None
    distances: Distances | None = None
    typicality: Typicality | Note | None = None
    marginal: Marginal | Note | None = None
    summary_totals: Callable[[], Mapping[str, Array]] | None = None

    @property
    def has_no_maximum(self) -> bool:
        """Whether the fit has a likelihood, and that was still rising."""
        return self.likelihood is not None and not self.likelihood.has_maximum


def need(part: T | Note | None, what: str = "such table") -> T:
    """A capability, or an error that says why the model has no `what`."""
    if part is None:
        raise UnavailableError(f"This model has no {what}.")
    if isinstance(part, Note):
        raise UnavailableError(part)
    return part
