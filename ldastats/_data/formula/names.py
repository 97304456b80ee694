"""What each name in a formula stands for: a column, a constant, or a function."""

import builtins
import math
import numbers
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ldastats._data.columns import missing_columns
from ldastats._data.formula import known, own_python, tree
from ldastats._data.formula.syntax import with_attributes
from ldastats._data.formula.tree import Call, Column, Constant, Name, Node
from ldastats.exceptions import InputError

CONSTANTS: dict[str, object] = {
    **dict.fromkeys(("TRUE", "True", "T"), True),
    **dict.fromkeys(("FALSE", "False", "F"), False),
    **dict.fromkeys(("NULL", "None"), None),
    **dict.fromkeys(("pi", "np.pi"), math.pi),
    **dict.fromkeys(("Inf", "np.inf"), math.inf),
    **dict.fromkeys(("NA", "NaN", "np.nan"), math.nan),
    "np.e": math.e,
}
# How a term's name shows these functions.
_SHOWN_AS = {"as.factor": "factor", "as.ordered": "ordered", "ceiling": "ceil"}


@dataclass(frozen=True)
class Names:
    """The data's `columns`, and the caller's own functions and constants.

    A known function keeps its meaning whatever the caller has, unless it is among `unknown`.
    """

    columns: Collection[str]
    context: Mapping[str, object]
    unknown: Collection[str] = ()

    def variable(self, node: Node) -> Node:
        """Resolve a whole variable. A name that stands alone can only be a column."""
        if isinstance(node, Name) and self._attribute_of_column(node.name) is None:
            return self._column(node.name)
        return self.resolved(node)

    def resolved(self, node: Node) -> Node:
        """The tree with each name replaced by what it stands for."""
        if isinstance(node, Column):
            return self._column(node.name)
        if isinstance(node, Name):
            return self._value(node.name)
        if isinstance(node, Constant):
            return node
        call = node.with_children(self.resolved)
        if call.function in tree.OWN_PYTHON:
            return call
        is_known = known.is_known(call.function) and call.function not in self.unknown
        method = self._attribute_of_column(call.function)
        if is_known and not tree.unpacks(call):
            return replace(call, function=_SHOWN_AS.get(call.function, call.function))
        callee = method or self._own_object(call.function)
        if callee is None:
            raise InputError(
                f"The formula uses {call.function!r}, which is neither a known transform nor "
                "defined by the caller.",
                "Check the spelling, or compute that column first.",
            )
        return Call(tree.APPLY, (callee, *call.arguments), call.keywords)

    def _column(self, name: str) -> Column:
        if name not in self.columns:
            raise missing_columns([name], list(self.columns))
        return Column(name)

    def _attribute_of_column(self, name: str) -> Node | None:
        """Such as `x.abs`, unless that whole name is a column too."""
        owner = name
        while name not in self.columns and "." in owner[1:]:
            owner = owner.rpartition(".")[0]
            if owner in self.columns and owner not in own_python.MODULES:
                return with_attributes(Column(owner), name[len(owner) + 1 :])
        return None

    def _own_object(self, name: str) -> Node | None:
        root, _, attributes = name.partition(".")
        if root in own_python.MODULES or root in self.context or hasattr(builtins, root):
            return with_attributes(Name(root), attributes) if attributes else Name(root)
        return None

    def _value(self, name: str) -> Node:
        if name in self.columns:
            return Column(name)
        constant = _callers_constant(self.context.get(name))
        if constant is not None:
            return constant
        if name in CONSTANTS and name not in self.context:
            return Constant(CONSTANTS[name], name)
        if name in known.CONTRASTS:
            return Constant(Call(name), name)
        if name == "...":
            return Name("Ellipsis")
        return self._attribute_of_column(name) or self._own_object(name) or self._column(name)


def _callers_constant(value: object) -> Node | None:
    """A number, a text or a list of them, which the model then keeps."""
    if isinstance(value, list | tuple):
        items = [_callers_constant(item) for item in value]
        constants = tuple(item for item in items if item is not None)
        return Call(tree.LIST, constants) if len(constants) == len(items) else None
    if isinstance(value, np.datetime64 | np.timedelta64):  # whose item may be a bare number
        return None
    plain = value.item() if isinstance(value, np.generic) else value
    if isinstance(plain, int | float | str):
        return Constant(plain, repr(value))
    return Constant(float(plain)) if isinstance(plain, numbers.Real) else None


def checked(node: Node) -> Node:
    """The tree with every known call matched to its function's arguments."""
    if isinstance(node, Constant) and isinstance(node.value, Call):  # contrasts, by name alone
        return node.value
    if not isinstance(node, Call):
        return node
    call = node.with_children(checked)
    return call if call.function in tree.OWN_PYTHON else known.matched(call)
