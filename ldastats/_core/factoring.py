"""Factorisations, in the forms that stay quick for wide or large matrices."""

import numpy as np
from scipy import linalg

from ldastats._core.rows import EPS, Array

_QUICK_CELLS = 50_000  # up to this size LAPACK takes a few milliseconds
_QUICK_SIDE = 300


def _is_large_and_wide(matrix: Array) -> bool:
    return matrix.size > _QUICK_CELLS and matrix.shape[1] > 2 * len(matrix)


def triangle(*factors: Array) -> Array:
    """The triangular factor, of at most p rows, with the same scatter as the stacked factors."""
    stack = np.vstack(factors) if len(factors) > 1 else factors[0]
    if not stack.size:
        return stack[:0]
    if not _is_large_and_wide(stack):
        return np.linalg.qr(stack, mode="r")
    # The leading square decides the rotation.
    rotation, leading = np.linalg.qr(stack[:, : len(stack)])
    rotated = rotation.T @ stack
    rotated[:, : len(stack)] = leading
    return rotated


def principal_axes(root: Array) -> tuple[Array, Array]:
    """The singular values, the largest first, and the right singular vectors as rows.

    A vector whose value is only rounding error may be anything of at most about unit length.
    """
    if not _is_large_and_wide(root) or not root.any():
        _, spreads, directions = np.linalg.svd(root, full_matrices=False)
        return spreads, directions
    # One cross-product squares the condition number, but leaves rows that are nearly orthonormal.
    # Theirs is harmless, and gives the digits back.
    first_vectors, first_sizes = _axes_of_rows(root)
    nearly_orthonormal = (first_vectors / first_sizes).T @ root
    second_vectors, second_sizes = _axes_of_rows(nearly_orthonormal)
    square = (first_vectors * first_sizes) @ (second_vectors * second_sizes)
    _, spreads, rotation = np.linalg.svd(square)
    return spreads, (rotation @ (second_vectors / second_sizes).T) @ nearly_orthonormal


def _axes_of_rows(rows: Array) -> tuple[Array, Array]:
    """The left singular vectors and values by a cross-product, with none below its rounding."""
    squares, vectors = np.linalg.eigh(rows @ rows.T)
    return vectors, np.sqrt(np.maximum(squares, EPS * squares[-1]))


def cholesky(matrix: Array) -> Array | None:
    """The upper factor, or None if the matrix is not positive definite."""
    try:
        # NumPy's, not SciPy's: each has its own BLAS, whose idle threads slow the other's.
        return np.linalg.cholesky(matrix, upper=True)
    except np.linalg.LinAlgError:
        return None


def plus_diagonal(matrix: Array, amount: float | np.floating) -> Array:
    """A copy of a square matrix, with an amount added to its diagonal."""
    result = matrix.copy()
    np.einsum("ii->i", result)[:] += amount
    return result


def newton_step(curvature: Array, gradient: Array) -> Array:
    """Solve for the step, with a floor on the curvature, which separation takes to zero."""
    if len(gradient) <= _QUICK_SIDE:
        curvatures, directions = np.linalg.eigh(curvature)
        curvatures = np.maximum(curvatures, EPS * (curvatures[-1] or 1))
        return directions @ (gradient @ directions / curvatures)
    # Adding the floor to every direction lets a factorisation serve that is ten times as quick.
    floor = EPS * (np.linalg.norm(curvature, 1) or 1)
    while (factor := cholesky(plus_diagonal(curvature, floor))) is None:
        floor *= 16
    return linalg.cho_solve((factor.T, True), gradient, check_finite=False)
