"""Partial least squares of the class indicators, from the class statistics alone."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from ldastats._core.linear import log_prior
from ldastats._core.moments import Moments
from ldastats._core.paths import PathScorer, nested_whitener
from ldastats._core.rows import Array, rowdot
from ldastats._core.rules import LinearRule
from ldastats._core.whiten import deviations, reciprocal

_EXHAUSTED = 1e-10  # of X'Y's first size, or of X's, below which what is left is rounding
_TOL = 1e-4  # at which MASS calls the scores collinear within the classes


@dataclass(frozen=True)
class Components:
    """The components, as far as the classes have some spread on all of them.

    `weights` have length 1. `rotation` takes centred rows to scores of length 1, which were of
    `lengths` before that. `means` are the classes' on those, and the first m rows and columns of
    `whitener` whiten the first m within the classes. `of_classes` is the sum of squares of the
    indicators that each explains.
    """

    weights: Array
    rotation: Array
    loadings: Array
    lengths: Array
    means: Array
    whitener: Array
    of_classes: Array


def stand_in(moments: Moments, *, scale: bool) -> tuple[Array, Array]:
    """Rows with the data's scatter, the last of them the classes' means; and the columns' gains."""
    within, between = moments.within, moments.between
    lengths = np.sqrt(rowdot(within.T, within.T))
    sd = deviations(np.vstack([lengths, between]), moments.n - 1, moments.magnitude)
    gain = reciprocal(sd) if scale else (sd > 0).astype(float)
    root = np.empty((len(within) + len(between), len(sd)))
    np.multiply(within, gain, out=root[: len(within)])
    np.multiply(between, gain, out=root[len(within) :])
    return root, gain


def extract(root: Array, counts: Array, most: int) -> Components:
    """Up to `most` components of a `stand_in`. Only X'Y is deflated."""
    classes, total = len(counts), counts.sum()
    indicators = np.sqrt(counts)[:, None] * (np.eye(classes) - counts / total)
    cross = indicators.T @ root[-classes:]
    scores = np.zeros((most, len(root)))
    weights, rotation, loadings = np.zeros((3, most, root.shape[1]))
    lengths, of_classes = np.zeros((2, most))
    least_cross, least_length = (_EXHAUSTED * np.linalg.norm(each) for each in (cross, root))
    count = 0
    while count < most:
        weight = cross[1] if classes == 2 else np.linalg.eigh(cross @ cross.T)[1][:, -1] @ cross
        size = np.sqrt(weight @ weight)
        if size <= least_cross:
            break
        weight = weight / size
        score = root @ weight
        shares = scores[:count] @ score
        score -= shares @ scores[:count]
        again = scores[:count] @ score  # once is not enough to keep them orthogonal
        score -= again @ scores[:count]
        lengths[count] = length = np.sqrt(score @ score)
        if length <= least_length:
            break
        weights[count], scores[count] = weight, score / length
        rotation[count] = (weight - (shares + again) @ rotation[:count]) / length
        loadings[count] = scores[count] @ root
        fitted = scores[count, -classes:] @ indicators
        of_classes[count] = fitted @ fitted
        cross = cross - fitted[:, None] * loadings[count]
        count += 1
    whitener = np.zeros((0, 0))
    if count and total > classes:
        divisor = total - classes
        floor = np.full(count, _EXHAUSTED / np.sqrt(divisor))
        whitener = nested_whitener(scores[:count, :-classes].T, divisor, floor, _TOL)
    kept = slice(len(whitener))
    means = scores[kept, -classes:].T / np.sqrt(counts)[:, None]
    return Components(
        weights[kept].T,
        rotation[kept].T,
        loadings[kept].T,
        lengths[kept],
        means,
        whitener,
        of_classes[kept],
    )


def rule(origin: Array, rotation: Array, means: Array, whitener: Array, prior: Array) -> LinearRule:
    """LDA on the scores that `rotation` gives, as a rule in the predictors."""
    centres = means @ whitener
    slopes = rotation @ (whitener @ centres.T)
    return LinearRule(origin, log_prior(prior) - (centres**2).sum(axis=1) / 2, slopes)


def path(moments: Moments, prior: Array, counts: Array, *, scale: bool) -> PathScorer | None:
    """LDA on each of these numbers of components, or on all that there are if that is fewer."""
    root, gain = stand_in(moments, scale=scale)
    origin = moments.grand_mean
    is_wide = root.shape[1] > 2 * len(root)
    narrow = root
    if is_wide:
        # The rows' inner products are all that matters. They halve the digits, so no fit uses them.
        factor, order, rank, _ = linalg.lapack.dpstrf(root @ root.T, lower=1)
        factor = np.tril(factor[:, :rank])
        narrow = factor[np.argsort(order)]
    found = extract(narrow, moments.counts, int(counts.max()))
    if not len(found.whitener):
        return None
    directions = [found.rotation @ found.whitener]
    if is_wide:
        of_rows = np.zeros((len(root), len(found.whitener)))
        # SciPy's triangular solver would wake its own threads, which then hold up NumPy's.
        of_rows[order[:rank] - 1] = np.linalg.solve(factor[:rank].T, directions[0])
        directions = [root.T, of_rows]
    centres = found.means @ found.whitener
    last = np.minimum(counts, len(found.whitener)) - 1

    def score(block: Array) -> Array:
        whitened = np.linalg.multi_dot([(block - origin) * gain, *directions])
        terms = whitened[:, None] * centres - centres**2 / 2
        return log_prior(prior) + terms.cumsum(axis=2).transpose(2, 0, 1)[last]

    return score
