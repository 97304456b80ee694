"""Correct digits of the log-odds slopes against exact rational arithmetic, on every path."""

from fractions import Fraction
from functools import cache

import dask.array as da
import mpmath
import numpy as np
import pytest

from ldastats import LDA

# Kind of data: the least digits, and the tol that keeps every column.
TARGETS = {
    "ordinary": (14, 1e-4),
    "units": (14, 1e-4),
    "offset": (13, 1e-4),
    "collinear to 1e-3": (11.5, 1e-4),
    "collinear to 1e-6": (8.5, 1e-9),
}


@cache
def problem(kind, seed, n=300, p=5):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=n)
    x = rng.standard_normal((n, p)) + y[:, None] * rng.uniform(0.5, 1, p)
    if kind.startswith("collinear"):
        x[:, -1] = x[:, 0] + x[:, 1] + float(kind.split()[-1]) * x[:, -1]
    x = x * np.logspace(-7, 7, p) if kind == "units" else x + 1e9 * (kind == "offset")
    exact = np.frompyfunc(Fraction, 1, 1)(x)
    means = np.array([exact[y == k].sum(axis=0) / int((y == k).sum()) for k in (0, 1)])
    residuals = exact - means[y]
    with mpmath.workdps(60):
        real = np.frompyfunc(lambda f: mpmath.mpf(f.numerator) / f.denominator, 1, 1)
        scatter, gap = (
            mpmath.matrix(real(a).tolist()) for a in (residuals.T @ residuals, means[1] - means[0])
        )
        return y, x, np.array([float(value) for value in mpmath.lu_solve(scatter, gap)])


def digits(kind, seed, path):
    y, x, solution = problem(kind, seed)
    copies = 400 if path == "tall" else 1  # repeating the rows scales the answer by a known factor
    y, x = np.tile(y, copies), np.tile(x, (copies, 1))
    if path == "chunks":
        order = np.array_split(np.argsort(y), 7)
        model = LDA.from_chunks((y[at], x[at]) for at in order)
    elif path == "dask":
        model = LDA(da.from_array(y, 37), da.from_array(x, (37, 2)))
    else:
        model = LDA(y, x)
    slopes = model.fit(tol=TARGETS[kind][1]).params.to_numpy()[1:, 0]
    expected, sd = solution * (len(y) - 2) / copies, x.std(axis=0)
    return -np.log10(np.abs((slopes - expected) * sd).max() / np.abs(expected * sd).max() + 1e-17)


@pytest.mark.parametrize("path", ["memory", "tall", "chunks", "dask"])
@pytest.mark.parametrize("kind", TARGETS)
def test_correct_digits(kind, path):
    least = min(digits(kind, seed, path) for seed in range(5))
    print(f"{kind}, {path}: {least:.1f} digits")
    assert least >= TARGETS[kind][0]
