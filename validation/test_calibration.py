"""The calibration report has every default interval and test, and is what the package measures."""

from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest

import ldastats
from ldastats.exceptions import LDAStatsError
from ldastats.models.model import Classifier
from tests.support import gaussian, quiet
from validation.calibration import report
from validation.calibration.figures import outcomes
from validation.calibration.grid import CELLS

FOLDER = Path(__file__).parents[1] / "reports" / "calibration"
TABLE = pd.read_csv(FOLDER / "report.csv")
MODELS = [
    each
    for each in (getattr(ldastats, name) for name in ldastats.__all__)
    if isinstance(each, type) and issubclass(each, Classifier)
]
INFERENTIAL_COLUMNS = {"p", "p_holm", "chi2 p", "P>|t|", "P>|z|", "lower"}
# The figures behind each table or fact of a summary, by how its title begins.
IN_SUMMARIES = {
    "Log-odds": ["slope", "intercept", "slope's p"],
    "Multivariate tests": ["Wilks' lambda", "Pillai, Hotelling and Roy"],
    "Tests of dimension": ["dimension"],
    "Univariate tests": ["univariate F"],
    "F-to-remove": ["F-to-remove"],
    "Distances between classes": ["some pair, by Holm"],
    "Box's M": ["Box's M"],
    "Mardia's": ["Mardia"],
    "Casewise": ["a row as an outlier"],
    "Prob (F-statistic)": ["Wilks' lambda"],
    "Prob (Welch-James)": ["Welch-James"],
    "LLR p-value": ["likelihood ratio"],
}
SAME_INTERVAL = {"error": "accuracy", "gini": "auc"}
BOOTSTRAPPED = {"params": "slope", "scaling": "discriminant coefficient", "structure": "loading"}


def in_the_summary(res):
    frames = res.summary(full=True).frames
    header, *_ = frames.values()
    titles = [title for title, frame in frames.items() if INFERENTIAL_COLUMNS & set(frame.columns)]
    titles += [name for name in header.index if "Prob" in name or "p-value" in name]
    for title in titles:
        known = [start for start in IN_SUMMARIES if title.startswith(start)]
        yield from IN_SUMMARIES[known[0]] if known else [title]


def printed_figures(res, y, x):
    """The name of each interval and test that a fit gives by default."""
    yield from in_the_summary(res)
    for kind, evaluation in (("validated", res.kfold(3)), ("new rows'", res.evaluate(y, x))):
        for name in evaluation.measures().dropna().index:
            yield f"{kind} {SAME_INTERVAL.get(name, name)}"
    yield from ("permutation", "permutation of some pair")
    bootstrap = res.bootstrap(39)
    others = {
        f"bootstrap {name}": (bootstrap.conf_int, {"which": key})
        for key, name in BOOTSTRAPPED.items()
    }
    others["rank typicality"] = (res.predict, {"exog": x, "which": "rank_typicality"})
    others["typicality"] = (res.predict, {"exog": x, "which": "typicality"})
    others["best cutoff: assured rates"] = (res.kfold(3).cutoff, {})
    if hasattr(res, "get_prediction"):
        yield "a row's posterior"
    for name, (ask, options) in others.items():
        with suppress(LDAStatsError):
            ask(**options)
            yield name


@pytest.mark.parametrize("model", MODELS)
def test_every_default_interval_and_test_has_a_row(model):
    y, x = gaussian((40, 30), 2, apart=9 if model is ldastats.Perceptron else 0.7)
    with quiet():
        res = model(y, x, **({"prior": "equal"} if model.estimator_type.uses_prior else {})).fit()
        printed = set(printed_figures(res, y, x))
    assert "validated accuracy" in printed
    rows = TABLE[(TABLE["model"] == model.__name__) & (TABLE["verdict"] != "withheld")]
    assert printed <= set(rows["figure"])


def test_the_report_is_of_this_grid_and_marks_what_falls_short():
    assert list(dict.fromkeys(zip(TABLE["model"], TABLE["data"], strict=True))) == [
        (cell.model, str(cell)) for cell in CELLS
    ]
    assert TABLE.apply(report.verdict, axis="columns").tolist() == TABLE["verdict"].tolist()
    text = (FOLDER / "report.md").read_text("utf-8")
    for row in TABLE[TABLE["verdict"] == "FAILS"].itertuples():
        assert f"| {row.figure} | {row.model} | {row.data} |" in text


@pytest.mark.slow
def test_one_cell_measured_again_gives_the_reports_rates():
    number = next(place for place, cell in enumerate(CELLS) if cell.prior)
    again = report.measured([number], report.SAMPLES, workers=1)
    kept = TABLE[(TABLE["model"] == CELLS[number].model) & (TABLE["data"] == str(CELLS[number]))]
    assert again["figure"].tolist() == kept["figure"].tolist()
    assert again["rate"].tolist() == pytest.approx(kept["rate"].tolist(), abs=0.006, nan_ok=True)


def test_a_sample_is_seeded():
    assert repr(outcomes(CELLS[3], 0)) == repr(outcomes(CELLS[3], 0)) != repr(outcomes(CELLS[3], 1))
