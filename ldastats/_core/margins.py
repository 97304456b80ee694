"""The margins of rows along a direction, which has a row of coefficients for each class.

A row's margin over a class is its own class's score less that one's. A pair is a row with a class
other than its own, so marks and multipliers of pairs are rows x classes.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ldastats._core.rows import Array, blocks

SLACK = 1e-9  # a margin this far below zero still counts as a tie
STRICT = 1e-6  # a margin above this is more than a tie


@dataclass(frozen=True)
class Pairs:
    """Whitened `rows`, whose first column is 1, and their classes."""

    rows: Array
    codes: Array
    class_count: int

    @property
    def is_own(self) -> Array:
        """Marks each row's own class."""
        return self.codes[:, None] == np.arange(self.class_count)

    def margins(self, direction: Array) -> Array:
        """Each row's margin over each class."""
        scores = self.rows @ direction.T
        own_scores = scores[np.arange(len(scores)), self.codes, None]
        return own_scores - scores

    def constraints(self, marked: Array) -> sparse.csr_array:
        """For each marked pair, the linear function of the direction that is its margin."""
        positions, rivals = np.nonzero(marked)
        width = self.rows.shape[1]
        owners = self.codes[positions].astype(np.intp)  # int8 codes would overflow in the product
        own_columns = owners[:, None] * width + np.arange(width)
        rival_columns = rivals[:, None] * width + np.arange(width)
        columns = np.hstack([own_columns, rival_columns])
        values = np.hstack([self.rows[positions], -self.rows[positions]])
        starts = np.arange(len(positions) + 1) * 2 * width
        shape = (len(positions), self.class_count * width)
        return sparse.csr_array((values.ravel(), columns.ravel(), starts), shape=shape)

    def sum_of_margins(self, multipliers: Array) -> Array:
        """The linear function of the direction that is a weighted sum of the margins."""
        multiples = -multipliers.astype(float)
        multiples[np.arange(len(self.rows)), self.codes] += multipliers.sum(axis=1)
        return multiples.T @ self.rows

    def sum_of_squares(self, multipliers: Array) -> Array:
        """K x width x K x width: the quadratic form that is a weighted sum of squared margins."""
        width = self.rows.shape[1]
        classes = np.arange(self.class_count)
        form = np.zeros((self.class_count, width) * 2)
        for own in classes:
            by_rival = self._products(np.flatnonzero(self.codes == own), multipliers)
            form[own, :, own] += by_rival.sum(axis=0)
            form[classes, :, classes] += by_rival
            form[:, :, own] -= by_rival
            form[own] -= by_rival.transpose(1, 0, 2)
        return form

    def _products(self, members: Array, multipliers: Array) -> Array:
        """For each class, the cross-product of some rows, weighted by their multipliers for it."""
        width = self.rows.shape[1]
        products = np.zeros((self.class_count * width, width))
        for block in blocks(len(members), len(products)):
            rows = self.rows[members[block]]
            weighted = multipliers[members[block], :, None] * rows[:, None]
            products += weighted.reshape(len(rows), -1).T @ rows
        return products.reshape(self.class_count, width, width)
