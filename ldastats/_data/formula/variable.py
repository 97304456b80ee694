"""One variable of a model, such as `log(x)`: learning it, and evaluating it on any rows."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._data.formula import known, own_python, tree, values, version1
from ldastats._data.formula.evaluation import Evaluator
from ldastats._data.formula.tree import Call, Column, Node
from ldastats._data.levels import Factor, predictor_values
from ldastats._messages import collected_warnings, warn
from ldastats.exceptions import DataWarning, InputError, LDAStatsError, Note

Value: TypeAlias = pd.Series | Factor | Array
Context: TypeAlias = Mapping[str, object]


@dataclass(frozen=True)
class Variable:
    """One factor of a formula's terms.

    `written` is its expression as the user meant it, and `expression` is the same with whatever
    it has learned from the training rows. Fitting also adds a factor's `levels`, their `coding`
    (levels x columns), and the `suffixes` that name the variable's columns. Only a response, such
    as a median split, may be other than `rowwise`.
    """

    name: str
    written: Node
    expression: Node
    levels: tuple[Hashable, ...] | None = None
    coding: Array | None = None
    suffixes: tuple[str, ...] = ("",)
    rowwise: bool = True
    meaning: Literal["R", "version 1"] = "R"

    @classmethod
    def of(cls, name: str, expression: Node) -> "Variable":
        """A variable that has learned nothing yet."""
        return cls(name, expression, expression)

    @classmethod
    def of_column(cls, name: str) -> "Variable":
        """A column as it stands."""
        return cls.of(name, Column(name))

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The columns that it is computed from."""
        return tree.columns_of(self.expression)

    @property
    def is_column(self) -> bool:
        """Whether it is an input column as it stands."""
        return isinstance(self.expression, Column)

    @property
    def learns(self) -> bool:
        """Whether it takes something from all the training rows, as `scale` does."""
        calls = (node for node in tree.walk(self.expression) if isinstance(node, Call))
        return any(map(_learns, calls))

    @property
    def learns_by_own_python(self) -> bool:
        """Whether it has a stateful transform of the user's own, which may learn anything."""
        calls = (node for node in tree.walk(self.expression) if isinstance(node, Call))
        return any(own_python.STATE in dict(call.keywords) for call in calls)

    def learn(
        self, frame: pd.DataFrame, weights: Array | None, context: Context
    ) -> tuple["Variable", Value]:
        """The variable with what it learns from complete training rows, and its value on them."""
        if self.is_column:
            return self, frame[self.inputs[0]]
        evaluator = Evaluator(frame, context, np.ones(len(frame)) if weights is None else weights)
        with self._explained(frame):
            expression, value = evaluator.visit(self.written)
            return replace(self, expression=expression), self._one_for_each_row(value, frame)

    def evaluate(self, frame: pd.DataFrame, context: Context) -> Value:
        """The value on complete rows: a Series, a Factor, or a matrix."""
        if self.is_column:
            return frame[self.inputs[0]]
        kind = Evaluator if self.meaning == "R" else version1.NumpyEvaluator
        with self._explained(frame):
            value = self._one_for_each_row(kind(frame, context).visit(self.expression)[1], frame)
        if self.meaning != "R" and self.difference_from_r() is None:
            self._compare_with_r(value, frame, context)
        return value

    @contextmanager
    def _explained(self, frame: pd.DataFrame) -> Iterator[None]:
        try:
            with np.errstate(all="ignore"):  # the caller names any row that is not finite
                yield
        except Exception as error:  # the user's own code can raise anything
            if not isinstance(error, LDAStatsError) or error.column is None:
                for name in self.inputs:
                    predictor_values(frame[name], name)  # a dirty cell is the likeliest cause
            note = error.note if isinstance(error, LDAStatsError) else Note(str(error))
            opening = f"The formula's {self.name} could not be computed."
            raise InputError(note.after(opening)) from error

    def _one_for_each_row(self, value: object, frame: pd.DataFrame) -> Value:
        if isinstance(value, list) and len(value) == len(frame):  # from the user's own code
            value = np.asarray(value)
        elif isinstance(value, Mapping):
            value = np.column_stack(list(value.values()))
        value = values.from_python(value)
        if isinstance(value, values.Logical) and value.truth.ndim == 2:
            value = values.from_python(value.truth) if value.truth.shape[1] > 1 else value
        if isinstance(value, values.Logical):
            value = values.as_factor(value)
        if isinstance(value, Factor) and len(value.codes) == len(frame):
            return replace(value, levels=replace(value.levels, name=self.name))
        if not isinstance(value, np.ndarray | pd.Series) or value.shape[:1] != (len(frame),):
            raise InputError("It must give one value for each row.")
        if value.ndim > 2 or 0 in value.shape[1:]:
            raise InputError("It must give one or more columns.")
        if value.ndim == 2:
            return value
        return pd.Series(value.array if isinstance(value, pd.Series) else value, frame.index)

    def difference_from_r(self) -> Note | None:
        """For a variable from a version 1 file, how the file shows that R would mean otherwise."""
        if self.meaning == "R":
            return None
        gave_truth = {type(level) for level in self.levels or ()} == {bool}
        difference = version1.difference_from_r(self.expression, gave_truth)
        return None if difference is None else self._not_as_in_r(difference)

    def _not_as_in_r(self, difference: str) -> Note:
        return Note(
            f"This model was fitted by ldastats 0.1, and keeps the meaning that {self.name} had "
            f"there, which is not R's: {difference}.",
            "Fit it again for R's meaning.",
            column=self.inputs[0],
            category=DataWarning,
        )

    def _compare_with_r(self, value: Value, frame: pd.DataFrame, context: Context) -> None:
        """Only the rows can show that a column holds truth values, or texts that spell numbers."""
        are_numbers = all(frame[name].dtype.kind in "iuf" for name in self.inputs)
        if are_numbers and not version1.compares(self.expression):
            return
        with suppress(InputError):
            in_r = Variable.of(self.name, version1.as_written(self.expression))
            with collected_warnings():
                agrees = _agree(_cells(value), _cells(in_r.evaluate(frame, context)))
            if not agrees:
                note = self._not_as_in_r("R gives other values for these rows")
                warn(DataWarning, note.problem, note.remedy, column=note.column)

    def is_rowwise(self, frame: pd.DataFrame, context: Context) -> bool:
        """Whether a row alone has the value that it has among the others, unlike `x - x.mean()`.

        Known functions always do. The user's own code is tried on a few rows, which is no proof.
        """
        if not tree.runs_own_python(self.expression):
            return True
        with collected_warnings():
            whole = _cells(self.evaluate(frame, context))
            codes = pd.factorize(whole[:, 0])[0]
            # Rows with different values, since any one of them may agree by chance.
            for row in {0, int(np.argmax(codes != codes[0])), int(codes.argmax()), len(frame) - 1}:
                try:
                    alone = _cells(self.evaluate(frame.iloc[[row]], context))
                except InputError:  # such as the quantiles of one row
                    return False
                if not _agree(whole[[row]], alone):
                    return False
        return True

    def learns_from_outside(self, frame: pd.DataFrame, context: Context) -> bool:
        """Whether it pairs the rows with values of the caller's, such as a list of their classes.

        If so, it learns something else from the same rows in another order.
        """
        if not self.learns_by_own_python:
            return False
        rows = frame[list(self.inputs)].dropna().infer_objects()
        order = np.random.default_rng(0).permutation(len(rows))
        with collected_warnings():
            usual = _cells(self.learn(rows, None, context)[1])
            shuffled = _cells(self.learn(rows.iloc[order].set_axis(rows.index), None, context)[1])
        if usual.dtype.kind == "f" and usual.shape == shuffled.shape:
            # Sums in another order round differently.
            return not np.allclose(usual[order], shuffled, 0, 1e-6 * np.abs(usual).max())
        return not _agree(usual[order], shuffled)

    def depends_on_other_rows(self, remedy: str) -> InputError:
        """The error for a variable that is not rowwise."""
        return InputError(
            f"The formula's {self.name} depends on the other rows, so it would mean something "
            "else for other data.",
            remedy,
            column=self.inputs[0],
        )


def _learns(call: Call) -> bool:
    keywords = dict(call.keywords)
    if call.function not in known.FUNCTIONS:
        return own_python.STATE in keywords
    if call.function == "poly":
        return "coefs" in keywords
    return known.FUNCTIONS[call.function].learn is not None


def _cells(value: Value) -> Array:
    cells = values.labels_of(value) if isinstance(value, Factor) else np.asarray(value)
    return cells.reshape(len(cells), -1)


def _agree(a: Array, b: Array) -> bool:
    if a.shape != b.shape:
        return False
    if a.dtype.kind == b.dtype.kind == "f":
        return np.allclose(a, b, 1e-9, 0, equal_nan=True)
    return bool(((a == b) | (pd.isna(a) & pd.isna(b))).all())


def inputs_of(variables: Iterable[Variable]) -> tuple[str, ...]:
    """The columns that the variables are computed from."""
    return tuple(dict.fromkeys(name for variable in variables for name in variable.inputs))
