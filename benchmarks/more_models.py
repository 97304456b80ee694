"""Tuning the newer models, beside scikit-learn's grid search, and the memory of distances.

    python benchmarks/more_models.py

The peer's nested time is ten times that of one outer fold.
"""

import tracemalloc
import warnings
from time import perf_counter

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KernelDensity, NearestCentroid
from sklearn.pipeline import make_pipeline

from ldastats import KNN, PLSDA, KernelDiscriminant, ShrunkenCentroids

RADII = [2 * 2 ** (-step / 2) for step in range(7)]


class Components(PLSRegression):
    def fit_transform(self, x, y):
        return self.fit(x, y).transform(x)


class Densities(ClassifierMixin, BaseEstimator):
    def __init__(self, radius=1.0):
        self.radius = radius

    def fit(self, x, y):
        self.classes_, self.counts_ = np.unique(y, return_counts=True)
        self.densities_ = [
            KernelDensity(bandwidth=self.radius).fit(x[y == each]) for each in self.classes_
        ]
        return self

    def predict(self, x):
        logs = np.transpose([each.score_samples(x) for each in self.densities_])
        return self.classes_[(logs + np.log(self.counts_)).argmax(axis=1)]


def rows_of(count, width, classes):
    random = np.random.default_rng(0)
    y = np.arange(count) % classes
    return y, random.normal(size=(count, width)) + 0.8 * y[:, None] * (np.arange(width) < 20)


def seconds(work, runs=1):
    times = []
    for _ in range(runs):
        start = perf_counter()
        work()
        times.append(perf_counter() - start)
    return np.median(times)


def report(title, ours, peer, grid, rows, outer_folds):
    y, x = rows
    kept = slice(len(y) - len(y) // outer_folds * (outer_folds > 1))
    theirs = outer_folds * seconds(lambda: GridSearchCV(peer, grid, cv=10).fit(x[kept], y[kept]))
    print(f"{title}, scikit-learn / ours: {theirs / seconds(ours, 3):.3g}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # scikit-learn's, of thresholds that leave no predictor
    wide = rows_of(100, 6000, 2)
    for scale in (False, True):
        peer = make_pipeline(Components(scale=scale), LinearDiscriminantAnalysis())
        res = PLSDA(*wide).fit(scale=scale)
        grid = {"components__n_components": range(1, 21)}
        report(f"Nested PLS-DA, scale={scale}", res.kfold, peer, grid, wide, 10)
    grid = {"shrink_threshold": np.linspace(0.01, 4, 30)}
    res = ShrunkenCentroids(*wide).fit()
    report("Nested centroids", res.kfold, NearestCentroid(), grid, wide, 10)
    tall = rows_of(3000, 36, 6)
    model = KernelDiscriminant(*tall)
    report(
        "Tuning the kernel rule",
        lambda: model.fit(radius=RADII, metric="identity"),
        Densities(),
        {"radius": RADII},
        tall,
        1,
    )

    y, x = rows_of(50_000, 20, 3)
    for res in (
        KernelDiscriminant(y, x).fit(radius=1, metric="full"),
        KNN(y, x).fit(k=5, metric="full"),
    ):
        tracemalloc.start()
        res.predict(x[:10_000])
        print(
            f"{type(res.model).__name__}, 50,000 rows: "
            f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB"
        )
        tracemalloc.stop()
