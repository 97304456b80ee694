"""Scores of rows whose classes are known, and every measure of their quality."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from ldastats._checks import check_whole
from ldastats._core.rows import Array, map_rows, rowdot
from ldastats._data.containers import Label
from ldastats._data.priors import class_position
from ldastats._data.sample import Sample, Source
from ldastats._render.summary import Summary
from ldastats._render.table import Table
from ldastats.exceptions import InputError, Note, Option, UnavailableError
from ldastats.inference import decisions
from ldastats.inference.confusion import Confusion, count, with_notes
from ldastats.inference.contrasts import against_the_rest
from ldastats.inference.decisions import Costs, Rule, Threshold, log_posteriors, posteriors
from ldastats.inference.effective_rows import effective_rows

# Takes rows with their classes to a score for each class, or to NaN where there is none.
Score = Callable[[Sample], Array]


def no_posteriors() -> UnavailableError:
    """The error for a model whose scores are not probabilities."""
    choices = (Option("which", "class"), " or ", Option("which", "scores"))
    return UnavailableError(
        "This model has no posteriors: its scores are not probabilities.",
        ("Predict with ", *choices, ", or fit LDA or MultinomialLogit."),
    )


def _known(scores: Array, sample: Sample) -> Array:
    """Scores that are already computed. Pickled evaluations name this function."""
    return scores


def known_scores(scores: Array) -> Score:
    """The `Score` of rows whose scores are already computed."""
    return partial(_known, scores)


def _by_blocks(change: Callable[[Array], Array], scores: Array, outputs: int) -> Array:
    return map_rows(lambda rows: change(scores[rows]), len(scores), outputs, scores.shape[1])


def _decide(rule: Rule, scores: Array) -> Array:
    codes = _by_blocks(lambda block: rule.decide(block)[:, None], scores, 1)
    return codes[:, 0].astype(np.intp)


def _frame(
    score: Score, change: Callable[[Array], Array], classes: pd.Index, sample: Sample
) -> pd.DataFrame:
    values = _by_blocks(change, score(sample), len(classes))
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
    logs = log_posteriors(scores[scored])
    weights = sample.frequencies[scored]
    own_class = (np.arange(len(logs)), sample.codes[scored])
    errors = np.exp(logs)
    errors[own_class] = np.expm1(logs[own_class])
    return np.array([weights.sum(), -weights @ logs[own_class], weights @ rowdot(errors, errors)])


class Evidence(NamedTuple):
    """For each scored row: how strongly it points to one class, and its weight in and out of it."""

    strength: Array
    inside: Array
    outside: Array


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
    ) -> Confusion:
        """Count actual against predicted classes.

        Parameters
        ----------
        costs, threshold, abstain : optional
            How a class is chosen, as in `Results.predict`.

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
        rule = decisions.make_rule(list(self.classes), costs, threshold, abstain)
        if rule.description:
            self._need_posteriors()
        totals = self._source.total("A confusion table", partial(_count, self._score, rule))
        counts = totals[:-1].reshape(len(self.classes), -1)
        # The rows that the fit dropped are already among its notes.
        dropped = int(totals[-1]) if self._new else 0
        worth = None
        if isinstance(self._source, Sample) and self._source.groups is not None:
            worth = effective_rows(self._source, _decide(rule, self._score(self._source)))
        return Confusion(
            self.title, counts, self.classes, self._prior, rule, dropped, self.notes, worth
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
        squares = self._mean_losses()[1]
        return squares / 2 if len(self.classes) == 2 else squares

    def _evidence(self, positive: Label | None) -> Evidence:
        if positive is None and len(self.classes) > 2:
            raise InputError(
                f"There are {len(self.classes)} classes, and this sets one against the rest.",
                ("Name that class with ", Option("positive"), "."),
            )
        event = 1 if positive is None else class_position(positive, list(self.classes), "positive")
        sample = self._source.sample("Ranking rows")
        scores = self._score(sample)
        if self._scores_only:
            strength = scores[:, event] - np.delete(scores, event, axis=1).max(axis=1)
        else:
            strength = _by_blocks(lambda block: against_the_rest(block, [event]), scores, 1)[:, 0]
        scored = ~np.isnan(strength)
        weights = sample.frequencies[scored]
        is_member = sample.codes[scored] == event
        return Evidence(strength[scored], weights * is_member, weights * ~is_member)

    def roc(self, positive: Label | None = None) -> pd.DataFrame:
        """Trace the ROC curve of one class against the rest.

        Parameters
        ----------
        positive : label, optional
            The class to set against the rest. The default is the second of two.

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
        evidence = self._evidence(positive)
        order = np.argsort(-evidence.strength)
        strength = evidence.strength[order]
        # Equal rows must tie, though BLAS may round them differently.
        ends_a_tie = np.append(~np.isclose(strength[1:], strength[:-1], 1e-13, 1e-13), True)
        ends_a_tie = ends_a_tie[: len(order)]

        def rate(weights: Array) -> Array:
            return np.append(0, weights[order].cumsum()[ends_a_tie]) / (weights.sum() or np.nan)

        cuts = strength[ends_a_tie] if self._scores_only else expit(strength[ends_a_tie])
        columns = {
            "threshold": np.append(np.inf, cuts),
            "fpr": rate(evidence.outside),
            "tpr": rate(evidence.inside),
        }
        return with_notes(pd.DataFrame(columns), self.notes)

    @property
    def class_auc(self) -> pd.Series:
        """The area under each class's ROC curve. It is NaN for a class with no rows."""
        curves = map(self.roc, self.classes)
        areas = [np.trapezoid(curve["tpr"], curve["fpr"]) for curve in curves]
        return pd.Series(areas, self.classes, name="AUC")

    @property
    def auc(self) -> float:
        """The mean of `class_auc`, which for two classes is the usual AUC.

        In R: ``pROC::auc``, for two classes.
        """
        return float(self.class_auc.mean(skipna=False))

    def calibration(self, positive: Label | None = None, *, bins: int = 10) -> pd.DataFrame:
        """Set a class's posterior beside how often that class occurs.

        Parameters
        ----------
        positive : label, optional
            The class to set against the rest. The default is the second of two.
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
        evidence = self._evidence(positive)
        posterior = expit(evidence.strength)
        weights = evidence.inside + evidence.outside
        places = np.minimum((posterior * bins).astype(int), bins - 1)
        sizes = np.bincount(places, weights, bins)
        used = sizes > 0
        columns = {
            "count": sizes[used],
            "posterior": np.bincount(places, weights * posterior, bins)[used] / sizes[used],
            "observed": np.bincount(places, evidence.inside, bins)[used] / sizes[used],
        }
        edges = pd.IntervalIndex.from_breaks(np.arange(bins + 1) / bins, "left", name="bin")
        return with_notes(pd.DataFrame(columns, edges[used]), self.notes)

    def summary(self) -> Summary:
        """The confusion table, the rates and the losses, for printing.

        Returns
        -------
        Summary
            Each of its tables carries the `notes`.

        Notes
        -----
        R has no equivalent.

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
        return Summary(f"{self.title} Evaluation", facts, [confusion.as_table(), by_class], [])

    def __repr__(self) -> str:
        return f"<Evaluation: {self.title}; see .summary(), .confusion() and .posterior>"
