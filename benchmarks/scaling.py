"""Work that could outgrow its job, each as a ratio to the job's plain form in one run.

python benchmarks/scaling.py
"""

import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from speed import data, ratio

from ldastats import LDA

PERMUTATIONS = 199


def saved_with_groups():
    y, x = data(1_500, 60, 20)
    sizes = []
    with TemporaryDirectory() as folder:
        for groups in (np.arange(len(y)) // 5, None):
            LDA(y, x, groups=groups).fit().save(Path(folder, "model.json"))
            sizes.append(Path(folder, "model.json").stat().st_size)
    return np.divide(*sizes)


def permutations_with_a_derived_column():
    _, x = data(600, 10, 3)
    groups = np.arange(len(x)) // 6
    wider = np.column_stack([x, (x[:, 0] + x[:, 1] / 3).round(9)])
    with_it, without = (LDA(groups % 3, each, groups=groups).fit() for each in (wider, x))
    return ratio(
        lambda: with_it.permutation_test(PERMUTATIONS),
        lambda: without.permutation_test(PERMUTATIONS),
    )


def summary_of_many_classes():
    def work(classes):
        y, x = data(2_500, 5, classes)
        res = LDA(pd.Categorical(y), x).fit()
        return lambda: res.permutation_test(PERMUTATIONS).summary().as_text()

    return ratio(work(250), work(25))


WORK = {
    "Size of a saved model with groups / without, 1,500 x 60, K=20": saved_with_groups,
    "Grouped permutations with a rounded derived column / without": (
        permutations_with_a_derived_column
    ),
    "A permutation test and its summary, K=250 / K=25": summary_of_many_classes,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")  # of the derived column
    for title, work in WORK.items():
        print(f"{title}: {work():.3g}", flush=True)
