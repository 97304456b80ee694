"""The capabilities of having discriminant axes, or some other projection of the rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ldastats._checks import check_whole
from ldastats._core.linear import AxesFit, Scorer
from ldastats._core.rows import Array
from ldastats.exceptions import InputError, Option


@dataclass(frozen=True)
class Axes:
    """MASS's axes LD1, LD2, ... of the predictors `names`."""

    fit: AxesFit
    names: tuple[str, ...]

    @property
    def count(self) -> int:
        """The number of axes. It is 0 if the class means are equal."""
        return len(self.fit.svd)

    @property
    def labels(self) -> pd.Index:
        """LD1, LD2, ..."""
        return pd.Index([f"LD{number}" for number in range(1, self.count + 1)], dtype=str)

    @property
    def scaling(self) -> pd.DataFrame:
        """Predictors x axes."""
        return pd.DataFrame(self.fit.scaling, pd.Index(self.names), self.labels, copy=True)

    @property
    def svd(self) -> pd.Series:
        """The ratio of between- to within-class standard deviation on each axis."""
        return pd.Series(self.fit.svd, self.labels, name="svd", copy=True)

    @property
    def proportion_of_trace(self) -> pd.Series:
        """Each axis's share of the between-class variance."""
        squares = np.square(self.fit.svd)
        total = squares.sum() or np.nan  # with all the prior on one class, no axis has a share
        return pd.Series(squares / total, self.labels, name="proportion of trace")

    def scorer(self, prior: Array, dimen: int | None = None) -> Scorer:
        """Takes rows to their places on the first axes, about the prior-weighted mean."""
        return partial(self.fit.scores, prior=prior, dimen=dimen)

    def centroids(self, prior: Array) -> Array:
        """The class means on the axes."""
        return (self.fit.centred - prior @ self.fit.centred) @ self.fit.scaling

    def check_dimen(self, dimen: int, option: str = "dimen") -> None:
        """Refuse a number of axes that the model does not have."""
        check_whole(option, dimen, 1)
        if dimen > self.count:
            raise InputError(
                (Option(option, dimen), f" is more than the model's {self.count} axes."),
                "Use fewer.",
            )


@dataclass(frozen=True)
class Projection:
    """Some axes: what takes rows to them, their centroids and coefficients, and their titles."""

    score: Scorer
    centroids: Array
    coefficients: Array
    titles: list[str]

    @property
    def count(self) -> int:
        """The number of axes."""
        return len(self.titles)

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
        )
