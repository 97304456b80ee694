"""Correct ports of R models, written in the ways that people write them. Every one must pass."""

import math
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from scipy.stats import multivariate_normal
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from ldastats import LDA, QDA
from ldastats.sklearn import LDAClassifier
from validation.ports import (
    LOANS,
    MAINLAND,
    NUMBERS,
    REGIONS,
    ROWS,
    Scorecard,
    audit,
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
TERMS = [12, 36, 60]
FORMULA = "default ~ balance + income + age"
COSTS = pd.DataFrame([[0, 1], [4, 0]], ["No", "Yes"], ["No", "Yes"])
WITH_GAPS = ROWS.assign(income=ROWS.income.mask(ROWS.index % 7 == 0))
SHUFFLED = ROWS.sample(frac=1, random_state=0)
UNPENALISED = {"alpha": 0} if "alpha" in LogisticRegression().get_params() else {"C": 1e300}
AS_NUMBERS = LOANS.assign(default=(LOANS.default == "Yes").astype(int))


def log_odds_weights(model="plain"):
    return (weights(model)["Yes"] - weights(model)["No"]).to_numpy()


def chance(rows, model="plain"):
    intercept, *slopes = log_odds_weights(model)
    return expit(intercept + numbers(rows).to_numpy() @ slopes)


def row_by_row(rows):
    intercept, *slopes = log_odds_weights()

    def score(row):
        total = intercept + sum(
            slope * row[name] for slope, name in zip(slopes, NUMBERS, strict=True)
        )
        yes = 1 / (1 + math.exp(min(-total, 700)))
        return {"No": 1 - yes, "Yes": yes}

    return pd.DataFrame([score(row) for row in rows.to_dict("records")])


def in_sql(rows):
    query = """SELECT id, 1 / (1 + exp(-(? + ? * balance + ? * income + ? * age))) AS p_Yes
        FROM loans ORDER BY balance"""
    with closing(sqlite3.connect(":memory:")) as database:
        database.create_function("exp", 1, math.exp)
        rows.to_sql("loans", database, index_label="id")
        return pd.read_sql(query, database, "id", params=list(log_odds_weights()))


def as_sas_exports(rows):
    posterior = function("grades")(rows)
    return posterior.add_prefix("P_").assign(_INTO_=posterior.idxmax(axis=1), age=rows.age)


def from_densities(rows):
    logs = [
        math.log(len(group))
        + multivariate_normal(numbers(group).mean(), numbers(group).cov()).logpdf(numbers(rows))
        for _, group in LOANS.groupby("default")
    ]
    return softmax(np.column_stack(logs), axis=1)


def within_range(rows):
    if ((numbers(rows) < numbers(ROWS).min()) | (numbers(rows) > numbers(ROWS).max())).any(
        axis=None
    ):
        raise ValueError("out of range")
    return chance(rows)


def blank_out_of_range(rows):
    return np.where(rows.balance.between(0, 3000), chance(rows), np.nan)


def with_dummies(rows):
    dummies = pd.get_dummies(pd.Categorical(rows.term.where(rows.term.isin(TERMS)), TERMS))
    dummies = dummies.astype(float).where(dummies.any(axis=1))
    return np.column_stack([rows.balance, rows.income, dummies[[36, 60]]])


def by_comparisons(rows):
    """A missing usage or an unseen region fails every comparison, and is scored by accident."""
    bands = [(rows.usage > 0.3) & (rows.usage <= 0.725), rows.usage > 0.725]
    regions = [rows.region == region for region in Scorecard().regions]
    return np.column_stack([Scorecard()(rows)[:, :3], *bands, *regions])


def abstaining(rows):
    posterior = function("grades")(rows).dropna()
    return posterior.idxmax(axis=1).where(posterior.max(axis=1) >= 0.6).reindex(rows.index)


def encoded():
    columns = make_column_transformer(
        (StandardScaler(), ["balance", "income"]), (OneHotEncoder(drop="first"), ["term"])
    )
    return make_pipeline(columns, LDAClassifier()).fit(ROWS, LOANS.default)


def cut_at(cut):
    return FixedThresholdClassifier(LDAClassifier(), threshold=cut, response_method="predict_proba")


def port(model, make, **options):
    return model, make, options


PORTS = {
    "results of a formula": port("plain", lambda: LDA.from_formula(FORMULA, LOANS).fit()),
    "results on their own rows": port(
        "matrix", lambda: LDA(LOANS.default, LOANS[NUMBERS]).fit(), exog=None
    ),
    "results of QDA": port("quadratic", lambda: QDA.from_formula(FORMULA, LOANS).fit()),
    "our estimator": port("plain", lambda: LDAClassifier().fit(ROWS[NUMBERS], LOANS.default)),
    "scikit-learn's estimator": port(
        "mle", lambda: LinearDiscriminantAnalysis(solver="lsqr").fit(ROWS[NUMBERS], LOANS.default)
    ),
    "estimator of arrays": port(
        "matrix",
        lambda: LDAClassifier().fit(ROWS[NUMBERS].to_numpy(), LOANS.default),
        exog=ROWS[NUMBERS].to_numpy(),
    ),
    "grid search": port(
        "plain",
        lambda: GridSearchCV(LDAClassifier(), {"tol": [1e-4]}).fit(ROWS[NUMBERS], LOANS.default),
    ),
    "Pipeline that scales": port(
        "scaled", lambda: pipeline(numbers, StandardScaler(), LDAClassifier())
    ),
    "Pipeline of components": port(
        "components", lambda: pipeline(numbers, StandardScaler(), PCA(2), LDAClassifier())
    ),
    "Pipeline of a scorecard": port("scorecard", lambda: pipeline(Scorecard())),
    "Pipeline of a spline": port("spline", lambda: pipeline(spline)),
    "Pipeline of three classes": port("grades", lambda: pipeline(response="grade")),
    "Pipeline that encodes": port("terms", encoded),
    "Pipeline that fills in as R does": port(
        "filled",
        lambda: pipeline(
            numbers,
            make_column_transformer(
                (SimpleImputer(strategy="constant", fill_value=40), ["income"]),
                remainder="passthrough",
            ),
            LDAClassifier(),
        ),
        exog=WITH_GAPS,
    ),
    "Pipeline of a logit": port(
        "logit",
        lambda: pipeline(
            scaled, LogisticRegression(**UNPENALISED, solver="newton-cholesky", tol=1e-12)
        ),
    ),
    "Pipeline that refuses missing values": port("plain", pipeline, exog=WITH_GAPS),
    "function": port("plain", lambda: function("plain")),
    "function that scales": port("scaled", lambda: function("scaled", scaled)),
    "function of a scorecard": port("scorecard", lambda: function("scorecard", Scorecard())),
    "function of a spline": port("spline", lambda: spline_function("line")),
    "function of a logit": port("logit", lambda: lambda rows: chance(rows, "logit")),
    "function of densities": port("quadratic", lambda: from_densities),
    "function with a code for unknown": port(
        "coded", lambda: function("coded", lambda rows: numbers(rows).replace({"age": {999: 45}}))
    ),
    "function with dummies": port("terms", lambda: function("terms", with_dummies)),
    "function that sorts its rows": port(
        "plain", lambda: lambda rows: function("plain")(rows.sort_values("age")), exog=SHUFFLED
    ),
    "function that drops incomplete rows": port(
        "plain", lambda: lambda rows: function("plain")(rows.dropna(subset=NUMBERS)), exog=WITH_GAPS
    ),
    "function that drops and renumbers": port(
        "plain", lambda: lambda rows: pd.Series(chance(rows.dropna(subset=NUMBERS))), exog=WITH_GAPS
    ),
    "function of comparisons": port(
        "scorecard",
        lambda: function("scorecard", by_comparisons),
        valid={"usage": (0, 1), "region": REGIONS},
    ),
    "rows without the rare level": port(
        "scorecard", lambda: function("scorecard", Scorecard()), exog=MAINLAND
    ),
    "rows of other types": port(
        "scorecard",
        lambda: function("scorecard", Scorecard()),
        exog=ROWS.astype({"region": "category", "age": "int16"}).assign(
            opened=pd.date_range("2020", periods=len(ROWS)), id=[f"L{n}" for n in ROWS.index]
        ),
    ),
    "one row": port("plain", lambda: chance, exog=ROWS.head(1)),
    "NumPy array": port("grades", lambda: lambda rows: function("grades")(rows).to_numpy()),
    "row by row": port("plain", lambda: row_by_row),
    "one column of probabilities": port("plain", lambda: chance),
    "a list of probabilities": port("plain", lambda: lambda rows: chance(rows).tolist()),
    "the first class's probability": port(
        "plain", lambda: lambda rows: function("plain")(rows)["No"]
    ),
    "classes alone": port("plain", lambda: classes_of(function("plain"))),
    "classes alone of a scorecard": port(
        "scorecard", lambda: classes_of(function("scorecard", Scorecard()))
    ),
    "table from SQL": port("plain", lambda: in_sql(ROWS)),
    "table with missing values": port(
        "plain", lambda: function("plain")(WITH_GAPS), exog=WITH_GAPS
    ),
    "table from SAS": port("grades", lambda: as_sas_exports(ROWS)),
    "R gives only classes, and breaks ties at random": port(
        "scorecard",
        lambda: function("scorecard", Scorecard()),
        r_predict="function(model, newdata) predict(model, newdata)$class",
    ),
    "rename": port(
        "plain",
        lambda: lambda rows: chance(rows.rename(columns={"owed": "balance"})),
        exog=ROWS.rename(columns={"balance": "owed"}),
        rename={"owed": "balance"},
    ),
    "labels": port("plain", lambda: pipeline(loans=AS_NUMBERS), labels={0: "No", 1: "Yes"}),
    "labels of truth values": port(
        "plain",
        lambda: lambda rows: chance(rows) > 0.5,
        labels={False: "No", True: "Yes"},
        valid=dict.fromkeys(NUMBERS, (None, None)),
    ),
    "threshold on posteriors": port("plain", lambda: chance, threshold=0.2),
    "threshold of its own": port(
        "plain", lambda: classes_of(function("plain"), 0.2), threshold=0.2
    ),
    "threshold in a Pipeline": port("plain", lambda: pipeline(numbers, cut_at(0.2)), threshold=0.2),
    "costs on posteriors": port("plain", pipeline, costs=COSTS),
    "costs of its own": port("plain", lambda: classes_of(function("plain"), 0.2), costs=COSTS),
    "abstaining on posteriors": port("grades", lambda: function("grades"), abstain=0.6),
    "abstaining of its own": port("grades", lambda: abstaining, abstain=0.6),
    "refuses rows out of range": port(
        "plain",
        lambda: within_range,
        valid={name: (ROWS[name].min(), ROWS[name].max()) for name in NUMBERS},
    ),
    "leaves rows out of range blank": port(
        "plain", lambda: blank_out_of_range, valid={"balance": (0, 3000)}
    ),
}


@pytest.mark.parametrize("name", PORTS)
def test_a_correct_port_passes(name):
    model, make, options = PORTS[name]
    report = audit(make(), model, **options)
    assert report.verdict == "PASS", str(report)
    assert report


def test_rows_whose_probability_is_exactly_1_agree_but_are_not_on_the_models_scale():
    report = audit(chance, "plain", exog=ROWS.head(5).assign(balance=50_000.0))
    assert report.verdict == "INCOMPLETE"
    assert "0 differ" in str(report)
    assert "not on the scale" in str(report)
