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

Array: TypeAlias = NDArray[Any]  # of floats, class codes or marks
RowChoice: TypeAlias = slice | Array
T = TypeVar("T")

EPS = float(np.finfo(float).eps)

_CACHED_CELLS = 100_000
_MOST_BLOCK_CELLS = 2**21
_FULL_SPEED_ROWS = 1024
_MOST_BLOCK_ROWS = 8192
_FEWEST_BLOCK_ROWS = 16

_THREADED_CELLS = 800_000
_MOST_THREADS = 8
# BLAS's limit belongs to the whole process, so only one caller at a time may change it.
_threads_in_use = threading.Lock()


class Rows(Protocol):
    """A numeric matrix that gives up rows on request: an ndarray, `Columns` or `Subset`."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: RowChoice, /) -> Array: ...


class Columns:
    """A matrix held as separate columns, as data frames hold it."""

    def __init__(self, columns: Sequence[Array]) -> None:
        self.columns = columns
        self.shape = (len(columns[0]), len(columns))

    def __getitem__(self, rows: RowChoice, /) -> Array:
        return np.array([column[rows] for column in self.columns], dtype=float).T


class Subset:
    """Some rows of a matrix, gathered only when they are read."""

    def __init__(self, x: Rows, rows: Array) -> None:
        self.x = x
        self.rows = rows
        self.shape = (len(rows), x.shape[1])

    def __getitem__(self, rows: RowChoice, /) -> Array:
        positions = self.rows[rows]
        x = self.x
        if isinstance(x, np.ndarray) and x.flags.c_contiguous:
            return x.take(positions, axis=0)  # three times as fast as indexing, on narrow rows
        return x[positions]


def blocks(row_count: int, width: int, wanted_height: int = 0) -> Iterator[slice]:
    """Slices of rows that fit the cache, yet are tall enough for BLAS to run at full speed."""
    width = max(width, 1)
    fast_height = max(_CACHED_CELLS // width, _FULL_SPEED_ROWS, wanted_height)
    affordable_height = max(_MOST_BLOCK_CELLS // width, _FEWEST_BLOCK_ROWS)
    height = min(fast_height, affordable_height, _MOST_BLOCK_ROWS)
    for start in range(0, row_count, height):
        yield slice(start, min(start + height, row_count))


@cache
def _blas() -> ThreadpoolController:
    """The BLAS libraries whose threads can be limited. Apple's Accelerate is not one."""
    return ThreadpoolController().select(user_api="blas")


def in_threads(
    work: Callable[[Iterator[slice]], T], row_count: int, width: int, wanted_height: int = 0
) -> list[T]:
    """Give each thread a run of blocks, using as many threads as BLAS is allowed.

    BLAS shares a small block poorly between threads, so it is held to one meanwhile. A BLAS that
    cannot be held is left to use its own threads, and there is one run.
    """
    all_blocks = blocks(row_count, width, wanted_height)
    is_large = row_count * width >= _THREADED_CELLS
    if not is_large or not _threads_in_use.acquire(blocking=False):
        return [work(all_blocks)]
    try:
        allowed = min((library["num_threads"] for library in _blas().info()), default=1)
        runs = _runs(list(all_blocks), min(allowed, _MOST_THREADS))
        with _blas().limit(limits=1), ThreadPoolExecutor(len(runs)) as pool:
            return list(pool.map(work, runs))
    finally:
        _threads_in_use.release()


def _runs(all_blocks: list[slice], count: int) -> list[Iterator[slice]]:
    """The blocks, in `count` runs of nearly equal length."""
    edges = np.linspace(0, len(all_blocks), count + 1, dtype=int).tolist()
    return [iter(all_blocks[start:stop]) for start, stop in pairwise(edges)]


def map_rows(compute: Callable[[slice], Array], row_count: int, outputs: int, width: int) -> Array:
    """Fill a rows x `outputs` array block by block. Missing values pass through quietly."""
    result = np.empty((row_count, outputs), order="F")

    def work(run: Iterator[slice]) -> None:
        with np.errstate(invalid="ignore", over="ignore", divide="ignore"):
            for rows in run:
                result[rows] = compute(rows)

    in_threads(work, row_count, max(width, outputs))
    return result


def map_blocks(compute: Callable[[Array], Array], x: Rows, outputs: int) -> Array:
    """`map_rows` for a function of the rows' values."""
    return map_rows(lambda rows: compute(x[rows]), x.shape[0], outputs, x.shape[1])


def rowdot(a: Array, b: Array) -> Array:
    """The inner product of each row of `a` with the same row of `b`."""
    return np.einsum("ij,ij->i", a, b)
