"""Refusing to validate a formula whose predictors have seen the classes.

Validation holds the design fixed, so such a predictor would know each held-out row's class.
"""

from ldastats._data.formula import Variable, tree
from ldastats._data.formula.tree import Call
from ldastats._data.sample import Sample, Source
from ldastats._data.schema import Schema
from ldastats.exceptions import UnavailableError

_RELABELLING = ("factor", "ordered", "relevel", "C", "c", "I", tree.LIST, tree.TUPLE)


def check_no_leak(schema: Schema, source: Source, purpose: str) -> None:
    """Refuse `purpose`, which is some kind of validation, if a predictor has seen the classes."""
    rows = source.raw if isinstance(source, Sample) else None
    for variable in schema.design.variables:
        if _uses_response(variable, schema.response):
            cause = f"takes something from the response, {schema.response.name}"
        elif rows is not None and variable.learns_from_outside(rows, schema.design.context):
            cause = "learns from values outside its columns, which may be the response"
        else:
            continue
        raise UnavailableError(
            f"{purpose} would flatter this model, since the formula's {variable.name} {cause}.",
            "Take that term out, or test the model on new rows with evaluate() or confusion().",
            column=variable.inputs[0],
        )


def _uses_response(variable: Variable, response: Variable) -> bool:
    """With classes such as `x > 5`, x is still a measurement, and `scale(x)` sees no class."""
    if set(variable.inputs).isdisjoint(response.inputs):
        return False
    calls = (node for node in tree.walk(response.expression) if isinstance(node, Call))
    is_column_of_classes = all(call.function in _RELABELLING for call in calls)
    return is_column_of_classes or variable.learns_by_own_python
