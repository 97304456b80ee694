"""Running the user's own Python within a formula: their functions, and the methods of columns."""

import builtins
import operator
from collections.abc import Callable, Iterable, Mapping
from functools import reduce

import numpy as np
from formulaic.transforms import TRANSFORMS

from ldastats._data.formula import tree
from ldastats._data.formula.tree import Name, Node
from ldastats.exceptions import InputError, Option

MODULES: dict[str, object] = {"np": np, "contr": TRANSFORMS["contr"]}
STATE = "_state"  # the argument in which a stateful transform of formulaic's keeps what it learns


def needed_context(expressions: Iterable[Node], context: Mapping[str, object]) -> dict[str, object]:
    """The caller's objects that the expressions use."""
    nodes = (node for expression in expressions for node in tree.walk(expression))
    names = [node.name for node in nodes if isinstance(node, Name) and node.name not in MODULES]
    for name in names:
        if name not in context and not hasattr(builtins, name):
            raise InputError(
                f"The formula uses {name!r}, which is neither a known transform nor defined by "
                "the caller.",
                ("Pass it in ", Option("context"), "."),
            )
    return {name: context[name] for name in names if name in context}


def look_up(name: str, context: Mapping[str, object]) -> object:
    """The object that a name of the user's own stands for."""
    if name in MODULES:
        return MODULES[name]
    return context[name] if name in context else getattr(builtins, name)


def is_stateful(function: object) -> bool:
    """Whether this is a transform that learns, in formulaic's manner."""
    return getattr(function, "__is_stateful_transform__", False) is True


class _Unpacked(tuple[object, ...]):
    """The items of a `*items`."""


def _call(
    function: Callable[..., object], arguments: list[object], keywords: dict[str, object]
) -> object:
    items: list[object] = []
    for argument in arguments:
        items += argument if isinstance(argument, _Unpacked) else [argument]
    options = keywords.pop(tree.UNPACKED_KEYWORDS, {})
    result = function(*items, **keywords, **options)  # type: ignore[arg-type]
    if is_stateful(function) and isinstance(result, Mapping):  # a column for each key
        return np.column_stack(list(result.values()))
    return result


def run(operation: str, arguments: list[object], keywords: dict[str, object]) -> object:
    """One piece of Python's own syntax."""
    match operation, arguments:
        case tree.APPLY, [function, *rest] if callable(function):
            return _call(function, rest, keywords)
        case tree.UNPACK, [Iterable() as items]:
            return _Unpacked(items)
        case tree.MATRIX_PRODUCT, _:
            return reduce(operator.matmul, arguments)
        case tree.ATTRIBUTE, [owner, str() as attribute]:
            return getattr(owner, attribute)
        case tree.ITEM, [owner, key]:
            return owner[key]  # type: ignore[index]
        case tree.SLICE, _:
            return slice(*arguments)
        case tree.DICTIONARY, _:
            return dict(zip(arguments[::2], arguments[1::2], strict=True))
        case tree.SET, _:
            return set(arguments)
    raise InputError("It calls something that is not a function.")
