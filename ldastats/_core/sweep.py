"""Every column regressed on a changing set of them, by one rank-one update for each change."""

import numpy as np

from ldastats._core.rows import Array, rowdot


class Sweep:
    """Regressions in the scatter root'root, which is never formed, to keep its digits.

    `vectors` has a row for each column of the root. For a column outside the `chosen` ones, that is
    its residual on them. For a chosen one it is the dual vector: the chosen columns' products with
    it are 0, but for its own, which is 1. `logdet` is of the chosen columns' scatter.
    """

    def __init__(self, root: Array) -> None:
        self.vectors = np.array(root.T, order="C")
        self.chosen: list[int] = []
        self.logdet = 0.0
        # A row for each chosen column, in order: its coefficient in the regression of every column.
        self._coefficients = np.zeros((min(root.shape), root.shape[1]))

    @property
    def coefficients(self) -> Array:
        """Chosen x all columns."""
        return self._coefficients[: len(self.chosen)]

    def residuals(self) -> Array:
        """Each column's sum of squares given the chosen ones, other than itself."""
        squares = rowdot(self.vectors, self.vectors)
        squares[self.chosen] = 1 / squares[self.chosen]
        return squares

    def pivots(self, columns: Array) -> Array:
        """Sums of squares whose product is the determinant of some columns, given the chosen ones.

        They are all in the model, and then each other's are not given, or all out of it.
        """
        diagonal = np.diag(np.linalg.qr(self.vectors[columns].T, mode="r"))
        squares = np.pad(diagonal**2, (0, len(columns) - len(diagonal)))
        return 1 / squares if columns[0] in self.chosen else squares

    def enter(self, column: int) -> None:
        """Add a column that has a residual."""
        residual = self.vectors[column].copy()
        squares = residual @ residual
        slopes = self.vectors @ residual / squares
        slopes[self.chosen] = 0
        on_chosen = self.coefficients[:, column].copy()
        self.coefficients[...] -= on_chosen[:, None] * slopes
        self._coefficients[len(self.chosen)] = slopes
        slopes[self.chosen] = on_chosen / squares
        self.vectors -= slopes[:, None] * residual
        self.vectors[column] = residual / squares
        self.chosen.append(column)
        self.logdet += np.log(squares)

    def remove(self, column: int) -> None:
        """Take out a chosen column."""
        place = self.chosen.index(column)
        dual = self.vectors[column].copy()
        squares = dual @ dual
        slopes = self.coefficients[place].copy()
        overlaps = (self.vectors @ dual)[self.chosen] / squares
        self.coefficients[...] -= overlaps[:, None] * slopes
        self.coefficients[place:-1] = self.coefficients[place + 1 :]
        moves = slopes / squares
        moves[self.chosen] = -overlaps
        self.vectors += moves[:, None] * dual
        self.vectors[column] = dual / squares
        del self.chosen[place]
        self.logdet += np.log(squares)
