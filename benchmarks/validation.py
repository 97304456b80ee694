"""The cost of validation: in fits, and beside scikit-learn's nested search.

    python benchmarks/validation.py

scikit-learn is timed on one of the ten outer folds, and that time is multiplied by ten.
"""

import numpy as np
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from speed import SHAPES, data, medians, ratio, timed

from ldastats import LDA

COMPONENTS = range(1, 31)


def ten_folds_in_fits(n, p, k):
    y, x = data(n, p, k)
    res = LDA(y, x).fit()
    return ratio(lambda: res.kfold(10).confusion(), lambda: LDA(y, x).fit().params)


def nested_search():
    y, x = data(150, 2000, 3)
    (ours,) = medians(lambda: LDA(y, x).fit(pca=COMPONENTS).kfold(10).confusion())
    pipeline = make_pipeline(PCA(), LinearDiscriminantAnalysis())
    search = GridSearchCV(pipeline, {"pca__n_components": COMPONENTS}, cv=StratifiedKFold(10))
    train, test = next(StratifiedKFold(10).split(x, y))
    theirs = 10 * timed(lambda: np.mean(search.fit(x[train], y[train]).predict(x[test]) == y[test]))
    return ours, theirs


def main():
    for n, p, k in SHAPES:
        print(f"Ten folds / fit, {n:,} x {p}, K={k}: {ten_folds_in_fits(n, p, k):.3g}")
    ours, theirs = nested_search()
    print(f"Nested 10 x 10 folds, 1 to 30 components, 150 x 2,000: {ours:.3g} s")
    print(f"GridSearchCV / that: {theirs / ours:.0f}")


if __name__ == "__main__":
    main()
