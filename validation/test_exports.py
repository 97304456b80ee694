"""Every export gives what `predict` gives, when it is really run."""

import numpy as np
import pandas as pd
import pytest

from ldastats import LDA, QDA, MultinomialLogit
from tests.support import quiet
from validation.targets import (
    by_predict,
    check_agreement,
    in_database,
    in_python,
    pasted,
    recalculated,
)

pytestmark = pytest.mark.slow

OF_NUMBERS = (
    *("{a}", "log({p})", "log({p}, 3)", "log2({p})", "log10({p})", "log1p({p})", "sqrt({p})"),
    *(
        "exp({a} / 3)",
        "expm1({a} / 4)",
        "abs({a})",
        "sign({a})",
        "I({a}^2)",
        "I({a}^3)",
        "I({p}^-1)",
    ),
    *(
        "I({p}^0.3)",
        "I({p}^1.5)",
        "I({p}^(k / 9))",
        "I({a} / {p})",
        "I({a} * {p} - {b})",
        "I(-{a}^2)",
    ),
    *(
        "round({a}, 1)",
        "round({a})",
        "np.round({a}, 1)",
        "floor({a})",
        "ceiling({a})",
        "trunc({a})",
    ),
    *("I({a} %% 2.5)", "I(k %/% 3)", "I({a} %% -2)", "atan({a})", "tanh({a})", "np.cbrt({a})"),
    *(
        "sin(pmin(abs({a}), 99))",
        "acos(tanh({a}) / 2)",
        "pmax(log({p}), -0.5)",
        "pmin({a}, {b}, 0.5)",
    ),
    *(
        "np.clip({a}, -1, 1)",
        "I(1 / (1 + exp(-{a})))",
        "ifelse({a} > 0, log({a}), 0)",
        "scale({a})",
    ),
    *("poly({a}, 3)", "poly({a}, {p}, degree=2)", "poly({p}, 2, raw=TRUE)", "bs({a}, df=5)"),
    *("bs({p}, degree=1, knots=c(1, 2))", "ns({a}, df=3)", "cr({a}, df=4)", "I(scale({a})^2)"),
    *("cc(pmin(abs({a}), 99), df=3, lower_bound=0, upper_bound=4)", "floor(log10({p}))"),
    *("I(({a} > 0) * {p})", "I(flag * {a})", "ifelse(f == 'b', {a}, {p})", "I(k / 2)"),
)
OF_CATEGORIES = (
    *("f", "C(f, Sum)", "relevel(f, 'c')", "factor(k %% 3)", "code", "flag", "rank", "C(k > 4)"),
    *(
        "cut({a}, c(-Inf, -0.5, 0, Inf))",
        "cut({p}, c(0, 1, 99), right=FALSE)",
        "I({a} > 0 & {b} < 0)",
    ),
    *(
        "I({a} > 1 | flag)",
        "I(!flag)",
        "I(f %in% c('a', \"it's\"))",
        "I(k %in% c(1, 2, 3))",
        "I(f != 'b')",
    ),
    *("ifelse({a} > 0, 'up', 'down')", "ifelse(f == 'a', 'b', f)", "ifelse({b} > 0, f, 'none')"),
    *("I(rank >= 'mid')", "factor(group)"),
)
RULES = (
    {},
    {"abstain": 0.6},
    {"threshold": 0.3},
    {"costs": {("no", "yes"): 4}, "abstain": 0.55},
)
ODD_NUMBERS = (np.nan, 0, -1, 1, 0.5, 0.15, 2, 100, -1e3, 1e6, 1e-200, 1e30)
BEYOND_A_WORKBOOK = (np.inf, -np.inf, 1e200, -1e200, 5e-324)


def table(random, count):
    rank = pd.Categorical.from_codes(random.integers(3, size=count), ["low", "mid", "high"], True)
    columns = {
        "x": random.normal(size=count),
        "z w": random.normal(0.2, 2, count).round(2),
        "p": random.lognormal(size=count),
        "k": random.integers(10, size=count),
        "group": random.choice([10, 20, 35], count),
        "f": random.choice(["a", "b", "c", "it's"], count),
        "code": pd.Categorical(random.choice(["1", "2", "07"], count)),
        "flag": random.random(count) < 0.4,
        "rank": rank,
    }
    return pd.DataFrame(columns)


def new_rows(random, inputs, numbers):
    """Ordinary rows, and then each odd value in each column that the model reads."""
    odd = {"k": (np.nan, -7, 1e6), "group": (np.nan, 11), "flag": (None,), "rank": (None, "top")}
    odd |= {"f": (None, "A", "a ", "new"), "code": (None, "7", "3")}
    changes = [(name, value) for name in inputs for value in odd.get(name, numbers)]
    rows = table(random, 12 + len(changes))
    rows = rows.astype(
        {"k": float, "group": float} | dict.fromkeys(("flag", "rank", "code"), object)
    )
    for number, (name, value) in enumerate(changes, 12):
        rows.loc[number, name] = value
    return rows


def random_case(seed):
    """Between them, the seeds use every term."""
    random = np.random.default_rng(seed)
    terms = [OF_NUMBERS[(2 * seed + each) % len(OF_NUMBERS)] for each in (0, 1)]
    terms += [OF_CATEGORIES[seed % len(OF_CATEGORIES)], random.choice(OF_NUMBERS[:12])]
    columns = [dict(zip("ab", random.permutation(["x", "`z w`"]), strict=True)) for _ in terms]
    first, second, factor, other = (
        each.format(p="p", **names) for each, names in zip(terms, columns, strict=True)
    )
    model = (LDA, QDA, MultinomialLogit)[seed % 3]
    data = table(random, 600)
    rule = RULES[seed % 4]
    signal = data["x"] + np.log(data["p"]) + data["flag"] + random.normal(0, 2, 600)
    labels = ["no", "yes"] if "threshold" in rule or seed % 5 == 0 else ["no", "may be", "yes"]
    data["y"] = pd.qcut(signal, len(labels), labels)
    with quiet():
        fit = model.from_formula(f"y ~ {first} + {second} + {factor} * {other}", data)
        return fit.fit(**{"shrinkage": 0.1} if model is QDA else {}), rule, random


@pytest.mark.parametrize("batch", range(3))
def test_random_formulas(batch, databases, tmp_path):
    workbooks = {}
    for seed in range(batch, 30, 3):
        results, rule, random = random_case(seed)
        design = results.fit_record.schema.design
        rows = new_rows(random, design.inputs, ODD_NUMBERS + BEYOND_A_WORKBOOK)
        expected = by_predict(results, rows, **rule)
        assert expected["predicted"].notna().any()
        check_agreement(in_python(results, rows, tmp_path, **rule), expected, design.formula)
        for dialect, connection in databases.items():
            is_exact = dialect != "postgres" or "%" not in design.formula
            some = is_exact | (rows.select_dtypes(float).abs().max(axis=1) < 1e12)
            found = in_database(results, rows[some], tmp_path, dialect, connection, **rule)
            check_agreement(found, expected[some], f"{dialect}: {design.formula}")
        some &= ~rows.isin(BEYOND_A_WORKBOOK).any(axis=1)
        path = pasted(results, rows[some], tmp_path / f"{seed}.xlsx", **rule)
        workbooks[path] = (expected[some], f"workbook: {design.formula}")
    for found, expected in zip(recalculated(list(workbooks)), workbooks.values(), strict=True):
        check_agreement(found, *expected)
