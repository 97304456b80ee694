"""The axes that a plot shows: MASS's, or those of the canonical tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np

from ldastats._checks import check_choice
from ldastats._core.linear import Scorer, log_prior
from ldastats._core.rows import Array
from ldastats._data.sample import Sample
from ldastats.exceptions import InputError, Option, UnavailableError
from ldastats.fitting.capabilities import need
from ldastats.fitting.prediction import score_rows
from ldastats.fitting.procedure import FitRecord

Basis: TypeAlias = Literal["discriminant", "canonical"]


@dataclass(frozen=True)
class Projection:
    """Some axes: what takes rows to them, their centroids and coefficients, and their titles."""

    score: Scorer
    centroids: Array
    coefficients: Array
    titles: list[str]
    # What `predict` calls these scores, and the axes' places among its columns.
    which: Literal["scores", "canonical"]
    positions: list[int]

    @property
    def count(self) -> int:
        """The number of axes."""
        return len(self.titles)

    def points(self, rows: Sample) -> Array:
        """The place of each row."""
        return score_rows(self.score, self.count, rows)

    def choose(self, axes: int | Sequence[int] | None) -> "Projection":
        """The axes with these numbers, from 1. The default is the first two, or the only one."""
        numbers = np.atleast_1d([1, 2][: self.count] if axes is None else axes).tolist()
        if not numbers or not set(numbers) <= set(range(1, self.count + 1)):
            raise InputError(
                (Option("axes"), f" is {tuple(numbers)}, and the model lacks such an axis."),
                f"Choose among the model's, 1 to {self.count}.",
            )
        positions = [int(number) - 1 for number in numbers]
        return Projection(
            score=lambda block: self.score(block)[:, positions],
            centroids=self.centroids[:, positions],
            coefficients=self.coefficients[:, positions],
            titles=[self.titles[position] for position in positions],
            which=self.which,
            positions=[self.positions[position] for position in positions],
        )


def project(record: FitRecord, basis: Basis) -> Projection:
    """Every axis of a model, in one basis."""
    check_choice("basis", basis, get_args(Basis))
    axes = record.capabilities.axes
    if axes is None:
        raise UnavailableError(
            "This plot needs the axes of an LDA, and this model has none.",
            "Draw an LDA of the same rows, or this model's regions() over two predictors.",
        )
    if not axes.count:
        raise UnavailableError("This plot needs the axes of an LDA whose class means differ.")
    if basis == "canonical":
        return _canonical(record)
    shares = axes.proportion_of_trace
    return Projection(
        score=axes.scorer(record.prior),
        centroids=axes.centroids(record.prior),
        coefficients=axes.fit.scaling,
        titles=[f"{name} ({share:.1%} of trace)" for name, share in shares.items()],
        which="scores",
        positions=list(range(axes.count)),
    )


def _canonical(record: FitRecord) -> Projection:
    """The axes of the canonical tables, with their shares if the tables give any."""
    canonical = need(record.capabilities.canonical, "canonical axes")
    score, names = canonical.scores()
    titles = list(names)
    if canonical.tables.no_eigenvalues is None:
        shares = canonical.tables.correlations()["proportion"]
        titles = [f"{name} ({share:.1%} of variance)" for name, share in shares.items()]
    centroids = canonical.tables.centroids().to_numpy()
    positions = list(range(len(titles)))
    return Projection(score, centroids, canonical.coefficients, titles, "canonical", positions)


def nearest_centroid_rule(record: FitRecord, basis: Basis, count: int) -> tuple[Array, Array]:
    """The slopes and constants of each class's score on the first axes, under the priors."""
    centroids = project(record, basis).centroids
    # The rule's covariance may have divisor n, and its distances are then longer than the tables'.
    on_own_axis = project(record, "discriminant").centroids[:, 0]
    direction = np.linalg.lstsq(centroids - centroids[0], on_own_axis - on_own_axis[0], None)[0]
    precision = direction @ direction
    centroids = centroids[:, :count]
    constants = log_prior(record.prior) - precision * (centroids**2).sum(axis=1) / 2
    return precision * centroids.T, constants
