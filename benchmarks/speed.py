"""Speed beside scikit-learn, statsmodels and MASS, as ratios from one run.

    python benchmarks/speed.py [--without-r]

Each time is the best of several runs. MASS is timed inside R, without the transfer of the data.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from statsmodels.api import MNLogit, add_constant

from ldastats import LDA, MultinomialLogit

SHAPES = [(1_000_000, 10, 2), (1_000_000, 50, 5), (100_000, 500, 10)]
IN_R = """
a <- commandArgs(TRUE); n <- as.integer(a[2]); p <- as.integer(a[3])
x <- matrix(readBin(a[1], "double", n * (p + 1)), n); y <- factor(x[, 1]); x <- x[, -1]
cat(system.time(MASS::lda(x, y))[[3]], system.time(MASS::lda(x, y, CV = TRUE))[[3]])
"""


def data(n, p, k):
    rng = np.random.default_rng(0)
    y = rng.integers(k, size=n)
    return y, rng.standard_normal((n, p)) + rng.standard_normal((k, p))[y] / np.sqrt(p)


def best(work, seconds=3.0):
    times = []
    while len(times) < 2 or (sum(times) < seconds and len(times) < 30):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def mass(y, x):
    if "--without-r" in sys.argv:
        return np.nan, np.nan
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data")
        np.vstack([y, x.T]).tofile(path)
        command = ["Rscript", "-e", IN_R, path, *map(str, x.shape)]
        return map(float, subprocess.check_output(command, text=True).split())


def measure(n, p, k):
    y, x = data(n, p, k)
    frame = pd.DataFrame(x, columns=[f"v{j}" for j in range(p)])
    labels = pd.Series(pd.Categorical.from_codes(y, [f"class {g}" for g in range(k)]))
    ours, theirs = LDA(y, x).fit(), LinearDiscriminantAnalysis(solver="lsqr").fit(x, y)
    fit, (r_fit, r_loo) = best(lambda: LDA(y, x).fit().params), mass(y, x)
    return {
        "fit, seconds": fit,
        "fit / bare X'X": fit / best(lambda: x.T @ x),
        "scikit-learn default / fit": best(lambda: LinearDiscriminantAnalysis().fit(x, y)) / fit,
        "scikit-learn lsqr / fit": best(lambda: theirs.fit(x, y)) / fit,
        "MASS / fit": r_fit / fit,
        "MASS CV=TRUE / fit and loo": r_loo / best(lambda: LDA(y, x).fit().loo().posterior),
        "DataFrame fit / array fit": best(lambda: LDA(labels, frame).fit().params) / fit,
        "predict / predict_proba": best(lambda: ours.predict(x))
        / best(lambda: theirs.predict_proba(x)),
        "fit / fit of a tenth of the rows": fit
        / best(lambda: LDA(y[: n // 10], x[: n // 10]).fit().params),
    }


def main():
    table = pd.DataFrame({f"{n:,} x {p}, K={k}": measure(n, p, k) for n, p, k in SHAPES})
    print(table.to_string(float_format="{:.3g}".format))
    y, x = data(100_000, 20, 5)
    ours = best(lambda: MultinomialLogit(y, x).fit().bse)
    theirs = best(lambda: MNLogit(y, add_constant(x)).fit(disp=False).bse)
    print(f"MNLogit / MultinomialLogit on 100,000 x 20, K=5: {theirs / ours:.3g}")


if __name__ == "__main__":
    main()
