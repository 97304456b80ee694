"""The bootstrap against plain refits on repeated rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from ldastats import LDA, QDA, LeastSquaresClassifier, MultinomialLogit
from ldastats.resampling.bootstrap.measures import point_632_plus
from ldastats.resampling.bootstrap.percentiles import Extremes
from ldastats.resampling.bootstrap.running import resampler_for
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


@pytest.mark.slow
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
        close(boot.conf_int(0.1, method="percentile"), second_from_each_end(params), 1e-8)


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


def test_a_predictor_that_is_not_selected_has_coefficient_zero():
    y, x = gaussian((25, 35), 5, seed=4, apart=0.4)
    with quiet():
        model = LDA(y, x).stepwise(enter=0.03, stay=0.03).model
        res = model.fit()
        boot = res.bootstrap(RESAMPLES)
    params, selected = [], []
    for drawn, _ in resampled_rows(model):
        refit = LDA(y.to_numpy()[drawn], x.iloc[drawn].reset_index(drop=True))
        search = refit.stepwise(enter=0.03, stay=0.03)
        coefficients = pd.Series({"const": np.log(35 / 25)})
        if search.selected:
            with quiet():
                coefficients = search.model.fit().params["b"]
        params.append(coefficients.reindex(res.params.index, fill_value=0))
        selected.append(x.columns.isin(search.selected))
    assert not np.any(selected, axis=1).all()  # some resample predicts from the priors
    assert list(boot.selected.index) == list(x.columns)
    close(boot.selected, np.mean(selected, axis=0))
    close(boot.conf_int(0.1, method="percentile"), second_from_each_end(params), 1e-9)
    with quiet():
        assert boot.conf_int().index.equals(res.conf_int().index)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"shrinkage": 0.3}, {"pca": 3}])
@pytest.mark.parametrize("prior", [None, [0.6, 0.3, 0.1]])
def test_axes_are_matched_in_order_and_sign(options, prior):
    generator = np.random.default_rng(1)
    y = np.repeat(["a", "b", "c"], [25, 30, 35])
    # The corners of an equilateral triangle, whose two axes have no definite order.
    corners = np.array([[0, 0, 0, 0], [3, 0, 0, 0], [1.5, 2.6, 0, 0]])
    x = pd.DataFrame(np.repeat(corners, [25, 30, 35], axis=0) + generator.normal(size=(90, 4)))
    model = LDA(y, x.add_prefix("x"), prior=prior)
    res = model.fit(**options)
    boot = res.bootstrap(RESAMPLES)

    def matched(table, axes, reference):
        own = np.corrcoef((x.to_numpy() @ reference.to_numpy()).T, (x.to_numpy() @ axes).T)[:2, 2:]
        order = [0, 1] if np.trace(np.abs(own)) >= np.trace(np.abs(own[:, ::-1])) else [1, 0]
        return (table.to_numpy()[:, order] * np.sign(own[[0, 1], order])).T.ravel(), order[0]

    scalings, loadings, swaps = [], [], 0
    for drawn, _ in resampled_rows(model):
        rows = x.iloc[drawn].reset_index(drop=True).add_prefix("x")
        refit = LDA(y[drawn], rows, prior=prior).fit(**options)
        scaling, is_swapped = matched(refit.scaling, refit.scaling.to_numpy(), res.scaling)
        scalings.append(scaling)
        swaps += is_swapped
        raw = refit.canonical_coefficients.drop("const").to_numpy()
        reference = res.canonical_coefficients.drop("const")
        loadings.append(matched(refit.structure(), raw, reference)[0])
    close(
        boot.conf_int(0.1, which="scaling", method="percentile"),
        second_from_each_end(scalings),
        1e-8,
    )
    close(
        boot.conf_int(0.1, which="structure", method="percentile"),
        second_from_each_end(loadings),
        1e-8,
    )
    assert swaps or prior
    assert (f"differed in {swaps} of 39" in " ".join(boot.summary().notes)) == bool(swaps)


def test_the_632_plus_rule_is_the_published_one():
    y, x = gaussian((20, 35), 12, apart=0.3)
    res = LDA(y, x).fit()
    table = res.bootstrap(50).measures
    posterior = res.predict().to_numpy()
    actual = pd.get_dummies(y).to_numpy()
    # Efron and Tibshirani (1997): the mean loss over every pair of a class and a prediction.
    pairs = {
        "accuracy": np.mean(y.to_numpy()[:, None] == res.predict(which="class").to_numpy()),
        "log_loss": np.mean(-actual.astype(float) @ np.log(posterior).T),
        "brier": np.mean((actual[:, [1]] - posterior[:, 1]) ** 2),
        "auc": 0.5,
    }
    close(table["no information"][list(pairs)], list(pairs.values()))
    apparent, out_of_bag, gamma = (
        table[column] for column in ("apparent", "corrected", "no information")
    )
    relative = (out_of_bag - apparent) / (gamma - apparent)
    assert relative.between(0, 1).all()
    weight = 0.632 / (1 - 0.368 * relative)
    close(table[".632+"], (1 - weight) * apparent + weight * out_of_bag)


def test_the_632_plus_rule_at_its_bounds():
    assert point_632_plus(0.0, 0.6, 0.5) == pytest.approx(0.632 * 0.6 + 0.368 * 0.5)
    assert point_632_plus(0.3, 0.2, 0.5) == pytest.approx(0.368 * 0.3 + 0.632 * 0.2)
    assert point_632_plus(0.5, 0.6, 0.5) == pytest.approx(0.368 * 0.5 + 0.632 * 0.6)


def test_rows_are_drawn_by_class_and_groups_whole():
    y, x = gaussian((12, 30))
    for drawn, _ in resampled_rows(LDA(y, x)):
        assert y[drawn].value_counts().to_dict() == {"a": 12, "b": 30}
    subject = y + (y.groupby(y).cumcount() % 4).astype(str)
    for drawn, others in resampled_rows(LDA(y, x, groups=subject)):
        times = (subject[drawn].value_counts() / subject.value_counts()).dropna()
        assert (times % 1 == 0).all()
        assert times.groupby(times.index.str[0]).sum().tolist() == [4, 4]
        assert set(subject[others]) == set(subject) - set(times.index)


@pytest.mark.slow
def test_frequency_weights_act_as_repeated_rows():
    y, x = gaussian((12, 15), 2, apart=0.5)
    weights = np.arange(27) % 4 * 2 + 1
    copies = np.repeat(np.arange(27), weights)
    weighted = LDA(y, x, freq_weights=weights).fit().bootstrap(600)
    repeated = LDA(y.to_numpy()[copies], x.to_numpy()[copies]).fit().bootstrap(600)
    # They differ by the luck of the draws alone.
    np.testing.assert_allclose(weighted.measures, repeated.measures, atol=0.015)
    width = np.ptp(repeated.conf_int(0.2).to_numpy(), axis=1, keepdims=True)
    gaps = np.abs(weighted.conf_int(0.2).to_numpy() - repeated.conf_int(0.2).to_numpy())
    assert (gaps < 0.15 * width).all()


def test_huge_weights_are_not_repeated_in_memory():
    y, x = gaussian((12, 15), 2, apart=0.5)
    res = LDA(y, x, freq_weights=np.full(27, 10**10)).fit()
    boot = res.bootstrap(RESAMPLES)
    close(boot.measures["corrected"], boot.measures["apparent"], 1e-4)
    close(boot.conf_int(), res.params.to_numpy().repeat(2, axis=1), 1e-3)


@pytest.mark.parametrize("quantities", [3, 2**17])
def test_limits_are_exact_when_only_the_extremes_are_kept(quantities):
    draws = np.random.default_rng(0).normal(size=(99, 3))
    extremes = Extremes(quantities, 99)
    for draw in draws:
        extremes.add(np.resize(draw, quantities))
    extremes.finish()
    for rank in (1, 5, 16):
        lower, upper = extremes.limits(rank)
        close([lower[:3], upper[:3]], np.sort(draws, axis=0)[[rank - 1, -rank]], 0)


@pytest.mark.parametrize("options", [{"pca": [1, 2, 4]}, {"shrinkage": [0.1, 0.5, 0.9]}])
def test_tuning_is_redone_with_the_copies_of_a_row_together(options):
    y, x = gaussian((25, 35), 5, apart=0.4)
    res = LDA(y, x).fit(**options)
    params, chosen = [], set()
    for drawn, _ in resampled_rows(res.model):
        rows = x.iloc[drawn].reset_index(drop=True)
        with quiet():
            refit = LDA(y.to_numpy()[drawn], rows, prior=res.prior, groups=drawn).fit(**options)
        params.append(refit.params["b"])
        chosen.add(refit.tuning["chosen"].idxmax())
    assert len(chosen) > 1
    close(
        res.bootstrap(RESAMPLES).conf_int(0.1, method="percentile"),
        second_from_each_end(params),
        1e-8,
    )
