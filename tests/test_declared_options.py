"""A model from outside the package that declares one option, and what follows for every model."""

import json
import pickle
from dataclasses import dataclass

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import ldastats
from ldastats import LDA, QDA, LeastSquaresClassifier, MultinomialLogit, Perceptron, plots
from ldastats.cli import main
from ldastats.exceptions import InputError, UnavailableError
from ldastats.extend import Classifier, Description, Estimator, LinearRule, option, register
from tests.support import close, gaussian, quiet


@dataclass(frozen=True)
class NearestMeanEstimator(Estimator):
    trim: float = option(
        0.0,
        "the share of each class's values to drop at each end",
        label="amount of trimming",
        candidates=(0.0, 0.1, 0.25),
    )

    title = "Nearest Mean Results"
    uses_prior = True

    def fit(self, training):
        return trimmed_means(training.x, training.codes, self.trim)

    def rule(self, estimate, prior):
        intercepts = np.log(prior) - (estimate**2).sum(axis=1) / 2
        return LinearRule(np.zeros(estimate.shape[1]), intercepts, estimate.T)

    def describe(self, estimate, training):
        return Description("nearest-mean classification", ["Distances were Euclidean."])

    def store(self, estimate):
        return {"means": estimate}

    def restore(self, fields, training):
        return fields.array("means", *training.shape)


class NearestMean(Classifier):
    estimator_type = NearestMeanEstimator


register(NearestMean, name="Trimmed nearest mean", command="nearest-mean")

Y, X = gaussian((14, 16, 18), p=3, apart=1.2)
X.iloc[::9] *= 8  # outliers, which trimming helps with
CODES = pd.factorize(Y, sort=True)[0]
PRIOR = np.bincount(CODES) / len(CODES)


def trimmed_means(x, codes, trim):
    ordered = [np.sort(x[codes == code], axis=0) for code in range(codes.max() + 1)]
    return np.array(
        [
            rows[int(trim * len(rows)) : len(rows) - int(trim * len(rows))].mean(axis=0)
            for rows in ordered
        ]
    )


def posteriors(kept, scored, trim):
    means = trimmed_means(X.to_numpy()[kept], CODES[kept], trim)
    squares = ((X.to_numpy()[scored][:, None] - means) ** 2).sum(axis=2)
    return softmax(np.log(PRIOR) - squares / 2, axis=1)


def test_leave_one_out_is_by_replay():
    rows = np.arange(len(Y))
    expected = np.vstack([posteriors(rows != row, [row], 0.1) for row in rows])
    close(NearestMean(Y, X).fit(trim=0.1).loo().posterior, expected)


def test_tuning_takes_the_least_error_and_is_nested():
    res = NearestMean(Y, X).fit(trim="cv", seed=3)
    fixed = {trim: NearestMean(Y, X).fit(trim=trim).kfold(seed=3) for trim in (0.0, 0.1, 0.25)}
    close(res.tuning["error"], [each.confusion().error for each in fixed.values()])
    assert res.fit_record.estimator.trim == res.tuning["error"].idxmin() > 0
    nested = res.kfold(4, seed=1)
    for fold in range(4):
        is_out = nested.folds.to_numpy() == fold
        inner = NearestMean(Y[~is_out], X[~is_out], prior=PRIOR).fit(trim="cv", seed=3)
        close(
            nested.posterior[is_out], posteriors(~is_out, is_out, inner.fit_record.estimator.trim)
        )


def test_it_is_summarised_written_up_and_saved(tmp_path):
    res = NearestMean(Y, X).fit(trim=[0.1, 0.25])
    assert {"Tuning", "10-fold confusion"} <= set(res.summary().frames)
    res.report(tmp_path / "paper.html")
    paper = (tmp_path / "paper.html").read_text("utf-8")
    assert "Nearest-mean classification was used" in paper and "Distances were Euclidean" in paper
    assert f"the amount of trimming ({res.fit_record.estimator.trim:g}) among 0.1 and 0.25" in paper
    NearestMean(Y, X).fit(trim=0.2).report(tmp_path / "paper.html")
    assert "The amount of trimming was 0.2." in (tmp_path / "paper.html").read_text("utf-8")
    res.save(tmp_path / "model.json")
    for copy in (ldastats.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(res))):
        assert copy.summary().as_text() == res.summary().as_text()
        assert copy.predict(X).equals(res.predict(X))


def test_it_has_a_flag(tmp_path, capsys):
    X.assign(y=Y).to_csv(tmp_path / "d.csv", index=False)
    words = ["fit", str(tmp_path / "d.csv"), "--response", "y", "--model", "nearest-mean"]
    assert main([*words, "--trim", "cv", "--seed", "3", "--format", "json"]) == 0
    tuning = json.loads(capsys.readouterr().out)["tables"]["Tuning"]
    close(
        [row[0] for row in tuning["data"]], NearestMean(Y, X).fit(trim="cv", seed=3).tuning["error"]
    )
    assert main([*words, "--pca", "2"]) == 2
    assert "--pca does not apply" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trimm": 0.1}, "no option 'trimm'"),
        ({"seed": 1}, "only with tuning"),
        ({"trim": []}, "list"),
        ({"trim": "CV"}, "must be a number"),
    ],
)
def test_options_that_cannot_be_meant_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        NearestMean(Y, X).fit(**options)


@pytest.mark.parametrize(
    ("model", "name", "values", "others"),
    [
        (LDA, "method", ["moment", "t"], {}),
        (LDA, "pca_scale", [False, True], {"pca": 1}),
        (QDA, "pooling", [0, 0.5, 1], {}),
    ],
)
def test_any_option_of_a_built_in_model_is_tuned(model, name, values, others, tmp_path):
    res = model(Y, X).fit(**{name: values}, **others)
    errors = [
        model(Y, X).fit(**{name: each}, **others).kfold().confusion().error for each in values
    ]
    close(res.tuning["error"], errors)
    res.save(tmp_path / "model.json")
    assert ldastats.load(tmp_path / "model.json").tuning.equals(res.tuning)
    assert plots.tuning(res).axes[0].get_xlabel()
    plt.close("all")


def fits():
    two = Y != "c"
    with quiet():
        return [
            LDA(Y, X).fit(method="t"),
            LDA(Y, X).fit(shrinkage=0.3),
            QDA(Y, X).fit(pca=2),
            QDA(Y, X).fit(shrinkage=0.3),
            MultinomialLogit(Y, X).fit(),
            LeastSquaresClassifier(Y, X).fit(),
            Perceptron(Y[two].astype(str), X[two]).fit(max_updates=50),
            NearestMean(Y, X).fit(),
        ]


@pytest.mark.parametrize("res", fits(), ids=lambda res: type(res.model).__name__)
def test_every_model_has_its_rule_leave_one_out_and_a_score_plot(res):
    x = X.loc[res.predict(which="class").index]
    scores = res.rule.scores(x.to_numpy())
    assert (res.classes[scores.argmax(axis=1)] == res.predict(which="class")).all()
    if res.fit_record.capabilities.scoring.has_posteriors:
        close(softmax(scores, axis=1), res.predict())
    with quiet():
        assert res.loo().predicted.tolist() == res.kfold(len(x)).predicted.tolist()
    assert plots.scores(res, unlabelled=x[:2]).axes[0].get_xlabel()
    plt.close("all")


def test_the_plot_of_a_two_class_logit_is_of_its_log_odds():
    two = Y != "c"
    res = MultinomialLogit(Y[two].astype(str), X[two].clip(-4, 4)).fit()
    ax = plots.scores(res).axes[0]
    log_odds = res.predict(which="log_odds").iloc[:, -1]
    assert ax.get_xlabel() == "Log-odds of b against a"
    close(
        [line.get_xdata()[0] for line in ax.lines[:3]],
        [*log_odds.groupby(Y[two].astype(str)).mean(), 0],
    )
    with pytest.raises(UnavailableError, match="axes"):
        plots.biplot(res)
    plt.close("all")
