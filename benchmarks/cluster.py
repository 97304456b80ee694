"""A billion rows of 20 predictors through Dask, on two workers. Linux only.

    python benchmarks/cluster.py [ROWS]

Each partition is generated when it is needed, and that time is included. The classes are normal
with known means and an identity covariance, so the true slopes are known too.
"""

import resource
import sys
from time import perf_counter

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

from ldastats import LDA

PARTITION_ROWS = 500_000
MEANS = np.random.default_rng(0).standard_normal((3, 20)) / 4


def peak_megabytes():
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6)


def predictors(codes, block_id):
    x = np.random.default_rng([1, *block_id]).standard_normal((len(codes), MEANS.shape[1]))
    x += MEANS[codes]
    return x


def main():
    rows = int(float(sys.argv[1])) if len(sys.argv) > 1 else 10**9
    y = da.random.default_rng(0).integers(len(MEANS), size=rows, chunks=PARTITION_ROWS)
    shape = (y.chunks[0], (MEANS.shape[1],))
    x = y.map_blocks(predictors, new_axis=1, chunks=shape, meta=np.zeros((0, 0)))
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        start = perf_counter()
        res = LDA(y, x).fit()
        print(f"{res.nobs:,} x {x.shape[1]}: fitted in {perf_counter() - start:.0f} s")
        print(f"Peak memory of each worker, in MB: {list(client.run(peak_megabytes).values())}")
    errors = res.params.iloc[1:] - (MEANS[1:] - MEANS[0]).T
    largest = (errors / res.bse.iloc[1:]).abs().max(axis=None)
    print(f"Largest error of a slope: {errors.abs().max(axis=None):.1e}, or {largest:.1f} se")


if __name__ == "__main__":
    main()
