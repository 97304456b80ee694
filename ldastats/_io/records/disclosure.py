"""Finding where class statistics give a training row away.

Means and cross-products are sums over the rows, with each class and each column as the weights.
A reader knows the weights of a class, a dummy or a contrast. If some combination of those picks out
one row, the same combination of the sums is that row. Each function here gives the cause, or None.
"""

from itertools import product
from math import prod

import numpy as np

from ldastats._core.moments import accumulate
from ldastats._core.rows import Array, blocks, rowdot
from ldastats._core.whiten import whiten
from ldastats._data.design import Design
from ldastats._data.sample import Sample
from ldastats._data.schema import Schema
from ldastats._messages import listing

_ROUNDING = 1e-6  # as a share of one row
_MOST_CELLS = 2000


def small_class(schema: Schema, rows: Array, *, by_class: bool) -> str | None:
    """A class of one row is its mean. Its own covariance, `by_class`, tells two rows apart."""
    for label, count in zip(schema.classes, rows, strict=True):
        if count == 1 or (count == 2 and by_class):
            return f"class {listing([label])} has only {'one row' if count == 1 else 'two rows'}"
    return None


def lone_row(schema: Schema, sample: Sample, *, by_class: bool) -> str | None:
    """A row that the classes and the discrete predictors fit exactly, as they do a rare level."""
    discrete = _discrete_columns(schema.design, sample)
    if not len(discrete):
        return None
    x = np.vstack([sample.x[rows][:, discrete] for rows in blocks(*sample.x.shape)])
    parts: list[tuple[Array, Array, str]] = [(x, sample.codes, "")]
    if by_class:
        members = (x[sample.codes == code] for code in range(sample.k))
        parts = [
            (rows, np.zeros(len(rows), int), f" of class {listing([label])}")
            for rows, label in zip(members, schema.classes, strict=True)
        ]
    for rows, codes, where in parts:
        used = _picking_out_a_row(rows, codes)
        if used.any():
            return f"one row{where} is set apart by column {listing(schema.names[discrete[used]])}"
    return None


def _discrete_columns(design: Design, sample: Sample) -> Array:
    """The positions of the predictors that code factors, or that have only two values."""
    codes_factors = np.zeros(len(design.names), bool)
    for position, parts in enumerate(design.columns):
        codes_factors[position] = all(design.variables[part.variable].levels for part in parts)
    two_valued = np.flatnonzero(~codes_factors)
    values = sample.x[:1][:, two_valued]
    for rows in blocks(*sample.x.shape):
        values = np.vstack([values, sample.x[rows][:, two_valued]])
        ends = np.array([values.min(axis=0), values.max(axis=0)])
        still = ((values == ends[0]) | (values == ends[1])).all(axis=0)
        two_valued, values = two_valued[still], ends[:, still]
        if not len(two_valued):
            break
    return np.union1d(np.flatnonzero(codes_factors), two_valued)


def _picking_out_a_row(x: Array, codes: Array) -> Array:
    """Marks the columns that give some row a leverage of 1 within classes, if any do."""
    moments = accumulate(x, codes, int(codes.max()) + 1)
    if not moments.within.any():
        return np.zeros(x.shape[1], bool)
    whitener = whiten(moments.within, 1, moments.magnitude, _ROUNDING)
    residuals = whitener.apply(x - moments.means[codes])
    leverages = 1 / moments.counts[codes] + rowdot(residuals, residuals)
    if leverages.max() < 1 - _ROUNDING:
        return np.zeros(x.shape[1], bool)
    weights = whitener.back(residuals[leverages.argmax(), :, None])[:, 0]
    return np.abs(weights) * np.ptp(x, axis=0) > _ROUNDING


def rare_cell(schema: Schema, means: Array, *, by_class: bool) -> str | None:
    """A level, or a cell of an interaction, with too few rows. The class means say how many."""
    design = schema.design
    terms = dict.fromkeys(frozenset(part.variable for part in parts) for parts in design.columns)
    numeric = {number for number, each in enumerate(design.variables) if not each.levels}
    for factors in dict.fromkeys(term - numeric for term in terms if term - numeric):
        counts = _cell_counts(schema, means, sorted(factors))
        totals = counts.sum(axis=0)
        # Where every number is also multiplied by these factors, each cell has sums of its own.
        has_own_sums = bool(numeric) and all(factors | {number} in terms for number in numeric)
        names = listing([design.variables[number].name for number in sorted(factors)])
        level = f"a level of {names}" if len(factors) == 1 else f"a combination of {names}"
        if _is_about(totals, 1).any():
            return f"{level} has only one row"
        if (by_class or has_own_sums) and _is_about(counts, 1).any():
            return f"{level} has only one row in some class"
        if has_own_sums and _is_about(totals, 2).any():
            return f"{level} has only two rows"
    return None


def _is_about(counts: Array, rows: int) -> Array:
    return np.abs(counts - rows) < _ROUNDING


def _cell_counts(schema: Schema, means: Array, factors: list[int]) -> Array:
    """Classes x cells: the rows in each cell of some factors that the predictors can tell apart."""
    design = schema.design
    sizes = [len(design.variables[number].levels or ()) for number in factors]
    if prod(sizes) > _MOST_CELLS:
        return np.zeros((len(means), 0))
    levels = dict(zip(factors, np.array(list(product(*map(range, sizes)))).T, strict=True))
    codings, sums = [np.ones(prod(sizes))], [np.ones(len(means))]
    for position, parts in enumerate(design.columns):
        if all(part.variable in levels for part in parts):
            coding = codings[0]
            for number, column, full in parts:
                contrasts = design.variables[number].coding
                assert contrasts is not None
                level = levels[number]
                coding = coding * (level == column if full else contrasts[level, column])
            codings.append(coding)
            sums.append(means[:, position])
    inverse = np.linalg.pinv(np.column_stack(codings))
    is_told_apart = _is_about(rowdot(np.column_stack(codings), inverse.T), 1)
    return schema.counts[:, None] * np.column_stack(sums) @ inverse[:, is_told_apart]


def lone_value(schema: Schema, means: Array, squares: Array) -> str | None:
    """A column that is the same in all rows but one. `squares` are its sums within classes.

    They are pooled, or else have a row for each class, and then the common value must be 0.
    """
    counts = schema.counts[:, None]
    gaps = means
    if squares.ndim == 1:  # any other class has the common value as its mean
        gaps = means - np.roll(means, 1, axis=0)
        gaps = gaps * (np.count_nonzero(np.abs(gaps) * counts > _ROUNDING * squares**0.5, 0) <= 2)
    is_lone = (squares > 0) & np.isclose(counts * (counts - 1) * gaps**2, squares, 1e-9, 0)
    if not is_lone.any():
        return None
    return f"one row is set apart by column {listing(schema.names[is_lone.any(axis=0)])}"
