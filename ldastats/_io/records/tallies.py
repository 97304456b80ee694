"""The stored record of the rows that `partial_fit` has seen, whose predictors are all numbers."""

from typing import get_args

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
    }


def read_tally(fields: Fields) -> Tally:
    """The inverse of `tally_record`."""
    response = fields.text("response")
    classes = fields.labels("classes")
    names = fields.texts("names")
    statistics = Statistics(
        plan=Plan.of_columns(names),
        named=True,
        response=Variable.of_column(response),
        classes=Levels(response, classes, fields.array("rows", len(classes))),
        shapes=(1,) * len(names),
        moments=read_moments(fields.part("moments"), len(classes), len(names)),
        by_class=fields.flag("by_class"),
    )
    weights = fields.choice("weights", get_args(WeightKind))
    return Tally(statistics, Attrition(weightless=fields.whole("weightless"), weights=weights))
