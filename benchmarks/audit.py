"""The cost of an audit's search, and of scoring one row with an imported model. It needs caret.

    python benchmarks/audit.py

The wide rows are seeded, positive and skewed, and have the shape of mlbench's Sonar.
"""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from speed import ratio

from ldastats import parity
from ldastats.parity.doctor import r_program

SHAPES = {"narrow": (1000, 6), "wide": (208, 60)}
FIT = """
d <- read.csv("rows.csv", stringsAsFactors = TRUE)
saveRDS(MASS::lda(y ~ ., d), "plain.rds")
saveRDS(caret::train(y ~ ., d, method = "lda", preProcess = c("BoxCox", "pca"),
                     trControl = caret::trainControl("none")), "caret.rds")
"""


def rows_of(count, width):
    random = np.random.default_rng(0)
    classes = np.arange(count) % 2
    logs = random.normal(size=(count, width)).cumsum(axis=1) / np.sqrt(np.arange(width) + 1)
    logs += random.normal(size=(count, width)) + 0.4 * classes[:, None] * (np.arange(width) % 3)
    cells = (np.exp(logs / 3) / 5 + random.uniform(0, 1, width)).round(4)
    frame = pd.DataFrame(cells).add_prefix("V")
    return frame.assign(y=np.where(classes, "M", "R"))


def search_in_audits(model, path, rows):
    def audit(probe):
        assert parity.audit(model, r_model=path, exog=rows, trusted=True, probe=probe)

    return ratio(lambda: audit(True), lambda: audit(False))


def measure(name, folder):
    rows = rows_of(*SHAPES[name])
    rows.to_csv(folder / "rows.csv", index=False)
    script = [r_program(name="Rscript"), "-e", FIT]
    subprocess.run(script, cwd=folder, check=True, capture_output=True)
    paths = {"plain": folder / "plain.rds", "Box-Cox and PCA": folder / "caret.rds"}
    models = {title: parity.read_r_model(path, trusted=True) for title, path in paths.items()}
    rows = rows.drop(columns="y")
    for title, path in paths.items():
        cost = search_in_audits(models[title], path, rows)
        print(f"Audit with the search / without, {name}, {title}: {cost:.2g}")
    plain, reduced = models.values()
    one = rows[:1]
    cost = ratio(lambda: reduced.predict(one), lambda: plain.predict(one))
    print(f"One row, Box-Cox and PCA / plain, {name}: {cost:.2g}")


if __name__ == "__main__":
    for shape in SHAPES:
        with TemporaryDirectory() as scratch:
            measure(shape, Path(scratch))
