"""No text is cut off or collides. The boxes are measured as the figure is drawn."""

import io
import pickle
from functools import cache, partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from ldastats import LDA, plots
from tests.drawn_text import drawn_text, faults

PAIRS = {
    "scores": (plots.scores, partial(plots.scores, axes=1)),
    "planes": (partial(plots.biplot, arrows="loadings"), plots.regions),
    "tables": (plots.coefficients, plots.confusion),
    "curves": (plots.roc, plots.calibration),
    "checks": (plots.loadings, plots.qq),
}


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@cache
def fitted(classes):
    generator = np.random.default_rng(1)
    codes = np.repeat(np.arange(classes), 12)
    x = generator.normal(size=(len(codes), 6)) + generator.normal(size=(classes, 6))[codes]
    x = pd.DataFrame(x * 10.0 ** np.arange(6)).add_prefix("Maximum cranial breadth ")
    return LDA([f"Northern population {code:02}" for code in codes], x).fit()


def words(figure):
    return [text.get_text() for text, _ in drawn_text(figure)]


def test_the_measure_finds_each_kind_of_fault():
    figure = Figure()
    left, _ = figure.subplots(1, 2)
    for x, word in (0.5, "one"), (0.52, "two"), (1.5, "stray"), (-0.4, "outside"):
        left.text(x, 0.5, word)
    assert faults(figure) == [
        "'outside' is cut off",
        "'one' touches 'two'",
        "'stray' lies on another panel",
    ]


@pytest.mark.slow
@pytest.mark.parametrize("classes", [7, 28])
@pytest.mark.parametrize("pair", PAIRS)
def test_a_plot_alone(pair, classes):
    for draw in PAIRS[pair]:
        assert faults(draw(fitted(classes))) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("classes", "layout", "width"),
    [(7, "afterwards", 10), (7, "constrained", 6.5), (28, None, 10), (28, "constrained", 10)],
)
@pytest.mark.parametrize("pair", PAIRS)
def test_two_panels(pair, classes, layout, width):
    figure = Figure((width, 4.5), layout=None if layout == "afterwards" else layout)
    for draw, ax in zip(PAIRS[pair], figure.subplots(1, 2), strict=True):
        draw(fitted(classes), ax=ax)
    if layout == "afterwards":
        figure.tight_layout()
    assert faults(figure) == []
    assert min(ax.bbox.width for ax in figure.axes) > figure.bbox.width / 10


@pytest.mark.slow
@pytest.mark.parametrize(("draw", "times"), [(plots.scores, 2), (plots.confusion, 2)])
def test_all_of_28_classes_are_named_in_full(draw, times):
    shown = words(draw(fitted(28)))
    assert [shown.count(label) for label in fitted(28).classes] == [times] * 28


@pytest.mark.slow
def test_shortened_names_still_differ():
    ax = Figure((3.2, 6), layout="constrained").subplots()
    drawn_text(plots.confusion(fitted(28), ax=ax))
    names = {label.get_text() for label in ax.get_yticklabels()}
    assert len(names) == 28
    assert all("…" in name for name in names)


@pytest.mark.slow
def test_names_that_find_no_room_are_counted():
    ax = Figure((3, 3), layout="constrained").subplots()
    labels = {row: f"Specimen {row}" for row in range(250)}
    figure = plots.scores(fitted(28), labels=labels, ax=ax)
    assert faults(figure) == []
    shown = " ".join(" ".join(words(figure)).split())
    hidden = sum(not text.get_visible() for text in ax.texts)
    assert f"There is no room for {hidden} names." in shown


def test_a_users_own_titles_are_kept():
    figure = plots.scores(fitted(7))
    figure.axes[0].set(title="Panel A", xlabel="Function 1")
    assert faults(figure) == []
    assert {"Panel A", "Function 1"} <= set(words(figure))


@pytest.mark.slow
@pytest.mark.parametrize("layout", [None, "constrained"])
def test_a_figure_can_be_resized_pickled_and_saved(layout):
    figure = plots.scores(fitted(7), ax=Figure(layout=layout).subplots())
    figure = pickle.loads(pickle.dumps(figure))
    for kind in ("svg", "pdf"):
        figure.savefig(io.BytesIO(), format=kind, bbox_inches="tight")
    figure.set_size_inches(4.5, 3.5)
    assert faults(figure) == []
