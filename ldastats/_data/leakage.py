"""Finding a formula's predictors that have seen the classes, which void validation and tests.

Validation holds the design fixed, so such a predictor would know each held-out row's class.
"""

from ldastats._data.formula import Variable, tree
from ldastats._data.formula.tree import Call
from ldastats._data.sample import Sample, Source
from ldastats._data.schema import Schema
from ldastats.exceptions import InferenceWarning, Note, UnavailableError

LEAKED = Note(
    "A term of the formula uses or learns from the response, so there are no standard errors or "
    "p-values, and the training error is too optimistic.",
    "Take that term out, or test the model on new rows with evaluate() or confusion().",
    category=InferenceWarning,
)

_RELABELLING = ("factor", "ordered", "relevel", "C", "c", "I", tree.LIST, tree.TUPLE)


def check_no_leak(schema: Schema, source: Source, purpose: str) -> None:
    """Refuse `purpose`, which is some kind of validation, if a predictor has seen the classes."""
    if leak := find_leak(schema, source):
        variable, cause = leak
        raise UnavailableError(
            f"{purpose} would flatter this model, since the formula's {variable.name} {cause}.",
            LEAKED.remedy,
            column=variable.inputs[0],
        )


def find_leak(schema: Schema, source: Source) -> tuple[Variable, str] | None:
    """The first predictor that has seen the classes, and how it did."""
    rows = source.raw if isinstance(source, Sample) else None
    for variable in schema.design.variables:
        if _uses_response(variable, schema.response):
            return variable, f"takes something from the response, {schema.response.name}"
        if rows is not None and variable.learns_from_outside(rows, schema.design.context):
            return variable, "learns from values outside its columns, which may be the response"
    return None


def _uses_response(variable: Variable, response: Variable) -> bool:
    """With classes such as `x > 5`, x is still a measurement, and `scale(x)` sees no class."""
    if set(variable.inputs).isdisjoint(response.inputs):
        return False
    calls = (node for node in tree.walk(response.expression) if isinstance(node, Call))
    is_column_of_classes = all(call.function in _RELABELLING for call in calls)
    return is_column_of_classes or variable.learns_by_own_python
