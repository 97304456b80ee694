"""The axes that a plot shows: MASS's, the canonical tables', or those of any model's scores."""

from typing import Literal, TypeAlias, get_args

import numpy as np
import pandas as pd
from scipy.linalg import helmert

from ldastats._checks import check_choice
from ldastats._core.linear import Scorer, log_prior
from ldastats._core.rows import Array
from ldastats._data.sample import Sample
from ldastats.exceptions import UnavailableError
from ldastats.fitting.axes import Projection
from ldastats.fitting.capabilities import need
from ldastats.fitting.prediction import score_rows
from ldastats.fitting.procedure import FitRecord

Basis: TypeAlias = Literal["discriminant", "canonical"]

_BEYOND = 1.2
_LARGEST_PLAIN_LOG_ODDS = 50


def project(record: FitRecord, basis: Basis) -> Projection:
    """Every axis of a model, in one basis."""
    check_choice("basis", basis, get_args(Basis))
    axes, own = record.capabilities.axes, record.capabilities.projection
    if own is not None and basis == "discriminant":
        return own
    if axes is None:
        raise UnavailableError(
            "This plot needs the axes of an LDA, and this model has none.",
            "Draw its scores(), or its regions() over two predictors.",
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
    return Projection(score, centroids, canonical.coefficients, titles)


def points_on(projection: Projection, rows: Sample) -> Array:
    """The place of each row."""
    return score_rows(projection.score, projection.count, rows)


def of_class_scores(
    class_scores: Scorer, rows: Sample, classes: pd.Index, *, has_posteriors: bool
) -> Projection:
    """The axes of a model that has no others: those along which these rows' class scores differ.

    With two classes that is one axis, on which the choice changes at 0.
    """

    def below_the_best(block: Array) -> Array:
        scores = class_scores(block)
        return scores - scores.max(axis=1, keepdims=True)

    gaps = score_rows(below_the_best, rows.k, rows)
    # A class that a row cannot have is put a little beyond the least likely that any row can.
    floor = _BEYOND * gaps[np.isfinite(gaps)].min() or -1.0
    # A few huge log-odds would otherwise squeeze all the doubtful rows into one spot.
    is_compressed = has_posteriors and floor < -_LARGEST_PLAIN_LOG_ODDS

    def shown(below: Array) -> Array:
        bounded = np.maximum(below, floor)
        return np.arcsinh(bounded) if is_compressed else bounded

    gaps = shown(gaps)
    scale = ", asinh scale" if is_compressed else ""
    kind = "log-odds" if has_posteriors else "score"
    if rows.k == 2:
        directions = np.array([[-1.0], [1.0]])
        titles = [f"{kind.capitalize()} of {classes[1]} against {classes[0]}{scale}"]
    else:
        contrasts = helmert(rows.k).T
        centred = gaps - np.average(gaps, axis=0, weights=rows.frequencies)
        weighted = np.sqrt(rows.frequencies)[:, None] * centred @ contrasts
        _, spreads, rotation = np.linalg.svd(weighted, full_matrices=False)
        directions = contrasts @ rotation.T
        directions *= np.where(directions[0] > 0, -1, 1)
        shares = spreads**2 / ((spreads**2).sum() or 1)
        titles = [
            f"Axis {number} of the {kind.removesuffix('s')}s ({share:.0%}{scale})"
            for number, share in enumerate(shares, 1)
        ]
    members = np.eye(rows.k)[rows.codes] * rows.frequencies[:, None]
    with np.errstate(invalid="ignore"):  # new rows may lack a class
        centroids = members.T @ gaps @ directions / members.sum(axis=0)[:, None]
    return Projection(
        score=lambda block: shown(below_the_best(block)) @ directions,
        centroids=centroids,
        coefficients=np.zeros((0, len(titles))),
        titles=titles,
    )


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
