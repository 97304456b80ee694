"""The plots of axes: their basis, what they single out, the cutoff and the loadings."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from matplotlib.path import Path

import ldastats
from ldastats import LDA, plots
from ldastats.exceptions import InputError, UnavailableError
from tests.support import close, gaussian, quiet


def drawn(plot, *arguments, **options):
    ax = Figure().subplots()
    plot(*arguments, **options, ax=ax)
    return ax


def offsets(collections):
    return np.vstack([collection.get_offsets() for collection in collections])


def words(ax):
    return [text.get_text() for text in ax.texts if text.get_visible()]


@pytest.fixture(scope="module")
def uneven():
    return LDA(*gaussian((60, 15, 25, 10), 5), prior="equal").fit()


def test_the_canonical_basis_is_that_of_the_tables(uneven):
    ax = drawn(plots.scores, uneven, basis="canonical", axes=(3, 1))
    expected = uneven.predict(which="canonical")[["Can3", "Can1"]]
    close(np.sort(offsets(ax.collections[:4]), axis=0), np.sort(expected, axis=0))
    close(offsets(ax.collections[4:8]), uneven.centroids[["Can3", "Can1"]])
    share = uneven.canonical_correlations.loc["Can1", "proportion"]
    assert ax.get_ylabel() == f"Can1 ({share:.1%} of variance)"
    assert f"{share:.1%}" not in drawn(plots.scores, uneven).get_xlabel()


@pytest.mark.parametrize("arrows", ["coefficients", "loadings"])
def test_arrows_are_in_proportion_to_the_table(uneven, arrows):
    ax = drawn(plots.biplot, uneven, basis="canonical", arrows=arrows)
    table = uneven.structure() if arrows == "loadings" else uneven.standardized_coefficients()
    tips = {text.get_text(): text.xy for text in ax.texts}
    ratios = np.array([tips[name] for name in table.index]) / table.to_numpy()[:, :2]
    close(ratios, np.full(ratios.shape, abs(ratios[0, 0])))


@pytest.mark.parametrize("options", [{}, {"method": "mle"}, {"shrinkage": 0.4}, {"pca": 2}])
@pytest.mark.parametrize(("basis", "which"), [("discriminant", "scores"), ("canonical",) * 2])
def test_the_cutoff_is_where_the_posteriors_tie(options, basis, which):
    res = LDA(*gaussian((20, 35)), prior=[0.85, 0.15]).fit(**options)
    ax = drawn(plots.scores, res, basis=basis)
    (cutoff,) = (line.get_xdata()[0] for line in ax.lines if line.get_gid() == "cutoff")
    line = np.polyfit(res.predict(which="log_odds")["b"], res.predict(which=which).iloc[:, 0], 1)
    close(cutoff, line[1])


def test_canonical_regions_part_where_the_posteriors_tie():
    y, x = gaussian((12, 20, 9), 2)
    res = LDA(y, x, prior=[0.7, 0.1, 0.2]).fit(method="mle")
    ax = drawn(plots.regions, res, basis="canonical")
    contours = [each for each in ax.collections if isinstance(each, ContourSet)]
    points = np.vstack([each.get_paths()[0].vertices for each in contours])
    raw = res.canonical_coefficients.to_numpy()
    posteriors = np.sort(res.predict((points - raw[0]) @ np.linalg.inv(raw[1:])), axis=1)
    gaps = posteriors[:, 2] - posteriors[:, 1]
    assert np.median(gaps) < 1e-9
    assert gaps.max() < 0.02  # within a cell of the point where three classes meet


@pytest.mark.slow
def test_regions_never_hold_the_scores_of_the_whole_grid():
    codes = np.repeat(np.arange(300), 3)
    x = np.random.default_rng(0).normal(size=(900, 2)) + codes[:, None] % [17, 19]
    with quiet():
        res = LDA(codes, x).fit()
    tracemalloc.start()
    drawn(plots.regions, res)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300**2 * 300 * 8 / 3


def test_colours_hulls_and_labels(uneven):
    options = {"colors": {"a": "red"}, "hulls": True, "ellipses": False, "labels": {7: "Seven"}}
    ax = drawn(plots.scores, uneven, **options)
    assert to_hex(ax.collections[0].get_facecolor()[0]) == "#ff0000"
    assert not ax.lines
    scores = uneven.predict(which="scores").to_numpy()[:, :2]
    members = offsets(ax.collections[:1])
    inside = members + 1e-6 * (members.mean(axis=0) - members)
    assert Path(ax.patches[0].get_xy()).contains_points(inside).all()
    assert set(map(tuple, ax.patches[0].get_xy())) <= set(map(tuple, members))
    close(next(text.xy for text in ax.texts if text.get_text() == "Seven"), scores[7])


@pytest.mark.parametrize(
    "options",
    [
        {"colors": ["red"]},
        {"colors": {"nobody": "red"}},
        {"colors": {"a": "reddish"}},
        {"labels": ["one"]},
        {"labels": {"nowhere": "x"}},
        {"basis": "pca"},
        {"axes": (1, 2, 3)},
    ],
)
def test_bad_options_are_refused(uneven, options):
    with pytest.raises(InputError):
        drawn(plots.scores, uneven, **options)


@pytest.mark.parametrize("sizes", [(20, 20), (20, 20, 20)])
def test_an_unknown_case_is_drawn_and_named(sizes):
    y, x = gaussian(sizes)
    res = LDA.from_formula("y ~ .", x.assign(y=y)).fit()
    case = (x.iloc[[0]] + 9).set_axis(["Case 17"])
    expected = res.predict(case, "scores").iloc[0]
    mixed = pd.concat([x.assign(y=y), case])
    for options in (
        {"unlabelled": case},
        {"unlabelled": case.iloc[0]},
        {"exog": case},
        {"exog": mixed},
    ):
        ax = drawn(plots.scores, res, **options)
        (name,) = (text for text in ax.texts if text.get_text() == "Case 17")
        close(name.xy[: len(expected)], expected)
        assert name.get_visible()
        assert ax.get_legend().get_texts()[-1].get_text() == "Unlabelled"
    with pytest.raises(InputError, match="'x2' is missing"):
        drawn(plots.scores, res, unlabelled=case.assign(x2=np.nan))


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"pca": 5}, {"shrinkage": 0.3}])
@pytest.mark.parametrize("pattern", ["{}", "X{}", "nm_{}", "{}.5 nm"])
def test_loadings_of_spectra_are_against_wavelength(options, pattern, tmp_path):
    y, x = gaussian((10, 12, 8), 40)
    x.columns = [pattern.format(number) for number in range(1178, 1098, -2)]
    with quiet():
        res = LDA(y, x).fit(**options)
    res.save(tmp_path / "m.json")
    for fit in (res, ldastats.load(tmp_path / "m.json")):
        line = drawn(plots.loadings, fit, basis="canonical").lines[1]
        close(np.floor(line.get_xdata()), np.arange(1100, 1180, 2))
        close(line.get_ydata(), res.structure()["Can2"][::-1])


def test_other_loadings_are_the_strongest_sorted():
    y, x = gaussian((40, 30, 50), 25)
    res = LDA(y, x, prior="equal").fit()
    scores = res.predict(which="scores")["LD1"]
    residuals = x - x.groupby(y).transform("mean")
    expected = residuals.corrwith(scores - scores.groupby(y).transform("mean"))
    expected = expected.sort_values(key=abs, ascending=False)[:6]
    ax = drawn(plots.loadings, res, axes=1, most=6)
    assert [label.get_text() for label in ax.get_yticklabels()] == list(expected.index)
    close([bar.get_width() for bar in ax.containers[0]], expected)
    assert not drawn(plots.loadings, res, kind="spectrum").containers


def test_a_robust_fit_has_loadings_but_no_canonical_axes():
    res = LDA(*gaussian()).fit(method="t")
    assert len(drawn(plots.loadings, res).containers) == 2
    with pytest.raises(UnavailableError, match="ordinary fit"):
        drawn(plots.scores, res, basis="canonical")
