"""Confusion tables and the rates that come from them."""

import math

import numpy as np
import pandas as pd

from ldastats._checks import check_fraction
from ldastats._core.limits import check_total_weight
from ldastats._core.rows import Array
from ldastats._data.containers import Label
from ldastats._data.priors import class_position
from ldastats._messages import plural, warn_of
from ldastats._render.summary import Summary
from ldastats._render.table import Table
from ldastats.exceptions import InferenceWarning, Note, Option
from ldastats.inference.decisions import ABSTAINED, UNSCORED, Rule
from ldastats.inference.diagnostics import GroupEffects, Proportion, diagnostics
from ldastats.inference.effective_rows import NEW_ROWS_LACK_GROUPS, EffectiveRows
from ldastats.inference.events import estimates_table, event_position

TRAINING = "Training"  # the title of the rows that a model was fitted to
OPTIMISTIC = Note(
    "The cutoff was chosen on these rows, so its measures on them are optimistic, and have no "
    "intervals.",
    "Judge it on rows that played no part in the choice.",
)
WEIGHTS_ARE_NOT_COUNTS = Note(
    "The weights are not whole numbers, so each row is held out with all its weight, and there are "
    "no intervals."
)
_OF_TRAINING_ROWS = Note(
    "Measures of the training rows flatter the model, so they have no intervals.",
    ("Take those of ", Option("kfold", advice="kfold()"), ", or of new rows."),
)


def why_no_intervals(title: str, notes: tuple[Note, ...]) -> Note | None:
    """Why intervals would be false for the measures that have this title and these notes."""
    if title == TRAINING:
        return _OF_TRAINING_ROWS
    reasons = (OPTIMISTIC, WEIGHTS_ARE_NOT_COUNTS, NEW_ROWS_LACK_GROUPS)
    return next((note for note in notes if note in reasons), None)


def count(actual: Array, decided: Array, weights: Array | None, classes: int) -> Array:
    """K x (K + 2) counts. The last two columns are the rows that ABSTAINED or were UNSCORED."""
    width = classes + 2
    cells = actual.astype(np.intp) * width + np.where(decided < 0, decided + width, decided)
    return np.bincount(cells, weights, classes * width).reshape(classes, width).astype(float)


def _ratio(part: Array, whole: Array) -> Array:
    return part / np.where(whole > 0, whole, np.nan)


def with_notes(frame: pd.DataFrame, notes: tuple[Note, ...]) -> pd.DataFrame:
    """Attach whatever qualifies a table's numbers, as ``attrs["notes"]``."""
    if notes:
        frame.attrs["notes"] = list(notes)
    return frame


class Confusion:
    """Actual against predicted classes. Rates are over the rows that were given a class.

    A model's or an evaluation's `confusion` makes it.

    Attributes
    ----------
    table : DataFrame
        K x K counts: rows actual, columns predicted.
    abstained, unclassified : Series
        By actual class, the rows below `abstain` or `min_typicality`, and those with no score.
    nobs : float
        The rows in `table`.
    notes : tuple of Note
        Whatever qualifies the counts. The summary and the tables' ``attrs`` carry them too.
    group_effects : tuple, or None
        If the rows are in groups, how much that widens each interval.

    Notes
    -----
    In R: ``table(actual, predicted)``, or ``caret::confusionMatrix`` for the rates.

    Examples
    --------
    >>> from ldastats import LDA, datasets
    >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
    >>> res.confusion().rates["sensitivity"].tolist()
    [1.0, 0.96, 0.98]
    """

    notes: tuple[Note, ...] = ()  # older pickles have none
    group_effects: GroupEffects | None = None  # nor these
    _baseline = 0
    _positive: Label | None = None

    def __init__(
        self,
        title: str,
        counts: Array,
        classes: pd.Index,
        prior: Array,
        rule: Rule,
        dropped: int = 0,
        notes: tuple[Note, ...] = (),
        *,
        group_effects: GroupEffects | None = None,
        baseline: int = 0,
        positive: Label | None = None,
    ) -> None:
        check_total_weight(counts.sum())
        self._title = title
        self._prior = prior
        self._rule = rule
        self._dropped = dropped
        self._cells = counts[:, :ABSTAINED]
        self.notes = notes
        self.group_effects = group_effects
        self._baseline = baseline
        self._positive = positive
        if positive is not None:
            class_position(positive, list(classes), "positive")
        if (counts == np.round(counts)).all():
            counts = counts.astype(np.int64)
        actual = classes.rename("actual")
        table = pd.DataFrame(counts[:, :ABSTAINED], actual, classes.rename("predicted"))
        self.table = with_notes(table, notes)
        self.abstained = pd.Series(counts[:, ABSTAINED], actual, name="abstained")
        self.unclassified = pd.Series(counts[:, UNSCORED], actual, name="unclassified")
        total = counts[:, :ABSTAINED].sum().item()
        # Repeats share each row's weight, and the shares add up only to within rounding.
        self.nobs = round(total) if math.isclose(total, round(total), rel_tol=1e-12) else total

    @property
    def title(self) -> str:
        """Which rows it counts, such as "Training" or "Leave-one-out"."""
        return self._title

    @property
    def baseline(self) -> Label:
        """The model's baseline class. It is the first unless the fit named another."""
        return self.table.index.tolist()[self._baseline]

    @property
    def effective_rows(self) -> EffectiveRows | None:
        """With groups, the independent `rows` that accuracy is worth, and that estimate's `df`."""
        return None if self.group_effects is None else self.group_effects.accuracy

    @property
    def counts(self) -> Array:
        """`table`, `abstained` and `unclassified` side by side, as one array."""
        return np.column_stack([self._cells, self.abstained.values, self.unclassified.values])

    @property
    def accuracy(self) -> float:
        """The share of the rows that were given their own class.

        In R: ``mean(actual == predicted)``.
        """
        return float(_ratio(np.trace(self._cells), self._cells.sum()))

    @property
    def error(self) -> float:
        """The share of the rows that were given another class.

        In R: ``mean(actual != predicted)``.
        """
        return float(_ratio(self.nobs - np.trace(self._cells), self._cells.sum()))

    @property
    def _no_intervals(self) -> Note | None:
        return why_no_intervals(self._title, self.notes)

    def accuracy_interval(self, alpha: float = 0.05) -> tuple[float, float]:
        """Give the exact (Clopper-Pearson) interval for `accuracy`.

        If the rows are in groups it is Korn and Graubard's: the same interval for the number of
        independent rows that they are worth, which is never more than there are.

        Parameters
        ----------
        alpha : float
            Intervals have level 1 - `alpha`.

        Returns
        -------
        tuple of float
            The lower and upper limits. For the training rows they are NaN, with a warning.

        Notes
        -----
        In R: ``binom.test(right, n)$conf.int``.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> [round(limit, 4) for limit in res.loo().confusion().accuracy_interval()]
        [0.9427, 0.9959]
        """
        check_fraction("alpha", alpha)
        if self._no_intervals is not None:
            warn_of(InferenceWarning, self._no_intervals)
            return np.nan, np.nan
        if not self.nobs:
            return 0.0, 1.0
        rows = self.nobs
        if self.effective_rows is not None:
            rows = self.effective_rows.for_interval(self.nobs, alpha)
        _, lower, upper = Proportion(self.accuracy, rows).estimate(alpha)
        return lower, upper

    def diagnostics(self, positive: Label | None = None, alpha: float = 0.05) -> pd.DataFrame:
        """Give sensitivity, specificity, predictive values and likelihood ratios, with intervals.

        A proportion's interval is exact, and a likelihood ratio's is Simel's. Both allow for any
        groups. Predictive values hold only where the positive class is as common as in these rows.
        The training rows have no intervals.

        Parameters
        ----------
        positive : label, optional
            The class to set against the rest. The default is the one that `confusion` was given,
            or else the one of two that is not the model's baseline.
        alpha : float
            Intervals have level 1 - `alpha`.

        Returns
        -------
        DataFrame
            `estimate`, `lower` and `upper` of "sensitivity", "specificity", "ppv", "npv", "lr+" and
            "lr-". Its ``attrs`` have the `positive` class and any `notes`.

        Notes
        -----
        In R: ``epiR::epi.tests``, or ``binom.test`` for each proportion.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("diagnosis ~ .", datasets.load("breast_cancer")).fit()
        >>> res.loo().confusion().diagnostics().loc["sensitivity"].round(3).tolist()
        [0.896, 0.847, 0.934]
        """
        check_fraction("alpha", alpha)
        named = self._positive if positive is None else positive
        event = event_position(named, self.table.index, self._baseline)
        estimates = diagnostics(self._cells, event, self.group_effects, alpha)
        label = self.table.index.tolist()[event]
        return estimates_table(estimates, label, [*self.notes, *self.left_out], self._no_intervals)

    @property
    def chance(self) -> pd.Series:
        """The accuracy to expect by chance, and Huberty's improvement over it.

        "proportional" is from guessing at the classes' shares of these rows, and "maximum" from
        always naming the largest class. Each has an "improvement over ...", which is
        (accuracy - chance) / (1 - chance).
        """
        shares = _ratio(self._cells.sum(axis=1), self._cells.sum())
        criteria = {"proportional": shares @ shares, "maximum": shares.max()}
        improvements = {
            f"improvement over {name}": _ratio(self.accuracy - chance, 1 - chance)
            for name, chance in criteria.items()
        }
        return pd.Series(criteria | improvements, name="chance", dtype=float)

    @property
    def rates(self) -> pd.DataFrame:
        """For each class against the rest: count, sensitivity, specificity, precision and error.

        In R: ``caret::confusionMatrix(...)$byClass``.
        """
        right = np.diag(self._cells)
        actual = self._cells.sum(axis=1)
        predicted = self._cells.sum(axis=0)
        others = self.nobs - actual
        columns = {
            "count": self.table.to_numpy().sum(axis=1),
            "sensitivity": _ratio(right, actual),
            "specificity": _ratio(others - (predicted - right), others),
            "precision": _ratio(right, predicted),
            "error": _ratio(actual - right, actual),
        }
        return with_notes(pd.DataFrame(columns, self.table.index.rename("class")), self.notes)

    @property
    def prior_weighted_error(self) -> float:
        """The classes' error rates weighted by prior, as in SAS. NaN if a class has no rows."""
        actual = self._cells.sum(axis=1)
        errors = _ratio(actual - np.diag(self._cells), actual)
        return float(self._prior @ np.where(self._prior > 0, errors, 0))

    @property
    def kappa(self) -> float:
        """Cohen's kappa. In R: ``caret::confusionMatrix(...)$overall["Kappa"]``."""
        chance = self._cells.sum(axis=0) @ self._cells.sum(axis=1)
        total = self._cells.sum()
        return float(_ratio(total * np.trace(self._cells) - chance, total**2 - chance))

    @property
    def mean_cost(self) -> float:
        """The cost of a row on average. Without `costs`, it is the error rate."""
        if self._rule.costs is None:
            return self.error
        return float(_ratio((self._rule.costs * self._cells).sum(), self._cells.sum()))

    @property
    def left_out(self) -> list[Note]:
        """A note for each reason that some rows are not in the table."""
        counts = {
            "abstained": self.abstained.sum(),
            "could not be classified": self.unclassified.sum(),
            "had missing values": self._dropped,
        }
        return [
            Note(f"Not counted: {plural(rows, 'row')} that {reason}.")
            for reason, rows in counts.items()
            if rows
        ]

    def as_table(self, alpha: float = 0.05, *, beside: bool = False) -> Table:
        """The counts as a table of a summary, with the headline rates as their caption.

        Parameters
        ----------
        alpha : float
            Intervals have level 1 - `alpha`.
        beside : bool
            Set it next to the table before it, where there is room.

        Returns
        -------
        Table
            With the `notes`.

        Notes
        -----
        R has no equivalent.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> res.confusion().as_table().title
        'Training confusion'
        """
        rates = [f"Accuracy {self.accuracy:.4f}{self._interval_in_words(alpha)}"]
        if not np.isnan(self.prior_weighted_error):
            rates.append(f"prior-weighted error {self.prior_weighted_error:.4f}")
        rates.append(f"kappa {self.kappa:z.4f}.")
        sentences = [", ".join(rates), self._rule.description, *self.left_out]
        return Table(
            f"{self._title} confusion",
            self.table,
            formats=dict.fromkeys(self.table.columns, "count"),
            caption=" ".join(filter(None, sentences)),
            beside=beside,
            corner="actual \\ pred.",
            notes=self.notes,
        )

    def _interval_in_words(self, alpha: float) -> str:
        check_fraction("alpha", alpha)
        if self._no_intervals is not None:
            return ""
        lower, upper = self.accuracy_interval(alpha)
        groups = "" if self.effective_rows is None else ", allowing for groups"
        return f" ({100 * (1 - alpha):g}% CI {lower:.4f} to {upper:.4f}{groups})"

    def summary(self) -> Summary:
        """The table and the rates, for printing.

        Returns
        -------
        Summary
            Each of its tables carries the `notes`.

        Notes
        -----
        In R: ``print(caret::confusionMatrix(...))``.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> list(res.confusion().summary().frames)[1:]
        ['Training confusion', 'Rates by class']
        """
        facts = {"No. Observations": self.nobs, "Error rate": self.error}
        if self._rule.costs is not None:
            facts["Mean cost"] = self.mean_cost
        rates = self.rates
        if self._rule.may_abstain:
            rates["abstained"] = self.abstained.to_numpy()
        formats = {"count": "count", "abstained": "count"}
        by_class = Table("Rates by class", rates, formats, notes=self.notes)
        return Summary("Classification Results", facts, [self.as_table(), by_class], [])

    def __repr__(self) -> str:
        return self.summary().as_text()

    def _repr_html_(self) -> str:
        return self.summary().as_html()
