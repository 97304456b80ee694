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
from tests.support import close, gaussian, quiet

PAIRS = [(LDAClassifier, LDA), (QDAClassifier, QDA)]


@pytest.mark.parametrize("estimator", [LDAClassifier(), QDAClassifier()], ids=str)
def test_check_estimator(estimator):
    with quiet():
        results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert len(results) > 50
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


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


def test_degenerate_data_warn_or_raise():
    y, x = gaussian((3, 20))
    with pytest.warns(RankWarning, match="This fit used pooling=0.5"):
        close(
            QDAClassifier().fit(x, y).predict_proba(x),
            QDA(y, x).fit(pooling=0.5, shrinkage=0.1).predict(),
        )
    leaky = x.assign(leak=y == "a")
    with (
        pytest.warns(RankWarning),
        pytest.warns(SeparationWarning, match="'leak' separates.*left out"),
    ):
        close(LDAClassifier().fit(leaky, y).predict_proba(leaky), LDA(y, x).fit().predict())
    for estimator, data in ((QDAClassifier, x), (LDAClassifier, leaky)):
        with pytest.raises(InputError):
            estimator(degenerate="raise").fit(data, y)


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
