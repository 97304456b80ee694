"""Rosenblatt's perceptron."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ldastats._checks import check_whole
from ldastats._core.affine import AffineFit, total_whitener, whitened_rows
from ldastats._core.linear import Scorer
from ldastats._core.perceptron import signed_rows, train, update_bound
from ldastats._core.rows import Array
from ldastats._core.separation import separate
from ldastats._messages import listing, warn
from ldastats._render.table import Table
from ldastats.exceptions import ConvergenceWarning, InputError, Note, Option, Text
from ldastats.models.model import Classifier
from ldastats.models.results import Results


@dataclass(frozen=True)
class PerceptronEstimate:
    affine: AffineFit
    updates: int
    margin: float
    bound: float
    separable: bool


class Perceptron(Classifier):
    """Rosenblatt's perceptron for two classes. It has no posteriors; data are given as for `LDA`.

    Each row is (1, x) scaled to length 1, so the result depends on the units and the row order.

    Examples
    --------
    >>> from ldastats import datasets
    >>> iris = datasets.load("iris")
    >>> res = Perceptron(iris["Species"] == "setosa", iris.iloc[:, :4]).fit()
    >>> res.converged, res.updates <= res.bound
    (True, True)
    """

    def fit(self, *, start: Any = None, max_updates: int = 100_000) -> "PerceptronResults":
        """Cycle through the rows from `start` (zeros), adding each one that is misclassified.

        After `max_updates` it stops with a warning, and keeps the best coefficients that ended a
        pass. Linear programming says whether any hyperplane separates the classes.
        """
        if len(self.classes) != 2:
            raise InputError(
                f"The perceptron is for two classes, and there are {len(self.classes)} "
                f"({listing(self.classes)}).",
                "Keep two, or set one against the rest.",
            )
        check_whole("max_updates", max_updates, 1)
        sample, first = self._source.sample("Perceptron"), self._start(start)
        rows, moments = signed_rows(sample.x[:], sample.codes), sample.moments()
        beta, updates = train(rows, sample.frequencies, first, max_updates)
        margin = float((rows @ beta).min() / (np.linalg.norm(beta) or 1))
        notes, separator = self._start_notes(), beta if margin > 0 else None
        if separator is None:
            whitener = total_whitener(moments)
            z, origin = whitened_rows(sample.x, moments, whitener)
            found = separate(z, sample.codes, 2)
            why = "No hyperplane separates the classes, so the perceptron cannot converge."
            remedy: Text = ""
            if found.completely.any():
                gap = (found.direction[1] - found.direction[0])[:, None]
                separator = AffineFit(origin, gap[0], whitener.back(gap[1:])).coefficients[:, 0]
                why = "The classes are separable, but narrowly."
                remedy = ("Standardise the predictors, or raise ", Option("max_updates"), ".")
            problem = (
                f"{why} The fit stopped after {updates:,} updates, with the best coefficients seen."
            )
            notes.append(warn(ConvergenceWarning, problem, remedy))
        bound = np.inf if separator is None else update_bound(rows, first, separator)
        both = np.column_stack([np.zeros(len(beta)), beta])
        affine = AffineFit(np.zeros(len(beta) - 1), both[0], both[1:])
        estimate = PerceptronEstimate(affine, updates, margin, bound, separator is not None)
        return PerceptronResults(
            self, {"start": first, "max_updates": max_updates}, estimate, notes
        )

    def _start(self, start: Any) -> Array:
        terms = self._names.insert(0, "const")
        if isinstance(start, dict | pd.Series | pd.DataFrame):
            start = (pd.Series(start) if isinstance(start, dict) else start).reindex(terms)
        values = pd.to_numeric(
            np.ravel(np.zeros(len(terms)) if start is None else start), errors="coerce"
        )
        if len(values) != len(terms) or not np.isfinite(values).all():
            raise InputError(
                (Option("start"), f" must have a finite number for each of {listing(terms)}.")
            )
        return np.array(values, dtype=float)


class PerceptronResults(Results):
    """A fitted `Perceptron`. It predicts the second class where its score is above 0."""

    _title = "Perceptron Results"
    _has_posteriors = False
    _estimate: PerceptronEstimate

    @property
    def params(self) -> pd.DataFrame:
        """`const` and the predictors, in a column named for the second class."""
        coefficients = self._estimate.affine.coefficients[:, 1:]
        return pd.DataFrame(coefficients, self._names.insert(0, "const"), self.classes[1:])

    @property
    def updates(self) -> int:
        return self._estimate.updates

    @property
    def margin(self) -> float:
        """The least signed distance of a normalised row from the hyperplane."""
        return self._estimate.margin

    @property
    def bound(self) -> float:
        """The most updates that can be needed: the least ‖start - β‖² over β with margin 1."""
        return self._estimate.bound

    @property
    def separable(self) -> bool:
        return self._estimate.separable

    @property
    def converged(self) -> bool:
        return self.margin > 0

    def _axes(self, prior: Array, dimen: int | None) -> tuple[Scorer, pd.Index]:
        affine = self._estimate.affine
        return lambda block: affine.scores(block)[:, 1:], self.classes[1:]

    def _facts(self) -> dict[str, Any]:
        return {
            "Separable": self.separable,
            "Converged": self.converged,
            "No. Updates": self.updates,
            "Bound on updates": self.bound if self.separable else "none",
            "Margin": self.margin,
        }

    def _tables(self, notes: list[str]) -> list[Table]:
        notes.append(Note("The scores are not probabilities: this model has no posteriors."))
        return [Table(f"Hyperplane: {self.classes[1]} where the score is above 0", self.params)]
