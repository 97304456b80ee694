"""Random formulas, and data for them.

In a template, each capital in angle brackets is filled with a random piece of that kind: N is a
number, L a truth value and T a term. A template that R spells otherwise is a pair of texts.
"""

import random
import re

import numpy as np
import pandas as pd

_ARITHMETIC = ("+", "-", "*", "/", "%%", "%/%")
_RELATIONS = ("==", "!=", "<", "<=", ">", ">=")
_ANYWHERE = ("abs", "atan", "ceiling", "cos", "floor", "sign", "sin", "tan", "tanh", "trunc")
_POSITIVE = ("log", "log10", "log1p", "log2", "sqrt")
_LIKE_NUMPY = ("abs", "cos", "floor", "sign", "sin", "tanh")

LEAVES = {
    "N": ["a", "b", "p", "k", "tied", "flag"],
    "L": ["flag", "a > 0", "k == 2", "f == 'u'", "b <= 0.5"],
    "K": ["2", "3L", "0.5", "1e1", ".25", "-2", "pi", "TRUE"],
    "X": ["a", "b", "p", "log(p)", "a + b", "a * p"],
    "B": ["TRUE", "FALSE", "T", "F"],
    "D": ["1", "2", "3"],
    "S": ["4", "5", "7"],
    "W": ["'u'", '"v"', "'w'", "'uu'"],
    "C": ["c(-Inf, 0, Inf)", "c(-9, -0.5, 0.3, 9)", "c(1234.5, -1e5, 0.12345, -0.1)", "-9:9 * 2"],
    "R": list(_RELATIONS),
    "O": list(_ARITHMETIC),
    "V": ["a", "b", "p", "f", "g", "rank", "flag", "poly(a, 2)", "log(p)", "factor(k)"],
}
# Few of these have brackets, so that precedence decides what they mean.
BRANCHES = {
    "N": [
        *["<N> <O> <N>", "<N> <O> <K>", "<K> <O> <N>", "(<N>) <O> <N>", "-<N>", "+<N>"] * 3,
        *["<N>^2", "2^-sin(<N>)", "p^0.5^2", "-p^-2", "(<L>)", "(<L>) + (<L>)", "-(<L>)"],
        *[f"{name}(<N>)" for name in _ANYWHERE],
        *[f"{name}(p + abs(<N>))" for name in _POSITIVE],
        *[(f"np.{name}(<N>)", f"{name}(<N>)") for name in _LIKE_NUMPY],
        *["exp(<L>)", "expm1(sin(<N>))", "asin(sin(<N>) / 2)", "acos(cos(<N>) / 2)", "sqrt(<N>)"],
        *["log(p, 2)", "log(base = 10, p)", "log(p, b = p + 1)", "log(x = p, k + 2)"],
        *["round(<N>)", "round(<N>, <D>)", "round(dig = 1, <N>)", "round(<N> * 50, -1)"],
        *["pmin(<N>, <N>, <N>)", "pmax(<N>, <K>, <L>)", "as.numeric(<L>)"],
        *["ifelse(<L>, <N>, <N>)", "ifelse(no = <K>, y = <N>, <L>)", "ifelse(k, <N>, <L>)"],
        "cut(tanh(<N>), <C>, labels = FALSE)",
        ("((<N>) % <K>)", "((<N>) %% <K>)"),
        ("(k // <K>)", "(k %/% <K>)"),
        ("p ** 2", "p^2"),
        ("np.square(<N>)", "((<N>)^2)"),
        ("np.cbrt(p)", "(p^(1/3))"),
        ("np.log(p)", "log(p)"),
        ("np.power(p, <K>)", "(p^(<K>))"),
        ("np.minimum(<N>, <N>)", "pmin(<N>, <N>)"),
        ("np.maximum(<N>, <K>)", "pmax(<N>, <K>)"),
        ("np.clip(<N>, -1, 1)", "pmin(pmax(<N>, -1), 1)"),
        ("np.round(<N>, 1)", "(round((<N>) * 10) / 10)"),
        ("np.where(<L>, <N>, <K>)", "ifelse(<L>, <N>, <K>)"),
    ],
    "L": [
        *["<N> <R> <N>", "<N> <R> <K>", "<L> & <L>", "<L> | <L>", "!<L>", "(<L>) & <L>"] * 2,
        *["k & <L>", "!k", "(<L>) <R> (<L>)", "ifelse(<L>, <L>, <L>)", "flag == 'TRUE'"],
        *["k %in% c(1, 3)", "k %in% 1:2", "k %in% seq(0, 4, by = 2)", "(k %in% c('1', 2))"],
        *["f %in% c(<W>, <W>)", "f <R> <W>", "g == 'B'", "g != f", "k == '2'", "k %% 2 %in% 0"],
        *["rank <R> 'mid'", "rank %in% c('lo', 'hi')", "factor(k) == 1", "flag %in% 1"],
        "ifelse(<L>, f, 'v') == <W>",
        ("(~flag)", "(!flag)"),
    ],
    "T": [
        *["<T> + <T>", "<T>:<T>", "<T> * <T>", "(<T>):<T>", "(<T> + <T>) * <T>"] * 2,
        *[
            "<T> - <T>",
            "<T> / <T>",
            "<T> %in% <T>",
            "(<T> + <T> + <T>)^2",
            "(<T> + <T> + <T>)^3",
            "(<T>) - <V>:<V>",
        ],
    ],
}
LEAVES["T"] = LEAVES["V"]
TRANSFORMS = [
    *["scale(<X>)", "scale(<X>, <B>, <B>)", "scale(<X>, sc = 2, ce = <B>)", "scale(tied, 1)"],
    *["poly(<X>, <D>)", "poly(<X>, deg = <D>, raw = <B>)", "poly(a, p, degree = <D>)"],
    *["poly(a, b, p, degree = 2, raw = <B>)", "poly(tied, 2)"],
    *["bs(<X>, <S>)", "bs(<X>, df = <S>, degree = <D>, int = <B>)", "bs(<X>)"],
    *["bs(a, knots = c(0.5, -0.5))", "bs(a, df = <S>, Boundary.knots = c(-1, 1))"],
    *["ns(<X>, <D>)", "ns(<X>, df = <S>, intercept = <B>)", "ns(b, kn = c(0, 0.4))", "ns(<X>)"],
    "ns(a, <S>, B = c(-1, 1))",
    "ns(p, knots = sqrt(c(1, 2) * c(2, 3)) + log(c(1, 2), 10))",
    ("center(<X>)", "scale(<X>, scale = FALSE)"),
]
TIED_KNOTS = ["bs(tied, df = <S>, degree = <D>)", "ns(tied, <S>)", "ns(-tied, <S>)", "bs(k, 8)"]
FACTORS = [
    *["cut(a, <C>)", "cut(tanh(<N>), <C>, right = <B>, include.lowest = <B>)"],
    *["cut(k, 0:4, inc = TRUE, right = <B>)", "cut(a, <C>, dig.lab = <D>, ordered = <B>)"],
    *["cut(b, c(-9, 0, 9), c('low', 'high'))", "factor(k)", "as.factor(f)", "ordered(k)"],
    *["factor(f, c('w', 'u', 'v'))", "factor(k, levels = 4:0, labels = c('e','d','c','b','a'))"],
    *["factor(f, ordered = <B>)", "relevel(g, ref = 'B')", "ifelse(<L>, 'yes', f)", "factor(<L>)"],
]
KINDS = {
    "number": ["I(0 + <N>)"],
    "logical": ["I(<L>)"],
    "transform": TRANSFORMS,
    "tied knots": TIED_KNOTS,
    "factor": FACTORS,
    "terms": ["<T> + <T>", "<T>"],
}
_PLACE = re.compile(r"<([A-Z])>")


def _filled(template, rng, depth):
    """Our text and R's, with the same random pieces in both."""
    ours, in_r = (template, template) if isinstance(template, str) else template
    for kind in _PLACE.findall(ours):
        goes_on = kind in BRANCHES and depth > 0 and rng.random() < 0.75
        piece = _filled(rng.choice((BRANCHES if goes_on else LEAVES)[kind]), rng, depth - 1)
        ours = ours.replace(f"<{kind}>", piece[0], 1)
        in_r = in_r.replace(f"<{kind}>", piece[1], 1)
    return ours, in_r


def formulas(kind, count, seed=0):
    """Distinct pairs of one formula as we write it and as R does."""
    rng = random.Random(seed)
    templates = KINDS[kind]
    depth = 2 if kind == "terms" else 3
    sides = (_filled(templates[number % len(templates)], rng, depth) for number in range(count))
    return [(f"y ~ {ours}", f"y ~ {in_r}") for ours, in_r in dict.fromkeys(sides)]


def rows(count=60, seed=0, spread=1.0):
    """Numbers of few digits, so that rounding and comparisons meet ties."""
    rng = np.random.default_rng(seed)

    def evenly(values):
        return rng.permutation(np.resize(values, count))

    return pd.DataFrame(
        {
            "y": evenly(["one", "two", "three"]),
            "a": np.round(spread * rng.standard_normal(count), 2),
            "b": np.round(spread * rng.standard_normal(count), 3),
            "p": np.round(spread * rng.gamma(2, size=count) + 0.1, 2),
            "k": evenly(range(5)),
            "tied": evenly([0, 0, 0, 0, 1, 2.5, 3, 4.5, 7, 8]),
            "flag": evenly([True, False]),
            "f": evenly(["u", "v", "w"]),
            "g": pd.Categorical(evenly(["A", "B"])),
            "rank": pd.Categorical(evenly(["lo", "mid", "hi"]), ["lo", "mid", "hi"], True),
        }
    )
