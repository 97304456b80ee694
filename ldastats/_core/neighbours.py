"""Kernel densities and the votes of nearest neighbours, from distances taken a block at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ldastats._core.rows import Array, rowdot
from ldastats._progress import progress

_CELLS_IN_A_BLOCK = 2**19
_FEWEST_ROWS = 16
_LEAST_EXPONENT = -600  # a term so small changes no sum, and smaller ones are slow
_MOST_SQUARINGS = 6
_TIE = 1e-11


@dataclass(frozen=True)
class Cloud:
    """Some rows with their `weights`, less a `centre` and then whitened by `metric`.

    The metric is a matrix, or a gain for each column. `logdet` is that of its covariance.
    """

    points: Array
    weights: Array
    centre: Array
    metric: Array
    logdet: float = 0.0

    @classmethod
    def of(cls, x: Array, weights: Array, metric: Array, logdet: float = 0.0) -> "Cloud":
        """The cloud of some rows."""
        centre = np.median(x, axis=0)
        return cls(_whitened(x - centre, metric), weights, centre, metric, logdet)

    @cached_property
    def _extended(self) -> Array:
        return np.vstack([self.points.T, -rowdot(self.points, self.points) / 2])

    def closeness(self, block: Array) -> tuple[Array, Array]:
        """Two parts of minus half each squared distance: rows x points, and one for each row."""
        whitened = _whitened(block - self.centre, self.metric)
        extended = np.column_stack([whitened, np.ones(len(block))])
        return extended @ self._extended, -rowdot(whitened, whitened) / 2


def _whitened(centred: Array, metric: Array) -> Array:
    return centred * metric if metric.ndim == 1 else centred @ metric


def _by_blocks(score: Callable[[Array], Array], rows: Array, points: int) -> Array:
    """Settings x rows x classes, with only a few million distances in memory at a time."""
    height = max(_CELLS_IN_A_BLOCK // points, _FEWEST_ROWS)
    parts = []
    with progress("Distances", len(rows)) as advance, np.errstate(all="ignore"):
        for start in range(0, len(rows), height):
            parts.append(score(rows[start : start + height]))
            advance(parts[-1].shape[1])
    return np.concatenate(parts, axis=1)


def log_densities(clouds: Sequence[Cloud], radii: Sequence[float], rows: Array) -> Array:
    """Radii x rows x classes: each class's mean normal kernel, but for a factor that all share."""

    def of_class(cloud: Cloud, block: Array) -> Array:
        closeness, of_rows = cloud.closeness(block)
        nearest = closeness.max(axis=1)
        closeness -= nearest[:, None]
        sums = np.empty((len(radii), len(block)))
        terms, squarings, last = np.empty_like(closeness), 0, np.inf
        for place in np.argsort(radii)[::-1].tolist():
            variance = radii[place] ** 2
            # Halving the variance squares each term, which is far quicker than exp.
            if abs(last / variance - 2) < 1e-12 and squarings < _MOST_SQUARINGS:
                np.square(np.maximum(terms, np.exp(_LEAST_EXPONENT / 2), out=terms), out=terms)
                squarings += 1
            else:
                np.multiply(closeness, 1 / variance, out=terms)
                np.exp(np.maximum(terms, _LEAST_EXPONENT, out=terms), out=terms)
                squarings = 0
            sums[place] = np.log(terms @ cloud.weights) + (nearest + of_rows) / variance
            last = variance
        return sums - np.log(cloud.weights.sum()) - cloud.logdet / 2

    def score(block: Array) -> Array:
        return np.stack([of_class(cloud, block) for cloud in clouds], axis=2)

    return _by_blocks(score, rows, max(len(cloud.weights) for cloud in clouds))


def votes(cloud: Cloud, codes: Array, classes: int, sizes: Sequence[int], rows: Array) -> Array:
    """Sizes x rows x classes: the weight of the nearest so many, and of any that are as near."""
    points = len(cloud.weights)
    enough = int(min(np.ceil(max(sizes) / cloud.weights.min()), points))

    def nearest(distances: Array, count: int) -> tuple[Array, Array]:
        members = np.argpartition(distances, count - 1, axis=1)[:, :count]
        order = np.argsort(np.take_along_axis(distances, members, 1), axis=1)
        members = np.take_along_axis(members, order, 1)
        return members, np.take_along_axis(distances, members, 1)

    def score(block: Array) -> Array:
        closeness, of_rows = cloud.closeness(block)
        distances = np.negative(closeness, out=closeness)
        members, near = nearest(distances, min(enough + 1, points))
        totals = cloud.weights[members].cumsum(axis=1)
        last = np.array([(totals < size - _TIE).sum(axis=1) for size in sizes])
        edges = near[np.arange(len(block)), np.minimum(last, near.shape[1] - 1)]
        # A distance is rounded in proportion to its terms, which are as large as the points are.
        reach = np.sqrt(rowdot(cloud.points[members[:, 0]], cloud.points[members[:, 0]]))
        edges += _TIE * (np.abs(edges) + reach * np.sqrt(-2 * of_rows))
        if (near[:, -1] <= edges.max(axis=0)).any():
            within = (distances <= edges.max(axis=0)[:, None]).sum(axis=1).max()
            members, near = nearest(distances, max(int(within), 1))
        slots = (np.arange(len(block))[:, None] * classes + codes[members]).ravel()
        counted = [(cloud.weights[members] * (near <= edge[:, None])).ravel() for edge in edges]
        tallies = [np.bincount(slots, each, len(block) * classes) for each in counted]
        return np.reshape(tallies, (len(sizes), len(block), classes))

    return _by_blocks(score, rows, points)
