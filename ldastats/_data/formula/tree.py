"""The expression tree of a formula's variable."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from ldastats._data.columns import ColumnKind

MAX_DEPTH = 100


@dataclass(frozen=True)
class Column:
    """An input column.

    Fitting adds its `kind`, and the `order` of its levels if it is an ordered factor, so that new
    rows are read as the training rows were.
    """

    name: str
    kind: ColumnKind | None = None
    order: tuple[Hashable, ...] | None = None


@dataclass(frozen=True)
class Constant:
    """A number, a truth value, a text, None, or a tuple of those.

    `spelling` is how a term's name shows it, where that is not its repr.
    """

    value: object
    spelling: str = field(default="", compare=False)


@dataclass(frozen=True)
class Name:
    """A name that is not a column. Once names are resolved, it is an object of the user's own."""

    name: str


@dataclass(frozen=True)
class Call:
    """A function or an operator. An operator with more than two operands works from the left."""

    function: str
    arguments: tuple["Node", ...] = ()
    keywords: tuple[tuple[str, "Node"], ...] = ()

    @property
    def children(self) -> tuple["Node", ...]:
        """The arguments, and then the values of the keywords."""
        return (*self.arguments, *(node for _, node in self.keywords))

    def with_children(self, change: Callable[["Node"], "Node"]) -> "Call":
        """The same call, with each child changed."""
        arguments = tuple(change(node) for node in self.arguments)
        keywords = tuple((name, change(node)) for name, node in self.keywords)
        return replace(self, arguments=arguments, keywords=keywords)


class Subtracted(Call):
    """A `- x` within a sum. It is the sign, and only a term's name shows it as the operator."""


Node: TypeAlias = Column | Constant | Name | Call

# Python's own syntax, as calls. Like a `Name`, each can run any code at all.
APPLY = "python:apply"
ATTRIBUTE = "python:attribute"
ITEM = "python:item"
SLICE = "python:slice"
DICTIONARY = "python:dict"
SET = "python:set"
UNPACK = "python:unpack"
MATRIX_PRODUCT = "@"
OWN_PYTHON = (APPLY, ATTRIBUTE, ITEM, SLICE, DICTIONARY, SET, UNPACK, MATRIX_PRODUCT)
UNPACKED_KEYWORDS = "**"  # the keyword of Python's `f(**options)`

# Brackets, as calls.
LIST = "["
TUPLE = "("
BRACES = "{"


def walk(root: Node) -> Iterator[Node]:
    """Every node, from left to right."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        yield node
        if isinstance(node, Call):
            waiting.extend(reversed(node.children))


def depth_of(root: Node) -> int:
    """The number of nodes on the longest branch."""
    depth = 0
    level = [root]
    while level:
        depth += 1
        level = [child for node in level if isinstance(node, Call) for child in node.children]
    return depth


def columns_of(root: Node) -> tuple[str, ...]:
    """The input columns, in the order in which they first appear."""
    return tuple(dict.fromkeys(node.name for node in walk(root) if isinstance(node, Column)))


def is_own_python(node: Node) -> bool:
    """Whether the node itself is beyond columns, constants and known functions."""
    return isinstance(node, Name) or (isinstance(node, Call) and node.function in OWN_PYTHON)


def runs_own_python(root: Node) -> bool:
    """Whether anything in the tree is the user's own Python."""
    return any(map(is_own_python, walk(root)))


def unpacks(call: Call) -> bool:
    """Whether the call has a `*items` or a `**options`, whose arguments cannot be matched."""
    return UNPACKED_KEYWORDS in dict(call.keywords) or any(
        isinstance(argument, Call) and argument.function == UNPACK for argument in call.arguments
    )


_RECODERS = ("C", "factor", "ordered", "relevel")


def is_recoded_column(node: Node) -> bool:
    """Whether an expression only declares a column categorical, or orders its levels."""
    if isinstance(node, Call) and node.function in _RECODERS:
        arguments = dict(node.keywords)
        return isinstance(arguments["x"], Column) and "labels" not in arguments
    return isinstance(node, Column)
