"""Memory of fits, of wide data and of a stream. Linux or macOS.

    python benchmarks/memory.py

Each whole-process figure is the peak resident size of a fresh interpreter, imports included.
"""

import multiprocessing
import resource
import sys
import time
import tracemalloc
import warnings

import numpy as np

from ldastats import LDA


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e6 / 1024
    )


def extra(n, p, k):
    rng = np.random.default_rng(0)
    y, x = rng.integers(k, size=n), rng.standard_normal((n, p))
    tracemalloc.start()
    _ = LDA(y, x).fit().params
    used, allowed = tracemalloc.get_traced_memory()[1], 0.1 * x.nbytes + 16 * n
    return (
        f"{n:,} x {p}: {used / 1e6:.0f} MB extra, {used / allowed:.2f} of (10% of X + 16 bytes a "
        "row)"
    )


def wide(shrinkage):
    y, x = np.arange(100) % 2, np.random.default_rng(0).standard_normal((100, 20_000))
    with warnings.catch_warnings(action="ignore"):
        LDA(y, x).fit(shrinkage=shrinkage).summary()
    return f"100 x 20,000, shrinkage={shrinkage}: {peak_megabytes():.0f} MB for the process"


def stream(n):
    rng = np.random.default_rng(0)
    pool = [
        (y := rng.integers(3, size=100_000), rng.standard_normal((100_000, 20)) + y[:, None])
        for _ in range(4)
    ]
    start = time.perf_counter()
    LDA.from_chunks((pool[at % 4][0], pool[at % 4][1].copy()) for at in range(n // 100_000)).fit()
    seconds = time.perf_counter() - start
    return f"{n:,} x 20 in chunks: {seconds:.2f} s, {peak_megabytes():.0f} MB for the process"


def main():
    jobs = [
        (extra, shape) for shape in [(1_000_000, 10, 2), (1_000_000, 50, 5), (100_000, 500, 10)]
    ]
    jobs += [(wide, [None]), (wide, ["auto"]), (stream, [10**7]), (stream, [10**8])]
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for work, arguments in jobs:
            print(pool.apply(work, arguments))


if __name__ == "__main__":
    main()
