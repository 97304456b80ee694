"""A fitted model and its rule of decision, as the values that an export computes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ldastats._core.rows import Array
from ldastats._core.rules import LinearRule, QuadraticRule, ScoreRule
from ldastats._data.containers import Label
from ldastats.export.predictors import Predictors
from ldastats.export.values import Value, apply, cases, of, together, weighted
from ldastats.fitting.capabilities import need
from ldastats.fitting.procedure import FitRecord
from ldastats.inference.decisions import TIE, Rule

_LARGEST_SCORE = 1e307
_NEGLIGIBLE = 1e-100  # PostgreSQL raises an error where a product rounds to 0
_LEAST_LOG_ODDS = -700


@dataclass(frozen=True)
class Program:
    """`predicted` is a position among the `labels`, and `columns` are the other outputs by name.

    `about` has the lines that say which model it is. `kept` are columns that are only copied.
    """

    predicted: Value
    labels: tuple[Label, ...]
    columns: dict[str, Value]
    inputs: tuple[str, ...]
    kept: tuple[str, ...]
    about: tuple[str, ...]
    defaults: dict[str, float]

    @property
    def results(self) -> list[Value]:
        """Every value that is written out."""
        return [*self.columns.values(), self.predicted]


def program_of(
    record: FitRecord, decision: Rule, kept: Sequence[str], about: Sequence[str], infinity: float
) -> Program:
    """The whole calculation. A target that has no `infinity` gives a large number in its place."""
    design, classes = record.schema.design, record.schema.classes
    rule = need(record.capabilities.rule, "linear or quadratic rule to export")(record.prior)
    predictors = Predictors(design, infinity)
    scores = _scores(rule, predictors, design.names)
    for score, label in zip(scores, classes, strict=True):
        score.named(f"score {label}")
    if record.capabilities.scoring.has_posteriors:
        prefix, outputs = "posterior", _posteriors(scores, classes)
    else:
        prefix, outputs = "score", scores
    is_plain = all(isinstance(label, int | float | str) for label in classes)
    needed = set(design.inputs)
    return Program(
        predicted=_decision(decision, scores, outputs, classes).named("position of the class"),
        labels=classes if is_plain else tuple(map(str, classes)),
        columns={f"{prefix}_{label}": each for label, each in zip(classes, outputs, strict=True)},
        inputs=tuple(
            name for name in dict.fromkeys((*design.layout, *design.inputs)) if name in needed
        ),
        kept=tuple(kept),
        about=tuple(about),
        defaults=design.defaults,
    )


def _round_origin(origin: Array, gains: Array) -> Array:
    """A point near the data that is short to read, and is no training row."""
    places = np.ceil(np.log10(np.where(gains > 0, gains, 1))).astype(int) + 1
    rounded = [round(float(each), int(place)) for each, place in zip(origin, places, strict=True)]
    return np.where(gains > 0, rounded, 0) + 0.0


def _scores(rule: ScoreRule, predictors: Predictors, names: Sequence[str]) -> list[Value]:
    """Each class's score, which is undefined for a row that `predict` gives no answer."""
    count = len(names)
    if isinstance(rule, LinearRule):
        gains, origin, room = np.abs(rule.slopes).max(axis=1), rule.origin, _LARGEST_SCORE
    else:
        gains, origin = np.abs(rule.whiteners).max(axis=(0, 2)), np.median(rule.centres, axis=0)
        room = math.sqrt(_LARGEST_SCORE / count)
    origin = _round_origin(origin, gains)
    limits = 10 ** np.floor(np.log10(room / np.maximum(count * gains, room / _LARGEST_SCORE)))
    values = predictors.values()
    # NaN is below no limit in any target, so these need no guard against it.
    bounds = [
        apply("<=", apply("abs", x), float(f"{limit:.0e}"))
        for x, limit in zip(values, limits, strict=True)
    ]
    usable = cases((together("and", bounds + predictors.checks), 1), otherwise=0).named(
        "can be scored"
    )
    centred = [
        _centred(x, centre).named(f"centred {name}")
        for x, centre, name in zip(values, origin, names, strict=True)
    ]
    if isinstance(rule, LinearRule):
        intercepts = rule.scores(origin[None])[0]
        sums = [
            weighted(intercept, slopes, centred) if np.isfinite(intercept) else of(-_LARGEST_SCORE)
            for intercept, slopes in zip(intercepts, rule.slopes.T, strict=True)
        ]
    else:
        sums = [
            _quadratic(rule, position, origin, centred) for position in range(len(rule.centres))
        ]
    return [cases((apply("=", usable, 1), each)) for each in sums]


def _centred(x: Value, centre: float) -> Value:
    if centre or x.is_tame:
        return Value("centred", (x,), float(centre))
    return Value("flushed", (x,), _NEGLIGIBLE)


def _quadratic(rule: QuadraticRule, position: int, origin: Array, centred: list[Value]) -> Value:
    if not np.isfinite(rule.constants[position]):  # its prior is 0
        return of(-_LARGEST_SCORE)
    whitener = rule.whiteners[position]
    shifts = (origin - rule.centres[position]) @ whitener
    squares = [
        apply("square", weighted(shift, weights, centred))
        for shift, weights in zip(shifts, whitener.T, strict=True)
    ]
    return apply("-", rule.constants[position], apply("half", together("sum", squares)))


def _posteriors(scores: list[Value], classes: Sequence[Label]) -> list[Value]:
    top = together("greatest", scores).named("highest score")
    odds = []
    for score, label in zip(scores, classes, strict=True):
        gap = apply("-", score, top)
        is_negligible = apply("<", apply("-", score, top), _LEAST_LOG_ODDS)
        odds.append(cases((is_negligible, 0), otherwise=apply("exp", gap)).named(f"odds {label}"))
    total = together("sum", odds).named("total odds")
    pairs = zip(odds, classes, strict=True)
    return [apply("share", each, total).named(f"posterior {label}") for each, label in pairs]


def _decision(
    rule: Rule, scores: list[Value], posteriors: list[Value], classes: Sequence[Label]
) -> Value:
    """The position of the first class that is as good as any."""
    if rule.costs is not None:
        regrets = rule.costs - rule.costs.min(axis=1, keepdims=True)
        merits = [
            weighted(0, -column, posteriors).named(f"gain of choosing {label}")
            for label, column in zip(classes, regrets.T / (regrets.max() or 1), strict=True)
        ]
        best = together("greatest", merits).named("best gain")
        enough = (best * (1 + TIE)).named("enough to be chosen")
    else:
        merits = list(scores)
        if rule.threshold is not None:
            position, cut = rule.threshold
            merits[position] = (scores[position] + math.log(1 / cut - 1)).named("with threshold")
        enough = (together("greatest", merits) - TIE).named("enough to be chosen")
    branches = [(apply(">=", merit, enough), float(place)) for place, merit in enumerate(merits)]
    if rule.costs is not None:  # a class that costs nothing has a gain of 0 in any row at all
        branches.insert(0, (apply("missing", posteriors[0]), math.nan))
    if rule.abstain is not None:
        branches.insert(0, (apply("<", together("greatest", posteriors), rule.abstain), math.nan))
    return cases(*branches)
