"""The parts that a fitted model holds or lacks. Its tables, plots and attributes come from them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias, TypeVar

import pandas as pd

from ldastats._core.leave_out import LeaveOut, LeavePairOut
from ldastats._core.linear import Scorer
from ldastats._core.moments import Moments
from ldastats._core.rows import Array
from ldastats._core.typicality import Typicality
from ldastats.exceptions import InputError, Note, Option, UnavailableError
from ldastats.fitting.axes import Axes
from ldastats.fitting.checks import CanonicalAnalysis, CovarianceTests, ResidualChecks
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

    `columns` is anything else that the table of classes should show.
    """

    means: Array
    deviations: Array | None = None
    columns: Mapping[str, Array] = field(default_factory=dict)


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
class Capabilities:
    """What a fitted model can give.

    Each part but `scoring` is there, or is None if it has no meaning for this kind of model, or is
    a `Note` that says why this particular fit lacks it. `summary_totals` is a shortcut: it
    takes in one pass some of the `Totals` that a summary would take one by one.
    """

    scoring: Scoring
    class_means: ClassMeans | None = None
    axes: Axes | None = None
    log_odds: LogOdds | None = None
    classification_functions: Callable[[], pd.DataFrame] | Note | None = None
    canonical: CanonicalAnalysis | Note | None = None
    covariance_tests: CovarianceTests | Note | None = None
    residuals: ResidualChecks | Note | None = None
    leaving_out: LeavingOut | Note | None = None
    distances: Distances | None = None
    typicality: Typicality | Note | None = None
    marginal: Marginal | Note | None = None
    summary_totals: Callable[[], Mapping[str, Array]] | None = None


def need(part: T | Note | None, what: str = "such table") -> T:
    """A capability, or an error that says why the model has no `what`."""
    if part is None:
        raise UnavailableError(f"This model has no {what}.")
    if isinstance(part, Note):
        raise UnavailableError(part)
    return part
