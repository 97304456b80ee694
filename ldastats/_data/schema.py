"""What a model knows of its data without the rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from ldastats._core.limits import check_total_weight
from ldastats._core.rows import Array
from ldastats._data import wording
from ldastats._data.containers import Label
from ldastats._data.design import Design
from ldastats._data.doubts import check_classes, check_levels
from ldastats._data.formula import Variable
from ldastats._data.frames import names_index
from ldastats._data.groups import Grouping
from ldastats._data.intake import Attrition, MissingPolicy
from ldastats._data.levels import LEAVE_OUT, Levels, as_index
from ldastats._data.reading import Reading
from ldastats._messages import listing, plural, warn
from ldastats.exceptions import DataWarning, InputError, Note, Option, Text

WEIGHT = "the weight"
WEIGHTED = Note(
    "Each row counts as often as its frequency weight.",
    "Without groups, validation takes its copies as separate cases.",
)


@dataclass(frozen=True)
class Schema:
    """The response, its classes, and the design of the predictors.

    `counts` include frequency weights, and `dropped` is the rows that had a missing value.
    `reading` says how the data's file was read, and `grouping` that the rows come in groups.
    `worth` is the independent rows that a unit of weight counts for in any uncertainty. It is 1
    unless the weights are fractional, and then it gives Kish's effective number of rows.
    """

    response: Variable
    classes: tuple[Label, ...]
    counts: Array
    design: Design
    missing: MissingPolicy = "raise"
    dropped: int = 0
    whole_weights: bool = True
    notes: tuple[Note, ...] = ()
    reading: Reading = field(default_factory=Reading)
    grouping: Grouping | None = None
    worth: float = 1.0
    gaps: tuple[tuple[str, int], ...] = ()  # how many of the dropped rows lack each column
    filled: tuple[tuple[str, int], ...] = ()  # and how many of the others had it filled

    @property
    def columns(self) -> tuple[str, ...]:
        """The input columns of the response and the predictors."""
        return (*self.response.inputs, *self.design.inputs)

    @cached_property
    def labels(self) -> dict[str, str]:
        """A reader's words for each column that has any."""
        return wording.distinct(dict(self.reading.variable_labels))

    @cached_property
    def worded_names(self) -> pd.Index:
        """The predictors, as a paper or a figure names them."""
        return pd.Index(wording.of_predictors(self.design, self.labels), dtype=object)

    @property
    def worded_response(self) -> str:
        """The response, as a paper or a figure names it."""
        return wording.of_variable(self.response, self.labels)

    @cached_property
    def class_index(self) -> pd.Index:
        """The classes, to label a table with."""
        return as_index(self.classes)

    @cached_property
    def names(self) -> pd.Index:
        """The predictors, to label a table with."""
        return pd.Index(self.design.names)

    @cached_property
    def message_names(self) -> pd.Index:
        """The same, for messages alone. Inferring their type would take a tenth of a small fit."""
        return names_index(self.design.names)

    @cached_property
    def terms(self) -> pd.Index:
        """The intercept, `const`, and then the predictors."""
        return pd.Index(("const", *self.design.names))

    @property
    def nobs(self) -> float:
        """The rows, counting frequency weights. It is an int if they are whole."""
        total = self.counts.sum()
        return int(total) if self.whole_weights else float(total)


def no_predictors() -> InputError:
    """The error for a model with nothing to predict from."""
    return InputError("There are no predictors.", "Give at least one column.")


def no_rows(dropped: int, empty_columns: Sequence[str] = ()) -> InputError:
    """The error for data in which no row is usable."""
    problem = "There are no rows to fit"
    remedy: Text = "Check the data and any filter on them."
    if dropped:
        problem += f": all {dropped:,} have a missing value"
    if dropped and len(empty_columns):
        problem += f", since column {listing(empty_columns)} is empty"
        remedy = ("Fill it in or, if it is a predictor, ", LEAVE_OUT, ".")
    return InputError(f"{problem}.", remedy, column=next(iter(empty_columns), None))


def dropped_note(rows: int) -> Note:
    """The note that so many rows were left out."""
    return Note(f"{plural(rows, 'row')} dropped for missing values.")


def describe(
    response: Variable,
    classes: Levels,
    counts: Array,
    design: Design,
    factors: Sequence[Levels],
    missing: MissingPolicy,
    attrition: Attrition,
    formula_notes: Sequence[Note],
) -> Schema:
    """Check the classes and the design, and note whatever was left out or is doubtful."""
    check_total_weight(counts.sum())
    # This comes first, since too few rows may be refused below.
    notes = _most_rows_dropped(attrition, classes.counts.sum())
    notes += check_classes(classes, weighted=attrition.weights != "none")
    notes += formula_notes
    for levels in factors:
        notes += check_levels(levels)
    _check_names(design.names)
    is_fractional = attrition.weights == "fractional"
    squares = attrition.squared_weights
    notes += _attrition_notes(attrition, classes.counts.sum())
    return Schema(
        response=response,
        classes=classes.used().labels,
        counts=counts,
        design=design,
        missing=missing,
        dropped=attrition.dropped,
        gaps=tuple(
            (role.column or WEIGHT, count) for role, count in attrition.gaps.items() if count
        ),
        whole_weights=not is_fractional,
        notes=tuple(notes),
        worth=float(counts.sum() / squares) if is_fractional and squares else 1.0,
    )


def _most_rows_dropped(attrition: Attrition, remaining: float) -> list[Note]:
    if attrition.dropped <= remaining:
        return []
    role, count = attrition.gaps.most_common(1)[0]
    problem = (
        f"Most rows are dropped, and {remaining:,.0f} remain. {role.title} is missing in {count:,}."
    )
    return [warn(DataWarning, problem, ("Fill it in, or ", LEAVE_OUT, "."), column=role.column)]


def _check_names(names: Sequence[str]) -> None:
    if not names:
        raise no_predictors()
    if len({"const", *names}) <= len(names):
        terms = pd.Index(["const", *names])
        repeated = terms[terms.duplicated()]
        raise InputError(
            f"The name {listing(repeated)} belongs to two terms. The intercept is named 'const'.",
            "Rename the column.",
            column=repeated[0],
        )


def _attrition_notes(attrition: Attrition, rows: float) -> list[Note]:
    notes = []
    if attrition.dropped:
        notes.append(dropped_note(attrition.dropped))
    if attrition.weightless:
        notes.append(Note(f"{plural(attrition.weightless, 'row')} with weight 0 left out."))
    if attrition.weights == "whole":
        notes.append(WEIGHTED)
    if attrition.weights == "fractional":
        of_fractions = (
            "The values of ",
            Option("freq_weights"),
            " are not whole numbers. Estimates use them as they are, and tests and intervals count "
            f"each of the {rows:,.0f} rows once.",
        )
        notes.append(Note(of_fractions))
    return notes
