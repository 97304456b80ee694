"""The evaluation that k-fold validation gives: its folds, and the spread between its repeats."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._data.containers import Label
from ldastats._data.sample import Sample
from ldastats._render.summary import Summary
from ldastats._render.table import Table
from ldastats.exceptions import Note
from ldastats.inference.confusion import with_notes
from ldastats.inference.evaluation import Evaluation, Score, ScoredRows

_SPREAD_CAPTION = (
    "This is how much the result depends on the dealing of the folds. It is not the uncertainty "
    "from having these rows and no others, which is larger."
)


class FoldEvaluation(Evaluation):
    """The `Evaluation` that `kfold` gives.

    With repeats, its counts and measures are the mean of theirs, and each table of rows has every
    repeat, indexed by (repeat, row).

    Attributes
    ----------
    runs : tuple of Evaluation
        Each repeat alone.

    Notes
    -----
    In R: the nearest is ``fit$resample`` of ``caret::train`` with ``"repeatedcv"``.

    Examples
    --------
    >>> from ldastats import LDA, datasets
    >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
    >>> res.kfold(5, repeats=3).spread.index.tolist()
    ['mean', 'sd', 'min', 'max']
    """

    def __init__(
        self,
        title: str,
        source: Sample,
        score: Score,
        classes: pd.Index,
        prior: Array,
        *,
        has_posteriors: bool,
        notes: tuple[Note, ...],
        runs: Sequence[Evaluation],
        fold_of_row: Array,
        baseline: int = 0,
        prior_given: bool = False,
        areas: Callable[[], Array | None] | None = None,
        final: ScoredRows | None = None,
    ) -> None:
        super().__init__(
            title,
            source,
            score,
            classes,
            prior,
            has_posteriors=has_posteriors,
            notes=notes,
            baseline=baseline,
            prior_given=prior_given,
            areas=areas,
            final=final,
        )
        self.runs = tuple(runs)
        self._fold_of_row = fold_of_row

    @property
    def folds(self) -> pd.Series:
        """The fold of each row, from 1. It is 0 for the only row of a class, which is in none."""
        index = self._source.sample("A table of rows").index
        return pd.Series(self._fold_of_row.astype(int) + 1, index, name="fold")

    def _each_repeat(self, purpose: str) -> list[tuple[Sample, Array]]:
        ((sample, scores),) = super()._each_repeat(purpose)
        count = len(self.runs)
        if count == 1:
            return [(sample, scores)]
        # The repeats lie end to end, and share each row's weight.
        whole = replace(sample, weights=sample.frequencies * count)
        starts = np.searchsorted(sample.index.get_level_values(0), np.arange(2, count + 1))
        positions = np.split(np.arange(len(scores)), starts)
        return [(whole.rows(each), scores[each]) for each in positions]

    @property
    def repeats(self) -> pd.DataFrame:
        """A row for each repeat: its error, accuracy and AUC, and any log loss and Brier score."""
        rows = []
        for run in self.runs:
            confusion = run.confusion()
            measures = {"error": confusion.error, "accuracy": confusion.accuracy, "auc": run.auc}
            if not self._scores_only:
                measures |= {"log loss": run.log_loss, "brier": run.brier}
            rows.append(measures)
        index = pd.RangeIndex(1, len(rows) + 1, name="repeat")
        return with_notes(pd.DataFrame(rows, index), self.notes)

    @property
    def spread(self) -> pd.DataFrame:
        """The mean, sd, least and greatest of each column of `repeats`."""
        spread = self.repeats.agg(["mean", "std", "min", "max"]).rename({"std": "sd"})
        return with_notes(spread, self.notes)

    def summary(self, *, full: bool = False, positive: Label | None = None) -> Summary:
        """The confusion table, the rates, the losses, and the spread between any repeats.

        Parameters
        ----------
        full, positive : optional
            As in `Evaluation.summary`.

        Returns
        -------
        Summary
            Each of its tables carries the `notes`.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> list(res.kfold(5, repeats=3).summary().frames)[1:]
        ['5-fold x 3 confusion', 'Rates by class', 'Spread between repeats']
        """
        summary = super().summary(full=full, positive=positive)
        if len(self.runs) == 1:
            return summary
        spread = self.spread
        formats = dict.fromkeys(spread.columns, ".4f")
        table = Table("Spread between repeats", spread, formats, _SPREAD_CAPTION, notes=self.notes)
        return summary.combined_with(Summary("", {}, [table], []))
