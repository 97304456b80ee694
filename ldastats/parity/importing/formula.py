"""An R formula, as R describes it, carried out on the columns of a table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from ldastats._data.design import Part
from ldastats._data.formula import Variable, from_r, known
from ldastats._data.formula.names import CONSTANTS, checked
from ldastats._data.formula.tree import Call, Column, Constant, Node, columns_of, walk
from ldastats._messages import listing
from ldastats.exceptions import InputError
from ldastats.parity.importing import dates
from ldastats.parity.importing.columns import BY_HAND, Combination, NamedColumns
from ldastats.parity.importing.dates import Typed
from ldastats.parity.references.mass_model import Coding
from ldastats.parity.references.replies import Reply

_OF_SEVERAL_COLUMNS = ("ifelse", "pmin", "pmax", "cbind", "interaction")
_RENAMED = {"is.na": from_r.IS_MISSING, "as.double": "as.numeric"}
_ALL_LEVELS = 2  # how R's terms mark a factor that has a dummy for every level


def expression_of(tree: Reply, is_option: bool = False) -> Node:
    """An R expression as a tree of ours, not yet checked.

    R saves no sign of whether T, F or pi is a column. Where it stands decides.
    """
    if "column" in tree:
        name = tree["column"][0]
        is_constant = name == "pi" or (is_option and name in ("T", "F"))
        return Constant(CONSTANTS[name]) if is_constant else Column(name)
    if tree.get("kind") == ("Date",) and np.size(tree["value"]) == 1:
        return Call("as.Date", (Constant(str(np.datetime64(int(tree["value"][0]), "D"))),))
    if "call" not in tree:
        return Constant(_constant(tree))
    function = tree["call"][0]
    if function == "(":
        return expression_of(tree["args"][0], is_option)
    keys = tree["keys"] or [""] * len(tree["args"])
    children = [
        expression_of(argument, position > 0 and function[0].isalpha() and function != "cbind")
        for position, argument in enumerate(tree["args"])
    ]
    pairs = list(zip(keys, children, strict=True))
    unnamed = tuple(child for key, child in pairs if not key)
    return Call(function, unnamed, tuple((key, child) for key, child in pairs if key))


def _constant(tree: Reply) -> object:
    value = tree["value"]
    if isinstance(value, dict):
        return {key: _constant(item) for key, item in value.items()}
    if isinstance(value, list):
        return tuple(map(_constant, value))
    if value is None:
        return None
    if tree["kind"][0] != "character" and np.shape(value) == (1,) and np.isnan(value[0]):
        return np.nan
    convert = {"logical": bool, "character": str}.get(tree["kind"][0], float)
    items = tuple(convert(item) for item in np.ravel(value))
    return items[0] if len(items) == 1 else items


def _in_our_words(node: Node) -> Node:
    """A few of R's functions that have no name in our own formulas."""
    if not isinstance(node, Call):
        return node
    node = node.with_children(_in_our_words)
    function = node.function.removeprefix("dplyr::")
    if function == "if_else" and len(node.arguments) == len(node.children) == 3:
        return replace(node, function="ifelse")
    if function == "coalesce" and len(node.arguments) == 2:
        return replace(node, function=from_r.FILL)
    if function == "as.integer" and len(node.arguments) == 1:
        return Call("trunc", node.arguments)
    return replace(node, function=_RENAMED.get(function, node.function))


def carried_over(name: str, expression: Node, table: NamedColumns) -> Typed:
    """An expression in R's columns as one in the user's. What is not known is refused."""
    plain, kind = dates.as_numbers(expression, table.kinds)
    return Typed(checked(table.substituted(_checked(name, _in_our_words(plain)))), kind)


def _checked(name: str, expression: Node) -> Node:
    for node in walk(expression):
        if isinstance(node, Call) and not known.is_known(node.function):
            raise InputError(
                f"The formula's {name} would run code that is not a known transform "
                f"({node.function}).",
                BY_HAND,
            )
    expression = checked(expression)
    for node in walk(expression):
        if isinstance(node, Call) and _moves_with_the_rows(node):
            raise InputError(
                f"R computes the formula's {name} anew from whichever rows it is given, so a "
                "row has no one prediction.",
                BY_HAND,
            )
    return expression


def _moves_with_the_rows(call: Call) -> bool:
    """Whether R saved nothing of what a call took from the training rows."""
    options = dict(call.keywords)
    if call.function == "cut":
        breaks = options["breaks"]
        return isinstance(breaks, Constant) and isinstance(breaks.value, float)
    if call.function == "scale":
        settings = (options.get(key, Constant(True)) for key in ("center", "scale"))
        return any(isinstance(each, Constant) and each.value is True for each in settings)
    return False


def response_of(parts: Reply) -> Variable:
    """The response, which is taken for a column of that name if it cannot be computed."""
    name = parts["variables"][0]
    expression = expression_of(parts["trees"][0])
    if isinstance(expression, Call) and "factor" in expression.function:
        expression = expression.children[0]
    try:
        return Variable.of(name, _checked(name, expression))
    except InputError:
        return Variable.of_column(name)


class _Choice(NamedTuple):
    """One of a variable's columns. `alone` is its value in a term of its own, if already known."""

    name: str
    part: Part
    alone: Combination | None = None


class Formula:
    """The `parts` that R's `formula_parts` gives, and the `codings` of its factors by number.

    `constants` are the short vectors that were saved beside the model, and `constants_used` are
    those that the formula turns out to name. A number that stands where a column could is among
    the table's `defaults` instead, since R looks in the rows first.
    """

    def __init__(
        self, parts: Reply, codings: Mapping[int, Coding], constants: Mapping[str, Reply]
    ) -> None:
        self.constants_used: dict[str, object] = {}
        self._parts = parts
        self._codings = codings
        alone = {tree["column"][0] for tree in parts["trees"] if "column" in tree}
        self._constants = {name: tree for name, tree in constants.items() if name not in alone}

    def columns(self, table: NamedColumns, names: Sequence[str] | None) -> dict[str, Combination]:
        """The columns of its model matrix, which must have R's `names` if those are known."""
        used = np.flatnonzero(self._parts["factors"].any(axis=1)).tolist()
        choices = {number: self._choices(number, table) for number in used}
        columns = {}
        for term in self._terms():
            options = [choices[number][is_full] for number, is_full in term.items()]
            for backwards in product(*reversed(options)):  # the first variable varies fastest
                chosen = backwards[::-1]
                name = ":".join(choice.name for choice in chosen)
                alone = chosen[0].alone if len(chosen) == 1 else None
                columns[name] = alone or Combination.of(name, [choice.part for choice in chosen])
        if names is not None and list(columns) != list(names):
            raise InputError(
                f"The R model's columns, {listing(names)}, cannot be rebuilt from its formula.",
                BY_HAND,
            )
        return columns

    def _terms(self) -> list[dict[int, bool]]:
        """For each term, whether each of its variables has a dummy for every level."""
        terms = [
            {number: bool(code == _ALL_LEVELS) for number, code in enumerate(codes) if code}
            for codes in self._parts["factors"].T
        ]
        if not self._parts["intercept"][0]:  # the first factor then has a dummy for every level
            factors = (term for term in terms if len(term) == 1 and min(term) in self._codings)
            first = next(factors, {})
            first.update(dict.fromkeys(first, True))
        return terms

    def _choices(self, number: int, table: NamedColumns) -> dict[bool, list[_Choice]]:
        """A variable's columns: with its contrasts, and with a dummy for every level."""
        name = self._parts["variables"][number]
        tree = self._parts["trees"][number]
        if number in self._codings:
            return self._of_factor(number, self._variable(name, tree, table), table)
        width = int(self._parts["kinds"][number].partition("nmatrix.")[2] or 1)
        if tree.get("call") == ("cbind",):
            members = zip(_suffixes_of_cbind(tree), tree["args"], strict=True)
            choices = [self._of_number(name + suffix, each, table) for suffix, each in members]
        elif width == 1:
            choices = [self._of_number(name, tree, table)]
        else:
            suffixes = tuple(str(column + 1) for column in range(width))
            place = table.add(replace(self._variable(name, tree, table), suffixes=suffixes))
            choices = [
                _Choice(name + suffix, Part(place, column, False))
                for column, suffix in enumerate(suffixes)
            ]
        return {False: choices, True: choices}

    def _of_number(self, name: str, tree: Reply, table: NamedColumns) -> _Choice:
        alone = table[tree["column"][0]] if "column" in tree else None
        if alone is not None and alone.predictor and len(alone.predictor.parts) == 1:
            return _Choice(name, alone.predictor.parts[0], alone)
        return _Choice(name, Part(table.add(self._variable(name, tree, table)), 0, False), alone)

    def _of_factor(
        self, number: int, variable: Variable, table: NamedColumns
    ) -> dict[bool, list[_Choice]]:
        coding = self._codings[number]
        is_logical = self._parts["kinds"][number] == "logical"
        spelt = ("FALSE", "TRUE") if is_logical else self._parts["levels"][number]
        levels = (False, True) if is_logical else spelt
        place = table.add(
            replace(variable, levels=levels, coding=coding.matrix, suffixes=tuple(coding.suffixes))
        )
        return {
            is_full: [
                _Choice(variable.name + suffix, Part(place, column, is_full))
                for column, suffix in enumerate(spelt if is_full else coding.suffixes)
            ]
            for is_full in (False, True)
        }

    def _variable(self, name: str, tree: Reply, table: NamedColumns) -> Variable:
        expression = expression_of(tree)
        if set(columns_of(expression)) - set(self._constants):
            expression = self._with_constants(expression, table, may_be_a_column=True)
        return Variable.of(name, carried_over(name, expression, table).node)

    def _with_constants(self, node: Node, table: NamedColumns, *, may_be_a_column: bool) -> Node:
        if isinstance(node, Column) and node.name in self._constants:
            value = _constant(self._constants[node.name])
            if may_be_a_column and isinstance(value, float):
                table.set_default(node.name, value)
                return node
            self.constants_used[node.name] = value
            return Constant(value)
        if not isinstance(node, Call):
            return node
        # Most functions take their data first, and then settings.
        takes_columns = not node.function[0].isalpha() or node.function in _OF_SEVERAL_COLUMNS
        data = node.children if takes_columns and node.function != "%in%" else node.children[:1]
        return node.with_children(
            lambda child: self._with_constants(
                child, table, may_be_a_column=may_be_a_column and child in data
            )
        )


def _suffixes_of_cbind(tree: Reply) -> list[str]:
    """R names each column by its keyword or its own name, and numbers them if none has either."""
    keys = tree["keys"] or [""] * len(tree["args"])
    suffixes = [
        key or argument.get("column", [""])[0]
        for key, argument in zip(keys, tree["args"], strict=True)
    ]
    return suffixes if any(suffixes) else [str(place + 1) for place in range(len(suffixes))]
