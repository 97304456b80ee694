"""Class statistics: the one mergeable input of every Gaussian solver."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, sparse

from ldastats._core.limits import check_dense
from ldastats._core.rows import EPS, Array, Rows, Subset, in_threads
from ldastats.exceptions import InputError

_QR_CELLS = 250_000  # up to this size the most accurate route, QR, costs a few milliseconds
_MAX_CONDITION = 1e4  # a plain cross-product may lose four digits, no more
_PILOT_ROWS = 1024


@dataclass(frozen=True)
class Moments:
    """Counts, means and within-class spread.

    A mean is `shift + offset`. The two stay apart until means have been differenced, so that
    data far from zero lose nothing. The spread is held as upper-triangular factors F of the
    scatter F'F, one pooled or one per class, because the scatter squares the condition number.
    """

    counts: Array
    shift: Array
    offset: Array
    roots: tuple[Array, ...]

    @property
    def n(self) -> float:
        return float(self.counts.sum())

    @property
    def origin(self) -> Array:
        """A point among the classes, unmoved by one distant class."""
        return np.median(self.shift, axis=0)

    @property
    def centred(self) -> Array:
        """The class means measured from `origin`."""
        return (self.shift - self.origin) + self.offset

    @property
    def magnitude(self) -> Array:
        """The size of each column's means, which sets its rounding error."""
        return np.abs(self.shift).max(axis=0)

    @property
    def within(self) -> Array:
        """A factor of the pooled within-class scatter."""
        return self.roots[0] if len(self.roots) == 1 else triangle(*self.roots)

    @property
    def between(self) -> Array:
        """A factor of the between-class scatter, with classes weighted by size."""
        centred = self.centred
        return np.sqrt(self.counts)[:, None] * (centred - self.counts @ centred / self.n)

    @property
    def total(self) -> Array:
        """A factor of the scatter about the grand mean."""
        return triangle(self.within, self.between)

    def agrees_with(self, other: "Moments") -> bool:
        """Whether counts, means and standard deviations differ by no more than rounding could."""
        ours, theirs = (np.linalg.norm(m.within, axis=0) / np.sqrt(self.n) for m in (self, other))
        gaps = np.vstack([(self.shift - other.shift) + (self.offset - other.offset), ours - theirs])
        slack = 1e-9 * ours + 1e-13 * self.magnitude + 1e-12 * np.ptp(self.centred, axis=0)
        return np.allclose(self.counts, other.counts, 1e-11, 0) and bool((abs(gaps) <= slack).all())

    def pooled(self) -> "Moments":
        return replace(self, roots=(self.within,))

    def columns(self, coding: Array | sparse.sparray) -> "Moments":
        """The statistics of `x @ coding`."""
        roots = tuple(triangle(root @ coding) for root in self.roots)
        return Moments(self.counts, self.shift @ coding, self.offset @ coding, roots)

    def classes(self, source: Array, by_class: bool) -> "Moments":
        """Reorder the classes; a source of -1 makes an empty one."""
        width = self.shift.shape[1]
        shift, offset = (np.vstack([a, np.zeros(width)])[source] for a in (self.shift, self.offset))
        roots = self.roots
        if by_class:
            roots = tuple(roots[k] if k >= 0 else np.zeros((0, width)) for k in source)
        return Moments(np.append(self.counts, 0)[source], shift, offset, roots)

    def merge(self, other: "Moments") -> "Moments":
        """The statistics of both sets of rows together."""
        counts = self.counts + other.counts
        share = np.divide(other.counts, counts, out=np.zeros(len(counts)), where=counts > 0)
        seen = (self.counts > 0)[:, None]
        shift = np.where(seen, self.shift, other.shift)
        offset = np.where(seen, self.offset, other.offset)
        gap = (other.shift - shift) + (other.offset - offset)
        bridge = np.sqrt(self.counts * share)[:, None] * gap
        bridges = [part[part.any(axis=1)] for part in np.split(bridge, len(self.roots))]
        roots = tuple(map(triangle, self.roots, other.roots, bridges))
        return Moments(counts, shift, offset + share[:, None] * gap, roots)


def triangle(*factors: Array) -> Array:
    """The triangular factor, of at most p rows, with the same scatter as the stacked factors."""
    stack = np.vstack(factors)
    return np.linalg.qr(stack, mode="r") if stack.size else stack[:0]


def accumulate(
    x: Rows, codes: Array, k: int, weights: Array | None = None, by_class: bool = False
) -> Moments:
    """The statistics of rows `x` in classes `codes`, of which there are `k`."""
    n, p = x.shape
    if by_class:
        members = (np.flatnonzero(codes == g) for g in range(k))
        return side_by_side(
            [
                accumulate(Subset(x, at), np.zeros(len(at), np.int8), 1, take(weights, at))
                for at in members
            ]
        )
    check_dense("The within-class covariance", min(n, p))
    counts = class_counts(codes, k, weights)
    sizes = np.where(counts > 0, counts, 1)[:, None]
    shift = _provisional_means(x, codes, weights, counts)
    if n * p > _QR_CELLS and n > 2 * p:
        shift, offset, root = _by_cross_product(x, codes, weights, shift, sizes)
    else:
        residuals = x[:] - shift[codes]
        offset = _class_sums(residuals, codes, weights, k) / sizes
        residuals -= offset[codes]
        root = triangle(residuals if weights is None else np.sqrt(weights)[:, None] * residuals)
    return Moments(counts, shift, offset, (root,))


def class_counts(codes: Array, k: int, weights: Array | None = None) -> Array:
    if weights is None and k <= 8 and codes.itemsize == 1:  # bincount would widen the codes first
        return np.array([np.count_nonzero(codes == g) for g in range(k)], dtype=float)
    return np.bincount(codes, weights, k).astype(float)


def side_by_side(parts: list[Moments]) -> Moments:
    """The statistics of several classes, each with its own spread, from those of each alone."""
    return Moments(
        np.concatenate([part.counts for part in parts]),
        np.vstack([part.shift for part in parts]),
        np.vstack([part.offset for part in parts]),
        tuple(part.roots[0] for part in parts),
    )


def take(weights: Array | None, rows: Array | slice) -> Array | None:
    """The weights of some rows, if there are weights."""
    return None if weights is None else weights[rows]


def _indicators(codes: Array, k: int) -> Array | sparse.sparray:
    """Classes x rows."""
    if k <= 32:
        return (codes == np.arange(k, dtype=codes.dtype)[:, None]).astype(float)
    n = len(codes)
    return sparse.csc_array((np.ones(n), codes, np.arange(n + 1)), shape=(k, n))


def _class_sums(values: Array, codes: Array, weights: Array | None, k: int) -> Array:
    return _indicators(codes, k) @ (values if weights is None else weights[:, None] * values)


def _provisional_means(x: Rows, codes: Array, weights: Array | None, counts: Array) -> Array:
    """Class means of a thin sample: near the true ones, and exact for a constant column."""
    n, k = len(codes), len(counts)
    pilot = np.arange(0, n, max(n // _PILOT_ROWS, 1))
    missed = np.setdiff1d(np.flatnonzero(counts), codes[pilot])
    pilot = np.append(pilot, [np.argmax(codes == g) for g in missed]).astype(int)
    rows, groups, mass = x[pilot], codes[pilot], take(weights, pilot)
    shift = np.zeros((k, x.shape[1]))
    shift[groups] = rows
    sizes = np.bincount(groups, mass, k)[:, None]
    return shift + _class_sums(rows - shift[groups], groups, mass, k) / np.where(sizes, sizes, 1)


def _cross_product(
    x: Rows, codes: Array, weights: Array | None, shift: Array, sizes: Array, basis: Array | None
) -> tuple[Array, Array]:
    """One pass: the means' offsets from `shift`, and the within-class scatter of `x @ basis`."""
    n, p = x.shape

    def work(run: Iterator[slice]) -> tuple[Array, Array]:
        sums, gram = np.zeros_like(shift), np.zeros((p if basis is None else basis.shape[1],) * 2)
        for rows in run:
            block, member = x[rows], _indicators(codes[rows], len(shift))
            # Stay in the block's own memory order: crossing orders doubles the time.
            by_rows = block.strides[0] > block.strides[1]
            resid = member.T @ shift if by_rows else (shift.T @ member).T
            np.subtract(block, resid, out=resid)
            # `dot`, unlike `@`, lets other threads run while it makes a small result.
            if weights is None:
                sums += member.dot(resid)
            else:
                sums += member.dot(weights[rows, None] * resid)
                resid *= np.sqrt(weights[rows, None])
            if basis is not None:
                resid = resid @ basis
            gram += resid.T.dot(resid)
        return sums, gram

    sums, gram = (np.sum(part, axis=0) for part in zip(*in_threads(work, n, p), strict=True))
    offset = sums / sizes
    drift = np.sqrt(sizes) * (offset if basis is None else offset @ basis)
    return offset, gram - drift.T @ drift


def _by_cross_product(
    x: Rows, codes: Array, weights: Array | None, shift: Array, sizes: Array
) -> tuple[Array, Array, Array]:
    """Shift, offset and factor of tall data: one pass, or two if it is ill-conditioned."""
    offset, gram = _cross_product(x, codes, weights, shift, sizes, None)
    if not np.isfinite(gram).all():
        raise InputError(
            "A predictor is too large to square, or is no longer finite.", "Rescale it."
        )
    if ((sizes * offset**2).sum(axis=0) > 4 * np.diag(gram)).any():  # the thin sample misled
        shift = shift + offset
        offset, gram = _cross_product(x, codes, weights, shift, sizes, None)
    live = np.flatnonzero(np.diag(gram) > 0)
    root = np.zeros((len(live), len(gram)))
    if not len(live):
        return shift, offset, root
    scale = np.sqrt(np.diag(gram)[live])
    correlation = gram[np.ix_(live, live)] / np.outer(scale, scale)
    factor = _safe_cholesky(correlation)
    if factor is None:
        # Whitened by the first estimate, the rows have a harmless cross-product.
        values, vectors = np.linalg.eigh(correlation)
        spread = np.sqrt(np.maximum(values, EPS * values[-1]))
        basis = np.zeros(root.shape[::-1])
        basis[live] = vectors / spread / scale[:, None]
        shift = shift + offset
        offset, gram = _cross_product(x, codes, weights, shift, sizes, basis)
        values, turn = np.linalg.eigh(gram)
        factor = triangle((turn * np.sqrt(np.maximum(values, 0))).T @ (vectors * spread).T)
    root[:, live] = factor * scale
    return shift, offset, root


def _safe_cholesky(correlation: Array) -> Array | None:
    """The upper factor, unless the matrix is too ill-conditioned for a cross-product."""
    try:
        # NumPy's, not SciPy's: each has its own BLAS, whose idle threads slow the other's.
        factor = np.linalg.cholesky(correlation, upper=True)
    except np.linalg.LinAlgError:
        return None
    reciprocal = linalg.lapack.dpocon(factor, np.linalg.norm(correlation, 1))[0]
    return factor if reciprocal > 1 / _MAX_CONDITION else None
