"""Classification by linear regression on class indicators."""

from dataclasses import dataclass

import pandas as pd

from ldastats._core.affine import AffineFit, least_squares, total_whitener
from ldastats._render.table import Table
from ldastats.exceptions import Note
from ldastats.models.model import Classifier
from ldastats.models.rank import total_rank_notes
from ldastats.models.results import Results


@dataclass(frozen=True)
class LeastSquaresEstimate:
    affine: AffineFit


class LeastSquaresClassifier(Classifier):
    """Regress each class's 0/1 indicator on the predictors, and predict the largest fitted value.

    The fitted values sum to 1 but may fall outside 0 to 1, so there are no posteriors. With three
    or more classes, one that lies between others may be masked. The data are given as for `LDA`.

    Examples
    --------
    >>> from ldastats import datasets
    >>> res = LeastSquaresClassifier.from_formula("Species ~ .", datasets.load("iris")).fit()
    >>> res.pred_table().loc["versicolor"].tolist()
    [0, 34, 16]
    """

    def fit(self) -> "LeastSquaresResults":
        """Solve the regressions from the class statistics."""
        moments = self._source.moments()
        whitener = total_whitener(moments)
        notes = self._start_notes() + total_rank_notes(whitener, moments, self._names)
        return LeastSquaresResults(
            self, {}, LeastSquaresEstimate(least_squares(moments, whitener)), notes
        )


class LeastSquaresResults(Results):
    """A fitted `LeastSquaresClassifier`."""

    _title = "Least Squares Classifier Results"
    _has_posteriors = False

    @property
    def params(self) -> pd.DataFrame:
        """`const` and the predictors, by the indicator of each class."""
        coefficients = self._estimate.affine.coefficients
        return pd.DataFrame(coefficients, self._names.insert(0, "const"), self.classes)

    def _tables(self, notes: list[str]) -> list[Table]:
        notes.append(
            Note("The scores are fitted values, not probabilities: this model has no posteriors.")
        )
        return [Table("Coefficients of the class indicators", self.params)]
