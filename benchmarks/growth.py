"""Work on many classes, large weights and wide data. Linux or macOS.

    python benchmarks/growth.py

Each runs in a fresh interpreter, whose peak resident size includes the imports.
"""

import multiprocessing
import warnings
from contextlib import suppress
from io import BytesIO
from time import perf_counter

import numpy as np
from matplotlib.figure import Figure
from memory import peak_megabytes
from sklearn.datasets import load_digits

from ldastats import LDA, QDA, MultinomialLogit, plots
from ldastats.exceptions import InputError


def data(n, p, k, apart=1.0):
    generator = np.random.default_rng(0)
    y = np.arange(n) % k
    return y, generator.standard_normal((n, p)) + apart * generator.standard_normal((k, p))[y]


def predictions():
    y, x = data(6000, 5, 2000)
    LDA(y, x).fit(cov_type="nonrobust").get_prediction(x[:1000]).summary_frame()


def regions():
    figure = plots.regions(LDA(*data(6000, 2, 2000)).fit(), ax=Figure().subplots())
    figure.savefig(BytesIO())


def refused_qda():
    with suppress(InputError):
        QDA(*data(100, 20_000, 2)).fit()


WORK = {
    "Jackknife, 5,200 x 10, K=260": lambda: LDA(*data(5200, 10, 260)).fit().bse,
    "Logit, the same": lambda: MultinomialLogit(*data(5200, 10, 260, 0.5)).fit().bse,
    "Logit with separation, 2,600 x 10, K=260": lambda: MultinomialLogit(
        *data(2600, 10, 260)
    ).fit(),
    "Logit on the digits": lambda: MultinomialLogit(*load_digits(return_X_y=True)[::-1]).fit(),
    "get_prediction of 1,000 rows by normal theory, K=2,000": predictions,
    "plots.regions, K=2,000": regions,
    "Ten folds, weights that sum to 4e7": lambda: (
        LDA(*data(100, 3, 3), freq_weights=np.full(100, 400_000)).fit().kfold().summary()
    ),
    "Leave-one-out, 100 x 20,000": lambda: LDA(*data(100, 20_000, 2)).fit().loo(),
    "QDA's refusal of the same": refused_qda,
}


def measure(title):
    warnings.simplefilter("ignore")  # of separation and of rank
    start = perf_counter()
    WORK[title]()
    return f"{title}: {perf_counter() - start:.2f} s, {peak_megabytes():.0f} MB"


def main():
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for title in WORK:
            print(pool.apply(measure, [title]), flush=True)


if __name__ == "__main__":
    main()
