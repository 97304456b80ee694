import copy
import pickle

import numpy as np
import pytest
import sklearn
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from sklearn.utils.fixes import parse_version

from ldastats import LDA, QDA
from ldastats.exceptions import InputError, RankWarning, SeparationWarning
from ldastats.sklearn import LDAClassifier, QDAClassifier
from tests.support import close, gaussian, quiet, textbook

PAIRS = [(LDAClassifier, LDA), (QDAClassifier, QDA)]


@pytest.mark.slow
@pytest.mark.parametrize("estimator", [LDAClassifier(), QDAClassifier()], ids=str)
def test_check_estimator(estimator):
    with quiet():
        results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert len(results) > 50
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    if parse_version(sklearn.__version__).release < (1, 8) and isinstance(estimator, QDAClassifier):
        # These give QDA a singular class beside regular ones. Later releases give it enough rows.
        for name in ("check_dtype_object", "check_n_features_in_after_fitting"):
            assert "is singular" in str(failed.pop(name))
    assert failed == {}


@pytest.mark.parametrize(("estimator", "kind"), PAIRS)
def test_fit_and_partial_fit_equal_the_model(estimator, kind):
    y, x = gaussian()
    weights, order = np.arange(75) % 3 + 1, np.argsort(y.to_numpy())
    expected = kind(y, x, freq_weights=weights, prior="equal").fit().predict()
    close(estimator(prior="equal").fit(x, y, weights).predict_proba(x), expected)
    streamed = estimator(prior="equal")
    for at in np.array_split(order, 9):
        streamed.partial_fit(x.iloc[at], y[at], sample_weight=weights[at])
    close(streamed.predict_proba(x), expected)
    continued = (
        estimator(prior="equal")
        .fit(x[:50], y[:50], weights[:50])
        .partial_fit(x[50:], y[50:], sample_weight=weights[50:])
    )
    close(continued.predict_proba(x), expected)
    assert "x4" in streamed.results_.summary().as_text()
    assert not estimator().partial_fit(x, y, classes=list("abcd")).predict_proba(x)[:, 3].any()


def test_a_pipeline_in_a_search():
    y, x = gaussian((40, 40, 40))
    pipeline = make_pipeline(
        StandardScaler(), LDAClassifier(n_components=1), QDAClassifier()
    ).set_output(transform="pandas")
    grid = {"ldaclassifier__shrinkage": [None, 0.5, "auto"], "qdaclassifier__pooling": [0, 1]}
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(x, y)
    scores = (
        LDA(y, x)
        .fit(shrinkage=search.best_params_["ldaclassifier__shrinkage"])
        .predict(which="scores", dimen=1)
    )
    close(search.best_estimator_[:2].transform(x), scores)


@pytest.mark.parametrize("estimator", [LDAClassifier, QDAClassifier])
@pytest.mark.parametrize("options", [{}, {"shrinkage": 0.3}, {"shrinkage": "auto"}])
def test_a_column_that_alone_separates_the_classes_is_used(estimator, options):
    y, x = gaussian(apart=0)
    leaky = x.assign(leak=1e6 + y.map({"a": 0, "b": 1, "c": 500}))
    with quiet():
        fitted = estimator(**options).fit(leaky, y)
    assert fitted.score(leaky, y) == 1
    with quiet():
        summary = fitted.results_.summary(full=True)
    assert "std err" not in summary.as_text() and "Wilks" not in summary.as_text()
    validated = [each for title, each in summary.frames.items() if title.endswith("confusion")]
    assert [np.trace(each) for each in validated] == [75, 75]


@pytest.mark.parametrize(("estimator", "kind"), PAIRS)
def test_the_other_columns_decide_between_classes_that_share_its_value(estimator, kind):
    y, x = gaussian()
    leaky = x.assign(leak=y == "a")
    with pytest.warns(SeparationWarning, match="'leak' separates.*It decides"):
        posteriors = estimator(method="mle").fit(leaky, y).predict_proba(leaky)
        assert estimator().fit(leaky[["leak"]], y == "a").score(leaky[["leak"]], y == "a") == 1
    expected = kind(y, x).fit(method="mle").predict().to_numpy(copy=True)
    expected *= (y == "a").to_numpy()[:, None] == [True, False, False]
    np.testing.assert_allclose(posteriors, expected / expected.sum(axis=1)[:, None], atol=1e-8)
    with pytest.raises(InputError, match="'leak' separates"):
        estimator(degenerate="raise").fit(leaky, y)


def test_a_search_is_refused_the_options_that_leave_a_class_singular():
    y, x = gaussian((6, 40))
    with pytest.raises(InputError, match=r"class 'a' is singular.*pooling=0\.5"):
        GridSearchCV(QDAClassifier(), {"pooling": [0, 0.5]}, cv=2, error_score="raise").fit(x, y)


def test_wide_qda_is_the_nearest_flat_and_is_not_pooled():
    y, x = gaussian((20, 20, 20), p=30, apart=0.2)
    rows, labels, new = x[:15].to_numpy(), y[:15].to_numpy(), x[15:].to_numpy()
    with pytest.warns(RankWarning, match="nearest flat"):
        fitted = QDAClassifier().fit(rows, labels)
    sd = np.sqrt(np.diag(textbook(labels, rows)[2]))
    distances = []
    for label in fitted.classes_:
        own = rows[labels == label] / sd
        centred, gaps = own - own.mean(axis=0), new / sd - own.mean(axis=0)
        off_the_flat = gaps - gaps @ np.linalg.pinv(centred, 1e-9) @ centred
        distances.append((off_the_flat**2).sum(axis=1) / centred.var(axis=0, ddof=1).mean())
    assert list(fitted.predict(new)) == list(fitted.classes_[np.argmin(distances, axis=0)])


@pytest.mark.parametrize("name", ["const", "Intercept"])
@pytest.mark.parametrize("is_constant", [True, False])
def test_a_column_named_as_an_intercept_has_its_coefficient(name, is_constant):
    y, x = gaussian()
    x = x.assign(x2=1.0) if is_constant else x
    named = x.rename(columns={"x2": name, "x3": f"{name}_"})
    with quiet():
        expected = LDAClassifier().fit(x, y).coef_
        close(LDAClassifier().fit(named, y).coef_, expected)
        close(LDAClassifier().partial_fit(named, y).coef_, expected)
    assert expected.shape == (3, 4)


def test_a_column_of_ones_in_an_array_has_its_coefficient():
    y, x = gaussian()
    with quiet():
        assert LDAClassifier().fit(np.column_stack([np.ones(75), x]), y).coef_.shape == (3, 5)


@pytest.mark.parametrize("labels", [["a", "A", " a"], ["", "b", "c"], list(range(25))])
def test_any_labels_fit_in_sorted_order(labels):
    codes = np.arange(100) % len(labels)
    codes[codes == 24] = [24, 0, 0, 0][: np.sum(codes == 24)]
    y, x = np.array(labels)[codes], gaussian((50, 50))[1]
    streamed = LDAClassifier()
    with quiet():
        fitted = LDAClassifier().fit(x, y)
        for at in np.array_split(np.argsort(y)[::-1], 3):
            streamed.partial_fit(x.iloc[at], y[at])
        close(streamed.coef_, fitted.coef_)
    assert list(fitted.results_.classes) == sorted(labels)


@pytest.mark.parametrize("sizes", [(30, 50), (20, 35, 50)])
def test_the_linear_form_is_scikit_learns(sizes):
    y, x = gaussian(sizes)
    # scikit-learn's divisor changed from n - K to n.
    method = "mle" if parse_version(sklearn.__version__).release >= (1, 9) else "moment"
    ours, theirs = LDAClassifier(method=method).fit(x, y), LinearDiscriminantAnalysis().fit(x, y)
    linear = x.to_numpy() @ ours.coef_.T + ours.intercept_
    close(ours.decision_function(x), linear.squeeze())
    close(ours.decision_function(x), theirs.decision_function(x))
    close(ours.explained_variance_ratio_, theirs.explained_variance_ratio_)


def test_bad_parameters_are_refused_at_once():
    y, x = gaussian()
    with pytest.raises(InputError, match="n_components=5"):
        LDAClassifier(n_components=5).fit(x, y)
    with pytest.raises(InputError, match="shrinkage must be"):
        LDAClassifier(shrinkage=2).partial_fit(x, y)


@pytest.mark.parametrize("how", ["fit", "partial_fit"])
@pytest.mark.parametrize("lone", ["class", "dummy"])
def test_a_pickle_that_gives_a_row_away_needs_include_rows(how, lone):
    x, y = np.random.default_rng(0).standard_normal((40, 3)), np.arange(40) % 2
    if lone == "class":
        y[7] = 2
    else:
        x[:, 2] = np.arange(40) == 7
    estimator = getattr(LDAClassifier(), how)(x, y)
    with pytest.raises(InputError, match=r"read back.*set_params\(include_rows=True\)"):
        pickle.dumps(estimator)
    twins = [copy.copy(estimator), copy.deepcopy(estimator)]
    twins.append(pickle.loads(pickle.dumps(estimator.set_params(include_rows=True))))
    for twin in twins:
        close(twin.predict_proba(x), estimator.predict_proba(x))


def test_a_first_part_of_one_row_is_not_pickled():
    estimator = LDAClassifier().partial_fit([[1.5, 2.5]], [0], classes=[0, 1])
    with pytest.raises(InputError, match="read back"):
        pickle.dumps(estimator)


@pytest.mark.parametrize("sizes", [(20, 20), (20, 20, 20)])
def test_coefficients_line_up_with_a_class_that_has_no_rows_yet(sizes):
    y, x = gaussian(sizes)
    fitted = LDAClassifier().partial_fit(x, y, classes=["0", *y.unique()])
    scores = x.to_numpy() @ fitted.coef_.T + fitted.intercept_
    assert np.isneginf(scores[:, 0]).all()
    close(scores[:, 1:], fitted.decision_function(x)[:, 1:])
