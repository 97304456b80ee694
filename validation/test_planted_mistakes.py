"""Mistakes that people make in porting a model from R. Every one must fail its audit."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
import pytest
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


def terms(rows, longest=60):
    return np.column_stack([rows.balance, rows.income, rows.term == 36, rows.term == longest])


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
    "scaled by each batch": in_features("scaled", scaled_by_batch, scaled, True),
    "numeric level mistyped": in_features("terms", partial(terms, longest=48), terms),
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
    "missing filled with another value": "missing values",
    "missing filled with the mean": "missing values",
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
    "classes reversed": "labels",
    "classes in their natural order": "labels",
    "other labels": "labels",
}


def audit_of(name, form="function", **options):
    mistake = MISTAKES[name]
    return audit(getattr(mistake, form)(), mistake.model, **mistake.options, **options)


def confirmed(report):
    return [cause["cause"] for cause in case(report)["causes"] if cause["confirmed"]]


@pytest.mark.parametrize(("name", "form"), PLANTED)
def test_a_mistake_fails_and_no_other_is_blamed(name, form):
    report = audit_of(name, form)
    assert report.verdict == "FAIL"
    assert not report
    assert confirmed(report) == ([CAUSES[name]] if name in CAUSES else [])
    failed = {check["quantity"] for check in case(report)["checks"] if check["status"] == "fail"}
    assert (failed == {"generated"}) == MISTAKES[name].is_hidden
