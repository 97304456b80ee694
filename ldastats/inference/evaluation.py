"""Scores of rows whose classes are known, and every measure of their quality."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from ldastats._checks import check_whole
from ldastats._core.rows import Array, map_rows, rowdot
from ldastats._data.priors import class_position
from ldastats._data.sample import Sample, Source
from ldastats._render.summary import Summary
from ldastats._render.table import Table
from ldastats.exceptions import InputError, Option, UnavailableError
from ldastats.inference import decisions
from ldastats.inference.confusion import Confusion, count
from ldastats.inference.contrasts import against_the_rest
from ldastats.inference.decisions import Rule, log_posteriors, posteriors

# Takes rows with their classes to a score for each class; NaN where there is none.
Score = Callable[[Sample], Array]


def no_posteriors(model: str) -> UnavailableError:
    return UnavailableError(
        f"{model} has no posteriors: its scores are not probabilities.",
        (
            "Predict with ",
            Option("which", "class"),
            " or ",
            Option("which", "scores"),
            ", or fit LDA or MultinomialLogit.",
        ),
    )


def _known(scores: Array, part: Sample) -> Array:
    return scores


def _by_blocks(change: Callable[[Array], Array], scores: Array, outputs: int) -> Array:
    return map_rows(lambda rows: change(scores[rows]), len(scores), outputs, scores.shape[1])


def _decide(rule: Rule, scores: Array) -> Array:
    return _by_blocks(lambda block: rule.decide(block)[:, None], scores, 1)[:, 0].astype(np.intp)


def _frame(score: Score, change: Callable[[Array], Array], classes: pd.Index, part: Sample) -> Any:
    values = _by_blocks(change, score(part), len(classes))
    return pd.DataFrame(values, part.index, classes, copy=False)


def _labels(score: Score, classes: pd.Index, part: Sample) -> pd.Series:
    return decisions.labels_of(_decide(Rule(), score(part)), classes, part.index)


def _count(score: Score, rule: Rule, part: Sample) -> Array:
    counts = count(part.codes, _decide(rule, score(part)), part.weights, part.k)
    return np.append(counts, len(part.dropped))


def _losses(score: Score, part: Sample) -> Array:
    """Sums of the weights, the log loss and the squared error, over the rows that have scores."""
    scores = score(part)
    kept = ~np.isnan(scores).any(axis=1)
    logs, mass = log_posteriors(scores[kept]), part.frequencies[kept]
    own = (np.arange(len(logs)), part.codes[kept])
    errors = np.exp(logs)
    errors[own] = np.expm1(logs[own])
    return np.array([mass.sum(), -mass @ logs[own], mass @ rowdot(errors, errors)])


class Evaluation:
    """Predictions for training, held-out or new rows, beside their actual classes.

    Made by a model's `evaluate`, `loo` and `kfold`. Every measure uses the frequency weights.
    """

    def __init__(
        self,
        title: str,
        source: Source,
        score: Score,
        classes: pd.Index,
        prior: Array,
        scores_only: str | None = None,
        new: bool = False,
    ) -> None:
        if not source.has_rows:
            raise source.refuse(f"{title} evaluation")
        if isinstance(source, Sample):
            score = partial(_known, score(source.sample(title)))
            source = source.without_predictors()
        self.title, self.classes = title, classes
        self._source, self._score, self._prior = source, score, prior
        self._scores_only, self._new = scores_only, new

    def _need_posteriors(self) -> None:
        if self._scores_only:
            raise no_posteriors(self._scores_only)

    def _table(self, change: Callable[[Array], Array]) -> pd.DataFrame:
        self._need_posteriors()
        return self._source.map(
            "A table of rows", partial(_frame, self._score, change, self.classes)
        )

    @property
    def posterior(self) -> pd.DataFrame:
        """Rows x classes."""
        return self._table(posteriors)

    @property
    def log_posterior(self) -> pd.DataFrame:
        return self._table(log_posteriors)

    @property
    def predicted(self) -> pd.Series:
        """The most probable class of each row."""
        return self._source.map("A table of rows", partial(_labels, self._score, self.classes))

    @property
    def flagged(self) -> pd.Index:
        """The rows that have no prediction, such as the only row of its class when left out."""
        part = self._source.sample("Listing rows")
        return part.index[np.isnan(self._score(part)).any(axis=1)]

    def _counts(self, rule: Rule) -> tuple[Array, int]:
        totals = self._source.total("A confusion table", partial(_count, self._score, rule))
        return totals[:-1].reshape(len(self.classes), -1), int(totals[-1]) * self._new

    def confusion(
        self, *, costs: Any = None, threshold: Any = None, abstain: float | None = None
    ) -> Confusion:
        """The confusion table, under the decision options that `predict` takes."""
        rule = decisions.make_rule(list(self.classes), costs, threshold, abstain)
        if rule.description:
            self._need_posteriors()
        counts, dropped = self._counts(rule)
        return Confusion(self.title, counts, self.classes, self._prior, rule, dropped)

    def _mean_loss(self, which: int) -> float:
        self._need_posteriors()
        totals = self._source.total("A loss", partial(_losses, self._score))
        return float(totals[which] / totals[0])

    @property
    def log_loss(self) -> float:
        """The mean of -log(posterior of the actual class), with no clipping."""
        return self._mean_loss(1)

    @property
    def brier(self) -> float:
        """The mean squared error summed over classes; for two classes, of one class only."""
        return self._mean_loss(2) / (2 if len(self.classes) == 2 else 1)

    def _evidence(self, positive: Any) -> tuple[Array, Array, Array]:
        """For each scored row: the evidence for one class, and its weight in and out of it."""
        if positive is None and len(self.classes) > 2:
            raise InputError(
                f"There are {len(self.classes)} classes, and this sets one against the rest.",
                ("Name that class with ", Option("positive"), "."),
            )
        at = 1 if positive is None else class_position(positive, list(self.classes), "positive")
        part = self._source.sample("Ranking rows")
        scores = self._score(part)
        if self._scores_only:
            evidence = scores[:, at] - np.delete(scores, at, axis=1).max(axis=1)
        else:
            evidence = _by_blocks(lambda block: against_the_rest(block, [at]), scores, 1)[:, 0]
        kept = ~np.isnan(evidence)
        mass, member = part.frequencies[kept], part.codes[kept] == at
        return evidence[kept], mass * member, mass * ~member

    def roc(self, positive: Any = None) -> pd.DataFrame:
        """`threshold`, `fpr` and `tpr` of one class (the second of two) against the rest."""
        evidence, hits, misses = self._evidence(positive)
        order = np.argsort(-evidence)
        evidence, hits, misses = evidence[order], hits[order], misses[order]
        # Equal rows must tie, though BLAS may round them differently.
        last = np.append(~np.isclose(evidence[1:], evidence[:-1], 1e-13, 1e-13), True)[: len(order)]
        rates = {
            name: np.append(0, mass.cumsum()[last]) / (mass.sum() or np.nan)
            for name, mass in (("fpr", misses), ("tpr", hits))
        }
        cuts = evidence[last] if self._scores_only else expit(evidence[last])
        return pd.DataFrame({"threshold": np.append(np.inf, cuts), **rates})

    @property
    def class_auc(self) -> pd.Series:
        """The area under each class's ROC curve; NaN for a class with no rows."""
        curves = map(self.roc, self.classes)
        areas = [np.trapezoid(curve["tpr"], curve["fpr"]) for curve in curves]
        return pd.Series(areas, self.classes, name="AUC")

    @property
    def auc(self) -> float:
        """The mean of `class_auc`, which for two classes is the usual AUC."""
        return float(self.class_auc.mean(skipna=False))

    def calibration(self, positive: Any = None, *, bins: int = 10) -> pd.DataFrame:
        """In equal bins of a class's posterior: `count`, mean `posterior` and `observed` share."""
        self._need_posteriors()
        check_whole("bins", bins, 1)
        evidence, hits, misses = self._evidence(positive)
        chance, mass = expit(evidence), hits + misses
        places = np.minimum((chance * bins).astype(int), bins - 1)
        size, expected, seen = (np.bincount(places, w, bins) for w in (mass, mass * chance, hits))
        edges = pd.IntervalIndex.from_breaks(np.arange(bins + 1) / bins, "left", name="bin")
        frame = pd.DataFrame({"count": size, "posterior": expected, "observed": seen}, edges)[
            size > 0
        ]
        frame[["posterior", "observed"]] /= size[size > 0, None]
        return frame

    def summary(self) -> Summary:
        confusion = self.confusion()
        rates = confusion.rates
        facts = {"No. Observations": confusion.nobs, "Error rate": confusion.error}
        if isinstance(self._source, Sample):
            rates["AUC"] = self.class_auc.to_numpy()
            facts["AUC"] = rates["AUC"].mean(skipna=False)
        if not self._scores_only:
            facts |= {"Log loss": self.log_loss, "Brier score": self.brier}
        tables = [confusion._as_table(), Table("Rates by class", rates, {"count": "count"})]
        return Summary(f"{self.title} Evaluation", facts, tables, [])

    def __repr__(self) -> str:
        return f"<Evaluation: {self.title}; see .summary(), .confusion() and .posterior>"


def stratified_folds(codes: Array, folds: int, seed: int) -> Array:
    """Deal each class's shuffled rows round the folds, carrying on from class to class."""
    shuffled = np.random.default_rng(seed).permutation(len(codes))
    dealt = np.empty(len(codes), int)
    dealt[shuffled[np.argsort(codes[shuffled], kind="stable")]] = np.arange(len(codes)) % folds
    return dealt
