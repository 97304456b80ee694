"""The small language in which every export is first written.

A value is a number, a text or a condition. A number may be undefined, as SQL's NULL is, and no
comparison with an undefined one holds. Nothing here raises an error for any row: an operation with
a limited domain only ever stands within `cases` that keep to it.
"""

import math
import operator
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

Key: TypeAlias = str | float
Operand: TypeAlias = "Value | float"
Branch: TypeAlias = "tuple[Value, Operand]"

# These read a column, whose name is their `column`.
INPUTS = ("number", "text", "code", "truth", "days", "seconds", "blank")
# These may fail outside their domain, so they are never worked out ahead of their `cases`.
_GUARDED = (
    "/",
    "log",
    "log2",
    "log10",
    "sqrt",
    "exp",
    "power",
    "fmod",
    "floor",
    "sin",
    "cos",
    "tan",
    "asin",
    "acos",
)
_FOLDED = {"+": operator.add, "-": operator.sub, "*": operator.mul}
# Excel nests 64 deep, and the databases refuse a sum or a call of some hundreds of terms.
MOST_TERMS = 24
USE_PYTHON = "Export it as Python."


@dataclass(eq=False)
class Value:
    """An `operation` on some `operands`. With a `name`, it gets a column or a line of its own."""

    operation: str
    operands: tuple["Value", ...] = ()
    number: float = math.nan
    keys: tuple[Key, ...] = ()
    weights: tuple[float, ...] = ()
    column: str = ""
    name: str = ""

    @property
    def is_constant(self) -> bool:
        """Whether it is the same `number` for every row."""
        return self.operation == "constant"

    @property
    def is_tame(self) -> bool:
        """Whether it can only be 0, 1, -1 or undefined, so that no product with it overflows."""
        if self.operation == "cases":
            results = (*self.operands[1::2], self.operands[-1])
            return all(result.is_tame for result in results)
        is_unit = abs(self.number) in (0, 1) or math.isnan(self.number)
        return self.operation == "truth" or (self.is_constant and is_unit)

    def named(self, name: str) -> "Value":
        """The same value, with this name unless it has one."""
        self.name = self.name or name
        return self

    def __add__(self, other: Operand) -> "Value":
        return _arithmetic("+", self, of(other))

    def __sub__(self, other: Operand) -> "Value":
        return _arithmetic("-", self, of(other))

    def __mul__(self, other: Operand) -> "Value":
        return _arithmetic("*", self, of(other))

    def __neg__(self) -> "Value":
        return self * -1

    def __abs__(self) -> "Value":
        return of(abs(self.number)) if self.is_constant else apply("abs", self)

    def __lt__(self, other: Operand) -> "Value":
        return compared("<", self, other)

    def __le__(self, other: Operand) -> "Value":
        return compared("<=", self, other)

    def __gt__(self, other: Operand) -> "Value":
        return compared(">", self, other)

    def __ge__(self, other: Operand) -> "Value":
        return compared(">=", self, other)

    def equals(self, other: Operand) -> "Value":
        """The condition that two numbers are the same."""
        return compared("=", self, other)

    def among(self, keys: Sequence[Key]) -> "Value":
        """The condition that it is one of these texts or numbers."""
        chunks = range(0, len(keys), MOST_TERMS)
        return together(
            "or", [Value("in", (self,), keys=tuple(keys[at:][:MOST_TERMS])) for at in chunks]
        )

    @property
    def is_missing(self) -> "Value":
        """The condition that it is undefined."""
        return apply("missing", _without_nan(self))

    @property
    def is_known(self) -> "Value":
        """The condition that it is defined."""
        return apply("known", _without_nan(self))


def of(operand: Operand) -> Value:
    """A number as a value. NaN is undefined."""
    return operand if isinstance(operand, Value) else Value("constant", number=float(operand))


def apply(operation: str, *operands: Operand) -> Value:
    """An operation as it stands."""
    return Value(operation, tuple(map(of, operands)))


def _arithmetic(operation: str, left: Value, right: Value) -> Value:
    if left.is_constant and right.is_constant:
        return of(_FOLDED[operation](left.number, right.number))
    neutral = 1 if operation == "*" else 0
    if right.is_constant and right.number == neutral:
        return left
    if left.is_constant and left.number == neutral and operation != "-":
        return right
    return apply(operation, left, right)


def _without_nan(value: Value) -> Value:
    """Arithmetic on infinities can give NaN, which some databases hold greater than any number."""
    is_clean = value.operation in (*INPUTS, "constant") or value.is_tame
    return value if is_clean else apply("no nan", value)


def compared(relation: str, left: Operand, right: Operand) -> Value:
    """The condition that two numbers are defined, and stand in this relation."""
    return apply(relation, _without_nan(of(left)), _without_nan(of(right)))


def together(operation: str, operands: Sequence[Value]) -> Value:
    """An operation on any number of operands, such as "and", "sum" or "greatest"."""
    if len(operands) <= MOST_TERMS:
        return operands[0] if len(operands) == 1 else Value(operation, tuple(operands))
    starts = range(0, len(operands), MOST_TERMS)
    return together(operation, [together(operation, operands[at:][:MOST_TERMS]) for at in starts])


def cases(*branches: Branch, otherwise: Operand = math.nan) -> Value:
    """The result of the first branch whose condition holds."""
    rest = of(otherwise)
    kept = [(condition, of(result)) for condition, result in branches]
    while kept and all(
        each.is_constant and math.isnan(each.number) for each in (rest, kept[-1][1])
    ):
        kept.pop()
    if len(kept) > MOST_TERMS:
        rest = cases(*kept[MOST_TERMS:], otherwise=rest).named("other cases")
    pairs = [part for branch in kept[:MOST_TERMS] for part in branch]
    return apply("cases", *pairs, rest) if kept else rest


def weighted(constant: float, weights: Iterable[float], operands: Sequence[Value]) -> Value:
    """A constant plus each operand times its weight. The operands must have names."""
    return Value("weighted", tuple(operands), float(constant), weights=tuple(map(float, weights)))


@dataclass(frozen=True)
class Line:
    """One named value, as the `text` of some language that refers to the lines that it `needs`."""

    value: Value
    name: str
    text: str
    needs: frozenset[str]


Writer: TypeAlias = Callable[[Value, Sequence[str]], str]


def _in_order(results: Iterable[Value]) -> list[Value]:
    """Every value once, after its operands."""
    seen: dict[Value, None] = {}

    def visit(value: Value) -> None:
        if value not in seen:
            for operand in value.operands:
                visit(operand)
            seen[value] = None

    for result in results:
        visit(result)
    return list(seen)


def _uses(order: Sequence[Value], write: Writer) -> Counter[Value]:
    """How often each value would be written out, if it had no name."""
    uses: Counter[Value] = Counter()
    for value in reversed(order):
        marks = [f"\0{place}\0" for place in range(len(value.operands))]
        text = write(value, marks)
        counts = Counter(text.split("\0")[1::2])
        is_copied = value.operation in _GUARDED or [text] == marks
        for place, operand in enumerate(value.operands):
            uses[operand] += counts[str(place)] * (max(uses[value], 1) if is_copied else 1)
    return uses


def lines_of(
    results: Sequence[Value], write: Writer, spell: Callable[[str], str], longest: float = math.inf
) -> dict[Value, Line]:
    """A line for each value that has a name, is used twice or is too long, in a working order.

    `write` takes a value and its operands' texts to its own. `spell` makes a new name of a title.
    """
    order = _in_order(results)
    uses = _uses(order, write)
    lines: dict[Value, Line] = {}
    texts: dict[Value, str] = {}
    needs: dict[Value, frozenset[str]] = {}
    for value in order:
        operands = [texts[operand] for operand in value.operands]
        texts[value] = text = write(value, operands)
        needs[value] = frozenset().union(*(needs[operand] for operand in value.operands))
        stays_inline = value.is_constant or value.operation in _GUARDED or [text] == operands
        if value.name or len(text) > longest or (uses[value] > 1 and not stays_inline):
            texts[value] = name = spell(value.name or "step")
            lines[value] = Line(value, name, text, needs[value])
            needs[value] = frozenset([name])
    return lines


def chain(bracketed: Callable[[Sequence[str]], str], operator: str, terms: Sequence[str]) -> str:
    """Terms joined by an operator, in enough brackets to keep a parser's stack shallow."""
    if len(terms) > MOST_TERMS + 1:
        starts = range(0, len(terms), MOST_TERMS)
        groups = [chain(bracketed, operator, terms[at:][:MOST_TERMS]) for at in starts]
        return chain(bracketed, operator, groups)
    return bracketed([terms[0], *(f"{operator} {term}" for term in terms[1:])])
