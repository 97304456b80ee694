"""The bootstrap against plain refits on repeated rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from ldastats import LDA, QDA, LeastSquaresClassifier, MultinomialLogit
from ldastats.resampling.bootstrap.drawing import resampler_for
from tests.support import close, gaussian, quiet

RESAMPLES = 39  # the 90% limits are then the second values from each end


def resampled_rows(model, seed=0, resamples=RESAMPLES):
    """The positions of each resample's rows, with repeats, and of the rows that it left out."""
    resampler = resampler_for(model.candidates)
    for number in range(resamples):
        times = resampler.draw(seed, number)[resampler.units.codes].astype(int)
        yield np.repeat(np.arange(len(times)), times), np.flatnonzero(times == 0)


def second_from_each_end(draws):
    return np.sort(draws, axis=0)[[1, -2]].T


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (LDA, {}),
        (LDA, {"shrinkage": "auto"}),
        (LDA, {"pca": 2, "pca_scale": True}),
        (LDA, {"method": "t"}),
        (QDA, {}),
        (MultinomialLogit, {}),
    ],
)
@pytest.mark.parametrize("grouped", [False, True])
def test_it_equals_plain_refits(kind, options, grouped):
    y, x = gaussian((45, 70, 55), 3, apart=0.4)
    model = kind(y, x, groups=np.arange(len(y)) % 34 if grouped else None)
    with quiet():
        res = model.fit(**options)
        boot = res.bootstrap(RESAMPLES, seed=3)
    fixed = {} if kind is MultinomialLogit else {"prior": res.prior}
    params, left_out, areas = [], [], []
    for drawn, others in resampled_rows(model, 3):
        rows = x.iloc[drawn].reset_index(drop=True)
        refit = kind(y.to_numpy()[drawn], rows, **fixed).fit(**options)
        posterior = refit.predict(x.iloc[others])
        left_out.append(posterior)
        areas.append(metrics.roc_auc_score(y[others], posterior, multi_class="ovr"))
        if kind is not QDA:
            params.append(refit.params.to_numpy().T.ravel())
    posterior = pd.concat(left_out)
    actual = y[posterior.index].to_numpy()
    predicted = posterior.idxmax(axis=1).to_numpy()
    weights = (y.value_counts() / pd.Series(actual).value_counts())[actual].to_numpy()
    squares = ((posterior.to_numpy() - pd.get_dummies(actual).to_numpy()) ** 2).sum(axis=1)
    expected = {
        "accuracy": metrics.accuracy_score(actual, predicted, sample_weight=weights),
        "balanced_accuracy": metrics.balanced_accuracy_score(actual, predicted),
        "kappa": metrics.cohen_kappa_score(actual, predicted, sample_weight=weights),
        "auc": np.mean(areas),
        "log_loss": metrics.log_loss(actual, posterior, sample_weight=weights),
        "brier": np.average(squares, weights=weights),
    }
    assert list(boot.measures.index) == list(expected)
    close(boot.measures["corrected"], list(expected.values()), 1e-8)
    if kind is not QDA:
        close(boot.conf_int(0.1), second_from_each_end(params), 1e-8)


@pytest.mark.parametrize("kind", [LDA, QDA, MultinomialLogit, LeastSquaresClassifier])
@pytest.mark.parametrize("sizes", [(30, 50), (30, 50, 40)])
def test_the_apparent_measures_are_the_training_ones(kind, sizes):
    y, x = gaussian(sizes, 2, apart=0.5)
    with quiet():
        res = kind(y, x.round(), freq_weights=np.arange(len(y)) % 3 + 1).fit()
        apparent = res.bootstrap(5).measures["apparent"]
    training = res.evaluate()
    expected = {"accuracy": res.confusion().accuracy, "kappa": res.confusion().kappa}
    expected["auc"] = training.auc
    if kind is not LeastSquaresClassifier:
        expected |= {"log_loss": training.log_loss, "brier": training.brier}
    close(apparent.drop("balanced_accuracy"), list(expected.values()))
