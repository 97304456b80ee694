"""Confusion tables and the rates that come from them."""

import numpy as np
import pandas as pd
from scipy import stats

from ldastats._checks import check_fraction
from ldastats._core.limits import check_total_weight
from ldastats._core.rows import Array
from ldastats._messages import plural
from ldastats._render.summary import Summary
from ldastats._render.table import Table
from ldastats.inference.decisions import ABSTAINED, UNSCORED, Rule


def count(actual: Array, decided: Array, weights: Array | None, k: int) -> Array:
    """K x (K + 2) counts; the last two columns are the rows that ABSTAINED or were UNSCORED."""
    cells = actual.astype(np.intp) * (k + 2) + decided % (k + 2)
    return np.bincount(cells, weights, k * (k + 2)).reshape(k, k + 2).astype(float)


def _ratio(part: Array, whole: Array) -> Array:
    return part / np.where(whole > 0, whole, np.nan)


class Confusion:
    """Actual against predicted classes. Rates are over the rows that were given a class.

    Attributes
    ----------
    table : DataFrame
        K x K counts: rows actual, columns predicted.
    abstained, unclassified : Series
        By actual class, the rows below `abstain`, and those that could not be scored.
    nobs : float
        The rows in `table`.
    """

    def __init__(
        self,
        title: str,
        counts: Array,
        classes: pd.Index,
        prior: Array,
        rule: Rule,
        dropped: int = 0,
    ) -> None:
        check_total_weight(counts.sum())
        self._title, self._prior, self._rule, self._dropped = title, prior, rule, dropped
        self._cells = counts[:, :ABSTAINED]
        counts = counts.astype(np.int64) if (counts == np.round(counts)).all() else counts
        actual = classes.rename("actual")
        self.table = pd.DataFrame(counts[:, :ABSTAINED], actual, classes.rename("predicted"))
        self.abstained = pd.Series(counts[:, ABSTAINED], actual, name="abstained")
        self.unclassified = pd.Series(counts[:, UNSCORED], actual, name="unclassified")
        self.nobs = counts[:, :ABSTAINED].sum().item()

    @property
    def accuracy(self) -> float:
        return float(_ratio(np.trace(self._cells), self._cells.sum()))

    @property
    def error(self) -> float:
        return float(_ratio(self.nobs - np.trace(self._cells), self._cells.sum()))

    def accuracy_interval(self, alpha: float = 0.05) -> tuple[float, float]:
        """The exact (Clopper-Pearson) interval, as R's `binom.test` gives."""
        check_fraction("alpha", alpha)
        right = np.trace(self._cells)
        wrong = self._cells.sum() - right
        lower = stats.beta.ppf(alpha / 2, right, wrong + 1) if right else 0
        return float(lower), float(stats.beta.isf(alpha / 2, right + 1, wrong) if wrong > 0 else 1)

    @property
    def rates(self) -> pd.DataFrame:
        """For each class against the rest: count, sensitivity, specificity, precision and error."""
        right, actual, predicted = np.diag(self._cells), self._cells.sum(1), self._cells.sum(0)
        others = self.nobs - actual
        columns = {
            "count": self.table.sum(axis=1).to_numpy(),
            "sensitivity": _ratio(right, actual),
            "specificity": _ratio(others - (predicted - right), others),
            "precision": _ratio(right, predicted),
            "error": _ratio(actual - right, actual),
        }
        return pd.DataFrame(columns, self.table.index.rename("class"))

    @property
    def prior_weighted_error(self) -> float:
        """The classes' error rates weighted by prior, as in SAS. NaN if a class has no rows."""
        return float(self._prior @ np.where(self._prior > 0, self.rates["error"], 0))

    @property
    def kappa(self) -> float:
        """Cohen's kappa."""
        chance = self._cells.sum(axis=0) @ self._cells.sum(axis=1)
        total = self._cells.sum()
        return float(_ratio(total * np.trace(self._cells) - chance, total**2 - chance))

    @property
    def mean_cost(self) -> float:
        """The cost of a row on average; without `costs`, the error rate."""
        costs = self._rule.costs
        return (
            self.error
            if costs is None
            else float(_ratio((costs * self._cells).sum(), self._cells.sum()))
        )

    def _left_out(self) -> list[str]:
        counts = {
            "abstained": self.abstained.sum(),
            "could not be classified": self.unclassified.sum(),
            "had missing values": self._dropped,
        }
        return [f"Not counted: {plural(n, 'row')} that {why}." for why, n in counts.items() if n]

    def _as_table(self, alpha: float = 0.05, beside: bool = False) -> Table:
        """The counts for a summary, with the headline rates as their caption."""
        lower, upper = self.accuracy_interval(alpha)
        rates = (
            f"Accuracy {self.accuracy:.4f} ({100 * (1 - alpha):g}% CI {lower:.4f} to {upper:.4f})"
        )
        if not np.isnan(self.prior_weighted_error):
            rates += f", prior-weighted error {self.prior_weighted_error:.4f}"
        caption = [f"{rates}, kappa {self.kappa:z.4f}.", self._rule.description, *self._left_out()]
        formats = dict.fromkeys(self.table.columns, "count")
        title, caption_text = f"{self._title} confusion", " ".join(filter(None, caption))
        return Table(title, self.table, formats, caption_text, beside, corner="actual \\ pred.")

    def summary(self) -> Summary:
        facts = {"No. Observations": self.nobs, "Error rate": self.error}
        if self._rule.costs is not None:
            facts["Mean cost"] = self.mean_cost
        rates = self.rates
        if self._rule.abstain is not None:
            rates["abstained"] = self.abstained.to_numpy()
        by_class = Table("Rates by class", rates, {"count": "count", "abstained": "count"})
        return Summary("Classification Results", facts, [self._as_table(), by_class], [])

    def __repr__(self) -> str:
        return self.summary().as_text()

    def _repr_html_(self) -> str:
        return self.summary().as_html()
