"""Class statistics: the one mergeable input of every Gaussian solver."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import linalg, sparse

from ldastats._core.factoring import cholesky, triangle
from ldastats._core.limits import check_dense
from ldastats._core.rows import EPS, Array, RowChoice, Rows, Subset, in_threads
from ldastats.exceptions import InputError

_QR_CELLS = 250_000  # up to this size the most accurate route, QR, costs a few milliseconds
MAX_CONDITION = 1e4  # a plain cross-product may lose four digits, no more
_PILOT_ROWS = 1024
_MOST_COMPARED_CLASSES = 8
_MOST_DENSE_CLASSES = 32


@dataclass(frozen=True)
class Moments:
    """Counts, means and within-class spread.

    A mean is `shift + offset`. The two stay apart until means have been differenced, so that
    data far from zero lose nothing. The spread is held as `roots`: upper-triangular factors F of
    the scatter F'F, one pooled or one per class, because the scatter squares the condition number.
    """

    counts: Array
    shift: Array
    offset: Array
    roots: tuple[Array, ...]

    @property
    def n(self) -> float:
        """The number of rows, counting weights."""
        return float(self.counts.sum())

    @cached_property
    def origin(self) -> Array:
        """A point among the classes, unmoved by one distant class: the median of their shifts."""
        count = len(self.shift)
        ordered = np.sort(self.shift, axis=0) if count > 2 else self.shift
        return (ordered[(count - 1) // 2] + ordered[count // 2]) / 2

    @cached_property
    def centred(self) -> Array:
        """The class means measured from `origin`."""
        return (self.shift - self.origin) + self.offset

    @property
    def grand_mean(self) -> Array:
        """The mean of all the rows."""
        return self.origin + self.counts @ self.centred / self.n

    @property
    def effects(self) -> Array:
        """The class means less the grand mean."""
        centred = self.centred
        return centred - self.counts @ centred / self.n

    @property
    def df(self) -> float:
        """The degrees of freedom within the classes."""
        return self.n - len(self.counts)

    @property
    def means(self) -> Array:
        """The class means. A difference of two keeps more digits if it is taken of `centred`."""
        return self.shift + self.offset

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
        return np.sqrt(self.counts)[:, None] * self.effects

    @property
    def total(self) -> Array:
        """A factor of the scatter about the grand mean."""
        return triangle(self.within, self.between)

    def agrees_with(self, other: "Moments") -> bool:
        """Whether counts, means and standard deviations differ by no more than rounding could."""
        if not np.allclose(self.counts, other.counts, rtol=1e-11, atol=0):
            return False
        our_sd = np.linalg.norm(self.within, axis=0) / np.sqrt(self.n)
        their_sd = np.linalg.norm(other.within, axis=0) / np.sqrt(self.n)
        mean_gaps = (self.shift - other.shift) + (self.offset - other.offset)
        gaps = np.vstack([mean_gaps, our_sd - their_sd])
        allowed = 1e-9 * our_sd + 1e-13 * self.magnitude + 1e-12 * np.ptp(self.centred, axis=0)
        return bool((np.abs(gaps) <= allowed).all())

    def reweighted(self, factor: float) -> "Moments":
        """The statistics with every row's weight multiplied by this."""
        if factor == 1:
            return self
        roots = tuple(root * np.sqrt(factor) for root in self.roots)
        return replace(self, counts=self.counts * factor, roots=roots)

    def pooled(self) -> "Moments":
        """The same statistics, with one spread for all classes."""
        return replace(self, roots=(self.within,))

    def columns(self, coding: Array | sparse.sparray) -> "Moments":
        """The statistics of `x @ coding`."""
        roots = tuple(triangle(root @ coding) for root in self.roots)
        return Moments(self.counts, self.shift @ coding, self.offset @ coding, roots)

    def classes(self, source: Array, by_class: bool) -> "Moments":
        """Reorder the classes; a source of -1 makes an empty one."""
        width = self.shift.shape[1]
        # An empty class is put last, where -1 finds it.
        counts = np.append(self.counts, 0)[source]
        shift = np.vstack([self.shift, np.zeros(width)])[source]
        offset = np.vstack([self.offset, np.zeros(width)])[source]
        if not by_class:
            return Moments(counts, shift, offset, self.roots)
        roots = (*self.roots, np.zeros((0, width)))
        return Moments(counts, shift, offset, tuple(roots[position] for position in source))

    def merge(self, other: "Moments") -> "Moments":
        """The statistics of both sets of rows together."""
        counts = self.counts + other.counts
        other_share = np.divide(other.counts, counts, out=np.zeros(len(counts)), where=counts > 0)
        has_rows = (self.counts > 0)[:, None]
        shift = np.where(has_rows, self.shift, other.shift)
        offset = np.where(has_rows, self.offset, other.offset)
        gaps = (other.shift - shift) + (other.offset - offset)
        # The gap between a class's two means adds one row to the factor of its scatter.
        gap_rows = np.sqrt(self.counts * other_share)[:, None] * gaps
        added = [rows[rows.any(axis=1)] for rows in np.split(gap_rows, len(self.roots))]
        roots = tuple(map(triangle, self.roots, other.roots, added))
        return Moments(counts, shift, offset + other_share[:, None] * gaps, roots).settled()

    def settled(self) -> "Moments":
        """The same means exactly, with each shift the nearest float to its mean.

        A provisional shift is the mean of a few rows, or even one row, and so must not be stored.
        """
        shift = self.shift + self.offset
        moved = shift - self.shift
        offset = (self.shift - (shift - moved)) + (self.offset - moved)  # Knuth's exact sum
        return Moments(self.counts, shift, offset, self.roots)


def accumulate(
    x: Rows, codes: Array, class_count: int, weights: Array | None = None, by_class: bool = False
) -> Moments:
    """The statistics of rows `x` in classes `codes`, with a pooled spread or one `by_class`."""
    if by_class:
        return _accumulate_each_class(x, codes, class_count, weights)
    row_count, column_count = x.shape
    check_dense("The within-class covariance", min(row_count, column_count))
    counts = class_counts(codes, class_count, weights)
    shift = _provisional_means(x, codes, weights, counts)
    data = _Classified(x, codes, weights, counts)
    is_tall = row_count * column_count > _QR_CELLS and row_count > 2 * column_count
    return (_by_cross_product(data, shift) if is_tall else _by_qr(data, shift)).settled()


def unfactored(
    x: Rows, codes: Array, class_count: int, weights: Array | None, by_class: bool
) -> Moments:
    """The statistics of fewer rows than columns, with the residuals themselves as the roots.

    That spares a decomposition, but shows the rows. It is for fits that are never stored.
    """
    order = np.argsort(codes, kind="stable")
    residuals = x[order]
    ends = np.searchsorted(codes[order], np.arange(1, class_count))
    frequencies = np.ones(len(order)) if weights is None else weights[order]
    of_classes = np.split(residuals, ends)
    shift, offset = np.zeros((2, class_count, x.shape[1]))
    # Each class is centred where it lies, since copying wide rows would cost more than the sums.
    for code, (rows, own) in enumerate(zip(of_classes, np.split(frequencies, ends), strict=True)):
        if own.any():
            shift[code] = rows[-1]
            rows -= shift[code]
            offset[code] = own @ rows / own.sum()
            rows -= offset[code]
    if weights is not None:
        residuals *= np.sqrt(frequencies)[:, None]
    roots = of_classes if by_class else [residuals]
    return Moments(class_counts(codes, class_count, weights), shift, offset, tuple(roots))


def class_counts(codes: Array, class_count: int, weights: Array | None = None) -> Array:
    """The number of rows in each class, counting weights."""
    is_few = class_count <= _MOST_COMPARED_CLASSES
    if weights is None and is_few and codes.itemsize == 1:  # bincount would widen the codes first
        counts = [np.count_nonzero(codes == code) for code in range(class_count)]
        return np.array(counts, dtype=float)
    return np.bincount(codes, weights, class_count).astype(float)


def side_by_side(parts: list[Moments]) -> Moments:
    """The statistics of several classes, each with its own spread, from those of each alone."""
    return Moments(
        np.concatenate([part.counts for part in parts]),
        np.vstack([part.shift for part in parts]),
        np.vstack([part.offset for part in parts]),
        tuple(part.roots[0] for part in parts),
    )


def take(weights: Array | None, rows: RowChoice) -> Array | None:
    """The weights of some rows, if there are weights."""
    return None if weights is None else weights[rows]


@dataclass(frozen=True)
class _Classified:
    """Rows with their classes and weights, and the count of each class."""

    x: Rows
    codes: Array
    weights: Array | None
    counts: Array

    @property
    def divisors(self) -> Array:
        """The counts as a column, with 1 for an empty class so that its mean is 0."""
        return np.where(self.counts > 0, self.counts, 1)[:, None]


def _accumulate_each_class(
    x: Rows, codes: Array, class_count: int, weights: Array | None
) -> Moments:
    """The statistics with a spread for each class."""
    parts = []
    for code in range(class_count):
        members = np.flatnonzero(codes == code)
        one_class = np.zeros(len(members), np.int8)
        parts.append(accumulate(Subset(x, members), one_class, 1, take(weights, members)))
    return side_by_side(parts)


def _indicators(codes: Array, class_count: int) -> Array | sparse.sparray:
    """Classes x rows: 1 where the row is in the class."""
    if class_count <= _MOST_DENSE_CLASSES:
        return (codes == np.arange(class_count, dtype=codes.dtype)[:, None]).astype(float)
    row_count = len(codes)
    entries = (np.ones(row_count), codes, np.arange(row_count + 1))
    return sparse.csc_array(entries, shape=(class_count, row_count))


def class_sums(values: Array, codes: Array, weights: Array | None, class_count: int) -> Array:
    """The weighted sum of the rows of each class."""
    weighted = values if weights is None else weights[:, None] * values
    return _indicators(codes, class_count) @ weighted


def _provisional_means(x: Rows, codes: Array, weights: Array | None, counts: Array) -> Array:
    """Class means of a thin sample: near the true ones, and exact for a constant column."""
    class_count = len(counts)
    pilot = np.arange(0, len(codes), max(len(codes) // _PILOT_ROWS, 1))
    is_seen = np.bincount(codes[pilot], minlength=class_count) > 0
    missed_classes = np.flatnonzero((counts > 0) & ~is_seen)
    first_of_missed = [np.argmax(codes == code) for code in missed_classes]
    pilot = np.append(pilot, first_of_missed).astype(int)
    rows = x[pilot]
    pilot_codes = codes[pilot]
    pilot_weights = take(weights, pilot)
    # Summing differences from one row of the class is what makes a constant column exact.
    anchors = np.zeros((class_count, x.shape[1]))
    anchors[pilot_codes] = rows
    sums = class_sums(rows - anchors[pilot_codes], pilot_codes, pilot_weights, class_count)
    sizes = np.bincount(pilot_codes, pilot_weights, class_count)[:, None]
    return anchors + sums / np.where(sizes, sizes, 1)


def _by_qr(data: _Classified, shift: Array) -> Moments:
    """The statistics of small or wide data, by the QR decomposition of all the residuals."""
    residuals = data.x[:] - shift[data.codes]
    offset = class_sums(residuals, data.codes, data.weights, len(shift)) / data.divisors
    residuals -= offset[data.codes]
    if data.weights is not None:
        residuals = np.sqrt(data.weights)[:, None] * residuals
    return Moments(data.counts, shift, offset, (triangle(residuals),))


def _block_residuals(block: Array, indicators: Array | sparse.sparray, shift: Array) -> Array:
    """Each row less the shift of its class."""
    # Stay in the block's own memory order: crossing orders doubles the time.
    is_by_rows = block.strides[0] > block.strides[1]
    own_shifts = indicators.T @ shift if is_by_rows else (shift.T @ indicators).T
    return np.subtract(block, own_shifts, out=own_shifts)


def _cross_product(
    data: _Classified, shift: Array, basis: Array | None = None
) -> tuple[Array, Array]:
    """One pass: the means' offsets from `shift`, and the within-class scatter of `x @ basis`."""
    row_count, column_count = data.x.shape
    side = column_count if basis is None else basis.shape[1]

    def work(run: Iterator[slice]) -> tuple[Array, Array]:
        sums = np.zeros_like(shift)
        gram = np.zeros((side, side))
        for rows in run:
            indicators = _indicators(data.codes[rows], len(shift))
            residuals = _block_residuals(data.x[rows], indicators, shift)
            # `dot`, unlike `@`, lets other threads run while it makes a small result.
            if data.weights is None:
                sums += indicators.dot(residuals)
            else:
                sums += indicators.dot(data.weights[rows, None] * residuals)
                residuals *= np.sqrt(data.weights[rows, None])
            if basis is not None:
                residuals = residuals @ basis
            gram += residuals.T.dot(residuals)
        return sums, gram

    sums_by_thread, gram_by_thread = zip(*in_threads(work, row_count, column_count), strict=True)
    offset = np.sum(sums_by_thread, axis=0) / data.divisors
    # The products were taken about the shifts, and the scatter is about the means.
    drift = np.sqrt(data.divisors) * (offset if basis is None else offset @ basis)
    return offset, np.sum(gram_by_thread, axis=0) - drift.T @ drift


def _by_cross_product(data: _Classified, shift: Array) -> Moments:
    """The statistics of tall data: one pass, or two if it is ill-conditioned."""
    offset, scatter = _cross_product(data, shift)
    if not np.isfinite(scatter).all():
        raise InputError(
            "A predictor is too large to square, or is no longer finite.", "Rescale it."
        )
    pilot_error = (data.divisors * offset**2).sum(axis=0)
    if (pilot_error > 4 * np.diag(scatter)).any():  # taking it away would have cost digits
        shift = shift + offset
        offset, scatter = _cross_product(data, shift)
    varying = np.flatnonzero(np.diag(scatter) > 0)
    root = np.zeros((len(varying), len(scatter)))
    if not len(varying):
        return Moments(data.counts, shift, offset, (root,))

    scale = np.sqrt(np.diag(scatter)[varying])
    correlation = scatter[np.ix_(varying, varying)] / np.outer(scale, scale)
    factor = _safe_cholesky(correlation)
    if factor is None:
        shift = shift + offset
        offset, factor = _refined_factor(data, shift, correlation, varying, scale)
    root[:, varying] = factor * scale
    return Moments(data.counts, shift, offset, (root,))


def _refined_factor(
    data: _Classified, shift: Array, correlation: Array, varying: Array, scale: Array
) -> tuple[Array, Array]:
    """A second pass: the offsets, and an accurate factor of the ill-conditioned `correlation`.

    Whitened by the first estimate, the rows have a harmless cross-product.
    """
    variances, directions = np.linalg.eigh(correlation)
    spreads = np.sqrt(np.maximum(variances, EPS * variances[-1]))
    basis = np.zeros((data.x.shape[1], len(varying)))
    basis[varying] = directions / spreads / scale[:, None]
    offset, whitened_scatter = _cross_product(data, shift, basis)
    whitened_variances, rotation = np.linalg.eigh(whitened_scatter)
    whitened_root = (rotation * np.sqrt(np.maximum(whitened_variances, 0))).T
    return offset, triangle(whitened_root @ (directions * spreads).T)


def safe_root(scatter: Array) -> Array | None:
    """The upper factor of a scatter, unless it is too ill-conditioned for a cross-product."""
    scale = np.sqrt(np.diag(scatter))
    if not scale.all():
        return None
    factor = _safe_cholesky(scatter / np.outer(scale, scale))
    return None if factor is None else factor * scale


def _safe_cholesky(correlation: Array) -> Array | None:
    """The upper factor, unless the matrix is too ill-conditioned for a cross-product."""
    factor = cholesky(correlation)
    if factor is None:
        return None
    inverse_condition, _ = linalg.lapack.dpocon(factor, np.linalg.norm(correlation, 1))
    return factor if inverse_condition > 1 / MAX_CONDITION else None
