"""Formulas mean what they mean in R. Expected values are written out from R's definitions."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from formulaic.transforms import cyclic_cubic_spline, natural_cubic_spline

from ldastats import LDA
from ldastats.exceptions import DataWarning, InputError
from tests.data.random_formulas import TIED_KNOTS, TRANSFORMS, formulas, rows
from tests.support import close, quiet

DATA = rows()
A, B, P, K = (DATA[name].to_numpy(float) for name in "abpk")


@pytest.mark.parametrize(
    ("right", "columns"),
    [
        ("pmin(a, b, p)", [np.min([A, B, P], axis=0)]),
        ("pmax(a, b, p)", [np.max([A, B, P], axis=0)]),
        ("log(p, k + 2)", [np.log(P) / np.log(K + 2)]),
        ("I((a > 0) + (b > 0))", [1.0 * (A > 0) + (B > 0)]),
        ("I(-(a > 0))", [-1.0 * (A > 0)]),
        ("exp(a > 0)", [np.where(A > 0, np.e, 1)]),
        ("I((a > 0) * (b > 0))", [(A > 0) & (B > 0)]),
        ("log(p, 2)", [np.log2(P)]),
        ("round(p / 3, digits=1)", [[round(value / 3, 1) for value in P.tolist()]]),
        ("I(k %% 3)", [K % 3]),
        ("a %in% f", [A * (DATA["f"] == level) for level in "uvw"]),
        ("poly(a, b, degree=2, raw=TRUE)", [A, A**2, B, A * B, B**2]),
    ],
)
def test_values_are_those_of_r(right, columns):
    before = DATA.copy()
    model = LDA.from_formula(f"y ~ {right}", DATA)
    close(model.exog, np.column_stack(columns), 1e-14)
    assert not any("[T." in name for name in model.training.names)
    assert DATA.equals(before)


def test_a_comparison_binds_more_tightly_than_and():
    close(LDA.from_formula("y ~ I(a > 0 & b > -1)", DATA).exog[:, 0], (A > 0) & (B > -1))


def test_a_polynomial_of_two_columns_is_the_product_of_their_own():
    a, b = (LDA.from_formula(f"y ~ poly({name}, 2)", DATA).exog.T for name in "ab")
    both = LDA.from_formula("y ~ poly(a, b, degree=2)", DATA).exog
    close(both, np.column_stack([a[0], a[1], b[0], a[0] * b[0], b[1]]))


@pytest.mark.parametrize("text", ["_c0", "a", "`a`", "x ~ y", "a^b", "TRUE", "a.b %in% c"])
def test_text_stays_text(text):
    data = DATA.replace({"f": {"u": text}})
    model = LDA.from_formula(f'y ~ I(f == "{text}")', data)
    assert list(model.training.names) == [f"I(f == {text!r})[T.True]"]
    close(model.exog[:, 0], DATA["f"] == "u")


def test_a_b_spline_extrapolates_and_warns():
    res = LDA.from_formula("y ~ bs(a, df=4)", DATA).fit()
    inside = np.linspace(np.median(A), A.max(), 4)
    cubic = np.polyfit(inside, res.predict({"a": inside}, "scores"), 3)
    with pytest.warns(DataWarning, match="extrapolates for 1 row"):
        scores = res.predict({"a": [A.max(), A.max() + 0.1]}, "scores")
    close(scores, np.vander([A.max(), A.max() + 0.1], 4) @ cubic, 1e-9)


@pytest.mark.parametrize(
    ("name", "whole_basis"), [("cr", natural_cubic_spline), ("cc", cyclic_cubic_spline)]
)
def test_a_cubic_spline_has_full_rank_and_the_span_of_its_whole_basis(name, whole_basis):
    model = LDA.from_formula(f"y ~ {name}(a, df=4)", DATA)
    assert np.isfinite(model.fit().bse).all(axis=None)
    whole = np.column_stack(list(whole_basis(A, df=4, _state={}).values()))
    close(np.column_stack([1 - model.exog.sum(axis=1), model.exog]), whole)


@pytest.mark.parametrize(
    "formula",
    [
        *(ours for ours, _ in formulas("transform", len(TRANSFORMS))),
        *(ours for ours, _ in formulas("tied knots", len(TIED_KNOTS))),
        "y ~ I(scale(a)^2)",
        "y ~ bs(a, df=5)",
        "y ~ standardize(a) + ns(scale(b), 3):center(p)",
        "y ~ cr(a, df=4) + cc(b, df=4, constraints='center')",
        "I(center(a) > 0) ~ poly(b, 2)",
    ],
)
@pytest.mark.parametrize("has_gaps", [False, True])
def test_a_weight_is_a_repeated_row(formula, has_gaps):
    data = DATA.assign(w=np.random.default_rng(0).integers(0, 4, 60) * np.where(A > 0.5, 5, 1))
    if has_gaps:
        data.loc[::7, "k"] = np.nan
        formula += " + k"
    repeated = data.loc[data.index.repeat(data["w"])]
    with quiet():
        weighted = LDA.from_formula(formula, data, freq_weights="w").training
        plain = LDA.from_formula(formula, repeated).training
    copies = weighted.weights.astype(int)
    close(np.repeat(weighted.x, copies, axis=0), plain.x)
    close(np.repeat(weighted.codes, copies), plain.codes)


@pytest.mark.parametrize(
    "right",
    ["f * g", "f:g:a", "(f + g + a)^3", "ns(a, 50):f", "f:g:factor(k)"],
)
def test_a_huge_design_is_refused(right):
    rng = np.random.default_rng(0)
    levels = np.array([f"level {number}" for number in range(200)])
    data = rows(50_000).assign(f=rng.choice(levels, 50_000), g=rng.choice(levels, 50_000))
    with pytest.raises(InputError, match=r"design would have [\d,]+ columns for 50,000 rows"):
        LDA.from_formula(f"y ~ {right}", data)
    if "ns" not in right:
        with pytest.raises(InputError, match=r"design would have [\d,]+ columns for data in parts"):
            LDA.from_formula(f"y ~ {right}", dd.from_pandas(data, 10))


def test_a_row_with_a_missing_input_is_dropped_whatever_the_expression():
    data = DATA.assign(b=DATA["b"].mask(A > 1))
    for right in ("I(a > 1 | b > 0)", "ifelse(a > 1, 0, b)"):
        assert LDA.from_formula(f"y ~ {right}", data).fit().n_dropped == (A > 1).sum()


def test_a_value_outside_the_breaks_is_an_error():
    with pytest.raises(InputError, match="breaks that cover every row"):
        LDA.from_formula("y ~ cut(a, c(-1, 0, 1))", DATA)
    res = LDA.from_formula("y ~ cut(a, c(-9, 0, 9))", DATA).fit()
    with pytest.raises(InputError, match="row 2"):
        res.predict(pd.DataFrame({"a": [1, 10]}))
