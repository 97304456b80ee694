"""Mistakes that people make in porting a model from R. Every one must fail its audit."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from ldastats.sklearn import LDAClassifier
from validation.ports import (
    LOANS,
    MAINLAND,
    ROWS,
    Scorecard,
    audit,
    case,
    classes_of,
    function,
    numbers,
    pipeline,
    scaled,
    spline,
    spline_function,
    weights,
)

pytestmark = pytest.mark.r


@dataclass(frozen=True)
class Mistake:
    """`is_hidden` says that the audited rows do not show it, so that only the search can."""

    model: str
    function: Callable | None
    pipeline: Callable | None
    is_hidden: bool = False
    options: dict = field(default_factory=dict)


def deployed_with(wrong, right):
    """A Pipeline that was fitted with the right first step, and deployed with the wrong one."""
    return make_pipeline(FunctionTransformer(wrong).fit(ROWS), pipeline(right)[-1])


def in_features(model, wrong, right=numbers, is_hidden=False, **options):
    scorer = partial(function, model, wrong)
    return Mistake(model, scorer, partial(deployed_with, wrong, right), is_hidden, options)


def in_scorecard(is_hidden=False, exog=ROWS, **fields):
    return in_features("scorecard", Scorecard(**fields), Scorecard(), is_hidden, exog=exog)


def in_column(name, edit, model="plain", is_hidden=False):
    def features(rows):
        return numbers(rows.assign(**{name: edit(rows[name])}))

    return in_features(model, features, numbers, is_hidden)


def in_spline(beyond):
    wrong = partial(deployed_with, partial(spline, beyond=beyond), spline)
    return Mistake("spline", partial(spline_function, beyond), wrong, is_hidden=True)


def as_classes(mistake):
    return Mistake(
        mistake.model,
        lambda: classes_of(mistake.function()),
        None,
        mistake.is_hidden,
        mistake.options,
    )


def swapped(rows):
    return numbers(rows).assign(income=rows.age, age=rows.income)


def scaled_by_batch(rows):
    return (numbers(rows) - numbers(rows).mean()) / numbers(rows).std()


def only_in_the_south(rows):
    is_old_southerner = (rows.region == "south") & (rows.age > 75)
    return Scorecard()(rows.assign(age=rows.age.mask(is_old_southerner, 75)))


def refusing_much(rows):
    is_allowed = rows.age.between(21, 70) & rows.usage.between(0, 1) & rows.income.between(0, 200)
    if not (is_allowed & rows.balance.between(0, 5000)).all():
        raise ValueError("out of range")
    return Scorecard(cap=np.inf)(rows)


def terms(rows, longest=60):
    dummies = [(rows.term == term).where(rows.term.isin([12, 36, 60])) for term in (36, longest)]
    return np.column_stack([rows.balance, rows.income, *dummies])


def with_own_cut(cut):
    score = function("plain")
    return lambda rows: score(rows).assign(predicted=classes_of(score, cut)(rows))


def cut_at(cut):
    return FixedThresholdClassifier(LDAClassifier(), threshold=cut, response_method="predict_proba")


def relabelled(mapping, response):
    return pipeline(response=response, loans=LOANS.replace({response: mapping}))


MISTAKES = {
    "cap forgotten": in_scorecard(True, cap=np.inf),
    "cap mistyped": in_scorecard(True, cap=30000),
    "cap off by one": in_scorecard(True, cap=2999),
    "floor forgotten": in_scorecard(True, floor=-np.inf),
    "floor mistyped": in_scorecard(True, floor=0.5),
    "bands closed on the left": in_scorecard(True, closed_right=False),
    "edge of a band rounded": in_scorecard(True, edges=(0.3, 0.7252)),
    "rare level misspelt": in_scorecard(True, MAINLAND, regions=("Islands", "north", "south")),
    "levels in another order": in_scorecard(regions=("north", "south", "islands")),
    "logarithm to base 10": in_scorecard(log=np.log10),
    "log1p for log": in_scorecard(log=np.log1p),
    "cap in one region": in_features("scorecard", only_in_the_south, Scorecard(), True),
    "spline continued as a cubic": in_spline("cubic"),
    "spline held constant": in_spline("constant"),
    "cap that R lacks": in_column("income", lambda x: x.clip(upper=250), is_hidden=True),
    "sign dropped": in_column("balance", abs, is_hidden=True),
    "small integers overflow": in_column("age", lambda x: (x + 128) % 256 - 128, is_hidden=True),
    "missing filled with zero": in_column("income", lambda x: x.fillna(0), is_hidden=True),
    "missing filled with another value": in_column(
        "income", lambda x: x.fillna(42), "filled", is_hidden=True
    ),
    "code for unknown taken as an age": in_features("coded", numbers, is_hidden=True),
    "other units": in_column("income", lambda x: x * 1000),
    "decimals truncated": in_column("income", np.floor),
    "columns swapped": in_features("plain", swapped),
    "inputs in float32": in_features("plain", lambda rows: numbers(rows).astype(np.float32)),
    "scaling left out": in_features("scaled", numbers, scaled),
    "scaled with n for n - 1": in_features("scaled", partial(scaled, ddof=0), scaled),
    "scaled by each batch": in_features("scaled", scaled_by_batch, scaled),
    "numeric level mistyped": in_features(
        "terms", partial(terms, longest=48), terms, True, exog=ROWS[ROWS.term < 60]
    ),
    "missing filled with the mean": Mistake(
        "plain",
        lambda: function("plain", lambda rows: numbers(rows).fillna(numbers(ROWS).mean())),
        lambda: pipeline(numbers, SimpleImputer(), LDAClassifier()),
        is_hidden=True,
    ),
    "priors forgotten": Mistake("even", lambda: function("plain"), pipeline),
    "divisor n": Mistake(
        "plain",
        lambda: function("mle"),
        lambda: pipeline(numbers, LinearDiscriminantAnalysis(solver="lsqr")),
    ),
    "LDA for QDA": Mistake("quadratic", lambda: function("plain"), pipeline),
    "another threshold": Mistake(
        "plain", lambda: with_own_cut(0.2), lambda: pipeline(numbers, cut_at(0.2))
    ),
    "threshold slightly off": Mistake(
        "plain",
        lambda: with_own_cut(0.3333),
        lambda: pipeline(numbers, cut_at(0.3333)),
        is_hidden=True,
        options={"threshold": 1 / 3},
    ),
    "threshold forgotten": Mistake(
        "plain", lambda: classes_of(function("plain")), None, options={"threshold": 0.2}
    ),
    "threshold forgotten beside posteriors": Mistake(
        "plain", lambda: with_own_cut(0.5), None, options={"threshold": 0.2}
    ),
    "missing filled with zero before a floor": in_features(
        "scorecard", lambda rows: Scorecard()(rows.fillna({"income": 0})), Scorecard(), True
    ),
    "cap forgotten by a scorer that refuses much": in_features(
        "scorecard", refusing_much, Scorecard(), True
    ),
    "classes reversed": Mistake(
        "plain",
        lambda: lambda rows: function("plain")(rows)["No"].to_numpy(),
        lambda: relabelled({"No": "Yes", "Yes": "No"}, "default"),
    ),
    "classes in their natural order": Mistake(
        "grades",
        lambda: function("grades", edit=lambda w: w.set_axis(["low", "mid", "high"], axis=1)),
        lambda: relabelled({"high": "low", "low": "mid", "mid": "high"}, "grade"),
    ),
    "other labels": Mistake(
        "plain",
        lambda: lambda rows: (function("plain")(rows)["Yes"] > 0.5).astype(int),
        lambda: pipeline(loans=LOANS.assign(default=(LOANS.default == "Yes").astype(int))),
    ),
    "weights copied from a printout": Mistake(
        "plain", lambda: function("plain", edit=lambda w: w.map(lambda x: float(f"{x:.7g}"))), None
    ),
    "posteriors rounded": Mistake(
        "plain", lambda: lambda rows: function("plain")(rows).round(6), None
    ),
    "posteriors clipped": Mistake(
        "plain", lambda: lambda rows: function("plain")(rows).clip(1e-10, 1), None, is_hidden=True
    ),
    "posteriors in float32": Mistake(
        "plain", lambda: lambda rows: function("plain")(rows).astype(np.float32), None
    ),
    "rows sorted": Mistake(
        "plain", lambda: lambda rows: function("plain")(rows.sort_values("age")).to_numpy(), None
    ),
    "fitted to other rows": Mistake("plain", None, lambda: pipeline(loans=LOANS.iloc[1:])),
    "penalty left on": Mistake(
        "logit", None, lambda: pipeline(numbers, LogisticRegression(solver="newton-cholesky"))
    ),
    "components of unscaled columns": Mistake(
        "components", None, lambda: pipeline(numbers, PCA(2), LDAClassifier())
    ),
    "one component too many": Mistake(
        "components", None, lambda: pipeline(numbers, StandardScaler(), PCA(3), LDAClassifier())
    ),
}
# A scorer that gives only classes shows a mistake only where a decision turns on it.
MISTAKES |= {
    f"{name}, in classes alone": as_classes(MISTAKES[name])
    for name in (
        "cap forgotten",
        "cap off by one",
        "floor mistyped",
        "bands closed on the left",
        "rare level misspelt",
        "missing filled with zero",
        "code for unknown taken as an age",
    )
}
PLANTED = [
    (name, form)
    for name, mistake in MISTAKES.items()
    for form in ("function", "pipeline")
    if getattr(mistake, form)
]
# The cause that must be confirmed. For any other mistake, none may be.
CAUSES = {
    "cap forgotten": "cap",
    "floor forgotten": "cap",
    "cap mistyped": "cap",
    "cap off by one": "cap",
    "floor mistyped": "cap",
    "cap that R lacks": "cap",
    "spline held constant": "cap",
    "missing filled with zero": "missing values",
    "missing filled with zero, in classes alone": "missing values",
    "missing filled with the mean": "missing values",
    "bands closed on the left": "closed side",
    "bands closed on the left, in classes alone": "closed side",
    "other units": "units",
    "columns swapped": "column order",
    "inputs in float32": "float32",
    "posteriors in float32": "float32",
    "posteriors rounded": "rounding",
    "scaling left out": "scaling",
    "priors forgotten": "priors",
    "divisor n": "divisor",
    "another threshold": "threshold",
    "threshold slightly off": "threshold",
    "threshold forgotten": "threshold",
    "threshold forgotten beside posteriors": "threshold",
    "missing filled with zero before a floor": "missing values",
    "cap forgotten by a scorer that refuses much": "cap",
    "classes reversed": "labels",
    "classes in their natural order": "labels",
    "other labels": "labels",
    "scaled by each batch": "company",
    "rows sorted": "company",
}


def audit_of(name, form="function", **options):
    mistake = MISTAKES[name]
    return audit(getattr(mistake, form)(), mistake.model, **mistake.options, **options)


def confirmed(report):
    """The causes that a rerun confirmed, apart from a row that only one side answers."""
    causes = [cause["cause"] for cause in case(report)["causes"] if cause["confirmed"]]
    return [cause for cause in causes if not cause.startswith("no answer")]


@pytest.mark.parametrize(("name", "form"), PLANTED)
def test_a_mistake_fails_and_no_other_is_blamed(name, form):
    report = audit_of(name, form)
    assert report.verdict == "FAIL"
    assert not report
    assert confirmed(report) == ([CAUSES[name]] if name in CAUSES else [])
    failed = {check["quantity"] for check in case(report)["checks"] if check["status"] == "fail"}
    assert (failed == {"generated"}) == MISTAKES[name].is_hidden


@pytest.mark.parametrize(
    ("name", "column", "value"),
    [
        ("cap forgotten", "balance", 4000),
        ("cap that R lacks", "income", 300),
        ("bands closed on the left", "usage", 0.3),
        ("rare level misspelt", "region", "islands"),
        ("code for unknown taken as an age", "age", 999),
        ("missing filled with zero", "income", None),
    ],
)
def test_the_search_shows_the_simplest_row_and_its_column(name, column, value):
    example = case(audit_of(name))["search"]["example"]
    assert example["columns"] == [column]
    row = pd.Series(example["row"], dtype=object)
    assert row[column] == value
    for other in row.index.drop([column, "region"], errors="ignore"):
        assert ROWS[other].quantile(0.4) <= row[other] <= ROWS[other].quantile(0.6)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda posterior: posterior.round(6),
        lambda posterior: posterior.astype(np.float32),
        lambda posterior: posterior.assign(predicted=np.where(posterior.Yes > 0.2, "Yes", "No")),
    ],
)
def test_a_cause_that_explains_only_part_is_not_confirmed(spoil):
    uncapped = MISTAKES["cap forgotten"].function()
    report = audit(lambda rows: spoil(uncapped(rows)), "scorecard")
    assert report.verdict == "FAIL"
    assert confirmed(report) == []


def test_arithmetic_in_float32_is_named_but_not_confirmed():
    def score(rows):
        copied = weights("plain").to_numpy(np.float32)
        return softmax(copied[0] + numbers(rows).to_numpy(np.float32) @ copied[1:], axis=1)

    causes = case(audit(score, "plain"))["causes"]
    assert [(cause["cause"], cause["confirmed"]) for cause in causes] == [("float32", False)]


def test_without_the_search_a_hidden_mistake_passes_and_the_report_says_why():
    report = audit_of("cap forgotten", probe=False)
    assert report.record["headline"].startswith("PASS on the 300 given rows only:")


def test_a_table_of_scores_with_one_wrong_row_fails():
    scores = function("plain")(ROWS)
    scores.iloc[123] += [1e-7, -1e-7]
    assert audit(scores, "plain").verdict == "FAIL"


def test_a_mistake_is_found_where_r_gives_only_classes():
    only_classes = "function(model, newdata) predict(model, newdata)$class"
    report = audit_of("cap forgotten", r_predict=only_classes)
    assert report.verdict == "FAIL"
    assert "balance" in case(report)["search"]["example"]["columns"]
