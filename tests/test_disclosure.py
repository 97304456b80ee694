"""No saved model or pickled estimator gives a training row away."""

import copy
import io
import json
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest

import ldastats
from ldastats import LDA, QDA, LeastSquaresClassifier, MultinomialLogit, Perceptron
from ldastats.cli import main
from ldastats.exceptions import InputError, UnavailableError
from ldastats.sklearn import LDAClassifier, QDAClassifier
from tests.support import close, gaussian, quiet, with_factors

pytestmark = pytest.mark.filterwarnings("ignore::ldastats.exceptions.LDAStatsWarning")

DATA = with_factors()
FIRST = DATA.index == 0
ONE_OF_A = DATA.index == DATA.index[DATA["y"] == "a"][0]
RARE_IN_A = DATA["f"].mask((DATA["y"] == "a") & (DATA["f"] == "u"), "v").mask(ONE_OF_A, "u")
RARE_CELL = DATA["flag"].mask(DATA["f"] == "u", True).mask(FIRST, False)
CELLS = DATA.assign(flag=RARE_CELL, f=DATA["f"].mask(FIRST, "u"))
LEAKS = {
    "class": (LDA, "x1 + x2", DATA.assign(y=DATA["y"].mask(FIRST, "d")), "class 'd'"),
    "level": (LDA, "x1 + f", DATA.assign(f=DATA["f"].mask(FIRST, "z")), "'f'"),
    "reference level": (LDA, "x1 + f", DATA.assign(f=DATA["f"].mask(FIRST, "a")), "'f'"),
    "contrasts": (LDA, "x1 + ordered(f)", DATA.assign(f=DATA["f"].mask(FIRST, "uu")), "ordered"),
    "cell": (LDA, "x1 + f * flag", CELLS, "combination"),
    "spike": (LDA, "x1 + x2", DATA.assign(x2=3 + 2.5 * FIRST), "'x2'"),
    "level in a class": (QDA, "x1 + f", DATA.assign(f=RARE_IN_A), "in some class"),
    "spike in a class": (QDA, "x1 + x2", DATA.assign(x2=1.0 * (RARE_IN_A == "u")), "'x2'"),
    "slopes in a class": (LDA, "x1 * f", DATA.assign(f=RARE_IN_A), "in some class"),
    "two rows": (QDA, "x1", DATA.assign(y=DATA["y"].mask(DATA.index < 2, "d")), "two rows"),
    "logit": (MultinomialLogit, "x1 + f", DATA.assign(f=DATA["f"].mask(FIRST, "a")), "'f'"),
    "least squares": (LeastSquaresClassifier, "x1 + x2", DATA.assign(x2=FIRST), "x2"),
}


def refused(results, path, cause):
    with pytest.raises(InputError, match=f"could be read back.*{cause}.*include_rows=True"):
        results.save(path)
    assert not path.exists()


@pytest.mark.parametrize("case", LEAKS)
@pytest.mark.parametrize("has_rows", [True, False])
def test_a_row_that_can_be_read_back_is_saved_only_on_request(case, has_rows, tmp_path):
    kind, terms, data, cause = LEAKS[case]
    results = kind.from_formula(f"y ~ {terms}", data).fit()
    if not has_rows:
        results.remove_data()
    refused(results, tmp_path / "model.json", cause)
    results.save(tmp_path / "model.json", include_rows=True)
    loaded = ldastats.load(tmp_path / "model.json")
    assert loaded.predict(data, "class").equals(results.predict(data, "class"))


def test_the_row_of_a_rare_level_can_indeed_be_rebuilt():
    data = LEAKS["level"][2]
    results = LDA.from_formula("y ~ x1 + x2 + f", data).fit()
    label = data["y"][0]
    scatter = results.pooled_cov.iloc[-1, :2] * results.df_resid
    close(scatter + results.means.loc[label, ["x1", "x2"]], data.loc[0, ["x1", "x2"]].astype(float))


def test_dummies_weights_and_chunks_do_not_hide_a_lone_row(tmp_path):
    path = tmp_path / "model.json"
    data = LEAKS["reference level"][2]
    dummies = pd.get_dummies(data[["x1", "f"]], drop_first=True, dtype=float)
    refused(LDA(data["y"], dummies).fit(), path, "'f_u', 'f_v', 'f_w'")
    for case in ("class", "reference level", "spike"):
        data = LEAKS[case][2]
        x = data[["x1", "x2", "f"]]
        refused(LDA(data["y"], x, freq_weights=np.full(len(x), 3)).fit(), path, "one row")
        parts = [(data["y"][at : at + 50], x[at : at + 50]) for at in (0, 50, 100)]
        refused(LDA.from_chunks(parts).fit(), path, "one row")


def test_a_perceptron_that_one_row_made_is_refused(tmp_path):
    y, x = gaussian((20, 20), apart=30)
    x -= x.mean()
    results = Perceptron(y, x).fit()
    coefficients = results.params.iloc[:, 0]
    close(coefficients[1:] / coefficients["const"], x.iloc[0])
    refused(results, tmp_path / "model.json", "perceptron")


@pytest.mark.parametrize("kind", [LDA, QDA, MultinomialLogit, LeastSquaresClassifier])
@pytest.mark.parametrize("terms", ["x1 + f + rank + flag", "x1 * f", "ns(size, 3) + x2"])
def test_ordinary_models_save(kind, terms, tmp_path):
    results = kind.from_formula(f"y ~ {terms}", DATA).fit()
    results.save(tmp_path / "model.json")
    ldastats.load(tmp_path / "model.json").save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == (tmp_path / "model.json").read_text()


def test_a_level_that_is_rare_in_one_class_is_hidden_by_pooling(tmp_path):
    LDA.from_formula("y ~ x1 + f", DATA.assign(f=RARE_IN_A)).fit().save(tmp_path / "model.json")


def arrays_in(value):
    if isinstance(value, dict) and "shape" in value:
        yield np.array(value["values"], float).reshape(value["shape"], order=value["order"])
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from arrays_in(item)


def shows_a_row(path, y, x):
    """Whether any stored vector is a row, or is parallel to a row's residual."""
    x = np.asarray(x, float)
    residuals = x - pd.DataFrame(x).groupby(np.asarray(y)).transform("mean").to_numpy()
    targets = np.vstack([x, residuals])
    targets /= np.linalg.norm(targets, axis=1)[:, None]
    for array in arrays_in(json.loads(path.read_text())):
        if array.ndim and array.shape[-1] == x.shape[1]:
            vectors = array.reshape(-1, x.shape[1])
            lengths = np.linalg.norm(vectors, axis=1)
            if (np.abs(targets @ vectors.T) > (1 - 1e-9) * lengths).any():
                return True
    return False


@pytest.mark.parametrize(
    ("kind", "p", "options"),
    [
        (LDA, 6, {}),
        (LDA, 80, {}),
        (LDA, 80, {"shrinkage": 0.3}),
        (LDA, 2000, {"pca": 3}),
        (QDA, 80, {"shrinkage": 0.3}),
    ],
)
def test_constant_columns_leave_no_residuals_in_the_factor(kind, p, options, tmp_path):
    y = np.arange(30) % 2
    x = np.random.default_rng(0).normal(size=(30, p))
    x[:, :3] = [0, 0, 7]
    results = kind(y, x).fit(**options)
    results.save(tmp_path / "model.json")
    assert not shows_a_row(tmp_path / "model.json", y, x)
    loaded = ldastats.load(tmp_path / "model.json")
    assert loaded.predict(x).equals(results.predict(x))
    close(loaded.within_correlations.iloc[3:9, 3:9], results.within_correlations.iloc[3:9, 3:9])


def test_a_provisional_mean_of_one_row_is_not_saved(tmp_path):
    path = tmp_path / "model.json"
    y = np.zeros(5000, int)
    y[1:200:4] = 1  # rows that a thin sample misses
    x = np.random.default_rng(0).normal(size=(5000, 8))
    for results in (
        LDA(y, x).fit(),
        QDA.from_chunks([(y[:2], x[:2]), (y[2:], x[2:])]).fit(),
    ):
        results.save(path)
        assert not shows_a_row(path, y, x)


def test_the_deviations_of_a_class_of_two_rows_are_left_out(tmp_path):
    results = LDA(*gaussian((2, 20, 20))).fit()
    results.save(tmp_path / "model.json")
    loaded = ldastats.load(tmp_path / "model.json")
    with pytest.raises((UnavailableError, AttributeError), match="only two rows"):
        _ = loaded.descriptives
    assert "Class means" in loaded.summary(full=True).as_text()
    assert results.descriptives["sd"].notna().all()


def test_a_note_is_saved_without_its_rows_label(tmp_path):
    y, x = gaussian()
    groups = np.arange(75) % 15
    x.index = y.index = [f"patient-{number}" for number in range(75)]
    x.iloc[0, 0] = 1e9
    for model in (LDA(y, x), QDA(y, x), LDA(y, x, groups=[f"patient-{n}" for n in groups])):
        model.fit().save(tmp_path / "model.json")
        assert "patient" not in (tmp_path / "model.json").read_text()


def test_the_command_line_offers_a_flag_that_works(tmp_path, capsys):
    LEAKS["level"][2][["y", "x1", "f"]].to_csv(tmp_path / "rows.csv", index=False)
    words = ["fit", str(tmp_path / "rows.csv"), "--response", "y", "--save", str(tmp_path / "m")]
    assert main(words) == 2
    assert "add --include-rows." in capsys.readouterr().err
    assert not (tmp_path / "m").exists()
    assert main([*words, "--include-rows"]) == 0
    assert ldastats.load(tmp_path / "m").nobs == len(DATA)


def by_joblib(subject):
    stream = io.BytesIO()
    joblib.dump(subject, stream)
    return stream.getvalue()


@pytest.mark.parametrize("estimator", [LDAClassifier, QDAClassifier])
@pytest.mark.parametrize("options", [{}, {"pca": 2}, {"method": "t"}, {"shrinkage": "auto"}])
def test_a_pickled_estimator_has_statistics_only(estimator, options):
    y, x = gaussian((700, 700, 600))
    fitted = estimator(**options).fit(x, y)
    fitted.results_.summary()
    for stored in (pickle.dumps(fitted), by_joblib(fitted), pickle.dumps(copy.deepcopy(fitted))):
        assert len(stored) < 10_000
        assert not any(value.tobytes() in stored for value in x.to_numpy()[::20].ravel())
    opened = pickle.loads(pickle.dumps(fitted))
    assert np.array_equal(opened.predict_proba(x), fitted.predict_proba(x))
    assert opened.results_.summary().as_text() == fitted.results_.summary().as_text()
    assert len(fitted.results_.predict()) == 2000


@pytest.mark.parametrize("estimator", [LDAClassifier, QDAClassifier])
def test_a_pickled_estimator_goes_on_learning_and_keeps_no_first_row(estimator):
    y, x = gaussian()
    expected = estimator().fit(x, y).predict_proba(x)
    opened = pickle.loads(pickle.dumps(estimator().fit(x[:50], y[:50])))
    close(opened.partial_fit(x[50:], y[50:]).predict_proba(x), expected)
    streamed = estimator().partial_fit(x[:1], y[:1]).partial_fit(x[1:], y[1:])
    close(streamed.predict_proba(x), expected)
    assert not any(value.tobytes() in pickle.dumps(streamed) for value in x.to_numpy().ravel())


@pytest.mark.slow
def test_an_estimator_whose_rows_were_edited_still_pickles():
    y, x = gaussian((300_000, 300_000), p=4)
    rows = x.to_numpy(copy=True)
    fitted = QDAClassifier().fit(rows, (y == "a").to_numpy())
    rows[0] = 9
    with quiet():
        close(
            pickle.loads(pickle.dumps(fitted)).predict_proba(rows[:3]),
            fitted.predict_proba(rows[:3]),
        )
