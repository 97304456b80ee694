"""What each plot draws. How they look is for the eye."""

import io
from dataclasses import dataclass

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.contour import ContourSet

from ldastats import (
    LDA,
    QDA,
    LeastSquaresClassifier,
    MultinomialLogit,
    ShrunkenCentroids,
    extend,
    load,
    plots,
)
from ldastats.exceptions import InputError, Note, UnavailableError
from tests.support import close, gaussian, with_factors


@pytest.fixture(autouse=True)
def ax():
    yield plt.subplots()[1]
    plt.close("all")


@pytest.mark.slow
@pytest.mark.parametrize("name", plots.__all__)
def test_every_plot_takes_axes_and_awkward_labels(name, ax):
    y, x = gaussian((30,) * 11)
    res = (ShrunkenCentroids if name == "markers" else LDA)(
        "_$\\bad{" + y + "$", x.add_suffix("$^$")
    )
    res = res.fit(pca=[2, 3]) if name == "tuning" else res.fit()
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


def test_slopes_are_standardised_by_default_only_if_units_differ():
    y, x = gaussian()
    res = LDA(y, x * [1, 1e3, 1e-3, 5]).fit()
    residuals = (x - x.groupby(y).transform("mean")) * [1, 1e3, 1e-3, 5]
    deviations = np.sqrt((residuals**2).sum() / (len(y) - 3)).to_numpy()[:, None]
    for options, step, scale in ({}, "sd", deviations), ({"standardized": False}, "unit", 1):
        ax = plots.coefficients(res, **options).axes[0]
        assert ax.get_xlabel().endswith(step)
        ends = np.array(ax.collections[0].get_segments())[:, :, 0]
        close(ends, res.conf_int().loc["b"][1:] * scale)
    assert plots.coefficients(LDA(y, x).fit()).axes[0].get_xlabel().endswith("unit")


@pytest.mark.parametrize("draw", [plots.roc, plots.calibration])
@pytest.mark.parametrize(("sizes", "positive"), [((30, 30), False), ((30, 30, 30), "c")])
def test_the_curve_of_a_named_class_is_alone_and_solid(draw, sizes, positive, ax):
    y, x = gaussian(sizes)
    evaluation = LDA(y if positive else y == "b", x).fit().evaluate()
    draw(evaluation, positive=positive, ax=ax)
    _, curve = ax.lines
    assert curve.get_linestyle() == "-"
    assert ax.get_legend().get_texts()[0].get_text().startswith(str(positive))
    if draw is plots.calibration:
        close(curve.get_xydata(), evaluation.calibration(positive)[["posterior", "observed"]])
    else:
        close(np.trapezoid(curve.get_ydata(), curve.get_xdata()), evaluation.class_auc[positive])
    with pytest.raises(InputError, match="nobody"):
        draw(evaluation, positive="nobody")


@pytest.mark.parametrize("draw", [plots.roc, plots.calibration])
def test_a_curve_is_of_the_class_that_is_not_the_baseline(draw, ax):
    res = LDA(*gaussian((30, 30))).fit(baseline="b")
    draw(res, ax=ax)
    assert ax.get_legend().get_texts()[0].get_text().startswith("a")
    assert ax.lines[1].get_linestyle() == "-"


def test_a_model_that_is_not_fitted_is_refused():
    for name in plots.__all__:
        with pytest.raises(InputError, match=r"\.fit\(\)"):
            getattr(plots, name)(LDA(*gaussian()))


def test_a_class_with_a_leading_underscore_is_in_the_legend():
    y, x = gaussian()
    legend = plots.scores(LDA("_" + y, x).fit()).axes[0].get_legend()
    assert [entry.get_text() for entry in legend.get_texts()] == ["_a", "_b", "_c"]


def caption(ax):
    (notes,) = (text for text in ax.texts if text.get_gid() == "notes")
    return notes


def doubted(res, *notes):
    evaluation = res.loo()
    evaluation.notes = tuple(map(Note, notes))
    return evaluation


@pytest.mark.slow
@pytest.mark.parametrize("layout", [None, "constrained"])
@pytest.mark.parametrize("draw", [plots.confusion, plots.roc, plots.calibration])
def test_an_evaluations_notes_are_whole_and_under_its_plot(draw, layout, res):
    note = "This is too optimistic, by $\\bad{ or $5. " * 6
    figure, panels = plt.subplots(1, 2, figsize=(10, 4.5), layout=layout)
    draw(doubted(res, note), ax=panels[1])
    figure.draw_without_rendering()
    box = caption(panels[1]).get_window_extent()
    assert caption(panels[1]).get_text().split() == note.split()
    assert 0 <= box.y0 < box.y1 < panels[1].xaxis.label.get_window_extent().y0
    assert panels[0].bbox.x1 < box.x0 < box.x1 <= figure.bbox.x1


def test_a_table_keeps_its_notes_and_each_model_its_own(res, ax):
    for table in (doubted(res, "Doubt.").confusion(), doubted(res, "Doubt.").confusion().table):
        assert caption(plots.confusion(table).axes[0]).get_text() == "Doubt."
    plots.roc(doubted(res, "One."), label="A", ax=ax)
    plots.roc(res.loo(), label="B", ax=ax)
    plots.roc(doubted(res, "Two."), label="C", ax=ax)
    assert caption(ax).get_text() == "A: One.\nC: Two."


@dataclass(frozen=True)
class NearestMeanEstimator(extend.Estimator):
    def fit(self, training):
        codes = range(len(training.classes))
        return np.array([training.x[training.codes == code].mean(axis=0) for code in codes])

    def scorer(self, estimate, prior):
        return lambda block: -((block[:, None] - estimate) ** 2).sum(axis=2) / 2

    def store(self, estimate):
        return {"means": estimate}

    def restore(self, fields, training):
        return fields.array("means", *training.shape)


class NearestMean(extend.Classifier):
    estimator_type = NearestMeanEstimator

    def fit(self):
        return extend.Results(self, self.run(NearestMeanEstimator()))


def test_a_model_from_outside_the_package_is_plotted(ax):
    y, x = gaussian((30, 30))
    x = x.iloc[:, :2]
    res = NearestMean(y, x).fit()
    plots.regions(res, ax=ax)
    points = next(c for c in ax.collections if isinstance(c, ContourSet)).get_paths()[0].vertices
    first, second = x.groupby(np.asarray(y)).mean().to_numpy()
    close(np.linalg.norm(points - first, axis=1), np.linalg.norm(points - second, axis=1), 1e-6)
    for draw in (plots.confusion, plots.roc, plots.calibration):
        assert draw(res.kfold(3)).axes[0].get_title("left").startswith("3-fold")
    for draw in (plots.biplot, plots.coefficients, plots.qq):
        with pytest.raises(UnavailableError):
            draw(res)


def test_a_saved_logit_has_its_coefficients_drawn(tmp_path):
    y, x = gaussian((40, 40), apart=0.3)
    res = MultinomialLogit(y, x * [1, 10, 100, 1000]).fit()
    res.save(tmp_path / "model.json")
    drawn = [plots.coefficients(each).axes[0] for each in (res, load(tmp_path / "model.json"))]
    close(*(each.dataLim.get_points() for each in drawn))


def test_the_scores_of_a_validation_are_drawn_on_two_axes_at_most():
    with pytest.raises(InputError, match="3 numbers"):
        plots.scores(LDA(*gaussian((20,) * 4)).fit().loo(), axes=(1, 2, 3))
