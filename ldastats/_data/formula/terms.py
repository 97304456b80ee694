"""The algebra of a formula's right side: which variables are multiplied into which terms."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import TypeAlias

from ldastats._data.formula.syntax import name_of
from ldastats._data.formula.tree import Call, Constant, Name, Node
from ldastats.exceptions import InputError

# A term is the numbers of its variables. Their order does not tell two terms apart.
Term: TypeAlias = tuple[int, ...]
Terms: TypeAlias = dict[frozenset[int], Term]

_MOST_WORK = 500_000  # variables placed in terms, which takes a fraction of a second


def _distinct(terms: Iterable[Term]) -> Terms:
    distinct: Terms = {}
    for term in terms:
        distinct.setdefault(frozenset(term), term)
    return distinct


class Expansion:
    """Expands `+`, `-`, `:`, `*`, `/`, `%in%`, `^` and `.` as R does.

    `number_of` takes any other node to its variable's number. `dot` gives the numbers of the
    columns that `.` stands for.
    """

    def __init__(self, number_of: Callable[[Node], int], dot: Callable[[], Sequence[int]]) -> None:
        self.number_of = number_of
        self.dot = dot
        self.has_intercept = True
        self.work = 0

    def terms(self, node: Node) -> Terms:
        """The terms of a formula, or of a part of one, in the order in which they arise."""
        match node:
            case Name("."):
                return self._counted(_distinct((number,) for number in self.dot()))
            case Constant(0 | 1 as value) if not isinstance(value, bool):
                self.has_intercept = bool(value)
                return {}
            case Call("+" | "-"):
                return self._sum(node)
            case Call("**", (base, exponent)):
                return self._power(base, exponent)
            case Call(":" | "*" | "/" | "%in%" as operator, operands):
                combine = {
                    ":": self._interaction,
                    "*": self._crossing,
                    "/": self._nesting,
                    "%in%": self._within,
                }[operator]
                return reduce(combine, map(self._operand, operands))
            case Call("|"):
                raise InputError(
                    f"The formula's {name_of(node)} is not a term: there are no random effects.",
                    "For a logical 'or', write it inside I().",
                )
        return _distinct([(self.number_of(node),)])

    def _operand(self, node: Node) -> Terms:
        if isinstance(node, Constant):
            raise InputError(
                f"The formula multiplies or divides terms by {name_of(node)}.",
                "For arithmetic, write it inside I().",
            )
        return self.terms(node)

    def _counted(self, terms: Terms) -> Terms:
        self._spend(len(terms) // 10)
        return terms

    def _spend(self, work: int) -> None:
        self.work += work
        if self.work > _MOST_WORK:
            raise InputError(
                "The formula has too many interactions.",
                "Lower its power, or cross fewer predictors.",
            )

    def _sum(self, node: Call) -> Terms:
        total: Terms = {}
        for position, operand in enumerate(node.arguments):
            removes = node.function == "-" and (position > 0 or len(node.arguments) == 1)
            while isinstance(operand, Call) and _is_sign(operand):
                removes ^= operand.function == "-"
                operand = operand.arguments[0]
            had_intercept = self.has_intercept
            terms = self._counted(self.terms(operand))
            for key, term in terms.items():
                if removes:
                    total.pop(key, None)
                else:
                    total.setdefault(key, term)
            if removes:
                is_intercept = isinstance(operand, Constant)
                self.has_intercept = not self.has_intercept if is_intercept else had_intercept
        return total

    def _interaction(self, left: Terms, right: Terms) -> Terms:
        self._spend(sum(map(len, left)) * len(right) + sum(map(len, right)) * len(left))
        products = (a + b for a in left.values() for b in right.values())
        return _distinct(tuple(dict.fromkeys(product)) for product in products)

    def _crossing(self, left: Terms, right: Terms) -> Terms:
        return _distinct(
            [*left.values(), *right.values(), *self._interaction(left, right).values()]
        )

    def _within(self, inner: Terms, outer: Terms) -> Terms:
        return self._interaction(inner, _all_together(outer))

    def _nesting(self, outer: Terms, inner: Terms) -> Terms:
        nested = self._interaction(_all_together(outer), inner)
        return _distinct([*outer.values(), *nested.values()])

    def _power(self, base: Node, exponent: Node) -> Terms:
        power = exponent.value if isinstance(exponent, Constant) else None
        written = f"{name_of(base)}^{name_of(exponent)}"
        if not isinstance(power, int) or power < 1:
            raise InputError(
                f"In the formula's {written}, the order of interactions must be a whole number.",
                f"For a power, write I({written}).",
            )
        terms = self._operand(base)
        is_a_list = base == Name(".") or (isinstance(base, Call) and base.function in ("+", "-"))
        if len(terms) == 1 and not is_a_list:
            raise InputError(
                f"The formula's {written} is no power: ^ crosses terms, and there is only one.",
                f"For a power, write I({written}). Otherwise write {name_of(base)}.",
            )
        crossed = terms
        for _ in range(min(power, len(terms)) - 1):
            crossed = self._interaction(crossed, terms)
        return crossed


def _is_sign(node: Call) -> bool:
    return node.function in ("+", "-") and len(node.arguments) == 1


def _all_together(terms: Terms) -> Terms:
    """The one term that has every variable of these."""
    variables = dict.fromkeys(number for term in terms.values() for number in term)
    return _distinct([tuple(variables)]) if variables else {}
