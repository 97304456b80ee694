"""The stored record of the rows that `partial_fit` has seen, whose predictors are all numbers."""

from collections.abc import Sequence
from typing import get_args

from ldastats._core.moments import Moments
from ldastats._data.chunks import Statistics, Tally
from ldastats._data.formula import Plan, Variable
from ldastats._data.intake import Attrition, WeightKind
from ldastats._data.levels import Levels
from ldastats._io.records.fields import Fields, Record
from ldastats._io.records.numerics import moments_record, read_moments


def tally_record(tally: Tally) -> Record:
    """The record of a tally that has some rows."""
    statistics = tally.statistics
    assert statistics is not None
    return {
        "response": statistics.classes.name,
        "classes": statistics.classes.labels,
        "rows": statistics.classes.counts,
        "names": statistics.plan.inputs,
        "moments": moments_record(statistics.moments),
        "by_class": statistics.by_class,
        "weightless": tally.attrition.weightless,
        "weights": tally.attrition.weights,
        "squared_weights": tally.attrition.squared_weights,
    }


def tally_of(
    classes: Levels, names: Sequence[str], moments: Moments, attrition: Attrition, *, by_class: bool
) -> Tally:
    """The tally of rows that have these statistics."""
    statistics = Statistics(
        plan=Plan.of_columns(names),
        named=True,
        response=Variable.of_column(classes.name),
        classes=classes,
        shapes=(1,) * len(names),
        moments=moments,
        by_class=by_class,
    )
    return Tally(statistics, attrition)


def read_tally(fields: Fields) -> Tally:
    """The inverse of `tally_record`."""
    labels = fields.labels("classes")
    names = fields.texts("names")
    weights = fields.choice("weights", get_args(WeightKind))
    squares = fields.number("squared_weights") if fields.has("squared_weights") else 0.0
    return tally_of(
        Levels(fields.text("response"), labels, fields.array("rows", len(labels))),
        names,
        read_moments(fields.part("moments"), len(labels), len(names)),
        Attrition(weightless=fields.whole("weightless"), weights=weights, squared_weights=squares),
        by_class=fields.flag("by_class"),
    )
