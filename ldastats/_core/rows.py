"""Visiting a tall matrix in cache-sized blocks of rows, without copying it."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

Array: TypeAlias = NDArray[Any]
T = TypeVar("T")

EPS = float(np.finfo(float).eps)
_THREADED_CELLS = 4_000_000
_threads_in_use = threading.Lock()


class Rows(Protocol):
    """A numeric matrix that gives up rows on request: an ndarray, `Columns` or `Subset`."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: Any, /) -> Array: ...


class Columns:
    """A matrix held as separate columns, as data frames hold it."""

    def __init__(self, columns: Sequence[Array]) -> None:
        self.columns = columns
        self.shape = (len(columns[0]), len(columns))

    def __getitem__(self, rows: Any, /) -> Array:
        return np.array([column[rows] for column in self.columns], dtype=float).T


class Subset:
    """Some rows of a matrix, gathered only when they are read."""

    def __init__(self, x: Rows, rows: Array) -> None:
        self.x, self.rows = x, rows
        self.shape = (len(rows), x.shape[1])

    def __getitem__(self, rows: Any, /) -> Array:
        return self.x[self.rows[rows]]


def blocks(n: int, width: int) -> Iterator[slice]:
    """Slices of rows that fit the cache, yet are tall enough for BLAS to run at full speed."""
    width = max(width, 1)
    step = min(max(100_000 // width, 1024), 8192, max(2**21 // width, 16))
    return (slice(at, min(at + step, n)) for at in range(0, n, step))


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def in_threads(work: Callable[[Iterator[slice]], T], n: int, width: int) -> list[T]:
    """Give each thread a run of blocks, using as many threads as BLAS is allowed.

    BLAS shares a small block poorly between threads, so it is held to one meanwhile.
    """
    if n * width >= _THREADED_CELLS and _threads_in_use.acquire(blocking=False):
        try:
            allowed = min((pool["num_threads"] for pool in _blas().info()), default=1)
            whole = list(blocks(n, width))
            edges = np.linspace(0, len(whole), min(allowed, 8) + 1, dtype=int).tolist()
            runs = [iter(whole[start:stop]) for start, stop in pairwise(edges)]
            with _blas().limit(limits=1), ThreadPoolExecutor(len(runs)) as pool:
                return list(pool.map(work, runs))
        finally:
            _threads_in_use.release()
    return [work(blocks(n, width))]


def map_rows(compute: Callable[[slice], Array], n: int, outputs: int, width: int) -> Array:
    """Fill an n x `outputs` array block by block. Missing values pass through quietly."""
    out = np.empty((n, outputs), order="F")

    def work(run: Iterator[slice]) -> None:
        with np.errstate(invalid="ignore", over="ignore", divide="ignore"):
            for rows in run:
                out[rows] = compute(rows)

    in_threads(work, n, max(width, outputs))
    return out


def rowdot(a: Array, b: Array) -> Array:
    """The inner product of each row of `a` with the same row of `b`."""
    return np.einsum("ij,ij->i", a, b)
