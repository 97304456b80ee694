"""Speed beside scikit-learn, statsmodels and MASS, as ratios from one run.

    python benchmarks/speed.py [--without-r]

Each time is the median of seven runs. MASS is timed once inside R, without the data's transfer.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from time import sleep
from timeit import timeit

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from statsmodels.api import MNLogit, add_constant

from ldastats import LDA, MultinomialLogit

ROUNDS = 7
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


def timed(work):
    sleep(0.3)  # BLAS threads spin for a while after a call, and would slow the next one
    return timeit(work, number=1)


def medians(*works):
    """The median time of each. They take turns, so that a busy spell slows them alike."""
    return np.median([[timed(work) for work in works] for _ in range(ROUNDS)], axis=0)


def ratio(first, second):
    return np.divide(*medians(first, second))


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

    def fit():
        return LDA(y, x).fit().params

    seconds, loo_seconds = medians(fit, lambda: LDA(y, x).fit().loo().posterior)
    r_fit, r_loo = mass(y, x)
    return {
        "fit, seconds": seconds,
        "fit / bare X'X": ratio(fit, lambda: x.T @ x),
        "fit and summary / fit": ratio(lambda: LDA(y, x).fit().summary(), fit),
        "scikit-learn default / fit": ratio(lambda: LinearDiscriminantAnalysis().fit(x, y), fit),
        "scikit-learn lsqr / fit": ratio(lambda: theirs.fit(x, y), fit),
        "MASS / fit": r_fit / seconds,
        "MASS CV=TRUE / fit and loo": r_loo / loo_seconds,
        "DataFrame fit / array fit": ratio(lambda: LDA(labels, frame).fit().params, fit),
        "predict / predict_proba": ratio(lambda: ours.predict(x), lambda: theirs.predict_proba(x)),
        "fit / fit of a tenth of the rows": ratio(
            fit, lambda: LDA(y[: n // 10], x[: n // 10]).fit().params
        ),
    }


def main():
    table = pd.DataFrame({f"{n:,} x {p}, K={k}": measure(n, p, k) for n, p, k in SHAPES})
    print(table.to_string(float_format="{:.3g}".format))
    y, x = data(100_000, 20, 5)
    logit = ratio(
        lambda: MNLogit(y, add_constant(x)).fit(disp=False).bse,
        lambda: MultinomialLogit(y, x).fit(cov_type="nonrobust").bse,
    )
    print(f"MNLogit / MultinomialLogit on 100,000 x 20, K=5: {logit:.3g}")


if __name__ == "__main__":
    main()
