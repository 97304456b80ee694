"""Scores of rows whose classes are known, and every measure of their quality."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from ldastats._checks import check_fraction, check_whole
from ldastats._core.rows import Array, map_blocks
from ldastats._data.containers import Label
from ldastats._data.sample import Sample, Source
from ldastats._messages import LDA_MODEL, LOGIT_MODEL, announce, collected_warnings, warn_of
from ldastats._render.summary import Summary
from ldastats._render.table import Table
from ldastats.exceptions import InferenceWarning, InputError, Note, Option, UnavailableError
from ldastats.inference import calibration, cutoffs, decisions, measures, ranking
from ldastats.inference.confusion import (
    OPTIMISTIC,
    Confusion,
    count,
    is_validation,
    why_no_intervals,
    with_notes,
)
from ldastats.inference.contrasts import against_the_rest
from ldastats.inference.decisions import Costs, Rule, Threshold, log_posteriors, losses, posteriors
from ldastats.inference.diagnostics import group_effects, needs_effects
from ldastats.inference.effective_rows import has_fractional_weights
from ldastats.inference.events import Estimate, Evidence, estimates_table, event_position

# Takes rows with their classes to a score for each class, or to NaN where there is none.
Score = Callable[[Sample], Array]

_NO_VALIDATED_LINE = Note(
    "A validated calibration line has no intervals: its rows share their models, and no interval "
    "that we tried for it covers.",
    "Take them from new rows.",
)


def no_posteriors() -> UnavailableError:
    """The error for a model whose scores are not probabilities."""
    choices = (Option("which", "class"), " or ", Option("which", "scores"))
    return UnavailableError(
        "This model has no posteriors: its scores are not probabilities.",
        ("Predict with ", *choices, ", or fit ", LDA_MODEL, " or ", LOGIT_MODEL, "."),
    )


def _known(scores: Array, sample: Sample) -> Array:
    """Scores that are already computed. Pickled evaluations name this function."""
    return scores


def known_scores(scores: Array) -> Score:
    """The `Score` of rows whose scores are already computed."""
    return partial(_known, scores)


def _decide(rule: Rule, scores: Array) -> Array:
    codes = map_blocks(lambda block: rule.decide(block)[:, None], scores, 1)
    return codes[:, 0].astype(np.intp)


def _frame(
    score: Score, change: Callable[[Array], Array], classes: pd.Index, sample: Sample
) -> pd.DataFrame:
    values = map_blocks(change, score(sample), len(classes))
    return pd.DataFrame(values, sample.index, classes, copy=False)


def _labels(score: Score, classes: pd.Index, sample: Sample) -> pd.Series:
    return decisions.labels_of(_decide(Rule(), score(sample)), classes, sample.index)


def _count(score: Score, rule: Rule, sample: Sample) -> Array:
    """The cells of the confusion table, and then the rows that were dropped."""
    counts = count(sample.codes, _decide(rule, score(sample)), sample.weights, sample.k)
    return np.append(counts, len(sample.dropped))


def _losses(score: Score, sample: Sample) -> Array:
    """Sums of the weights, the log loss and the squared error, over the rows that have scores."""
    scores = score(sample)
    scored = ~np.isnan(scores).any(axis=1)
    weights = sample.frequencies[scored]
    log_loss, brier = losses(scores[scored], sample.codes[scored])
    return np.array([weights.sum(), weights @ log_loss, weights @ brier])


def evidence_in(sample: Sample, scores: Array, event: int, *, has_posteriors: bool) -> Evidence:
    """What the rows that have scores say for one class against the rest."""
    if has_posteriors:
        log_odds = map_blocks(lambda block: against_the_rest(block, event)[:, None], scores, 1)
        strength = log_odds[:, 0]
    else:
        strength = scores[:, event] - np.delete(scores, event, axis=1).max(axis=1)
    scored = ~np.isnan(strength)
    weights = sample.frequencies[scored]
    is_member = sample.codes[scored] == event
    return Evidence(
        strength[scored],
        weights * is_member,
        weights * ~is_member,
        None if sample.groups is None else sample.groups.codes[scored],
        has_fractional_weights(sample),
    )


class ScoredRows(NamedTuple):
    """Rows in memory, their class scores, the priors, and whether the scores give posteriors."""

    sample: Sample
    scores: Array
    prior: Array
    has_posteriors: bool


class Evaluation:
    """Predictions for training, held-out or new rows, beside their actual classes.

    A model's `evaluate`, `loo` and `kfold` make it. Every measure uses the frequency weights.

    Attributes
    ----------
    title : str
        Which rows it is of, such as "Training" or "Leave-one-out".
    classes : Index
        The class labels, in order.
    notes : tuple of Note
        Whatever qualifies its measures. Its summary and its tables carry them too.

    Notes
    -----
    In R: the nearest is the list that ``MASS::lda(..., CV = TRUE)`` returns.

    Examples
    --------
    >>> from ldastats import LDA, datasets
    >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
    >>> res.loo().posterior.shape
    (150, 3)
    """

    notes: tuple[Note, ...] = ()  # older pickles have none
    _baseline = 0  # nor these
    _prior_given = False
    _areas: Callable[[], Array | None] | None = None
    _final: ScoredRows | None = None

    def __init__(
        self,
        title: str,
        source: Source,
        score: Score,
        classes: pd.Index,
        prior: Array,
        *,
        has_posteriors: bool = True,
        is_new: bool = False,
        notes: tuple[Note, ...] = (),
        baseline: int = 0,
        prior_given: bool = False,
        areas: Callable[[], Array | None] | None = None,
        final: ScoredRows | None = None,
    ) -> None:
        if not source.has_rows:
            raise source.refuse(f"{title} evaluation")
        if isinstance(source, Sample):
            score = known_scores(score(source.sample(title)))
            source = source.without_predictors()
        self.title = title
        self.classes = classes
        self.notes = notes
        self._source = source
        self._score = score
        self._prior = prior
        self._scores_only = not has_posteriors
        self._new = is_new
        self._baseline = baseline
        self._prior_given = prior_given
        # Gives each class's AUC, where these scores pooled would give a biased one.
        self._areas = areas and cache(areas)
        # The model's own scores of its rows, where these are of refits, whose scale may be another.
        self._final = final

    def __getstate__(self) -> dict[str, object]:
        """A pickle has the areas themselves, and not the model that would give them."""
        areas = self._areas and self._areas()
        return vars(self) | {"_areas": None if areas is None else partial(np.asarray, areas)}

    @property
    def baseline(self) -> Label:
        """The model's baseline class. It is the first unless the fit named another."""
        return self.classes.tolist()[self._baseline]

    @property
    def _no_intervals(self) -> Note | None:
        return why_no_intervals(self.title, self.notes)

    def _need_posteriors(self) -> None:
        if self._scores_only:
            raise no_posteriors()

    def _table(self, change: Callable[[Array], Array]) -> pd.DataFrame:
        self._need_posteriors()
        compute = partial(_frame, self._score, change, self.classes)
        return self._source.map("A table of rows", compute)

    @property
    def posterior(self) -> pd.DataFrame:
        """Each row's posterior probability of each class. In R: ``$posterior``."""
        return self._table(posteriors)

    @property
    def log_posterior(self) -> pd.DataFrame:
        """The logarithms of `posterior`, which do not underflow."""
        return self._table(log_posteriors)

    @property
    def predicted(self) -> pd.Series:
        """The most probable class of each row. In R: ``$class``."""
        return self._source.map("A table of rows", partial(_labels, self._score, self.classes))

    @property
    def scored_rows(self) -> ScoredRows:
        """What every measure is computed from."""
        sample = self._source.sample("A table of rows")
        return ScoredRows(sample, self._score(sample), self._prior, not self._scores_only)

    @property
    def flagged(self) -> pd.Index:
        """The rows that have no prediction, such as the only row of its class when left out."""
        sample = self._source.sample("Listing rows")
        return sample.index[np.isnan(self._score(sample)).any(axis=1)]

    def confusion(
        self,
        *,
        costs: Costs | None = None,
        threshold: Threshold | None = None,
        abstain: float | None = None,
        positive: Label | None = None,
    ) -> Confusion:
        """Count actual against predicted classes.

        Parameters
        ----------
        costs, threshold, abstain : optional
            How a class is chosen, as in `Results.predict`.
        positive : label, optional
            The class that a `threshold` is for, and that the table's `diagnostics` are of.

        Returns
        -------
        Confusion
            The table and its rates, with the `notes`.

        Notes
        -----
        In R: ``table(actual, predicted)``.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> res.loo().confusion().accuracy
        0.98
        """
        rule = decisions.make_rule(
            list(self.classes),
            costs,
            threshold,
            abstain,
            positive=None if threshold is None else positive,
            baseline=self._baseline,
        )
        return self._confusion(rule, self.notes, positive)

    def _confusion(self, rule: Rule, notes: tuple[Note, ...], positive: Label | None) -> Confusion:
        if rule.description:
            self._need_posteriors()
        totals = self._source.total("A confusion table", partial(_count, self._score, rule))
        counts = totals[:-1].reshape(len(self.classes), -1)
        # The rows that the fit dropped are already among its notes.
        dropped = int(totals[-1]) if self._new else 0
        effects = None
        if isinstance(self._source, Sample) and needs_effects(self._source):
            repeats = self._each_repeat("A confusion table")
            if needs_effects(repeats[0][0]):
                decided = [_decide(rule, scores) for _, scores in repeats]
                effects = group_effects(repeats[0][0], decided)
        return Confusion(
            self.title,
            counts,
            self.classes,
            self._prior,
            rule,
            dropped,
            notes,
            group_effects=effects,
            baseline=self._baseline,
            positive=positive,
            prior_given=self._prior_given,
        )

    def _mean_losses(self) -> tuple[float, float]:
        self._need_posteriors()
        weight, log_loss, squares = self._source.total("A loss", partial(_losses, self._score))
        return float(log_loss / weight), float(squares / weight)

    @property
    def log_loss(self) -> float:
        """The mean of -log(posterior of the actual class), with no clipping."""
        return self._mean_losses()[0]

    @property
    def brier(self) -> float:
        """The mean squared error summed over classes. For two classes it is of one class only."""
        return self._mean_losses()[1]

    def _event(self, positive: Label | None) -> int:
        return event_position(positive, self.classes, self._baseline)

    def _each_repeat(self, purpose: str) -> list[tuple[Sample, Array]]:
        """The rows, and their scores in each repeat of the validation. Here there is one."""
        sample = self._source.sample(purpose)
        return [(sample, self._score(sample))]

    def _repeats_evidence(self, event: int) -> list[Evidence]:
        repeats = self._each_repeat("Ranking rows")
        return [self._evidence_in(sample, scores, event) for sample, scores in repeats]

    def _evidence(self, event: int) -> Evidence:
        sample = self._source.sample("Ranking rows")
        return self._evidence_in(sample, self._score(sample), event)

    def _evidence_in(self, sample: Sample, scores: Array, event: int) -> Evidence:
        return evidence_in(sample, scores, event, has_posteriors=not self._scores_only)

    def _area(self, evidence: Sequence[Evidence], event: int) -> float:
        areas = self._areas and self._areas()
        if areas is None or np.isnan(areas[event]):
            return ranking.auc(evidence)
        return float(areas[event])

    def _auc_estimate(self, evidence: Sequence[Evidence], event: int, alpha: float) -> Estimate:
        if self._no_intervals is not None:
            return Estimate(self._area(evidence, event))
        area = self._area(evidence, event) if is_validation(self.title) else None
        return ranking.auc_estimate(evidence, alpha, area)

    def _line(self, evidence: Sequence[Evidence], alpha: float) -> dict[str, Estimate]:
        line = calibration.line(evidence, alpha)
        if is_validation(self.title):
            return {name: Estimate(each.estimate) for name, each in line.items()}
        return line

    @property
    def _notes_on_the_line(self) -> list[Note]:
        return [_NO_VALIDATED_LINE] if is_validation(self.title) else []

    def roc(self, positive: Label | None = None) -> pd.DataFrame:
        """Trace the ROC curve of one class against the rest.

        Parameters
        ----------
        positive : label, optional
            The class to set against the rest. The default is the one of two that is not the
            model's baseline.

        Returns
        -------
        DataFrame
            `threshold`, `fpr` and `tpr`, from the highest threshold down.

        Notes
        -----
        In R: ``pROC::roc``.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> res.evaluate().roc("virginica").iloc[0].tolist()
        [inf, 0.0, 0.0]
        """
        levels = ranking.levels_of(self._evidence(self._event(positive)))
        cuts = levels.strength if self._scores_only else expit(levels.strength)
        columns = {
            "threshold": np.append(np.inf, cuts),
            "fpr": ranking.shares_above(levels.outside),
            "tpr": ranking.shares_above(levels.inside),
        }
        return with_notes(pd.DataFrame(columns), self.notes)

    @property
    def class_auc(self) -> pd.Series:
        """The area under each class's ROC curve. It is NaN for a class with no rows.

        A validation compares only rows that were held out together, since pooling the scores of
        different models biases the area. So it is not quite the area under `roc`.
        """
        events = range(len(self.classes))
        areas = [self._area(self._repeats_evidence(event), event) for event in events]
        return pd.Series(areas, self.classes, name="AUC")

    @property
    def auc(self) -> float:
        """The mean of `class_auc`, which for two classes is the usual AUC.

        In R: ``pROC::auc``, for two classes.
        """
        return float(self.class_auc.mean(skipna=False))

    def auc_interval(
        self, positive: Label | None = None, alpha: float = 0.05
    ) -> tuple[float, float]:
        """Give an interval for the AUC of one class against the rest.

        For new rows it is DeLong's, or with groups Obuchowski's on the logit scale. For a
        validation it is Newcombe's, widened for the rows that the models share.

        Parameters
        ----------
        positive : label, optional
            The class to set against the rest. The default is the one of two that is not the
            model's baseline.
        alpha : float
            Intervals have level 1 - `alpha`.

        Returns
        -------
        tuple of float
            The lower and upper limits. They are NaN, with a warning, for the training rows, for
            too few rows, and where the scores separate the classes of new rows.

        Notes
        -----
        In R: ``pROC::ci.auc``.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("diagnosis ~ .", datasets.load("breast_cancer")).fit()
        >>> [round(limit, 4) for limit in res.loo().auc_interval()]
        [0.9786, 0.9969]
        """
        check_fraction("alpha", alpha)
        event = self._event(positive)
        if self._no_intervals is not None:
            warn_of(InferenceWarning, self._no_intervals)
            return np.nan, np.nan
        auc = self._auc_estimate(self._repeats_evidence(event), event, alpha)
        return auc.lower, auc.upper

    @property
    def gini(self) -> float:
        """The Gini coefficient, or Somers' D: 2 `auc` - 1. In R: ``Dxy`` of ``rms::val.prob``."""
        return 2 * self.auc - 1

    @property
    def class_ks(self) -> pd.Series:
        """For each class, the largest gap between `tpr` and `fpr` in its `roc`."""
        events = map(self._repeats_evidence, range(len(self.classes)))
        gaps = [ranking.ks(each, is_validated=is_validation(self.title)) for each in events]
        return pd.Series(gaps, self.classes, name="KS")

    @property
    def ks(self) -> float:
        """The mean of `class_ks`, which for two classes is Kolmogorov and Smirnov's statistic.

        In R: ``ks.test(score[y == "a"], score[y == "b"])$statistic``.
        """
        return float(self.class_ks.mean(skipna=False))

    def calibration(self, positive: Label | None = None, *, bins: int = 10) -> pd.DataFrame:
        """Set a class's posterior beside how often that class occurs.

        Parameters
        ----------
        positive : label, optional
            The class to set against the rest. The default is the one of two that is not the
            model's baseline.
        bins : int
            The number of equal bins from 0 to 1.

        Returns
        -------
        DataFrame
            For each bin that has rows: `count`, mean `posterior` and `observed` share.

        Notes
        -----
        In R: the nearest is ``caret::calibration``.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> res.evaluate().calibration("setosa", bins=2)["observed"].tolist()
        [0.0, 1.0]
        """
        self._need_posteriors()
        check_whole("bins", bins, 1)
        evidence = self._evidence(self._event(positive))
        return with_notes(calibration.binned(evidence, bins), self.notes)

    def calibration_line(self, positive: Label | None = None, alpha: float = 0.05) -> pd.DataFrame:
        """Regress the actual class on the predicted log-odds. The ideal is intercept 0, slope 1.

        A slope below 1 shows posteriors that are too extreme. One that rounds to 0 or 1 still has
        its log-odds, so its row is kept.

        Parameters
        ----------
        positive : label, optional
            The class to set against the rest. The default is the one of two that is not the
            model's baseline.
        alpha : float
            Intervals have level 1 - `alpha`.

        Returns
        -------
        DataFrame
            `estimate`, `lower` and `upper` of "intercept", "slope" and "intercept at slope 1". They
            are NaN, with a warning, if the posteriors separate the classes. Only new rows have
            limits.

        Notes
        -----
        In R: ``Intercept`` and ``Slope`` of ``rms::val.prob``.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("diagnosis ~ .", datasets.load("breast_cancer")).fit()
        >>> round(float(res.loo().calibration_line().loc["slope", "estimate"]), 2)
        0.97
        """
        self._need_posteriors()
        event = self._event(positive)
        with collected_warnings() as doubts:
            line = self._line(self._repeats_evidence(event), alpha)
        announce(doubts)
        label = self.classes.tolist()[event]
        return estimates_table(
            line, label, [*self.notes, *doubts, *self._notes_on_the_line], self._no_intervals
        )

    def cutoff(
        self,
        positive: Label | None = None,
        *,
        costs: Costs | None = None,
        sensitivity: float | None = None,
        specificity: float | None = None,
        confidence: float | None = 0.95,
    ) -> cutoffs.Cutoff:
        """Find the threshold between two classes that does best on these rows.

        The default has the greatest Youden's index, sensitivity + specificity - 1. Measures at the
        cutoff are optimistic, even in a validation, since these rows chose it.

        Parameters
        ----------
        positive : label, optional
            The class to choose above the cutoff. The default is the one that is not the baseline.
        costs : optional
            Find the least mean cost. They are given as in `Results.predict`.
        sensitivity, specificity : float, optional
            Reach at least this much of one, with as much as can be had of the other.
        confidence : float or None
            The chance that the goal, and the cutoff's `assured` rates, are reached on new rows.
            With None, as for the training rows, the goal is only reached on these rows.

        Returns
        -------
        Cutoff
            Its `threshold`, passed to `confusion`, gives its own `confusion` again.

        Notes
        -----
        In R: ``pROC::coords(roc, "best")``.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("diagnosis ~ .", datasets.load("breast_cancer")).fit()
        >>> round(res.loo().cutoff(sensitivity=0.99, confidence=None).specificity, 3)
        0.902
        """
        self._need_posteriors()
        classes = self.classes.tolist()
        if len(classes) != 2:
            raise InputError(f"A cutoff is for two classes, and there are {len(classes)}.")
        event = self._event(positive)
        matrix = decisions.make_rule(classes, costs, None, None).costs
        if matrix is not None and event == 1:
            matrix = matrix[::-1, ::-1]
        goal = cutoffs.Goal(matrix, sensitivity, specificity)
        if confidence is not None:
            check_fraction("confidence", confidence)
        assurance = None
        if confidence is not None and self._no_intervals is None:
            rows = self.confusion().independent_rows(1 - confidence)[[event, 1 - event]]
            assurance = cutoffs.Assurance(goal, rows, confidence)
        evidence = self._evidence(event)
        final = self._final and self._evidence_in(self._final.sample, self._final.scores, event)
        if assurance is None:
            posterior = cutoffs.best_threshold(evidence, goal)
        else:
            posterior = assurance.threshold(evidence, final)
        rule = decisions.make_rule(classes, None, {classes[event]: posterior}, None)
        confusion = self._confusion(rule, (*self.notes, OPTIMISTIC), classes[event])
        cutoff = cutoffs.Cutoff(classes[event], posterior, confusion)
        return cutoff if assurance is None else assurance.stated_in(cutoff, final)

    def measures(
        self,
        positive: Label | None = None,
        alpha: float = 0.05,
        *,
        threshold: Threshold | None = None,
        costs: Costs | None = None,
        abstain: float | None = None,
    ) -> pd.DataFrame:
        """Gather the measures in one table, with intervals for those that have them.

        Those of the training rows have none. If priors were given that are not the classes' shares
        of these rows, the measures that depend on those are also given "under priors".

        Parameters
        ----------
        positive : label, optional
            The class to set against the rest. The default is the one of two that is not the
            model's baseline. With more classes and none named, the measures are of them all.
        alpha : float
            Intervals have level 1 - `alpha`.
        threshold, costs, abstain : optional
            How a class is chosen, as in `confusion`.

        Returns
        -------
        DataFrame
            `estimate`, `lower` and `upper`, with a row for each measure. Its ``attrs`` have the
            `positive` class and any `notes`.

        Notes
        -----
        In R: ``caret::confusionMatrix``, ``pROC::ci.auc`` and ``rms::val.prob`` together.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("diagnosis ~ .", datasets.load("breast_cancer")).fit()
        >>> res.loo().measures().loc[["sensitivity", "auc"], "estimate"].round(3).tolist()
        [0.896, 0.992]
        """
        check_fraction("alpha", alpha)
        has_event = positive is not None or len(self.classes) == 2
        event = self._event(positive) if has_event else None
        label = None if event is None else self.classes.tolist()[event]
        confusion = self.confusion(
            costs=costs, threshold=threshold, abstain=abstain, positive=positive
        )
        estimates = measures.of_counts(confusion, label, alpha)
        with collected_warnings() as doubts:
            if not isinstance(self._source, Sample):
                warn_of(InferenceWarning, measures.NEEDS_ROWS)
            elif event is None:
                estimates |= measures.of_ranks(Estimate(self.auc), self.ks)
            else:
                estimates |= self._of_event(event, alpha, under_priors=confusion.has_other_priors)
        announce(doubts)
        if not self._scores_only:
            estimates |= {"log loss": Estimate(self.log_loss), "brier": Estimate(self.brier)}
        notes = [*self.notes, *confusion.left_out, *doubts]
        notes += self._notes_on_the_line if "calibration slope" in estimates else []
        return estimates_table(estimates, label, notes, self._no_intervals)

    def _of_event(self, event: int, alpha: float, *, under_priors: bool) -> dict[str, Estimate]:
        """The measures of one class against the rest that need every row's score."""
        evidence = self._repeats_evidence(event)
        auc = self._auc_estimate(evidence, event, alpha)
        estimates = measures.of_ranks(
            auc, ranking.ks(evidence, is_validated=is_validation(self.title))
        )
        if self._scores_only:
            return estimates
        line = self._line(evidence, alpha)
        estimates |= {f"calibration {name}": line[name] for name in ("intercept", "slope")}
        if under_priors:
            reweighted = [calibration.under_prior(each, self._prior[event]) for each in evidence]
            intercept = self._line(reweighted, alpha)["intercept"]
            estimates["calibration intercept under priors"] = intercept
        return estimates

    def summary(self, *, full: bool = False, positive: Label | None = None) -> Summary:
        """The confusion table, the rates and the losses, for printing.

        Parameters
        ----------
        full : bool
            Add the table of `measures`.
        positive : label, optional
            The class that those measures are of. Naming one adds them too.

        Returns
        -------
        Summary
            Each of its tables carries the `notes`.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> list(res.loo().summary().frames)[1:]
        ['Leave-one-out confusion', 'Rates by class']
        """
        confusion = self.confusion()
        rates = confusion.rates
        facts = {"No. Observations": confusion.nobs, "Error rate": confusion.error}
        if isinstance(self._source, Sample):
            rates["AUC"] = self.class_auc.to_numpy()
            facts["AUC"] = rates["AUC"].mean(skipna=False)
        if not self._scores_only:
            facts |= {"Log loss": self.log_loss, "Brier score": self.brier}
        by_class = Table("Rates by class", rates, {"count": "count"}, notes=self.notes)
        tables = [confusion.as_table(), by_class]
        if full or positive is not None:
            with collected_warnings():  # the table has them as notes
                tables.append(measures.as_table(self.title, self.measures(positive)))
        return Summary(f"{self.title} Evaluation", facts, tables, [])

    def __repr__(self) -> str:
        return f"<Evaluation: {self.title}; see .summary(), .confusion() and .posterior>"
