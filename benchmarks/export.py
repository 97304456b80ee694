"""The speed of an exported model. It needs scikit-learn and DuckDB.

python benchmarks/export.py
"""

import runpy
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from speed import ratio

from ldastats import LDA

ROWS, PREDICTORS, CALLS = 1_000_000, 20, 200


def measure(classes, folder):
    random = np.random.default_rng(0)
    y = random.integers(classes, size=ROWS)
    rows = pd.DataFrame(random.normal(size=(ROWS, PREDICTORS)) + 0.2 * y[:, None]).add_prefix("x")
    ours, theirs = LDA(y, rows).fit(), LinearDiscriminantAnalysis().fit(rows[:9999], y[:9999])
    ours.export(folder / "score.py")
    predict = runpy.run_path(folder / "score.py")["predict"]
    frame, row = rows[:1], rows[:1].to_dict("records")[0]
    gain = ratio(
        lambda: [theirs.predict_proba(frame) for _ in range(CALLS)],
        lambda: [predict(row) for _ in range(CALLS)],
    )
    print(f"One row, {classes} classes, scikit-learn / the Python file: {gain:.3g}")

    ours.export(folder / "score.sql", dialect="duckdb", table="applicants")
    query = (folder / "score.sql").read_text()
    connection = duckdb.connect()
    connection.register("frame", rows)
    connection.execute("CREATE TABLE applicants AS SELECT * FROM frame")
    cost = ratio(lambda: connection.execute(query).fetchnumpy(), lambda: ours.predict(rows))
    print(f"1e6 x 20, {classes} classes, the query in DuckDB / predict: {cost:.2g}")


if __name__ == "__main__":
    for count in (2, 3):
        with TemporaryDirectory() as scratch:
            measure(count, Path(scratch))
