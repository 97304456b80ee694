"""A recording of a saved R model pins any scorer, with neither R nor the user's rows."""

import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import ldastats
from ldastats import LDA, parity
from ldastats.exceptions import InputError
from ldastats.parity.options import AuditOptions
from ldastats.parity.r.session import SESSION
from ldastats.parity.regression import record_r_model
from ldastats.sklearn import LDAClassifier
from validation.rscript import r

pytestmark = pytest.mark.r

FORMULA = "y ~ log(size) + age + site"
INPUTS = ["size", "age", "site"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Private rows, R's models of them, and the same model in Python."""
    folder = tmp_path_factory.mktemp("study")
    random = np.random.default_rng(5)
    is_case = random.random(200) < 0.4
    data = pd.DataFrame(
        {
            "patient": [f"patient-{number}" for number in range(200)],
            "size": np.exp(random.normal(4 + is_case / 2, 0.4)),
            "age": random.integers(20, 70, 200) + 5 * is_case,
            "site": random.choice(["east", "north", "west"], 200),
            "y": np.where(is_case, "Yes", "No"),
        }
    )
    data.to_csv(folder / "d.csv", index=False)
    r(
        f"""d <- read.csv("d.csv", stringsAsFactors = TRUE)
        saveRDS(lda({FORMULA}, d), "lda.rds")
        saveRDS(do.call("lda", list({FORMULA}, data = d[-1])), "data_in_call.rds")
        saveRDS(glm({FORMULA}, binomial, d), "glm.rds")
        saveRDS(lda(as.matrix(d[c("size", "age")]), d$y), "matrix.rds")
        d$y <- d$y == "Yes"
        saveRDS(lda({FORMULA}, d), "logical.rds")""",
        folder,
    )
    results = LDA.from_formula(FORMULA, data).fit()
    return SimpleNamespace(folder=folder, data=data, results=results, model=folder / "lda.rds")


@pytest.fixture(scope="module")
def approved(study):
    path = study.folder / "approved.json"
    assert parity.record(by_hand(study), path, r_model=study.model, exog=study.data)
    return path


@pytest.fixture
def without_r(monkeypatch):
    """Call it, and any later use of R fails the test."""
    return lambda: monkeypatch.setattr(SESSION, "call", lambda *_, **__: pytest.fail("R was used"))


def by_hand(study, cap=np.inf):
    """The textbook's rule, written apart from the package."""

    def predictors(rows):
        size = np.log(np.minimum(rows["size"], cap))
        is_known = rows["site"].isin(["east", "north", "west"])
        sites = [(rows["site"] == site).astype(float).where(is_known) for site in ("north", "west")]
        columns = [size, rows["age"], *sites]
        return np.column_stack(columns).astype(float)

    x, is_case = predictors(study.data), (study.data["y"] == "Yes").to_numpy(int)
    means = np.array([x[is_case == code].mean(axis=0) for code in (0, 1)])
    residuals = x - means[is_case]
    slopes = np.linalg.solve(residuals.T @ residuals / (len(x) - 2), means.T)
    intercepts = np.log(np.bincount(is_case)) - np.diag(means @ slopes) / 2

    def score(rows):
        posterior = softmax(predictors(rows) @ slopes + intercepts, axis=1)
        return pd.DataFrame(posterior, rows.index, ["No", "Yes"])

    return score


def pipeline(study, transform=np.log):
    columns = make_column_transformer(
        (FunctionTransformer(transform), ["size"]),
        ("passthrough", ["age"]),
        (OneHotEncoder(drop="first", sparse_output=False), ["site"]),
    )
    return make_pipeline(columns, LDAClassifier()).fit(study.data[INPUTS], study.data["y"])


def loaded(study):
    study.results.save(study.folder / "model.json")
    return ldastats.load(study.folder / "model.json")


def classes_alone(study):
    return lambda rows: study.results.predict(rows, "class")


PORTS = [by_hand, pipeline, loaded, classes_alone, lambda study: study.results]


@pytest.mark.parametrize("port", PORTS)
@pytest.mark.parametrize("include_rows", [False, True])
def test_any_scorer_matches_its_own_recording(study, port, include_rows, tmp_path, without_r):
    path = tmp_path / "reference.json"
    options = {"r_model": study.model, "exog": study.data, "include_rows": include_rows}
    assert parity.record(port(study), path, **options)
    without_r()
    parity.assert_matches(port(study), path)
    parity.audit(port(study), recording=path).save(tmp_path)
    with pytest.raises(AssertionError, match="size"):
        parity.assert_matches(by_hand(study, cap=2 * study.data["size"].max()), path)


@pytest.mark.parametrize("port", PORTS)
def test_one_recording_serves_every_port(study, approved, port, without_r):
    without_r()
    parity.assert_matches(port(study), approved)


def blank_where(score, is_blank):
    return lambda rows: score(rows).mask(is_blank(rows), axis=0)


def refusing_west(score):
    def refusing(rows):
        if (rows["site"] == "west").any():
            raise ValueError("no such site")
        return score(rows)

    return refusing


MISTAKES = {
    "no logarithm": lambda study: pipeline(study, None),
    "other priors": lambda study: LDA.from_formula(FORMULA, study.data, prior="equal").fit(),
    "another divisor": lambda study: LDA.from_formula(FORMULA, study.data).fit(method="mle"),
    "a term left out": lambda study: LDA.from_formula("y ~ log(size) + age", study.data).fit(),
    "other labels": lambda study: LDA.from_formula(
        FORMULA, study.data.assign(y=study.data["y"].str[0])
    ).fit(),
    "other columns": lambda study: lambda rows: by_hand(study)(rows).set_axis(["a", "b"], axis=1),
    "other classes": lambda study: lambda rows: (by_hand(study)(rows)["Yes"] > 0.5).astype(int),
    "one class": lambda study: lambda rows: pd.Series("No", rows.index),
    "float32": lambda study: lambda rows: by_hand(study)(rows).astype("float32"),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_fails_on_generated_rows_alone(study, approved, mistake, without_r):
    without_r()
    with pytest.raises(AssertionError, match=r"^FAIL"):
        parity.assert_matches(MISTAKES[mistake](study), approved)


@pytest.mark.parametrize("query", ["age > 0", "site == 'west'", "age > 50"])
def test_no_answer_for_ordinary_rows_is_no_pass(study, approved, query):
    with pytest.raises(AssertionError, match=r"^FAIL"):
        parity.assert_matches(blank_where(by_hand(study), lambda rows: rows.eval(query)), approved)


def test_an_error_at_a_known_level_is_shown(study, approved):
    with pytest.raises(AssertionError, match=r"(?s)^FAIL.*no such site"):
        parity.assert_matches(refusing_west(by_hand(study)), approved)


def test_a_scorer_may_refuse_only_rows_that_are_not_valid(study, approved):
    low, high = study.data["age"].min(), study.data["age"].max()
    guarded = blank_where(by_hand(study), lambda rows: ~rows["age"].between(low, high))
    parity.assert_matches(guarded, approved, valid={"age": (low, high)})
    with pytest.raises(AssertionError, match=r"^FAIL"):
        parity.assert_matches(guarded, approved)


@pytest.mark.parametrize("model", ["lda.rds", "data_in_call.rds"])
def test_the_users_rows_stay_out_unless_asked_for(study, model, tmp_path):
    path = tmp_path / "reference.json"
    options = {"r_model": study.folder / model, "exog": study.data}
    parity.record(by_hand(study), path, **options)
    text = path.read_text()
    assert "patient-" not in text
    assert str(study.folder) not in text
    assert not [size for size in study.data["size"] if str(size)[:9] in text]
    parity.record(by_hand(study), path, include_rows=True, **options)
    given = json.loads(path.read_text())["content"]["references"]["model"]["given_rows"]
    assert [row[:3] for row in given] == study.data[INPUTS].to_numpy().tolist()


def test_it_reads_in_a_diff(study, approved, tmp_path):
    path = tmp_path / "again.json"
    parity.record(by_hand(study), path, r_model=study.model, exog=study.data)
    assert path.read_bytes() == approved.read_bytes()
    lines = [line.strip(" ,") for line in path.read_text().splitlines()]
    rows = json.loads(path.read_text())["content"]["references"]["model"]["generated_rows"]
    of_rows = {json.dumps(row) for row in rows}  # one of which tries a very long text
    assert of_rows <= set(lines)
    assert max(map(len, set(lines) - of_rows)) < 200


@pytest.mark.parametrize(
    "rule",
    [
        {"threshold": 0.2},
        {"threshold": {"No": 0.3}},
        {"costs": {("Yes", "No"): 4}},
        {"abstain": 0.7},
    ],
)
def test_the_production_rule_is_kept(study, rule, tmp_path, without_r):
    def deployed(rows):
        return study.results.predict(rows, "class", **rule)

    path = tmp_path / "reference.json"
    assert parity.record(deployed, path, r_model=study.model, exog=study.data, **rule)
    without_r()
    parity.assert_matches(deployed, path)
    parity.assert_matches(study.results, path)
    with pytest.raises(AssertionError, match=r"^FAIL"):
        parity.assert_matches(classes_alone(study), path)
    parity.assert_matches(classes_alone(study), path, threshold=0.5)


def test_names_and_labels_are_kept(study, tmp_path, without_r):
    data = study.data.rename(columns={"size": "mm"}).assign(y=(study.data["y"] == "Yes") * 1)
    results = LDA.from_formula("y ~ log(mm) + age + site", data).fit()
    path = tmp_path / "reference.json"
    options = {"rename": {"mm": "size"}, "labels": {0: "No", 1: "Yes"}, "threshold": {"Yes": 0.2}}
    assert parity.record(results, path, r_model=study.model, **options)
    without_r()
    parity.assert_matches(results, path)
    parity.assert_matches(lambda rows: results.predict(rows, "class", threshold=0.2), path)


def test_a_model_is_recorded_before_it_is_ported(study, tmp_path):
    path = tmp_path / "reference.json"
    options = AuditOptions(exog=study.data, r_model=study.folder / "logical.rds", threshold=0.2)
    record_r_model(path, options)
    results = LDA.from_formula(FORMULA, study.data.assign(y=study.data["y"] == "Yes")).fit()
    parity.assert_matches(results, path)
    parity.assert_matches(lambda rows: results.predict(rows, "class", threshold=0.2), path)


def test_a_logit_keeps_the_limit_of_an_iterative_fit(study, tmp_path):
    logit = ldastats.MultinomialLogit.from_formula(FORMULA, study.data).fit()
    assert parity.record(
        logit, tmp_path / "reference.json", r_model=study.folder / "glm.rds", trusted=True
    )
    parity.assert_matches(logit, tmp_path / "reference.json")
    with pytest.raises(AssertionError, match=r"^FAIL"):
        parity.assert_matches(study.results, tmp_path / "reference.json")


@pytest.mark.parametrize(
    "fit", [lambda x, y: LDAClassifier().fit(x, y), lambda x, y: LDA(y, x).fit()]
)
def test_a_model_of_arrays(study, fit, tmp_path):
    x = study.data[["size", "age"]].to_numpy()
    model = fit(x, study.data["y"].to_numpy())
    path = tmp_path / "reference.json"
    assert parity.record(model, path, r_model=study.folder / "matrix.rds", exog=x)
    parity.assert_matches(model, path)


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data.convert_dtypes(),
        lambda data: data.astype({"site": "category", "age": "uint8"}),
        lambda data: data.assign(seen=pd.date_range("2020-01-01", periods=200), ok=True, no=np.nan),
        lambda data: data.assign(seen=pd.date_range("2020-01-01", periods=200, tz="UTC")),
        lambda data: data.assign(size=data["size"].mask(data.index < 3)),
        lambda data: data.set_index("patient"),
    ],
)
def test_columns_of_any_type(study, change, tmp_path):
    path = tmp_path / "reference.json"
    score = study.results.predict
    rows = change(study.data)
    assert parity.record(score, path, r_model=study.model, exog=rows, include_rows=True)
    parity.assert_matches(score, path)


def test_a_table_of_scores_needs_the_rows(study, approved, tmp_path):
    path = tmp_path / "reference.json"
    scores = by_hand(study)(study.data)
    with pytest.raises(InputError, match="include_rows=True"):
        parity.record(scores, path, r_model=study.model, exog=study.data)
    assert not path.exists()
    with pytest.raises(InputError, match="include_rows=True"):
        parity.assert_matches(scores, approved)
    assert parity.record(scores, path, r_model=study.model, exog=study.data, include_rows=True)
    parity.assert_matches(scores, path)
    with pytest.raises(AssertionError, match=r"^FAIL"):
        parity.assert_matches(scores.round(4), path)


def test_the_file_holds_rs_answers_whatever_was_recorded(study, tmp_path):
    path = tmp_path / "reference.json"
    wrong = pipeline(study, None)
    assert parity.record(wrong, path, r_model=study.model, exog=study.data).verdict == "FAIL"
    parity.assert_matches(by_hand(study), path)


@pytest.mark.parametrize("model", [LDA, ldastats.QDA, ldastats.MultinomialLogit])
def test_a_loaded_model_matches_the_recording_of_its_refit(study, model, tmp_path, without_r):
    results = model.from_formula(FORMULA, study.data).fit()
    results.save(tmp_path / "model.json")
    reloaded = ldastats.load(tmp_path / "model.json")
    assert parity.record(results, tmp_path / "fitted.json")
    assert parity.record(reloaded, tmp_path / "loaded.json", exog=study.data)
    without_r()
    for name in ("fitted.json", "loaded.json"):
        parity.assert_matches(results, tmp_path / name)
        parity.assert_matches(reloaded, tmp_path / name, exog=study.data)
        parity.assert_matches(
            reloaded, tmp_path / name, endog=study.data["y"], exog=study.data[INPUTS]
        )
    with pytest.raises(AssertionError, match="data have changed"):
        parity.assert_matches(reloaded, tmp_path / name, exog=study.data.assign(age=1))
