"""The procedure that makes a model from rows, and the record of one fit."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from typing import Generic, Protocol, runtime_checkable

import numpy as np

from ldastats._core.linear import Scorer
from ldastats._core.rows import Array
from ldastats._data.leakage import LEAKED, find_leak
from ldastats._data.priors import PriorLike, resolve_prior
from ldastats._data.schema import Schema
from ldastats._messages import PERMUTATION_TEST, collected_warnings, listing, warn
from ldastats.exceptions import DataWarning, InputError, Note, Option
from ldastats.fitting.capabilities import Capabilities, PredictionMethod, ScoringRule
from ldastats.fitting.classical import CanonicalAnalysis
from ldastats.fitting.estimator import Description, Estimate, Estimator
from ldastats.fitting.grouped import allowing_for_groups
from ldastats.fitting.selection import SELECTED, Kept, Selection, from_priors
from ldastats.fitting.training import Totals, Training
from ldastats.fitting.tuning import TUNED, Trial, Tuning
from ldastats.inference.log_odds import LogOdds

FILLED = Note(
    "There are no standard errors or p-values: filled gaps make the data look more even than they "
    "are.",
    ("Use ", PERMUTATION_TEST, " for tests."),
)


@dataclass(frozen=True)
class Procedure(Generic[Estimate]):
    """Every step that looks at the rows: any filling, selection and tuning, and the estimator.

    An honest error rate needs all of it replayed without the rows that are scored.
    """

    estimator: Estimator[Estimate]
    selection: Selection | None = None
    tuning: Tuning | None = None
    fills: bool = False  # the rows of each fold are filled as it is made

    def __post_init__(self) -> None:
        # An option that stayed a float32 or a uint8 would make the solver's arithmetic so too.
        names = [option.name for option in fields(self.estimator) if option.init]
        options = {name: getattr(self.estimator, name) for name in names}
        plain = {
            name: each.item() for name, each in options.items() if isinstance(each, np.generic)
        }
        if plain:
            object.__setattr__(self, "estimator", replace(self.estimator, **plain))

    def fit(self, training: Training, candidates: Training | None = None) -> "FitRecord[Estimate]":
        """The record of a fit. It gives no warnings, which are among the record's notes.

        If there is a selection, `training` has the predictors that it chose among `candidates`.
        If there is tuning, the record's estimator has the values that it chose.
        """
        candidates = candidates or training
        with collected_warnings() as notes:
            if not training.prior.all():
                never = listing(training.classes[training.prior == 0])
                warn(DataWarning, f"Class {never} has prior 0, so it is never predicted.")
            estimator, trial = self._tuned(candidates)
            estimate = estimator.fit(training)
        if training.selected:
            notes.append(SELECTED)
        elif find_leak(training.schema, training.source):
            notes.append(LEAKED)
        procedure = replace(self, estimator=estimator, fills=bool(candidates.schema.filled))
        return FitRecord(procedure, training, estimate, tuple(notes), candidates, trial=trial)

    def _tuned(self, candidates: Training) -> tuple[Estimator[Estimate], Trial | None]:
        if self.tuning is None:
            return self.estimator, None
        return self.tuning.run(self.estimator, self.selection, candidates)

    @property
    def statistics(self) -> str | None:
        """The class statistics that are enough to replay it, or None if it needs the rows."""
        if self.tuning is not None or self.estimator.needs_rows:
            return None
        return self.estimator.statistics

    @property
    def has_steps(self) -> bool:
        """Whether anything comes before the estimator."""
        return self != Procedure(self.estimator)

    @property
    def ignores_rotation(self) -> bool:
        """Whether its scores stay the same when the rows are shifted and rotated, however wide."""
        variants = [self.estimator] if self.tuning is None else self.tuning.variants(self.estimator)
        return self.selection is None and all(each.ignores_rotation for each in variants)

    def choices(self, candidates: Training) -> tuple[Kept, Estimator[Estimate]]:
        """The predictors and the options that the steps choose on other rows."""
        kept = Kept.by(self.selection, candidates)
        estimator = self.estimator if kept.is_empty else self._tuned(candidates)[0]
        return kept, estimator.for_validation()

    def refit(self, candidates: Training) -> "Refit[Estimate] | None":
        """Run every step on other rows. There is no model if no predictor is selected."""
        kept, estimator = self.choices(candidates)
        return None if kept.is_empty else Refit(estimator, kept, estimator.fit(kept.training))

    def replay(self, candidates: Training) -> Scorer:
        """The scorer of `refit`, or of the priors alone if there is no model."""
        refit = self.refit(candidates)
        return from_priors(candidates.prior) if refit is None else refit.scorer()


@dataclass(frozen=True)
class Refit(Generic[Estimate]):
    """A procedure's model of other rows."""

    estimator: Estimator[Estimate]
    kept: Kept
    estimate: Estimate

    def scorer(self) -> Scorer:
        """Takes rows that have every candidate predictor to their class scores."""
        return self.kept.scorer(self.estimator.scorer(self.estimate, self.kept.training.prior))

    @cached_property
    def capabilities(self) -> Capabilities:
        """What the model can give, in its own predictors."""
        return self.estimator.capabilities(self.estimate, self.kept.training, Totals())


@dataclass(frozen=True)
class FitRecord(Generic[Estimate]):
    """All that is known of one fit. Every other layer reads this, and none changes it.

    Parameters
    ----------
    procedure : Procedure
        The steps that made it. Its `estimator` has the options.
    training : Training
        The schema, the priors, and the rows if they are still there.
    estimate : object
        What the estimator's `fit` returned.
    fit_notes : tuple of Note
        Whatever the fit found doubtful.
    candidates : Training
        The training data before any predictors were selected.
    totals : Totals
        The sums over the rows that have been taken so far.
    use_t : bool, optional
        Whether log-odds are tested by t or by z, if the user has overruled the model's choice.
    trial : Trial, optional
        What any tuning found.

    Examples
    --------
    >>> from ldastats import LDA, datasets
    >>> record = LDA.from_formula("Species ~ .", datasets.load("iris")).fit().fit_record
    >>> record.estimator.method, record.capabilities.axes.count
    ('moment', 2)
    """

    procedure: Procedure[Estimate]
    training: Training
    estimate: Estimate
    fit_notes: tuple[Note, ...]
    candidates: Training
    totals: Totals = field(default_factory=Totals)
    use_t: bool | None = None
    trial: Trial | None = None

    @property
    def estimator(self) -> Estimator[Estimate]:
        """The model's options and solver."""
        return self.procedure.estimator

    @property
    def schema(self) -> Schema:
        """The response, the classes, and the design of the predictors."""
        return self.training.schema

    @property
    def prior(self) -> Array:
        """The priors. For a model that has none, these are the class shares."""
        return self.training.prior

    @property
    def notes(self) -> tuple[Note, ...]:
        """The notes on the data, and then those on the fit."""
        return tuple(dict.fromkeys((*self.schema.notes, *self.fit_notes)))

    @property
    def no_tests(self) -> Note | None:
        """Why no classical test of the model holds, if it was chosen on its own rows."""
        if self.training.selected:
            return SELECTED
        if LEAKED in self.fit_notes:
            return LEAKED
        if self.procedure.fills:
            return FILLED
        return None if self.procedure.tuning is None else TUNED

    @cached_property
    def capabilities(self) -> Capabilities:
        """What the model can give."""
        parts = self.estimator.capabilities(self.estimate, self.training, self.totals)
        if type(self.estimator).rule is not Estimator.rule:
            parts = replace(parts, rule=partial(self.estimator.rule, self.estimate))
        if self.procedure.fills:  # a shortcut would keep each row's part in the fills
            parts = replace(parts, leaving_out=None, summary_totals=None)
        if self.no_tests is not None:
            parts = _without_tests(parts, self.no_tests)
        parts = allowing_for_groups(parts, self.training, self.totals)
        if self.use_t is None or not isinstance(parts.log_odds, LogOdds):
            return parts
        return replace(parts, log_odds=parts.log_odds.using_t(self.use_t))

    @cached_property
    def description(self) -> Description:
        """What a write-up says of the model."""
        return self.estimator.describe(self.estimate, self.training)

    def rule(
        self,
        prior: PriorLike | None = None,
        dimen: int | None = None,
        method: PredictionMethod = "plug-in",
    ) -> ScoringRule:
        """Check the options of `predict` that change the class scores."""
        if prior is not None and not self.estimator.uses_prior:
            raise InputError(("This model takes no ", Option("prior"), "."), "Leave it out.")
        rule = ScoringRule(self.prior, dimen, method)
        self.capabilities.scoring.check(rule)
        if prior is None:
            return rule
        return replace(rule, prior=resolve_prior(prior, self.schema.classes, self.schema.counts))


def _without_tests(parts: Capabilities, reason: Note) -> Capabilities:
    """The parts with no standard errors or joint tests. Any reason of their own stands."""
    if parts.log_odds is not None and not isinstance(parts.log_odds.uncertainty, Note):
        parts = replace(parts, log_odds=replace(parts.log_odds, uncertainty=reason))
    if isinstance(parts.canonical, CanonicalAnalysis) and parts.canonical.no_tests is None:
        parts = replace(parts, canonical=replace(parts.canonical, no_tests=reason))
    if isinstance(parts.canonical, CanonicalAnalysis) and reason in (LEAKED, FILLED):
        parts = replace(parts, canonical=replace(parts.canonical, no_univariate_tests=reason))
    if reason is FILLED:
        checks = ("covariance_tests", "residuals")
        parts = replace(parts, **{name: reason for name in checks if getattr(parts, name)})  # type: ignore[arg-type]
    return parts


@runtime_checkable
class Fitted(Protocol):
    """The results of a fit, as the layers below the results classes see them."""

    @property
    def fit_record(self) -> FitRecord:
        """All that is known of the fit."""
