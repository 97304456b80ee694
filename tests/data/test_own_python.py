"""The user's own Python within a formula, and formulas of thousands of terms."""

import numpy as np
import pandas as pd
import pytest
from formulaic.transforms import TRANSFORMS, stateful_transform

from ldastats import LDA
from tests.data.random_formulas import rows
from tests.support import close

DATA = rows().assign(
    day=pd.date_range("2020-01-01", periods=60), stay=lambda d: pd.to_timedelta(d["k"] - 1, "D")
)
A, B, K = (DATA[name] for name in "abk")


@stateful_transform
def from_median(x, _state=None):
    return x - _state.setdefault("median", np.median(x))


CONTEXT = {
    "pd": pd,
    "pair": lambda x: np.column_stack([x, x**2]),
    "from_median": from_median,
    "their_scale": TRANSFORMS["scale"],
    "binned": pd.cut,
    "raised": lambda x, power: x**power,
    "limits": (0, 1),
    "shift": -2,
    "half": np.float64(0.5),
    "slopes": np.array([2.0, 3.0]),
    "scores": pd.Series({"u": 1.0, "v": 4.0, "w": 2.0}),
    "start": np.datetime64("2020-02-01", "ns"),
    "hour": np.timedelta64(3600 * 10**9, "ns"),
}


# Each text is also the variable's name.
@pytest.mark.parametrize(
    ("right", "expected"),
    [
        ("a.clip(0, 1)", A.clip(0, 1)),
        ("a.clip(**{'lower': 0})", A.clip(0)),
        ("np.clip(a, *[0, 1])", A.clip(0, 1)),
        ("pd.cut(a, [-9, 0, 9], labels=False)", A > 0),
        ("binned(a, bins=[-9, 0] + [9], labels=False)", A > 0),
        ("raised(a, 3)", A**3),
        ("np.select([a > 1, a > 0], [2, 1], 0)", 1 * (A > 1) + (A > 0)),
        ("from_median(a)", A - A.median()),
        ("their_scale(a)", (A - A.mean()) / A.std()),
        ("f.map(scores)", DATA["f"].map(CONTEXT["scores"])),
        ("I(a * slopes[0])", 2 * A),
        ("I(pair(a) @ slopes)", 2 * A + 3 * A**2),
        ("I(pair(a)[:, 1])", A**2),
        ("day.dt.month", DATA["day"].dt.month),
        ("I((day - start).dt.days)", np.arange(60) - 31),
        ("ifelse(day > start, 1, 0)", np.arange(60) > 31),
        ("I(stay // hour)", 24 * (K - 1)),
        ("I((-2 * abs(stay)).dt.days)", -2 * abs(K - 1)),
        ("I((-stay).dt.days)", 1 - K),
    ],
)
def test_own_python_is_applied_to_any_rows(right, expected):
    model = LDA.from_formula(f"y ~ {right}", DATA, context=CONTEXT)
    assert list(model.training.names) == [right]
    close(model.exog[:, 0], expected)
    res = model.fit()
    for count in (1, 2, 3):  # as many rows as the caller's own arrays have items
        close(res.predict(DATA[5 : 5 + count]), res.predict()[5 : 5 + count])


def test_a_name_shows_the_callers_constants_and_the_levels():
    formula = "y ~ I(shift ** k) + np.clip(a, *limits) + I(b * half) + factor(k / 2)"
    assert list(LDA.from_formula(formula, DATA, context=CONTEXT).training.names) == [
        "I((-2) ** k)",
        "np.clip(a, *[0, 1])",
        f"I(b * {np.float64(0.5)!r})",
        *(f"factor(k / 2)[T.{level}]" for level in (0.5, 1.0, 1.5, 2.0)),
    ]


def test_thousands_of_terms():
    x = pd.DataFrame(np.random.default_rng(0).standard_normal((60, 2000))).add_prefix("v")
    data = x.assign(y=DATA["y"])
    close(LDA.from_formula(f"y ~ {' + '.join(x)}", data).exog, x)
    pairs = zip(x.columns[::2], x.columns[1::2], strict=True)
    alternating = " + ".join(f"{first} - {second}" for first, second in pairs)
    close(LDA.from_formula(f"y ~ {alternating}", data).exog, x.iloc[:, ::2])
    model = LDA.from_formula(f"y ~ I({alternating})", data)
    assert list(model.training.names) == [f"I({alternating})"]
    close(model.exog[:, 0], x @ np.resize([1, -1], 2000))
