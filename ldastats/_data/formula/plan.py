"""A whole formula: its response, its variables, and the terms that they are multiplied into."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from ldastats._data.formula import known, own_python, syntax, tree
from ldastats._data.formula.names import Names, checked
from ldastats._data.formula.terms import Expansion, Term
from ldastats._data.formula.tree import Call, Column, Name, Node
from ldastats._data.formula.variable import Context, Variable, inputs_of
from ldastats.exceptions import InputError, Note, Option


@dataclass(frozen=True)
class Plan:
    """What to compute from the columns: variables, and terms as tuples of their positions.

    `unnamed` are the columns that are predictors only because every other column was asked for.
    """

    variables: tuple[Variable, ...]
    terms: tuple[Term, ...]
    response: Variable | None = None
    formula: str | None = None
    context: dict[str, object] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    unnamed: tuple[str, ...] = ()

    @classmethod
    def of_columns(cls, names: Sequence[str], response: str | None = None) -> "Plan":
        """Every column as a term of its own."""
        variables = tuple(map(Variable.of_column, names))
        terms = tuple((position,) for position in range(len(names)))
        if response is None:
            return cls(variables, terms)
        formula = f"{response} ~ {' + '.join(names)}"
        return cls(variables, terms, Variable.of_column(response), formula)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that the predictors are computed from."""
        return inputs_of(self.variables)

    @property
    def all_inputs(self) -> tuple[str, ...]:
        """Those, and the columns of the response."""
        return inputs_of([*self.variables, *filter(None, [self.response])])


class _Catalogue:
    """The distinct variables of a formula, numbered as they appear."""

    def __init__(self, names: Names) -> None:
        self.names = names
        self.variables: list[Variable] = []
        self.numbers: dict[tuple[str, Node], int] = {}

    def number_of(self, node: Node) -> int:
        resolved = self.names.variable(node)
        if tree.depth_of(resolved) > tree.MAX_DEPTH:
            raise InputError("The formula is nested too deeply.", "Compute a part of it first.")
        name = syntax.name_of(resolved)
        if not tree.columns_of(resolved):
            raise InputError(f"The formula's {name} uses no column of the data.", "Remove it.")
        expression = checked(resolved)
        if (name, expression) not in self.numbers:
            self.numbers[name, expression] = len(self.variables)
            self.variables.append(Variable.of(name, expression))
        return self.numbers[name, expression]


def parse(
    formula: str, columns: Sequence[str], context: Context, reserved: Collection[str] = ()
) -> Plan:
    """Plan a formula. `.` is every column but the response's and the `reserved` ones."""
    if not isinstance(formula, str):
        raise InputError(
            f"The formula must be text, such as 'y ~ .', not {type(formula).__name__}."
        )
    left, right = syntax.read_formula(formula)
    if left == Name(".") or (isinstance(left, Call) and left.function in ("+", "-", ":", "*")):
        raise InputError(f"The formula {formula!r} must have one column of classes before the ~.")
    catalogue = _Catalogue(Names(dict.fromkeys(columns), context))
    response_number = catalogue.number_of(left)
    response = catalogue.variables[response_number]
    taken = {*response.inputs, *reserved}
    named: set[str] = set()

    def named_variable(node: Node) -> int:
        number = catalogue.number_of(node)
        named.update(catalogue.variables[number].inputs)
        return number

    def other_columns() -> list[int]:
        return [catalogue.number_of(Column(name)) for name in columns if name not in taken]

    expansion = Expansion(named_variable, other_columns)
    terms = list(expansion.terms(right).values())
    if (response_number,) in terms:
        raise InputError(
            f"The formula {formula!r} has the response among its predictors.", "Remove it."
        )
    numbers = dict.fromkeys(number for term in terms for number in term)
    positions = {number: position for position, number in enumerate(numbers)}
    variables = tuple(catalogue.variables[number] for number in numbers)
    renumbered = [tuple(sorted(positions[number] for number in term)) for term in terms]
    notes: tuple[Note, ...] = ()
    if not expansion.has_intercept:
        notes = (Note("The formula's removal of the intercept has no effect."),)
    expressions = [variable.expression for variable in (*variables, response)]
    needed = own_python.needed_context(expressions, context)
    unnamed = tuple(name for name in inputs_of(variables) if name not in named)
    in_order = tuple(sorted(renumbered, key=len))
    return Plan(variables, in_order, response, formula, needed, notes, unnamed)


def check_context(formula: str, context: Context) -> None:
    """Refuse a function in `context` that the formula calls by a known function's name."""
    nodes = (node for side in syntax.read_formula(formula) for node in tree.walk(side))
    for name in (node.function for node in nodes if isinstance(node, Call)):
        if known.is_known(name) and _is_another(name, context):
            raise InputError(
                (f"The formula's {name} is built in, and ", Option("context"), " has another."),
                "To use your own, give it another name. To use the built-in one, leave yours out.",
            )


def _is_another(name: str, context: Context) -> bool:
    """Whether the caller has a function of this name that is not just NumPy's."""
    own = context.get(name)
    return callable(own) and own is not getattr(own_python.MODULES["np"], name, None)
