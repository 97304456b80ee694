"""From a design's expression trees to the values of its predictors."""

import math
import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import TypeAlias, cast

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._data.design import Design, Part
from ldastats._data.formula import Variable, from_r, known, learned, tree
from ldastats._data.formula import values as evaluated
from ldastats._data.formula.arithmetic import RELATIONS
from ldastats._data.formula.evaluation import Evaluator
from ldastats._data.formula.tree import Call, Column, Constant, Node
from ldastats._data.frames import OBJECT
from ldastats._data.levels import as_value, factorize
from ldastats._messages import collected_warnings
from ldastats.exceptions import InputError
from ldastats.export import arithmetic
from ldastats.export.arithmetic import Arithmetic
from ldastats.export.categories import Categories
from ldastats.export.values import Key, Value, cases, of, together

BY_HAND = "Port the model by hand, and audit the port."

_NO_ROWS = Evaluator(pd.DataFrame(), {})
_SYMBOLS = {"==": "=", "!=": "<>"}
_FOLDS = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_MAKE_FACTORS = ("factor", "ordered", "C", "relevel", from_r.RECODE)
_OF_LABELS = (*_MAKE_FACTORS, "==", "!=", "%in%", "ifelse", "I", from_r.IS_MISSING)
# An infinite operand of these leaves the result infinite or undefined.
_KEEP_INFINITY = (
    "I",
    "as.numeric",
    "+",
    "-",
    "*",
    "abs",
    "sqrt",
    "square",
    "cbrt",
    "scale",
    "poly",
    "log",
    "np.log",
    "log2",
    "log10",
    "log1p",
    "bs",
    "ns",
    "cr",
    "cc",
)
_HIGHEST_DEGREE = 5  # of a spline, whose polynomials would lose digits beyond it


class NotHeld(Exception):
    """A target has no way to write something. Its argument says what."""


@dataclass(frozen=True)
class Truth:
    """A number that is 1, 0 or undefined, and is a factor if it stands alone."""

    value: Value


@dataclass(frozen=True)
class Fixed:
    """What the formula's evaluator gives for an expression that has no column."""

    value: object


# A matrix is a list. A `Column` is one whose kind only its use will show.
Term: TypeAlias = Value | list[Value] | Truth | Categories | Fixed | Column


class Predictors:
    """Writes a design. `checks` gathers the conditions without which `predict` gives no answer.

    A target that has no `infinity` gives a large number in its place.
    """

    def __init__(self, design: Design, infinity: float) -> None:
        self.checks: list[Value] = []
        self._design = design
        self._infinity = infinity
        self._inputs: dict[tuple[str, str], Value] = {}
        self._terms: dict[str, Term] = {}
        self._is_checked: set[Value] = set()
        self._labels = (
            {name: _labels_for(name, design) for name in design.inputs} if design.variables else {}
        )
        self._variable: Variable | None = None
        self._has_stand_in = False  # whether a large number may stand for infinity in that variable

    def values(self) -> list[Value]:
        """Each predictor."""
        design = self._design
        if design.variables:
            terms = [self._of_variable(variable) for variable in design.variables]
            cells = [[self._of_part(terms, part) for part in parts] for parts in design.columns]
            predictors = [reduce(operator.mul, factors) for factors in cells]
        else:
            predictors = [self._read(name, "number") for name in design.names]
        self._is_checked.update(predictors)
        for (column, kind), value in self._inputs.items():
            if not design.answers_gaps and value not in self._is_checked:
                self.checks.append(value.is_known)
            elif design.answers_gaps and kind not in ("text", "code"):
                # A cell that cannot be read is an error, and no gap to be filled.
                blank = Value("blank", column=column, name=f"{column} is blank")
                self.checks.append(together("or", [blank.equals(1), value.is_known]))
        return [each.named(name) for each, name in zip(predictors, design.names, strict=True)]

    def _read(self, column: str, kind: str) -> Value:
        if (column, kind) not in self._inputs:
            self._inputs[column, kind] = Value(kind, column=column, name=column)
        value, fill = self._inputs[column, kind], self._design.fills.get(column)
        if kind in ("text", "code") or not isinstance(fill, int | float):
            return value
        return cases((value.is_missing, fill), otherwise=value)

    def _check(self, table: Categories, marks: Array) -> None:
        condition = table.where(marks)
        if condition is not None:
            self.checks.append(condition)
        if not marks[-1]:
            self._is_checked.add(table.source)

    def _of_variable(self, variable: Variable) -> Categories | list[Value]:
        self._variable = variable
        self._has_stand_in = False
        try:
            if variable.meaning != "R" and not variable.is_column and variable.difference_from_r():
                raise NotHeld("it has the meaning that it had in ldastats 0.1")
            if tree.runs_own_python(variable.expression):
                raise NotHeld("it runs your own Python")
            expression = variable.expression
            if isinstance(expression, Column):
                expression = replace(expression, kind=self._design.input_kinds[expression.name])
            term = self._term(expression, is_absorbed=False)
            if variable.levels is None:
                return self._finite(term)
            table = self._categories(term)
        except NotHeld as reason:
            problem = f"The formula's {variable.name} cannot be exported: {reason}."
            raise InputError(problem, BY_HAND, column=variable.inputs[0]) from None
        self._check(table, table.codes(variable.levels) >= 0)
        return table

    def _finite(self, term: Term) -> list[Value]:
        columns = self._matrix(term)
        if self._has_stand_in:
            self.checks += [abs(column) < self._infinity**0.7 for column in columns]
        return columns

    def _of_part(self, terms: Sequence[Categories | list[Value]], part: Part) -> Value:
        term, variable = terms[part.variable], self._design.variables[part.variable]
        if isinstance(term, list):
            return term[part.column]
        assert variable.levels is not None
        assert variable.coding is not None
        coding = np.eye(len(variable.levels)) if part.full else variable.coding
        numbers = np.append(coding[:, part.column], np.nan)[term.codes(variable.levels)]
        return term.lookup(numbers, is_checked=True)

    # One kind of term as another

    def _number(self, term: Term) -> Value:
        columns = self._matrix(term)
        if len(columns) > 1:
            raise NotHeld("it has a matrix where only a column can be written")
        return columns[0]

    def _matrix(self, term: Term) -> list[Value]:
        match term:
            case Column():
                return [self._read(term.name, "number")]
            case Truth():
                return [term.value]
            case Fixed() if evaluated.is_numeric(term.value):
                return [of(float(evaluated.as_floats(term.value)))]
            case Categories() if evaluated.is_numeric(term.cells):
                numbers = evaluated.as_floats(term.cells)
                if (
                    term.is_closed
                    and np.array_equal(numbers[:-2], term.keys)
                    and np.isnan(numbers[-1])
                ):
                    return [term.source]
                return [term.lookup(column) for column in numbers.reshape(len(numbers), -1).T]
            case Value():
                return [term]
            case list():
                return term
        raise NotHeld(
            "it compares or joins texts, or calculates with dates, in a way that is not known"
        )

    def _categories(self, term: Term) -> Categories:
        if isinstance(term, Categories):
            return term
        if isinstance(term, Truth):
            return Categories.of_truth(term.value)
        if isinstance(term, Column):
            return self._of_text(term.name)
        assert self._variable is not None
        source = self._number(term)
        inputs = self._variable.inputs
        labels = [label for name in inputs for label in self._labels[name]]
        numbers = [as_value(label) if isinstance(label, str) else label for label in labels]
        keys = sorted(
            {
                float(each)
                for each in numbers
                if isinstance(each, int | float) and math.isfinite(each)
            }
        )
        return Categories.of_keys(source, keys, keys)

    def _of_text(self, column: str) -> Categories:
        """A column of labels. If some spell numbers, the column may hold those as numbers."""
        labels: dict[Key, str] = {
            each: each for each in self._labels[column] if isinstance(each, str)
        }
        if (
            labels and labels.keys() <= {"FALSE", "TRUE"} and column not in self._design.fills
        ):  # as R spells them
            cells = pd.Series(["FALSE", "TRUE", None, None], dtype=OBJECT)
            return Categories.of_positions(self._read(column, "truth"), cells, 2)
        numbers = [label for label in labels.values() if isinstance(as_value(label), float)]
        for label in (label for label in numbers if "e+" in label):  # as R writes 100000
            labels.setdefault(f"{float(label):.0f}", label)
        source = self._read(column, "code" if numbers else "text")
        fill = self._design.fills.get(column)
        if isinstance(fill, str):
            labels[fill] = fill
        return Categories.of_keys(source, list(labels), list(labels.values()), fill)

    # The walk

    def _term(self, node: Node, *, is_absorbed: bool) -> Term:
        """It `is_absorbed` below a function such as `pmin`, which makes a number of an infinity."""
        if not tree.columns_of(node):
            return Fixed(_NO_ROWS.visit(node)[1])
        if isinstance(node, Column):
            return self._of_column(node)
        assert isinstance(node, Call)
        self._has_stand_in |= is_absorbed and math.isfinite(self._infinity)
        key = f"{is_absorbed} {node}"
        if key not in self._terms:
            terms = [
                self._term(child, is_absorbed=is_absorbed or _absorbs(node, place))
                for place, child in enumerate(node.children)
            ]
            self._terms[key] = self._of_call(node, terms, is_absorbed)
        return self._terms[key]

    def _of_column(self, node: Column) -> Term:
        term: Term = node
        if node.kind == "number":
            term = self._read(node.name, "number")
        elif node.kind == "logical":
            term = Truth(self._read(node.name, "truth"))
        elif node.kind == "text":
            term = self._of_text(node.name)
        if node.order is None:
            return term
        table = self._listed(self._categories(term), node.order)
        ordered = pd.Categorical.from_codes(table.codes(node.order), list(node.order), ordered=True)
        return replace(table, cells=factorize(pd.Series(ordered), node.name))

    def _listed(self, table: Categories, levels: Sequence[object]) -> Categories:
        """Any label that is not among the levels is an error, wherever it stands."""
        table, is_listed = table.within(levels)
        self._check(table, is_listed)
        return table

    def _of_call(self, call: Call, terms: list[Term], is_absorbed: bool) -> Term:
        function = call.function
        if function in (from_r.DAYS, from_r.SECONDS):
            if not isinstance(call.children[0], Column):
                raise NotHeld("it makes a date of something other than a column")
            return self._read(
                call.children[0].name, "days" if function == from_r.DAYS else "seconds"
            )
        has_text = any(isinstance(term, Fixed) and _is_text(term.value) for term in terms)
        if function in _MAKE_FACTORS or (has_text and function in ("==", "!=", "%in%")):
            terms = [term if isinstance(term, Fixed) else self._categories(term) for term in terms]
        names = [known.python_name(name) for name, _ in call.keywords]
        named = dict(zip(names, terms[len(call.arguments) :], strict=True))
        if isinstance(levels := named.get("levels"), Fixed) and levels.value is not None:
            place = len(call.arguments) + names.index("x")
            terms[place] = self._listed(
                self._categories(named["x"]), evaluated.as_list(levels.value)
            )
        varying = [term for term in terms if not isinstance(term, Fixed)]
        tables = [term for term in varying if isinstance(term, Categories)]
        if len(tables) == len(varying) and len({(each.source, each.keys) for each in tables}) == 1:
            return _tabulated(call, terms, tables[0])
        if function == "ifelse" and (has_text or any(map(_holds_labels, terms[1:]))):
            return self._either_label(*terms)
        if function == "I":
            return terms[0]
        if function == "cut":
            return self._cut(call, terms, named)
        functions = Arithmetic(self._infinity if is_absorbed else math.nan)
        settings = {name: term.value for name, term in named.items() if isinstance(term, Fixed)}
        if function in ("scale", "poly", "bs", "ns", "cr", "cc"):
            columns = [column for term in varying for column in self._matrix(term)]
            return _basis(function, columns, settings, functions)
        if function == "%in%":
            keys = [float(each) for each in evaluated.constant_floats(settings["table"], "table")]
            return Truth(cases((self._number(terms[0]).among(keys), 1), otherwise=0))
        if function == from_r.DATE_PART:
            return arithmetic.date_part(self._number(terms[0]), str(settings["part"]))
        if function == "np.clip":
            ends = [named.get(end, Fixed(None)) for end in ("a_min", "a_max")]
            terms = [
                terms[0],
                *(
                    Fixed(limit) if end == Fixed(None) else end
                    for end, limit in zip(ends, (-math.inf, math.inf), strict=True)
                ),
            ]
        matrices = [self._matrix(term) for term in terms]
        results = [
            _of_numbers(
                function, [each[min(column, len(each) - 1)] for each in matrices], functions
            )
            for column in range(max(map(len, matrices)))
        ]
        is_logical = function in (*RELATIONS, "!", "&", "|", from_r.IS_MISSING) or (
            function in ("ifelse", from_r.FILL) and all(map(_is_logical, terms[-2:]))
        )
        return results if len(results) > 1 else Truth(results[0]) if is_logical else results[0]

    def _either_label(self, test: Term, yes: Term, no: Term) -> Categories:
        """`ifelse` of texts, as the position among the labels of both."""
        texts: list[object] = []
        positions = []
        for branch in (yes, no):
            if isinstance(branch, Fixed):
                positions.append(of(len(texts)))
                texts.append(evaluated.r_text(branch.value))
            elif isinstance(branch, Value | list):
                raise NotHeld("it gives text in some rows and any number in others")
            else:
                table = self._categories(branch)
                positions.append(table.lookup(len(texts) + np.arange(len(table.keys) + 2)))
                texts += evaluated.as_texts(table.cells).tolist()
        source = arithmetic.choose(self._number(test), *positions)
        cells = pd.Series([*texts, None, None], dtype=OBJECT)
        return Categories.of_positions(source, cells, len(texts))

    def _cut(self, call: Call, terms: list[Term], named: Mapping[str, Term]) -> Categories:
        settings = {name: term.value for name, term in named.items() if isinstance(term, Fixed)}
        edges = np.sort(evaluated.constant_floats(settings["breaks"], "breaks"))
        x = self._number(named["x"])
        is_closed = bool(settings.get("include_lowest", False))
        if settings.get("right", True):
            outside = x < edges[0] if is_closed else x <= edges[0]
            inside, points = [x <= edge for edge in edges[1:]], edges[1:]
        else:
            outside = x < edges[0]
            inside, points = [x < edge for edge in edges[1:]], edges[:-1]
            inside[-1] = x <= edges[-1] if is_closed else inside[-1]
        source = cases((outside, math.nan), *((each, place) for place, each in enumerate(inside)))
        table = Categories.of_positions(source, np.append(points, [np.nan] * 2), len(points))
        return _tabulated(call, [table, *terms[1:]], table)


def _labels_for(column: str, design: Design) -> list[object]:
    """Every level and constant that a column's values may be set beside."""

    def within(value: object) -> Iterator[object]:
        if isinstance(value, list | tuple):
            yield from (item for each in value for item in within(each))
        elif isinstance(value, str | int | float):
            yield value

    labels: list[object] = []
    for variable in (each for each in design.variables if column in each.inputs):
        if not all(isinstance(level, str | int | float) for level in variable.levels or ()):
            problem = f"The levels of {variable.name} are not text or numbers."
            raise InputError(problem, "Make them so, and fit again.", column=column)
        labels += variable.levels or ()
        for node in tree.walk(variable.expression):
            labels += within(
                node.value if isinstance(node, Constant) else getattr(node, "order", ())
            )
            if (
                isinstance(node, Call)
                and node.function in ("seq", "c")
                and not tree.columns_of(node)
            ):
                labels += within(_NO_ROWS.visit(node)[1])
    return labels


def _absorbs(call: Call, place: int) -> bool:
    """Whether an infinite operand in this place may leave the result finite."""
    last = call.children[-1]
    if call.function == "^" and isinstance(last, Constant):
        return not (isinstance(last.value, int | float) and last.value > 0)
    if call.function == "/":
        return place > 0
    return call.function not in _KEEP_INFINITY


def _is_text(value: object) -> bool:
    return any(isinstance(item, str) for item in evaluated.as_list(value))


def _holds_labels(term: Term) -> bool:
    return isinstance(term, Categories) and not evaluated.is_numeric(term.cells)


def _is_logical(term: Term) -> bool:
    cells = term.cells if isinstance(term, Categories) else getattr(term, "value", None)
    return isinstance(term, Truth) or evaluated.is_logical(cells)


def _tabulated(call: Call, terms: Sequence[Term], table: Categories) -> Categories:
    """A call whose operands all depend on one source."""
    cells = [
        term.cells if isinstance(term, Categories) else getattr(term, "value", None)
        for term in terms
    ]
    if call.function not in _OF_LABELS and any(isinstance(each, pd.Series) for each in cells):
        raise NotHeld("it orders or joins texts")
    keywords = dict(zip(dict(call.keywords), cells[len(call.arguments) :], strict=True))
    with np.errstate(all="ignore"):
        result = _NO_ROWS.apply(call.function, cells[: len(call.arguments)], keywords)
    return replace(table, cells=result)


def _constant(value: Value) -> float:
    if not value.is_constant:
        raise NotHeld("its digits or its base differ from row to row")
    return value.number


def _of_numbers(function: str, operands: list[Value], functions: Arithmetic) -> Value:
    """A function of one number from each operand."""
    x, *others = operands
    of_two = {"/": functions.divide, "^": functions.power, "np.power": functions.power}
    of_two |= {"%%": functions.remainder, "%/%": functions.quotient}
    match function:
        case "+" if len(others) > 1:
            return together("sum", operands)
        case "-" if not others:
            return -x
        case "+" | "-" | "*":
            return reduce(_FOLDS[function], operands)
        case _ if function in of_two:
            return reduce(of_two[function], operands)
        case _ if function in RELATIONS:
            return arithmetic.truth(_SYMBOLS.get(function, function), x, others[0])
        case _ if function in known.MATHEMATICS:
            return functions.elementwise(function, x)
        case "log" | "np.log" if not others:
            return functions.log(x)
        case "log" if (base := _constant(others[0])) in (2, 10):
            return functions.log(x, f"log{base:g}")
        case "log":
            return functions.divide(functions.log(x), of(math.log(others[0].number)))
        case "round" | "np.round":
            rounded = arithmetic.round_as_r if function == "round" else arithmetic.round_as_numpy
            return rounded(x, _constant(others[0]) if others else 0)
        case "pmin" | "np.minimum":
            return arithmetic.extreme("<", operands)
        case "pmax" | "np.maximum":
            return arithmetic.extreme(">", operands)
        case "np.clip":
            return arithmetic.extreme("<", [arithmetic.extreme(">", operands[:2]), operands[2]])
        case "&" | "|":
            return arithmetic.connect(function, operands)
        case "!":
            return arithmetic.truth("=", x, 0)
        case "ifelse":
            return arithmetic.choose(x, *others)
        case "as.numeric":
            return x
        case from_r.FILL:
            return cases((x.is_missing, others[0]), otherwise=x)
        case from_r.IS_MISSING:
            return cases((x.is_missing, 1), otherwise=0)
    raise NotHeld(f"there is no form for {function}")


def _basis(
    function: str, columns: list[Value], settings: Mapping[str, object], functions: Arithmetic
) -> list[Value]:
    """The columns of a transform that has learned from the training rows."""

    def numbers(name: str, off: float = math.nan) -> Array:
        setting = settings.get(name, False)
        return evaluated.constant_floats(off if setting is False else setting, name)

    if function == "scale":
        centres, scales = (
            np.resize(numbers(*each), len(columns)) for each in (("center", 0), ("scale", 1))
        )
        return [
            functions.divide(x - centre, of(scale))
            for x, centre, scale in zip(columns, centres, scales, strict=True)
        ]
    if function == "poly":
        degree = int(numbers("degree", 1)[0])
        if settings.get("raw"):
            bases = [
                [functions.power(x, of(power + 1)) for power in range(degree)] for x in columns
            ]
        else:
            stored = settings["coefs"]
            recurrences = stored if isinstance(stored, list | tuple) else [cast(Mapping, stored)]
            bases = [
                arithmetic.orthogonal(x, degree, np.ravel(each["alpha"]).tolist(), each["norm2"])
                for x, each in zip(columns, recurrences, strict=True)
            ]
        return [
            reduce(
                operator.mul,
                (basis[power - 1] for basis, power in zip(bases, powers, strict=True) if power),
            )
            for powers in learned.exponents(len(columns), degree)
        ]
    (x,) = columns
    degree = int(numbers("degree", 3)[0])
    if degree > _HIGHEST_DEGREE or settings.get("extrapolation") not in (None, "extend"):
        raise NotHeld(f"it has a degree above {_HIGHEST_DEGREE}, or its own rule of extrapolation")
    ends = (
        numbers("Boundary_knots")
        if function in ("bs", "ns")
        else np.append(numbers("lower_bound"), numbers("upper_bound"))
    )
    if function == "cc":
        x = functions.remainder(x - ends[0], of(ends[1] - ends[0])) + ends[0]
    basis = partial(known.FUNCTIONS[function].apply, **settings)
    knots = np.clip(np.append(numbers("knots"), ends), ends.min(), ends.max())
    with collected_warnings():
        return arithmetic.piecewise(x, basis, knots, degree, is_straight=function in ("ns", "cr"))  # type: ignore[arg-type]
