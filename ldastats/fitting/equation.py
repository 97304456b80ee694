"""A two-class linear rule, written out so that it can be applied by hand."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from ldastats._checks import check_whole
from ldastats._core.linear import Scorer, log_prior
from ldastats._core.rows import Array, blocks
from ldastats._data.containers import Label
from ldastats._data.sample import RowsLost, Sample
from ldastats._messages import plural
from ldastats.exceptions import (
    ConvergenceWarning,
    Note,
    Option,
    SeparationWarning,
    UnavailableError,
)
from ldastats.fitting.axes import Axes
from ldastats.fitting.capabilities import need
from ldastats.fitting.classical import CanonicalAnalysis
from ldastats.fitting.procedure import FitRecord
from ldastats.inference.decisions import Rule
from ldastats.inference.log_odds import LogOdds

_FEWEST_DIGITS = 4
_ALL_DIGITS = 17  # these give back any float exactly
_DECIMALS = 3  # of a score, that rounding should leave alone
_DECIMALS_UNCHECKED = 8  # the same, where there are no rows to try the rounded rule on
_NOISE_DECIMALS = 13
_LINE_WIDTH = 80


@dataclass(frozen=True, repr=False, eq=False)
class DiscriminantEquation:
    """A score, and the point at which it parts two classes. It prints as a paper would give it.

    Attributes
    ----------
    coefficients : Series
        Of each predictor, unrounded.
    constant : float
        What is added to their sum.
    sectioning_point : float
        The score at which the two posteriors are equal, under the model's priors.
    below, above : label
        The class that is chosen on each side of it.
    centroids : Series or None
        Each class's mean score. A logit that no longer has its rows has none.
    digits : int
        The significant digits that are printed.
    notes : tuple of Note
        Whatever qualifies it. They are printed too.

    Notes
    -----
    SPSS prints the same coefficients and centroids, and no sectioning point.

    Examples
    --------
    >>> from ldastats import LDA, datasets
    >>> two = datasets.load("iris").iloc[50:].astype({"Species": str})
    >>> equation = LDA.from_formula("Species ~ .", two).fit().equation()
    >>> equation.below, equation.above, round(equation.constant, 3)
    ('versicolor', 'virginica', -4.419)
    """

    coefficients: pd.Series
    constant: float
    sectioning_point: float
    below: Label
    above: Label
    centroids: pd.Series | None
    digits: int = _ALL_DIGITS
    notes: tuple[Note, ...] = ()

    def __repr__(self) -> str:
        point = _written(_rounded_score(self.sectioning_point, self.digits))
        lines = [
            _score_text(self),
            f"Sectioning point: {point}",
            f"A score above it is {self.above}, and a score below it is {self.below}.",
        ]
        if self.centroids is not None:
            centroids = [
                f"{label} {_written(_rounded_score(score, self.digits))}"
                for label, score in self.centroids.items()
            ]
            lines.append(f"Centroids: {', '.join(centroids)}")
        return "\n".join([*lines, *self.notes])


def _rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def _rounded_score(score: float, digits: int) -> float:
    """A point on the score's scale, where 1e-16 is only the rounding error of 0."""
    return _rounded(round(score, _NOISE_DECIMALS), digits) + 0.0


def _written(value: float) -> str:
    return repr(value).removesuffix(".0")


def _score_text(equation: DiscriminantEquation) -> str:
    """The sum, on one line if it fits, and otherwise with a line for each term."""
    factors = [f" * {name}" for name in equation.coefficients.index]
    values = [*equation.coefficients, equation.constant]
    terms = []
    for value, factor in zip(values, [*factors, ""], strict=True):
        sign = "-" if value < 0 else "+"
        terms.append(f"{sign} {_written(_rounded(abs(value), equation.digits))}{factor}")
    first_sign = "-" if values[0] < 0 else ""
    terms[0] = f"score = {first_sign}{terms[0][2:]}"
    one_line = " ".join(terms)
    return one_line if len(one_line) <= _LINE_WIDTH else "\n      ".join(terms)


def equation(record: FitRecord, digits: int | None = None) -> DiscriminantEquation:
    """The rule of a fit. Without `digits`, it prints as many as its training rows need."""
    if digits is not None:
        check_whole("digits", digits, 1)
    exact = _unrounded(record)
    if digits is not None:
        choices = [min(digits, _ALL_DIGITS)]
    else:
        choices = list(range(_digits_for(exact, record, _DECIMALS), _ALL_DIGITS + 1))
    changed = _rows_changed(exact, record, choices)
    if changed is None:
        unchecked = choices[0] if digits else _digits_for(exact, record, _DECIMALS_UNCHECKED)
        return replace(exact, digits=unchecked)
    best = int(np.argmin(changed))
    if not changed[best]:
        return replace(exact, digits=choices[best])
    rows = plural(changed[best], "training row")
    problem = f"As rounded here, it differs from the model on {rows}."
    remedy = ("Leave out ", Option("digits"), ".") if digits else "They lie on the boundary."
    return replace(exact, digits=choices[best], notes=(*exact.notes, Note(problem, remedy)))


def _unrounded(record: FitRecord) -> DiscriminantEquation:
    parts = record.capabilities
    if parts.log_odds is None:
        raise UnavailableError(
            "This model has no table of linear log-odds, and so no equation.",
            "Fit LDA or MultinomialLogit, or read any coefficients in its rule.",
        )
    class_count = len(record.schema.classes)
    if class_count != 2:
        raise UnavailableError(
            f"One equation can part only two classes, and there are {class_count}.",
            "Use log_odds(a, b) for one pair, or LDA's classification_functions for them all.",
        )
    rule = (
        _of_log_odds(parts.log_odds, record) if parts.axes is None else _of_axis(parts.axes, record)
    )
    doubts = (SeparationWarning, ConvergenceWarning)
    return replace(rule, notes=tuple(note for note in record.notes if note.category in doubts))


def _of_axis(axes: Axes, record: FitRecord) -> DiscriminantEquation:
    """The canonical score, or for a fit that has none its own axis, about the grand mean."""
    if not axes.count:
        raise UnavailableError("The class means do not differ, so no equation parts them.")
    fit = axes.fit
    canonical = record.capabilities.canonical
    is_canonical = isinstance(canonical, CanonicalAnalysis)
    slopes = (need(canonical).coefficients if is_canonical else fit.scaling)[:, 0]
    counts = record.training.counts
    centre = counts @ fit.centred / counts.sum()
    centroids = (fit.centred - centre) @ slopes
    # The rule's own covariance sets how far the priors move the point, and may have divisor n.
    squared_distance = float((fit.centred[1] - fit.centred[0]) @ fit.scaling[:, 0]) ** 2
    log_odds_per_unit = squared_distance / (centroids[1] - centroids[0])
    first_prior, second_prior = log_prior(record.prior)
    below, above = np.argsort(centroids)
    return DiscriminantEquation(
        coefficients=pd.Series(slopes, record.training.names, name="coefficient", copy=True),
        constant=-float((fit.origin + centre) @ slopes),
        sectioning_point=float(centroids.mean() + (first_prior - second_prior) / log_odds_per_unit),
        below=record.schema.classes[below],
        above=record.schema.classes[above],
        centroids=pd.Series(centroids, record.training.classes, name="centroid"),
    )


def _of_log_odds(log_odds: LogOdds, record: FitRecord) -> DiscriminantEquation:
    """The log-odds against the baseline, which part the classes at 0."""
    other = 1 - log_odds.baseline
    terms = log_odds.coefficients(log_odds.baseline)[:, other]
    centroids = None
    if record.training.source.has_rows:
        moments = record.training.source.moments()
        means = terms[0] + moments.means @ terms[1:]
        centroids = pd.Series(means, record.training.classes, name="centroid")
    return DiscriminantEquation(
        coefficients=pd.Series(terms[1:], record.training.names, name="coefficient", copy=True),
        constant=float(terms[0]),
        sectioning_point=0.0,
        below=record.schema.classes[log_odds.baseline],
        above=record.schema.classes[other],
        centroids=centroids,
    )


def _digits_for(exact: DiscriminantEquation, record: FitRecord, decimals: int) -> int:
    """The significant digits that keep so many decimals of a score, whose terms may cancel."""
    size = max(abs(exact.constant), 1.0)
    class_means = record.capabilities.class_means
    if class_means is not None:
        size = max(size, (np.abs(class_means.means) @ np.abs(exact.coefficients.to_numpy())).max())
    whole_digits = int(np.log10(size)) + 1
    return int(np.clip(whole_digits + decimals, _FEWEST_DIGITS, _ALL_DIGITS))


def _rows_changed(
    exact: DiscriminantEquation, record: FitRecord, choices: list[int]
) -> Array | None:
    """For each number of digits, the training rows that rounding puts in the other class."""
    terms = [exact.constant, *exact.coefficients]
    rounded = np.array([[_rounded(term, digits) for digits in choices] for term in terms])
    points = np.array([_rounded_score(exact.sectioning_point, digits) for digits in choices])
    score = record.capabilities.scoring.class_scores(record.rule())
    above = record.schema.classes.index(exact.above)
    compute = partial(_count_changes, score, above, rounded, points)
    try:
        return record.training.source.total("Checking the equation", compute)
    except (UnavailableError, RowsLost):
        return None


def _count_changes(score: Scorer, above: int, terms: Array, points: Array, sample: Sample) -> Array:
    changes = np.zeros(len(points))
    for rows in blocks(*sample.x.shape):
        block = sample.x[rows]
        is_above = Rule().decide(score(block)) == above
        changes += ((block @ terms[1:] + terms[0] > points) != is_above[:, None]).sum(axis=0)
    return changes
