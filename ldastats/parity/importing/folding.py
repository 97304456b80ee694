"""Moving a MASS fit from the columns that it was fitted to onto predictors that we can compute."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ldastats._core.rows import Array
from ldastats.estimators import imported
from ldastats.estimators.quadratic import QuadraticEstimate
from ldastats.exceptions import InputError
from ldastats.parity.importing.columns import Columns, Combination, Predictor
from ldastats.parity.references.replies import Reply

# Beyond this, undoing the steps would cost the class means their last digits.
_WORST_CONDITION = 1e4


@dataclass(frozen=True)
class Folding:
    """The fit's columns are `predictors @ weights + constants`, and `weights` has an inverse."""

    predictors: tuple[Predictor, ...]
    weights: Array
    constants: Array

    @classmethod
    def of(cls, columns: Mapping[str, Combination], table: Columns) -> "Folding":
        """Undo the linear steps if that loses nothing, to have coefficients in the user's units.

        After a reduction, such as to a few components, the class means of the user's columns are
        not known. The fit's own columns are then the predictors.
        """
        for name, column in columns.items():
            if not np.isfinite([*column.weights.values(), column.constant]).all():
                raise InputError(
                    f"The R model's centring or scaling of {name} is not a finite number.",
                    "Remove that column, and refit in R.",
                    column=name,
                )
        predictors = tuple(dict.fromkeys(each for c in columns.values() for each in c.weights))
        weights = np.array(
            [[column.weights.get(each, 0.0) for column in columns.values()] for each in predictors]
        )
        has_distinct_names = len({each.name for each in predictors}) == len(predictors)
        if has_distinct_names and _is_invertible(weights):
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

    def _means(self, parts: Reply) -> Array:
        return np.linalg.solve(self.weights.T, (parts["means"] - self.constants).T).T


def _is_invertible(weights: Array) -> bool:
    lengths = np.linalg.norm(weights, axis=1, keepdims=True)
    if weights.shape[0] != weights.shape[1] or not lengths.all():
        return False
    return bool(np.linalg.cond(weights / lengths) < _WORST_CONDITION)
