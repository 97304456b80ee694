"""What each plot draws. How they look is for the eye."""

import io

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.contour import ContourSet

from ldastats import LDA, QDA, LeastSquaresClassifier, plots
from ldastats.exceptions import InputError, UnavailableError
from tests.support import close, gaussian, with_factors


@pytest.fixture(autouse=True)
def ax():
    yield plt.subplots()[1]
    plt.close("all")


@pytest.mark.parametrize("name", plots.__all__)
def test_every_plot_takes_axes_and_awkward_labels(name, ax):
    y, x = gaussian((30,) * 11)
    res = LDA("_$\\bad{" + y + "$", x.add_suffix("$^$")).fit()
    assert getattr(plots, name)(res, ax=ax) is ax.figure
    getattr(plots, name)(res).savefig(io.BytesIO(), dpi=30)


@pytest.mark.parametrize(("kind", "formula"), [(LDA, "y ~ x1 + x2"), (QDA, "y ~ x1 + log(size)")])
def test_the_boundary_is_where_the_classes_tie(kind, formula, ax):
    data = with_factors().query("y != 'c'")
    res = kind.from_formula(formula, data, prior=[0.3, 0.7]).fit()
    plots.regions(res, ax=ax)
    points = next(c for c in ax.collections if isinstance(c, ContourSet)).get_paths()[0].vertices
    close(res.predict(points)["a"], np.full(len(points), 0.5), 2e-3)


def test_scores_are_drawn_and_thinned_without_losing_a_rare_class(res, ax):
    plots.scores(res, ax=ax)
    drawn = np.vstack([c.get_offsets() for c in ax.collections[:3]])
    close(np.sort(drawn, axis=0), np.sort(res.predict(which="scores"), axis=0))
    big = plots.scores(LDA(*gaussian((50_000, 50_000, 9))).fit()).axes[0]
    assert [len(c.get_offsets()) for c in big.collections[:3]] == [1500, 1500, 9]
    assert "3,009 of 100,009" in big.get_title("left")


def test_intervals_and_counts_are_those_of_the_tables(res, ax):
    plots.coefficients(res, classes=["virginica"], ax=ax)
    close(np.array(ax.collections[0].get_segments())[:, :, 0], res.conf_int().loc["virginica"][1:])
    assert [int(text.get_text()) for text in plots.confusion(res.loo()).axes[0].texts] == [
        50,
        0,
        0,
        0,
        48,
        2,
        0,
        1,
        49,
    ]


def test_two_classes_and_other_models():
    y, x = gaussian((30, 30))
    assert "Density" in plots.scores(LDA(y, x).fit()).axes[0].get_ylabel()
    other = LeastSquaresClassifier(y, x).fit()
    assert plots.regions(other, predictors=["x1", "x3"]).axes[0].get_ylabel() == "x3"
    for draw in (
        plots.scores,
        plots.biplot,
        plots.regions,
        plots.calibration,
        plots.coefficients,
        plots.qq,
    ):
        with pytest.raises(UnavailableError):
            draw(other)


def test_curves_of_several_models_share_axes(ax):
    y, x = gaussian((30, 30))
    fits = {"LDA": LDA(y, x).fit(), "QDA": QDA(y, x).fit()}
    for name, fit in fits.items():
        plots.roc(fit, label=name, ax=ax)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [
        f"{name}: b (AUC {fit.evaluate().auc:.3f})" for name, fit in fits.items()
    ]


def test_standardised_slopes_do_not_depend_on_units():
    y, x = gaussian()
    drawn = [
        plots.coefficients(LDA(y, rows).fit(), standardized=True).axes[0].collections[0]
        for rows in (x, x * [1, 1e3, 1e-3, 5])
    ]
    close(drawn[0].get_segments(), drawn[1].get_segments())


def test_a_model_that_is_not_fitted_is_refused():
    for name in plots.__all__:
        with pytest.raises(InputError, match=r"\.fit\(\)"):
            getattr(plots, name)(LDA(*gaussian()))


def test_a_class_with_a_leading_underscore_is_in_the_legend():
    y, x = gaussian()
    legend = plots.scores(LDA("_" + y, x).fit()).axes[0].get_legend()
    assert [entry.get_text() for entry in legend.get_texts()] == ["_a", "_b", "_c"]
