"""Whatever text a formula is, it ends in a model or an InputError.

Set LDASTATS_FORMULA_SEED to try other texts.
"""

import os
import random
import re

import numpy as np
import pandas as pd
import pytest

from ldastats import LDA
from ldastats._data.formula import known
from ldastats.exceptions import InputError
from tests.data.random_formulas import KINDS, formulas, rows
from tests.support import close, quiet

SEED = int(os.environ.get("LDASTATS_FORMULA_SEED", 0))
DATA = rows(30).assign(day=pd.date_range("2020-01-01", periods=30))
NAMES = sorted(name for name in (*known.FUNCTIONS, *known.SPELLINGS) if name[0].isalpha())
KEYWORDS = sorted(
    {parameter.name for function in known.FUNCTIONS.values() for parameter in function.parameters}
)
VALUES = [
    *DATA.columns,
    *("0", "1", "-1", "2", "3", "1e308", "1e9", "9" * 400, "0.5", "NA", "Inf", "NULL", "TRUE"),
    *("''", "'u'", "'%9999999999d'", "c()", "c(1, 2)", "c('u', 1)", "[]", "[a, b]", "[[1]]"),
    *("1:3", "list(a=1)", "poly(a, 2)", "a > 0", "poly(a, 2) > 0", "Sum", "contr.poly", "9^9^9"),
]
PIECES = [
    *VALUES,
    *NAMES,
    *"+-*/^:~!&|<>=,.()[]{}`'\"\\%@$#; \n\0é\ud800²",
    *("%in%", "%%", "%/%", "**", "//", "==", "<-", "...", "0x", "1e", "1_", "Q('a')"),
]


def mutated(rng):
    texts = [ours for kind in KINDS for ours, _ in formulas(kind, 200, SEED)]
    while True:
        words = re.findall(r"[\w.]+|.", rng.choice(texts))
        for _ in range(rng.randint(1, 2)):
            start = rng.randrange(len(words))
            words[start : start + rng.randint(0, 2)] = rng.choices(PIECES, k=rng.randint(0, 2))
        yield "".join(words)


def misused(rng):
    def call(depth):
        if depth == 0 or rng.random() < 0.3:
            return rng.choice(VALUES)
        if rng.random() < 0.25:
            operator = rng.choice(["+", "-", "*", "%", "^", "==", "<", "&", "%in%", ":", "@"])
            return f"I({call(depth - 1)} {operator} {call(depth - 1)})"
        arguments = [rng.choice([call(depth - 1), *DATA.columns[:3]])]
        for _ in range(rng.choice([0, 0, 1, 1, 2])):
            keyword = f"{rng.choice(KEYWORDS)}=" if rng.random() < 0.15 else ""
            arguments.append(keyword + call(depth - 1))
        return f"{rng.choice(NAMES)}({', '.join(arguments)})"

    while True:
        yield f"y ~ {call(2)}" if rng.random() < 0.8 else f"{call(2)} ~ a"


def jumbled(rng):
    while True:
        yield rng.choice(["", "y ~ "]) + "".join(rng.choices(PIECES, k=rng.randint(0, 6)))


def is_model(formula):
    """Whether it makes a model, which must then give its training rows the same predictors."""
    try:
        model = LDA.from_formula(formula, DATA, context={})
    except InputError:
        return False
    design = model.training.schema.design
    close(design.matrix(design.frame(DATA))[:], model.exog)
    return True


@pytest.mark.parametrize("texts", [mutated, misused, jumbled])
def test_random_text(texts):
    stream = texts(random.Random(SEED))
    failures = []
    models = 0
    for _ in range(500):
        formula = next(stream)
        try:
            with quiet():
                models += is_model(formula)
        except Exception as error:
            failures.append(f"{formula[:150]!r}: {error!r:.200}")
    assert not failures, "\n".join(failures)
    assert models


@pytest.mark.parametrize(
    "right",
    [
        "(" * 5000 + "a" + ")" * 5000,
        "I(" + "-" * 5000 + "a)",
        "I(a" + "^a" * 5000 + ")",
        "I(a" + "*a/a" * 5000 + ")",
        "a" + ".real" * 5000,
        "I(a" + "[0]" * 5000 + ")",
        "'" + "\\" * 50_001,
        "*".join(f"I(a + {number})" for number in range(40)),
        f"({'+'.join(f'I(a + {number})' for number in range(300))})^300",
        "poly(a, 1e9)",
        "poly(a, b, p, degree=900)",
        "bs(a, df=1e9)",
        "cut(a, 1:1e12)",
        "I(f * 1e12)",
        "I(a + [1] * 1e12)",
    ],
    ids=lambda right: right[:20],
)
def test_text_that_asks_for_too_much(right):
    assert not is_model(f"y ~ {right}")


@pytest.mark.parametrize("formula", [None, 3, b"y ~ a", ["y", "a"], np.nan])
def test_what_is_not_text(formula):
    assert not is_model(formula)
