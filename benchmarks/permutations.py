"""Permutation tests beside a loop of MASS's lda(CV = TRUE), as ratios from one run.

    python benchmarks/permutations.py [--without-r]

Our time is the median of three runs of the fit and of 9,999 permutations, with Wilks' lambda as
well as accuracy. R's loop is timed inside R on 300 permutations each time, and scaled to 9,999.
The memory is the peak of a whole process of its own, which also tests every pair of classes.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
from speed import data, timed

from ldastats import LDA

PERMUTATIONS = 9_999
TIMED_IN_R = 300
SHAPES = [(150, 4, 3), (1_000, 30, 4)]
MANY_CLASSES = (2_500, 80, 28)
IN_R = """
a <- commandArgs(TRUE); n <- as.integer(a[2]); p <- as.integer(a[3])
x <- matrix(readBin(a[1], "double", n * (p + 1)), n); y <- factor(x[, 1]); x <- x[, -1]
once <- function() { z <- sample(y); mean(MASS::lda(x, z, CV = TRUE)$class == z) }
invisible(replicate(5, once()))
cat(system.time(replicate(as.integer(a[4]), once()))[[3]])
"""


def seconds_in_r(y, x):
    if "--without-r" in sys.argv:
        return np.nan
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data")
        np.vstack([y, x.T]).tofile(path)
        command = ["Rscript", "-e", IN_R, path, *map(str, x.shape), str(TIMED_IN_R)]
        return float(subprocess.check_output(command, text=True)) * PERMUTATIONS / TIMED_IN_R


def measure(n, p, k):
    y, x = data(n, p, k)

    def test():
        return LDA(y, x).fit().permutation_test(PERMUTATIONS).pvalues

    # They take turns, so that a busy spell slows them alike.
    ours, theirs = np.median([[timed(test), seconds_in_r(y, x)] for _ in range(3)], axis=0)
    return {"seconds": ours, "R's loop, scaled, seconds": theirs, "times faster": theirs / ours}


def many_classes():
    n, p, k = MANY_CLASSES
    start = perf_counter()
    test = LDA(*data(n, p, k)).fit().permutation_test(10_000)
    tested = perf_counter()
    pairs = len(test.pairwise)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak_bytes = peak if sys.platform == "darwin" else 1024 * peak
    print(
        f"10,000 permutations of {n:,} x {p}, K={k}: {tested - start:.1f} s, and "
        f"{perf_counter() - tested:.1f} s for {pairs} pairs. Peak memory {peak_bytes / 1e6:.0f} MB."
    )


def main():
    table = pd.DataFrame({f"{n:,} x {p}, K={k}": measure(n, p, k) for n, p, k in SHAPES})
    print(table.to_string(float_format="{:.3g}".format))
    print(f"R was timed on {TIMED_IN_R} of the {PERMUTATIONS:,} permutations.", flush=True)
    subprocess.run([sys.executable, __file__, "--memory"], check=True)


if __name__ == "__main__":
    many_classes() if "--memory" in sys.argv else main()
