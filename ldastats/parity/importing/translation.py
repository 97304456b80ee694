"""From R's description of a model to a design, and to the fit's place on that design."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ldastats._core.rows import Array
from ldastats._core.rules import LinearRule
from ldastats._data.design import Design
from ldastats._data.formula import Variable
from ldastats._messages import listing
from ldastats.exceptions import InputError, Option
from ldastats.models import imported
from ldastats.models.qda.estimator import QuadraticEstimate
from ldastats.parity.importing import steps
from ldastats.parity.importing.columns import BY_HAND, Combination, NamedColumns, Predictor
from ldastats.parity.importing.formula import Formula, response_of
from ldastats.parity.references.mass_model import Coding, MassModel
from ldastats.parity.references.replies import Reply

# Beyond this, undoing the steps would cost the class means their last digits.
_WORST_CONDITION = 1e4


@dataclass(frozen=True)
class Folding:
    """The fit's columns are `predictors @ weights + constants`."""

    predictors: tuple[Predictor, ...]
    weights: Array
    constants: Array

    @classmethod
    def of(
        cls, columns: Mapping[str, Combination], table: NamedColumns, *, has_means: bool
    ) -> "Folding":
        """Undo the linear steps if that loses nothing, to have coefficients in the user's units.

        After a reduction, such as to a few components, the class means of the user's columns are
        not known. The fit's own columns are then the predictors, if it `has_means`.
        """
        for name, column in columns.items():
            if not np.isfinite([*column.weights.values(), column.constant]).all():
                raise InputError(
                    f"The R model's centring or scaling of {name} is not a finite number.",
                    BY_HAND,
                    column=name,
                )
        predictors = tuple(dict.fromkeys(each for c in columns.values() for each in c.weights))
        weights = np.array(
            [[column.weights.get(each, 0.0) for column in columns.values()] for each in predictors]
        )
        has_distinct_names = len({each.name for each in predictors}) == len(predictors)
        if has_distinct_names and (not has_means or _is_invertible(weights)):
            return cls(predictors, weights, np.array([c.constant for c in columns.values()]))
        own = []
        for name, column in columns.items():
            plain = column if column.predictor else table.computed(name, table.expression(column))
            own.append(Predictor(name, next(iter(plain.weights)).parts))
        return cls(tuple(own), np.eye(len(own)), np.zeros(len(own)))

    def linear(self, parts: Reply) -> imported.SavedAxes:
        """The estimate of an `lda` object."""
        return imported.SavedAxes(self._means(parts), self.weights @ parts["scaling"], parts["svd"])

    def quadratic(self, parts: Reply) -> QuadraticEstimate:
        """The estimate of a `qda` object."""
        whiteners = [self.weights @ each for each in np.moveaxis(parts["whiteners"], 2, 0)]
        logdets = parts["ldet"] - 2 * np.linalg.slogdet(self.weights)[1]
        return imported.quadratic_estimate(parts["counts"], self._means(parts), whiteners, logdets)

    def logit(self, parts: Reply) -> LinearRule:
        """The estimate of a `glm` or a `multinom`."""
        intercepts, slopes = parts["intercepts"], parts["slopes"]
        origin = np.zeros(len(self.predictors))
        return LinearRule(origin, intercepts + self.constants @ slopes, self.weights @ slopes)

    def _means(self, parts: Reply) -> Array:
        return np.linalg.solve(self.weights.T, (parts["means"] - self.constants).T).T


def _is_invertible(weights: Array) -> bool:
    lengths = np.linalg.norm(weights, axis=1, keepdims=True)
    if weights.shape[0] != weights.shape[1] or not lengths.all():
        return False
    return bool(np.linalg.cond(weights / lengths) < _WORST_CONDITION)


@dataclass(frozen=True)
class Translation:
    """An R model in our terms. `constants` are the values that its formulas took from the file."""

    response: Variable
    design: Design
    folding: Folding
    constants: Mapping[str, object]


def translate(
    description: Reply, saved: MassModel | None, rename: Mapping[str, str]
) -> Translation:
    """Carry out each step, and then the fit's own formula, on the user's columns.

    `saved` is any fit of MASS. A logit states its contrasts, so its formula is the last step.
    """
    python_names = {theirs: ours for ours, theirs in rename.items()}
    inputs = description.get("inputs") or {}
    table = NamedColumns(
        python_names, dict(zip(inputs.get("names") or (), inputs.get("kinds") or (), strict=False))
    )
    constants = description["constants"] or {}
    constants_used: dict[str, object] = {}
    their_steps = description["steps"] or []
    steps.check_known(their_steps)
    for step in their_steps:
        if step["kind"][0] != "formula":
            steps.STEPS[step["kind"][0]](table, step)
            continue
        formula = Formula(step, _stated_codings(step), constants)
        for name, column in formula.columns(table, step.get("names")).items():
            table[name] = column
        constants_used |= formula.constants_used
    parts = description["fitted_logit"] if saved is None else saved.parts
    if saved is None:
        columns = {name: table[name] for name in parts["names"]}
    elif "formula" in saved.parts:
        codings = {number: saved.coding(number) for number in saved.factors()}
        formula = Formula(saved.parts, codings, constants)
        columns = formula.columns(table, saved.names)
        constants_used |= formula.constants_used
    else:
        columns = _columns_of_matrix(saved, table)
    folding = Folding.of(columns, table, has_means=saved is not None)
    response = _response(description, parts, python_names)
    design = _design(description, parts, table, folding.predictors)
    _check_rename(rename, response, table)
    return Translation(response, design, folding, constants_used)


def _stated_codings(step: Reply) -> dict[int, Coding]:
    return {
        number: Coding(coding["matrix"], list(coding["suffixes"]), "")
        for number, coding in enumerate(step["codings"])
        if coding is not None
    }


def _columns_of_matrix(saved: MassModel, table: NamedColumns) -> dict[str, Combination]:
    if len(set(saved.names)) < len(saved.names):
        raise InputError(
            f"The R model's columns, {listing(saved.names)}, do not each have a name of their own.",
            BY_HAND,
        )
    return {name: table[name] for name in saved.names}


def _response(description: Reply, parts: Reply, python_names: Mapping[str, str]) -> Variable:
    if len(description.get("response") or ()) == 1:
        response = Variable.of_column(description["response"][0])
    elif "formula" in parts:
        response = response_of(parts)
    else:
        response = Variable.of_column("y")
    if response.is_column and response.inputs[0] in python_names:
        return Variable.of_column(python_names[response.inputs[0]])
    return response


def _design(
    description: Reply, parts: Reply, table: NamedColumns, predictors: tuple[Predictor, ...]
) -> Design:
    their_steps = description["steps"] or []
    their_inputs = (description.get("inputs") or {}).get("names") or ()
    strangers = [name for name in table.inputs_read if name not in their_inputs]
    design = table.design(predictors, their_inputs)
    needed = [name for name in strangers if name in design.inputs]
    if their_steps and their_inputs and needed:
        raise InputError(
            f"The R model's fit takes {listing(needed)}, which its steps do not make from its "
            "predictors.",
            BY_HAND,
            column=needed[0],
        )
    is_named = parts["names"] is not None and all(
        step["columns"] for step in their_steps if step["kind"][0] == "components"
    )
    if "formula" in parts and len(their_steps) == ("slopes" in parts):
        return replace(design, formula=parts["formula"][0])
    are_numbers = all(each.is_column and each.levels is None for each in design.variables)
    if are_numbers and set(design.names) == set(design.layout):
        return Design(design.names, design.layout, is_named)
    return replace(design, named=is_named)


def _check_rename(rename: Mapping[str, str], response: Variable, table: NamedColumns) -> None:
    unknown = [
        theirs
        for ours, theirs in rename.items()
        if theirs not in table.inputs_read and ours not in response.inputs
    ]
    if unknown:
        columns = listing(table.inputs_read, 12)
        raise InputError(
            (Option("rename"), f" maps to {listing(unknown)}, and R's columns are {columns}."),
            "Map each of Python's names to one of those.",
        )
    clashes = [ours for ours in rename if ours in table.inputs_read and ours not in rename.values()]
    if clashes or len(set(rename.values())) < len(rename):
        raise InputError(
            (Option("rename"), " does not give each column a name of its own."),
            "Map them one to one.",
        )
