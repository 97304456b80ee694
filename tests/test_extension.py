"""A classifier defined outside the package, as the architecture page says, with no private name."""

import ast
import pickle
from dataclasses import dataclass
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import ldastats
from ldastats import plots
from ldastats.exceptions import InputError, Option, UnavailableError
from ldastats.extend import Classifier, Estimator, Results, Table, register
from tests.support import close, gaussian


@dataclass(frozen=True)
class WindowEstimator(Estimator):
    """Parzen's window: a class's density is about the share of its rows within a radius."""

    radius: float = 1.5
    limits: tuple[float, float] = (-np.inf, np.inf)

    title = "Parzen Window Results"
    uses_prior = True

    def __post_init__(self):
        if not self.radius > 0:
            raise InputError((Option("radius"), " must be positive."))

    def fit(self, training):
        members = np.eye(len(training.classes))[training.codes] * training.weights[:, None]
        return {"points": np.clip(training.x, *self.limits), "members": members}

    def scorer(self, estimate, prior):
        def score(block):
            distances = np.linalg.norm(block[:, None, :] - estimate["points"], axis=2)
            near = (distances < self.radius) @ estimate["members"]
            return np.log(prior * (near + 0.37) / estimate["members"].sum(axis=0))

        return score

    def store(self, estimate):
        return estimate

    def restore(self, fields, training):
        classes, predictors = training.shape
        points = fields.array("points", None, predictors)
        return {"points": points, "members": fields.array("members", len(points), classes)}

    def facts(self, estimate, training):
        return {"Radius": self.radius}

    def tables(self, estimate, training):
        kept = {"points": (estimate["members"] > 0).sum(axis=0)}
        return [Table("Points kept", pd.DataFrame(kept, training.classes))]


class WindowResults(Results):
    @property
    def radius(self):
        return self.fit_record.estimator.radius


class Window(Classifier):
    estimator_type = WindowEstimator

    def fit(self, **options):
        return WindowResults(self, self.run(WindowEstimator(**options)))


register(Window, results=WindowResults)


@dataclass(frozen=True)
class SignEstimator(Estimator):
    """Whole-number scores that are not posteriors: the second class where x1 is positive."""

    columns: int = 2

    has_posteriors = False

    def fit(self, training):
        return None

    def scorer(self, estimate, prior):
        return lambda block: np.eye(2, dtype=int)[(block[:, 0] > 0).astype(int), : self.columns]

    def store(self, estimate):
        return {}

    def restore(self, fields, training):
        return None


class Sign(Classifier):
    estimator_type = SignEstimator

    def fit(self, columns=2):
        return Results(self, self.run(SignEstimator(columns)))


Y, X = gaussian((12, 15, 18), p=2)
DATA = X.assign(y=Y)
NEW = gaussian((4, 4, 4), p=2, seed=1)[1]
PRIOR = {"a": 0.5, "b": 0.3, "c": 0.2}


def by_counting(y, x, new, prior=PRIOR, radius=1.5):
    posteriors = []
    for row in np.asarray(new):
        joint = []
        for label, share in prior.items():
            points = np.asarray(x[y == label])
            near = sum(np.linalg.norm(row - point) < radius for point in points)
            joint.append(share * (near + 0.37) / len(points))
        posteriors.append(np.array(joint) / sum(joint))
    return np.array(posteriors)


def left_out():
    return np.vstack([by_counting(Y.drop(i), X.drop(i), X.loc[[i]]) for i in X.index])


def predicted(posteriors):
    return np.array(list(PRIOR))[posteriors.argmax(axis=1)]


@pytest.fixture
def window():
    return Window.from_formula("y ~ .", DATA, prior=PRIOR).fit()


def test_this_file_uses_no_private_name():
    nodes = list(ast.walk(ast.parse(Path(__file__).read_text("utf-8"))))
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    ours = {module for module in modules if module.startswith("ldastats")}
    assert ours == {"ldastats", "ldastats.exceptions", "ldastats.extend"}
    assert not [node for node in nodes if isinstance(node, ast.Attribute) and node.attr[0] == "_"]


def test_formulas_are_reapplied_to_new_rows():
    def encoded(rows):
        return pd.DataFrame({"first": np.exp(rows["x1"]), "second": rows["x1"] * rows["x2"]})

    res = Window.from_formula("y ~ exp(x1) + x1:x2", DATA, prior=PRIOR).fit(radius=2)
    close(res.predict(NEW), by_counting(Y, encoded(X), encoded(NEW), radius=2))


def test_priors(window):
    shares = Y.value_counts(normalize=True).sort_index().to_dict()
    close(window.predict(NEW), by_counting(Y, X, NEW))
    close(window.predict(NEW, prior=shares), by_counting(Y, X, NEW, shares))
    close(Window(Y, X).fit().predict(NEW), by_counting(Y, X, NEW, shares))


def test_weights_are_repeated_rows():
    weights = 1 + np.arange(len(Y)) % 3
    repeated = X.index.repeat(weights)
    res = Window(Y, X, prior=PRIOR, freq_weights=weights).fit()
    close(res.predict(NEW), by_counting(Y.loc[repeated], X.loc[repeated], NEW))


def test_kfold(window):
    close(window.kfold(len(Y)).posterior, left_out())
    close(window.loo().posterior, left_out())


def test_summary(window):
    summary = window.summary(full=True)
    close(summary.frames["Classes"], [[12, 0.5], [15, 0.3], [18, 0.2]])
    close(summary.frames["Points kept"]["points"], [12, 15, 18])
    close(summary.frames["Training confusion"], pd.crosstab(Y, predicted(by_counting(Y, X, X))))
    for text in (summary.as_text(), summary.as_html(), summary.as_latex(), summary.as_csv()):
        assert "Parzen Window Results" in text
        assert "Radius" in text


def test_compare(window):
    errors = ldastats.compare([window, ldastats.LDA(Y, X).fit()], folds=len(Y))
    expected = [(predicted(each) != Y).mean() for each in (by_counting(Y, X, X), left_out())]
    assert errors.index.tolist() == ["Window", "LDA"]
    close(errors.loc["Window", ["training", "validation"]], expected)


def test_plots(window):
    counts = pd.crosstab(Y, predicted(by_counting(Y, X, X))).to_numpy()
    cells = [text.get_text() for text in plots.confusion(window).axes[0].texts]
    assert [int(cell.split()[0]) for cell in cells] == counts.ravel().tolist()
    assert set(plots.regions(window).axes[0].images[0].get_array().ravel()) == {0, 1, 2}
    for plot in (plots.roc, plots.calibration):
        assert len(plot(window.kfold(5)).axes[0].lines) >= 3
    assert "log-odds" in plots.scores(window).axes[0].get_xlabel()
    plt.close("all")


def test_save_and_load(window, tmp_path):
    window.save(tmp_path / "window.json")
    loaded = ldastats.load(tmp_path / "window.json")
    assert type(loaded) is WindowResults
    assert loaded.radius == 1.5
    assert loaded.fit_record.estimator == WindowEstimator(1.5, (-np.inf, np.inf))
    close(loaded.predict(NEW), by_counting(Y, X, NEW))
    assert loaded.summary().as_text() == window.summary().as_text()


def test_a_pickle_keeps_the_rows(window):
    copy = pickle.loads(pickle.dumps(window))
    close(copy.predict(NEW), by_counting(Y, X, NEW))
    close(copy.kfold(len(Y)).posterior, left_out())
    close(copy.model.fit(radius=1).predict(NEW), by_counting(Y, X, NEW, radius=1))


def test_a_missing_value_gives_a_missing_result_though_the_scorer_would_count_it(window):
    rows = NEW.copy()
    rows.loc[3, "x1"] = np.nan
    expected = by_counting(Y, X, NEW)
    expected[3] = np.nan
    close(window.predict(rows), expected)
    assert window.predict(rows.loc[[3]], "class").isna().all()


def test_a_model_with_no_posteriors_priors_or_registration(tmp_path):
    res = Sign(Y == "a", X).fit()
    expected = (NEW["x1"] > 0).tolist()
    assert res.predict(NEW, "class").tolist() == expected
    assert pickle.loads(pickle.dumps(res)).predict(NEW, "class").tolist() == expected
    close(res.kfold(3).confusion().table, pd.crosstab(Y == "a", X["x1"] > 0))
    with pytest.raises(UnavailableError, match="no posteriors"):
        res.predict(NEW)
    with pytest.raises(InputError, match="no priors"):
        Sign(Y == "a", X, prior="equal")
    with pytest.raises(UnavailableError, match="register"):
        res.save(tmp_path / "sign.json")


def test_scores_of_the_wrong_shape_are_refused():
    with pytest.raises(InputError, match="a column for each class"):
        Sign(Y == "a", X).fit(columns=1).predict(NEW, "class")
