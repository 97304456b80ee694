"""Stored records of the solvers' own parts."""

import numpy as np

from ldastats._core.components import Components
from ldastats._core.factoring import principal_axes, triangle
from ldastats._core.limits import MAX_TOTAL_WEIGHT
from ldastats._core.moments import Moments
from ldastats._core.rows import Array
from ldastats._core.rules import LinearRule
from ldastats._core.whiten import AnyWhitener, ShrunkWhitener, Whitener, reciprocal
from ldastats._io.records.fields import Fields, Record

_NEGLIGIBLE = 1e-8  # as a share of a column's length


def _of_the_scatter_alone(root: Array) -> Array:
    """A triangular factor that says no more than its scatter does.

    The scatter decides each row of the factor that starts on the diagonal. But at a constant or
    collinear column QR has nothing to rotate, and leaves a training row's residuals in its place.
    """
    lengths = np.linalg.norm(root, axis=0)
    standard = root * reciprocal(lengths)
    off_diagonal = standard[np.abs(np.diag(standard)) < _NEGLIGIBLE]
    if not (np.abs(off_diagonal) > _NEGLIGIBLE).any():
        return root
    spreads, directions = principal_axes(standard)
    return triangle(spreads[:, None] * directions) * lengths


def moments_record(moments: Moments) -> Record:
    """The record of class statistics."""
    return {
        "counts": moments.counts,
        "shift": moments.shift,
        "offset": moments.offset,
        "roots": [_of_the_scatter_alone(root) for root in moments.roots],
    }


def read_moments(fields: Fields, classes: int, predictors: int) -> Moments:
    """The inverse of `moments_record`."""
    roots = fields.each("roots")
    if len(roots.record) not in (1, classes):
        raise fields.malformed("roots", "one factor, or one for each class")
    counts = fields.array("counts", classes)
    if not ((counts > 0) & (counts <= MAX_TOTAL_WEIGHT)).all():
        raise fields.malformed("counts", "a count of rows for each class")
    return Moments(
        counts,
        fields.array("shift", classes, predictors),
        fields.array("offset", classes, predictors),
        tuple(roots.array(position, None, predictors) for position in roots.record),
    )


def whitener_record(whitener: AnyWhitener) -> Record:
    """The record of a map that makes a covariance the identity."""
    if isinstance(whitener, ShrunkWhitener):
        return {
            "kind": "shrunk",
            "gain": whitener.gain,
            "directions": whitener.directions,
            "damping": whitener.damping,
            "logdet": whitener.logdet,
        }
    return {
        "kind": "plain",
        "matrix": whitener.matrix,
        "logdet": whitener.logdet,
        "constant": whitener.constant,
        "aliased": whitener.aliased,
        "margin": whitener.margin,
    }


def read_plain_whitener(fields: Fields, predictors: int) -> Whitener:
    """The inverse of `whitener_record`, where there can have been no shrinkage."""
    fields.choice("kind", ["plain"])
    matrix = fields.array("matrix", predictors, None)
    if not 0 < matrix.shape[1] <= predictors:
        raise fields.malformed("matrix", "of a possible rank")
    return Whitener(
        matrix,
        fields.number("logdet"),
        fields.marks("constant", predictors),
        fields.marks("aliased", predictors),
        fields.number("margin", finite=False),
    )


def read_whitener(fields: Fields, predictors: int) -> AnyWhitener:
    """The inverse of `whitener_record`."""
    if fields.choice("kind", ("plain", "shrunk")) == "plain":
        return read_plain_whitener(fields, predictors)
    directions = fields.array("directions", None, predictors)
    return ShrunkWhitener(
        fields.array("gain", predictors),
        directions,
        fields.array("damping", len(directions)),
        fields.number("logdet"),
    )


def components_record(components: Components | None) -> Record:
    """The field that an estimate has if it rests on principal components."""
    if components is None:
        return {}
    return {
        "components": {
            "scale": components.scale,
            "loadings": components.loadings,
            "variances": components.variances,
            "total_variance": components.total_variance,
            "next_variance": components.next_variance,
        }
    }


def read_components(estimate: Fields, predictors: int) -> Components:
    """The inverse of `components_record`, where there was a PCA."""
    fields = estimate.part("components")
    variances = fields.array("variances", None)
    total_variance = fields.number("total_variance")
    if not 0 < len(variances) <= predictors or variances.min() <= 0 or total_variance <= 0:
        raise fields.malformed("variances", "a positive variance for each component")
    return Components(
        fields.array("scale", predictors),
        fields.array("loadings", predictors, len(variances)),
        variances,
        total_variance,
        fields.number("next_variance"),
    )


def affine_record(affine: LinearRule) -> Record:
    """The record of class scores that are linear in the predictors."""
    return {"origin": affine.origin, "intercepts": affine.intercepts, "slopes": affine.slopes}


def read_affine(fields: Fields, classes: int, predictors: int) -> LinearRule:
    """The inverse of `affine_record`."""
    return LinearRule(
        fields.array("origin", predictors),
        fields.array("intercepts", classes),
        fields.array("slopes", predictors, classes),
    )
