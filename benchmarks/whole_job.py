"""The jobs that people run: summaries, small and wide fits, selection, and the command line.

    python benchmarks/whole_job.py [python | files]

Each figure is a ratio of the medians of seven runs, taken in turn. The commands run in this
process after a first call, so their times leave out start-up. They need the `files` extra.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from speed import SHAPES, data, medians, ratio

from ldastats import LDA
from ldastats.cli import main as command_line

SMALL_FITS = 200


def summary_in_fits(n, p, k):
    y, x = data(n, p, k)
    return ratio(lambda: LDA(y, x).fit().summary().as_text(), lambda: LDA(y, x).fit().params)


def beside_scikit_learn(n, p, k, times=1):
    y, x = data(n, p, k)
    return ratio(
        lambda: [LDA(y, x).fit().params for _ in range(times)],
        lambda: [LinearDiscriminantAnalysis().fit(x, y) for _ in range(times)],
    )


def selection_in_fits(n, p, k):
    y, x = data(n, p, k)
    return ratio(lambda: LDA(y, x).stepwise(), lambda: LDA(y, x).fit().params)


def in_python():
    for n, p, k in SHAPES:
        yield f"Fit and summary as text / fit, {n:,} x {p}, K={k}", summary_in_fits(n, p, k)
    yield "Fit / scikit-learn's, 150 x 4", beside_scikit_learn(150, 4, 3, SMALL_FITS)
    yield "Fit / scikit-learn's, 100 x 20,000", beside_scikit_learn(100, 20_000, 2)
    yield "Stepwise selection / fit, 5,000 x 500", selection_in_fits(5_000, 500, 5)


def on_files():
    y, x = data(1_000_000, 20, 3)
    rows = pd.DataFrame(x).add_prefix("x").assign(y=pd.Categorical.from_codes(y, list("abc")))
    with tempfile.TemporaryDirectory() as folder:
        for digits, float_format in (("6 decimals", "%.6f"), ("every digit", None)):
            rows.to_csv(Path(folder, "rows.csv"), index=False, float_format=float_format)
            for name, seconds in commands_in_reads(Path(folder)).items():
                yield f"{name} / read_csv, 1,000,000 x 20 with {digits}", seconds


def commands_in_reads(folder):
    file, model, out = (str(folder / name) for name in ("rows.csv", "model.json", "out.txt"))
    fit = ["fit", file, "--response", "y", "--out", out]
    commands = {
        "ldastats fit": [*fit, "--chunk-rows", "0"],
        "The same, streamed": [*fit, "--chunk-rows", "100000"],
        "ldastats predict": ["predict", model, file, "--out", out],
    }
    assert command_line([*fit, "--save", model]) == 0
    works = [lambda words=words: command_line(words) for words in commands.values()]
    reading, *seconds = medians(lambda: pd.read_csv(file), *works)
    return {name: each / reading for name, each in zip(commands, seconds, strict=True)}


def main():
    warnings.simplefilter("ignore")  # a wide fit warns of its rank
    parts = {"python": in_python, "files": on_files}
    for name in sys.argv[1:] or parts:
        for title, figure in parts[name]():
            print(f"{title}: {figure:.2f}", flush=True)


if __name__ == "__main__":
    main()
